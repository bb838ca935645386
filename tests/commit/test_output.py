"""The commit code on a real file system. The simulation tries it in far more orders."""

import hashlib
import json
import os
import shutil
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest
from msgspec.structs import replace

from mrkube.commit import OutputFolder, Superseded
from mrkube.commit.journal import recover
from mrkube.commit.ownership import Ownership, read_epochs
from mrkube.coordinator.committer import Committer
from mrkube.model import JobError, Reason
from mrkube.model import job as model
from mrkube.model.attempt import Part, Preflight
from mrkube.model.layout import parts_folder
from mrkube.model.ledger import PartWritten, Progressed
from mrkube.model.report import Report
from mrkube.storage import Fence, folder_at
from tests.graphs import NO_PARTITIONS, ONE_MAP, chain

STORED = Path(__file__).parent / "stored"


def plan(parts, stamp=""):
    return model.Plan(((model.Piece(0, "in", "in", 1, stamp, 0, 1),),) * parts, NO_PARTITIONS)


class Coordinator:
    def __init__(self, out, id, parts=2, code="", overwrite=True, stamp="", folder=None):
        self.folder = folder or folder_at(str(out))
        output = model.Output("out", str(out), overwrite=overwrite)
        job = model.Job(id, id, code or id, (model.Input(),), ONE_MAP, output)
        self.text, self.job = id, job
        self.output = OutputFolder(self.folder, job, lambda: os.urandom(4).hex())
        self.opening = self.output.open(lambda: plan(parts, stamp), 0, Preflight())
        if getattr(self.opening, "preflight", None):
            self.opening = self.output.open(lambda: plan(parts, stamp), 0, Preflight())

    def write_parts(self, most=99):
        execution, (node,) = self.opening.execution, ONE_MAP
        missing = set(range(execution.part_count(node))) - set(execution.of(node).parts)
        for index in sorted(missing)[:most]:
            with self.folder.writer(f"{execution.dependencies_folder(node.name)}/{index}"):
                pass
            name = f"{parts_folder(execution.stage(node))}/{index}"
            data = f"{self.text} {index}".encode()
            with self.folder.writer(name) as file:
                file.write(data)
            entry = PartWritten(node.name, index, Part(name, len(data), sha256(data)))
            execution.ledger.apply(entry)
            self.output.record([entry])
        return self

    def finish(self, text=None):
        """The parts hold `text`, or else the job's id."""
        self.text = text or self.text
        if not isinstance(self.opening, Report):
            self.write_parts().output.publish(self.opening.execution, 0)


class Interrupted:
    """A folder that lets something else happen just before its nth operation."""

    def __init__(self, out, meanwhile):
        self.folder, self.meanwhile, self.countdown = folder_at(str(out)), meanwhile, -1

    def __getattr__(self, operation):
        self.countdown -= 1
        if self.countdown == 0:
            self.meanwhile()
        return getattr(self.folder, operation)


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def result(out):
    """The parts, having checked that `_SUCCESS` vouches for exactly these."""
    parts = {part.name: part.read_bytes() for part in sorted(out.glob("mr-out-*"))}
    vouched = json.loads((out / "_SUCCESS").read_text())["parts"]
    assert {p["name"]: p["sha256"] for p in vouched} == {n: sha256(d) for n, d in parts.items()}
    return [data.decode() for data in parts.values()]


def interrupt_publishing_everywhere(tmp_path, meanwhile):
    for operation in count(1):
        out = tmp_path / str(operation)
        Coordinator(out, "old", parts=3).finish()
        folder = Interrupted(out, lambda out=out: meanwhile(out))
        coordinator = Coordinator(out, "new", folder=folder).write_parts()
        folder.countdown = operation
        with suppress(SystemExit, JobError, OSError):
            coordinator.finish()
        if folder.countdown > 0:
            assert operation > 20
            return
        yield out


def die(out):
    raise SystemExit


def test_a_successor_finishes_publishing_wherever_it_stopped(tmp_path):
    for out in interrupt_publishing_everywhere(tmp_path, die):
        if (out / "_SUCCESS").exists():
            assert result(out) in (["old 0", "old 1", "old 2"], ["new 0", "new 1"])
        Coordinator(out, "new").finish()
        assert result(out) == ["new 0", "new 1"]
        assert not (out / "_mrkube").exists()


