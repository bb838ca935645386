import gc
from contextlib import suppress
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from math import nan
from random import Random
from zoneinfo import ZoneInfo

import numpy
import pytest
from hypothesis import given, settings

from mrkube.kernel import (
    CorruptData,
    PairError,
    decode_key,
    decode_pairs,
    decode_value,
    encode_key,
    encode_value,
)
from mrkube.kernel.nanoseconds import duration
from tests.kernel import harness, model

EVERYTHING = (
    *(None, True, -3, 2**70, 1.5, "é", b"\0", Decimal("1.10"), date(2024, 2, 29)),
    datetime(2024, 2, 29, 1, tzinfo=timezone(timedelta(seconds=1))),
    [{"a": {2, 1}}],
)


def test_the_encoding_is_frozen():
    assert encode_value(EVERYTHING).hex(" ") == (
        "08 0b 00 02 03 05 04 09 40 00 00 00 00 00 00 00 00 05 3f f8 00 00 00 00 00 00 06 02 c3 a9"
        " 07 01 00 0c 04 31 2e 31 30 0d 07 e8 02 1d 0e 07 e8 02 1d 01 00 00 00 00 00 00 03 80 89 7a"
        " 09 01 0a 01 06 01 61 0b 02 03 02 03 04"
    )


@settings(max_examples=300)
@given(model.values)
def test_a_value_arrives_as_it_was_sent(value):
    assert model.exactly(decode_value(encode_value(value))) == model.exactly(value)


def test_a_time_keeps_its_named_zone_and_its_fold():
    moment = datetime(2024, 10, 27, 2, 30, tzinfo=ZoneInfo("Europe/Paris"), fold=1)
    assert repr(decode_value(encode_value(moment))) == repr(moment)


def test_numpy_scalars_arrive_as_pythons():
    given = [numpy.uint64(2**63), numpy.float64("nan"), numpy.timedelta64(2, "s")]
    assert repr(decode_value(encode_value(given))) == repr([2**63, nan, timedelta(seconds=2)])
    assert decode_value(encode_value(numpy.ones(1, "i1,m8[ns]")[0])) == (1, duration(1))


def test_a_sum_keeps_every_digit():
    wide = Decimal("1" * 38)
    assert harness.fold([(0, wide), (0, Decimal("0.5")), (0, 1)], "sum") == [
        (0, Decimal("1" * 37 + "2.5"))
    ]
    spans = [(0, duration(999)), (0, timedelta(seconds=1)), (0, duration(2))]
    assert harness.fold(spans, "sum") == [(0, duration(10**9 + 1001))]


def test_equal_sets_have_equal_bytes():
    assert list({0, 8}) != list({8, 0})
    assert encode_value({0, 8}) == encode_value({8, 0})


@pytest.mark.parametrize(
    ("value", "named"),
    [(object(), "object"), ([1j], "complex"), (numpy.timedelta64(1, "M"), "numpy.timedelta64")],
)
def test_other_types_are_refused_by_name(value, named):
    with pytest.raises(PairError, match=f"^{named} is not a type"):
        encode_value(value)


def test_a_list_that_contains_itself_is_refused():
    loop = []
    loop += [loop, loop]
    with pytest.raises(PairError, match="contains itself"):
        encode_value(loop)


@given(model.values, model.keys)
def test_every_truncation_is_noticed(value, key):
    for decode, data in (decode_value, encode_value(value)), (decode_key, encode_key(key)):
        for size in range(len(data)):
            try:
                start = decode(data[:size])
            except CorruptData:
                continue
            # Only a key that is cut just before its finest digits is a key too, and a lower one.
            assert decode is decode_key and data[size] == 0xFF and start < key


@pytest.mark.parametrize(
    ("decode", "data"),
    [
        (decode_value, b"\x09\x01" * 100_000),
        (decode_value, b"\x09\xff\xff\xff\xff\xff\xff\xff\xff\x7f"),
        (decode_value, b"\x06\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"),
        (decode_value, encode_value(datetime(2024, 1, 1))[:-1] * 100_000),
        (decode_key, b"\x50" * 100_000),
        (decode_key, b"\x23\xff\xff\xff\xff"),
    ],
    ids=range(6),
)
def test_wild_sizes_and_depths_are_noticed(decode, data):
    with pytest.raises(CorruptData):
        decode(data)


def test_damaged_bytes_give_a_value_or_one_kind_of_error():
    key = tuple(filter(model.is_key, EVERYTHING))
    ((run,),) = harness.collect([(key, EVERYTHING), ("a", 1), ("a", 2)])
    samples = [
        (decode_key, encode_key(key)),
        (decode_value, encode_value(EVERYTHING)),
        (decode_pairs, encode_value(key) + encode_value(EVERYTHING)),
        (lambda data: harness.reduce([data]), run),
    ]
    random, decoded = Random(1), 0
    for decode, sample in samples * 5000:
        data = bytearray(sample)
        for _ in range(random.randint(1, 3)):
            data[random.randrange(len(data))] = random.choice((0, 1, 255, random.randrange(256)))
        with suppress(CorruptData):
            decode(bytes(data))
            decoded += 1
    assert 0 < decoded < 20_000


@pytest.mark.parametrize("is_enabled", [True, False])
def test_decoding_pairs_leaves_the_garbage_collector_as_it_was(is_enabled):
    block = encode_value(1) + encode_value([2, [3.5]])
    (gc.enable if is_enabled else gc.disable)()
    try:
        assert decode_pairs(block) == [(1, [2, [3.5]])]
        with pytest.raises(CorruptData):
            decode_pairs(block[:-1])
        assert gc.isenabled() is is_enabled
    finally:
        gc.enable()
