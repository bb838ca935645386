"""The `jsonl` format as Arrow's batches, with a column for each of the objects' fields.

Left alone, pyarrow would make timestamps of strings, round large integers, and choose types anew
for each block. So it is told the types that the file has shown so far, and checked on the rest.
"""

import json
import re
import sys
from bisect import bisect
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, BinaryIO

from msgspec.structs import replace

from mrkube.formats.arrow import module, pyarrow
from mrkube.formats.batches import Text, read_texts
from mrkube.formats.columns import MAX_COLUMNS
from mrkube.formats.jsonl import one_by_one
from mrkube.formats.records import BadRecord, Batch, Block, Unreadable, from_file_start
from mrkube.kernel import brief, count_lines
from mrkube.model.job import Input, Piece

# Each piece first reads the types in this much of its file's start, so that all pieces agree.
_HEAD_BYTES = 16 << 20
# A file above this size is read by many processes, so each takes its types from a shorter head.
_LARGE_BYTES = 256 << 20
_SHORT_HEAD_BYTES = 1 << 20
# Every row takes room in every column, so rows with ever new fields are read few at a time.
_FIRST_LINES = 64
_MOST_CELLS = 1 << 20
_EXACT = 2**53  # A float holds all integers up to this.
_NOT_FINITE = re.compile(r'("(?:[^"\\]+|\\.)*+")|NaN|Infinity')  # or a string, which may hold those
_ADVICE = "leave the field out with input.select, or set input.batchFormat to list"

_json = module("json")
_types = pyarrow.types


class _Unfit(Exception):
    pass


# By file and input, the types of the head that this process has last read.
_heads: dict[object, Any] = {}


def read_jsonl_batches(file: BinaryIO, piece: Piece, input: Input) -> Iterator[Batch | BadRecord]:
    parser = _Parser(input.select)
    if not piece.is_whole:
        if (key := (piece.location, piece.stamp, input)) not in _heads:
            # The size of a compressed file's contents is unknown.
            end = _SHORT_HEAD_BYTES if _LARGE_BYTES < piece.size < sys.maxsize else _HEAD_BYTES
            with from_file_start():
                head = _read(parser, file, replace(piece, start=0, end=end), input)
                any(isinstance(batch, BadRecord) for batch in head)
            _heads.clear()
            _heads[key] = parser.schema
            file.seek(0)
        parser = _Parser(input.select, _heads[key])
    yield from _read(parser, file, piece, input)


def _read(
    parser: "_Parser", file: BinaryIO, piece: Piece, input: Input
) -> Iterator[Batch | BadRecord]:
    for text in _in_portions(read_texts(file, piece, input), parser):
        if isinstance(text, BadRecord):
            yield text
            continue
        first, count, block = text
        if count_lines(block, ord("{")) == count and (table := parser.try_block(block, count)):
            yield Batch(range(first, first + count), table)
            continue
        rows, bad = {}, deque[BadRecord]()
        lines = Block(first, block.decode().split("\n")[:-1])
        for record in one_by_one(lines, at_file_start=not piece.start):
            if isinstance(record, BadRecord):
                bad.append(record)
            elif type(row := record.records[0]) is dict:
                rows[record.first] = row
            else:
                problem = f"{brief(row)} is no JSON object; set input.batchFormat to list"
                bad.append(BadRecord(record.first, problem))
        if input.select:
            rows = {n: {name: row.get(name) for name in input.select} for n, row in rows.items()}
        yield from _in_order(parser.parse_rows(list(rows), list(rows.values())), bad)


def _in_order(
    parsed: Iterator[Batch | BadRecord], bad: deque[BadRecord]
) -> Iterator[Batch | BadRecord]:
    """Puts the bad lines among the parsed ones, so that a trial can stop before it meets them."""
    for rest in parsed:
        while bad and bad[0].number < (
            rest.numbers[-1] if isinstance(rest, Batch) else rest.number
        ):
            if isinstance(rest, Batch) and (at := bisect(rest.numbers, bad[0].number)):
                yield Batch(rest.numbers[:at], rest.records[:at])
                rest = Batch(rest.numbers[at:], rest.records[at:])
            yield bad.popleft()
        yield rest
    yield from bad


