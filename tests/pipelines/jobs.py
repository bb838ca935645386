"""What the tests of pipelines have in common."""

import mrkube

SEQUENTIAL = "--sequential"


def pairs(project, out="out"):
    return list(mrkube.read(project.folder / out))


def by_number(rows):
    return sorted(rows, key=lambda row: int(row["n"]))


def run(project, code, *steps, options=(SEQUENTIAL,), output=None, **spec):
    project.job(code, *steps, output={"format": "jsonl", **(output or {})}, **spec)
    return project.run(*options)


SIDES = """
def mapper(path, line):
    yield "seen", None, {"line": line}
    if line == "bad":
        raise ValueError
    yield line, 1

def reducer(key, values):
    yield "seen", None, {"line": key.upper()}
    yield key, sum(values)
"""
SIDE_STEP = {"mapper": "job:mapper", "reducer": "job:reducer", "sideOutputs": ["seen", "none"]}


def run_on_rows(project, *files, options=(SEQUENTIAL,), **output):
    """Each file is a list of rows, or of pairs."""
    project.inputs(*("".join(f"{row!a}\n" for row in rows) for rows in files))
    code = """
    import datetime

    def mapper(path, line):
        yield row if type(row := eval(line)) is tuple else (None, row)
    """
    return run(project, code, options=options, output=output)
