import math
import os
import time
from collections import ChainMap, Counter, OrderedDict, defaultdict, deque, namedtuple
from dataclasses import dataclass
from datetime import UTC, date
from datetime import time as time_of_day
from enum import Enum, IntEnum
from itertools import permutations

import numpy
import pandas
import pytest

from mrkube.kernel import (
    CallbackSink,
    CorruptData,
    Gauge,
    JsonLinesWriter,
    PairError,
    decode_value,
    encode_key,
    encode_value,
)
from tests.kernel import harness
from tests.kernel.classes import (
    Access,
    Attributes,
    Box,
    Caseless,
    Colour,
    Event,
    Frozen,
    Level,
    Point,
    Renamed,
    Slotted,
    Tagged,
)
from tests.kernel.test_text import text


def sent(value):
    return decode_value(encode_value(value))


def tree():
    return defaultdict(tree)


KEYS = [
    Point(1, Point("a", None)),
    Renamed(1, 2),
    Frozen(Colour.RED, frozenset({1}), "note"),
    Box.Inner(3),
    *Colour,
    Level.LOW,
    Access.READ | Access.WRITE,
    Access(0),
    frozenset({(1, 2)}),
    bytearray(b"a"),
    time_of_day(1, tzinfo=UTC),
]
VALUES = [
    Counter(a=2, b=-1),
    OrderedDict(b=1, a=2),
    defaultdict(list, a=[Counter("x")]),
    defaultdict(tree),
    defaultdict(None),
    deque([1, 2], maxlen=2),
    Slotted(n=1),
    Box[int](content={Point(1, 2): {Frozen(1, 2)}}),
    Caseless("A"),
    pandas.Timestamp("2024-10-27 01:30:00.000000001Z").tz_convert("Europe/Paris"),
    pandas.Timestamp.min,
    pandas.Timestamp("2024-01-01").as_unit("s"),
    pandas.Timedelta(-1),
]


@pytest.mark.parametrize("value", KEYS + VALUES, ids=lambda value: type(value).__name__)
def test_an_instance_arrives_as_it_was_sent(value):
    assert (type(sent(value)), sent(value), repr(sent(value))) == (type(value), value, repr(value))


@pytest.mark.parametrize("key", KEYS, ids=repr)
def test_so_does_a_key_for_the_partitioner_and_the_reducer(key):
    seen = []
    pairs = [(key, 1), ("other", 0), (sent(key), 2)]
    (runs,) = harness.collect(pairs, partitioner=lambda key: seen.append(repr(key)) or 0)
    assert repr((key, [1, 2])) in map(repr, harness.reduce(runs))
    assert repr(key) in seen


def test_keys_are_equal_and_ordered_as_in_python():
    assert encode_key(Frozen(1, 2, "a")) == encode_key(Frozen(1.0, 2, "b")) != encode_key((1, 2))
    assert encode_key(frozenset([0, 8])) == encode_key(frozenset([8, 0]))
    assert encode_key(2) != encode_key(Colour.RED) < encode_key(Colour.BLUE)
    (runs,) = harness.collect([(0, Box.Inner(10)), (0, Box.Inner(9))], sort_values=True)
    assert harness.reduce(runs) == [(0, [Box.Inner(9), Box.Inner(10)])]


@pytest.mark.parametrize(
    ("key", "complaint"), [(Caseless("a"), "its own __eq__"), (Box(1), "frozen dataclass")]
)
def test_a_key_that_would_be_grouped_otherwise_than_in_python_is_refused(key, complaint):
    with pytest.raises(PairError, match=complaint):
        encode_key(key)


def test_attributes_arrive_too():
    assert sent(Tagged([1], "t")).tag == "t"
    (fields := sent(Attributes(a=1))).b = 2
    assert fields == {"a": 1, "b": 2}


def test_a_class_that_cannot_be_found_again_arrives_as_one_that_behaves_alike():
    class Names(Counter):
        pass

    row = sent(namedtuple("Row", "index name")(1, "a"))
    assert (row.index, sent(row).name) == (1, "a")
    assert type(sent(Names("a"))) is Counter
    assert type(sent(IntEnum("Local", "A").A)) is int
    assert sent(time.gmtime(0)) == tuple(time.gmtime(0))
    assert type(sent(Tagged([1], object()))) is list
    parent = Tagged([], None)
    parent += [Tagged([n], parent) for n in range(3)]
    assert sent(parent) == [[0], [1], [2]]