@pytest.mark.parametrize("successor", ["new", "newer"])
def test_a_second_copy_of_success_cannot_land_on_a_newer_result(tmp_path, successor):
    """An object store may go on copying for a coordinator that has died."""
    published = (out / "_SUCCESS" for out in interrupt_publishing_everywhere(tmp_path, die))
    success = next(file for file in published if file.exists() and '"new"' in file.read_text())
    under_way = {"_SUCCESS": success.read_bytes()}

    def land(names):
        for name in under_way.keys() & names:
            success.with_name(name).write_bytes(under_way.pop(name))

    folder = folder_at(str(success.parent))
    folder.settle = land
    Coordinator(success.parent, successor, parts=1, folder=folder).finish()
    Coordinator(success.parent, "newer", parts=1, folder=folder).finish()
    land({"_SUCCESS"})
    assert result(success.parent) == ["newer 0"]


def test_a_coordinator_that_is_overtaken_as_it_starts_does_not_fail_the_job(tmp_path):
    def overtake(name, fence):
        Coordinator(tmp_path, "job")
        raise FileNotFoundError(fence.name)

    Coordinator(tmp_path, "job")
    folder = folder_at(str(tmp_path))
    folder.discard = overtake
    with pytest.raises(Superseded):
        Coordinator(tmp_path, "job", folder=folder)


def test_a_coordinator_that_wakes_in_mid_publish_cannot_touch_a_newer_result(tmp_path):
    def newer_job(out):
        Coordinator(out, "newer", parts=4).finish()

    for out in interrupt_publishing_everywhere(tmp_path, newer_job):
        assert result(out) == [f"newer {index}" for index in range(4)]


def test_once_the_output_is_taken_the_old_owner_can_neither_write_nor_delete(tmp_path):
    """Not even if it had made its check just before."""
    Coordinator(tmp_path, "old").finish()
    sleeper = Coordinator(tmp_path, "sleeper")
    folder, fence = sleeper.folder, Fence(sleeper.output.epoch.fence, check=lambda: None)
    assert Ownership.take(folder, sleeper.job, "token", read_epochs(folder))
    folder.discard("_SUCCESS", fence)
    with pytest.raises(FileNotFoundError):
        folder.put("mr-out-0", b"late", fence)
    assert result(tmp_path) == ["old 0", "old 1"]


def test_the_newest_job_wins_and_the_displaced_one_names_it(tmp_path):
    first, second = Coordinator(tmp_path, "first"), Coordinator(tmp_path, "second")
    with pytest.raises(JobError, match="the job second took it over"):
        Coordinator(tmp_path, "first")
    second.finish()
    with pytest.raises(JobError, match="the job second took it over"):
        first.output.check()


def test_an_epoch_that_is_used_again_is_not_the_old_owners(tmp_path):
    sleeper = Coordinator(tmp_path, "job")
    shutil.rmtree(tmp_path / "_mrkube")
    Coordinator(tmp_path, "job")
    with pytest.raises(Superseded):
        sleeper.output.record([Progressed()])


def test_no_two_coordinators_name_their_attempts_alike(tmp_path):
    """Or a late attempt could replace a part that is journaled. Not even if epochs repeat."""
    job, prefixes = Coordinator(tmp_path, "job").job, set()
    for start in range(4):
        if start % 2:
            shutil.rmtree(tmp_path / "_mrkube")
        committer = Committer(job, lambda: plan(1), folder_at(str(tmp_path)), view=None)
        prefixes.add(committer.open(0).attempt_prefix)
    assert len(prefixes) == 4


def test_a_job_that_gives_up_on_its_storage_does_not_wait_for_request_after_request(tmp_path):
    def time_out(*request):
        requests.append(request)
        raise TimeoutError

    requests, folder = [], folder_at(str(tmp_path))
    committer = Committer(Coordinator(tmp_path, "job").job, lambda: plan(1), folder, view=None)
    committer.open(0)
    folder.list = folder.open = time_out
    assert committer.perform([], 0).outcome.reason is Reason.STORAGE_ERROR
    assert len(requests) == 2  # One fails, and one asks whether a successor has published.


def test_a_job_that_may_not_write_here_displaces_nobody(tmp_path):
    Coordinator(tmp_path, "old").finish()
    running = Coordinator(tmp_path, "new")
    with pytest.raises(JobError, match="already holds the result of the job old"):
        Coordinator(tmp_path, "careless", overwrite=False)
    running.finish()
    assert result(tmp_path) == ["new 0", "new 1"]


@pytest.mark.parametrize("name", ["mr-out-0", "mr-out-7", "_SUCCESS"])
def test_a_file_that_mrkube_did_not_write_is_never_replaced(tmp_path, name):
    running = Coordinator(tmp_path, "job")
    (tmp_path / name).write_text("mine")
    for attempt in running.finish, lambda: Coordinator(tmp_path, "other"):
        with pytest.raises(JobError, match=name) as caught:
            attempt()
        assert caught.value.reason is Reason.OUTPUT_EXISTS
    assert (tmp_path / name).read_text() == "mine"


