"""Functions that take batches, and that yield tables."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import mrkube

ARROW = {"batchFormat": "arrow"}
WORDS = """
    import pyarrow as pa, pyarrow.compute as pc

    def by_record(path, line):
        for word in line.split():
            yield word, 1

    def by_batch(path, batch):
        words = pc.list_flatten(pc.ascii_split_whitespace(batch["line"]))
        yield pa.table({"key": words, "value": pa.repeat(1, len(words))})
"""


@pytest.mark.parametrize(
    "step",
    [
        {},
        {"reducer": "sum", "partitions": 3},
        {"reducer": "identity", "partitioner": "range", "partitions": 2},
    ],
)
def test_a_mapper_of_batches_gives_the_bytes_of_one_of_records(project, step):
    project.inputs("".join(f"w{n % 97} é{n % 13}\n" for n in range(3000)), "a b\r\nb")
    for name, input in ("by_record", {}), ("by_batch", ARROW):
        project.job(WORDS, step | {"mapper": f"job:{name}"}, input=input, output={"path": name})
        project.run().ends()
    assert project.lines("by_batch") == project.lines("by_record") != []
    assert project.report("by_batch")["counters"]["mrkube.step1.map.input_records"] == 3002


@pytest.mark.parametrize("batches", ["list", "arrow"])
def test_a_selected_field_that_no_json_record_has_is_named(project, batches):
    project.inputs('{"id": 1}\n', '{"id": 2, "rare": 0, "user": "ann"}\n', '{"id": 3}\n')
    input = {"format": "jsonl", "batchFormat": batches, "select": ["id", "rare", "usr"]}
    project.job("", {}, input=input, output={"format": "jsonl"})
    warning = "input.select names 'usr', and no record has a value for it"
    assert warning in project.run().ends().stderr
    assert project.report()["warnings"] == [warning]


def test_a_job_without_batches_does_not_import_pyarrow(project):
    project.write("in/a.csv", "n\n" + "1\n" * 2000)
    code = """
        import sys
        def mapper(path, rows): yield len(rows), 1
        def later(keys, values): yield "pyarrow" in sys.modules, None
    """
    steps = {"mapper": "job:mapper"}, {"mapper": "job:later", "batchSize": 5, "reducer": "first"}
    project.job(code, *steps, input={"format": "csv", "batchSize": 9, "select": ["n"]})
    project.run().ends()
    assert project.lines() == ["false"]


TYPED = pa.table(
    {
        "id": pa.array(range(3000), pa.uint16()),
        "vector": pa.array([[n / 3, 1] for n in range(3000)], pa.list_(pa.float32(), 2)),
        "tag": pa.array(["a", "b", None] * 1000).dictionary_encode(),
        "at": pa.array(range(3000), pa.timestamp("ns", "Europe/Paris")),
        "never": pa.nulls(3000, pa.int8()),
        "group": ["x", "y"] * 1500,
    }
)


@pytest.mark.parametrize(
    ("step", "output", "tasks"),
    [
        ({"mapper": "job:same"}, {}, {}),
        ({}, {}, {}),
        ({"mapper": "job:same"}, {}, {"maxBadRecords": 1}),
        ({"mapper": "job:same"}, {"schema": "job:SCHEMA"}, {}),
        ({"mapper": "job:same"}, {"partitionBy": ["group"]}, {}),
    ],
)
def test_a_step_without_a_shuffle_passes_types_on_to_parquet(project, step, output, tasks):
    pq.write_table(TYPED, project.write("in/a.parquet", b""))
    code = f"""
        import pyarrow as pa
        SCHEMA = pa.ipc.read_schema(pa.py_buffer({TYPED.schema.serialize().to_pybytes()}))
        def same(path, batch): yield batch
    """
    input, output = ARROW | {"format": "parquet"}, output | {"format": "parquet"}
    project.job(code, step, input=input, output=output, tasks=tasks)
    project.run().ends()
    found = pq.read_table(project.out).sort_by("id").drop_columns("group")
    assert found.schema.types == TYPED.schema.types[:-1]
    assert found.to_pylist() == TYPED.drop_columns("group").to_pylist()
    assert [key for key, _ in mrkube.read(project.out)] == [None] * 3000


def test_tables_and_pairs_share_an_output_and_a_side_output_takes_tables(project):
    project.inputs("a\n")
    code = """
        import pyarrow as pa
        def mapper(path, line):
            yield pa.table({"n": pa.array([1], pa.int8()), "x": pa.array([0.5], pa.float32())})
            yield None, {"n": 1000, "text": line}
            yield "empty", pa.table({"x": pa.array([], pa.float32())})
    """
    more = [{"from": "empty", "path": "empty", "format": "parquet"}]
    step = {"mapper": "job:mapper", "sideOutputs": ["empty"]}
    project.job(code, step, output={"format": "parquet"}, moreOutputs=more)
    project.run().ends()
    found = pq.read_table(project.out)
    assert found.to_pydict() == {"n": [1, 1000], "x": [0.5, None], "text": [None, "a"]}
    assert found.schema.types == [pa.int64(), pa.float32(), pa.string()]
    assert pq.read_table(project.folder / "empty").schema.types == [pa.float32()]


def test_tables_whose_types_cannot_share_a_column_are_refused(project):
    project.inputs("a\n")
    code = """
        import pyarrow as pa
        def mapper(path, line):
            yield from (pa.table({"n": [n]}) for n in (1, "one"))
    """
    project.job(code, output={"format": "parquet"})
    assert "the column 'n' has the types int64 and string" in project.run().fails(1)


@pytest.mark.parametrize("format", ["list", "arrow"])
def test_a_later_step_takes_keys_and_values_in_batches(project, format):
    project.inputs("a\nbb\nccc\n")
    code = """
        def mapper(path, line): yield line, len(line)
        def later(keys, values):
            yield type(keys).__name__, [str(item) for item in (*keys, *values)]
    """
    later = {"mapper": "job:later", "batchSize": 2, "batchFormat": format}
    project.job(code, {"mapper": "job:mapper"}, later, output={"format": "jsonl"})
    project.run().ends()
    kind = "list" if format == "list" else "StringArray"
    assert list(mrkube.read(project.out)) == [(kind, ["a", "bb", "1", "2"]), (kind, ["ccc", "3"])]


def test_pairs_of_mixed_types_make_no_arrow_array(project):
    project.inputs("a\n")
    code = "def mapper(path, line): yield from [(1, 1), (2, 'a')]\ndef later(keys, values): pass"
    project.job(code, {"mapper": "job:mapper"}, {"mapper": "job:later"} | ARROW)
    assert "no Arrow array can hold its values, which have both int and str" in project.run().fails(
        1
    )


def test_only_the_bad_records_of_a_batch_are_skipped_and_each_is_named(project):
    rows = [json.dumps({"n": n}) for n in range(1, 2001)]
    rows[776], rows[1499] = "{oops", '{"n": "many"}'
    project.inputs("\n".join(rows))
    code = """
        import pyarrow as pa, pyarrow.compute as pc
        def mapper(path, batch):
            yield pa.table({"key": pa.repeat("all", len(batch)), "value": batch["n"]})
            pc.divide(1, pc.subtract(batch["n"], 1234))
    """
    step, input = {"mapper": "job:mapper", "reducer": "sum"}, ARROW | {"format": "jsonl"}
    project.job(code, step, input=input, tasks={"maxBadRecords": 3})
    project.run().ends()
    positions = [each["position"] for each in project.report()["skipped"]]
    assert positions == ["line 777", "line 1234", "line 1500"]
    assert project.lines() == [f"all\t{sum(range(2001)) - 777 - 1234 - 1500}"]


def written(project, body):
    project.inputs("a\n")
    code = f"import pandas as pd, polars as pl, pyarrow as pa\ndef mapper(path, line):\n    {body}"
    project.job(code, output={"format": "parquet"})
    project.run().ends()
    return pq.read_table(project.out)


def test_an_empty_tables_types_do_not_count_beside_rows(project):
    found = written(project, "yield from (pd.DataFrame({'n': n}) for n in ([], [1], []))")
    assert found == pa.table({"n": [1]})


def test_many_small_dictionaries_make_a_part_that_can_be_read(project):
    body = "yield from (pd.DataFrame({'s': pd.Categorical([str(n)])}) for n in range(300))"
    assert written(project, body)["s"].to_pylist() == list(map(str, range(300)))


def test_strings_of_polars_share_a_column_with_others(project):
    frame = "pl.DataFrame({'s': ['a'], 'c': ['x'], 'l': [['y']]}).cast({'c': pl.Categorical})"
    found = written(project, f"yield {frame}; yield None, {{'s': 'b', 'c': 'z', 'l': []}}")
    assert found.to_pydict() == {"s": ["a", "b"], "c": ["x", "z"], "l": [["y"], []]}


def test_a_large_dictionary_is_not_written_again_for_each_batch(project):
    urls = pa.array([f"https://example.com/{n:030}" for n in range(100_000)]).dictionary_encode()
    pq.write_table(pa.table({"url": urls}), project.write("in/a.parquet", b""))
    input = ARROW | {"format": "parquet", "batchSize": 1000}
    project.job("", {}, input=input, output={"format": "parquet"})
    project.run().ends()
    assert project.report()["counters"]["mrkube.step1.map.output_bytes"] < 2 * urls.nbytes
    assert pq.read_table(project.out)["url"].to_pylist() == urls.to_pylist()


def test_a_table_of_a_million_rows_goes_into_folders_on_a_small_worker(project):
    project.inputs("a\n")
    code = """
        import pyarrow as pa, pyarrow.compute as pc
        def mapper(path, line):
            yield pa.table({"n": (n := pa.arange(0, 10**6)), "k": pc.less(n, n[9])})
    """
    project.job(code, output={"format": "parquet", "partitionBy": ["k"]}, tasks={"maxAttempts": 1})
    project.run("--memory", "256Mi").ends()
    assert sum(part["pairs"] for part in project.report()["parts"]) == 10**6
