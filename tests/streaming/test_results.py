"""Programs give what they give in `cat | mapper | sort | reducer`."""

import base64
import gzip
import json
import random
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import mrkube
from mrkube.model import JobError, Reason
from mrkube.model.job import Piece, Plan
from mrkube.model.keys import keys_of
from mrkube.plan.job import compile_job
from mrkube.spec import validate
from mrkube.task import collecting
from tests.operator.refusals import manifest
from tests.streaming.steps import SUMS, WORDS, shell, step
from tests.wheels import write_wheel

MAPPER_PY = """#!/usr/bin/env python3
import sys
for line in sys.stdin:
    for word in line.split():
        print(f"{word}\\t1")
"""
REDUCER_PY = """#!/usr/bin/env python
import itertools, sys
for word, lines in itertools.groupby(sys.stdin, lambda line: line.split()[0]):
    print(word, sum(int(line.split()[1]) for line in lines), sep="\\t")
"""
SCRIPTS = {"mapper.py": MAPPER_PY, "reducer.py": REDUCER_PY}


def prose(seed, lines=3000):
    rng = random.Random(seed)
    words = [f"{rng.choice('aZé_')}{number}" for number in range(500)]
    return "".join(" ".join(rng.choices(words, k=rng.randrange(30))) + "\n" for _ in range(lines))


def piped(project, mapper, reducer):
    return shell(f"cat in/* | {mapper} | sort | {reducer}", cwd=project.folder)


@pytest.mark.parametrize(
    ("mapper", "reducer"),
    [(WORDS, SUMS), ("tr ' ' '\\n'", "uniq -c"), ("cat", "cat"), (None, "wc -l")],
    ids=["awk", "shell", "cat", "no-mapper"],
)
def test_commands(project, run, mapper, reducer):
    project.inputs(prose(0), prose(1), "")
    result = run(step(mapper, reducer), input={"splitSize": "100Ki"})
    assert result == piped(project, mapper or "cat", reducer)


@pytest.mark.parametrize("options", [["--workers", 2], ["--sequential"]])
def test_python_programs_with_a_combiner_and_hadoops_names(project, options):
    project.inputs(prose(0), prose(1))
    steps = step("mapper.py", "./reducer.py", 3, combiner="python3 reducer.py")
    project.job("", steps, files=SCRIPTS, output={"partNames": "hadoop"})
    project.run(*options, PATH="/usr/bin:/bin").ends()
    names = ["part-00000", "part-00001", "part-00002"]
    assert [part["name"] for part in project.report()["parts"]] == names
    assert shell("sort -m out/part-*", cwd=project.folder) == piped(project, WORDS, SUMS)
    counters = project.report()["counters"]
    assert counters["mrkube.step1.map.input_records"] == 6000
    assert counters["mrkube.step1.reduce.input_pairs"] == 1000


def test_a_combiner_runs_in_the_middle_of_its_mapper(project, run, monkeypatch):
    monkeypatch.setattr(collecting, "COMBINE_BYTES", 200_000)
    project.inputs(prose(0))
    combiner = f"echo reporter:counter:runs,combiner,1 >&2; {SUMS}"
    assert run(step(WORDS, SUMS, combiner=combiner)) == piped(project, WORDS, SUMS)
    assert project.report()["counters"]["runs.combiner"] > 2


@pytest.mark.parametrize("steps", [[step("cat")], [step()], [step(None, "cat"), step("cat")]])
def test_bytes_pass_unchecked(project, run, steps):
    lines = b"\n\tb\n\x00\x01\na\na\t\na\tb\tc\nb\rc\n\xed\xa0\x80\t\xff\n\xff\xfe\n"
    project.inputs(lines)
    assert run(*steps) == lines


def test_line_ends_are_mended_on_the_way_in_and_kept_on_the_way_out(project, run):
    project.inputs(b"\xef\xbb\xbfa\r\nb\r\r\nc", "d")
    assert run(step("cat")) == b"a\nb\r\nc\nd\n"
    assert run(step("printf 'x\\r\\ny'", "cat; printf z")) == b"x\r\nx\r\ny\ny\nz\n"


