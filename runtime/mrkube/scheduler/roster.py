"""The workers that may have something of a job, and the wait for them after an outage."""

from collections.abc import Callable, Container

from mrkube.model.ledger import Discharged, Enlisted, Entry, Ledger

# How long the rest are waited for, once the first is back.
REJOIN_SECONDS = 10


class Roster:
    def __init__(self, ledger: Ledger, record: Callable[[Entry], None]) -> None:
        self._workers = ledger.roster
        self._record = record
        self.call()

    def call(self) -> None:
        """No task starts until all have answered: it might repeat what one of them holds."""
        self.awaited = set(self._workers)
        self._deadline: float | None = None

    def answer(self, worker: str, now: float) -> None:
        self.awaited.discard(worker)
        if self._deadline is None:
            self._deadline = now + REJOIN_SECONDS

    def tick(self, now: float, connected: Container[str]) -> None:
        if self._deadline is not None and now >= self._deadline:
            for worker in sorted(self.awaited):
                if worker not in connected:
                    self.discharge(worker)
            self.awaited.clear()

    def enlist(self, worker: str) -> None:
        if worker not in self._workers:
            self._record(Enlisted(worker))

    def discharge(self, worker: str) -> bool:
        """Tells whether it had anything to do with the job."""
        enlisted = worker in self._workers
        if enlisted:
            self._record(Discharged(worker))
        return enlisted