@pytest.mark.parametrize(
    ("change", "notice", "kept"),
    [
        ({}, "resuming", "first 0"),
        ({"code": "other"}, "starting afresh: env, the image", "second 0"),
        ({"stamp": "later"}, "starting afresh: the input", "second 0"),
    ],
)
def test_only_the_same_work_is_resumed(tmp_path, change, notice, kept):
    Coordinator(tmp_path, "first", code="same").write_parts(most=1)
    second = Coordinator(tmp_path, "second", **{"code": "same", **change})
    assert second.opening.notice.startswith(notice)
    second.finish()
    assert result(tmp_path) == [kept, "second 1"]


def test_work_whose_files_are_gone_is_done_again(tmp_path):
    Coordinator(tmp_path, "job").write_parts()
    next(tmp_path.glob(f"_mrkube/work/step1-{'?' * 16}/0")).unlink()
    assert Coordinator(tmp_path, "job").opening.execution.ledger.nodes["step1"].parts == {}


def test_restarts_without_progress_fail_the_job(tmp_path):
    for _ in range(11):
        latest = Coordinator(tmp_path, "job")
    latest.output.record([Progressed()])
    for _ in range(10):
        Coordinator(tmp_path, "job")
    with pytest.raises(JobError, match="restarted 11 times"):
        Coordinator(tmp_path, "job")


def test_a_journal_of_a_later_version_is_left_alone(tmp_path):
    Coordinator(tmp_path, "job")
    (page,) = tmp_path.glob("_mrkube/*/journal-0")
    page.write_text('{"version": 3, "state": "?"}')
    with pytest.raises(JobError, match="a newer mrkube"):
        Coordinator(tmp_path, "other")
    assert page.exists()


@pytest.mark.parametrize(("version", "parts"), [("v1", None), ("v2", [0])])
def test_what_earlier_versions_stored_still_opens(tmp_path, version, parts):
    """Each folder has a result, and half of a run that was to replace it. Never edit one."""
    out = shutil.copytree(STORED / version, tmp_path / "out")
    assert result(out) == ["old 0", "old 1", "old 2"]
    ledger = recover(folder := folder_at(str(out)), read_epochs(folder)).ledger
    assert (ledger and list(ledger.of("step1").parts)) == parts
    Coordinator(out, "second").finish()
    assert result(out) == ["second 0", "second 1"]


def test_work_whose_record_of_dependencies_is_lost_is_done_again(tmp_path):
    Coordinator(tmp_path, "first", code="same").write_parts(1)
    shutil.rmtree(next(tmp_path.glob("_mrkube/work/*-dependencies")))
    Coordinator(tmp_path, "second", code="same").finish()
    assert result(tmp_path) == ["second 0", "second 1"]


def test_what_an_earlier_version_began_to_publish_is_completed(tmp_path):
    """It had moved one of its two parts over an old result of three."""
    out = shutil.copytree(STORED.with_name("stored-publishing") / "v1", tmp_path / "out")
    with pytest.raises(JobError, match="already holds the result of the job first"):
        Coordinator(out, "second", overwrite=False)
    assert result(out) == ["first 0", "first 1"]


def test_a_part_that_is_lost_in_mid_publish_does_not_block_later_runs(tmp_path):
    out = shutil.copytree(STORED.with_name("stored-publishing") / "v1", tmp_path / "out")
    next(out.glob("_mrkube/work/*/1")).unlink()
    Coordinator(out, "second", parts=1, overwrite=False).finish()
    assert result(out) == ["second 0"]


def test_attempts_that_ran_ahead_of_the_journal_are_not_adopted_once_their_files_are_gone(tmp_path):
    (first, second), partitions = chain([0, 0])
    job = replace(
        Coordinator(tmp_path, "job").job, id="two", environment="two", nodes=(first, second)
    )
    stages = []
    for token in "old", "new":
        output = OutputFolder(folder_at(str(tmp_path)), job, lambda token=token: token)
        opening = output.open(lambda: replace(plan(1), partitions=partitions), 0, Preflight())
        opening.execution.ledger.apply(PartWritten(first.id, 0, Part("adopted", 0, "")))
        stages.append((opening.execution.stage(first), opening.execution.stage(second)))
    assert [old == new for old, new in zip(*stages, strict=True)] == [True, False]
