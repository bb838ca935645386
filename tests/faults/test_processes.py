"""Real processes, killed and frozen in mid-job."""

import os
from signal import SIGINT, SIGKILL, SIGSTOP, SIGTERM

import psutil
import pytest

from tests.faults.gated import FILES, STEP, Gated
from tests.project import ONE_SLOT_EACH, PROBE, socket_of, wait_for


def test_a_killed_slot_costs_its_attempt_alone(project):
    job = Gated(project, "reduce-0")
    run = project.run()
    slot, _ = job.reach("reduce-0")
    os.kill(slot, SIGKILL)
    job.reach("reduce-0", attempts=2)
    job.release()
    assert "reduce 0 succeeded after a failure" in run.ends().stderr
    job.check_result()
    assert job.runs("maps").total() == FILES


def test_a_killed_worker_is_replaced_and_its_finished_reduces_stand(project):
    job = Gated(project, "reduce-2", tasks={"maxAttempts": 1})
    run = project.run("--workers", 1)
    _, worker = job.reach("reduce-2")
    job.journaled(parts=2)
    os.kill(worker, SIGKILL)
    job.reach("reduce-2", attempts=2)
    job.release()
    assert "was lost; finished maps to run again: 6" in run.ends().stderr
    job.check_result()
    assert (job.runs("maps").total(), job.runs("reduces").total()) == (2 * FILES, 3)


def test_maps_that_differ_when_run_again_still_count_each_record_once(project):
    job = Gated(project, "reduce-2")
    run = project.run("--workers", 1, VARY="1")
    _, worker = job.reach("reduce-2")
    job.journaled(parts=2)
    os.kill(worker, SIGKILL)
    job.reach("reduce-2", attempts=2)
    job.release()
    assert "the reduces start again" in run.ends().stderr
    job.check_result(in_order=False)


@pytest.mark.parametrize("task", ["map-5", "reduce-2"])
def test_a_killed_coordinator_costs_nothing(project, task):
    job = Gated(project, task)
    run = project.run("--workers", 2)
    job.reach(task)
    wait_for(lambda: len(project.notes("maps")) >= FILES - 1)
    workers = {worker for *_, worker in project.notes("maps") + project.notes(f"at-{task}")}
    job.journaled(parts=2 if task == "reduce-2" else 0, workers=len(workers))
    (coordinator,) = project.processes("coordinator")
    coordinator.kill()
    wait_for(lambda: "resuming" in run.stderr)
    job.release()
    run.ends()
    job.check_result()
    assert (job.runs("maps").total(), job.runs("reduces").total()) == (FILES, 3)
    assert len(project.notes(f"at-{task}")) == 1


def test_a_worker_told_to_stop_hands_its_buckets_over(project):
    job = Gated(project, "reduce-0")
    run = project.run("--workers", 1)
    _, worker = job.reach("reduce-0")
    os.kill(worker, SIGTERM)
    job.reach("reduce-0", attempts=2)
    job.release()
    assert "left; finished maps to run again: 0" in run.ends().stderr
    job.check_result()
    assert job.runs("maps").total() == FILES


def cut_off_both_workers(job):
    for task in job.held:
        socket_of(psutil.Process(job.reach(task)[1])).unlink()


def test_workers_on_one_machine_read_each_others_buckets_in_place(project):
    job = Gated(project, "map-0", "map-1")
    run = project.run("--workers", 2, *ONE_SLOT_EACH)
    cut_off_both_workers(job)
    job.release()
    assert "storage" not in run.ends().stderr
    job.check_result()
    assert project.report()["steps"][0]["bytesFromPeers"] > 0


def test_a_worker_that_peers_cannot_reach_moves_its_buckets_to_storage(project):
    job = Gated(project, "map-0", "map-1")
    run = project.run("--workers", 2, *ONE_SLOT_EACH)
    cut_off_both_workers(job)
    project.separate_workers()
    job.release()
    assert "which goes by storage" in run.ends().stderr
    job.check_result()
    assert job.runs("maps").total() == FILES


@pytest.mark.parametrize("separate", [False, True])
@pytest.mark.parametrize("damage", ["flipped", "emptied", "removed"])
def test_a_damaged_blob_costs_its_map_alone(project, damage, separate):
    job = Gated(project, "map-0", "map-1")
    run = project.run("--workers", 2, *ONE_SLOT_EACH)
    for task in job.held:
        job.reach(task)
    if separate:
        project.separate_workers()
    project.allow("map-0")
    (blob,) = wait_for(lambda: list(project.scratch.glob("*/blob-*-0-*")))
    match damage:
        case "flipped":  # in all three runs, so that both workers meet it, but not in their list
            data, listed = blob.read_bytes(), 100
            blob.write_bytes(bytes(byte ^ 1 for byte in data[:-listed]) + data[-listed:])
        case "emptied":
            blob.write_bytes(b"")
        case "removed":
            blob.unlink()
    job.release()
    run.ends()
    job.check_result()
    assert job.runs("maps").total() == FILES + 1


