"""The folder and the variables that a program starts with."""

import json
import os
import re
import sys
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from mrkube.model import JobError, Reason
from mrkube.model.attempt import Kind
from mrkube.model.job import Job, Piece
from mrkube.processes import PROGRAM_FOLDER
from mrkube.task.context import Context
from mrkube.task.working_folder import WorkingFolder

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
# Bash would replace the value of such a variable, or run it as code.
_BASHS_OWN = re.compile(
    "BASH(OPTS|PID|_(ENV|ARG[CV]0?|COMMAND|SUBSHELL|VERSION|XTRACEFD))?|SHELLOPTS|SHLVL|_"
    "|IFS|(OLD)?PWD|PS[124]|OPT(IND|ERR)|S?RANDOM|LINENO|HISTCMD|PPID|EPOCH(SECONDS|REALTIME)"
)


@contextmanager
def program_folder(home: WorkingFolder) -> Iterator[Path]:
    """A new folder with links to the job's files, so that no program finds another's leftovers."""
    with TemporaryDirectory(None, PROGRAM_FOLDER, home.path, ignore_cleanup_errors=True) as folder:
        for name in home.top_names:
            Path(folder, name).symlink_to(home.path / name)
        yield Path(folder)


def of_job(job: Job, home: Path) -> dict[str, str]:
    """`home` is where the job's files lie."""
    env = {"PYTHONHASHSEED": "0", **os.environ}
    if "PYTHONUNBUFFERED" not in job.env:
        # The slot sets this for itself. It would cost a program a write for each line.
        env.pop("PYTHONUNBUFFERED", None)
    env |= _of_args(job.args)
    path = env.get("PATH", os.defpath).split(os.pathsep)
    # `python` must be our interpreter, even if its virtual environment is not activated. Only the
    # requirements' programs come before it.
    path.insert(1 if job.requirements else 0, os.path.dirname(sys.executable))
    return env | {"PATH": os.pathsep.join([str(home), *path])}


def of_attempt(context: Context, piece: Piece | None) -> dict[str, str]:
    attempt = context.attempt
    is_map = attempt.kind is not Kind.REDUCE
    # Programs take these apart at the underscores, and expect numbers where Hadoop has them.
    job = f"{attempt.job}_{context.job.number_of(context.step):04}"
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


def _of_args(args: Mapping[str, str]) -> dict[str, str]:
    variables: dict[str, str] = {}
    for name, as_json in args.items():
        variable = re.sub(r"\W", "_", name, flags=re.ASCII)
        text = value if isinstance(value := json.loads(as_json), str) else as_json
        if "\0" in text or len(os.fsencode(f"{name}={text}")) >= _MAX_VARIABLE:
            size = f"{_MAX_VARIABLE >> 10} KiB or more"
            raise _no_variable(name, f"it has a NUL character or {size}; put it in files")
        if _BASHS_OWN.fullmatch(variable):
            raise _no_variable(name, f"bash keeps {variable} for itself; rename it")
        if variables.setdefault(variable, text) != text:
            raise _no_variable(name, f"another one also becomes {variable}; rename it")
    return variables


def _no_variable(name: str, cause: str) -> JobError:
    message = f"the argument {name} cannot be an environment variable, since {cause}"
    return JobError(Reason.INVALID_JOB, message)
