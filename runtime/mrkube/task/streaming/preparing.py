"""Makes a job's files runnable, and finds faults in its commands before any task runs them."""

import codecs
import re
import shutil
import subprocess
from pathlib import Path

from mrkube.kernel import brief
from mrkube.model import JobError, Reason
from mrkube.model.job import Job
from mrkube.task.streaming import environment, shell

_SCRIPTS = (".sh", ".bash", ".awk", ".sed")
_NOT_SHELL = (".py", ".pl", ".rb", ".js", ".php", ".r", ".R", ".awk", ".sed")
_FIRST_WORD = re.compile(r"\s*([\w./+-]+)(?:\s+[^\s(]|\s*$)")


def prepare(job: Job, home: Path) -> None:
    """`home` is where the job's files lie."""
    for name in *job.files, *job.binary_files:
        _make_runnable(home / name)
    env = environment.of_job(job, home)
    for streaming in filter(None, (step.streaming for step in job.steps)):
        for role in "mapper", "combiner", "reducer":
            if command := getattr(streaming, role):
                _check(command, f"the {role} {brief(command)}", home, env)


def _make_runnable(file: Path) -> None:
    """Also removes the BOM and the CRs of a script from Windows, which would break it."""
    file.chmod(0o755)
    saved = file.read_bytes()
    text = saved.removeprefix(codecs.BOM_UTF8)
    if (text.startswith(b"#!") or file.suffix in _SCRIPTS) and b"\0" not in text:
        if text.partition(b"\n")[0].endswith(b"\r"):
            text = text.replace(b"\r\n", b"\n")
        if text != saved:
            file.write_bytes(text)


def _check(command: str, culprit: str, home: Path, env: dict[str, str]) -> None:
    def bash(*arguments: str) -> subprocess.CompletedProcess[bytes]:
        call = [*shell.bash(), *arguments]
        return subprocess.run(call, cwd=home, env=env, input=b"", capture_output=True)

    if (parsed := bash("-n", "-O", "extglob", "-c", "--", command, "bash")).returncode:
        problem = parsed.stderr.decode(errors="replace").strip()[:1000]
        raise JobError(Reason.INVALID_JOB, f"{culprit} is not a valid command:\n{problem}")
    if not (first := _FIRST_WORD.match(command)):
        return
    if _lacks_interpreter(first[1], home):
        raise JobError(
            Reason.FUNCTION_NOT_FOUND,
            f"{culprit} would be read as a shell script, since {first[1]} does not start with #!;"
            " make that its very first line, or put its interpreter, such as python3, before it",
        )
    if shutil.which(first[1], path=env["PATH"]):
        return
    if bash("-c", 'command -v -- "$0"', first[1]).returncode:  # it may be one of bash's own words
        message = f"{culprit} is missing: there is no program {first[1]}; {shell.HOW_TO_SHIP}"
        raise JobError(Reason.FUNCTION_NOT_FOUND, message)


def _lacks_interpreter(name: str, home: Path) -> bool:
    file = home / name
    is_script = file.suffix in _NOT_SHELL and file.is_relative_to(home) and file.is_file()
    return is_script and not file.read_bytes().startswith(b"#!")
