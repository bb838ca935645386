"""One job in the simulation, and its stand-in for the operator."""

from collections import Counter

from msgspec.structs import replace

from mrkube.model.job import Cache
from mrkube.model.keys import digest
from mrkube.model.layout import cache_home
from mrkube.model.pools import Capacity, Placement
from tests.simulation.coordinator import Coordinator
from tests.simulation.worker import AILMENTS, Worker


class Run:
    """A job with the processes that serve it, which are replaced as Kubernetes would."""

    def __init__(self, world, job, plan, lookups):
        """`lookups` has the version of a file that each step's code reads."""
        healthy, sick = world.random.randint(1, 3), world.random.choice((0, 0, 0, 1, 1, 2))
        self.is_elastic = world.is_elastic and not sick
        placements = tuple(self.place(step.name, healthy + sick, world) for step in job.steps)
        job = replace(job, placements=placements)
        if world.cache:  # Jobs with other inputs share it, as if they had other outputs too.
            home = cache_home(*[digest(job.environment)] * 2)
            job = replace(job, cache=Cache("cache", "cache", home))
        self.world, self.job, self.plan, self.lookups = world, job, plan, lookups
        self.crashes = Counter()
        self.records = [r for (piece,) in plan.splits for r in range(piece.start, piece.end)]
        self.outcome = self.ended_tidily = None
        self.workers = {}
        self.coordinator = Coordinator(world, f"{job.id}'s coordinator {world.new_name()}", self)
        for _ in range(healthy):
            self.add_worker()
        for _ in range(sick):
            self.add_worker(world.random.choice(AILMENTS))
        if self.is_elastic:
            world.clock.after(2, self.scale)

    def place(self, step, workers, world):
        if not self.is_elastic:
            return Placement(step, workers, workers)
        most, pool = world.random.randint(1, 4), world.random.choice((0, 0, 1))
        return Placement(
            step, world.random.randint(0, 1), most, Capacity(pool=pool), is_limited=True
        )

    def add_worker(self, ailment=None, pool=0):
        if not self.outcome:
            name = f"worker {self.world.new_name()}"
            self.workers[name] = Worker(self.world, name, self, ailment, pool)

    def scale(self):
        """As the operator would, but for the bounds."""
        if self.outcome:
            return
        status = self.coordinator.alive and self.coordinator.scheduler.statuses.of(self.job.id)
        for demand in status.demands if status else ():
            pods = [w for w in self.workers.values() if w.alive and not w.is_doomed]
            pods = sorted(
                (w for w in pods if w.pool == demand.pool), key=lambda w: w.name not in demand.keep
            )
            for _ in range(demand.needed - len(pods)):
                self.add_worker(pool=demand.pool)
            for worker in pods[max(demand.needed, demand.retained) :]:
                self.world.reach("a worker released")
                worker.is_doomed = True
                worker.after(0, worker.leave)
        self.world.clock.after(2, self.scale)

    def replace(self, coordinator):
        self.ended_tidily = False
        self.world.clock.after(self.world.random.uniform(0.01, 2), self.restart, coordinator)

    def restart(self, coordinator):
        if coordinator is self.coordinator and not self.outcome:
            name = f"{self.job.id}'s coordinator {self.world.new_name()}"
            self.coordinator = Coordinator(self.world, name, self)

    def conclude(self, coordinator, outcome):
        self.world.tell(f"{coordinator.name} concludes: {outcome}")
        if not self.outcome:
            self.outcome, self.ended_tidily = outcome, coordinator is self.coordinator
            for worker in self.workers.values():
                self.world.clock.after(self.world.random.random(), worker.kill)
            self.world.judge(self)
