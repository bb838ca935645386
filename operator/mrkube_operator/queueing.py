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

from mrkube_operator.cluster import Object
from mrkube_operator.owner import Key, Owner
from mrkube_operator.quotas import Amounts

# A job is admitted only if it still fits after this long. Others' claims may be a moment behind:
# those that were applied with it have yet to be looked at, or one has just lost a pod.
SETTLING_SECONDS = 1
# An operator that has just started has all jobs to look at.
_FIRST_SETTLING_SECONDS = 5
# A quota goes on counting a pod for a moment after it has gone.
_SHORTAGE_SECONDS = 5


@dataclass
class Claim:
    owner: Owner
    order: tuple[str, int, str]
    amounts: Amounts = field(default_factory=Counter)
    is_admitted: bool = False
    fits_since: float | None = None
    short_since: float | None = None


class Queue:
    def __init__(self, monotonic: Callable[[], float] = time.monotonic) -> None:
        self._monotonic = monotonic
        self._settled_at = monotonic() + _FIRST_SETTLING_SECONDS
        self._claims: defaultdict[str, dict[str, Claim]] = defaultdict(dict)

    def enter(self, job: Object) -> Claim:
        owner, metadata = Owner.of(job), job["metadata"]
        claims = self._claims[owner.namespace]
        if owner.name not in claims or claims[owner.name].owner != owner:
            # Timestamps have whole seconds, within which a new job's version tells the order.
            version = metadata["resourceVersion"]
            order = metadata["creationTimestamp"], len(version), version
            claims[owner.name] = Claim(owner, order)
        return claims[owner.name]

    def leave(self, key: Key) -> None:
        self._claims[key.namespace].pop(key.name, None)
        if not self._claims[key.namespace]:
            del self._claims[key.namespace]

    def has_settled(self, claim: Claim) -> bool:
        """Call this when the job fits. It tells whether that has been so for long enough."""
        now = self._monotonic()
        if claim.fits_since is None:
            claim.fits_since = now
        return now >= max(self._settled_at, claim.fits_since + SETTLING_SECONDS)

    def ahead_of(self, claim: Claim) -> int:
        return sum(not other.is_admitted for other in self._before(claim))

    def reserved_from(self, claim: Claim) -> Amounts:
        """Ask before reading the quotas, or a pod that is made in between would not count."""
        return sum((other.amounts for other in self._before(claim)), Counter())

    def must_give_way(self, claim: Claim, is_short: bool) -> bool:
        """An admitted job that cannot have its minimum would only keep others from theirs."""
        now = self._monotonic()
        if not is_short:
            claim.short_since = None
        elif claim.short_since is None:
            claim.short_since = now
        return claim.short_since is not None and now >= claim.short_since + _SHORTAGE_SECONDS

    def _before(self, claim: Claim) -> list[Claim]:
        others = (each for each in self._claims[claim.owner.namespace].values() if each.amounts)
        return [o for o in others if o is not claim and (o.is_admitted or o.order < claim.order)]
