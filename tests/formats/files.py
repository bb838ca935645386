"""Reads a real file as a job would."""

from mrkube.formats import reading
from mrkube.formats.records import BadRecord
from mrkube.model.job import Input
from mrkube.plan.splits import Splitter
from mrkube.storage import files_at


def read(path, split_size=None, **settings):
    """Each record, or what is wrong with it, by its position."""
    input = Input(**settings)
    files = list(files_at(str(path)).find(str(path), "/"))
    splitter = Splitter(0, files, split_size, lambda name: reading.can_be_cut(input, name))
    records = {}
    for piece in splitter.pieces(files[0]):
        for block in reading.Reader((), path.parent, int).records(piece, input):
            found = (
                [(block.number, block)]
                if isinstance(block, BadRecord)
                else enumerate(block.records, block.first)
            )
            for number, record in found:
                position = reading.position(piece, input, number)
                assert position not in records
                records[position] = record.read() if input.format == "stream" else record
    return records
