"""The workers that may hold a job's attempts or map outputs, and the wait for them to rejoin."""

from collections.abc import Callable, Container

from mrkube.model.ledger import Discharged, Enlisted, Entry, Ledger

# How long the other workers are waited for, once the first has rejoined.
REJOIN_SECONDS = 10


class Roster:
    def __init__(self, ledger: Ledger, record: Callable[[Entry], None]) -> None:
        self._workers = ledger.roster
        self._record = record
        self.await_all()

    def await_all(self) -> None:
        """Holds back all tasks until the workers have rejoined, since they may hold results."""
        self.awaited = set(self._workers)
        self._deadline: float | None = None

    def note_rejoined(self, worker: str, now: float) -> None:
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
        """Returns whether the worker was on the roster."""
        enlisted = worker in self._workers
        if enlisted:
            self._record(Discharged(worker))
        return enlisted
