"""Jobs on a real S3 server."""

import gzip
import json
import os
import socket
from signal import SIGINT, SIGKILL, SIGTERM
from threading import Barrier

import pyarrow.parquet
import pytest

from mrkube import storage
from mrkube.formats.read_ahead import AT_A_TIME
from mrkube.formats.reading import Reader
from mrkube.model import JobError
from mrkube.model.job import Input, Piece
from mrkube.shuffle.blob_store import BlobStore
from mrkube.shuffle.store import MapOutputStore
from mrkube.storage import bucket, object_files
from tests.faults.gated import FILES, STEP, Gated, wait_for_entries
from tests.project import wait_for
from tests.shuffle.test_buckets import write_map
from tests.storage.s3 import Server
from tests.storage.servers import program

pytestmark = pytest.mark.xdist_group("s3")  # so that they share one server

ECHO = "def mapper(path, line): yield path.split('/', 4)[4], line"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    program("weed")
    server = Server(tmp_path_factory.mktemp("s3"))
    try:
        server.start()
        yield server
    finally:
        server.stop()


class Place:
    """A prefix of a test's own."""

    def __init__(self, server, prefix):
        self.server, self.prefix = server, prefix
        self.url = f"s3://data/{prefix}"
        self.paths = f"{self.url}/in", "-o", f"{self.url}/out"

    def put(self, name, content):
        self.server.store.put(f"{self.prefix}/{name}", content)

    def output(self):
        return self.server.names(f"{self.prefix}/out")

    def get(self, name):
        return self.server.read(f"{self.prefix}/out/{name}")


@pytest.fixture
def s3(server, tmp_path, monkeypatch):
    for name, value in server.env.items():
        monkeypatch.setenv(name, value)
    return Place(server, tmp_path.name)


def cat(project, s3):
    return project.start("cat", f"{s3.url}/out").ends().stdout.splitlines()


def test_names_globs_and_splits(project, s3):
    names = ["a/100% [x] #1?.txt", "a/deep/%41+é.txt", "b.txt"]
    for name in [*names, "a/_tmp/c.txt", "a/d.log"]:
        s3.put(f"in/{name}", b"one\r\ntwo")
    s3.put("in/empty.txt", b"")
    s3.put("in/z.GZ", gzip.compress(b"three\n"))
    s3.put("inner/e.txt", b"not input")
    paths = [f"{s3.url}/in/**/*.txt", f"{s3.url}/in/z.GZ", f"{s3.url}/in/{names[0]}"]
    project.job(ECHO, input={"paths": paths, "splitSize": 3}, output={"path": f"{s3.url}/out/"})
    project.run().ends()
    expected = [f"in/{name}\t{line}" for name in names for line in ("one", "two")]
    assert cat(project, s3) == [*expected, "in/z.GZ\tthree"]
    assert [name for name in s3.output() if not name.startswith("mr-out-")] == [
        "_SUCCESS",
        "_report.html",
    ]
    assert "already holds" in project.run().fails(2)
    project.run(f"{s3.url}/in/b.txt", "--overwrite").ends()
    assert s3.output() == ["_SUCCESS", "_report.html", "mr-out-0", "mr-out-1", "mr-out-2"]


def test_small_objects_are_fetched_ahead_and_a_changed_one_fails_in_its_turn(s3, tmp_path):
    for number in range(40):
        s3.put(f"in/{number:02}", b"%d\n" % number)
    files = sorted(storage.files_at(s3.url).find(f"{s3.url}/in", ""))
    split = [Piece(0, f.path, f.location, f.size, f.stamp, 0, f.size) for f in files]
    s3.put("in/30", b"changed\n")
    reader, lines = Reader(split, tmp_path, int), []
    with pytest.raises(JobError, match="in/30 changed"):
        for piece in split:
            lines += [line for block in reader.records(piece, Input()) for line in block.records]
    assert lines == [str(number) for number in range(30)]


def test_the_requests_for_small_objects_overlap(s3, tmp_path, monkeypatch):
    together, read_whole = Barrier(AT_A_TIME, timeout=30), object_files.read_whole

    def read_with_the_others(*arguments):
        together.wait()
        return read_whole(*arguments)

    monkeypatch.setattr(object_files, "read_whole", read_with_the_others)
    s3.put("a", b"x")
    split = [Piece(0, str(n), f"{s3.url}/a", 1, "", 0, 1) for n in range(AT_A_TIME)]
    reader = Reader(split, tmp_path, int)
    assert [list(reader.raw_blocks(piece, Input(format="stream"))) for piece in split] == [
        [b"x"]
    ] * AT_A_TIME


def test_credentials_may_be_in_the_manifest_and_without_any_the_job_says_so(
    project, s3, monkeypatch
):
    s3.put("in/a", b"x\n")
    # With a secret but no id, obstore refuses by itself: even a broken check would dial nobody.
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    project.job(ECHO)
    assert "there are no credentials for s3://data" in project.run(*s3.paths).fails(2)
    project.job(ECHO, env=[{"name": "AWS_ACCESS_KEY_ID", "value": "test"}])
    assert "SignatureDoesNotMatch" in project.run(*s3.paths, AWS_SECRET_ACCESS_KEY="no").fails(1)
    project.run(*s3.paths).ends()
    assert s3.get("mr-out-0") == b"in/a\tx\n"


def test_mistaken_paths(project, s3):
    s3.put("in/a", b"x\n")
    project.job(ECHO)
    assert "matches no file" in project.run(f"{s3.url}/i").fails(2)
    s3.put("in/a[1]/x", b"literal\n")
    s3.put("in/a1/x", b"glob\n")
    project.run(f"{s3.url}/in/a[1]").ends()
    assert project.lines() == ["in/a[1]/x\tliteral"]
    assert "NoSuchBucket" in project.run("s3://absent/in", "--overwrite").fails(2)
    assert "overlaps" in project.run(f"{s3.url}/in", "-o", f"{s3.url}/in/out").fails(2)


