"""When a mapper fails, the message shows the record at fault, whole and as it was read."""

import gzip
import json
import re
import zipfile

import pytest


@pytest.mark.parametrize("format", ["list", "arrow"])
def test_the_record_that_fails_a_batch_is_found(project, format):
    code = """
    def mapper(path, rows):
        for at, row in enumerate(rows if isinstance(rows, list) else rows.to_pylist()):
            assert row["n"] != 77, f"row {at} is wrong"
            yield row["n"], 1
    """
    project.inputs("".join(f'{{"n": {n}}}\n' for n in range(100)))
    input = {"format": "jsonl", "batchSize": 100, "batchFormat": format, "splitSize": "1Mi"}
    project.job(code, input=input)
    assert "on in/0.txt, line 78 ([{'n': 77}]): Ass" in project.run("--sequential").fails(1)


@pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.gz", "a.zip"])
@pytest.mark.parametrize(
    ("batch", "body"),
    [
        (100, "for row in rows: yield row.pop('u'), row"),
        (100, "rows.reverse(); yield from ((row['u'], 1) for row in rows)"),
        (100, "while rows: yield rows.pop()['u'], 1"),
        (None, "yield rows.pop('v'), rows['u']"),
    ],
)
def test_a_record_is_blamed_as_it_was_before_the_mapper_changed_it(project, name, batch, body):
    rows = [{"v": n} if n == 70 else {"u": n, "v": n} for n in range(1, 101)]
    text = "".join(f"{json.dumps(row)}\n" for row in rows).encode()
    path = project.write(f"in/{name}", gzip.compress(text) if name.endswith(".gz") else text)
    if name.endswith(".zip"):
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("first.jsonl", '{"u": 0, "v": 0}\n' * 100)
            archive.writestr("second.jsonl", text)
    input = {"format": "jsonl", "batchSize": batch, "splitSize": "1Mi"}
    project.job(f"def mapper(path, rows):\n {body}", input=input)
    assert re.search(r"line 70 \(\[?{'v': 70}\]?\): KeyError", project.run("--sequential").fails(1))


@pytest.mark.parametrize("allowed", [0, 1])
@pytest.mark.parametrize("ending", ["yield 1, row", "raise TimeoutError"])
def test_a_record_that_the_mapper_has_made_a_cycle_of_is_shown_as_it_was(project, ending, allowed):
    project.inputs(json.dumps(record := {"items": [{"n": 1}, {"n": 2}]}))
    code = f"def mapper(path, row):\n for item in row['items']: item['order'] = row\n {ending}"
    project.job(code, input={"format": "jsonl"}, tasks={"maxBadRecords": allowed})
    assert f"line 1 ({record})" in project.run("--sequential").fails(1)


@pytest.mark.parametrize("size", [1, 2])
def test_a_batch_that_may_not_be_skipped_is_shown_as_it_was(project, size):
    project.inputs('{"id": 1, "v": "x"}\n{"id": 2, "v": "y"}')
    code = "def mapper(path, rows):\n yield rows[0].pop('v'), object()"
    project.job(code, input={"format": "jsonl", "batchSize": size}, tasks={"maxBadRecords": 1})
    assert "{'id': 1, 'v': 'x'}" in project.run("--sequential").fails(1)


def test_a_row_is_shown_once_with_its_fields_in_their_order(project):
    project.inputs("z,m,a\n1,2,3\n")
    project.job("def mapper(path, row): raise ValueError", input={"format": "csv"})
    message = project.run("--sequential").fails(1)
    assert "({'z': '1', 'm': '2', 'a': '3'})" in message
    assert "The whole record" not in message


def test_a_long_or_deep_record_is_shown_whole(project):
    record = {"deep": [[[[[[[["end"]]]]]]]], "vec": [*[0] * 1200, "odd", 0]}
    project.inputs(json.dumps(record))
    project.job("def mapper(path, row):\n yield 1, sum(row['vec'])", input={"format": "jsonl"})
    assert f"The whole record: {record}" in project.run("--sequential").fails(1)
