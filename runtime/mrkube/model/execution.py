"""A job's graph together with its ledger: which node is next, and what it reads.

Each round of a loop has nodes of its own. How many rounds there are follows from the ledger alone,
so a coordinator that reads the journal finds the same nodes as the one that wrote it.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b
from itertools import count, groupby
from typing import NamedTuple, Self

import msgspec
from msgspec.structs import replace

from mrkube.model import layout
from mrkube.model.attempt import Counters, Part, SidePart, Skipped, Tally, add_up
from mrkube.model.errors import JobError, Reason
from mrkube.model.job import (
    Edge,
    Job,
    Loop,
    Node,
    Piece,
    Plan,
    Split,
    default_partitions,
    later_partitions,
    size_of,
    step_label,
)
from mrkube.model.keys import keys_of, splits_by_input
from mrkube.model.ledger import Ledger, NodeLedger
from mrkube.model.measures import Measures
from mrkube.model.splits import MapInput, cut_finer, is_small, pack


class Result(NamedTuple):
    """A node's own pairs, or those of one of its side outputs."""

    node: Node
    side_output: str | None = None


class ExhaustedLoop(NamedTuple):
    """A loop whose last round is done and still asks for another."""

    loop: Loop
    last: Node

    def error(self) -> JobError:
        loop, last = self
        return JobError(
            Reason.TOO_MANY_ROUNDS,
            f"the counter {loop.counter} is still above 0 after round {loop.at_most}, the last that"
            f" {step_label(last.step.name)} may have; with a higher repeat.atMost, it goes on",
        )


class _Size(NamedTuple):
    maps: int
    partitions: int


class Past:
    """The nodes before the current one, summed up so that no round has to go through them all."""

    def __init__(self) -> None:
        self.length = 0
        self.total = Tally()
        self.step_counters: dict[str, Counters] = {}  # of each step's latest round

    def add(self, node: Node, tally: Tally) -> None:
        self.length += 1
        if not node.samples:
            self.total = _total([self.total, tally])
            self.step_counters[node.step.name] = tally.counters


