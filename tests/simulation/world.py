"""One seed's jobs and faults. First things go wrong; then they stop, and every job must end."""

import errno
import json
from contextlib import suppress
from functools import partial
from itertools import count
from random import Random

from msgspec.structs import replace

from mrkube.cache import pruning
from mrkube.model import Reason
from mrkube.model.attempt import Failure
from mrkube.model.job import Input, Job, Output, Piece, Plan
from mrkube.storage.objects import ObjectFolder
from mrkube.storage.retrying import Retrier, with_retries
from tests.graphs import compiled
from tests.simulation.checks import check_result, check_success_marker, expected_counters
from tests.simulation.clock import Clock
from tests.simulation.object_store import MemoryBucket, Objects
from tests.simulation.run import Run
from tests.simulation.storage import Disk, MemoryFolder
from tests.simulation.worker import AILMENTS

END_SECONDS = 600
NO_RETRIES = Retrier(0)  # A worker cannot be put to sleep, so its attempt fails at once.
OUTPUTS = "out", "more1", "more2"
PARTITION_BY = (), (), ("a", "b")

# Words in the scheduler's log that show a rare branch was taken.
LOGGED = (
    "the reduces start again",
    "gets a second attempt",
    "goes by storage",
    "cannot index",
    "gets no work",
    "makes way",
    "trying again in",
    "the storage answers again",
    "resuming",
    "starting afresh",
    "starting afresh: the lookup",
    "done again, since the lookup",
    "done again, since the settings",
    "left;",
    "was lost",
    "is unreadable",
    "nothing has changed",
)
RARE = (
    *LOGGED,
    *("silent worker", "superseded", "displaced", "disk full", "struck in mid-publish"),
    *("late request refused", "sampled", "a receipt carried a task"),
    *("a later round", "a side output", "parts in folders", "a further output"),
    *("a worker released", "restored", "not restored", "a map reused"),
)


