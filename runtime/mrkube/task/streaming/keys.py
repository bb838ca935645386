"""A step's settings for keys, in the form that the kernel takes."""

import re

from mrkube.kernel import KeyFields, KeyRange
from mrkube.model.job import Streaming

_RANGE = re.compile(r"-k *(\d+)(?:\.(\d+))?([nr]*)(?:,(\d+)(?:\.(\d+))?([nr]*))?")


def of_mapper(streaming: Streaming) -> KeyFields:
    return _key_fields(streaming, streaming.separator, streaming.key_fields)


def of_combiner(streaming: Streaming) -> KeyFields:
    """A combiner prints lines as it reads them: with a tab for the separator after the key."""
    return _key_fields(streaming, "\t", streaming.key_fields if streaming.separator == "\t" else 1)


def _key_fields(streaming: Streaming, separator: str, count: int) -> KeyFields:
    sort_by = _ranges(streaming.sort_by)
    if streaming.sort_by and "r" in _RANGE.sub("", streaming.sort_by):
        sort_by += _ranges("-k1r")  # as in sort, a lone -r also turns ties around
    fields = streaming.field_separator.encode()
    return KeyFields(separator.encode(), count, fields, _ranges(streaming.partition_by), sort_by)


def _ranges(options: str | None) -> tuple[KeyRange, ...]:
    """A lone -n or -r holds for each -k that has no letters, or without any -k, for all the key."""
    if not options:
        return ()
    lone = _RANGE.sub("", options)
    ranges = []
    for found in _RANGE.findall(options) or _RANGE.findall("-k1"):
        field, byte, letters, last_field, last_byte, more_letters = found
        letters = letters + more_letters or lone
        bounds = int(field), int(byte or 1), int(last_field or 0), int(last_byte or 0)
        ranges.append(KeyRange(*bounds, "n" in letters, "r" in letters))
    return tuple(ranges)
