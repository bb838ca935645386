"""`mrkube coordinator` and `mrkube worker` by hand, held to the rules of Berkeley's CS 162."""

import os
import re
import shutil
import subprocess
from signal import SIGCONT, SIGKILL, SIGSTOP

import grpc

from mrkube.model.messages import BucketRequest, Poll
from mrkube.rpc import wire
from mrkube.rpc.credentials import SERVER_NAME, Credentials
from tests.faults.gated import FILES, Gated
from tests.page.asking import get
from tests.project import wait_for


def noting_job(project, name, body="pass"):
    code = f"import probe\ndef mapper(path, text):\n  probe.note('order', '{name}'); {body}"
    project.job(code, name=name, input={"format": "file"}, output={"path": name})
    return f"{name}.yaml"


def test_jobs_run_oldest_first_and_a_failed_one_holds_up_no_other(project, cluster):
    project.inputs("a", "b")
    bodies = {"first": "pass", "broken": "raise KeyError('oops')", "last": "pass"}
    ids = [cluster.submit(noting_job(project, name, body)) for name, body in bodies.items()]
    assert len(set(ids)) == 3
    assert "first: Running, step 1/1, maps 0/2" in cluster.call("status", ids[0]).ends().stdout
    ui = cluster.call("ui", ids[2])
    assert b'"name":"last"' in get(wait_for(lambda: ui.stdout).strip()).body
    cluster.add_worker()
    assert f"its page is saved as {project.folder}/last/_report.html" in ui.ends().stderr
    assert "last: Succeeded" in cluster.call("status", ids[2], "--wait").ends().stdout
    assert "KeyError: 'oops'" in cluster.call("status", ids[1]).fails(1)
    order = [name for name, *_ in project.notes("order")]
    assert order == ["first"] * 2 + ["broken"] * 4 + ["last"] * 2


def test_what_a_job_leaves_running_ends_with_it(project, cluster):
    project.inputs("a")
    cluster.add_worker()
    body = "import subprocess; probe.note('pid', subprocess.Popen(['sleep', '600']).pid)"
    cluster.submit(noting_job(project, "untidy", body), "--wait")
    (pid,) = project.noted("pid")
    wait_for(lambda: pid not in [process.pid for process in project.processes()])


def test_a_job_that_trips_the_coordinator_fails_alone(project, cluster):
    subprocess.run(["mkdir", "-p", "deep/" + "d/" * 1500], cwd=project.folder, check=True)
    tripping = cluster.submit(noting_job(project, "tripping"), "deep")
    assert "could not handle this job" in cluster.call("status", tripping, "--wait").fails(1)
    subprocess.run(["rm", "-r", "deep"], cwd=project.folder, check=True)


def test_invalid_jobs_and_unknown_ids_are_refused(project, cluster):
    project.job("", {"mapper": "nonsense"})
    assert "must be module:function" in cluster.call("submit", "test.yaml").fails(2)
    assert "there is no job '../q'" in cluster.call("status", "../q").fails(2)


def test_a_worker_added_in_mid_job_gets_work_and_none_idles_behind_an_older_job(project, cluster):
    job = Gated(project, "map-0")
    cluster.add_worker()
    older = cluster.submit()
    job.reach("map-0")
    late = cluster.add_worker()
    cluster.call("submit", noting_job(project, "newer"), "--wait").ends()
    assert [worker for *_, worker in project.notes("maps")] == [late.process.pid] * (FILES - 1)
    job.release()
    cluster.call("status", older, "--wait").ends()
    job.check_result()
    assert job.runs("maps").total() == FILES
    assert project.report()["steps"][0]["bytesFromPeers"] > 0


def test_a_dead_workers_finished_maps_run_again_and_no_job_fails(project, cluster):
    job = Gated(project, "reduce-0", tasks={"maxAttempts": 1})
    cluster.add_worker()
    submitted = cluster.call("submit", "test.yaml", "--wait")
    _, worker = job.reach("reduce-0")
    os.kill(worker, SIGKILL)
    job.release()
    cluster.add_worker()
    submitted.ends()
    job.check_result()
    assert job.runs("maps").total() == 2 * FILES


