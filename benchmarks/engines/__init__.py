"""Each engine as a program: `python -m benchmarks.engines.NAME JOB INPUT OUTPUT`."""

import sys
from pathlib import Path

CORES = 2
REDUCERS = 4


def arguments():
    """The job's name, its input files and its output folder."""
    job, source, output = sys.argv[1:]
    return job, sorted(map(str, Path(source).iterdir())), output


def as_line(pair):
    return f"{pair[0]}\t{pair[1]}"
