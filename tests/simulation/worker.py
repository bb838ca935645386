"""The real worker's state and store, wired to the simulated network and to make-believe tasks.

A record is a byte. A map deals its records out to partitions, and a reduce writes down those that
it gets, so a right result holds each record exactly once.
"""

import hashlib
import io
from bisect import bisect_right
from itertools import groupby

from msgspec.structs import replace

from mrkube.cache import copies
from mrkube.cache.attempts import AttemptCache
from mrkube.cache.records import line_of, notes_in, notes_in_folder
from mrkube.kernel import BlobWriter, Receiver, Runs
from mrkube.model import JobError, Reason
from mrkube.model.attempt import (
    Failure,
    Kind,
    MapOutput,
    Part,
    Preflight,
    Restored,
    Sample,
    SidePart,
    Tally,
)
from mrkube.model.layout import parts_folder
from mrkube.model.messages import BucketRequest, Failed, Finished, TaskRequest
from mrkube.model.pools import Capacity
from mrkube.shuffle import handover, index
from mrkube.shuffle.failures import FetchFailed
from mrkube.shuffle.store import MapOutputStore
from mrkube.worker import state
from tests.simulation.checks import folder_of
from tests.simulation.clock import Connection, Process
from tests.simulation.storage import MemoryBlobStore

SLOW, DYING = "slow", "dying"
FULL_DISK = Failure(Reason.STORAGE_ERROR, "its scratch disk is full")
AILMENTS = (
    *(SLOW, DYING),
    FULL_DISK,
    Failure(Reason.INPUT_CHANGED, "it cannot see the input"),
    Failure(Reason.USER_ERROR, "its GPU has fallen off the bus"),
    Failure(Reason.USER_ERROR, "it cannot resolve names", is_transient=True),
)


class GaveUp(Exception):
    pass


