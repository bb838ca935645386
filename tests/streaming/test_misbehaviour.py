"""Whatever a program does, there is the right result or a clear error, and nothing is left."""

import base64
import gzip
import os
import sys
import tracemalloc

import psutil
import pytest

from mrkube import counting
from mrkube.model import JobError, Reason
from mrkube.task.streaming import reporter
from mrkube.task.streaming.process import Program
from tests.project import wait_for
from tests.streaming.steps import step

MANY = "line\n" * 300_000  # more than pipes hold
SLEEP = "sleep 100000"


@pytest.fixture
def fails(run):
    def fails(*steps, reason=Reason.USER_ERROR, **spec):
        with pytest.raises(JobError) as failure:
            run(*steps, **spec)
        assert failure.value.reason is reason
        return failure.value.message

    return fails


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("role", ["mapper", "combiner", "reducer"])
def test_a_failure_shows_the_end_of_standard_error(project, fails, role):
    project.inputs(MANY)
    command = "seq 1000 >&2; printf 'no end \\377' >&2; exit 3"
    first, *rest = fails(step(**{"reducer": "cat", role: command})).splitlines()
    assert f"the {role} failed" in first and first.endswith("exited with status 3")
    assert ("on in/0.txt" in first) == (role == "mapper")
    assert rest[1:] == [*map(str, range(987, 1001)), "no end \ufffd"]
    assert not project.parts()


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("(exit 4) | sort | cat", "exited with status 4"),
        ("false | yes | head -1", "killed by signal 13"),
        ("yes | head -1 && echo skipped", "put `|| true` after"),
        ("yes | head -1; exit 141", "killed by signal 13"),
        ("set -e; yes | head -1; echo skipped", "killed by signal 13"),
        ("cat | sh -c 'kill -s PIPE $$'", "killed by signal 13"),
        ("sh -c 'kill -s SEGV $$'", "killed by signal 11"),
        ("kill 0", "killed by signal 15"),
        ("grep absent", "so does grep if no line matches"),
        ("while :; do echo more; done &", "end it with `wait`"),
        ("while :; do :; done &", "end it with `wait`"),
        ("tr -d '\\n' < /dev/zero", "longer than the limit of 64 MiB"),
    ],
)
def test_failures(project, fails, command, words):
    project.inputs("a\n")
    assert words in fails(step(command))


@pytest.mark.parametrize(
    ("command", "result"),
    [
        ("sort | head -1", b"line\n"),
        ("cd . && cat | head -1 | cat  # a comment", b"line\n"),
        ("{ cat | head -1 || true; } && echo more", b"line\nmore\n"),
        ("{ grep absent || [ $? = 1 ]; }", b""),
        ("true", b""),
        ("set -u; cat | head -1; echo more", b"line\nmore\n"),
        ("cat | (head -1)", b"line\n"),
        ("cat | while read -r line; do echo $line; break; done", b"line\n"),
        ("exec <&-; seq 100000 | tail -1", b"100000\n"),
        ("exec >&- 2>&-; cat > /dev/null", b""),
        ("tee >(tail -1) > /dev/null; wait $!", b"line\n"),
    ],
)
def test_a_program_need_not_read_or_print(project, run, command, result):
    project.inputs(MANY)
    assert run(step(command)) == run(step(None, command)) == result
    assert project.report()["counters"]["mrkube.step1.reduce.input_pairs"] == 300_000


def test_a_program_may_print_much_before_it_reads(project, run):
    project.inputs(MANY)
    assert (
        run(step("yes | head -500000; cat", "uniq -c")).split() == b"300000 line 500000 y".split()
    )


def test_damage_is_found_in_what_a_program_left_unread(project, fails):
    project.write("in/a.gz", gzip.compress(MANY.encode())[:-4])
    assert "it is damaged" in fails(step("head -1"), reason=Reason.BAD_RECORD)