def test_a_cut_file_gives_each_line_once(project, run):
    project.inputs((text := prose(2, 40)).replace("\n", "\r\n"))
    assert run(step(), input={"splitSize": 37}) == text.encode()


def test_each_packed_file_has_a_process_and_a_folder_of_its_own(project, run):
    project.inputs("a\n", "b\nc\n")
    mapper = 'cat >> kept; echo "$mapreduce_map_input_file $map_input_file" $(cat kept)'
    result = run(step(mapper), input={"splitSize": "1Mi"})
    assert result == b"in/0.txt in/0.txt a\nin/1.txt in/1.txt b c\n"
    assert project.report()["steps"][0]["maps"] == 1


def test_a_reducer_with_no_input_still_runs(project, run):
    project.inputs("")
    assert run(step("cat", "awk 'END { print NR }'", 2)) == b"0\n0\n"


def test_the_environment(project, run):
    project.inputs("a\n")
    show = "env | grep -E '^map(red|reduce)?_' | sed 's/^/%s /'"
    lines = run(step(show % "map", f"cat; {show % 'reduce'}", 1)).decode().splitlines()
    job = f"{project.report()['jobId']}_0001"
    for role in "map", "reduce":
        env = dict(line.split(" ")[1].split("=") for line in lines if line.startswith(f"{role} "))
        task = f"{job}_{role[0]}_000000"
        for new, old, value in [
            ("job_id", "job_id", f"job_{job}"),
            ("job_reduces", "reduce_tasks", "1"),
            ("task_id", "tip_id", f"task_{task}"),
            ("task_partition", "task_partition", "0"),
            ("task_ismap", "task_is_map", json.dumps(role == "map")),
        ]:
            assert env[f"mapreduce_{new}"] == env[f"mapred_{old}"] == value
        assert env["mapreduce_task_attempt_id"] == env["mapred_task_id"]
        assert env["mapred_task_id"].removeprefix(f"attempt_{task}_").isdigit()
        assert env.get("map_input_length") == ("2" if role == "map" else None)


def test_arguments_and_file_names_stay_text(project, run):
    text = "a b'\"; $(touch $PROBES/ran) `touch $PROBES/ran`"
    project.write(name := "in/$(exit 1); `x` 'y.txt", "\n")
    mapper = 'printf "%s\\n" "${term}" "$my_limit" "$map_input_file"'
    result = run(step(mapper), args={"term": text, "my.limit": [1, None]})
    assert result.decode().splitlines() == [text, "[1, null]", name]
    assert not any(project.probes.iterdir())
    with pytest.raises(JobError, match="argument term cannot be an environment variable"):
        run(step(mapper), args={"term": "\0"})


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ({"BASH_ENV": "$(touch $PROBES/ran)"}, "bash keeps BASH_ENV for itself"),
        ({"IFS": ","}, "bash keeps IFS for itself"),
        ({"top.n": 1, "top-n": 2}, "another one also becomes top_n"),
    ],
)
def test_an_argument_that_would_not_arrive_as_it_is_is_refused(project, run, args, cause):
    project.inputs("a\n")
    with pytest.raises(JobError, match=cause):
        run(step("cat"), args=args)
    assert not any(project.probes.iterdir())


def test_no_bashrc_runs_under_ssh(project, run, monkeypatch):
    project.inputs("a\n")
    project.write("home/.bashrc", "echo welcome; touch $PROBES/ran\n")
    for name, value in {"HOME": project.folder / "home", "SSH_CLIENT": "a", "SHLVL": 0}.items():
        monkeypatch.setenv(name, str(value))
    assert run(step("exec cat")) == b"a\n"
    assert not any(project.probes.iterdir())


def test_shipped_programs_come_before_path(project, run):
    project.inputs("a\n")
    binaries = {"copy": Path(shutil.which("cat")).read_bytes(), "lib/data": b"\xff\0\r\n"}
    encoded = {name: base64.encodebytes(data).decode() for name, data in binaries.items()}
    steps = step("rev; copy lib/data")
    assert run(steps, files={"rev": "echo ours"}, binaryFiles=encoded) == b"ours\n\xff\0\r\n"