def test_a_program_gets_a_local_copy_and_parquet_goes_both_ways(project, s3):
    table = project.folder / "t.parquet"
    pyarrow.parquet.write_table(pyarrow.table({"n": range(100)}), table, row_group_size=10)
    s3.put("in/t.parquet", table.read_bytes())
    code = "import os\ndef mapper(path, file): yield os.path.basename(file), os.path.getsize(file)"
    project.job(code, input={"format": "path"})
    project.run(s3.paths[0]).ends()
    assert project.lines() == [f"t.parquet\t{table.stat().st_size}"]
    settings = {"input": {"format": "parquet", "splitSize": 1000}, "output": {"format": "parquet"}}
    project.job("def mapper(path, row): yield None, row", **settings)
    project.run(*s3.paths).ends()
    assert cat(project, s3) == [f'{{"n":{n}}}' for n in range(100)]


def gated(project, s3, *held, **spec):
    """Its input stays local, and its output goes to S3."""
    return Gated(project, *held, output={"path": f"{s3.url}/out"}, **spec)


def journaled(s3, parts):
    wait_for_entries(
        "PartWritten", parts, lambda: [s3.get(name) for name in s3.output() if "/journal-" in name]
    )


def check_result(project, s3):
    assert sorted(map(int, cat(project, s3))) == list(range(600))
    assert json.loads(s3.get("_SUCCESS"))["counters"]["numbers"] == 600
    assert not [name for name in s3.output() if name.startswith("_mrkube")]


def test_the_journal_and_handed_over_buckets_let_a_stopped_run_resume(project, s3):
    job = gated(project, s3, "reduce-2", "again", steps=(STEP, {"mapper": "job:again"}))
    run = project.run()
    journaled(s3, parts=2)
    run.process.send_signal(SIGTERM)
    run.ends(130)
    project.allow("reduce-2")
    run = project.run()
    job.reach("again")
    os.kill(project.processes("coordinator")[0].pid, SIGKILL)
    job.release()
    run.ends()
    check_result(project, s3)
    assert job.runs("maps").total() == FILES


def test_a_job_outlasts_a_server_that_goes_away(project, s3):
    job = gated(project, s3, "reduce-2", tasks={"maxAttempts": 1})
    run = project.run()
    journaled(s3, parts=2)
    s3.server.stop()
    job.release()
    wait_for(lambda: job.runs("reduces").total() == 3)
    s3.server.start()
    run.ends()
    check_result(project, s3)


def test_ctrl_c_ends_cat_while_its_server_is_silent(project, s3):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        endpoint = f"http://127.0.0.1:{silent.getsockname()[1]}"
        command = project.start("cat", f"{s3.url}/out", AWS_ENDPOINT_URL=endpoint)
        with silent.accept()[0]:
            command.process.send_signal(SIGINT)
            command.ends(-SIGINT)


def test_a_mapper_may_be_slower_than_the_clients_time_out(project, s3):
    s3.put("in/a", (b"x" * 1023 + b"\n") * (20 << 10))
    code = """
        import probe, time
        def mapper(path, line):
            if probe.first_time("slow"):
                time.sleep(6)
            yield "bytes", len(line) + 1
    """
    project.job(code, {"mapper": "job:mapper", "reducer": "sum"}, tasks={"maxAttempts": 1})
    project.run(*s3.paths, AWS_TIMEOUT="4s").ends()
    assert cat(project, s3) == [f"bytes\t{20 << 20}"]


def test_an_object_that_is_replaced_in_mid_read_fails_the_job(project, s3):
    s3.put("in/a", (b"x" * 1023 + b"\n") * (10 << 10))
    project.job("import probe\ndef mapper(path, line): probe.wait('first')")
    run = project.run(*s3.paths)
    wait_for(lambda: project.notes("at-first"))
    s3.put("in/a", (b"y" * 1023 + b"\n") * (10 << 10))
    project.allow("first")
    assert "in/a changed" in run.fails(1)


def test_a_part_above_the_copy_limit_is_moved_without_a_copy_request(s3, monkeypatch):
    folder, content = storage.folder_at(f"{s3.url}/out"), os.urandom(20 << 20)
    monkeypatch.setattr(bucket, "S3_COPY_LIMIT", 1 << 20)
    s3.put("out/work/part", content)
    folder.move("work/part", "mr-out-0")
    assert (s3.output(), s3.get("mr-out-0")) == (["mr-out-0"], content)
    # An upload in two pieces, as its tag shows.
    assert s3.server.store.head(f"{s3.prefix}/out/mr-out-0")["e_tag"].endswith('-2"')


def test_a_worker_that_is_stopped_after_its_job_has_ended_leaves_nothing(s3, tmp_path):
    store = MapOutputStore(BlobStore(tmp_path, 1 << 20, descriptors=20))
    with store.blobs.draft() as draft:
        with draft.writer() as file:
            output = write_map(0, file.write)
        store.keep(output, draft, storage.folder_at(f"{s3.url}/out"))
    store.hand_over("stage")
    assert s3.output() == []


def test_a_write_that_fails_leaves_nothing_and_only_one_creator_wins(s3):
    folder = storage.folder_at(f"{s3.url}/out")
    with pytest.raises(KeyError), folder.writer("part") as file:
        file.write(b"half")
        raise KeyError
    assert [folder.create("epoch/owner", data) for data in (b"1", b"2")] == [True, False]
    assert (s3.output(), s3.get("epoch/owner")) == (["epoch/owner"], b"1")
