import csv
from collections import Counter, namedtuple
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from enum import IntEnum, StrEnum

import numpy
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mrkube.kernel import PairError, decode_key, encode_key, hash_key
from tests.kernel import model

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
            assert encode_key(a).startswith(encode_key(b)) == (model.order(a) == model.order(b))


@settings(max_examples=300)
@given(model.keys)
def test_a_key_comes_back_in_its_one_form(key):
    assert model.exactly(decode_key(encode_key(key))) == model.exactly(model.canonical(key))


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
        (Decimal(1), "decimal.Decimal"),
        (frozenset(), "frozenset"),
        (numpy.datetime64(1, "ns"), "numpy.datetime64"),
    ],
)
def test_what_is_no_key_is_refused_by_name(key, named):
    with pytest.raises(PairError, match=named):
        encode_key(key)