def test_an_input_line_past_the_limit(project, fails):
    project.inputs("a\nb\n" + "c" * (65 << 20))
    message = fails(step("cat"), reason=Reason.BAD_RECORD)
    assert "in/0.txt, line 3: the record is longer than the limit" in message


@pytest.mark.parametrize("flood", ["yes noise | head -c 30000000", "head -c 30000000 /dev/zero"])
def test_a_flood_of_standard_error(project, run, capfd, flood):
    project.inputs("a\n")
    mapper = f"{flood} >&2; printf '\\nreporter:counter:after,flood,1' >&2; cat"
    run(step("cat"))  # so that what is imported is not measured
    tracemalloc.start()
    try:
        assert run(step(mapper)) == b"a\n"
        assert tracemalloc.get_traced_memory()[1] < 8 << 20
    finally:
        tracemalloc.stop()
    assert project.report()["counters"]["after.flood"] == 1
    log = capfd.readouterr().err
    assert len(log) < 2 * reporter.MAX_LOG and log.endswith("this task's log is left out\n")


def test_counters_and_status(project, run, capfd):
    project.inputs("a\nb\n", "c\n")
    malformed = ["counter:two,1", "counter:a,b,c,1", "counter:a,b,1.5", "unknown"]
    lines = [
        "counter:words,seen,+2\r",
        "counter:words,seen,-1",
        "counter:a\tb,é,1",
        f"counter:long,{'n' * 300},1",
        "counter:mrkube,step1.map.input_records,1",
        f"counter:too,large,{2**60}",
        "status: half way",
        *malformed,
    ]
    files = {"said": "".join(f"reporter:{line}\n" for line in lines)}
    run(step("while read -r _; do cat said >&2; done"), files=files)
    counters = project.report()["counters"]
    own = {name: count for name, count in counters.items() if not name.startswith("mrkube.")}
    assert own == {"words.seen": 3, "a b.é": 3, f"long.{'n' * 195}": 3}
    assert counters["mrkube.step1.map.input_records"] == 3
    log = capfd.readouterr().err.splitlines()
    assert log.count("status: half way") == 3
    assert {f"reporter:{line}" for line in malformed} <= set(log)
    assert not any("words,seen" in line for line in log)


def test_too_many_counters_fail_nothing(project, run, capfd):
    project.inputs("a\n")
    many = "seq -f 'reporter:counter:%s,%%g,1' 1100 >&2; cat"
    assert run(step(many % "map", "cat", combiner=many % "combine")) == b"a\n"
    own = [name for name in project.report()["counters"] if not name.startswith("mrkube.")]
    assert len(own) == counting.MAX_COUNTERS
    assert "a count is left out: a task may have 1000 counters" in capfd.readouterr().err


DAEMON = (
    f"{sys.executable} -c 'import os, sys; os.setsid(); print(flush=True);"
    f' os.dup2(0, 1); os.dup2(0, 2); os.execvp("sleep", sys.argv[1:])\' {SLEEP}'
)


@pytest.mark.parametrize(
    "leave",
    [
        f"{SLEEP} &",
        f"{SLEEP} > /dev/null 2>&1 &",
        f"{SLEEP} <&0 > /dev/null 2>&1 &",
        f"set -m; {SLEEP} &",
        f"read -r _ < <({DAEMON} < /dev/null);",
    ],
    ids=["holding-output", "holding-nothing", "holding-input", "own-group", "own-session"],
)
def test_children_left_behind_are_killed(project, run, leave):
    project.inputs(MANY)
    pid = int(run(step(f"{leave} echo $!")))
    wait_for(lambda: not is_running(pid))
    wait_for(lambda: not [p for p in project.processes() if "sleep" in p.cmdline()])


