"""Which of a job's work the cache has, and why the rest must be done. It touches no storage."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from posixpath import basename
from typing import NamedTuple

from msgspec.structs import replace

from mrkube.model.attempt import CachedMap, MapOutput, Part, Restoration, Tally
from mrkube.model.cached import (
    CachedNode,
    Keys,
    Relocation,
    definition,
    digest_of_counters,
    keys_by_contents,
)
from mrkube.model.execution import Execution, Result
from mrkube.model.job import Job, Node
from mrkube.model.keys import Key
from mrkube.model.ledger import NodeLedger
from mrkube.model.report import Reuse
from mrkube.model.retention import needed_folders, needed_results

_NOTHING = "the cache has nothing of it"
_DAMAGED = "some of its files in the cache are gone or damaged"


class Skip(NamedTuple):
    """Nodes that need not run, from the current one on."""

    after: Execution  # the execution as it will be once they are skipped
    nodes: dict[str, NodeLedger]
    restorations: list[Restoration]  # of what later nodes read, or what is published


class Lookup:
    def __init__(self, indexes: Iterable[Mapping[str, CachedNode]], copies: set[str]) -> None:
        """Each index has one job's nodes by id. Earlier indexes are preferred."""
        self._cached: defaultdict[str, list[CachedNode]] = defaultdict(list)
        for index in indexes:
            for id, node in index.items():
                self._cached[id].append(node)
        self._copies = copies
        self._must_run: set[str] = set()

    def records_to_check(self, job: Job) -> dict[str, set[str]]:
        """The dependency records that preflights must check, grouped by `Node.pod`.

        Only a pod like the step's own sees the variables and files that its tasks would.
        """
        pods = {node.step.name: node.pod for node in job.nodes}
        records: dict[str, set[str]] = {pod: set() for pod in pods.values()}
        for each in (each for nodes in self._cached.values() for each in nodes):
            if each.step in pods and each.keys.whole.environment == job.environment:
                records[pods[each.step]].add(each.record)
        return records

    def forget(self, copy: str) -> None:
        self._copies.discard(copy)

    def whole(self, execution: Execution, node: Node) -> CachedNode | None:
        """A cached result for the whole node, whose files may be gone.

        The node's sources must be done.
        """
        if not (candidates := self._unchanged(execution, node)):
            return None
        key = keys_by_contents(execution, node).whole
        alike = (
            each
            for each in candidates
            if each.keys.whole == key and _has_same_counters(execution, each)
            if _is_allowed(execution, each.done.tally())
        )
        return max(alike, key=self.has_files_of, default=None)

    def has_files_of(self, cached: CachedNode) -> bool:
        return self._copies.issuperset(cached.copies())

    def walk(self, fork: Execution) -> Iterator[tuple[Node, CachedNode, list[Restoration]]]:
        """Marks the execution's nodes as done while the cache has them, and yields each."""
        while not fork.is_done(node := fork.current()) and (found := self.whole(fork, node)):
            yield node, found, adopt(fork, node, found)

    def skip(self, execution: Execution) -> Skip | None:
        """The most nodes that can be skipped such that the cache has all the files needed next.

        The cache keeps only a loop's last round, so this may rule out stopping within a loop.
        """
        first = execution.current()
        if first.id in self._must_run or not self.whole(execution, first):
            return None
        fork, length = execution.fork(), 0
        found: dict[Node, list[Restoration]] = {}

        @cache
        def is_there(result: Result) -> bool:
            return self._copies.issuperset(part.copy for part in fork.parts(result))

        for node, cached, restorations in self.walk(fork):
            if cached.record not in self._copies:
                break
            found[node] = restorations
            results = needed_results(fork, fork.current())
            if all(is_there(result) for result in results if result.node in found):
                length = len(found)
        skipped, rest = list(found)[:length], list(found)[length:]
        # Without this, each round would walk all the later rounds again.
        if rest and (loop := fork.job.loop_of(rest[0])):
            self._must_run.update(node.id for node in rest if node.name in loop.nodes)
        if not skipped:
            return None
        nodes = {node.id: fork.of(node) for node in skipped}
        after = execution.fork()
        after.ledger.nodes |= nodes
        after.unroll()
        needed = needed_folders(after, after.current())
        wanted = (r for node in skipped for r in found[node] if r.file.rpartition("/")[0] in needed)
        return Skip(after, nodes, list(dict.fromkeys(wanted)))

    def maps(self, execution: Execution, node: Node) -> dict[int, CachedMap]:
        """The node's maps that the cache has, by their indexes in this run."""
        if not (candidates := self._unchanged(execution, node)):
            return {}
        keys, splits = keys_by_contents(execution, node), execution.map_inputs(node)
        stage, maps = execution.stage(node), dict[int, CachedMap]()
        for cached in candidates:
            results = _results_of_maps(cached)
            record = _restoration_of_record(execution, cached)
            has_same_counters = _has_same_counters(execution, cached)
            for index, key in enumerate(keys.maps):
                if index in maps or not (result := results.get(key)):
                    continue
                files = [record]
                relocation = Relocation(stage, node.output or 0, files.append)
                if isinstance(result, Part):
                    part = relocation.of_part(result, index)
                    found = CachedMap(tuple(files), part=part)
                else:
                    origin = None if node.step.shuffles else splits[index].origin
                    output = replace(result, job=execution.job.id, index=index)
                    output = relocation.of_output(output, origin)
                    found = CachedMap(tuple(files), output)
                if (
                    self._copies.issuperset([result.copy, *(file.copy for file in files)])
                    and (has_same_counters or not result.tally.counters_read)
                    and _is_allowed(execution, result.tally)
                ):
                    maps[index] = found
        return maps

    def own_change(self, execution: Execution, node: Node) -> str | None:
        """Why the node must run, whatever its sources give."""
        job, verdicts = execution.job, execution.ledger.verdicts
        key = Key(job.environment, definition(job, node), "")
        changes = [
            key.change_since(replace(each.keys.whole, sources=""), node.step.name)
            or verdicts.get(each.record, "it came into the cache after this run began")
            for each in self._cached.get(node.id, ())
        ]
        if not changes:
            return f"the cache has no round {node.round} of it" if node.round > 1 else _NOTHING
        return changes[0] if all(changes) else None

    def explain(self, execution: Execution, node: Node, maps: int) -> Reuse:
        """Why the node must run. `maps` is how many of its maps are reused."""
        if change := self.own_change(execution, node):
            return Reuse(change, maps)
        keys = keys_by_contents(execution, node)
        candidates = self._unchanged(execution, node)
        alike = (c for c in candidates if c.keys.whole.definition == keys.whole.definition)
        cached = max(alike, key=lambda each: len(set(each.keys.maps) & set(keys.maps)))
        if cached.keys.whole != keys.whole:
            return Reuse(_change_of_input(cached.keys, keys), maps)
        if not _has_same_counters(execution, cached):
            return Reuse("the counters that it reads have changed", maps)
        if not _is_allowed(execution, cached.done.tally()):
            return Reuse("it has skipped more records than maxBadRecords now allows", maps)
        if node.round and f"{node.name}.{node.round + 1}" in self._cached:
            return Reuse("the cache has only its last round, which is not the one needed", maps)
        return Reuse(_DAMAGED, maps)

    def _unchanged(self, execution: Execution, node: Node) -> list[CachedNode]:
        """The node's cached results whose recorded dependencies have not changed."""
        verdicts = execution.ledger.verdicts
        return [each for each in self._cached.get(node.id, ()) if verdicts.get(each.record) == ""]


