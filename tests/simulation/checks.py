"""What must hold at every moment, and what must hold in the end."""

import hashlib
import json
from collections import Counter
from itertools import groupby
from posixpath import basename


def saved_snapshot(page):
    return json.loads(page.partition(b'type="application/json">')[2].partition(b"</script>")[0])


def check_scheduler(scheduler):
    slots = [slot for worker in scheduler.workers.values() for slot in worker.slots.values()]
    working = [slot for slot in slots if slot.work]
    assert len(working) == sum(map(len, scheduler.slots.busy.values()))
    assert all(not slot.work and slot in slots for slot in scheduler.slots.idle)
    for slot in working:
        job = scheduler.jobs[slot.work.attempt.job]
        assert job.task_of(slot.work.attempt) is slot.work.task, "a useless attempt goes on"
    for job in scheduler.jobs.values():
        assert not (scheduler.slots.idle and job.match(scheduler.slots.idle)), (
            "a slot is idle while a task is ready"
        )
        for tasks in (job.stage.maps, job.stage.reduces) if job.stage else ():
            assert tasks.done == sum(task.done for task in tasks.all)
            for task in tasks.all:
                assert task.attempts == len(scheduler.slots.busy.get(task, ()))
                queues = (task in tasks.ready) + (task in tasks.retrying)
                assert queues == (not task.done and not task.attempts)


def folder_of(record):
    """Where `partitionBy` puts it. One job's folders are partly the next one's too."""
    return f"a={record // 48}/b={record % 2}/"


def visible(node, path=""):
    """All files but mrkube's work in progress, and the folders that are empty."""
    for name, content in node.items():
        if name == "_mrkube":
            continue
        if content and isinstance(content, dict):
            yield from visible(content, f"{path}{name}/")
        else:
            yield f"{path}{name}", content


def check_success_marker(root):
    """`_SUCCESS`, whenever there is one, vouches for exactly the parts that are there."""
    assert root["notes.txt"] == root["a=0"]["notes.txt"] == b"not mrkube's"
    if "_SUCCESS" in root:
        files = dict(visible(root))
        assert {} not in files.values(), "an emptied folder is left"
        vouched = {part["name"]: part["sha256"] for part in json.loads(root["_SUCCESS"])["parts"]}
        present = {
            name: hashlib.sha256(content).hexdigest()
            for name, content in files.items()
            if "mr-out-" in name
        }
        assert vouched == present, "_SUCCESS vouches for a mixture"
        if "_report.html" in root:
            page, job = saved_snapshot(root["_report.html"]), json.loads(root["_SUCCESS"])["jobId"]
            assert (page["id"], page["failure"]) == (job, None), "the page tells of another result"


def check_result(root, run, at):
    """Of the job's output with this index."""
    report, files = json.loads(root["_SUCCESS"]), dict(visible(root))
    parts = {part["name"]: files[part["name"]] for part in report["parts"]}
    records = b"".join(parts.values())
    assert sorted(records) == run.records, "a record is missing, or is there twice"
    if run.job.outputs[at].partition_by:
        is_in_place = (name.startswith(folder_of(r)) for name in parts for r in parts[name])
        assert all(is_in_place), "a record is in another's folder"
    if any(node.output == at and node.boundaries_from for node in run.job.nodes):
        by_index = groupby(parts, basename)
        in_order = [r for _, names in by_index for r in sorted(b"".join(map(parts.get, names)))]
        assert in_order == run.records, "parts were cut at the boundaries of different samples"
    assert report["counters"] == expected_counters(run), "a task is stale, or miscounted"


def expected_counters(run):
    """Every record enters each step, but those that go aside miss its reduces and later rounds."""
    counters, rounds = Counter(), {loop.nodes[-1]: loop.at_most for loop in run.job.loops}
    for step in run.job.steps:
        records = run.records
        for _ in range(rounds.get(step.name, 1)):
            for kind, every in [("MAP", 5), ("REDUCE", 3)][: 1 + step.shuffles]:
                counters[f"{step.name}, {kind}, lookup {run.lookups[step.name]}"] += len(records)
                records = [record for record in records if record % every or not step.side_outputs]
    return counters