class Execution:
    nodes: list[Node]  # Each loop has its rounds up to the first that is not done.
    exhausted_loop: ExhaustedLoop | None
    past: Past

    def __init__(self, job: Job, ledger: Ledger) -> None:
        self.job = job
        self.ledger = ledger
        self._input_splits = splits_by_input(job, ledger.plan)
        self._unroll_afresh()

    @classmethod
    def start(cls, job: Job, plan: Plan, lineage: str, now: float) -> Self:
        return cls(job, Ledger(job.id, keys_of(job, plan), plan, now, lineage))

    def fork(self) -> Self:
        """A copy in which nodes' ledgers can be replaced without changing this execution."""
        return type(self)(self.job, replace(self.ledger, nodes=self.ledger.nodes.copy()))

    def of(self, node: Node) -> NodeLedger:
        return self.ledger.of(node.id)

    # The graph

    def unroll(self) -> None:
        """Call this whenever a node has become done."""
        # The nodes in `past` are final. The later ones are added again, since a loop may have
        # gained a round that they must read.
        while len(self.nodes) > self.past.length:
            self._remove_last()
        self.exhausted_loop = None
        for loop, nodes in groupby(self.job.nodes, self.job.loop_of):
            if loop:
                self._unroll_loop(loop, list(nodes))
            else:
                for node in nodes:
                    self._add(node)
        for node in self.nodes[self.past.length : self._places[self.current().id]]:
            self.past.add(node, self.tally(node))

    def index_of(self, node: Node) -> int:
        return self._places[node.id]

    def before(self, node: Node) -> list[Node]:
        return self.nodes[: self.index_of(node)]

    def up_to(self, node: Node) -> list[Node]:
        return [*self.before(node), node]

    def latest_by_step(self) -> list[Node]:
        return list({node.step.name: node for node in self.nodes}.values())

    def first_rounds(self) -> Iterator[Node]:
        """Each of the job's nodes once, however many rounds it has."""
        return (self._node(ids[0]) for ids in self._rounds.values())

    def first_of(self, step: str) -> Node:
        return next(node for node in self.first_rounds() if node.step.name == step)

    def writer_of(self, output: int) -> Node:
        return next(node for node in reversed(self.nodes) if node.output == output)

    def partitions(self, node: Node) -> int:
        """A step without a reducer has partitions too if reduces rejoin its finely cut splits."""
        return self._sizes[node.id].partitions

    def map_count(self, node: Node) -> int:
        return self._sizes[node.id].maps

    def part_count(self, node: Node) -> int:
        return self.partitions(node) or self.map_count(node)

    # Progress

    def is_done(self, node: Node) -> bool:
        if node.samples:
            return self.partitions(node) == 1 or self.of(node).boundaries is not None
        return len(self.of(node).parts) == self.part_count(node)

    def current(self) -> Node:
        """The first node with work left, or else the last that can run."""
        last = self.exhausted_loop.last if self.exhausted_loop else self.nodes[-1]
        ahead = self.nodes[self.past.length : self._places[last.id]]
        return next((node for node in ahead if not self.is_done(node)), last)

    def tally(self, node: Node) -> Tally:
        if node.id in self._tallies:
            return self._tallies[node.id]
        tally = self.of(node).tally()
        if self.is_done(node):
            self._tallies[node.id] = tally
        return tally

    def total(self, nodes: Iterable[Node]) -> Tally:
        return _total(list(map(self.tally, nodes)))

    def measures(self) -> dict[str, list[Measures]]:
        """By step, the measures of its finished nodes."""
        by_step: dict[str, list[Measures]] = {step.name: [] for step in self.job.steps}
        for node in filter(self.is_done, self.nodes):
            by_step[node.step.name].append(self.tally(node).measures)
        return by_step

    def forget_from(self, first: Node, lineage: str) -> None:
        """That node, and all after it, will start afresh under this lineage."""
        self.keep_only(self.before(first), lineage)

    def keep_only(self, nodes: list[Node], lineage: str) -> None:
        """All other nodes will start afresh under this lineage."""
        self.ledger.nodes = {node.id: self.of(node) for node in nodes}
        self.ledger.lineage = lineage
        self._unroll_afresh()

    # What a node reads, once those before it are done

    def results_of(self, edge: Edge) -> Iterator[Result]:
        for node in map(self._node, edge.nodes):
            yield Result(node, None if edge.name == node.step.name else edge.name)

    def read_by(self, node: Node) -> Iterator[Result]:
        for edge in *node.sources, *node.broadcasts:
            yield from self.results_of(edge)

    def map_inputs(self, node: Node) -> list[MapInput]:
        return self._cut(node, self._splits(node))

    def pieces(self, edge: Edge) -> Iterator[Piece]:
        return (piece for split in self._splits_of(edge) for piece in split)

    def parts(self, result: Result) -> Sequence[Part | SidePart]:
        node, side_output = result
        if side_output:
            return [part for part in self.tally(node).side_parts if part.name == side_output]
        return [file for part in self.of(node).ordered_parts() for file in part.files]

    def schemas(self, node: Node) -> tuple[bytes, ...]:
        """What surveys have noted of the pairs that the node reads."""
        results = (result for edge in node.sources for result in self.results_of(edge))
        parts = (part for result in results for part in self.parts(result))
        found = (p.schemas if isinstance(p, SidePart) else p.tally.schemas for p in parts)
        return tuple(dict.fromkeys(schema for schemas in found for schema in schemas))

    def boundaries(self, node: Node) -> tuple[bytes, ...]:
        sample = self.ledger.of(node.boundaries_from) if node.boundaries_from else None
        return (sample and sample.boundaries) or ()

    def stage(self, node: Node) -> str:
        """Names the node with its exact input, which may differ if earlier work was redone."""
        files = [part.file for result in self.read_by(node) for part in self.parts(result)]
        key, lineage = self.ledger.keys[node.name], self.of(node).lineage
        identity = msgspec.msgpack.encode([key, lineage, files, self.boundaries(node)])
        return f"{node.id}-{blake2b(identity, digest_size=8).hexdigest()}"

    # Storage

    def folder(self, result: Result) -> str:
        return layout.parts_folder(self.stage(result.node), result.side_output)

    def dependencies_folder(self, step: str) -> str:
        return layout.dependencies_folder(step, self.of(self.first_of(step)).lineage)

    # Unrolling

    def _unroll_afresh(self) -> None:
        self.nodes, self.past = [], Past()
        self._places: dict[str, int] = {}
        self._sizes: dict[str, _Size] = {}
        self._tallies: dict[str, Tally] = {}  # of nodes that are done
        # By name, the ids of a node's rounds so far.
        self._rounds: dict[str, list[str]] = {node.name: [] for node in self.job.nodes}
        self.unroll()

    def _unroll_loop(self, loop: Loop, body: list[Node]) -> None:
        """Adds rounds, from the latest one so far, until one is unfinished or ends the loop."""
        for round in count(len(self._rounds[body[0].name]) or 1):
            nodes = [self._add(self._in_round(node, loop, body, round), loop) for node in body]
            if not all(map(self.is_done, nodes)):
                return
            if loop.counter and self.total(nodes).counters.get(loop.counter, 0) <= 0:
                return
            if round == loop.at_most:
                if loop.counter and not self.exhausted_loop:
                    self.exhausted_loop = ExhaustedLoop(loop, nodes[-1])
                return

    def _in_round(self, node: Node, loop: Loop, body: list[Node], round: int) -> Node:
        if round == 1 or node.step.name != body[0].step.name:
            return replace(node, round=round)
        round_before = Edge(body[-1].step.name, (body[-1].name,), loop.mapper)
        return replace(node, round=round, sources=(round_before, *node.sources[1:]))

    def _add(self, node: Node, loop: Loop | None = None) -> Node:
        """Gives a new node's edges the ids of the rounds that they stand for."""
        if node.id in self._places:
            return self._node(node.id)

        def bound(edge: Edge) -> Edge:
            if not edge.nodes:
                return edge
            (maker,) = edge.nodes
            ids = self._rounds[maker]
            # After a loop, a side output has the pairs of all rounds.
            takes_all = edge.name != maker and not (loop and maker in loop.nodes)
            return replace(edge, nodes=tuple(ids if takes_all else ids[-1:]))

        node = replace(
            node,
            sources=tuple(map(bound, node.sources)),
            broadcasts=tuple(map(bound, node.broadcasts)),
            boundaries_from=node.boundaries_from and self._rounds[node.boundaries_from][-1],
        )
        self._places[node.id] = len(self.nodes)
        self._sizes[node.id] = self._size_of(node)
        self._rounds[node.name].append(node.id)
        self.nodes.append(node)
        return node

    def _remove_last(self) -> None:
        node = self.nodes.pop()
        self._rounds[node.name].pop()
        del self._places[node.id], self._sizes[node.id]

    def _node(self, id: str) -> Node:
        return self.nodes[self._places[id]]

    def _size_of(self, node: Node) -> _Size:
        """This is a guess until all the nodes that this node reads are done."""
        planned = self.ledger.plan.partitions[node.step.name]
        if not all(self.is_done(result.node) for result in self.read_by(node)):
            return _Size(max(1, sum(map(self._split_count, node.sources))), planned)
        splits = self._splits(node)
        maps = len(self._cut(node, splits))
        if not node.step.shuffles:
            # A small step writes no more parts for having been cut finer.
            return _Size(maps, len(splits) if maps > len(splits) and is_small(splits) else 0)
        if node.partition_bytes and any(edge.nodes for edge in node.sources):
            count = default_partitions if node.writes_for else later_partitions
            planned = count(sum(size_of(split) for _, split in splits), node.partition_bytes)
        return _Size(maps, planned)

    def _cut(self, node: Node, splits: Sequence[tuple[int, Split]]) -> list[MapInput]:
        broadcast = sum(piece.size for edge in node.broadcasts for piece in self.pieces(edge))
        return cut_finer(node, splits, broadcast)

    def _splits(self, node: Node) -> list[tuple[int, Split]]:
        """Each split with the index of its source. With no input, there is one empty split."""
        edges = enumerate(node.sources)
        splits = [(at, split) for at, edge in edges for split in self._splits_of(edge)]
        # A side output has a part for each task, however few pairs that task has set aside.
        if node.writes_for and node.sources[0].name != node.writes_for and not node.step.shuffles:
            splits = [(0, split) for split in pack(split for _, split in splits)]
        return splits or [(0, ())]

    def _splits_of(self, edge: Edge) -> Iterator[Split]:
        if not edge.nodes:
            yield from self._input_splits[edge.name]
        for result in self.results_of(edge):
            whose = result.side_output or step_label(edge.name)
            for _, parts in groupby(enumerate(self.parts(result)), _split_key):
                yield tuple(self._piece(f"{whose}'s part {at}", part) for at, part in parts)

    def _piece(self, path: str, part: Part | SidePart) -> Piece:
        location = f"{self.job.output.location}/{part.file}"
        return Piece(None, path, location, part.size, "", 0, part.size, can_be_cut=True)

    def _split_count(self, edge: Edge) -> int:
        """A side output's parts are known only once its node is done."""
        if not edge.nodes:
            return len(self._input_splits[edge.name])
        return sum(
            len(self.parts(result)) if result.side_output else self.part_count(result.node)
            for result in self.results_of(edge)
        )


def _split_key(numbered: tuple[int, Part | SidePart]) -> object:
    """Equal for adjacent side parts that were one split before their step was cut finer."""
    at, part = numbered
    return ("part", part.part) if isinstance(part, SidePart) and part.part is not None else at


def _total(tallies: Sequence[Tally]) -> Tally:
    """A bad record counts once, however many steps or rounds have read it."""
    skipped: Counter[Skipped] = Counter()
    for tally in tallies:
        if tally.skipped:
            skipped |= Counter(tally.skipped)
    return replace(add_up(tallies), skipped=tuple(skipped.elements()))
