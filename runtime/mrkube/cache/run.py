"""One run's dealings with the cache: what it finds there at its start, and leaves at its end."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from mrkube.cache import copies, homes, records
from mrkube.cache.homes import Home, Label
from mrkube.model.cached import CachedNode, digest_of_counters, keys_by_contents
from mrkube.model.execution import Execution, Past
from mrkube.model.job import Cache, Job, Node
from mrkube.model.lookup import Lookup
from mrkube.storage import Folder

# Similar runs with other outputs may be this job on other days, or variants that each recur. They
# are kept for this long, which is enough for a monthly job to come again.
_ALIKE_SECONDS = 35 * 24 * 3600
# A run that began longer ago than this, and has not ended, is taken to have been killed.
_LONGEST_RUN_SECONDS = 24 * 3600


class RunCache:
    """Each method may raise one of `copies.FAULTS`."""

    def __init__(self, folder: Folder, job: Job, cache: Cache) -> None:
        self._folder = folder
        self._job = job
        self._home = cache.home

    def read(self) -> Lookup:
        found = sorted(homes.read_homes(self._folder), key=self._closeness, reverse=True)
        present = {name for home in found for name in home.files}
        return Lookup((home.nodes for home in found), present)

    def begin(self, now: float, is_running: bool = True) -> None:
        homes.write_label(
            self._folder, self._home, Label(self._job.name, self._job.output.path, now, is_running)
        )

    def release(self, names: Sequence[str]) -> None:
        self._folder.delete([name for name in names if name.startswith(f"{self._home}/")])

    def entries_of(self, execution: Execution, output: Folder) -> dict[str, CachedNode]:
        """The index entries of the finished nodes.

        They are valid only if the run still owns its output afterwards, which the caller must
        check.
        """
        nodes = [node for node in execution.up_to(execution.current()) if execution.is_done(node)]
        steps = dict.fromkeys(node.step.name for node in nodes)
        saved = {step: self._save_record(execution, output, step) for step in steps}
        return dict(_entries(execution, nodes, saved))

    def keep(
        self,
        nodes: dict[str, CachedNode],
        verdicts: Mapping[str, str],
        now: float,
        failed: Execution | None = None,
    ) -> None:
        """Replaces what the job's earlier runs left in the cache with these nodes.

        A failed run keeps the earlier runs' entries for the nodes that it did not finish.
        """
        self.begin(now, is_running=False)
        found = sorted(homes.read_homes(self._folder), key=self._closeness)
        own = [home for home in found if self._is_own(home, verdicts, now)]
        if failed:
            nodes = {id: node for home in own for id, node in home.nodes.items()} | nodes
        homes.write_index(self._folder, self._home, nodes)
        for home in own:
            if home.name == self._home:
                home.nodes = nodes
            elif home.nodes:
                homes.delete_index(self._folder, home)
        # The next run may resume the step that has failed, with the parts that it has written.
        parts = failed.of(failed.current()).parts.values() if failed else ()
        files = {name for home in own for name in home.files} - {part.copy for part in parts}
        homes.sweep(self._folder, found, files)
        for home in own:
            homes.remove_if_empty(self._folder, home)

    def _save_record(self, execution: Execution, output: Folder, step: str) -> str:
        """Saves a step's records as one copy. Returns its name, or "" if they cannot be trusted."""
        try:
            notes = set(records.notes_in_folder(output, execution.dependencies_folder(step)))
        except records.UNREADABLE:
            return ""
        if not (data := b"".join(records.line_of(*note) for note in sorted(notes))):
            return ""
        sha256 = hashlib.sha256(data).hexdigest()
        return copies.save(self._folder, self._home, step, 0, "record", sha256, iter([data]))

    def _likeness(self, home: Home) -> tuple[bool, bool]:
        """Whether the home's job has the same output as this job, and whether the same work."""
        (_, output, work), (_, our_output, our_work) = home.name.split("-"), self._home.split("-")
        return output == our_output, work == our_work

    def _closeness(self, home: Home) -> tuple[int, float]:
        return sum(self._likeness(home)), home.label.used

    def _is_own(self, home: Home, verdicts: Mapping[str, str], now: float) -> bool:
        has_same_output, has_same_work = self._likeness(home)
        label, age = home.label, now - home.label.used
        has_ended = not label.is_running or age > _LONGEST_RUN_SECONDS
        # With the same code and arguments too, this run has taken over all that is of use.
        has_same_code = all(verdicts.get(node.record) == "" for node in home.nodes.values())
        is_alike = has_same_work or _series_of(label.job) == _series_of(self._job.name)
        return (
            has_same_output
            or (has_same_work and has_same_code and has_ended)
            or (is_alike and age > _ALIKE_SECONDS)
        )


def _series_of(name: str) -> str:
    """A job's name without the date, the number or the commit that each of its runs may add."""
    return re.sub(r"-[a-z]*[0-9][a-z0-9]*", "", name)


def _entries(
    execution: Execution, nodes: Sequence[Node], saved: Mapping[str, str]
) -> Iterator[tuple[str, CachedNode]]:
    # Sampling has no tally, but has run the same mapper.
    counters_read = defaultdict[tuple[str, int], set[str]](set)
    for node in nodes:
        counters_read[node.step.name, node.round].update(execution.tally(node).counters_read)
    latest, past = {node.name: node.id for node in nodes}, Past()
    finished = {(node.step.name, node.round) for node in nodes if not node.samples}
    for node in nodes:
        step, done = node.step.name, execution.of(node)
        if latest[node.name] != node.id:  # Only a loop's last round is ever restored.
            parts = {index: replace(part, copy="") for index, part in done.parts.items()}
            done = replace(done, parts=parts)
        if saved[step] and (step, node.round) in finished:
            read = tuple(sorted(counters_read[step, node.round]))
            keys, counters = keys_by_contents(execution, node), digest_of_counters(past, read)
            yield node.id, CachedNode(step, keys, saved[step], read, counters, done)
        past.add(node, execution.tally(node))
