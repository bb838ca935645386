"""A change costs the steps that it bears on, and those after them."""

import os

import pytest

from tests.pipelines.jobs import SEQUENTIAL, pairs

FIRST = """
import probe

def mapper(path, line, *, early="e"):
    from pipeline import lazy
    probe.note("first")
    yield line, early + lazy.TEXT
"""
LAST = """
import probe
from pipeline import lazy, own

def mapper(key, value, *, late="l"):
    if not probe.allowed("mended"):
        raise ValueError("mend me")
    yield key, value + late + own.TEXT
"""
IN_C = "__import__('pyarrow').OSFile('table').read().decode()"


class Pipeline:
    def __init__(self, project, first=FIRST, last=LAST):
        self.project = project
        project.inputs("a")
        project.write("table", "t")
        modules = {"first": first, "last": last, "lazy": "TEXT = 'z'", "own": "TEXT = 'o'"}
        for name, code in modules.items():
            self.edit(f"{name}.py", code)
        self.steps = [{"mapper": "pipeline.first:mapper"}, {"mapper": "pipeline.last:mapper"}]
        self.spec = {"include": ["pipeline"], "sideInputs": {"table": "table"}}

    def edit(self, name, text):
        self.project.write(f"pipeline/{name}", text)

    def run(self, *options):
        spec = {"output": {"format": "jsonl"}, "tasks": {"maxAttempts": 1}, **self.spec}
        self.project.job("", *self.steps, **spec)
        return self.project.run(*options)

    def fail(self, *options):
        assert "mend me" in self.run(*options).fails(1)
        self.project.allow("mended")
        return self

    def finish(self, *options):
        """Returns the one value, and how often the first step has run."""
        self.said = self.run(*options).ends().stderr
        [(_, value)] = pairs(self.project)
        return value, len(self.project.notes("first"))


@pytest.mark.parametrize("options", [[], [SEQUENTIAL]], ids=str)
@pytest.mark.parametrize(
    ("name", "text", "outcome"),
    [
        ("last.py", LAST.replace("value + late", "value + '!'"), ("ez!o", 1)),
        ("own.py", "TEXT = 'O'", ("ezlO", 1)),
        ("new.py", "", ("ezlo", 1)),
        ("first.py", FIRST.replace('"e"', '"E"'), ("Ezlo", 2)),
        ("lazy.py", "TEXT = 'Z'", ("eZlo", 2)),
        ("lazy/__init__.py", "TEXT = 'Z'", ("eZlo", 2)),
        ("data.bin", "", ("ezlo", 2)),
    ],
    ids=lambda value: value if str(value).endswith((".py", ".bin")) else "",
)
def test_an_edit_redoes_the_first_step_only_if_that_may_use_the_file(
    project, options, name, text, outcome
):
    pipeline = Pipeline(project).fail(*options)
    pipeline.edit(name, text)
    assert pipeline.finish(*options) == outcome


@pytest.mark.parametrize(("name", "outcome"), [("late", ("ez!o", 1)), ("early", ("!zlo", 2))])
def test_so_does_an_argument(project, name, outcome):
    pipeline = Pipeline(project).fail(SEQUENTIAL)
    assert pipeline.finish("--arg", f"{name}=!") == outcome
    assert (f"the argument {name} has changed" in pipeline.said) == (name == "early")


@pytest.mark.parametrize("reader", ["first", "last"])
def test_so_does_a_side_input_that_c_reads_though_its_size_and_time_stay(project, reader):
    first, last = (
        code.replace(".TEXT\n", f".TEXT + {IN_C}\n") if name == reader else code
        for name, code in [("first", FIRST), ("last", LAST)]
    )
    pipeline = Pipeline(project, first, last).fail(SEQUENTIAL)
    before = (table := project.folder / "table").stat()
    table.write_text("T")
    os.utime(table, ns=(before.st_atime_ns, before.st_mtime_ns))
    sees_use = not os.statvfs(project.scratch).f_flag & os.ST_NOATIME
    expected = ("ezTlo", 2) if reader == "first" else ("ezloT", 1 if sees_use else 2)
    assert pipeline.finish(SEQUENTIAL) == expected