@pytest.mark.parametrize(
    ("command", "name", "script"),
    [
        ("count.sh", "count.sh", b"#!/bin/sh\r\nif true\r\nthen wc -l\r\nfi\r\n"),
        ("bash count.sh", "count.sh", b"wc -l\r\n"),
        ("./count", "count", b"\xef\xbb\xbf#!/usr/bin/env python3\r\nprint(len([*open(0)]))\r\n"),
        ("count", "count", b"#!/bin/sh\r\n# \xe9\r\nwc -l\r\n"),
    ],
)
def test_a_script_from_windows_runs(project, run, command, name, script):
    project.inputs("a\nb\n")
    files = {name: base64.b64encode(script).decode()}
    assert run(step(command), binaryFiles=files).strip() == b"2"


def test_a_faulty_command_is_found_before_any_runs(project, fails):
    project.inputs("a\n")
    first = step("touch $PROBES/ran")
    message = fails(first, step(None, "reduce.py -v"), reason=Reason.FUNCTION_NOT_FOUND)
    assert "the reducer 'reduce.py -v' is missing" in message and "add it to files" in message
    message = fails(first, step("awk '{"), reason=Reason.INVALID_JOB)
    assert "is not a valid command" in message and "unexpected EOF" in message
    assert not any(project.probes.iterdir())


@pytest.mark.parametrize("command", ["map.py", "./map.py -v"])
def test_a_script_without_an_interpreter_is_not_given_to_the_shell(project, run, fails, command):
    project.inputs("a\n")
    files = {"map.py": "\n#!/usr/bin/env python3\nprint(1)\n"}
    message = fails(step(command), files=files, reason=Reason.FUNCTION_NOT_FOUND)
    assert "map.py does not start with #!" in message
    assert run(step(f"python3 {command}"), files=files) == b"1\n"


@pytest.mark.parametrize("command", ["cat | absent", "script"])
def test_a_missing_program_or_interpreter(project, fails, command):
    project.inputs("a\n")
    files = {"script": "#!/usr/bin/env absent\n"}
    message = fails(step(command), files=files, reason=Reason.FUNCTION_NOT_FOUND)
    assert "could not start a program" in message and "absent" in message.splitlines()[-1]


def test_a_failed_attempt_leaves_no_lines_and_no_counts(project):
    project.inputs("a\n")
    once = "echo reporter:counter:g,{0},1 >&2; cat; ! mkdir $PROBES/{0} 2> /dev/null".format
    project.job("", step(once("map"), once("reduce")))
    project.run("--workers", 1).ends()
    assert project.lines() == ["a"]
    assert {"g.map": 1, "g.reduce": 1}.items() <= project.report()["counters"].items()


def test_a_silent_program_times_out_and_its_daemon_goes_with_it(project):
    project.inputs(MANY)
    tasks = {"timeoutSeconds": 1, "maxAttempts": 1}
    daemon = f"read -r _ < <({DAEMON} < /dev/null & echo $! > $PROBES/daemon)"
    project.job("", step(f"{daemon}; echo stuck >&2; {SLEEP} | cat"), tasks=tasks)
    error = project.run("--workers", 1).fails(1)
    assert "for 1 s (tasks.timeoutSeconds)\nThe end of its standard error:\nstuck" in error
    wait_for(lambda: not is_running(int((project.probes / "daemon").read_text())))


def test_any_line_on_standard_error_is_progress(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    fifo = os.open(tmp_path / "fifo", os.O_RDWR)

    def beat():
        if (tmp_path / "waiting").exists():
            os.write(fifo, b"seen\n")

    printed = []
    command = "cat; touch waiting; echo alive >&2; head -1 fifo"
    Program(command, "", beat, reporter.Log()).run([], printed.append, tmp_path, dict(os.environ))
    os.close(fifo)
    assert b"".join(printed) == b"seen\n"


def test_programs_end_with_a_sequential_run_that_is_killed(project):
    project.inputs("a\n")
    project.job("", step(f"{SLEEP} & touch $PROBES/started; {SLEEP}"))
    command = project.run("--sequential")
    wait_for((project.probes / "started").exists)
    command.process.kill()
    wait_for(lambda: not project.processes())
