"""The folder and the variables that a program starts with."""

import json
import os
import re
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mrkube.model import JobError, Reason
from mrkube.model.attempt import Kind
from mrkube.model.job import Job, Piece
from mrkube.task.context import Context

# Hadoop renamed its settings, and programs read either name.
_OLD_NAMES = {
    "mapreduce_job_id": "mapred_job_id",
    "mapreduce_job_name": "mapred_job_name",
    "mapreduce_job_reduces": "mapred_reduce_tasks",
    "mapreduce_task_id": "mapred_tip_id",
    "mapreduce_task_attempt_id": "mapred_task_id",
    "mapreduce_task_partition": "mapred_task_partition",
    "mapreduce_task_ismap": "mapred_task_is_map",
    "mapreduce_map_input_file": "map_input_file",
    "mapreduce_map_input_start": "map_input_start",
    "mapreduce_map_input_length": "map_input_length",
}
_MAX_VARIABLE = 128 << 10  # Linux's limit, for name and value together


@contextmanager
def working_folder(job: Job, home: Path) -> Iterator[Path]:
    """A new one with links to the job's files, so that no program finds what another has left."""
    with tempfile.TemporaryDirectory(dir=home, prefix=".", ignore_cleanup_errors=True) as folder:
        for name in {name.partition("/")[0] for name in (*job.files, *job.binary_files)}:
            Path(folder, name).symlink_to(home / name)
        yield Path(folder)


def of_job(job: Job, home: Path) -> dict[str, str]:
    """`home` is where the job's files lie."""
    env = {"PYTHONHASHSEED": "0", **os.environ}
    if "PYTHONUNBUFFERED" not in job.env:
        env.pop("PYTHONUNBUFFERED", None)  # a slot's own, which would cost a write for each line
    env |= (_variable(name, json.loads(value), value) for name, value in job.args.items())
    path = env.get("PATH", os.defpath).split(os.pathsep)
    # `python` is to be ours, activated or not. The requirements' programs, if any, are first.
    path.insert(1 if job.requirements else 0, os.path.dirname(sys.executable))
    return env | {"PATH": os.pathsep.join([str(home), *path])}


def of_attempt(context: Context, piece: Piece | None) -> dict[str, str]:
    attempt = context.attempt
    is_map = attempt.kind is not Kind.REDUCE
    # Programs take these apart at the underscores, and expect numbers where Hadoop has them.
    job = f"{attempt.job}_{attempt.step + 1:04}"
    task = f"{job}_{'m' if is_map else 'r'}_{attempt.index:06}"
    settings = {
        "mapreduce_job_id": f"job_{job}",
        "mapreduce_job_name": context.job.name,
        "mapreduce_job_reduces": str(context.assignment.partitions),
        "mapreduce_task_id": f"task_{task}",
        "mapreduce_task_attempt_id": f"attempt_{task}_{zlib.crc32(attempt.id.encode()) >> 1}",
        "mapreduce_task_partition": str(attempt.index),
        "mapreduce_task_ismap": json.dumps(is_map),
    }
    if piece:
        settings |= {
            "mapreduce_map_input_file": piece.path,
            "mapreduce_map_input_start": str(piece.start),
            "mapreduce_map_input_length": str(piece.end - piece.start),
        }
    old = {_OLD_NAMES[name]: value for name, value in settings.items()}
    return of_job(context.job, context.scratch) | settings | old


def _variable(name: str, value: object, as_json: str) -> tuple[str, str]:
    text = value if isinstance(value, str) else as_json
    if "\0" in text or len(os.fsencode(f"{name}={text}")) >= _MAX_VARIABLE:
        raise JobError(
            Reason.INVALID_JOB,
            f"the argument {name} cannot be an environment variable, since it has a NUL character"
            f" or {_MAX_VARIABLE >> 10} KiB or more; put it in files",
        )
    return re.sub(r"\W", "_", name, flags=re.ASCII), text
