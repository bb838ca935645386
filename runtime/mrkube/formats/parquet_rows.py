"""The input format `parquet`: a dict for each row."""

from collections.abc import Callable, Iterator
from itertools import pairwise, repeat
from operator import length_hint
from typing import Any, BinaryIO, NamedTuple

from mrkube.formats.arrow import ERRORS, decoded_size, module, pyarrow
from mrkube.formats.columns import Mismatch
from mrkube.formats.hive import decode_fields
from mrkube.formats.parquet_arrays import as_array
from mrkube.formats.parquet_leaves import leaves_of
from mrkube.formats.parquet_values import converter, values_of
from mrkube.formats.records import BadRecord, Batch, Block, Unreadable, expect_selected
from mrkube.kernel import rows_of
from mrkube.model.job import ARROW, Input, Piece
from mrkube.model.splits import FINE_SPLITS

_BATCH_ROWS = 1024
_ARROW_ROWS = 1 << 16
_BATCH_BYTES = 4 << 20
_FEWEST_SLICES = 8  # of a file
_MOST_SLICES = 256  # of a group
_MOST_DECODED = 256 << 20  # a group's bytes times its slices


def read_parquet(
    file: BinaryIO,
    piece: Piece,
    input: Input,
    tell_rows: Callable[[range], None] = lambda rows: None,
) -> Iterator[Block | Batch | BadRecord]:
    """Rows have the file's own numbers. `tell_rows` is first called with the piece's rows."""
    try:
        table = _Table(file, decode_fields(piece.folder_columns), input)
        if shares := list(shares_of(table.metadata, piece)):
            first, last = shares[0], shares[-1]
            tell_rows(range(first.first + first.rows.start, last.first + last.rows.stop))
        for share in shares:
            yield from table.read(share)
    except pyarrow.ArrowNotImplementedError as error:
        raise Unreadable(f"pyarrow cannot read it; write it with other types: {error}") from None
    except ERRORS as error:
        raise Unreadable(f"it is damaged, or is not Parquet: {error}") from None


class Share(NamedTuple):
    """The rows of a group that a piece has."""

    group: int
    first: int  # the number of the group's first row
    rows: range  # within the group


