"""Arguments, batches, ranges and output formats, through the real command."""

import gzip
import io
import subprocess
import zipfile
from datetime import date
from random import Random

import pyarrow.parquet
import pytest

import mrkube
from tests.project import MRKUBE, ONE_SLOT_EACH

ECHO = "def mapper(path, line): yield line, None"
RANGE = {"mapper": "job:mapper", "reducer": "identity", "partitioner": "range", "partitions": 12}


def test_args_reach_functions_and_paths(project):
    project.write("in/2024-01-02/${x}.txt", "a\n")
    project.write("in/2024-01-02/b.txt", "b\n")
    code = """
        def mapper(path, line, *, seen, scale=1, unset="default"):
            seen.append(line)
            yield line, (seen, scale, unset)
    """
    args = {"day": "never", "seen": [None], "scale": 0}
    project.job(code, input={"paths": ["in/${day}"]}, output={"path": "out-${scale}"}, args=args)
    given = "--arg", "day=2024-01-02", "--arg-json", "scale=2.5"
    project.run(*given, "--workers", 1, *ONE_SLOT_EACH).ends()
    assert project.lines("out-2.5") == [f'{line}\t[[null,"{line}"],2.5,"default"]' for line in "ab"]


@pytest.mark.parametrize(
    ("parameters", "options", "complaint"),
    [
        ("*, term", [], "needs the argument term"),
        ("*, term=1", ["--arg", "trem=x"], "nothing uses the argument trem"),
        ("term", ["--arg", "term=x"], "with any of args after a *"),
        ("", ["in/${day}"], "needs day"),
    ],
)
def test_an_unknown_or_unused_argument_is_an_error(project, parameters, options, complaint):
    project.inputs("a\n")
    project.job(f"def mapper(path, line, {parameters}): ...")
    assert complaint in project.run(*options).fails(2)


def test_batches_are_full_whatever_the_blocks_and_never_span_files(project):
    project.inputs("".join(f"{n}\n\n" for n in range(25_000)), "7\n")
    code = "def mapper(path, batch): yield path, (batch[0], len(batch))"
    project.job(code, input={"format": "jsonl", "batchSize": 20_000, "splitSize": "1Mi"})
    project.run().ends()
    assert project.lines() == ["in/0.txt\t[0,20000]", "in/0.txt\t[20000,5000]", "in/1.txt\t[7,1]"]


def test_only_the_bad_records_of_a_batch_are_skipped(project):
    project.inputs("1\nbad\n2\n4\ncrash\n8\n16\n")
    code = """
        import os
        def mapper(path, batch):
            for line in batch:
                yield "total", os._exit(1) if line == "crash" else int(line)
    """
    step = {"mapper": "job:mapper", "reducer": "sum"}
    project.job(code, step, input={"batchSize": 3}, tasks={"maxBadRecords": 2, "maxAttempts": 1})
    project.run().ends()
    assert project.lines() == ["total\t31"]
    assert [record["position"] for record in project.report()["skipped"]] == ["line 2", "line 5"]


def test_a_batch_that_failed_is_tried_again_with_its_records_as_they_were_read(project):
    project.inputs('{"v": 1}\n{"v": 2}\n{"x": 3}\n{"v": 4}\n')
    code = "def mapper(path, rows): return [(None, row.pop('v')) for row in rows]"
    project.job(code, input={"format": "jsonl", "batchSize": 9}, tasks={"maxBadRecords": 3})
    project.run("--sequential").ends()
    assert project.lines() == ["1", "2", "4"]


@pytest.mark.parametrize("options", [["--sequential"], ["--workers=1", "--memory=256Mi"]])
def test_a_mapper_remembers_nothing_of_being_sampled_or_of_failing(project, options):
    project.inputs("".join(f"{n:03}\tx\n" for n in range(500)))
    code = """
        import probe, sys
        seen = set()
        def mapper(path, line):
            if line not in seen:
                seen.add(line)
                yield line, None
            if len(seen) == 99 and "--sequential" not in sys.argv and probe.first_time("fail"):
                raise OSError
    """
    project.job(code, RANGE)
    project.run(*options).ends()
    assert list(mrkube.read(project.out)) == [(f"{n:03}\tx", None) for n in range(500)]


def test_a_stream_can_be_sought_and_closed_and_its_damage_is_never_skipped(project):
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as writing:
        writing.writestr("inner", "text")
    project.write("in/a.zip", archive.getvalue())
    code = """
        from zipfile import ZipFile
        def mapper(path, stream):
            with stream:
                yield None, ZipFile(stream).read("inner") if "zip" in path else stream.read()
    """
    project.job(code, input={"format": "stream"}, tasks={"maxBadRecords": 5})
    project.run().ends()
    assert project.lines() == ["text"]
    project.write("in/b.gz", gzip.compress(b"text")[:-4])
    assert "cannot read in/b.gz: it is damaged" in project.run("--overwrite").fails(1)