def test_python_is_mrkubes_own_and_buffers_its_output(project, run, monkeypatch):
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")
    project.inputs("")
    mapper = "python -c 'import sys, mrkube; print(sys.prefix, sys.stdout.write_through)'"
    assert run(step(mapper)).decode() == f"{sys.prefix} False\n"


def test_python_has_the_jobs_requirements_and_files(project):
    project.inputs("")
    write_wheel(project.folder / "wheels", "greeting", "TEXT = 'hello'")
    script = (
        "#!/usr/bin/env python3\nimport greeting, lib.name\nprint(greeting.TEXT, lib.name.TEXT)"
    )
    files = {"greet": script, "lib/name.py": "TEXT = 'you'"}
    requirements = ["--no-index", "--find-links=wheels", "greeting"]
    binary = {"data": base64.b64encode(b"\xc3\xa9\0\n").decode()}
    steps = step("greet; cat data")
    project.job("", steps, files=files, binaryFiles=binary, requirements=requirements)
    project.run("--workers", 1).ends()
    assert project.lines() == ["hello you", "é\0"]


def test_python_steps_get_strings_split_at_the_first_tab(project, run):
    project.inputs(b"a\tb\tc\nd\ne\t\n\xff\t1\n")
    code = "def show(key, value): yield None, ascii((key, value))"
    result = run(step("cat"), {"mapper": "job:show"}, files={"job.py": code})
    pairs = [("a", "b\tc"), ("d", None), ("e", ""), ("\udcff", "1")]
    assert result.decode().splitlines() == [ascii(pair) for pair in pairs]


def test_programs_get_a_python_steps_pairs_as_text(project, run):
    project.inputs("a\n")
    code = """
def pairs(path, line):
    yield from [("a", 1), (None, "b"), (b"\\xff", None), ((1, "c"), {"d": [2.5]})]
def broken(path, line):
    yield "a", "b\\nc"
"""
    text = run({"mapper": "job:pairs"}, files={"job.py": code})
    assert run({"mapper": "job:pairs"}, step("cat"), files={"job.py": code}) == text
    with pytest.raises(JobError, match=r"the mapper failed .* holds a line break"):
        run({"mapper": "job:broken"}, step("cat"), files={"job.py": code})


@pytest.mark.parametrize(
    ("name", "content", "input", "lines"),
    [
        ("a.gz", gzip.compress(b"a\r\nb"), {}, b"a\nb\n"),
        ("a.gz", b"", {}, b""),
        ("a", "é\r\n\n".encode("utf-16"), {"encoding": "utf-16"}, "é\n\n".encode()),
        ("a", b"\xff\n", {"encodingErrors": "replace"}, "\ufffd\n".encode()),
        ("a", b"x,y\n1,2\n", {"format": "csv"}, b'{"x":"1","y":"2"}\n'),
        ("a", b'"a"\n\n[1, 2]\n', {"format": "jsonl"}, b'"a"\n[1,2]\n'),
        ("a.gz", gzip.compress(b"\xef\xbb\xbf\r\n"), {"format": "stream"}, b"\xef\xbb\xbf\r\n"),
    ],
    ids=["gzip", "empty-gzip", "utf-16", "replace", "csv", "jsonl", "stream"],
)
def test_input_formats(project, run, name, content, input, lines):
    project.write(f"in/{name}", content)
    assert run(step("cat"), input=input) == run(step(), input=input) == lines


def test_a_record_that_cannot_be_read_is_named(project, run):
    project.inputs("1\n{\n")
    with pytest.raises(JobError, match=r"cannot read in/0.txt, line 2"):
        run(step("cat"), input={"format": "jsonl"})


def test_the_format_path_gives_a_name_to_open(project, run):
    project.write("in/a b", "contents\n")
    assert run(step('read -r name; cat "$name"'), input={"format": "path"}) == b"contents\n"


