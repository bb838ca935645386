import csv
from collections import Counter, namedtuple
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Context, Decimal
from enum import IntEnum, StrEnum

import numpy
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mrkube.kernel import Merger, PairError, decode_key, encode_key, hash_key
from tests.kernel import harness, model

# Which part a key goes to must never change: users join on parts, and compare old with new.
GOLDEN = [
    (None, "02", 1542194013),
    (False, "03", 893644233),
    (True, "04", 1726300461),
    (float("-inf"), "10", 1218681828),
    (-(2**64), "11fffffff6feffffffffffffffff00", 1213636622),
    (-256, "18feff00", 699864416),
    (-1.5, "19fd014007ffffffffffff", 1501000623),
    (0, "1a00", 1576876149),
    (0.25, "1a013fd0000000000000", 1211839348),
    (1, "1b0100", 2040072612),
    (1.0, "1b0100", 2040072612),
    (256, "1c010000", 2075228108),
    (2**64, "230000000901000000000000000000", 177334295),
    (float("inf"), "24", 821218483),
    ("", "3000", 18652613),
    ("é\0", "30c3a9010100", 1939171283),
    (b"\1\xff", "310102ff00", 1383331337),
    (date(2024, 2, 29), "4007e8021d", 671571875),
    (datetime(2024, 2, 29, 1, 2, 3, 4), "4107e8021d010203000004", 1005687831),
    (datetime(2024, 2, 29, 23, tzinfo=UTC), "4207e8021d170000000000", 380966085),
    (
        datetime(2024, 3, 1, tzinfo=timezone(timedelta(hours=1))),
        "4207e8021d170000000000",
        380966085,
    ),
    ((), "5000", 159028618),
    (("a", (1,)), "50306100501b01000000", 1931967299),
]


@pytest.mark.parametrize(("key", "encoding", "hashed"), GOLDEN)
def test_the_encoding_and_the_hash_are_frozen(key, encoding, hashed):
    assert (encode_key(key).hex(), hash_key(key)) == (encoding, hashed)


@settings(max_examples=300)
@given(st.lists(model.keys, min_size=2, max_size=8))
def test_bytes_compare_as_keys_do(keys):
    for a in keys:
        for b in keys:
            assert (encode_key(a) < encode_key(b)) == (model.order(a) < model.order(b))
            assert (encode_key(a) == encode_key(b)) == (model.order(a) == model.order(b))
            assert encode_key((a,)).startswith(encode_key((b,))) == (encode_key(a) == encode_key(b))


@settings(max_examples=300)
@given(model.keys)
def test_a_key_comes_back_in_its_one_form(key):
    assert model.exactly(decode_key(encode_key(key))) == model.exactly(model.canonical(key))


NEAR = [0, 1, -1, 2**53, 0.5, 0.1, -0.1, 5e-324, -5e-324, 10**400, -(10**400)]
numbers = st.sampled_from(NEAR) | st.builds(
    lambda near, by: Context(2000).add(Decimal(near), Decimal(by)),
    st.sampled_from(NEAR),
    st.sampled_from(["0", "0.00", "0.5", "1e-60", "2e-60", "-1e-60", "1e-400", "-1e-400"]),
)


@given(st.lists(numbers | st.decimals(allow_nan=False), min_size=2, max_size=8))
def test_decimals_are_ordered_and_equal_among_the_other_numbers(keys):
    for a in keys:
        assert decode_key(encode_key(a)) == a
        for b in keys:
            assert (encode_key(a) < encode_key(b)) == (a < b)
            assert (encode_key(a) == encode_key(b)) == (a == b)


close_keys = numbers | model.fine_times


@settings(max_examples=200)
@given(
    st.lists(st.tuples(close_keys | st.tuples(close_keys, st.none()), close_keys), max_size=30),
    st.sampled_from([1, 400, 1 << 20]),
    st.booleans(),
    st.booleans(),
)
def test_keys_that_differ_in_their_last_digits_stay_apart(pairs, capacity, sort, descending):
    (runs,) = harness.collect(pairs, 1, capacity, sort_values=sort, descending=descending)
    merged = []
    Merger(runs, 0).write_to(merged.append)
    for each in runs, [b"".join(merged)]:
        assert harness.reduce(each, descending=descending) == model.shuffle(pairs, sort, descending)


@pytest.mark.parametrize("capacity", [1, 1 << 20])
def test_equal_keys_arrive_as_the_first_of_them(capacity):
    keys = [Decimal("1.50"), 2, 1.5, Decimal("2.0"), Decimal("1.5"), Decimal("0.10")]
    pairs = [(key, at) for at, key in enumerate(keys)]
    (runs,) = harness.collect(pairs, 1, capacity)
    expected = [(Decimal("0.10"), [5]), (Decimal("1.50"), [0, 2, 4]), (2, [1, 3])]
    assert repr(harness.reduce(runs)) == repr(expected)
    totals = [(key, sum(values)) for key, values in expected]
    assert repr(harness.fold(pairs, "sum", capacity=capacity)) == repr(totals)


@given(st.text() | st.text("\0\1\2"))
def test_strings_hash_as_fnv1a_of_their_utf8(text):
    assert hash_key(text) == hash_key(text.encode()) == model.fnv1a(text.encode()) & 0x7FFFFFFF


def test_the_hash_is_mits(reference):
    with (reference / "mit/ihash.tsv").open(newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    assert len(rows) > 100
    for row in rows:
        assert hash_key(bytes.fromhex(row["key_hex"]).decode()) == int(row["ihash"])


@pytest.mark.parametrize("stride", [1, 8, 256, 1000, 3600])
def test_regular_numbers_spread_over_partitions(stride):
    shares = Counter(hash_key(n * stride) % 8 for n in range(8000))
    assert len(shares) == 8 and max(shares.values()) < 1150


def test_subclasses_and_numpy_scalars_are_their_base_types():
    point = namedtuple("point", "x y")
    given = (
        IntEnum("Level", ["LOW"]).LOW,
        StrEnum("Colour", ["RED"]).RED,
        point(numpy.int8(3), numpy.float32(0.5)),
        numpy.str_("a"),
        numpy.bool_(True),
        numpy.datetime64("2024-03-01T00:00:00", "ns"),
    )
    assert encode_key(given) == encode_key((1, "red", (3, 0.5), "a", True, datetime(2024, 3, 1)))


@pytest.mark.parametrize(
    ("key", "named"),
    [
        (float("nan"), "NaN"),
        (("a", float("nan")), "NaN"),
        (["a"], "list"),
        ((1, {}), "dict"),
        (Decimal("NaN"), "NaN"),
        (Decimal("1e999999999"), "4000 digits"),
        ({1}, "set"),
        (datetime.min.replace(tzinfo=timezone(timedelta(hours=1))), "years 1 to 9999 in UTC"),
        (numpy.ones(1), "numpy.ndarray"),
        (numpy.datetime64(1, "ps"), "numpy.datetime64"),
    ],
)
def test_what_is_no_key_is_refused_by_name(key, named):
    with pytest.raises(PairError, match=named):
        encode_key(key)