def adopt(fork: Execution, node: Node, cached: CachedNode) -> list[Restoration]:
    """Marks the node as done, and returns the restorations of all of its files."""
    files = [_restoration_of_record(fork, cached)]
    relocation = Relocation(fork.stage(node), node.output or 0, files.append)
    fork.ledger.nodes[node.id] = relocation.of_node(cached.done, fork.of(node).lineage)
    fork.unroll()
    return files


def _restoration_of_record(execution: Execution, cached: CachedNode) -> Restoration:
    """The cached dependency record joins this run's, so a run that resumes it checks both."""
    name = basename(cached.record).rpartition(".")[2]
    return Restoration(cached.record, f"{execution.dependencies_folder(cached.step)}/{name}")


def _results_of_maps(cached: CachedNode) -> dict[str, MapOutput | Part]:
    if cached.keys.partitions:
        return {cached.keys.maps[output.index]: output for output in cached.done.copied}
    return {cached.keys.maps[index]: part for index, part in cached.done.parts.items()}


def _has_same_counters(execution: Execution, cached: CachedNode) -> bool:
    return cached.counters == digest_of_counters(execution.past, cached.counters_read)


def _is_allowed(execution: Execution, tally: Tally) -> bool:
    """Whether a result is within `maxBadRecords`.

    If not, the tasks run, and fail the job just as they would without a cache.
    """
    skipped = {*execution.past.total.skipped, *tally.skipped} if tally.skipped else ()
    return len(skipped) <= execution.job.limits.max_bad_records


def _change_of_input(old: Keys, new: Keys) -> str:
    changes = [
        f"{name} {'has changed' if name in old.sources else 'is new'}"
        for name, contents in new.sources.items()
        if old.sources.get(name) != contents
    ]
    changes += (f"{name} is gone" for name in old.sources if name not in new.sources)
    said = changes[:1] or ["its input is cut in other places"]
    if len(changes) > 1:
        said.append(f"{len(changes) - 1:,} more of what it reads changed")
    if old.partitions != new.partitions and not set(old.maps) & set(new.maps):
        said.append(f"it has {new.partitions} partitions in place of {old.partitions}")
    return ", and ".join(said)
