"""Simulated time, and processes that can be killed and frozen in it."""

import heapq
from itertools import count


class Clock:
    def __init__(self):
        self.now = 0.0
        self.agenda = []
        self.order = count()

    def after(self, seconds, action, *arguments):
        heapq.heappush(self.agenda, (self.now + seconds, next(self.order), action, arguments))

    def advance(self):
        self.now, _, action, arguments = heapq.heappop(self.agenda)
        action(*arguments)


class Process:
    def __init__(self, world, name):
        self.world = world
        self.random = world.random
        self.name = name
        self.alive = True
        self.backlog = None

    def after(self, seconds, action, *arguments):
        self.world.clock.after(seconds, self.do, action, arguments)

    def do(self, action, arguments):
        if self.backlog is not None:
            self.backlog.append((action, arguments))
        elif self.alive:
            action(*arguments)

    def freeze(self, seconds):
        if self.backlog is None:
            self.world.tell(f"{self.name} freezes for {seconds:.1f} s")
            self.backlog = []
            self.world.clock.after(seconds, self.thaw)

    def thaw(self):
        backlog, self.backlog = self.backlog, None
        for action, arguments in backlog:
            self.do(action, arguments)


class Connection:
    """A heartbeat stream keeps its order until it breaks. Calls beside it promise nothing."""

    def __init__(self, worker, coordinator):
        self.worker = worker
        self.coordinator = coordinator
        self.world = worker.world
        self.open = True
        self.last_arrival = {worker: 0, coordinator: 0}

    def stream(self, receiver, action, *arguments):
        if self.open:
            now = self.world.clock.now
            arrival = max(now + self.world.latency(), self.last_arrival[receiver] + 1e-6)
            self.last_arrival[receiver] = arrival
            receiver.after(arrival - now, action, self, *arguments)

    def call(self, receiver, action, *arguments):
        for _ in range(self.world.copies()):
            receiver.after(self.world.latency(), action, self, *arguments)

    def close(self, noticed_after=0):
        """Each end notices in its own time, and only after what was sent before."""
        for end in (self.worker, self.coordinator) if self.open else ():
            sent = max(0, self.last_arrival[end] - self.world.clock.now)
            end.after(
                sent + self.world.random.uniform(0.001, 0.002 + noticed_after), end.lose, self
            )
        self.open = False
