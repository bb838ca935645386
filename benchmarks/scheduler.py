"""The scheduler at the size of the MapReduce paper's jobs: `python -m benchmarks.scheduler`.

Workers are make-believe. Each finishes its task at once, beats now and then, and one is lost and
replaced every 2,000 tasks.
"""

import resource
import time
from collections import defaultdict, deque

from mrkube.model.attempt import Kind, MapOutput, Part, Tally
from mrkube.model.execution import Execution
from mrkube.model.job import UNNAMED, Edge, Input, Job, Node, Output, Piece, Plan, Step
from mrkube.model.messages import (
    Finished,
    Heartbeat,
    Inventory,
    Running,
    TaskReply,
    TaskRequest,
    Turn,
)
from mrkube.rpc import wire
from mrkube.scheduler import Scheduler, events

MAPS, REDUCES, WORKERS = 200_000, 5_000, 2_000
LOSS_EVERY = 2_000


class Harness:
    def __init__(self):
        self.scheduler = Scheduler()
        self.assigned = deque()
        self.published = False
        self.events = self.joined = 0
        self.seconds = self.slowest = 0.0

    def tell(self, event):
        started = time.process_time()
        instructions = self.scheduler.handle(event)
        seconds = time.process_time() - started
        self.events += 1
        self.seconds += seconds
        self.slowest = max(self.slowest, 0 if isinstance(event, events.Opened) else seconds)
        self.assigned += (each for each in instructions if isinstance(each, events.Assign))
        self.published |= any(isinstance(each, events.Publish) for each in instructions)
        for order in (each for each in instructions if isinstance(each, events.Order)):
            for holding in order.orders.index:
                self.tell(Heartbeat(order.worker, "", "", indexed={holding.name: True}))

    def join(self):
        self.joined += 1
        worker = f"wordcount-1a2b3c4d-worker-5f6d7c8b9-{self.joined:05}-0a1b2c3d"
        self.tell(Heartbeat(worker, "10.244.100.100:7071", "", inventory=Inventory()))
        self.tell(TaskRequest(Turn(worker, 0, 0), "job"))

    def finish(self, turn, attempt):
        running = Running(turn, attempt)
        tally = Tally({f"mrkube.step1.counter{number}": 10**6 + number for number in range(4)})
        self.tell(Heartbeat(turn.worker, "", "", (running,), {attempt.stage: "job"}))
        if attempt.kind is Kind.MAP:
            digest = 2**63 + attempt.index
            self.tell(
                Finished(running, MapOutput("job", attempt.stage, attempt.index, digest, tally))
            )
        else:
            self.tell(Finished(running, part=Part(attempt.id, 1, "0" * 64, tally=tally)))
        self.tell(TaskRequest(Turn(turn.worker, 0, turn.number + 1), "job"))


def main():
    size = 64 << 20
    paths = (f"s3://logs/2026/12/31/{number:06}.jsonl" for number in range(MAPS))
    plan = Plan(
        tuple((Piece(0, path, path, size, "0" * 40, 0, size),) for path in paths),
        {"step1": REDUCES},
    )
    nodes = (Node("step1", Step(reducer="sum"), (Edge(UNNAMED),), output=0),)
    job = Job("job", "job", "", (Input(),), nodes, Output("out", "out"))
    harness = Harness()
    harness.tell(events.Submitted(job))
    harness.tell(events.Opened(Execution.start(job, plan, "", 0), "e1", [], None))
    for _ in range(WORKERS):
        harness.join()
    examples, finished = {}, defaultdict(int)
    while not harness.published:
        assign = harness.assigned.popleft()
        turn, attempt = assign.turn, assign.assignment.attempt
        if turn.worker not in harness.scheduler.workers:
            continue
        examples[attempt.kind] = assign.assignment
        finished[attempt.kind] += 1
        harness.finish(turn, attempt)
        if sum(finished.values()) % LOSS_EVERY == 0:
            harness.tell(events.Tick(0.01))
            harness.tell(events.Disconnected(turn.worker))
            harness.join()
    print(f"{harness.events:,} events, {harness.events / harness.seconds:,.0f} a CPU second")
    print(f"the slowest took {harness.slowest * 1000:.0f} ms")
    print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10} MiB")
    for kind, assignment in examples.items():
        wire.encode(TaskReply(assignment))  # the first pays for what the rest share
        started = time.process_time()
        encoded = wire.encode(TaskReply(assignment))
        took = f"{(time.process_time() - started) * 1000:.1f} ms to encode"
        print(
            f"{finished[kind]:,} {kind.name.lower()}s, assigned in {len(encoded):,} bytes, {took}"
        )


if __name__ == "__main__":
    main()
