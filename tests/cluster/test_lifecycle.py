"""From `kubectl apply` to Complete, and what is left afterwards."""

import random
import time

import pytest

from tests.cluster.jobs import parts_in, run_locally
from tests.cluster.kind import OPERATOR, CommandFailed, until


def test_workers_on_two_nodes_write_the_local_runs_bytes(new_job, reference, tmp_path):
    job = new_job("eight-books", reference / "mit/books")
    held = job.start_held()
    job.release()

    assert job.result() == run_locally(reference / "mit/books", tmp_path)
    # Either worker's reduces needed the map that the other one was held in.
    [step] = job.report()["steps"]
    assert step["bytesFromPeers"] > 0
    assert all(worker.startswith(tuple(m.pod for m in held)) for worker in step["workers"])


def test_time_from_apply_to_complete(kind, new_job, reference, capsys):
    job = new_job("timed", reference / "mit/books")
    del job.spec["resources"]

    start = time.monotonic()
    job.apply()
    kind.kubectl("wait", "mrj/timed", "--for=condition=Complete", "--timeout=60s")
    with capsys.disabled():
        print(f"\napply to Complete: {time.monotonic() - start:.1f} s")

    lines = b"".join(parts_in(job.output).values()).splitlines()
    assert sorted(lines) == (reference / "mit/expected/wc.txt").read_bytes().splitlines()


def test_progress_is_shown_and_a_finished_job_leaves_nothing(kind, job):
    def row():
        header, values = kind.kubectl("get", "mrj", job.name).splitlines()
        assert header.split() == ["NAME", "PHASE", "STEP", "MAPS", "REDUCES", "WORKERS", "AGE"]
        return values.split()[1:-1]

    job.start_halfway()
    assert row() == ["Running", "1/1", "2/8", "0/10", "2"]

    job.release()
    job.result()
    assert row() == ["Succeeded", "1/1", "8/8", "10/10", "0"]
    until("the job's pods and all else to go", lambda: not job.children(), 40)
    assert {file.name for file in job.output.iterdir()} == {"_SUCCESS", *parts_in(job.output)}


def test_a_running_job_is_deleted_and_applied_again(job, expected):
    job.start_halfway()
    old_children = set(job.children())
    job.delete()
    job.apply()
    until("the old job's children to go", lambda: old_children.isdisjoint(job.children()))
    job.release()

    assert job.result() == expected


def test_the_longest_and_oddest_name(new_job, expected):
    job = new_job("9." + "long-" * 12 + "x")
    assert len(job.name) == 63
    job.apply()

    assert job.result() == expected


def test_files_that_outgrow_a_secret_arrive_intact(job, expected):
    chance = random.Random(0)
    table = "".join(f'"{chance.getrandbits(32):x}"\n' for _ in range(100_000))
    assert len(table) > 1 << 20
    job.spec["files"] |= {
        "$(odd) 'name'/täble.txt": table,
        "check.py": "from mit import wc_map\n"
        f"""assert len(open("$(odd) 'name'/täble.txt").read()) == {len(table)}\n""",
    }
    job.spec["steps"][0]["mapper"] = "check:wc_map"
    job.apply("--server-side")

    assert job.result() == expected


def test_a_job_cannot_be_changed(job):
    del job.spec["claimName"]  # it needs no pods for this
    job.apply()
    job.apply()

    job.spec["workers"] = 3
    with pytest.raises(CommandFailed, match="a job cannot be changed"):
        job.apply()


def test_a_job_carries_on_without_the_operator(kind, job, expected):
    job.start_halfway()
    try:
        kind.kubectl("scale", *OPERATOR, "--replicas=0")
        until("the operator to go", lambda: not kind.get("pods", OPERATOR[0])["items"])
        job.release()
        until("the result", (job.output / "_SUCCESS").exists)
        assert job.status()["phase"] == "Running"

        # The only pod that knew the result goes too.
        kind.kubectl("delete", "pod", job.pods("coordinator")[0]["metadata"]["name"])
    finally:
        kind.kubectl("scale", *OPERATOR, "--replicas=1")

    assert job.result() == expected
    assert len(job.maps()) == 8
