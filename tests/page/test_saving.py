"""Which page a job leaves in its output, and which files it leaves alone."""

import errno
import os
from functools import partial

import pytest

from mrkube.coordinator.committer import Committer
from mrkube.model import Reason
from mrkube.model import job as model
from mrkube.model.attempt import Failure, Part, Preflight
from mrkube.model.layout import parts_folder
from mrkube.model.ledger import PartWritten
from mrkube.model.report import Report
from mrkube.scheduler import Scheduler, events
from mrkube.storage.local import LocalFolder
from tests.commit.test_output import plan, sha256
from tests.graphs import ONE_MAP
from tests.page.stories import OOPS
from tests.simulation.checks import saved_snapshot


class Run:
    def __init__(self, out, name, overwrite=True, folder=LocalFolder):
        output = model.Output("out", str(out), overwrite=overwrite)
        job = model.Job(name, name, name, (model.Input(),), ONE_MAP, output)
        self.name, self.folder, scheduler = name, folder(str(out)), Scheduler()
        scheduler.handle(events.Submitted(job))
        self.committer = Committer(
            job, lambda: plan(1), self.folder, partial(scheduler.statuses.view, name)
        )
        self.opening = self.committer.open(0, Preflight())
        if isinstance(self.opening, events.Opened):
            scheduler.handle(self.opening)

    def succeed(self):
        execution = self.opening.execution
        with self.folder.writer(name := f"{parts_folder(execution.stage(*ONE_MAP))}/0"):
            execution.ledger.apply(entry := PartWritten("step1", 0, Part(name, 0, sha256(b""))))
        ops = events.Record(self.name, entry), events.Publish(self.name, execution)
        closed = self.committer.perform(ops, 0)
        assert isinstance(closed.outcome, Report)
        return closed

    def fail(self, failure=OOPS):
        return self.committer.perform([events.Abandon(self.name, failure)], 0)


def pages(out):
    return {page.name: saved_snapshot(page.read_bytes())["name"] for page in out.glob("*.html")}


def failing_with(error):
    class Folder(LocalFolder):
        def put(self, name, data, fence):
            if name.endswith(".html"):
                raise error
            super().put(name, data, fence)

    return Folder


def test_a_failed_job_leaves_only_its_page_which_stops_no_later_job(tmp_path):
    assert Run(tmp_path, "failed").fail().page == f"{tmp_path}/_report.html"
    assert os.listdir(tmp_path) == ["_report.html"]
    Run(tmp_path, "again", overwrite=False).fail()
    assert pages(tmp_path) == {"_report.html": "again"}
    Run(tmp_path, "mended", overwrite=False).succeed()
    assert pages(tmp_path) == {"_report.html": "mended"}


def test_an_earlier_result_keeps_its_page_until_it_is_replaced(tmp_path):
    Run(tmp_path, "old").succeed()
    Run(tmp_path, "failed").fail()
    assert pages(tmp_path) == {"_report.html": "old", "_report-failed.html": "failed"}
    Run(tmp_path, "new").succeed()
    assert pages(tmp_path) == {"_report.html": "new"}


def test_a_job_that_is_refused_invalid_or_displaced_leaves_no_page(tmp_path):
    displaced = Run(tmp_path, "displaced")
    Run(tmp_path, "winner").succeed()
    assert displaced.fail().outcome.reason is Reason.DISPLACED
    assert Run(tmp_path, "refused", overwrite=False).opening.outcome.reason is Reason.OUTPUT_EXISTS
    Run(tmp_path, "invalid").fail(Failure(Reason.FUNCTION_NOT_FOUND, "no mapper"))
    assert pages(tmp_path) == {"_report.html": "winner"}


@pytest.mark.parametrize("is_folder", [False, True])
def test_what_mrkube_did_not_write_stays_and_fails_no_job(tmp_path, is_folder):
    files = [
        tmp_path / name / ("x" * is_folder) for name in ("_report.html", "_report-failed.html")
    ]
    for file in files:
        file.parent.mkdir(exist_ok=True)
        file.write_text("<!doctype html>\nmine")
    for end in Run.fail, Run.succeed, Run.fail:
        assert end(Run(tmp_path, os.urandom(4).hex())).page == ""
    assert [file.read_text() for file in files] == ["<!doctype html>\nmine"] * 2


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "full"), ValueError("a fault of ours")])
def test_a_page_that_cannot_be_saved_changes_no_outcome_and_leaves_no_stale_one(tmp_path, error):
    Run(tmp_path, "old").succeed()
    assert Run(tmp_path, "failed", folder=failing_with(error)).fail().outcome == OOPS
    Run(tmp_path, "new", folder=failing_with(error)).succeed()
    assert sorted(os.listdir(tmp_path)) == ["_SUCCESS", "mr-out-0"]


def test_a_fault_just_after_publishing_costs_neither_the_result_nor_its_page(tmp_path):
    class Folder(LocalFolder):
        def sync(self, folders=()):
            if (tmp_path / "_SUCCESS").exists():
                raise OSError(errno.EIO, "broken")

    Run(tmp_path, "job", folder=Folder).succeed()
    assert pages(tmp_path) == {"_report.html": "job"}


def test_a_successor_saves_the_page_of_a_coordinator_that_died_just_before(tmp_path):
    with pytest.raises(SystemExit):
        Run(tmp_path, "job", folder=failing_with(SystemExit)).succeed()
    Run(tmp_path, "job")
    page = saved_snapshot((tmp_path / "_report.html").read_bytes())
    assert page["resumed"] and page["steps"][0]["maps"]["done"] == 1