def test_a_method_that_could_not_be_sent_fails_only_when_it_is_called():
    class Lenient(dict):
        def __missing__(self, key):
            return 0

    class Shouting(str):
        def __str__(self):
            return self.upper()

    class Row(namedtuple("Row", "n")):
        def __len__(self):
            return 0

    class Sorted(dict):
        def items(self):
            return sorted(super().items())

        def get(self, key):
            return super().get(key.lower())

    values = [Lenient(a=1), Shouting("a"), Row(1), Sorted(b=1, a=2)]
    lenient, shouting, row, ordered = arrived = sent(sent(values))
    assert (lenient["a"], shouting + "b", row.n, ordered.get("a")) == (1, "ab", 1, 2)
    assert list(ordered.items()) == [("a", 2), ("b", 1)]
    assert text((None, arrived)) == text((None, values))
    assert harness.fold([(values[1], 1), ("a", 1)], "sum") == [("a", 2)]
    for call in lambda: lenient["b"], lambda: str(shouting), row.__len__, lambda: ordered.get("A"):
        with pytest.raises(PairError, match=r"has its own \w+, which could not be sent"):
            call()


def test_sort_values_compares_an_ordered_dataclass_up_to_a_field_that_is_no_key():
    events = [Box.Inner(1), Event(1, "b", {}), Event(1, "c", None), Event(2, "a", [])]
    for expected in events, [(0, event) for event in events]:
        (runs,) = harness.collect([("k", value) for value in expected[::-1]], sort_values=True)
        assert harness.reduce(runs) == [("k", expected)]


@pytest.mark.parametrize(
    ("dtype", "step"), [("uint8", 100), ("int8", 50), ("int8", -50), ("int64", 2**62 - 1)]
)
def test_a_sum_of_arrays_does_not_wrap_around(dtype, step):
    pair = "k", numpy.array([0, step], dtype)
    ((_, total),) = harness.fold([pair] * 2, "sum")
    assert total.dtype == dtype and total.tolist() == [0, 2 * step]
    with pytest.raises(PairError, match=f"beyond {dtype}; widen the arrays"):
        harness.fold([pair] * 3, "sum")


@pytest.mark.parametrize("numbers", [(1.0, 5.0, -5.0), (1, 5, -5)])
def test_min_and_max_pass_over_nan_wherever_the_input_is_cut(numbers):
    for values in permutations([math.nan, *numbers]):
        for name, expected in ("min", -5), ("max", 5):
            halves = [harness.fold([("k", n) for n in h], name) for h in (values[:1], values[1:])]
            assert harness.fold(halves[0] + halves[1], name) == [("k", expected)]
    assert math.isnan(harness.fold([("k", math.nan)] * 2, "max")[0][1])


def test_json_refuses_two_keys_with_one_name():
    assert text((None, {1: 0, "2": 0})) == b'{"1":0,"2":0}\n'
    for keys in (1, "1"), (None, "null"), ("a", b"a"), (Colour.RED, 2), (("a",), (b"a",)):
        with pytest.raises(PairError, match="have one name in JSON"):
            text((None, [dict.fromkeys(keys)]))


def test_or_else_it_is_refused():
    @dataclass
    class Record:
        n: int

    for value in Record(1), Enum("Local", "A").A:
        with pytest.raises(PairError, match="define it at the top of a module"):
            encode_value(value)
    with pytest.raises(PairError, match=r"an attribute of .*Box cannot be sent \(object is not"):
        encode_value(Box(object()))
    with pytest.raises(PairError, match=r"numpy\.matrix is not a type"):
        encode_value(numpy.ones((1, 1)).view(numpy.matrix))


def test_a_defaultdict_without_its_factory_says_so_when_that_is_needed():
    counts = sent(sent(defaultdict(lambda: 0, a=1)))
    assert counts == {"a": 1}
    with pytest.raises(PairError, match="in place of a lambda"):
        counts["b"]
    with pytest.raises(KeyError):
        counts["b"]


@pytest.mark.parametrize("name", ["os:mkdir", "io:FileIO", "tempfile:TemporaryDirectory", "no:No"])
def test_decoding_calls_nothing_that_the_data_names(name, tmp_path):
    contents = encode_value(str(tmp_path / "made"))
    data = bytes([19, len(name)]) + name.encode() + b"\0" + contents + b"\0"
    with pytest.raises(CorruptData):
        decode_value(data)
    assert not os.listdir(tmp_path)