@pytest.mark.parametrize(
    ("output", "pairs"),
    [
        ({}, [("a", "b\tc"), ("d", None)]),
        ({"separator": ","}, [("a", "b\tc"), ("d", None)]),
        ({"compression": "gzip", "partNames": "hadoop"}, [("a", "b\tc"), ("d", None)]),
        ({"format": "jsonl"}, [("a", "b\tc"), ("d", None)]),
        ({"format": "parquet"}, [("a", "b\tc"), ("d", None)]),
        ({"format": "frames"}, [(b"a", b"b\tc"), (b"d", b"")]),
    ],
    ids=str,
)
def test_output_formats(project, run, output, pairs):
    project.inputs("d\na\tb\tc\n")
    run(step(None, "cat"), output=output)
    assert list(mrkube.read("out")) == pairs
    assert project.report()["parts"][0]["pairs"] == 2


def test_a_result_replaces_one_with_other_part_names(project, run):
    def parts():
        return sorted(file.name for file in project.out.glob("[!_]*"))

    project.inputs("a\n")
    run(step(None, "cat", 2))
    run(step(), output={"partNames": "hadoop", "compression": "zstd"})
    assert parts() == ["part-00000.zst"]
    assert project.start("cat", "out").ends().stdout == "a\n"
    run(step())
    assert parts() == ["mr-out-0"]
    project.write("out/part-00000", "another's")
    with pytest.raises(JobError, match="part-00000 that no _SUCCESS vouches for"):
        run(step(), output={"partNames": "hadoop"})


def test_parts_with_hadoops_names_must_not_become_input(project, run):
    project.write("old/part-00000", "a\n")
    with pytest.raises(JobError, match="overlaps the input") as refusal:
        run(step(), input={"paths": ["*/part-0000?"]}, output={"partNames": "hadoop"})
    assert refusal.value.reason is Reason.INVALID_JOB


@pytest.mark.parametrize("descending", [False, True])
def test_range_makes_one_sorted_whole(project, run, descending):
    numbers = random.Random(0).sample(range(-5000, 5000), 3000)
    project.inputs("".join(f"{number}\n" for number in numbers))
    fields = {"partitioner": "range", "descending": descending}
    result = run(step("cat", "cat", 3, fields, sortBy="-n"))
    assert list(map(int, result.split())) == sorted(numbers, reverse=descending)
    assert min(part["pairs"] for part in project.report()["parts"]) > 500


def test_values_come_in_input_order_or_sorted(project, run):
    project.inputs("k\tb\nk\n", "k\ta\n")
    assert run(step(None, "cat")) == b"k\tb\nk\nk\ta\n"
    assert run(step(None, "cat", 1, {"sortValues": True})) == b"k\nk\ta\nk\tb\n"


@pytest.mark.parametrize("combiner", [None, "cat"])
def test_partitioning_and_sorting_by_fields(project, run, combiner):
    rng = random.Random(0)
    rows = [tuple(rng.randrange(12) for _ in range(3)) for _ in range(500)]
    project.inputs("".join(f"{a}.{b}.{c}.x.y\n" for a, b, c in rows))
    keys = {"separator": ".", "keyFields": 3, "fieldSeparator": "."}
    options = {"partitionBy": "-k1,1", "sortBy": "-k1,1n -k3,3nr -k2,2n", "combiner": combiner}
    run(step(None, "cat", 3, **keys, **options))
    homes = Counter()
    for part in project.parts().values():
        firsts = {int(line.split(b".")[0]) for line in part.splitlines()}
        own = sorted((row for row in rows if row[0] in firsts), key=lambda r: (r[0], -r[2], r[1]))
        assert own and part.decode() == "".join(f"{a}.{b}.{c}\tx.y\n" for a, b, c in own)
        homes.update(firsts)
    assert homes == Counter(range(12))


def test_work_is_resumed_only_with_the_same_commands_and_names():
    changes = [
        {},
        {"steps": [step(None, "cat")]},
        {"steps": [step(None, "uniq")]},
        {"steps": [step(None, "cat", sortBy="-n")]},
        {"output": {"path": "out", "partNames": "hadoop"}},
    ]
    jobs = [compile_job(validate(manifest(**change)), "id", "/") for change in changes]
    plan = Plan(((Piece(0, "in", "in", 1, "", 0, 1),),), {"step1": 1})
    assert len({keys_of(job, plan)["step1"] for job in jobs}) == len(changes)


def test_other_jobs_import_none_of_this():
    code = "import sys, mrkube.task.runner; sys.exit('mrkube.task.streaming' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