def shares_of(metadata: Any, piece: Piece) -> Iterator[Share]:
    """Rows count as spread evenly over the file. A slice goes to the piece that has its middle.

    To read a slice is to decode its group up to there, so only a file with few groups is sliced.
    """
    groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    total, before = sum(group.num_rows for group in groups), 0
    for index, group in enumerate(groups):
        count = max(_MOST_DECODED // (group.total_byte_size + 1), _FEWEST_SLICES // len(groups), 1)
        count = min(count, _MOST_SLICES) if len(groups) < FINE_SPLITS else 1
        own = [
            (start, end)
            for start, end in pairwise(group.num_rows * at // count for at in range(count + 1))
            if start < end
            and piece.start <= (2 * before + start + end) * piece.size // (2 * total) < piece.end
        ]
        if own:
            yield Share(index, before + 1, range(own[0][0], own[-1][1]))
        before += group.num_rows


class _UnfitValue(Exception):
    pass


class _Table:
    """pyarrow reads INT96 without its far dates or without its last digits, so we ask for both.

    The file is read in microseconds, and its columns with INT96 a second time in nanoseconds.
    """

    def __init__(self, file: BinaryIO, folder_columns: dict[str, Any], input: Input) -> None:
        self._file = _open(file, "us")
        self.metadata = self._file.metadata
        self._is_arrow = input.batch_format == ARROW
        schema = self._file.schema_arrow
        if len(set(schema.names)) < len(schema):
            raise Unreadable("two of its columns have the same name")
        self._ranges = _range_indexes(schema, self.metadata.num_rows)
        # A file's own column wins over a folder's of the same name, whose type may be guessed.
        names = list(dict.fromkeys([*schema.names, *self._ranges, *folder_columns]))
        self._names = expect_selected(names, input.select)
        self._constants = folder_columns
        self._converters = {}
        self._leaves: list[int] = []
        self._ns_leaves: list[int] = []
        self._misread: set[str] = set()  # the columns whose values pyarrow may not give as they are
        leaves = leaves_of(self.metadata)
        unused = iter(leaves)
        for field in schema:
            start = len(leaves) - length_hint(unused)
            convert = converter(field.type, unused)
            own = range(start, len(leaves) - length_hint(unused))
            if field.name in self._names:
                self._converters[field.name] = convert
                self._leaves += own
                has_int96 = any(leaves[leaf].stored_as == "INT96" for leaf in own)
                self._ns_leaves += own if has_int96 else ()
                if has_int96 or any(leaves[leaf].is_julian for leaf in own):
                    self._misread.add(field.name)
        self._ns_file = _open(file, "ns", self.metadata) if self._ns_leaves else None

    def read(self, share: Share) -> Iterator[Block | Batch | BadRecord]:
        for first, batch, ns_batch in self._own_batches(share):
            try:
                yield self._records(first, batch, ns_batch)
            except _UnfitValue:
                for at in range(len(batch)):
                    yield self._one_row(first + at, batch.slice(at, 1), ns_batch.slice(at, 1))

    def _own_batches(self, share: Share) -> Iterator[tuple[int, Any, Any]]:
        """Each batch with its first row's number, and with its INT96 columns in nanoseconds."""
        at = 0
        for batch, ns_batch in self._batches(share.group):
            start, end = max(0, share.rows.start - at), share.rows.stop - at
            if start < len(batch):
                yield share.first + at + start, batch[start:end], ns_batch[start:end]
            if (at := at + len(batch)) >= share.rows.stop:
                return

    def _batches(self, index: int) -> Iterator[tuple[Any, Any]]:
        readers = [self._file.reader]
        ns_batches = repeat(None)
        if self._ns_file:
            readers.append(self._ns_file.reader)
            ns_batches = readers[1].iter_batches(1, [index], self._ns_leaves, use_threads=False)
        batches = readers[0].iter_batches(1, [index], self._leaves, use_threads=False)
        most = _ARROW_ROWS if self._is_arrow else _BATCH_ROWS
        for batch, ns_batch in zip(batches, ns_batches, strict=False):
            # A row's size in the file says little of its size once decoded.
            fit = _BATCH_BYTES * len(batch) // (decoded_size(batch) + 1)
            for reader in readers:
                reader.set_batch_size(max(1, min(fit, 8 * len(batch), most)))
            yield batch, batch.select([]) if ns_batch is None else ns_batch

    def _records(self, first: int, batch: Any, ns_batch: Any) -> Block | Batch:
        columns = {}
        for name in self._names:
            try:
                columns[name] = self._column(name, first, batch, ns_batch)
            except (*ERRORS, Mismatch) as error:
                raise _UnfitValue(f"Python cannot hold its value of {name!r}: {error}") from None
        if not self._is_arrow:
            return Block(first, rows_of(columns, len(batch)))
        arrays = [as_array(each) if type(each) is list else each for each in columns.values()]
        # A file's column that may not be null says so in its field.
        own = {field.name: field for field in batch.schema if field.name not in self._misread}
        fields = [own.get(n) or (n, array.type) for n, array in zip(columns, arrays, strict=True)]
        table = pyarrow.RecordBatch.from_arrays(arrays, schema=pyarrow.schema(fields))
        return Batch(range(first, first + len(batch)), table)

    def _column(self, name: str, first: int, batch: Any, ns_batch: Any) -> Any:
        """A list of values or, for Arrow's batches, an array if pyarrow's has the right values."""
        if name in self._converters:
            array = batch[name]
            if self._is_arrow and name not in self._misread:
                return array
            values = self._converters[name](
                array, ns_batch[name] if name in ns_batch.schema.names else array
            )
            return array if self._is_arrow and values == values_of(array) else values
        if name in self._ranges:
            return list(self._ranges[name][first - 1 :][: len(batch)])
        if self._is_arrow:
            return pyarrow.repeat(self._constants[name], len(batch))
        return [self._constants[name]] * len(batch)

    def _one_row(self, number: int, batch: Any, ns_batch: Any) -> Block | Batch | BadRecord:
        try:
            return self._records(number, batch, ns_batch)
        except _UnfitValue as error:
            return BadRecord(number, str(error))


def _open(file: BinaryIO, int96_unit: str, metadata: Any = None) -> Any:
    return module("parquet").ParquetFile(
        file,
        metadata=metadata,
        buffer_size=1 << 20,
        pre_buffer=False,
        coerce_int96_timestamp_unit=int96_unit,
        page_checksum_verification=True,
    )


def _range_indexes(schema: Any, rows: int) -> dict[str, range]:
    """pandas keeps an index such as the ids 1, 2, 3 in the metadata alone, and not as a column."""
    found = {}
    for index in (schema.pandas_metadata or {}).get("index_columns", ()):
        match index:
            case {"kind": "range", "name": str(name), "start": start, "stop": stop, "step": step}:
                # A file that holds only some of a DataFrame's rows has the range of them all.
                if len(numbers := range(start, stop, step)) == rows and name not in schema.names:
                    found[name] = numbers
    return found
