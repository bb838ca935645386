"""The order in which a namespace's jobs get room under its quotas.

A job can work only with its *minimum*: a coordinator and one worker. It is admitted once that fits
beside what is reserved: the minimum of each older job that waits, and whatever admitted jobs lack
of theirs. So a job that has pods can finish, and no job is overtaken for ever.

None of this is stored. A new operator learns it again from its first look at each job.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from mrkube.model.resource import Object
from mrkube_operator.owner import Key, Owner
from mrkube_operator.quotas import Amounts

# An operator that has just started must look at all jobs before it can tell whose turn it is.
_START_SECONDS = 5


class Stopwatch:
    """Measures how long a condition has held, at every look without a break."""

    def __init__(self, monotonic: Callable[[], float]) -> None:
        self._monotonic = monotonic
        self._since: float | None = None

    def note(self, holds: bool) -> None:
        if not holds:
            self._since = None
        elif self._since is None:
            self._since = self._monotonic()

    @property
    def has_begun(self) -> bool:
        return self._since is not None

    @property
    def seconds(self) -> float:
        return 0 if self._since is None else self._monotonic() - self._since


@dataclass
class Reservation:
    owner: Owner
    order: tuple[str, int, str]
    fitting: Stopwatch  # The job waits, and its minimum fits.
    crowded_out: Stopwatch  # The job waits, and only pods of other workloads are in its way.
    short: Stopwatch  # The job is admitted, and cannot have its minimum.
    amounts: Amounts = field(default_factory=Counter)
    is_admitted: bool = False
    # What webhooks add to a pod's cost, by its pool. The coordinator's is under None.
    surcharges: dict[int | None, Amounts] = field(default_factory=dict)


class Queue:
    def __init__(self, monotonic: Callable[[], float] = time.monotonic) -> None:
        self._monotonic = monotonic
        self._opens_at = monotonic() + _START_SECONDS
        self._reservations: defaultdict[str, dict[str, Reservation]] = defaultdict(dict)

    @property
    def is_open(self) -> bool:
        return self._monotonic() >= self._opens_at

    def enter(self, job: Object) -> Reservation:
        owner, metadata = Owner.of(job), job["metadata"]
        known = self._reservations[owner.namespace]
        if owner.name not in known or known[owner.name].owner != owner:
            # Timestamps have whole seconds, so a new job's resourceVersion breaks ties.
            version = metadata["resourceVersion"]
            order = metadata["creationTimestamp"], len(version), version
            stopwatch = partial(Stopwatch, self._monotonic)
            known[owner.name] = Reservation(owner, order, stopwatch(), stopwatch(), stopwatch())
        return known[owner.name]

    def leave(self, key: Key) -> None:
        self._reservations[key.namespace].pop(key.name, None)
        if not self._reservations[key.namespace]:
            del self._reservations[key.namespace]

    def has_admitted(self, namespace: str) -> bool:
        return any(each.is_admitted for each in self._reservations[namespace].values())

    def ahead_of(self, own: Reservation) -> int:
        return sum(not other.is_admitted for other in self._before(own))

    def reserved_from(self, own: Reservation) -> Amounts:
        return sum((other.amounts for other in self._before(own)), Counter())

    def _before(self, own: Reservation) -> list[Reservation]:
        others = (o for o in self._reservations[own.owner.namespace].values() if o is not own)
        return [o for o in others if o.amounts and (o.is_admitted or o.order < own.order)]
