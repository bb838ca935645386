"""A scheduler with make-believe workers, so that a test can read as a story."""

from collections import defaultdict

import msgspec

from mrkube.model.attempt import Kind, MapOutput, Part, Tally, built_in_counter
from mrkube.model.execution import Execution
from mrkube.model.job import Input, Job, Limits, Output, Piece, Plan
from mrkube.model.ledger import Ledger
from mrkube.model.messages import Failed, Finished, Heartbeat, Inventory, Running, TaskRequest, Turn
from mrkube.model.pools import Capacity
from mrkube.scheduler import Scheduler, events
from tests.graphs import chain
from tests.simulation.checks import check_scheduler


class Story:
    """Each worker has one slot, and asks for a task whenever it has none."""

    def __init__(self):
        self.scheduler = Scheduler()
        self.instructions = []
        self.jobs = {}
        self.turns = {}
        self.assignments = {}
        self.holdings = defaultdict(list)
        self.slow_to_index = set()
        self.capacities = defaultdict(Capacity)

    def submit(self, name="job", maps=2, partitions=(1,), job=(), before_opening=None, **limits):
        nodes, counts = chain(partitions)
        output, more = Output("out", "out"), dict(job)
        job = Job(name, name, "", (Input(),), nodes, output, Limits(**limits), **more)
        plan = Plan(((Piece(0, "in", "in", 1, "", 0, 1),),) * maps, counts)
        self.open(job, Execution.start(job, plan, name, 0).ledger, "e1", before_opening)

    def open(self, job, ledger, epoch, meanwhile=None):
        self.jobs[job.id] = job, ledger
        self.tell(events.Submitted(job))
        if meanwhile:
            self.tell(meanwhile)
        self.tell(events.Opened(Execution(job, ledger), epoch, [], None, resumed=epoch != "e1"))

    def restart_coordinator(self):
        self.scheduler = Scheduler()
        for job, ledger in list(self.jobs.values()):
            self.open(job, msgspec.json.decode(msgspec.json.encode(ledger), type=Ledger), "e2")

    def tell(self, event):
        instructions = self.scheduler.handle(
            event, date=self.scheduler.now + getattr(event, "seconds", 0)
        )
        check_scheduler(self.scheduler)
        self.instructions += instructions
        for instruction in instructions:
            if isinstance(instruction, events.Assign):
                self.assignments[instruction.turn.worker] = instruction.assignment
        for order in (each for each in instructions if isinstance(each, events.Order)):
            for holding in order.orders.index if order.worker not in self.slow_to_index else ():
                self.beat(order.worker, indexed={holding.name: True})

    def told(self, kind):
        return [instruction for instruction in self.instructions if isinstance(instruction, kind)]

    def killed(self):
        return [attempt for order in self.told(events.Order) for attempt in order.orders.kill]

    def doing(self):
        """Such as {"a": "map 0"}."""
        attempts = {worker: given.attempt for worker, given in self.assignments.items()}
        return {w: f"{a.kind.name.lower()} {a.index}" for w, a in attempts.items()}

    def join(self, *workers):
        for worker in workers:
            self.turns.setdefault(worker, 0)
            self.beat(worker, inventory=Inventory(tuple(self.holdings[worker])))
            if worker not in self.assignments:
                self.ask(worker)

    def beat(self, worker, **fields):
        running = (self.running(worker),) if worker in self.assignments else ()
        self.tell(
            Heartbeat(
                worker, worker, "", running, capacity=self.capacities[worker], pod=worker, **fields
            )
        )

    def ask(self, worker):
        self.tell(TaskRequest(Turn(worker, 0, self.turns[worker])))

    def running(self, worker):
        return Running(Turn(worker, 0, self.turns[worker]), self.assignments[worker].attempt)

    def finish(self, *workers, digest=1, skipped=(), size=0):
        for worker in workers:
            running, tally = self.running(worker), Tally(skipped=skipped)
            attempt = running.attempt
            if size:
                tally = Tally({built_in_counter(attempt.step, attempt.kind, "output_bytes"): size})
            if attempt.kind is Kind.MAP and self.assignments[worker].partitions:
                output = MapOutput(attempt.job, attempt.stage, attempt.index, digest, tally)
                self.holdings[worker].append(output)
                report = Finished(running, output)
            else:
                report = Finished(running, part=Part(attempt.id, 1, "", tally=tally))
            self.report(worker, report)
        return report

    def fail(self, worker, failure):
        return self.report(worker, Failed(self.running(worker), failure))

    def report(self, worker, report):
        """With no report, the slot has obeyed an order to stop."""
        del self.assignments[worker]
        if report:
            self.tell(report)
        self.turns[worker] += 1
        self.ask(worker)
        return report

    def lose(self, worker):
        self.assignments.pop(worker, None)
        del self.turns[worker]
        self.tell(events.Disconnected(worker))

    def wait(self, seconds, silent=()):
        for _ in range(seconds):
            for worker in self.turns.keys() - set(silent):
                self.beat(worker)
            self.tell(events.Tick(1))

    def failure(self):
        return next((abandon.failure for abandon in self.told(events.Abandon)), None)
