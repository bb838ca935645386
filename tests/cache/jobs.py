"""A pipeline with a module for each step, whose functions note that they have run."""

COUNT = """
import mrkube, probe

def mapper(path, line):
    probe.note("ran", path)
    mrkube.count("lines")
    yield "first", None, {"line": line[:4]}
    for word in line.split():
        yield word, 1 / len(word)
"""
SCALE = """
import probe

def mapper(word, total, *, factor):
    probe.note("ran", "scale")
    yield word, total * factor + float(open("offset").read())
"""
LENGTHS = """
import probe

def mapper(key, row):
    probe.note("ran", "lengths")
    yield len(row["line"]), 1
"""
STEPS = (
    {"name": "count", "mapper": "count:mapper", "reducer": "sum", "sideOutputs": ["first"]},
    {"name": "scale", "mapper": "scale:mapper"},
    {"name": "lengths", "from": ["first"], "mapper": "lengths:mapper", "reducer": "sum"},
)


def write_pipeline(project):
    for name, code in ("count", COUNT), ("scale", SCALE), ("lengths", LENGTHS):
        project.write(f"{name}.py", code)
    project.write("offset.txt", "0")
    project.inputs("a bb a\nccc\n", "bb dddd\n", "a\n")
    write_manifest(project)


def write_manifest(project, factor=2, out="out", cache="cache", name="test"):
    project.job(
        "",
        *STEPS,
        name=name,
        include=["count.py", "scale.py", "lengths.py"],
        sideInputs={"offset": "offset.txt"},
        args={"factor": factor},
        output={"path": out, "overwrite": True},
        moreOutputs=[{"from": "scale", "path": f"{out}-more", "format": "csv", "overwrite": True}],
        cache=cache,
    )


def run(project, *options, **more):
    """Returns what has run: input files by their paths, and later steps by their names."""
    (project.probes / "ran").unlink(missing_ok=True)
    project.run(*options, **more).ends()
    return set(project.noted("ran"))


def result(project, out="out"):
    report = project.report(out)
    return project.parts(out), project.parts(f"{out}-more"), report["counters"], report["skipped"]


def files_in(cache):
    return sorted(path for path in cache.rglob("*") if path.is_file())