def test_a_side_input_that_is_saved_again_unchanged_costs_nothing(project):
    pipeline = Pipeline(project, FIRST.replace(".TEXT\n", ".TEXT + open('table').read()\n")).fail()
    project.write("table", "t")
    assert pipeline.finish() == ("eztlo", 1)


def test_a_program_may_use_any_of_the_modules(project):
    show = "subprocess.getoutput('python3 -E -c \"from pipeline import own; print(own.TEXT)\"')"
    first = FIRST.replace("import probe", "import probe, subprocess").replace("lazy.TEXT", show)
    pipeline = Pipeline(project, first).fail(SEQUENTIAL)
    pipeline.edit("own.py", "TEXT = 'O'")
    assert pipeline.finish(SEQUENTIAL) == ("eOlO", 2)


def test_steps_can_be_changed_added_and_removed_after_those_that_are_kept(project):
    pipeline = Pipeline(project).fail(SEQUENTIAL)
    pipeline.steps[1:] = [{"reducer": "max", "partitions": 3}, {"reducer": "first"}]
    assert pipeline.finish(SEQUENTIAL) == ("ez", 1)
    assert "1 step; the rest is done again, since the settings of step 2 have" in pipeline.said


def test_a_step_is_done_again_if_a_new_one_needs_the_result_that_was_let_go(project):
    pipeline = Pipeline(project)
    pipeline.steps.insert(1, {"reducer": "max"})
    pipeline.fail(SEQUENTIAL)
    pipeline.steps[2]["from"] = ["step1"]
    assert pipeline.finish(SEQUENTIAL) == ("ezlo", 2)


def test_an_input_that_only_a_later_step_reads_does_not_cost_the_first(project):
    pipeline = Pipeline(project)
    project.write("more", "")
    pipeline.spec["moreInputs"] = [{"name": "more", "paths": ["more"]}]
    pipeline.steps[1]["from"] = ["step1", "more"]
    pipeline.fail(SEQUENTIAL)
    project.write("more", "b")
    pipeline.steps[1]["mappers"] = {"more": "pipeline.nothing:mapper"}
    pipeline.edit("nothing.py", "def mapper(path, line): pass")
    assert pipeline.finish(SEQUENTIAL) == ("ezlo", 1)


def test_a_mistake_in_the_last_module_is_found_before_any_work(project):
    pipeline = Pipeline(project, last="def maper(key, value): pass")
    assert "did you mean maper?" in pipeline.run().fails(2)
    assert not project.notes("first") and not project.out.exists()


def test_a_mistake_that_only_writing_the_output_shows_costs_just_the_last_step(project):
    last = "def mapper(key, value):\n yield None, {'x': %s}"
    pipeline = Pipeline(project, last=last % "1 if key == 'a' else 'one'")
    project.inputs("a", "b")
    pipeline.spec["output"] = {"format": "parquet"}
    assert "the column 'x'" in pipeline.run(SEQUENTIAL).fails(1)
    pipeline.edit("last.py", last % "key")
    pipeline.run(SEQUENTIAL).ends()
    assert pairs(project) == [(None, {"x": "a"}), (None, {"x": "b"})]
    assert len(project.notes("first")) == 2


def test_what_a_later_module_does_on_import_does_not_reach_the_first_step(project):
    first = "import os, probe\ndef mapper(path, line):\n yield line, os.environ.get('LATE', 'e')"
    pipeline = Pipeline(project, first, last=f"import os\nos.environ['LATE'] = '!'\n{LAST}")
    project.allow("mended")
    assert pipeline.finish(SEQUENTIAL)[0] == "elo"
