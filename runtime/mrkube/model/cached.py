"""What a cache remembers of a node: its part of the ledger, under keys that go by contents.

In the journal, a node's key depends on the keys of the nodes that made its sources. Here it depends
on the checksums of their parts instead, so a node keeps its key if its sources are made again and
come out the same.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from mrkube.model.attempt import CACHE_TOPIC, MapOutput, Part, Restoration, SidePart, Tally
from mrkube.model.execution import Execution, Past
from mrkube.model.job import Job, Node, Piece, step_label
from mrkube.model.keys import Key, definition_of, digest
from mrkube.model.layout import parts_folder
from mrkube.model.ledger import NodeLedger


class Keys(Struct, frozen=True):
    whole: Key
    maps: tuple[str, ...]
    # These only serve to say why a key differs.
    sources: dict[str, str]  # a digest of each source, by its name in messages
    partitions: int


class CachedNode(Struct, frozen=True):
    step: str
    keys: Keys
    record: str  # the cache's copy of the record of what the step's tasks have read
    counters_read: tuple[str, ...]
    counters: str  # a digest of the counters of the steps in `counters_read`
    done: NodeLedger

    def copies(self) -> Iterator[str]:
        parts = [file for part in self.done.parts.values() for file in part.files]
        files: list[Part | MapOutput | SidePart] = [
            *parts,
            *self.done.copied,
            *self.done.tally().side_parts,
        ]
        return filter(None, [self.record, *(file.copy for file in files)])


def keys_by_contents(execution: Execution, node: Node) -> Keys:
    """The nodes that this node reads must be done."""
    job, splits, partitions = (
        execution.job,
        execution.map_inputs(node),
        execution.partitions(node),
    )
    files = (part for result in execution.read_by(node) for part in execution.parts(result))
    checksums = {f"{job.output.location}/{part.file}": part.sha256 for part in files}

    def contents(piece: Piece) -> object:
        if piece.input is None:
            return checksums[piece.location], piece.start, piece.end
        return replace(piece, input=None, can_be_cut=False), job.inputs[piece.input]

    # Whether and how the reducer's pairs are written as an output does not affect the maps.
    surveys = tuple(each for each in node.surveys if each.result != node.step.name)
    mapping = (
        replace(node, output=None, schema=None, surveys=surveys) if node.step.shuffles else node
    )
    schemas = () if node.output is None else execution.schemas(node)
    shared = digest(
        [
            job.environment,
            definition(job, mapping),
            [[*map(contents, execution.pieces(edge))] for edge in node.broadcasts],
            (partitions, execution.boundaries(node)) if node.step.shuffles else bool(partitions),
            schemas if node.writes_for else (),
        ]
    )
    # A program is told the number of its task, and `partitionBy` orders rows by it.
    knows_index = bool(node.step.streaming or job.partitioned(node))
    maps = tuple(
        digest([shared, split.edge, [*map(contents, split.pieces)], knows_index * index])
        for index, split in enumerate(splits)
    )
    whole = digest([maps, [split.origin for split in splits], partitions, schemas])
    key = Key(job.environment, definition(job, node), whole)
    pieces = (piece for split in splits for piece in split.pieces if piece.input is not None)
    sources = {piece.path: digest([piece.stamp, piece.touched])[:12] for piece in pieces}
    for result in execution.read_by(node):
        name = f"the result of {result.side_output or step_label(result.node.step.name)}"
        sources[name] = digest([sources.get(name), [p.sha256 for p in execution.parts(result)]])
    return Keys(key, maps, sources, partitions)


def definition(job: Job, node: Node) -> str:
    """A digest of the node's settings, without the ids of the nodes that it reads.

    It does not matter which round of a loop made a source, since the key covers its contents.
    """
    sources, broadcasts = (
        tuple(replace(edge, nodes=()) for edge in edges)
        for edges in (node.sources, node.broadcasts)
    )
    bare = replace(node, sources=sources, broadcasts=broadcasts, boundaries_from=None)
    return digest(definition_of(job, bare))


def digest_of_counters(past: Past, steps: Iterable[str]) -> str:
    return digest([past.step_counters.get(step) if step else past.total.counters for step in steps])


class Relocation(NamedTuple):
    """Gives cached files names in a node's work folders, and passes each to `note` for copying.

    A name includes the file's checksum, so it never stands for two different contents.
    """

    stage: str
    output: int
    note: Callable[[Restoration], object]

    def of_node(self, done: NodeLedger, lineage: str) -> NodeLedger:
        parts = {index: self.of_part(part, index) for index, part in done.parts.items()}
        tally = self.of_tally(done.map_tally)
        return replace(done, lineage=lineage, parts=parts, map_tally=tally)

    def of_output(self, output: MapOutput, part: int | None) -> MapOutput:
        """`part` is the map's `Assignment.part` in this run."""
        tally = self.of_tally(output.tally)
        side_parts = tuple(replace(each, part=part) for each in tally.side_parts)
        tally = replace(tally, side_parts=side_parts)
        return replace(output, stage=self.stage, bundle="", tally=tally)

    def of_part(self, part: Part, index: int | str) -> Part:
        file = ""
        if part.file:
            file = f"{parts_folder(self.stage)}/reused-{index}-{part.sha256[:32]}"
            self.note(Restoration(part.copy, file, self.output))
        inner = tuple(self.of_part(p, f"{index}-{at}") for at, p in enumerate(part.in_folders))
        return replace(part, file=file, in_folders=inner, tally=self.of_tally(part.tally))

    def of_tally(self, tally: Tally) -> Tally:
        warnings = {topic: text for topic, text in tally.warnings.items() if topic != CACHE_TOPIC}
        side_parts = tuple(map(self._of_side_part, tally.side_parts))
        measures = replace(tally.measures, seconds={}, busy=0, lines={}, spilled=0)
        return replace(tally, side_parts=side_parts, warnings=warnings, measures=measures)

    def _of_side_part(self, part: SidePart) -> SidePart:
        file = f"{parts_folder(self.stage, part.name)}/reused-{part.sha256[:32]}"
        self.note(Restoration(part.copy, file))
        return replace(part, file=file)
