"""What a job gives, through the real command and real processes."""

import hashlib
import json
import os
import pty
import subprocess
from collections import Counter
from pathlib import Path
from random import Random

import pytest

import mrkube
from mrkube.worker.budget import Budget
from tests.project import MRKUBE

EXAMPLES = Path(__file__).parents[2] / "examples"
WORDS = """
def mapper(path, line):
    for word in line.split():
        yield word, 1

def reducer(word, counts):
    yield word, sum(counts)
"""


def random_text(seed, lines=300):
    random = Random(seed)
    return "".join(f"w{random.randrange(50)} é{random.randrange(500)}\n" for _ in range(lines))


def test_the_example_counts_words_and_reports_on_it(project):
    texts = [random_text(seed) for seed in range(3)]
    project.inputs(*texts)
    project.run("in/*.txt", "-o", "out", "--partitions", 3, job=EXAMPLES / "wordcount.yaml").ends()
    counts = Counter("".join(texts).split())
    assert sorted(project.lines()) == sorted(f"{word}\t{n}" for word, n in counts.items())
    assert sorted(os.listdir(project.out)) == [
        "_SUCCESS",
        "_report.html",
        "mr-out-0",
        "mr-out-1",
        "mr-out-2",
    ]
    report = project.report()
    assert [file["path"] for file in report["inputs"]] == ["in/0.txt", "in/1.txt", "in/2.txt"]
    assert {part["name"]: part["sha256"] for part in report["parts"]} == {
        name: hashlib.sha256(data).hexdigest() for name, data in project.parts().items()
    }
    assert report["counters"]["mrkube.step1.map.input_records"] == 900
    assert report["counters"]["mrkube.step1.reduce.output_pairs"] == len(counts)


@pytest.mark.parametrize("name", ["word-count.py", "select.py"])
def test_a_script_is_a_job_whatever_its_name(project, name):
    project.inputs("a b a\n")
    project.write(name, WORDS + "combiner = reducer\n")
    project.run("in", "-o", "out", job=name).ends()
    assert project.lines() == ["a\t2", "b\t1"]


def test_the_parts_are_the_same_whatever_the_workers_and_their_memory(project):
    project.inputs(*(random_text(seed) for seed in range(4)))
    code = """
        def mapper(path, line):
            for word in set(line.split()):
                yield line[:2], (len(line) / 7, word)
        def reducer(key, values):
            values = list(values)
            yield key, (sum(share for share, _ in values), [word for _, word in values])
    """
    project.job(code, input={"splitSize": 1000})
    project.run("--partitions", 5, "--workers", 1).ends()
    project.run("--partitions", 5, "--workers", 3, "--memory", "128Mi", "-o", "again").ends()
    assert project.parts() == project.parts("again")
    assert len(project.parts()) == 5


def test_values_arrive_in_input_order_and_empty_parts_are_written(project):
    project.inputs("c\nb\n", "", "a\n")
    code = """
        def mapper(path, line):
            yield None, f"{path}:{line}"
        def reducer(key, values):
            yield key, " ".join(values)
    """
    project.job(code, input={"splitSize": 2})
    project.run("--partitions", 3).ends()
    assert sorted(project.parts().values()) == [b"", b"", b"in/0.txt:c in/0.txt:b in/2.txt:a\n"]


def test_a_combiner_shrinks_the_shuffle_and_leaves_the_result(project):
    project.inputs(random_text(1, lines=3000))
    step = {"mapper": "job:mapper", "reducer": "job:reducer"}
    project.job(WORDS, step)
    project.run().ends()
    project.job(WORDS, step | {"combiner": "job:reducer"}, input={"splitSize": "1Mi"})  # one map
    project.run("-o", "combined").ends()
    assert project.parts() == project.parts("combined")
    counters = project.report("combined")["counters"]
    assert counters["mrkube.step1.reduce.input_pairs"] == len(project.lines())


def test_steps_pass_pairs_and_counters_on(project):
    project.inputs("a b a\n", "c a b\n")
    code = """
        import mrkube
        def words(path, line):
            for word in line.split():
                mrkube.count("words")
                yield word, 1
        def by_share(word, count):
            yield count / mrkube.counters()["words"] > 0.3, (-count, word, {"n": count})
        def side(is_common, partitions):
            return int(not is_common)
        def first_two(key, value):
            yield value[1], value[2]
    """
    ranking = {"partitioner": "job:side", "partitions": 2, "sortValues": True, "descending": True}
    project.job(
        code,
        {"mapper": "job:words", "reducer": "sum", "partitions": 2},
        {"mapper": "job:by_share", "reducer": "identity", **ranking},
        {"mapper": "job:first_two"},
    )
    project.run().ends()
    assert project.parts() == {"mr-out-0": b'a\t{"n":3}\nb\t{"n":2}\n', "mr-out-1": b'c\t{"n":1}\n'}
    assert project.report()["counters"]["words"] == 6