def test_a_frozen_worker_is_replaced(project):
    job = Gated(project, "map-0")
    run = project.run("--workers", 1)
    _, worker = job.reach("map-0")
    os.kill(worker, SIGSTOP)
    assert job.reach("map-0", attempts=2)[1] != worker
    job.release()
    run.ends()
    job.check_result()


def test_a_frozen_slot_is_overtaken_by_a_backup(project):
    job = Gated(project, "map-0", tasks={"backups": True})
    run = project.run("--workers", 2)
    slot, _ = job.reach("map-0")
    os.kill(slot, SIGSTOP)
    job.release()
    assert "map 0 is slow, and gets a second attempt" in run.ends().stderr
    job.check_result()


@pytest.mark.parametrize(("signal", "status"), [(SIGINT, 130), (SIGTERM, 130), (SIGKILL, -SIGKILL)])
def test_a_stopped_run_leaves_no_process_and_the_next_resumes_it(project, signal, status):
    job = Gated(project, "reduce-2")
    run = project.run()
    job.reach("reduce-2")
    job.journaled(parts=2)
    run.process.send_signal(signal)
    run.ends(status)
    wait_for(lambda: not project.processes())
    assert project.parts() == {}
    # A killed run's processes die one by one, and the last may yet map what the first have lost.
    mapped = job.runs("maps").total()
    job.release()
    assert "resuming" in project.run().ends().stderr
    job.check_result()
    assert job.runs("reduces").total() == 3
    assert job.runs("maps").total() == (mapped + FILES if signal is SIGKILL else FILES)


def test_not_even_what_user_code_started_outlives_a_killed_run(project):
    project.inputs("x\n")
    code = """
        import probe, re, subprocess
        def mapper(path, line):
            subprocess.Popen(["sleep", "600"], process_group=0)
            probe.note("started")
            re.match("(a*)*b", "a" * 100)  # holds the GIL
    """
    project.job(code)
    run = project.run()
    wait_for(lambda: project.notes("started"))
    for worker in project.processes("worker"):
        worker.suspend()
    run.process.kill()
    wait_for(lambda: not project.processes())


def test_a_finished_step_is_kept_and_its_buckets_are_freed(project):
    job = Gated(project, "reduce-2", "again", steps=(STEP, {"mapper": "job:again"}))
    run = project.run("--memory", "128Mi")  # which leaves none for buckets
    job.reach("reduce-2")
    assert len(list(project.scratch.glob("*/blob-*"))) == FILES
    project.allow("reduce-2")
    job.reach("again")
    wait_for(lambda: not list(project.scratch.glob("*/blob-*")))
    job.journaled(parts=3)
    run.process.kill()
    wait_for(lambda: not project.processes())
    job.release()
    project.run().ends()
    job.check_result()
    assert job.runs("maps").total() == FILES


@pytest.mark.parametrize("changed", ["probe.py", "the input"])
def test_a_changed_job_starts_afresh_and_says_so(project, changed):
    job = Gated(project, "reduce-2")
    run = project.run()
    job.journaled(parts=2)
    run.process.kill()
    wait_for(lambda: not project.processes())
    job.release()
    project.write(*(("in/0.txt", "yy") if changed == "the input" else (changed, f"{PROBE}#")))
    again = project.run(*(["--file", changed] if changed == "probe.py" else []))
    assert f"starting afresh: {changed} has changed" in again.ends().stderr
    job.check_result()
    assert job.runs("reduces").total() == 5


def test_an_input_that_changes_under_the_job_fails_it_by_name(project):
    job = Gated(project, "map-0")
    run = project.run()
    job.reach("map-0")
    project.write("in/0.txt", "changed")
    job.release()
    assert "in/0.txt changed" in run.fails(1)


def test_of_two_jobs_on_one_output_the_newer_wins(project):
    job = Gated(project, "reduce-2")
    older = project.run()
    job.journaled(parts=2)
    project.job("def mapper(path, line): yield path, None", name="newer")
    project.run(job="newer.yaml").ends()
    job.release()
    assert "the job newer took it over" in older.fails(1)
    assert project.lines() == [f"in/{number}.txt" for number in range(FILES)]
    assert project.report()["name"] == "newer"
    assert not (project.out / "_mrkube").exists()


def test_a_job_whose_code_does_not_load_ruins_no_others_work(project):
    job = Gated(project, "reduce-2")
    running = project.run()
    job.journaled(parts=2)
    project.job("def mapper(line): ...", name="typo")
    assert "must be a function of" in project.run(job="typo.yaml").fails(2)
    job.release()
    running.ends()
    job.check_result()


def test_a_task_that_keeps_killing_its_worker_fails_the_job(project):
    project.inputs("x\n")
    code = "import os, time\ndef mapper(path, line): os.kill(os.getppid(), 9); time.sleep(60)"
    project.job(code, tasks={"maxAttempts": 1})
    assert "map 0 was running when its worker died" in project.run().fails(1)