def test_a_restarted_coordinator_keeps_its_queue_and_all_finished_work(project, cluster):
    job = Gated(project, "reduce-1")
    cluster.add_worker()
    ended = cluster.submit(noting_job(project, "ended"), "--wait")
    running, queued = cluster.submit(), cluster.submit(noting_job(project, "queued"))
    job.reach("reduce-1")
    job.journaled(parts=1)
    cluster.coordinator.process.kill()
    job.release()
    cluster.start_coordinator()
    for known in ended, running, queued:
        assert "Succeeded" in cluster.call("status", known, "--wait").ends().stdout
    job.check_result()
    assert (job.runs("maps").total(), job.runs("reduces").total()) == (FILES, 3)


def test_a_queued_job_that_has_become_invalid_fails_alone_after_a_restart(project, cluster):
    project.inputs("a")
    spoilt = cluster.submit(noting_job(project, "spoilt"), "--cache", "link")
    sound = cluster.submit(noting_job(project, "sound"))
    cluster.coordinator.process.kill()
    shutil.rmtree(project.folder / "link", ignore_errors=True)
    (project.folder / "link").symlink_to("spoilt")
    cluster.start_coordinator()
    cluster.add_worker()
    assert "Succeeded" in cluster.call("status", sound, "--wait").ends().stdout
    assert "overlaps the output" in cluster.call("status", spoilt).fails(2)


def test_a_coordinator_that_was_frozen_for_long_repeats_nothing(project, cluster):
    job = Gated(project, "map-5")
    workers = [cluster.add_worker(), cluster.add_worker()]
    submitted = cluster.submit()
    job.reach("map-5")
    cluster.coordinator.process.send_signal(SIGSTOP)
    wait_for(lambda: all("cannot reach" in worker.stderr for worker in workers))
    cluster.coordinator.process.send_signal(SIGCONT)
    wait_for(lambda: all(worker.stderr.count("registered") == 2 for worker in workers))
    job.release()
    cluster.call("status", submitted, "--wait").ends()
    job.check_result()
    assert (job.runs("maps").total(), len(project.notes("at-map-5"))) == (FILES, 1)


def test_a_frozen_worker_is_done_without_and_does_no_harm_when_it_wakes(project, cluster):
    job = Gated(project, "map-0", "reduce-2")
    workers = [cluster.add_worker(), cluster.add_worker()]
    submitted = cluster.submit()
    (frozen,) = (worker for worker in workers if worker.process.pid == job.reach("map-0")[1])
    frozen.process.send_signal(SIGSTOP)
    job.reach("map-0", attempts=2)
    project.allow("map-0")
    job.reach("reduce-2")
    frozen.process.send_signal(SIGCONT)
    wait_for(lambda: frozen.stderr.count("registered") == 2)
    job.release()
    cluster.call("status", submitted, "--wait").ends()
    job.check_result()


def test_without_the_certificate_neither_coordinator_nor_worker_answers(project, cluster):
    worker = re.search("peers reach it at (.+)", cluster.add_worker().stderr)[1]
    ours, theirs = Credentials.load(project.folder / "credentials"), Credentials.generate()

    def answer(address, method, request, client):
        options = [("grpc.ssl_target_name_override", SERVER_NAME), ("grpc.enable_http_proxy", 0)]
        tls = grpc.ssl_channel_credentials(ours.certificate, *client)
        with grpc.secure_channel(address, tls, options) as channel:
            call = channel.unary_stream(f"/mrkube.v1.{method}")(wire.encode(request), timeout=10)
            return call.code()

    for server in (
        (cluster.address, "Coordinator/PollJob", Poll("job")),
        (worker, "Shuffle/FetchBuckets", BucketRequest("stage", 0, "index")),
    ):
        assert answer(*server, client=(ours.key, ours.certificate)) is grpc.StatusCode.NOT_FOUND
        for stranger in (), (theirs.key, theirs.certificate):
            assert answer(*server, client=stranger) is grpc.StatusCode.UNAVAILABLE


def test_a_second_coordinator_on_the_same_port_is_refused(project, cluster):
    assert "cannot listen" in project.start("coordinator", "--listen", cluster.address).fails(2)
