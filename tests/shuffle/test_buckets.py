import io
import tempfile

import pytest
from msgspec.structs import replace

from mrkube.kernel import BlobWriter, Collector, Gauge, Groups, Table
from mrkube.model.attempt import MapOutput, Source
from mrkube.model.layout import PRIVATE, WORK_MARK, buckets_folder
from mrkube.model.messages import BucketRequest, Holding
from mrkube.shuffle import handover, inbox, index
from mrkube.shuffle.blob_store import BlobStore
from mrkube.shuffle.failures import FetchFailed
from mrkube.shuffle.inbox import Inbox
from mrkube.shuffle.store import MapOutputStore
from mrkube.storage import folder_at
from tests.kernel import harness, model

PARTITIONS = 3
WORKER = Source("worker", "address", "name", 0)


def pairs_of(map):
    """Partition 1 has a run that is too large to be copied into an index."""
    return [(n % 7, f"{map}.{n}" + "." * 1100 * (n == 8)) for n in range(40)]


def write_map(map, write, partitions=PARTITIONS):
    writer = BlobWriter(partitions, write)
    collector = Collector(Gauge(), writer, partitions, Table(900), partitioner=lambda key: key % 3)
    collector.extend(pairs_of(map))
    collector.flush()
    return MapOutput("job", "stage", map, writer.close())


def reduce(streams, budget=1 << 20, cut=1 << 20):
    """The streams are by source."""
    with tempfile.TemporaryFile() as scratch:
        received = Inbox(list(streams), budget, scratch)
        for source, stream in streams.items():
            for chunk in index.in_chunks(stream):
                for start in range(0, len(chunk), cut):
                    received.receive(source.name, chunk[start : start + cut])
        groups = Groups(Gauge(), received.merger())
        return harness.drain(lambda sink: groups.reduce(lambda k, v: [(k, list(v))], sink))


def expected(maps, partition):
    return model.shuffle([p for m in range(maps) for p in pairs_of(m) if p[0] % 3 == partition])


@pytest.fixture
def folder(tmp_path):
    folder = folder_at(str(tmp_path / "out"))
    folder.make(PRIVATE)
    folder.create(WORK_MARK, b"")
    return folder


def holding_of(outputs, name="name"):
    return Holding("stage", name, *zip(*[(o.index, o.digest) for o in outputs], strict=True))


def fill(store, folder, maps):
    outputs = []
    for map in reversed(range(maps)):
        with store.blobs.draft() as draft:
            with draft.writer() as file:
                output = write_map(map, file.write)
            outputs.append(store.keep(output, draft, folder))
    store.index(holding_of(outputs))
    return outputs[::-1]


def read_held(open, partition=1, name="name"):
    return {WORKER: index.read_buckets(open, BucketRequest("stage", partition, name))}


@pytest.mark.parametrize("store_bytes", [0, 3000, 1 << 20])
@pytest.mark.parametrize("inbox_bytes", [0, 2000, 1 << 20])
@pytest.mark.parametrize(("cut", "segment_bytes"), [(7, 1), (1000, 2000), (1000, 1 << 20)])
def test_values_come_in_input_order_whatever_the_memory(
    tmp_path, folder, monkeypatch, store_bytes, inbox_bytes, cut, segment_bytes
):
    monkeypatch.setattr(index, "CHUNK_BYTES", 50)
    monkeypatch.setattr(index, "SEGMENT_BYTES", segment_bytes)
    monkeypatch.setattr(inbox, "MERGE_BYTES", 3 * inbox.WINDOW_BYTES)
    store = MapOutputStore(BlobStore(tmp_path, store_bytes, descriptors=20))
    fill(store, folder, maps=10)
    assert reduce(read_held(store.blobs.open), inbox_bytes, cut) == expected(10, 1)


def test_an_index_has_only_the_outputs_that_count_and_outlasts_the_next(tmp_path, folder):
    store = MapOutputStore(BlobStore(tmp_path, 3000, descriptors=20))
    outputs = fill(store, folder, maps=10)
    store.index(holding_of(outputs[:4], "fewer"))
    assert reduce(read_held(store.blobs.open, name="fewer")) == expected(4, 1)
    assert reduce(read_held(store.blobs.open)) == expected(10, 1)
    store.index(holding_of(outputs[:2], "fewest"))
    assert len(list(tmp_path.glob("index-*"))) == 2


def test_empty_buckets_take_no_room_and_small_ones_no_visit_to_their_blob(tmp_path, folder):
    digests = {write_map(0, (few := io.BytesIO()).write).digest}
    digests.add(write_map(0, (many := io.BytesIO()).write, partitions=100_000).digest)
    assert len(digests) == 2 and few.tell() == many.tell()
    store = MapOutputStore(BlobStore(tmp_path, 0, descriptors=20))
    fill(store, folder, maps=10)
    for blob in tmp_path.glob("blob-*"):
        blob.unlink()
    assert reduce(read_held(store.blobs.open, 2)) == expected(10, 2)


