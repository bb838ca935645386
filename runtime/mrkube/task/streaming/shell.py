"""How bash runs a command, and what its exit status means."""

import re
import shutil
import signal
from functools import cache

from mrkube.model import JobError, Reason
from mrkube.processes import describe_status

HOW_TO_SHIP = "add it to files (as with --file), or install it where the tasks run"

_NOT_EXECUTABLE, _NOT_FOUND, _SIGNALLED = 126, 127, 128
_SIGPIPE = _SIGNALLED + signal.SIGPIPE

# With pipefail, `sort | head -1` fails, since head's success kills sort with SIGPIPE. The traps
# forgive that, unless it has kept later commands from running: after `set -e`, or before an &&,
# where no ERR trap runs. macOS's bash 3 gets no EXIT trap, since there it would turn an unset
# variable under `set -eu` into success. The prelude is made one line, so that bash's messages have
# the command's own line numbers.
_PRELUDE = f"""
set -o pipefail;
_judge() {{
    _harmless=$1; shift;
    for _status; do case $_status in 0|{_SIGPIPE}) ;; *) _harmless=;; esac; done;
    [[ $_status = 0 && $- != *e* ]] || _harmless=;
}};
trap '_judge "$BASH_COMMAND" "${{PIPESTATUS[@]}}"' ERR;
[[ $BASH_VERSION = 3.* ]] ||
trap '[[ $? = {_SIGPIPE} && ${{_harmless-}} = "$BASH_COMMAND" ]] && exit 0' EXIT;
""".replace("\n", " ")


@cache
def bash() -> tuple[str, ...]:
    if found := shutil.which("bash") or shutil.which("/bin/bash"):
        return found, "--norc"  # under ssh, even -c runs ~/.bashrc, whose words would be output
    message = "streaming steps need bash; install it where the tasks run"
    raise JobError(Reason.FUNCTION_NOT_FOUND, message)


def call(command: str) -> list[str]:
    return [*bash(), "-c", _PRELUDE + command, "bash"]


def explain(command: str, status: int) -> tuple[Reason, str]:
    """The reason and the wording of a failure, for an exit status other than 0."""
    if status in (_NOT_EXECUTABLE, _NOT_FOUND):
        advice = f"check its #! line, and {HOW_TO_SHIP}"
        return Reason.FUNCTION_NOT_FOUND, f"could not start a program (status {status}); {advice}"
    if status - _SIGNALLED in signal.valid_signals():
        status = _SIGNALLED - status
    ending = describe_status(status)
    if status == -signal.SIGKILL:
        return Reason.KILLED, f"{ending}, as happens when memory runs out"
    if status == -signal.SIGPIPE:
        ending += "; if that is because of a program such as head, put `|| true` after its pipeline"
    if status == 1 and re.search(r"\b[ef]?grep\b", command):
        ending += "; so does grep if no line matches, unless written `{ grep ... || [ $? = 1 ]; }`"
    return Reason.USER_ERROR, ending