def test_inputs_are_taken_together_in_the_order_of_their_paths(project):
    for name, content in {"a.json": "1", "b.csv": "n\n2", "c.json": "3"}.items():
        project.write(f"in/{name}", content)
    more = [
        {"paths": ["in/*.json"], "format": "jsonl"},
        {"paths": ["in/a.json"], "format": "jsonl"},
    ]
    project.job("", {}, input={"paths": ["in/*.csv"], "format": "csv"}, moreInputs=more)
    project.run().ends()
    assert project.lines() == ["in/a.json\t1", 'in/b.csv\t{"n":"2"}', "in/c.json\t3"]


@pytest.mark.parametrize("layout", ["shuffled", "sorted", "uneven", "whole files", "descending"])
def test_ranges_make_one_sorted_whole_of_even_parts(project, layout):
    random = Random(1)
    keys = [random.randbytes(5).hex() for _ in range(120_000)]
    given = keys if layout in ("shuffled", "descending") else sorted(keys)
    cuts = {"sorted": [0], "uneven": [0, 10, 200, 3000]}.get(layout, range(0, len(keys), 1200))
    project.inputs(*("\n".join(given[a:b]) for a, b in zip(cuts, [*cuts[1:], None], strict=True)))
    if layout == "whole files":
        code = "def mapper(path, text): yield from ((key, None) for key in text.split())"
        project.job(code, RANGE, input={"format": "file"})
    else:
        project.job(ECHO, RANGE | {"descending": layout == "descending"})
    project.run().ends()
    assert project.lines() == sorted(keys, reverse=layout == "descending")
    assert max(part["pairs"] for part in project.report()["parts"]) < 1.3 * len(keys) / 12
    assert project.report()["counters"]["mrkube.step1.map.output_pairs"] == len(keys)


@pytest.mark.parametrize("tasks", [{}, {"maxBadRecords": 1}])
@pytest.mark.parametrize("lines", [1, 3, 300])
def test_ranges_are_even_where_a_record_yields_many_pairs(project, lines, tasks):
    each = 300_000 // lines
    project.inputs("".join(f"{line * each}\n" for line in range(lines)))
    code = f"def mapper(path, line): yield from ((int(line) + n, None) for n in range({each}))"
    project.job(code, RANGE, tasks=tasks)
    project.run().ends()
    assert project.lines() == list(map(str, range(300_000)))
    assert max(part["pairs"] for part in project.report()["parts"]) < 1.3 * 300_000 / 12


@pytest.mark.parametrize("tasks", [{}, {"maxBadRecords": 1}])
def test_ranges_are_even_where_few_records_yield_pairs(project, tasks):
    project.inputs("".join(f"{line}\n" for line in range(200_000)))
    code = """
        def mapper(path, line):
            if int(line) % 4000 == 0:
                yield from ((int(line) + n, None) for n in range(4000))
    """
    project.job(code, RANGE, input={"splitSize": "8Mi"}, tasks=tasks)
    project.run().ends()
    assert project.lines() == list(map(str, range(200_000)))
    assert max(part["pairs"] for part in project.report()["parts"]) < 1.3 * 200_000 / 12


@pytest.mark.parametrize("large", [0, 1, 2])
def test_ranges_are_even_where_one_of_many_splits_is_large(project, large):
    random, keys = Random(1), []
    for number in range(200):
        count = 60_000 if number == large else 300
        keys += (own := [f"{number:03}{random.randbytes(5).hex()}" for _ in range(count)])
        project.write(f"in/{number:03}", "\n".join(own))
    code = "def mapper(path, text): yield from ((key, None) for key in text.split())"
    project.job(code, RANGE | {"partitions": 4}, input={"format": "file", "splitSize": "1Ki"})
    project.run().ends()
    assert project.lines() == sorted(keys)
    assert max(part["pairs"] for part in project.report()["parts"]) < 1.3 * len(keys) / 4


def test_ranges_are_even_where_small_splits_have_as_many_pairs_as_large_ones(project):
    lines = [[f"{file:03}{line:03}" for line in range(100)] for file in range(200)]
    for file, own in enumerate(lines):
        project.write(f"in/{file:03}", (" " * 2000 * (file < 50) + "\n").join(own))
    project.job("def mapper(path, line): yield line.strip(), None", RANGE | {"partitions": 4})
    project.run().ends()
    assert project.lines() == [line for own in lines for line in own]
    assert max(part["pairs"] for part in project.report()["parts"]) < 1.3 * 20_000 / 4


@pytest.mark.parametrize("lines", ["", "a\n" * 50])
def test_ranges_of_no_keys_or_one(project, lines):
    project.inputs(lines)
    project.job(ECHO, RANGE)
    project.run().ends()
    assert (project.lines(), len(project.parts())) == (lines.split(), 12)