def test_without_a_reducer_the_parts_in_name_order_are_the_input_in_order(project):
    project.inputs("".join(f"{n:02}\n" for n in range(12)))
    project.job("def mapper(path, line): yield None, line", input={"splitSize": 3})
    project.run().ends()
    assert project.lines() == [f"{n:02}" for n in range(12)]
    assert min(project.parts()) == "mr-out-00"


def test_user_code_has_its_files_and_env_and_never_grpc(project):
    project.inputs("x\n")
    project.write("lib/stop.txt", "the")
    code = """
        import os, sys
        def mapper(path, line):
            print("hello from a task")
            yield open("lib/stop.txt").read(), os.environ["GREETING"]
            yield "loaded", sorted({"grpc", "google", "pydantic"} & set(sys.modules))
    """
    project.job(code, env=[{"name": "GREETING", "value": "hi"}])
    run = project.run("--file", "lib/stop.txt").ends()
    assert project.lines() == ["the\thi", "loaded\t[]"]
    assert run.stdout == "hello from a task\n"


def test_numbers_beside_strings_as_keys_get_a_warning(project):
    project.inputs("42\n", "x\n")
    code = "def mapper(path, line): yield int(line) if line.isdigit() else line, 1"
    project.job(code, {"mapper": "job:mapper", "reducer": "count"})
    assert "warning: step 1 has both numbers and strings" in project.run().ends().stderr
    assert len(project.report()["warnings"]) == 1


def test_run_returns_the_report_or_raises(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    project.inputs("a\n")
    manifest = json.loads(project.job(WORDS).read_text())
    assert mrkube.run(manifest) == project.report()
    with pytest.raises(mrkube.JobError, match="already holds"):
        mrkube.run("test.yaml")


def test_progress_is_bars_on_a_terminal_and_lines_elsewhere(project):
    project.inputs("a\n")
    project.job(WORDS)
    plain = project.run().ends().stderr
    assert "test: step 1/1, maps 1/1, reduces 1/1" in plain and "\x1b" not in plain
    ours, theirs = pty.openpty()
    command, env = [MRKUBE, "run", "test.yaml", "--overwrite"], {**os.environ, "TERM": "xterm"}
    subprocess.run(command, cwd=project.folder, stderr=theirs, env=env, check=True)
    assert "━━━" in os.read(ours, 1 << 16).decode(errors="replace")


def test_user_code_may_fork_use_a_pool_and_change_folder(project):
    project.inputs(*["1\n2\n"] * 4)
    code = """
        import multiprocessing, os, sys
        os.chdir("/")
        def mapper(path, line):
            yield os.getcwd(), int(line)
        def reducer(key, values):
            if os.fork() == 0:
                sys.exit(0)
            os.wait()
            with multiprocessing.Pool(2) as pool:
                yield key, sum(pool.imap(abs, values))
    """
    project.job(code, tasks={"maxAttempts": 1})
    project.run().ends()
    assert project.lines() == ["/\t12"]


def test_a_dry_run_prints_a_manifest_that_is_the_same_job(project):
    project.inputs("a b a\n")
    project.write("count.py", WORDS)
    options = "--name", "n", "--claim", "2024-01-02", "--memory", "1Gi", "-n", "1e3", "--dry-run"
    printed = project.start("submit", "count.py", "in", "-o", "out", *options).ends().stdout
    for line in "name: 'n'", "claimName: '2024-01-02'", "namespace: '1e3'", "count.py: |":
        assert line in printed
    project.write("test.yaml", printed)
    project.run().ends()
    assert project.lines() == ["a\t2", "b\t1"]


@pytest.mark.parametrize(
    ("options", "env", "threads"),
    [([], {}, "1"), (["--sequential"], {}, "1"), ([], {"OMP_NUM_THREADS": "3"}, "3")],
)
def test_numeric_libraries_get_their_slots_share_of_the_cpus(
    project, monkeypatch, options, env, threads
):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    project.inputs("x")
    project.job("import os\ndef mapper(path, line): yield os.environ['OMP_NUM_THREADS'], None")
    project.run(*options, **env).ends()
    assert project.lines() == [threads]


def test_a_worker_with_fewer_slots_than_cpus_gives_each_more_threads():
    budget = Budget.of(cpus=8, memory=320 << 20)
    assert (budget.slots, budget.threads) == (2, 4)


@pytest.mark.parametrize("tasks", [10, 11])
def test_a_job_may_have_ten_thousand_counters(project, tasks):
    project.inputs(*map(str, range(tasks)))
    code = """
        import mrkube
        def mapper(path, line):
            for number in range(1000):
                mrkube.count(f"{line}-{number}")
            yield line, 1
    """
    project.job(code, {"mapper": "job:mapper", "reducer": "sum"})
    if tasks == 10:
        project.run().ends()
        assert project.report()["counters"]["9-999"] == 1
    else:
        assert "more than the limit of 10,000 counters" in project.run().fails(1)
