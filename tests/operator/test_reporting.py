import asyncio

from mrkube_operator import statuses
from mrkube_operator.reporting import Reporter
from mrkube_operator.troubles import Diagnosis
from tests.operator.test_statuses import LATER, PENDING, RUNNING


class Ledger:
    """Notes what a Reporter sends about one job, at times of the test's choosing."""

    def __init__(self):
        self.job = {"metadata": {"namespace": "a", "name": "b", "uid": "c", "generation": 1}}
        self.now, self.writes, self.events = 0, [], []
        self.reporter = Reporter(self, lambda: self.now)

    def report(self, now, status):
        self.now = now
        return asyncio.run(self.reporter.report(self.job, status, None))

    async def write_status(self, kind, job, status):
        self.job = job | {"status": status}
        self.writes.append(self.now)

    async def create(self, kind, namespace, event):
        self.events.append((event["reason"], event["message"]))


def test_progress_is_written_once_a_second():
    ledger = Ledger()
    for done in range(10):
        written = ledger.report(done / 4, RUNNING.model_copy(update={"maps": f"{done}/10"}))
        assert written == (ledger.job["status"]["maps"] == f"{done}/10")
    assert ledger.writes == [0, 1, 2]


def test_a_new_phase_is_written_at_once_and_no_change_never():
    ledger = Ledger()
    for now, status in (0, PENDING), (0.1, RUNNING), (0.2, RUNNING), (60, RUNNING):
        assert ledger.report(now, status)
    assert ledger.writes == [0, 0.1]


def test_a_reason_is_an_event_when_it_comes_and_when_it_ends_the_job():
    ledger = Ledger()
    for now, task in enumerate(["map 1", "map 2"]):
        ledger.report(now, statuses.troubled(RUNNING, Diagnosis("UserCodeError", task)))
    ledger.report(2, statuses.failed(RUNNING, Diagnosis("UserCodeError", "map 3"), LATER))

    assert ledger.events == [
        ("UserCodeError", "map 1"),
        ("Running", "the job is now Running"),
        ("UserCodeError", "map 3"),
        ("Failed", "the job is now Failed"),
    ]