def test_dropping_a_stage_frees_its_disk_and_its_memory(tmp_path, folder):
    store = MapOutputStore(BlobStore(tmp_path, 3000, descriptors=20))
    fill(store, folder, maps=10)
    store.drop("stage")
    assert store.blobs.memory == 0
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def read_bundles(folder, outputs, partition=1):
    reader, streams = handover.BundleReader(folder), {}
    for bundle in {output.bundle for output in outputs}:
        own = tuple(each.index for each in outputs if each.bundle == bundle)
        source = replace(WORKER, worker="", name=bundle, only=own)
        streams[source] = reader.read(source, BucketRequest("stage", partition, bundle), PARTITIONS)
    return streams


def handed_over(tmp_path, folder, maps):
    store = MapOutputStore(BlobStore(tmp_path, 3000, descriptors=20))
    fill(store, folder, maps)
    store.hand_over("stage")
    return store


@pytest.mark.parametrize(("bundle_bytes", "bundles"), [(1, 10), (1 << 20, 1)])
def test_handed_over_outputs_can_be_found_and_read_with_their_worker_or_without(
    tmp_path, folder, monkeypatch, bundle_bytes, bundles
):
    monkeypatch.setattr("mrkube.shuffle.store.BUNDLE_BYTES", bundle_bytes)
    store = handed_over(tmp_path, folder, maps=10)
    found = sorted(handover.find_stored(folder, "stage"), key=lambda output: output.index)
    assert found == sorted(store.inventory(), key=lambda output: output.index)
    assert len({output.bundle for output in found}) == bundles
    assert reduce(read_held(store.blobs.open)) == expected(10, 1)
    store.drop("stage")
    assert reduce(read_bundles(folder, found)) == expected(10, 1)
    assert reduce(read_bundles(folder, found[:4])) == expected(4, 1)


def test_a_handover_that_fails_says_why(tmp_path, folder, caplog):
    (tmp_path / "out" / buckets_folder("stage")).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / "out" / buckets_folder("stage")).touch()
    store = handed_over(tmp_path, folder, maps=2)
    assert "cannot hand over maps such as 0, 1" in caplog.text and "stage-buckets" in caplog.text
    assert not any(output.bundle for output in store.inventory())


def test_a_job_that_has_ended_gets_no_handover_and_no_complaint(tmp_path, folder, caplog):
    (tmp_path / "out" / WORK_MARK).unlink()
    store = handed_over(tmp_path, folder, maps=2)
    assert not caplog.text
    assert not any(output.bundle for output in store.inventory())


def damaged(whole):
    for at in range(len(whole)):
        yield whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]
    yield from (bytes(len(whole)), whole[:-1], whole[1:], b"")


@pytest.mark.parametrize("suffix", ["", ".index"])
def test_no_damage_to_a_bundle_changes_a_result_in_silence(tmp_path, folder, suffix):
    outputs = handed_over(tmp_path, folder, maps=1).inventory()
    [file] = tmp_path.rglob(outputs[0].bundle + suffix)
    for data in damaged(file.read_bytes()):
        file.write_bytes(data)
        with pytest.raises(FetchFailed):
            for partition in range(PARTITIONS):
                assert reduce(read_bundles(folder, outputs, partition)) == expected(1, partition)


@pytest.mark.parametrize("victim", ["blob", "index"])
def test_no_damage_to_a_blob_or_an_index_changes_a_result_in_silence(victim):
    files = {"blob": io.BytesIO(), "index": io.BytesIO()}
    holding = holding_of([write_map(0, files["blob"].write)])
    write_map(1, (another := io.BytesIO()).write)

    def open(name):
        return io.BytesIO(files.get(name.partition("-")[0]).getvalue())

    def open_own(name):
        if name.startswith("blob") and name != index.blob_name("stage", 0, holding.digests[0]):
            raise FileNotFoundError(name)
        return open(name)

    index.write_index(open, holding, files["index"])
    for data in [*damaged(files[victim].getvalue()), another.getvalue()]:
        files[victim] = io.BytesIO(data)
        with pytest.raises((FetchFailed, *index.UNREADABLE)):
            if victim == "blob":
                files["index"] = io.BytesIO()
                index.write_index(open, holding, files["index"])
            for partition in range(PARTITIONS):
                assert reduce(read_held(open_own, partition)) == expected(1, partition)


@pytest.mark.parametrize("damage", [(b"{", b""), (b"job", b"\xff"), (b'"index":1', b'"index":91')])
def test_an_output_whose_label_is_damaged_is_not_found(tmp_path, folder, damage):
    handed_over(tmp_path, folder, maps=2)
    [label] = tmp_path.rglob("*.json")
    label.write_bytes(label.read_bytes().replace(*damage))
    assert handover.find_stored(folder, "stage") == []
