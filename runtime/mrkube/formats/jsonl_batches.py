"""The `jsonl` format as Arrow's batches, with a column for each of the objects' fields.

Left alone, pyarrow would make timestamps of strings, round large integers, and choose types anew
for each block. So it is told the types that the file has shown so far, and checked on the rest.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, BinaryIO

from msgspec.structs import replace

from mrkube.formats.arrow import module, pyarrow
from mrkube.formats.batches import read_texts
from mrkube.formats.columns import MAX_COLUMNS
from mrkube.formats.jsonl import one_by_one
from mrkube.formats.records import BadRecord, Batch, Block, Unreadable, from_file_start
from mrkube.kernel import brief, count_lines
from mrkube.model.job import Input, Piece

# Each piece starts from the types in so much of its file's start, so that all agree on those.
_HEAD_BYTES = 1 << 18
_EXACT = 2**53  # A float holds all integers up to this.
_ADVICE = "leave the field out with input.select, or set input.batchFormat to list"

_json = module("json")
_types = pyarrow.types


class _Unfit(Exception):
    pass


def read_jsonl_batches(file: BinaryIO, piece: Piece, input: Input) -> Iterator[Batch | BadRecord]:
    parser = _Parser(input.select)
    if not piece.is_whole:
        with from_file_start():
            for batch in _read(parser, file, replace(piece, start=0, end=_HEAD_BYTES), input):
                if isinstance(batch, BadRecord):
                    break
        file.seek(0)
    yield from _read(parser, file, piece, input)


def _read(
    parser: "_Parser", file: BinaryIO, piece: Piece, input: Input
) -> Iterator[Batch | BadRecord]:
    for text in read_texts(file, piece, input):
        if isinstance(text, BadRecord):
            yield text
            continue
        first, count, block = text
        if count_lines(block, ord("{")) == count and (table := parser.try_block(block, count)):
            yield Batch(range(first, first + count), table)
            continue
        rows = {}
        lines = Block(first, block.decode().split("\n")[:-1])
        for record in one_by_one(lines, at_file_start=not piece.start):
            if isinstance(record, BadRecord):
                yield record
            elif type(row := record.records[0]) is dict:
                rows[record.first] = row
            else:
                problem = f"{brief(row)} is no JSON object; set input.batchFormat to list"
                yield BadRecord(record.first, problem)
        if input.select:
            rows = {n: {name: row.get(name) for name in input.select} for n, row in rows.items()}
        yield from parser.parse_rows(list(rows), list(rows.values()))


class _Parser:
    def __init__(self, select: Sequence[str]) -> None:
        self._select = list(select)
        self._schema = pyarrow.schema([(name, pyarrow.null()) for name in select])

    def try_block(self, block: bytes, count: int) -> Any:
        """None if the block needs a closer look."""
        with suppress(_Unfit):
            table = self._parse(block, count)
            if not any(map(_may_be_rounded, table.columns)):
                return self._accept(table)
        return None

    def parse_rows(self, numbers: list[int], rows: list[Any]) -> Iterator[Batch | BadRecord]:
        """If they do not fit, each half is tried by itself, until the rows at fault are found."""
        if not rows:
            return
        try:
            table = self._parse("\n".join(map(json.dumps, rows)).encode(), len(rows))
            if any(map(_may_be_rounded, table.columns)):
                _expect_exact(rows, table.to_pylist())
            yield Batch(numbers, self._accept(table))
        except _Unfit as error:
            if half := len(rows) // 2:
                yield from self.parse_rows(numbers[:half], rows[:half])
                yield from self.parse_rows(numbers[half:], rows[half:])
            else:
                yield BadRecord(numbers[0], f"{error}; {_ADVICE}")

    def _accept(self, table: Any) -> Any:
        if table.num_columns > MAX_COLUMNS:
            raise Unreadable(f"its objects have more than {MAX_COLUMNS:,} fields in all; {_ADVICE}")
        self._schema = table.schema
        return table

    def _parse(self, block: bytes, count: int) -> Any:
        with suppress(_Unfit):
            if (table := self._read(block, count, self._schema)).schema == self._schema:
                return table
        found = map(_without_times, self._read(block, count, None).schema)
        return self._read(block, count, _unified(self._schema, pyarrow.schema(found)))

    def _read(self, block: bytes, count: int, schema: Any) -> Any:
        # A selected struct may yet get more fields, and a column of nulls a type.
        is_settled = schema and not any(
            _types.is_nested(t) or _types.is_null(t) for t in schema.types
        )
        others = "ignore" if self._select and is_settled else "infer"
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
        if self._select:
            table = table.select([name for name in self._select if name in table.schema.names])
        return pyarrow.concat_batches(table.to_batches())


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