PAIRS = {
    "text": ('("a", 1), ("b", None)', [("a", "1"), ("b", None)]),
    "jsonl": (
        '("a", {"b": (1,)}), (None, [2]), (3, None)',
        [("a", {"b": [1]}), (None, [2]), (3, None)],
    ),
    "frames": ('("é", b"\\0\\xff"), (b"", "")', [("é".encode(), b"\0\xff"), (b"", b"")]),
    "parquet": ("(1, [date(2024, 1, 2)]), (2, None)", [(1, [date(2024, 1, 2)]), (2, None)]),
}


@pytest.mark.parametrize("format", PAIRS)
@pytest.mark.parametrize(
    ("compression", "suffix"), [("none", ""), ("gzip", ".gz"), ("zstd", ".zst")]
)
def test_each_format_reads_back(project, format, compression, suffix):
    project.inputs("x\n", "")
    pairs, expected = PAIRS[format]
    code = f"from datetime import date\ndef mapper(path, line): return [{pairs}]"
    project.job(code, output={"format": format, "compression": compression})
    project.run("--sequential").ends()
    assert list(mrkube.read(project.out)) == expected
    ending = "" if format in ("text", "frames") else f".{format}"
    assert sorted(project.parts()) == [
        f"mr-out-{n}{ending}{suffix * (format != 'parquet')}" for n in (0, 1)
    ]


def test_all_parquet_parts_have_the_same_columns(project):
    project.inputs("", '{"n": 1, "note": null}', '{"n": 2.5, "note": "x", "key": 1, "value": 2}')
    code = "def mapper(path, row): yield None, row"
    project.job(code, input={"format": "jsonl"}, output={"format": "parquet"})
    project.run().ends()
    rows = [{"n": 1.0, "note": None, "key": None, "value": None}]
    rows += [{"n": 2.5, "note": "x", "key": 1, "value": 2}]
    assert pyarrow.parquet.read_table(project.out).to_pylist() == rows
    assert list(mrkube.read(project.out)) == [(None, row) for row in rows]
    assert project.start("cat", "out").ends().stdout.startswith('{"n":1.0,"note":null')


@pytest.mark.parametrize(
    ("format", "value", "complaint"),
    [
        ("jsonl", "b'\\xff'", "JSON cannot hold the bytes"),
        ("frames", "1", "frames hold bytes or str"),
        ("parquet", "1 if line == 'a' else 'b'", "do not fit Parquet's columns"),
        ("parquet", "['a', 1]", "do not fit Parquet's columns"),
    ],
)
def test_what_a_format_cannot_hold_is_refused(project, format, value, complaint):
    project.inputs("a\n", "b\n")
    project.job(f"def mapper(path, line): yield line, {value}", output={"format": format})
    assert complaint in project.run().fails(1)


def test_cat_and_read_refuse_a_part_that_has_changed(project):
    project.inputs("a\n", "b\n")
    project.job(ECHO, output={"compression": "gzip"})
    project.run().ends()
    assert project.start("cat", "out").ends().stdout == "a\nb\n"
    project.write("out/mr-out-1.gz", gzip.compress(b"c\n"))
    assert "mr-out-1.gz, which _SUCCESS vouches for, has changed" in project.start(
        "cat", "out"
    ).fails(1)
    with pytest.raises(mrkube.JobError, match="has changed"):
        list(mrkube.read(project.out))
    assert "no finished result" in project.start("cat", "in").fails(2)


def test_a_sequential_run_gives_the_same_bytes(project):
    project.inputs("a b c d e f\n", "g h i a\n")
    code = """
        def mapper(path, line):
            yield from ((at % 3, word) for at, word in enumerate(set(line.split())))
    """
    project.job(
        code, RANGE | {"partitions": 2}, {"reducer": "first"}, output={"compression": "gzip"}
    )
    project.run().ends()
    project.run("--sequential", "-o", "again").ends()
    assert project.parts() == project.parts("again")


def test_a_breakpoint_stops_a_sequential_run(project):
    project.inputs("a\n")
    project.write("job.py", "def mapper(path, line):\n    breakpoint()\n    yield line, 1\n")
    command = [MRKUBE, "run", "job.py", "in", "-o", "out", "--sequential"]
    said = subprocess.check_output(command, cwd=project.folder, input="p line * 3\nc\n", text=True)
    assert "'aaa'" in said and project.lines() == ["a\t1"]


@pytest.mark.parametrize("format", ["lines", "file"])
def test_ten_gigabytes_without_a_line_break_are_refused_within_the_budget(project, format):
    with project.write("in/huge", "").open("r+b") as file:
        file.truncate(10**10)
    project.job(ECHO, input={"format": format})
    assert "than the limit of" in project.run("--memory", "256Mi").fails(1)


def test_a_hundred_thousand_files_run_in_a_few_hundred_tasks(project):
    for number in range(100_000):
        project.write(f"in/{number % 100}/{number}", f"{number}\n")
    project.job(
        "def mapper(path, line): yield 0, int(line)", {"mapper": "job:mapper", "reducer": "sum"}
    )
    project.run().ends()
    assert project.lines() == [f"0\t{sum(range(100_000))}"]
    assert project.report()["steps"][0]["maps"] < 300