def _in_portions(
    texts: Iterator[Text | BadRecord], parser: "_Parser"
) -> Iterator[Text | BadRecord]:
    for text in texts:
        if isinstance(text, BadRecord):
            yield text
            continue
        first, count, block = text
        while count > parser.most_lines:
            end = block.index(b"\n", len(block) * parser.most_lines // count - 1) + 1
            yield first, (taken := count_lines(block[:end])), block[:end]
            first, count, block = first + taken, count - taken, block[end:]
        if count:
            yield first, count, block


class _Parser:
    def __init__(self, select: Sequence[str], schema: Any = None) -> None:
        self._select = list(select)
        self.schema = schema or pyarrow.schema([(name, pyarrow.null()) for name in select])
        self.most_lines = _FIRST_LINES

    def try_block(self, block: bytes, count: int) -> Any:
        """None if the block needs a closer look."""
        # Told to ignore unselected fields, pyarrow would drop a struct's new fields too.
        if self._select and any(map(_has_struct, self.schema.types)):
            return None
        with suppress(_Unfit):
            if self._select:
                table = _read_json(block, count, self.schema, others="ignore")
            else:
                table = self._parse(block, count)
            if not any(map(_may_be_rounded, table.columns)):
                return self._accept(table)
        return None

    def parse_rows(self, numbers: list[int], rows: list[Any]) -> Iterator[Batch | BadRecord]:
        """If the rows do not fit one schema, each half is tried, until those at fault are found."""
        if not rows:
            return
        try:
            text = "\n".join(map(json.dumps, rows))
            # pyarrow takes no NaN or Infinity, so it only finds the types of rows that have them.
            may_have = "NaN" in text or "Infinity" in text
            finite = _NOT_FINITE.sub(lambda found: found[1] or "0.5", text) if may_have else text
            table = self._parse(finite.encode(), len(rows))
            if any(map(_may_be_rounded, table.columns)):
                _expect_exact(rows, table.to_pylist())
            if finite != text:
                table = pyarrow.RecordBatch.from_pylist(rows, table.schema)
            yield Batch(numbers, self._accept(table))
        except _Unfit as error:
            if half := len(rows) // 2:
                yield from self.parse_rows(numbers[:half], rows[:half])
                yield from self.parse_rows(numbers[half:], rows[half:])
            else:
                yield BadRecord(numbers[0], f"{error}; {_ADVICE}")

    def _accept(self, table: Any) -> Any:
        if (fields := sum(map(_count_fields, table.schema.types))) > MAX_COLUMNS:
            raise Unreadable(f"its objects have more than {MAX_COLUMNS:,} fields in all; {_ADVICE}")
        self.schema = table.schema
        self.most_lines = min(4 * self.most_lines, _MOST_CELLS // max(1, fields))
        return table

    def _parse(self, block: bytes, count: int) -> Any:
        with suppress(_Unfit):
            if (table := _read_json(block, count, self.schema)).schema == self.schema:
                return table
        found = map(_without_times, _read_json(block, count, None).schema)
        return _read_json(block, count, _unified(self.schema, pyarrow.schema(found)))


def _read_json(block: bytes, count: int, schema: Any, others: str = "infer") -> Any:
    try:
        table = _json.read_json(
            pyarrow.BufferReader(block),
            _json.ReadOptions(use_threads=False, block_size=len(block) + 1),
            _json.ParseOptions(explicit_schema=schema, unexpected_field_behavior=others),
        )
        table.validate()
    except (pyarrow.ArrowInvalid, pyarrow.ArrowNotImplementedError) as error:
        raise _Unfit(f"Arrow cannot hold it ({str(error).removesuffix(' in row 0')})") from None
    if len(table) != count:
        raise _Unfit("it is not one object")
    return pyarrow.concat_batches(table.to_batches())


def _has_struct(kind: Any) -> bool:
    return bool(_has_struct(kind.value_type) if _types.is_list(kind) else _types.is_struct(kind))


def _count_fields(kind: Any) -> int:
    return sum(_count_fields(kind.field(at).type) for at in range(kind.num_fields)) or 1


def _unified(known: Any, found: Any) -> Any:
    """A column of integers may become one of floats, since JSON has only numbers."""
    try:
        return pyarrow.unify_schemas([known, found], promote_options="permissive")
    except (pyarrow.ArrowInvalid, pyarrow.ArrowTypeError):
        for field in (field for field in found if field.name in known.names and len(found) > 1):
            _unified(known, pyarrow.schema([field]))
        name, kind = found[0].name, found[0].type
        raise _Unfit(
            f"the field {name!r} is {kind} here, and {known.field(name).type} in earlier lines"
        ) from None


def _without_times(field: Any) -> Any:
    kind = field.type
    if _types.is_struct(kind):
        kind = pyarrow.struct(map(_without_times, kind))
    elif _types.is_list(kind):
        kind = pyarrow.list_(_without_times(kind.value_field))
    return field.with_type(pyarrow.string() if _types.is_timestamp(kind) else kind)


def _may_be_rounded(array: Any) -> bool:
    if _types.is_struct(array.type):
        return any(map(_may_be_rounded, array.flatten()))
    if _types.is_list(array.type):
        return _may_be_rounded(array.values)
    if not _types.is_floating(array.type):
        return False
    compute = module("compute")
    return bool((compute.max(compute.abs(array)).as_py() or 0) >= _EXACT)


def _expect_exact(given: Any, parsed: Any) -> None:
    if type(given) is int and type(parsed) is float and abs(given) > _EXACT:
        raise _Unfit(f"the integer {brief(given)} would become a float, and might be rounded")
    if type(given) is dict:
        for name, value in given.items():
            _expect_exact(value, parsed[name])
    elif type(given) is list:
        for pair in zip(given, parsed, strict=True):
            _expect_exact(*pair)
