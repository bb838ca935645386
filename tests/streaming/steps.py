import os
import subprocess

WORDS = """awk '{ for (i = 1; i <= NF; i++) print $i "\\t1" }'"""
SUMS = """awk -F'\\t' '
    NR > 1 && $1 "" != key { print key "\\t" sum; sum = 0 }
    { key = $1 ""; sum += $2 }
    END { if (NR) print key "\\t" sum }'"""


def step(mapper=None, reducer=None, partitions=None, fields=None, **streaming):
    """`fields` are the step's own, and the other keywords those of its `streaming`."""
    commands = {"mapper": mapper, "reducer": reducer, **streaming}
    return {"streaming": commands, "partitions": partitions, **(fields or {})}


def shell(pipeline, data=b"", cwd=None):
    env = {**os.environ, "LC_ALL": "C"}
    return subprocess.check_output(pipeline, shell=True, input=data, cwd=cwd, env=env)
