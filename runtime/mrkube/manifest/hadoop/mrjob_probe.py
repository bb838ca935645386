"""Asks an MRJob what it would have a runner do: `python -m … SCRIPT ARG…` prints that as JSON.

This runs the user's code, so it is a process of its own. No other module imports mrjob.
"""

import json
import os
import runpy
import sys
import traceback
from typing import Any, NoReturn

_INSTALL = "install mrjob and what it needs with: pip install 'mrkube[mrjob]'"


class _Answer(BaseException):
    """Ends the script, past its own handlers."""


def main() -> None:
    del sys.argv[0]
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # for what the script prints
    sys.dont_write_bytecode = True
    try:
        _ask(sys.argv[0])
    except _Answer as answer:
        with answers:
            json.dump(answer.args[0], answers)
    except Exception as error:
        _explain(error)


def _ask(script: str) -> NoReturn:
    try:
        from mrjob.job import MRJob
    except ImportError:  # which is of no matter to a script that is no MRJob
        MRJob = None
    else:
        MRJob.make_runner = _describe
    sys.path.insert(0, os.path.dirname(os.path.abspath(script)))
    # Only an MRJob is run as a program: any other script might set to work.
    defined = runpy.run_path(script).values()
    jobs = [each for each in defined if isinstance(each, type) and MRJob in each.__mro__[1:]]
    if not jobs:
        raise _Answer(None)
    runpy.run_path(script, run_name="__main__")
    ending = f'if __name__ == "__main__": {jobs[-1].__name__}.run()'
    sys.exit(f"it never runs its job; end it with: {ending}")


def _describe(job: Any) -> NoReturn:
    """Stands in for `make_runner`, and reads what the job would have given to a runner."""
    from mrjob.conf import combine_jobconfs, find_mrjob_conf
    from mrjob.options import _parse_raw_args

    given = job._non_option_kwargs() | job._job_kwargs()
    steps = job._steps_desc()
    options = _parse_raw_args(job.arg_parser, job._cl_args)
    own = job._passthru_arg_dests | job._file_arg_dests
    answer = {
        "steps": [step | {"jobconf": combine_jobconfs(step.get("jobconf"))} for step in steps],
        "jobconf": combine_jobconfs(given["jobconf"]),
        "cmdenv": job.options.cmdenv or {},
        "sort_values": bool(given["sort_values"]),
        "partitioner": given["partitioner"],
        "input_format": given["hadoop_input_format"],
        "output_format": given["hadoop_output_format"],
        "libjars": given["libjars"],
        "inputs": given["input_paths"],
        "runner_options": {name: flag for name, flag, _ in options if flag and name not in own},
        "conf": find_mrjob_conf() if given["conf_paths"] is None else None,
    }
    raise _Answer(answer | _working_folder(given))


def _working_folder(given: dict[str, Any]) -> dict[str, Any]:
    """What tasks find there, and their arguments, in which a file has the name that it got."""
    from mrjob.conf import combine_path_lists
    from mrjob.setup import WorkingDirManager, parse_legacy_hash_path

    def uploads(kind: str) -> list[dict[str, str]]:
        paths = combine_path_lists(given[f"upload_{kind}s"])
        return [parse_legacy_hash_path(kind, path, must_name=f"upload_{kind}s") for path in paths]

    folder, args = WorkingDirManager(), given["extra_args"]
    script = {"type": "file", "path": sys.argv[0]}
    for file in script, *uploads("file"), *(arg for arg in args if isinstance(arg, dict)):
        folder.add(**file)
    return {
        "script": folder.name(**script),
        "args": [folder.name(**arg) if isinstance(arg, dict) else arg for arg in args],
        "files": folder.name_to_path() | {each["name"]: each["path"] for each in uploads("dir")},
        "archives": {each["name"]: each["path"] for each in uploads("archive")},
    }


def _explain(error: Exception) -> NoReturn:
    missing = error.name if isinstance(error, ModuleNotFoundError) else None
    if missing in ("mrjob", "mrjob.job", "distutils", "pipes"):
        sys.exit(f"{error}; {_INSTALL}")
    report = traceback.TracebackException.from_exception(error)
    ours = __file__, "<frozen runpy>"
    report.stack[:] = [frame for frame in report.stack if frame.filename not in ours]
    sys.exit("".join(report.format()))


if __name__ == "__main__":
    main()
