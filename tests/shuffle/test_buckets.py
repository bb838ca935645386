import io
import tempfile

import pytest

from mrkube.kernel import Collector, Gauge, Groups, Table
from mrkube.model.attempt import MapOutput
from mrkube.model.layout import PRIVATE, WORK_MARK, buckets_folder
from mrkube.model.messages import BucketRequest
from mrkube.shuffle import blob, handover, inbox
from mrkube.shuffle.blob import BlobWriter, Damaged, pack, read_buckets, unpack
from mrkube.shuffle.blob_store import BlobStore
from mrkube.shuffle.inbox import Inbox
from mrkube.shuffle.store import MapOutputStore, read_held
from mrkube.storage import folder_at
from tests.kernel import harness, model

PARTITIONS = 3


def pairs_of(map):
    return [(n % 7, f"{map}.{n}") for n in range(40)]


def write_map(map, write):
    writer = BlobWriter(PARTITIONS, write)
    collector = Collector(Gauge(), writer, PARTITIONS, Table(900), partitioner=lambda key: key % 3)
    collector.extend(pairs_of(map))
    collector.flush()
    return MapOutput("job", "stage", map, writer.close())


def reduce(portions, budget=1 << 20):
    with tempfile.TemporaryFile() as scratch:
        received = Inbox(budget, scratch)
        for chunk in pack(portions):
            for portion in unpack(chunk):
                received.receive(*portion)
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


def fill(store, folder, maps):
    outputs = []
    for map in reversed(range(maps)):
        with store.blobs.draft() as draft:
            with draft.writer() as file:
                output = write_map(map, file.write)
            outputs.append(store.keep(output, draft, folder))
    return BucketRequest("stage", 1, *zip(*[(o.index, o.digest) for o in outputs], strict=True))


@pytest.mark.parametrize("store_bytes", [0, 3000, 1 << 20])
@pytest.mark.parametrize("inbox_bytes", [0, 600, 1 << 20])
def test_values_come_in_input_order_whatever_the_memory(
    tmp_path, folder, monkeypatch, store_bytes, inbox_bytes
):
    monkeypatch.setattr(blob, "CHUNK_BYTES", 50)
    monkeypatch.setattr(inbox, "MERGE_BYTES", 3 * inbox.WINDOW_BYTES)
    store = MapOutputStore(BlobStore(tmp_path, store_bytes, descriptors=20))
    request = fill(store, folder, maps=10)
    assert reduce(read_held(store.blobs.open, request), inbox_bytes) == expected(10, 1)


def test_dropping_a_stage_frees_its_disk_and_its_memory(tmp_path, folder):
    store = MapOutputStore(BlobStore(tmp_path, 3000, descriptors=20))
    request = fill(store, folder, maps=10)
    store.drop("stage")
    with pytest.raises(Damaged):
        reduce(read_held(store.blobs.open, request))
    assert store.blobs.memory == 0
    assert not list(tmp_path.glob("blob-*"))


def read_bundles(folder, outputs, partition=1):
    reader = handover.BundleReader(folder)
    for bundle in {output.bundle for output in outputs}:
        own = [(each.index, each.digest) for each in outputs if each.bundle == bundle]
        request = BucketRequest("stage", partition, *zip(*own, strict=True))
        yield from reader.read(bundle, request, PARTITIONS)


def handed_over(tmp_path, folder, maps):
    store = MapOutputStore(BlobStore(tmp_path, 3000, descriptors=20))
    request = fill(store, folder, maps)
    store.hand_over("stage")
    return store, request


@pytest.mark.parametrize(("bundle_bytes", "bundles"), [(1, 10), (1 << 20, 1)])
def test_handed_over_outputs_can_be_found_and_read_with_their_worker_or_without(
    tmp_path, folder, monkeypatch, bundle_bytes, bundles
):
    monkeypatch.setattr("mrkube.shuffle.store.BUNDLE_BYTES", bundle_bytes)
    store, request = handed_over(tmp_path, folder, maps=10)
    found = sorted(handover.find_stored(folder, "stage"), key=lambda output: output.index)
    assert found == sorted(store.inventory(), key=lambda output: output.index)
    assert len({output.bundle for output in found}) == bundles
    assert reduce(read_held(store.blobs.open, request)) == expected(10, 1)
    store.drop("stage")
    assert reduce(read_bundles(folder, found)) == expected(10, 1)
    assert reduce(read_bundles(folder, found[:4])) == expected(4, 1)


def test_a_handover_that_fails_says_why(tmp_path, folder, caplog):
    (tmp_path / "out" / buckets_folder("stage")).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / "out" / buckets_folder("stage")).touch()
    store, _ = handed_over(tmp_path, folder, maps=2)
    assert "cannot hand over maps such as 0, 1" in caplog.text and "stage-buckets" in caplog.text
    assert not any(output.bundle for output in store.inventory())


def test_a_job_that_has_ended_gets_no_handover_and_no_complaint(tmp_path, folder, caplog):
    (tmp_path / "out" / WORK_MARK).unlink()
    store, _ = handed_over(tmp_path, folder, maps=2)
    assert not caplog.text
    assert not any(output.bundle for output in store.inventory())


@pytest.mark.parametrize("suffix", ["", ".index"])
def test_no_damage_to_a_bundle_changes_a_result_in_silence(tmp_path, folder, suffix):
    outputs = handed_over(tmp_path, folder, maps=1)[0].inventory()
    [file] = tmp_path.rglob(outputs[0].bundle + suffix)
    whole = file.read_bytes()
    flipped = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in range(len(whole))]
    for data in [*flipped, bytes(len(whole)), whole[:-1], whole[1:], b""]:
        file.write_bytes(data)
        with pytest.raises(Damaged):
            for partition in range(PARTITIONS):
                assert reduce(read_bundles(folder, outputs, partition)) == expected(1, partition)


def test_no_damage_to_a_blob_changes_a_result_in_silence():
    digest = write_map(0, (file := io.BytesIO()).write).digest
    write_map(1, (another := io.BytesIO()).write)
    whole = file.getvalue()
    flipped = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in range(len(whole))]
    for data in [*flipped, bytes(len(whole)), whole[:-1], whole[1:], b"", another.getvalue()]:
        with pytest.raises(Damaged):
            for partition in range(PARTITIONS):
                request = BucketRequest("stage", partition, (0,), (digest,))
                portions = read_buckets(lambda *_, data=data: io.BytesIO(data), request)
                assert reduce(portions) == expected(1, partition)


@pytest.mark.parametrize("damage", [(b"{", b""), (b"job", b"\xff"), (b'"index":1', b'"index":91')])
def test_an_output_whose_label_is_damaged_is_not_found(tmp_path, folder, damage):
    handed_over(tmp_path, folder, maps=2)
    [label] = tmp_path.rglob("*.json")
    label.write_bytes(label.read_bytes().replace(*damage))
    assert handover.find_stored(folder, "stage") == []
