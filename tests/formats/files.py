"""Reads a real file as a job would."""

import io
import tarfile
import zipfile
from contextlib import contextmanager

from mrkube.formats import places, reading
from mrkube.formats.parquet_parts import parquet_file
from mrkube.formats.records import BadRecord
from mrkube.kernel import Gauge, PairWriter
from mrkube.model import JobError
from mrkube.model.job import Input
from mrkube.plan.cutting import Cutting
from mrkube.plan.splits import Splitter
from mrkube.storage import files_at


def pieces(path, input, split_size=None):
    (file,) = files_at(str(path)).find(str(path), "/")
    splitter = Splitter(0, [file], split_size, Cutting(input))
    return list(splitter.pieces(file))


def read(path, split_size=None, reader=None, **settings):
    """Each record, or what is wrong with it, by its member's name and its position."""
    input, reader = Input(**settings), reader or reading.Reader((), path.parent)
    records = {}
    for piece in pieces(path, input, split_size):
        for file in reader.files(piece, input):
            for block in reader.records(file, input):
                found = (
                    [(block.number, block)]
                    if isinstance(block, BadRecord)
                    else enumerate(block.records, block.first)
                )
                for number, record in found:
                    place = places.where(file, input, number).removeprefix(str(path)).lstrip(", /")
                    assert place not in records
                    records[place] = record.read() if input.format == "stream" else record
    return records


def complaint(path, **settings):
    try:
        records = read(path, **settings)
    except JobError as error:
        return str(error).removeprefix(f"cannot read {path}, ")
    return next(f"{at}: {bad.problem}" for at, bad in records.items() if isinstance(bad, BadRecord))


def fed(path, split_size=None, **settings):
    """The bytes that a streaming step's mappers get."""
    input, reader = Input(**settings), reading.Reader((), path.parent)
    return b"".join(
        block
        for piece in pieces(path, input, split_size)
        for file in reader.files(piece, input)
        for block in reader.raw_blocks(file, input)
    )


def tar(members, mode="w", format=tarfile.PAX_FORMAT):
    """A member is its bytes, or its type and the name that it links to."""
    with tarfile.open(fileobj=(saved := io.BytesIO()), mode=mode, format=format) as archive:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            if isinstance(content, bytes):
                info.size = len(content)
            else:
                (info.type, info.linkname), content = content, b""
            archive.addfile(info, io.BytesIO(content))
    return saved.getvalue()


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(saved := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return saved.getvalue()


@contextmanager
def parquet_sink(write, layout):
    with parquet_file(write, layout, "snappy") as take:
        yield (sink := PairWriter(Gauge(), take))
        sink.flush()
