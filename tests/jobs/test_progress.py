"""How far a task has read, and how long its job will yet take."""

import gzip
import shutil
import zipfile
from random import Random

import pyarrow
import pyarrow.parquet
import pytest

from mrkube.formats.reading import Reader
from mrkube.kernel import Gauge
from mrkube.model.attempt import LiveProgress
from mrkube.model.job import Input, Piece
from mrkube.model.messages import Estimate
from tests.project import wait_for
from tests.scheduler.story import Story


@pytest.mark.parametrize("name", ["a.txt", "a.txt.gz", "a.parquet"])
def test_a_reader_knows_how_far_it_is(tmp_path, name):
    rows, path = [f"{n * 7919 % 1_000_003:0100}" for n in range(40_000)], tmp_path / name
    text = "".join(f"{row}\n" for row in rows).encode()
    path.write_bytes(gzip.compress(text) if name.endswith(".gz") else text)
    if is_parquet := name.endswith(".parquet"):
        pyarrow.parquet.write_table(pyarrow.table({"row": rows}), path)
    size = path.stat().st_size
    expansion = 100 if is_parquet else 100 * len(text) // size
    piece = Piece(0, name, str(path), size, "", 0, size // 2, expansion=expansion)
    reader, gauge, shares = Reader([piece], tmp_path), Gauge(), []
    for block in reader.read(piece, Input("parquet" if is_parquet else "lines")):
        for number in range(block.first, block.first + len(block.records)):
            gauge.set_place(0, number)
            shares.append(reader.share_at(gauge))
    assert shares == pytest.approx([at / len(shares) for at in range(len(shares))], abs=0.05)


@pytest.mark.parametrize(("format", "files"), [("lines", 1), ("lines", 50), ("path", 50)])
@pytest.mark.parametrize("packing", ["zip", "tar", "gztar", None])
def test_a_reader_knows_how_far_it_is_in_an_archive_or_among_files(
    tmp_path, packing, format, files
):
    random, folder = Random(0), tmp_path / "in"
    folder.mkdir()
    for file in range(files):
        lines = (f"{random.randbytes(500).hex()}\n" for _ in range(20_000 // files))
        (folder / f"{file}.txt").write_text("".join(lines))
    paths = sorted(folder.iterdir())
    if packing:
        paths = [tmp_path / shutil.make_archive(str(tmp_path / "all"), packing, folder)]
    sizes = {path: path.stat().st_size for path in paths}
    split = [Piece(0, path.name, str(path), size, "", 0, size) for path, size in sizes.items()]
    reader, gauge, input, shares = Reader(split, tmp_path), Gauge(), Input(format), []
    for file in (file for piece in split for file in reader.files(piece, input)):
        for block in reader.read(file, input):
            for number in range(block.first, block.first + len(block.records)):
                gauge.set_place(0, number)
                shares.append(reader.share_at(gauge))
    assert shares == pytest.approx([at / len(shares) for at in range(len(shares))], abs=0.1)


def test_a_member_that_is_copied_counts_only_once_it_is_done(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "all.zip", "w") as archive:
        for number in range(4):
            with archive.open(f"{number}.parquet", "w") as member:
                pyarrow.parquet.write_table(pyarrow.table({"n": range(5000)}), member)
    piece = Piece(0, path.name, str(path), size := path.stat().st_size, "", 0, size)
    reader, input = Reader([piece], tmp_path), Input("parquet")
    shares = [
        max(reader.share_at(Gauge()) for _ in reader.read(file, input))
        for file in reader.files(piece, input)
    ]
    assert shares == pytest.approx([0, 0.25, 0.5, 0.75], abs=0.01)


def test_the_estimate_waits_for_a_task_that_outlasts_the_others():
    story = Story()
    story.submit(maps=4)
    story.join("slow", "quick")
    story.finish("quick", "quick", "quick")
    story.wait(10)
    story.beat("slow", live_progress=(LiveProgress(story.assignments["slow"].attempt.id, 0.2),))
    assert story.scheduler.statuses.of("job").estimate == Estimate(80, 40)


@pytest.mark.parametrize("estimate", [Estimate(5), Estimate(85, 120), Estimate(85, 3, "sampling")])
def test_an_estimate_is_read_back_from_its_text(estimate):
    assert Estimate.parse(str(estimate)) == estimate


def test_the_estimate_of_a_sampling_says_so(project):
    code = (
        "import probe\ndef mapper(path, line):\n if line == 'b': probe.wait('end')\n yield line, 1"
    )
    project.inputs("a", "b")
    project.job(
        code, {"mapper": "job:mapper", "reducer": "sum", "partitioner": "range", "partitions": 2}
    )
    run = project.run()
    wait_for(lambda: "reduces 0/2, sampling 50%" in run.stderr)
    project.allow("end")
    run.ends()
