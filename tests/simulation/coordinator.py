"""The real scheduler and committer, wired to the simulated network and disk."""

from functools import partial

from greenlet import greenlet

from mrkube.commit import Superseded
from mrkube.coordinator.committer import OUTAGE_SECONDS, Committer
from mrkube.model.messages import Orders, Receipt, TaskReply, TaskRequest
from mrkube.scheduler import Scheduler, events
from mrkube.storage.retrying import Retrier
from tests.simulation.checks import check_scheduler
from tests.simulation.clock import Process


class Coordinator(Process):
    def __init__(self, world, name, run):
        super().__init__(world, name)
        self.run = run
        self.scheduler = Scheduler()
        self.connections = {}
        self.ops = []
        self.receipts = {}  # the assignments for receipts that are being written, by turn
        self.retrier = Retrier(OUTAGE_SECONDS, self.sleep)
        self.waiting = False
        self.overtime = 0
        self.keeping = greenlet(self.keep)
        self.handle(events.Submitted(run.job))
        self.after(0, self.resume)
        self.after(1, self.tick)

    def kill(self):
        self.world.tell(f"{self.name} dies")
        self.alive = False
        for connection in list(self.connections.values()):
            connection.close()
        self.run.replace(self)

    def thaw(self):
        self.backlog.insert(0, (self.handle, [events.Thawed()]))
        super().thaw()

    def handle(self, event):
        for instruction in self.scheduler.handle(event):
            match instruction:
                case events.Assign(turn, assignment):
                    self.assign(turn, assignment)
                case events.Order(worker, orders):
                    connection = self.connections[worker]
                    connection.stream(connection.worker, connection.worker.obey, orders)
                case events.Disconnect(worker):
                    self.world.reach("silent worker")
                    self.connections.pop(worker).close()
                case events.Log(_, text):
                    self.world.tell(f"{self.name}: {text}")
                    self.world.reach_any_in(text)
                case _:
                    self.ops.append(instruction)
                    self.wake_committer()
        check_scheduler(self.scheduler)

    def tick(self):
        if self.run.job.id in self.scheduler.jobs:
            self.handle(events.Outage(self.run.job.id, self.retrier.trouble))
        self.handle(events.Tick(1))
        if self.scheduler.now % 4 == 0:
            self.wake_committer()
        # One that wakes after its job has ended is given a minute to do harm.
        self.overtime += bool(self.run.outcome)
        self.after(1, self.tick if self.overtime < 60 else self.kill)

    # The network

    def register(self, connection, beat):
        if beat.worker in self.connections:
            self.connections[beat.worker].close()
            self.lose(self.connections[beat.worker])
        self.connections[beat.worker] = connection
        connection.stream(connection.worker, connection.worker.obey, Orders())
        self.handle(beat)

    def hear(self, connection, beat):
        if self.connections.get(beat.worker) is connection:
            self.handle(beat)

    def lose(self, connection):
        if self.connections.get(connection.worker.name) is connection:
            del self.connections[connection.worker.name]
            self.handle(events.Disconnected(connection.worker.name))

    def give_task(self, connection, request):
        self.handle(request)

    def take_report(self, connection, report):
        turn, receipt = report.running.turn, Receipt(heard=False)
        if self.scheduler.can_hear(report.running):
            self.handle(report)
            self.receipts[turn.next()] = None
            self.handle(TaskRequest(turn.next(), report.running.attempt.job))
            receipt = Receipt(True, self.receipts.pop(turn.next()))
        connection.call(connection.worker, connection.worker.hear, turn, receipt)

    def assign(self, turn, assignment):
        if turn in self.receipts:
            self.world.reach("a receipt carried a task")
            self.receipts[turn] = assignment
        else:
            connection = self.connections[turn.worker]
            connection.call(connection.worker, connection.worker.hear, turn, TaskReply(assignment))

    # Storage

    def keep(self):
        world, run = self.world, self.run
        folder, view = world.folder("out", self), partial(self.scheduler.statuses.view, run.job.id)
        folder_at = partial(world.folder, coordinator=self)
        committer = Committer(
            run.job, lambda: run.plan, folder, view, world.new_name, folder_at, self.retrier
        )
        try:
            event = committer.open(world.clock.now)
            while not isinstance(event, events.Closed):
                if event:
                    self.handle(event)
                self.waiting = not self.ops
                if self.waiting:
                    self.keeping.parent.switch()
                ops, self.ops = self.ops, []
                event = committer.perform(ops, world.clock.now)
        except Superseded:
            world.reach("superseded")
            self.kill()
        else:
            self.handle(event)
            self.alive = False
            run.conclude(self, event.outcome)

    def pause(self, operation):
        """Lets the world go on before each storage operation. True if the disk is to be full."""
        self.world.reach_storage(operation)
        self.after(self.random.choice((0.001, 0.001, 0.02)), self.resume)
        full = self.world.strike(self, operation)
        self.keeping.parent.switch()
        self.world.tell(f"{self.name}: {operation}{' (disk full)' if full else ''}")
        return full

    def sleep(self, seconds):
        self.after(seconds, self.resume)
        self.keeping.parent.switch()

    def resume(self):
        self.keeping.switch()

    def wake_committer(self):
        if self.waiting:
            self.waiting = False
            self.after(0, self.resume)