class Worker(Process):
    def __init__(self, world, name, run, ailment, pool):
        super().__init__(world, name)
        self.run, self.pool = run, pool
        self.folder = world.folder("out")
        self.store = MapOutputStore(MemoryBlobStore())
        self.slots = range(self.random.randint(1, 2))
        capacity = Capacity(len(self.slots), len(self.slots), pool=pool)
        self.state = state.WorkerState(name, capacity, pod=name)
        self.attempts = {}  # by slot
        self.connection = None
        self.registered = False
        self.ailment = ailment
        self.is_doomed = False  # A frozen worker has yet to hear that it must leave.
        self.hidden_from = set()
        self.bundles = handover.BundleReader(self.folder)
        self.cache = run.job.cache and AttemptCache(run.job, run.job.cache, list, world.folder)
        self.after(self.random.random(), self.tick)

    def kill(self, noticed_after=0):
        self.world.tell(f"{self.name} dies")
        self.alive = False
        if self.connection:
            self.connection.close(noticed_after)

    def leave(self):
        self.world.tell(f"{self.name} is told to stop")
        self.handle(state.ToldToLeave())
        self.after(1, self.kill)

    def store_all(self):
        for stage in self.store.stages():
            self.store.hand_over(stage)

    def hand_over(self, stage):
        self.store.hand_over(stage) if stage else self.store_all()
        self.handle(state.HandedOver(stage))

    def index(self, holding):
        has_room = self.ailment is not FULL_DISK and not self.world.happens(0.02)
        try:
            if has_room:
                self.store.index(holding)
        except FileNotFoundError:  # The stage has been dropped meanwhile.
            return self.handle(state.Indexed(holding, succeeded=False))
        return self.handle(state.Indexed(holding, has_room))

    def handle(self, event):
        for instruction in self.state.handle(event):
            match instruction:
                case state.Run(running, job, assignment):
                    assert job.id == running.attempt.job and running.turn.slot not in self.attempts
                    self.world.tell(f"{self.name} starts {assignment.attempt.id}")
                    self.attempts[running.turn.slot] = running
                    seconds = self.random.random() / 2
                    self.after(seconds, self.proceed, running, self.read, assignment)
                case state.Stop(slot):
                    self.after(self.random.random() / 20, self.end, self.attempts[slot], None)
                case state.Speak(slot):
                    self.speak_for(slot)
                case state.Beat():
                    self.beat()
                case state.Drop(stage):
                    self.store.drop(stage)
                case state.HandOver(stage):
                    self.after(self.random.random(), self.hand_over, stage)
                case state.Index(holding):
                    self.after(self.random.random() / 10, self.index, holding)

    # Keeping in touch

    def tick(self):
        coordinator = self.run.coordinator
        if self.connection and self.connection.coordinator is not coordinator:
            self.connection.close(noticed_after=10)
        if self.connection:
            self.beat()
        elif coordinator.alive:
            self.connection, self.registered = Connection(self, coordinator), False
            self.handle(state.Dialled())
            self.connection.stream(coordinator, coordinator.register, self.heartbeat())
        for slot in self.slots:
            self.speak_for(slot)
        self.after(2, self.tick)

    def heartbeat(self):
        return self.state.heartbeat(self.name, self.store.stages(), self.store.inventory)

    def beat(self):
        if self.connection:
            coordinator = self.connection.coordinator
            self.connection.stream(coordinator, coordinator.hear, self.heartbeat())

    def lose(self, connection):
        if connection is self.connection:
            self.connection, self.registered = None, False

    def obey(self, connection, orders):
        if connection is not self.connection:
            return
        if not self.registered:
            self.registered = True
            for slot in self.slots:
                self.speak_for(slot)
        self.handle(orders)

    def speak_for(self, slot):
        if self.registered and (message := self.state.message_of(slot)):
            coordinator = self.connection.coordinator
            is_request = isinstance(message, TaskRequest)
            method = coordinator.give_task if is_request else coordinator.take_report
            self.connection.call(coordinator, method, message)

    def hear(self, connection, turn, answer):
        self.handle(state.Answered(turn, answer))

    # Attempts

    def proceed(self, running, action, *arguments):
        if self.attempts.get(running.turn.slot) is not running:
            return
        try:
            report = action(running, *arguments)
        except GaveUp as error:
            report = Failed(running, *error.args)
        except OSError as error:
            report = Failed(running, Failure(Reason.STORAGE_ERROR, str(error), is_transient=True))
        except JobError as error:
            report = Failed(
                running, Failure(error.reason, error.message, is_transient=error.is_transient)
            )
        if report:
            self.end(running, report)

    def end(self, running, report):
        if self.attempts.get(running.turn.slot) is running:
            del self.attempts[running.turn.slot]
            self.handle(state.Ended(running.turn, report))

    def read(self, running, assignment):
        if isinstance(self.ailment, Failure):
            raise GaveUp(self.ailment)
        if self.ailment is DYING:
            self.world.clock.after(self.random.random(), self.run.add_worker, DYING)
            return self.kill()
        records = b"".join(self.read_piece(piece) for piece in assignment.pieces)
        records += b"".join(self.fetch(source, assignment) for source in assignment.sources)
        task = running.attempt.stage, running.attempt.kind, running.attempt.index
        if self.run.crashes[task] < 2 and self.world.happens(0.03):
            self.run.crashes[task] += 1
            raise GaveUp(Failure(Reason.CRASHED, "the slot died"))
        seconds = 60 if self.world.happens(0.02) else self.random.random()
        seconds *= 1 + 4 * (self.ailment is SLOW)
        return self.after(seconds, self.proceed, running, self.write, assignment, records)

    def read_piece(self, piece):
        if piece.location == "input":
            return bytes(range(piece.start, piece.end))
        content = self.world.disks["out"].get(piece.location.removeprefix("out/"))
        if content is None:
            raise GaveUp(Failure(Reason.INPUT_CHANGED, f"{piece.location} went away"))
        return content

    def fetch(self, source, assignment):
        request = BucketRequest.of(assignment.attempt, source)
        peer = self.run.workers.get(source.worker)
        unreachable = Failure(Reason.FETCH_FAILED, "no answer", unreachable=source.worker)
        is_away = peer and (not peer.alive or peer.backlog or self.name in peer.hidden_from)
        if is_away and peer is not self:
            raise GaveUp(unreachable)
        receiver = Receiver(runs := Runs(1 << 20, -1), source.only)
        if peer:
            stream = index.read_buckets(peer.store.blobs.open, request)
        else:
            stream = self.bundles.read(source, request, assignment.partitions)
        try:
            for data in stream:
                receiver.add(data)
        except FileNotFoundError:
            raise GaveUp(unreachable) from None
        except FetchFailed as error:
            raise GaveUp(error.failure) from None
        return b"".join(runs.take_all()[0])

    def write(self, running, assignment, records):
        attempt = running.attempt
        if attempt.kind is Kind.PREFLIGHT:
            return Finished(running, preflight=self.check(assignment))
        if assignment.restoration:
            self.world.reach(
                "restored"
                if (is_whole := self.cache.restore(assignment.restoration))
                else "not restored"
            )
            return Finished(running, restored=Restored(is_whole))
        if (cached := assignment.cached) and self.cache.restore_map(cached, blob := io.BytesIO()):
            self.world.reach("a map reused")
            output = cached.output and self.store.keep(cached.output, blob, self.folder)
            return Finished(running, output, cached.part)
        lookup = self.run.lookups[attempt.step]
        with self.folder.writer(f"{assignment.dependencies[attempt.step]}/{lookup}") as record:
            record.write(line_of("lookup", attempt.step, str(lookup)))
        if attempt.kind is Kind.SAMPLE:
            self.world.reach("sampled")
            drawn = self.random.sample(records, len(records) // 2)  # Each attempt draws others.
            return Finished(running, sample=Sample(tuple(bytes([r]) for r in drawn), 2))
        if attempt.step != "step1":
            self.world.note_later_step()
        if attempt.round > 1:
            self.world.reach("a later round")
        counters = {f"{attempt.step}, {attempt.kind.name}, lookup {lookup}": len(records)}
        records, side_parts = self.set_aside(attempt, records)
        tally = Tally(counters, side_parts=side_parts)
        if attempt.kind is Kind.MAP and assignment.partitions:
            return Finished(running, self.deal(assignment, records, tally))
        part = replace(self.write_part(attempt, records), tally=tally)
        if self.cache:
            part = self.cache.save_part(attempt, part, self.run.job.node(attempt.node).output or 0)
        return Finished(running, part=part)

    def write_part(self, attempt, records):
        job = self.run.job
        output = job.outputs[job.node(attempt.node).output or 0]

        def write(suffix, data, folder=""):
            name = f"{parts_folder(attempt.stage)}/{attempt.id}{suffix}"
            with self.world.folder(output.location).writer(name) as file:
                file.write(data)
            return Part(name, len(data), hashlib.sha256(data).hexdigest(), len(data), folder=folder)

        if not job.partitioned(job.node(attempt.node)):
            return write("", records)
        self.world.reach("parts in folders")
        groups = enumerate(groupby(sorted(records, key=folder_of), folder_of))
        parts = tuple(write(f"-{at}", bytes(own), folder) for at, (folder, own) in groups)
        return Part("", len(records), "", len(records), in_folders=parts)

    def set_aside(self, attempt, records):
        """Maps give a step's side output every fifth record, and reduces every third."""
        names, every = self.run.job.node(attempt.node).step.side_outputs, (5, 3)[attempt.kind]
        if not names or not (aside := bytes(record for record in records if not record % every)):
            return records, ()
        self.world.reach("a side output")
        name = f"{parts_folder(attempt.stage, names[0])}/{attempt.id}"
        with self.folder.writer(name) as file:
            file.write(aside)
        rest = bytes(record for record in records if record % every)
        return rest, (SidePart(names[0], name, len(aside), hashlib.sha256(aside).hexdigest()),)

    def check(self, preflight):
        def change_in(notes):
            is_same = all(str(self.run.lookups[step]) == seen for _, step, seen in notes)
            return "" if is_same else "the lookup has changed"

        def verdict_on(record):
            try:
                data = b"".join(copies.fetch(self.world.folder("cache"), record))
            except copies.Damaged:
                return "its record is damaged"
            return change_in(notes_in(data.splitlines()))

        changes = {
            step: change
            for step, folder in preflight.dependencies.items()
            if (change := change_in(notes_in_folder(self.folder, folder)))
        }
        return Preflight(changes, {each: verdict_on(each) for each in preflight.cached_records})

    def deal(self, assignment, records, tally):
        attempt, partitions = assignment.attempt, assignment.partitions
        offset = self.random.randrange(partitions) if self.world.maps_vary else 0

        def partition_of(record):
            if self.run.job.node(attempt.node).boundaries_from:
                return bisect_right(assignment.boundaries, bytes([record]))
            return (record + offset) % partitions

        blob = io.BytesIO()
        writer = BlobWriter(partitions, blob.write)
        for partition in range(partitions):
            if run := bytes(r for r in records if partition_of(r) == partition):
                writer.write(run)
                writer.end_run(partition, longest_key=1)
        output = MapOutput(attempt.job, attempt.stage, attempt.index, writer.close(), tally)
        if self.cache:
            output = self.cache.save_output(attempt, output, blob)
        return self.store.keep(output, blob, self.folder)
