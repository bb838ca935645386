"""The pairs of a step that is done, in the output folder of a job that is not."""

import os
import re
from collections.abc import Iterator
from posixpath import dirname
from typing import Any

from mrkube import storage
from mrkube.commit.journal import recover
from mrkube.commit.ownership import read_epochs
from mrkube.formats.pairs import read_pairs
from mrkube.formats.records import Unreadable
from mrkube.model import JobError, Reason
from mrkube.model.attempt import Part, SidePart
from mrkube.model.job import Input, Piece
from mrkube.model.ledger import Ledger


def pairs_of(output: str, name: str) -> Iterator[list[tuple[Any, Any]]]:
    """Yields blocks of pairs. `name` is a step's name or number, or a side output's name."""
    folder = storage.folder_at(output)
    if os.path.isfile(output) or not folder.list():
        raise JobError(Reason.INPUT_NOT_FOUND, f"there is no job's output folder at {output}")
    state = recover(folder, read_epochs(folder))
    if state is None or state.commit:
        message = f"{output} holds no unfinished job, and a finished one keeps only its result"
        raise JobError(Reason.INPUT_NOT_FOUND, f"{message}; see a step with `mrkube run --until`")
    if state.ledger is None:
        message = f"{output} has no steps to show; if it is one of moreOutputs, name the job's"
        message += " output instead, and if an older mrkube began the job, run it again"
        raise JobError(Reason.INPUT_NOT_FOUND, message)
    for part in _parts_of(state.ledger, name):
        piece = Piece(None, part.file, part.file, part.size, "", 0, part.size)
        try:
            with folder.open(part.file) as file:
                yield from (block.records for block in read_pairs(file, piece, Input("pairs")))
        except FileNotFoundError:
            message = f"the job has let go of the result of {name}, which no later step reads"
            raise JobError(Reason.INPUT_NOT_FOUND, message) from None
        except Unreadable as error:
            raise JobError(Reason.STORAGE_ERROR, f"cannot read {name}: {error}") from None


def _parts_of(ledger: Ledger, name: str) -> list[Part] | list[SidePart]:
    """In a loop, a step has the parts of its last finished round, and a side output all rounds'."""
    steps = list(ledger.plan.partitions)
    if name.isdecimal() and 1 <= int(name) <= len(steps):
        name = steps[int(name) - 1]
    done = {id: node for id, node in ledger.nodes.items() if node.is_done}
    results: dict[str, list[Part] | list[SidePart]] = {}
    sides: dict[str, list[SidePart]] = {}
    for id, node in done.items():
        if (step := re.sub(r"\.[0-9]+$", "", id)) in steps:
            results[step] = node.ordered_parts()
        for part in node.tally().side_parts:
            sides.setdefault(part.name, []).append(part)
    results |= sides
    if name not in results:
        kept = [
            each
            for each, parts in results.items()
            if all(dirname(part.file) in ledger.retained for part in parts)
        ]
        known = f"it has {', '.join(kept)}" if kept else "it has none yet"
        raise JobError(Reason.INPUT_NOT_FOUND, f"the job has no finished result {name}; {known}")
    return results[name]
