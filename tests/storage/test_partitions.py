"""`partitionBy` in object stores, whose keys and URLs have escapes of their own."""

import mrkube
from tests.pipelines.jobs import by_number, pairs, run, run_on_rows
from tests.pipelines.test_partitions import ODD, numbered
from tests.storage.servers import on


@on("minio", "azurite")
def test_odd_values_are_published_read_and_replaced(store, project):
    output = {"path": store.out, "partitionBy": ["k"], "overwrite": True}
    run_on_rows(project, numbered(*ODD), **output).ends()
    assert by_number(row for _, row in mrkube.read(store.out)) == numbered(*ODD)
    assert "k=a%2Fb/mr-out-0.jsonl" in store.names("out")
    code = "def mapper(path, row): yield None, row"
    run(project, code, input={"paths": [store.out], "format": "jsonl"}).ends()
    assert by_number(row for _, row in pairs(project)) == numbered(*ODD)

    store.put("out/k=a%2Fb/notes")
    run_on_rows(project, numbered("."), **output).ends()
    names = ["_SUCCESS", "_report.html", "k=%2E/mr-out-0.jsonl", "k=a%2Fb/notes"]
    assert store.names("out") == names