PADDED = numpy.dtype([("n", "i1"), ("xy", ">f8", 2), ("any", "O")], align=True)
ARRAYS = [
    (numpy.arange(6, dtype=">i2").reshape(2, 3).T[::2], "[[0,3],[2,5]]"),
    (numpy.array(1.5, "f2"), "1.5"),
    (numpy.zeros((2, 0), bool), "[[],[]]"),
    (numpy.array(["é", ""]), '["é",""]'),
    (numpy.array(["a"], numpy.dtypes.StringDType()), '["a"]'),
    (numpy.array([[1], date(2024, 1, 2)], object), '[[1],"2024-01-02"]'),
    (numpy.array([1, "NaT"], "M8[ns]"), '["1970-01-01T00:00:00.000000001",null]'),
    (numpy.array(1, "m8[ns]"), '"PT0.000000001S"'),
    (numpy.ma.masked_equal(numpy.array([1, 2], "i1"), 2), "[1,null]"),
    (numpy.ma.array([1, 2], "i1"), "[1,2]"),
    (numpy.ma.array(numpy.array([0, 0], "M8[D]"), mask=[0, 1]), '["1970-01-01",null]'),
    (numpy.array([(1, (2, 3), "a")], PADDED), '[{"n":1,"xy":[2.0,3.0],"any":"a"}]'),
    (numpy.ma.array([(1, 2)], "i1,i1", mask=[(0, 1)]), '[{"f0":1,"f1":null}]'),
    (numpy.rec.array([(1, 2)], names="a,b"), '[{"a":1,"b":2}]'),
]


@pytest.mark.parametrize(("array", "as_json"), ARRAYS, ids=range(len(ARRAYS)))
def test_an_array_keeps_its_dtype_and_shape_and_is_a_list_in_json(array, as_json):
    got = sent(array)
    assert (type(got), got.dtype, got.shape) == (type(array), array.dtype, array.shape)
    assert repr(got) == repr(array) and got.flags.writeable
    assert text((None, [array])).decode() == f"[{as_json}]\n"


def test_arrays_of_one_shape_can_be_summed():
    ((_, total),) = harness.fold([(0, numpy.ones(2))] * 3, "sum")
    assert total.tolist() == [3, 3]
    with pytest.raises(PairError, match="shapes differ"):
        harness.fold([(0, numpy.ones(2)), (0, numpy.ones(1))], "sum")


def test_fields_are_names_in_json():
    value = [Point(Colour.RED, Level.LOW), Slotted(n=0), deque([frozenset("ba")])]
    assert text((None, value)) == b'[{"x":2,"y":1},{"n":1,"twice":2},[["a","b"]]]\n'


@pytest.mark.parametrize(
    "missing", [pandas.NaT, pandas.NA, numpy.datetime64("NaT", "s"), numpy.ma.masked], ids=str
)
def test_what_stands_for_none_is_none(missing):
    assert sent(missing) is None and encode_key(missing) == encode_key(None)
    assert text((missing, "a"), ("b\t", missing), (0, [missing])) == b"a\nb\t\n0\t[null]\n"
    (writer := JsonLinesWriter(Gauge(), (lines := []).append)).extend([(missing, missing)])
    writer.flush()
    assert (lines, writer.none_keys) == ([b"null\n"], 1)


def pairs_from(mapper):
    pairs = []
    CallbackSink(Gauge(), lambda *pair: pairs.append(pair)).map_records(mapper, "", [""], 0, 1)
    return pairs


@pytest.mark.parametrize(
    "result",
    [(("a", 1), (2, 3)), Point((1, 2), (3, 4)), {(1, 2): 3}, ChainMap({(1, 2): 3}), "ab", 0],
    ids=range(6),
)
def test_returning_what_only_looks_like_pairs_is_refused(result):
    with pytest.raises(PairError, match="`yield key, value` in place of `return`"):
        pairs_from(lambda *_: result)


@pytest.mark.parametrize("result", [[(1, 2), (3, 4)], ((1, 2),), (), {1: 2}.items()], ids=repr)
def test_pairs_may_be_returned(result):
    assert pairs_from(lambda *_: result) == list(result)


def test_a_generator_may_return_nothing_that_would_be_lost():
    def returning(result):
        yield 1, 2
        return result

    assert pairs_from(lambda *_: returning([])) == [(1, 2)]
    for result in (3, 4), [(3, 4)], 0:
        with pytest.raises(PairError, match="returned the value"):
            pairs_from(lambda *_: returning(result))  # noqa: B023
