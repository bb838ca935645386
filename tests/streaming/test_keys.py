"""Key fields, against `sort` and against a plain model."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mrkube.kernel import CallbackSink, Gauge, encode_key, hash_key
from mrkube.model.job import Streaming
from mrkube.task.streaming import keys
from tests.streaming.steps import shell


def lines_of(*pieces):
    return st.lists(st.lists(st.sampled_from(pieces), max_size=9).map(b"".join), max_size=30)


LETTERS = st.sampled_from(["", "", "n", "r", "nr"])
START = st.builds("-k{}{}{}".format, st.integers(1, 3), st.sampled_from(["", ".1", ".3"]), LETTERS)
END = st.builds(",{}{}{}".format, st.integers(1, 4), st.sampled_from(["", ".0", ".2"]), LETTERS)
RANGES = st.lists(START | st.builds(str.__add__, START, END), max_size=3)
LONE = st.lists(st.sampled_from(["-n", "-r", "-nr"]), max_size=1)
OPTIONS = st.builds(list.__add__, RANGES, LONE).flatmap(st.permutations).map(" ".join)


def pairs_of(lines, **streaming):
    pairs = []
    sink = CallbackSink(Gauge(), lambda *pair: pairs.append(pair))
    keys.of_mapper(Streaming(**streaming)).shuffle_lines(sink, as_block(lines))
    return pairs


def as_block(lines):
    return b"".join(line + b"\n" for line in lines)


def ordered(lines, options):
    pairs = pairs_of(lines, field_separator=":", sort_by=options)
    return [key[1] for key in sorted((key for key, _ in pairs), key=encode_key)]


@given(
    lines_of(b"a", b"b", b"\t", b"ab", b"\0", b"\r", "é".encode(), b"\xc3"),
    st.sampled_from(["\t", "a", "ab", "aa", "é"]),
    st.integers(1, 4),
)
def test_a_key_ends_at_the_nth_separator(lines, separator, count):
    def split(line):
        fields = line.split(separator.encode(), count)
        if len(fields) <= count:
            return line, None
        return separator.encode().join(fields[:count]), fields[count]

    assert pairs_of(lines, separator=separator, key_fields=count) == list(map(split, lines))


@pytest.mark.skipif("GNU" not in shell("sort --version").decode(), reason="needs GNU sort")
@settings(max_examples=300)
@given(
    lines_of(b":", b":", b"0", b"1", b"9", b"10", b"-", b".", b" ", b"a", b"\1", b"\xff"),
    OPTIONS.filter(bool),
)
def test_the_order_is_that_of_sort(lines, options):
    assert as_block(ordered(lines, options)) == shell(f"sort -t: {options}", as_block(lines))


def test_numbers_of_any_length_are_exact():
    huge = 10**300
    numbers = [-huge - 1, -huge, -1.5, -1.25, -1, -0.5, 0, 0.05, 0.5, 1, 1.5, 10, huge, huge + 1]
    lines = [str(number).encode() for number in numbers]
    assert ordered(lines[::-1], "-n") == lines
    assert ordered(lines, "-k1,1nr") == lines[::-1]


@given(lines_of(b"::", b":", b"a", b"b", b"\0"), st.sampled_from([None, "-k3r"]))
def test_only_the_chosen_fields_decide_the_partition(lines, sort_by):
    streaming = {"field_separator": "::", "partition_by": "-k1,2", "sort_by": sort_by}
    fields = keys.of_mapper(Streaming(**streaming))
    chosen = [fields.partition(1000, key) for key, _ in pairs_of(lines, **streaming)]
    assert chosen == [hash_key(b"::".join(line.split(b"::")[:2])) % 1000 for line in lines]