class World:
    def __init__(self, seed, tell=False):
        self.random = random = Random(seed)
        self.clock = Clock()
        self.telling = tell
        self.names = count(1)
        self.reached = set()
        self.runs = []
        self.disks = {path: Disk(partial(self.note_change, path)) for path in OUTPUTS}
        in_store = self.disks.items() if seed % 3 == 2 else ()
        self.objects = {path: Objects(self, disk) for path, disk in in_store}
        self.is_elastic = seed % 4 == 3
        self.cache = Disk(lambda: None) if seed % 5 == 1 else None
        self.returns = 3 if self.cache else 0  # how often the same work comes after a success
        self.delays_left = random.randint(0, 3)
        self.parts_are_huge = random.random() < 0.2
        self.changed = set()
        for disk in self.disks.values():
            disk.root |= {"notes.txt": b"not mrkube's", "a=0": {"notes.txt": b"not mrkube's"}}
        self.results = {path: set() for path in OUTPUTS}  # the jobs whose results have been seen
        self.maps_vary = random.random() < 0.5
        self.flakiness = random.choice((0, 0.05, 0.2))
        self.calm_at = random.uniform(5, 30)
        # A coordinator that restarts ten times to no avail rightly gives up.
        self.strikes = random.randint(0, 6)
        self.strike_chance = random.choice((0.01, 0.03, 0.1))
        self.only_in_publish = random.random() < 0.4
        self.disk_fills = random.random() < 0.15
        self.filled = self.troubled = False
        self.submissions = random.choice((1, 1, 2, 2, 3))
        self.reruns_late = random.random() < 0.2
        start = random.uniform(0, self.calm_at)
        self.outage = start, start + random.choice((0, 0, 0, 1, 20, 100))
        self.submit()
        for _ in range(self.submissions - 1):
            self.clock.after(random.uniform(0, self.calm_at), self.submit)
        for _ in range(random.randint(0, 6)):
            self.clock.after(random.uniform(0, self.calm_at), self.trouble_a_worker)

    def run(self):
        while len(self.runs) < self.submissions or not all(run.outcome for run in self.runs):
            assert self.clock.now < self.calm_at + END_SECONDS, "a job never ends"
            self.advance()
        while self.clock.agenda:  # old coordinators have yet to wake
            assert self.clock.now < self.calm_at + 2 * END_SECONDS, "a process never ends"
            self.advance()
        assert "_SUCCESS" in self.disks["out"].root, "no job left a result"
        # A coordinator that dies after the end is not replaced, and may have been cleaning up.
        # An object store takes late writes, which do no harm, into a folder that is gone.
        # A full disk has no room for the epoch that a successor needs before it may tidy.
        could_litter = (self.objects and self.troubled) or self.filled
        if len(self.runs) == 1 and self.runs[0].ended_tidily and not could_litter:
            for left in (disk.root.get("_mrkube") for disk in self.disks.values()):
                # One that wakes during the clean-up, and is then superseded, may leave its mark.
                only_a_mark = left and "superseded" in self.reached and "work" not in left
                assert left is None or only_a_mark, "work was left behind"
        return self.reached

    def folder(self, path, coordinator=None):
        if path == "cache":
            pause = coordinator.pause if coordinator else self.reach_storage
            return MemoryFolder(self.cache, lambda op: pause(op) or self.random.random() < 0.02)
        if self.objects:
            return ObjectFolder(MemoryBucket(self, self.objects[path], coordinator), "")
        disk = self.disks[path]
        return MemoryFolder(disk, coordinator.pause if coordinator else self.reach_storage)

    def reach_storage(self, operation):
        def request():
            if self.outage[0] <= self.clock.now < self.outage[1]:
                self.troubled = True
                raise OSError(errno.ESTALE, "Stale file handle")

        with_retries("the storage", request)

    def note_later_step(self):
        """A run that comes now may keep some steps, and redo others."""
        if self.reruns_late:
            self.reruns_late = False
            self.submissions += 1
            self.clock.after(self.random.random(), self.submit, True)

    def submit(self, is_rerun=False):
        random, job_id = self.random, f"job{len(self.runs) + 1}"
        if is_rerun or (self.runs and random.random() < 0.4):  # the same work again
            earlier = self.runs[-1]
            job = replace(earlier.job, id=job_id, name=job_id)
            changed = random.choice((0, 1, 1, 2, 3))  # from this step on, if there is one
            changed += 3 * bool(self.cache and random.random() < 0.4)
            versions = enumerate(earlier.lookups.items())
            lookups = {step: old + (at >= changed) for at, (step, old) in versions}
            if random.random() < 0.4:  # The manifest shows the change, and so do the keys.
                job = replace(job, nodes=tuple(_edited(node, lookups) for node in job.nodes))
            plan = earlier.plan
            if self.cache and random.random() < 0.4:  # The input has a file more, or a file less.
                (last,) = plan.splits[-1]
                splits = *plan.splits, (replace(last, start=last.end, end=last.end + 4),)
                plan = replace(plan, splits=splits[random.randint(0, 1) :])
            self.runs.append(Run(self, job, plan, lookups))
            return
        outputs = [
            Output(path, path, "jsonl", overwrite=True, partition_by=random.choice(PARTITION_BY))
            for path in OUTPUTS[: random.choice((1, 1, 1, 2, 3))]
        ]
        graph, counts = self.draw_graph(outputs)
        first = 20 * len(self.runs)
        splits = tuple(
            (Piece(0, "input", "input", 255, "", start, start + 4),)
            for start in range(first, first + 4 * random.randint(1, 5), 4)
        )
        # A record is one byte, so what goes by size would otherwise never get a second partition.
        nodes = tuple(replace(n, partition_bytes=n.partition_bytes and 6) for n in graph.nodes)
        job = Job(job_id, job_id, job_id, (Input(),), nodes, outputs[0])
        job = replace(job, loops=graph.loops, more_outputs=tuple(outputs[1:]))
        self.runs.append(Run(self, job, Plan(splits, counts), dict.fromkeys(counts, 0)))

    def draw_graph(self, outputs):
        """Each record reaches each output once: by a step's own pairs, or by its side output."""
        random, steps, counts = self.random, [], {}
        for number in range(1, 1 + random.choice((1, 1, 2, 3))):
            step = (
                {"from": [f"step{number - 1}", *steps[-1].get("sideOutputs", ())]} if steps else {}
            )
            counts[f"step{number}"] = random.choice((0, 1, 2, 3, 3))
            if counts[f"step{number}"]:
                step |= {
                    "reducer": "identity",
                    "partitioner": random.choice(("hash", "hash", "range")),
                    "partitions": None if random.random() < 0.1 else counts[f"step{number}"],
                }
            if random.random() < 0.3:
                step["sideOutputs"] = [f"side{number}"]
            if len(step.get("from", "?")) == 1 and random.random() < 0.2:
                step["repeat"] = {"atMost": 2}
            steps.append(step)
        steps[-1].pop("sideOutputs", None)
        whole = [f"step{at}" for at, step in enumerate(steps, 1) if "sideOutputs" not in step]
        main, *more = (
            {"path": each.path, "format": each.format, "partitionBy": list(each.partition_by)}
            for each in outputs
        )
        more = [each | {"from": random.choice(whole)} for each in more]
        graph = compiled(*steps, output=main, moreOutputs=more)
        return graph, {
            n.step.name: counts.get(n.step.name, int(n.step.shuffles)) for n in graph.nodes
        }

    # Judging

    def note_change(self, path):
        """This is checked later, since a committer would take a failed check for a job's fault."""
        self.changed.add(path)

    def advance(self):
        with NO_RETRIES.applied():
            self.clock.advance()
        self.check_changes()

    def check_changes(self):
        while self.changed:
            self.changed.remove(path := max(self.changed))
            self.check_output(path)

    def check_output(self, path):
        root, seen = self.disks[path].root, self.results[path]
        check_success_marker(root)
        if not (run := self.author_of(path)):
            return
        check_result(root, run, OUTPUTS.index(path))
        if self.objects and seen and run.job.id not in seen:
            self.objects[path].release_all()
        for further in run.job.more_outputs if path == "out" and run.job.id not in seen else ():
            self.reach("a further output")
            author = self.author_of(further.path)
            assert author and author.records == run.records, "the main output did not come last"
        seen.add(run.job.id)

    def author_of(self, path):
        report = json.loads(self.disks[path].root.get("_SUCCESS", "{}"))
        return next((run for run in self.runs if run.job.id == report.get("jobId")), None)

    def judge(self, run):
        self.check_changes()
        if not isinstance(run.outcome, Failure):
            assert run.outcome.job_id in self.results["out"], "a job succeeded without a result"
            author = next(other for other in self.runs if other.job.id == run.outcome.job_id)
            assert author is run or self.cache, "a job took another's result for its own"
            is_right = author.records == run.records and run.outcome.counters == expected_counters(
                run
            )
            assert is_right, "a job left a stale result in place"
            if self.returns:
                self.returns -= 1
                self.submissions += 1
                self.calm_at = self.clock.now + self.random.uniform(0, 10)
                self.clock.after(self.random.uniform(0, 3), self.trouble_the_cache)
                self.clock.after(0.5, self.submit, True)
        elif run.outcome.reason is Reason.DISPLACED:
            assert len(self.runs) > 1, "a job was displaced by nobody"
            self.reach("displaced")
        else:
            assert self.filled, f"a job failed: {run.outcome}"
            assert "No space left" in run.outcome.message, f"a job failed: {run.outcome}"
        if isinstance(run.outcome, Failure) and all(other.outcome for other in self.runs):
            # As its user would. Only this can finish what a failed job had begun to publish.
            self.submissions += 1
            self.clock.after(0.5, self.submit)

    # Faults

    def happens(self, chance):
        return self.clock.now < self.calm_at and self.random.random() < chance

    def latency(self):
        return self.random.uniform(0, 4) if self.happens(self.flakiness / 2) else 0.002

    def copies(self):
        return self.random.choice((0, 2)) if self.happens(self.flakiness) else 1

    def delays(self, operation):
        """Whether a request to an object store is held up on its way."""
        is_private = "_mrkube" in operation.split()[-1]
        chance = 0.004 if is_private else 0.4 if operation.startswith("discard") else 0.05
        if not self.delays_left or self.random.random() >= chance:
            return False
        self.delays_left -= 1
        self.troubled = True
        if self.random.random() < 0.5:  # a newer result is what it could harm
            self.submissions += 1
            self.clock.after(0.1, self.submit)
        return True

    def strike(self, coordinator, operation):
        """May stop a coordinator just before a storage operation, or fill its disk."""
        publishing = "mr-out" in operation or "_SUCCESS" in operation or "discard" in operation
        publishing &= not operation.startswith("open")
        chance = 0.25 * publishing if self.only_in_publish else self.strike_chance
        if self.objects and not self.only_in_publish:
            chance /= 3  # it takes about three requests to do what a disk does in one step
        if not self.strikes or self.random.random() >= chance:
            return False
        self.strikes -= 1
        self.troubled = True
        if "mr-out" in operation:
            self.reach("struck in mid-publish")
        if self.disk_fills and operation.startswith(("put", "create")):
            self.reach("disk full")
            self.filled = True
            return True
        if self.random.random() < 0.5:
            coordinator.kill()
        else:
            coordinator.freeze(self.random.choice((0.1, 2, 15, 40)) * self.random.uniform(1, 2))
            if self.random.random() < 0.8:
                coordinator.run.replace(coordinator)
        return False

    def trouble_a_worker(self):
        random, run = self.random, self.random.choice(self.runs)
        workers = [w for w in run.workers.values() if w.alive and not w.is_doomed]
        if not workers:
            return None
        worker, self.troubled = random.choice(workers), True
        match random.choice(("kill", "vanish", "freeze", "stop", "cut off", "hide", "rot", "ail")):
            case "kill":
                worker.kill()
            case "vanish":
                worker.kill(noticed_after=30)
            case "stop":
                worker.is_doomed = True
                worker.after(0, worker.leave)
            case "freeze":
                return worker.freeze(random.uniform(1, 25))
            case "cut off":
                return worker.connection and worker.connection.close(noticed_after=3)
            case "hide":
                worker.hidden_from = {name for name in run.workers if random.random() < 0.6}
                return None
            case "ail":
                if not run.is_elastic and sum(not each.ailment for each in workers) > 1:
                    worker.ailment = worker.ailment or random.choice(AILMENTS)
                return None
            case "rot":
                worker.after(0, worker.store_all)
                return self.clock.after(random.random(), self.lose_stored_buckets)
        return self.clock.after(random.uniform(0, 5), run.add_worker)

    def trouble_the_cache(self):
        random = self.random
        match random.choice(("prune", "damage", "damage", "spare")):
            case "prune":
                with suppress(OSError):
                    pruning.prune(self.folder("cache"), lambda each: len(each.files) % 2, None)
            case "damage":
                for home in self.cache.root.values():
                    for name in [name for name in home if random.random() < 0.15]:
                        home[name] = random.choice((home[name][:-1], home[name][::-1], b""))

    def lose_stored_buckets(self):
        for name, files in (self.disks["out"].get("_mrkube/work") or {}).items():
            if name.endswith("-buckets"):
                files.clear()

    # Bookkeeping

    def new_name(self):
        return str(next(self.names))

    def reach(self, branch):
        self.reached.add(branch)

    def reach_any_in(self, text):
        self.reached.update(words for words in LOGGED if words in text)

    def tell(self, text):
        if self.telling:
            print(f"{self.clock.now:8.3f} {text}")


def _edited(node, lookups):
    version = lookups[node.step.name]
    return replace(node, step=replace(node.step, mapper=f"v{version}")) if version else node


def explore(seeds):
    """Returns how many of the seeds reached each rare branch."""
    reached = dict.fromkeys(RARE, 0)
    for seed in seeds:
        try:
            for branch in World(seed).run():
                reached[branch] += 1
        except Exception as error:
            error.add_note(f"see it with: python -m tests.simulation --seed {seed}")
            raise
    return reached
