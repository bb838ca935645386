"""Records as Arrow's batches: what the text formats share, and batches of the size asked for."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, BinaryIO

from mrkube.formats.arrow import decoded_size, pyarrow
from mrkube.formats.decoding import Decoding
from mrkube.formats.lines import read_line_blocks, read_lines
from mrkube.formats.records import BadRecord, Batch, Block
from mrkube.kernel import count_lines, pack_lines
from mrkube.model.job import BYTES, Input, Piece

# Without a `batchSize`, a batch is about this large. Its work then stays in the processor's cache.
BATCH_BYTES = 1 << 19
_MOST_BYTES = 1 << 30  # An array's offsets have 31 bits.
NO_SURROGATES = "Arrow's strings cannot hold undecoded bytes; set input.encodingErrors to replace"

# The number of the first of some lines, how many they are, and their UTF-8 with an LF after each.
Text = tuple[int, int, bytes]


def read_line_batches(file: BinaryIO, piece: Piece, input: Input) -> Iterator[Batch | BadRecord]:
    kind = pyarrow.binary() if input.encoding == BYTES else pyarrow.string()
    for text in read_texts(file, piece, input):
        if isinstance(text, BadRecord):
            yield text
            continue
        first, count, block = text
        buffers = map(pyarrow.py_buffer, pack_lines(block, count))
        lines = pyarrow.Array.from_buffers(kind, count, [None, *buffers], null_count=0)
        yield Batch(range(first, first + count), pyarrow.RecordBatch.from_arrays([lines], ["line"]))


def read_texts(file: BinaryIO, piece: Piece, input: Input) -> Iterator[Text | BadRecord]:
    if input.encoding != BYTES and Decoding(input).codec != "utf-8":
        for lines in read_lines(file, piece, input):
            yield from [lines] if isinstance(lines, BadRecord) else _encoded(lines, Decoding(input))
        return
    first = 1
    for block in read_line_blocks(file, piece, BATCH_BYTES):
        count = count_lines(block)
        if input.encoding == BYTES or is_utf8(block):
            yield first, count, block
        else:
            decoding = Decoding(input)
            text = block.decode(decoding.codec, decoding.errors)
            yield from _encoded(Block(first, text.split("\n")[:-1]), decoding)
        first += count


def is_utf8(block: bytes) -> bool:
    try:
        return block.isascii() or bool(block.decode())
    except UnicodeDecodeError:
        return False


def _encoded(lines: Block, decoding: Decoding) -> Iterator[Text | BadRecord]:
    good: list[bytes] = []
    for number, line in enumerate(lines.records, lines.first):
        try:
            good.append(f"{line}\n".encode())
        except UnicodeEncodeError:
            if good:
                yield number - len(good), len(good), b"".join(good)
                good.clear()
            yield BadRecord(number, decoding.problem_in(line) or NO_SURROGATES)
    if good:
        yield lines.first + len(lines.records) - len(good), len(good), b"".join(good)


def with_constants(batch: Batch, constants: dict[str, Any], select: Sequence[str]) -> Batch:
    """Adds the columns that the file's folders stand for, and then keeps only the selected."""
    table = batch.records
    for name in (name for name in constants if not select or name in select):
        column = pyarrow.repeat(constants[name], len(table))
        at = table.schema.get_field_index(name)
        table = table.append_column(name, column) if at < 0 else table.set_column(at, name, column)
    return Batch(batch.numbers, table.select(select) if select else table)


def resized(batches: Iterable[Batch], size: int | None) -> Iterator[Batch]:
    """Cuts large batches to `size` rows, and joins small ones unless their types differ."""
    held: list[Batch] = []
    rows = weight = 0
    for batch in batches:
        if held and batch.records.schema != held[0].records.schema:
            yield from _joined(held)
            rows = weight = 0
        while len(batch.numbers):
            head = size - rows if size else len(batch.numbers)
            held.append(Batch(batch.numbers[:head], batch.records[:head]))
            batch = Batch(batch.numbers[head:], batch.records[head:])
            rows, weight = rows + len(held[-1].numbers), weight + decoded_size(held[-1].records)
            if rows == size or weight >= (_MOST_BYTES if size else BATCH_BYTES // 4):
                yield from _joined(held)
                rows = weight = 0
    if held:
        yield from _joined(held)


def _joined(held: list[Batch]) -> list[Batch]:
    """Joins the batches into one if it can, and empties `held`."""
    first, *rest = batches = held.copy()
    held.clear()
    if not rest:
        return batches
    try:
        table = pyarrow.concat_batches([batch.records for batch in batches])
    except pyarrow.ArrowInvalid:  # Their dictionaries together would outgrow their indices.
        return batches
    numbers: Sequence[int] = range(first.numbers[0], rest[-1].numbers[-1] + 1)
    if len(numbers) != sum(len(batch.numbers) for batch in batches):
        numbers = list(chain.from_iterable(batch.numbers for batch in batches))
    return [Batch(numbers, table)]
