"""What an MRJob asks of a runner, learnt from a child process that loads it."""

import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from mrkube.model import JobError, Reason
from mrkube.processes import describe_status

_LINES_TO_SHOW = 30


class Task(Struct):
    command: str | None = None  # or else it is a method of the job
    pre_filter: str | None = None


class Step(Struct):
    type: str
    jobconf: dict[str, str]
    mapper: Task | None = None
    combiner: Task | None = None
    reducer: Task | None = None
    input_manifest: bool = False  # whether the mapper is a mapper_raw


class Description(Struct):
    script: str  # among the files
    args: list[str]  # for each task
    steps: list[Step]
    jobconf: dict[str, str]
    cmdenv: dict[str, str]
    files: dict[str, str]  # name to path, of folders too
    archives: dict[str, str]
    sort_values: bool
    partitioner: str | None
    input_format: str | None
    output_format: str | None
    libjars: list[str]
    inputs: list[str]
    runner_options: dict[str, str]  # mrjob's name to the user's spelling
    conf: str | None  # the mrjob.conf that mrjob would read


def describe(script: Path, args: Sequence[str]) -> Description | None:
    """None if the script has no MRJob."""
    probe = subprocess.run(
        [sys.executable, "-P", "-m", f"{__package__}.mrjob_probe", script.absolute(), *args],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if probe.stdout:
        try:
            return msgspec.json.decode(probe.stdout, type=Description | None)
        except msgspec.DecodeError as error:
            said = str(error)
    else:
        said = re.sub(r"(?m)^usage: .*\n.*?: error: ", "", probe.stderr).strip()
        said = "\n".join(said.splitlines()[-_LINES_TO_SHOW:])
    said = said or f"Python {describe_status(probe.returncode)}"
    gap = "\n" if "\n" in said else " "
    problem = f"cannot load {script}" if probe.returncode else f"{script} started no job"
    raise JobError(Reason.INVALID_JOB, f"{problem}:{gap}{said}")
