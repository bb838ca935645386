"""Ordinary slips that would otherwise lose rows, or replace a result, without a word."""

import pytest

TWICE = "def mapper(path, line): yield 'k', line\n"
JOIN = {"name": "a", "mapper": "job:mapper"}, {"name": "b"}
JOIN += ({"from": ["a", "b"], "join": True, "reducer": "job:reducer"},)
SORTING = """
def mapper(path, line):
    yield ("rejects", None, line) if line == "bad" else (line, 1)
"""
ASIDE = {"mapper": "job:mapper", "sideOutputs": ["rejects"]}
REJECTS = [{"from": "rejects", "path": "rejects", "overwrite": True}]


def test_a_join_refuses_a_second_pass_over_its_last_source(project):
    project.inputs("1\n2\n")
    project.job(TWICE + "def reducer(key, a, b): return [(x, y) for x in a for y in b]", *JOIN)
    assert "make that the outer loop" in project.run().fails(1)
    project.job(TWICE + "def reducer(key, a, b): return [(x, y) for y in b for x in a]", *JOIN)
    project.run().ends()
    assert project.lines() == ["1\t1", "2\t1", "1\t2", "2\t2"]


def test_any_other_second_pass_gets_a_warning(project):
    code = """
def twice(key, *sources): yield key, max(sources[-1]) + "".join(sources[-1])
"""
    project.inputs("1\n2\n")
    a = {**JOIN[0], "combiner": "job:twice", "reducer": "job:twice"}
    project.job(TWICE + code, a, JOIN[1], {**JOIN[2], "name": "c", "reducer": "job:twice"})
    project.run().ends()
    assert {text.partition(" went through")[0] for text in project.report()["warnings"]} == {
        "the combiner of step a",
        "the reducer of step a",
        "the reducer of step c",
    }


@pytest.mark.parametrize("steps", [(), JOIN], ids=["plain", "join"])
@pytest.mark.parametrize(
    "idiom",
    [
        "list(itertools.islice(values, 5)) + list(itertools.islice(values, 5))",
        "heapq.nsmallest(5, values)",
        "[v for _ in range(3) for _, v in zip(range(2), values)]",
        "[v for _ in range(4) if (v := next(values, None))] + list(values)",
    ],
)
def test_values_may_be_taken_a_few_at_a_time(project, steps, idiom):
    code = f"""
import heapq, itertools
def reducer(key, *sources):
    values = sources[-1]
    yield key, "".join({idiom})
"""
    project.inputs("1\n2\n3\n")
    project.job(TWICE + code, *steps)
    project.run("--sequential").ends()
    assert (project.lines(), project.report()["warnings"]) == (["k\t123"], [])


@pytest.mark.parametrize(
    ("given", "warns"),
    [
        ("'rejects', line", True),
        ("line, 1", False),
        ("('rejects', None, line) if line == 'bad' else ('rejects', 1)", False),
    ],
)
def test_a_side_outputs_name_as_a_key_gets_a_warning_if_it_looks_like_a_slip(project, given, warns):
    project.inputs("rejects\n", "bad\n")
    project.job(f"def mapper(path, line): yield {given}", ASIDE, moreOutputs=REJECTS)
    assert ("yield 'rejects', key, value" in project.run().ends().stderr) == warns


def test_a_run_to_another_output_leaves_all_of_the_jobs_own_alone(project):
    project.inputs("good\nbad\n")
    project.job(SORTING, ASIDE, moreOutputs=REJECTS, output={"path": "${to}"})
    project.run("--arg", "to=out", "-o", project.out).ends()
    project.job(SORTING, ASIDE, moreOutputs=REJECTS)
    project.write("sample", "bad\nbad\n")
    assert "go to try/a-rejects" in project.run("sample", "-o", "try/a/").ends().stderr
    assert (project.lines("rejects"), project.lines("try/a-rejects")) == (["bad"], ["bad"] * 2)
    for root in ".", "s3://bucket/", "lake/day=1":
        assert "give a folder within it" in project.run("-o", root).fails(2)


def test_a_small_side_output_is_one_part_in_input_order(project):
    code = "def mapper(path, line): yield 'rejects', None, line"
    project.inputs(lines := "".join(f"{number}\n" for number in range(9000)))
    project.job(code, {**ASIDE, "reducer": "sum"}, moreOutputs=REJECTS)
    project.run().ends()
    steps = project.report()["steps"]
    assert [step["name"] for step in steps] == ["step1", "write-rejects"]
    assert steps[0]["maps"] > 1
    assert list(project.parts("rejects").values()) == [lines.encode()]


@pytest.mark.parametrize(
    ("body", "name", "advice"),
    [
        ("def mapper(path, row): yield row['a'], 1", "a.csv", "input.format to csv"),
        ("def mapper(path, row): yield row.get('a'), 1", "a.jsonl", "input.format to jsonl"),
        (TWICE + "def reducer(key, values): yield key, len(values)", "a", "make a list"),
    ],
)
def test_an_error_that_hides_its_cause_gets_a_remedy(project, body, name, advice):
    project.write(f"in/{name}", "a\n")
    project.job(body)
    assert advice in project.run("--sequential").fails(1)


def test_a_reducer_of_several_sources_is_told_of_join(project):
    project.inputs("1\n")
    project.job(TWICE + "def reducer(key, a, b): ...", *JOIN[:2], {**JOIN[2], "join": False})
    assert "set join: true" in project.run().fails(2)


def test_text_in_place_of_a_number_is_pointed_out(project):
    project.inputs("1\n")
    project.job("def mapper(path, line, *, n, s): yield n, s", args={"n": 24, "s": "a"})
    said = project.run("--arg", "n=12", "--arg", "s=b").ends().stderr
    assert "--arg makes n text, and the job has 24" in said and "makes s" not in said


def test_a_lack_of_pyarrow_is_found_before_any_work(project):
    code = "import probe\ndef mapper(path, line): probe.note('ran', 1)"
    project.write("site/sitecustomize.py", "import sys; sys.modules['pyarrow'] = None")
    project.inputs("1\n")
    project.job(code, {"mapper": "job:mapper"}, {}, output={"format": "parquet"})
    run = project.run("--sequential", PYTHONPATH=str(project.folder / "site"))
    assert "pip install pyarrow" in run.fails(2)
    assert not project.noted("ran")


@pytest.mark.parametrize(("counter", "warns"), [("moved", False), ("move", True)])
def test_a_short_trial_warns_only_of_a_counter_that_the_code_lacks(project, counter, warns):
    code = "import mrkube\ndef mapper(key, value):\n  if value == 'x': mrkube.count('moved')"
    project.inputs("1\nx\n")
    project.job(code, {"mapper": "job:mapper", "repeat": {"while": counter, "atMost": 3}})
    assert ("nothing has counted" in project.run("--limit", 1).ends().stderr) == warns


def test_a_short_trial_says_that_it_has_cut_every_input(project):
    code = """
    def pair(path, line): yield line, 1
    def look(path, line, *, table): yield line, table[line]
    """
    project.inputs("b\n")
    project.write("keys", "a\nb\n")
    table = {"name": "table", "from": ["keys"], "mapper": "job:pair"}
    look = {"from": ["rows"], "mapper": "job:look", "broadcast": ["table"]}
    more = [{"name": "keys", "paths": ["keys"]}]
    project.job(code, table, look, input={"name": "rows"}, moreInputs=more)
    assert "a lookup table may lack a key" in project.run("--limit", 1).ends(1).stderr
