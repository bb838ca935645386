"""Each target is an endless generator, which tries one input and yields how that went."""

import io
import shutil
import tempfile
from collections import Counter, defaultdict, deque
from contextlib import suppress
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import partial
from pathlib import Path
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy
import pandas

from mrkube import kernel
from mrkube.coordinator.committer import Committer
from mrkube.formats.pairs import framing, read_pairs
from mrkube.formats.records import Unreadable
from mrkube.formats.results import read_frames
from mrkube.kernel.nanoseconds import duration, with_nanoseconds
from mrkube.model import Reason
from mrkube.model import job as model
from mrkube.model.attempt import Failure, Preflight
from mrkube.model.messages import Heartbeat, Inventory, TaskRequest, Turn
from mrkube.scheduler import Scheduler, events
from mrkube.storage import folder_at
from tests.commit.test_output import Coordinator, plan
from tests.fuzz.mutation import mutate, mutate_json
from tests.kernel import harness
from tests.kernel.classes import Access, Colour, Frozen, Point, Slotted, Tagged

KEYS = [None, True, 0, -300, 2**70, -(2**70), 1.5, float("inf"), "", "a\0\1é", b"\xff\0" * 9]
KEYS += [date(2020, 2, 29), datetime(1999, 12, 31), datetime(2001, 1, 1, tzinfo=UTC)]
KEYS += [(), ("a", (1, (b"x", -2.5)))]
VALUES = [*KEYS, [1, [2]], {"k": {(1,): None}}, {1, "a"}, Decimal("1.50"), "x" * 200]
VALUES += [datetime(2020, 1, 1, tzinfo=ZoneInfo("Europe/Oslo"))]
# Keys whose original travels beside them, or that go on where another key ends.
RARE = [Decimal("0.10"), with_nanoseconds(datetime(1999, 12, 31), 5), duration(-1), UUID(int=7)]
RARE += [
    time(1, tzinfo=UTC),
    Point(1, "a"),
    Frozen(1, (2,)),
    Colour.RED,
    Access(3),
    frozenset("ab"),
]
OBJECTS = [Counter("aab"), defaultdict(list, a=[1]), deque([1], 3), Slotted(n=1), Tagged([1], "t")]
OBJECTS += [pandas.Timestamp(1, tz="UTC"), numpy.ones((2, 1), "<f2"), numpy.array([None, "a"])]
OBJECTS += [numpy.zeros(2, [("a", "M8[ns]"), ("b", "U2", 2)]), numpy.ma.masked_equal([1, 2], 2)]
PAIRS = list(zip(KEYS * 2, VALUES, strict=False))


def outcome(read, *errors):
    try:
        read()
    except errors:
        return "refused"
    return "read"


def encodings(random):
    keys = list(map(kernel.encode_key, KEYS + RARE))
    values = list(map(kernel.encode_value, RARE + OBJECTS + VALUES))
    decoders = [
        (kernel.decode_key, keys),
        (kernel.decode_value, values),
        (kernel.decode_pairs, [b"".join(values[:-1]), values[3] + values[-1]]),
    ]
    while True:
        for decode, seeds in decoders:
            data = mutate(random.choice(seeds), seeds, random)
            yield outcome(lambda: decode(data), kernel.CorruptData)  # noqa: B023


def runs(random):
    """In memory and through a window on a file, into each way of reading a merge."""
    options = [{}, {"descending": True}, {"sort_values": True}]
    seeds = [run for each in options for run in harness.collect(PAIRS[:16], 1, 600, **each)[0]]
    seeds += [
        run
        for each in options
        for run in harness.collect(zip(RARE, RARE[::-1], strict=True), 1, 600, **each)[0]
    ]
    seeds += harness.collect([(b"key", b"value"), (b"k", None)] * 3)[0]

    def read(places):
        merger = kernel.Merger(places, random.choice([0, 1, 7, 64]))
        groups = kernel.Groups(kernel.Gauge(), merger, random.random() < 0.2)
        match random.randrange(7):
            case 0:
                merger.write_to(len)
            case 1:
                harness.drain(lambda sink: groups.reduce(None, sink))
            case 2:
                harness.drain(lambda sink: groups.fold("first", sink))
            case 3:
                kernel.next_lines(groups)
            case 4:
                groups.reduce(None, kernel.TextWriter(kernel.Gauge(), len, b"\t"))
            case 5:
                groups.reduce(None, kernel.JsonLinesWriter(kernel.Gauge(), len))
            case 6:
                groups.fold("max", kernel.TextWriter(kernel.Gauge(), len, b"\t"))

    with tempfile.TemporaryFile(buffering=0) as file:
        while True:
            data = mutate(random.choice(seeds), seeds, random)
            file.seek(0)
            file.write(data)
            places = [random.choice([data, (file.fileno(), 0, len(data))]), random.choice(seeds)]
            yield outcome(lambda: read(places), kernel.CorruptData, kernel.PairError)  # noqa: B023


def streams(random):
    """A blob, an index's records of it, and the stream that a reduce gets of those."""
    writer = kernel.BlobWriter(1, (file := io.BytesIO()).write)
    for run in b"small", b"large" * 300:
        writer.write(run)
        writer.end_run(0, 1)
    digest, blob = writer.close(), file.getvalue()

    def records_of(data):
        (index := kernel.RunIndex()).add(0, digest, io.BytesIO(data))
        return index.records(0)

    def stream_of(data):
        return b"".join(kernel.stream_of(data, lambda *_: io.BytesIO(blob), 100))

    def receive(data):
        receiver = kernel.Receiver(kernel.Runs(1 << 20, -1))
        receiver.add(data[: (cut := random.randrange(len(data) + 1))])
        receiver.add(data[cut:])
        receiver.close()

    seeds = [blob, records_of(blob), stream_of(records_of(blob))]
    while True:
        for read, seed in zip([records_of, stream_of, receive], seeds, strict=True):
            data = mutate(seed, seeds, random)
            yield outcome(partial(read, data), kernel.CorruptData, ValueError)


def frames(random):
    """Those of the `frames` format, and the framed blocks that one step leaves for the next."""
    written = []
    for kind, pairs in (
        (kernel.FrameWriter, [("k", b"v"), (b"", "é" * 9)]),
        (kernel.PairWriter, PAIRS),
    ):
        writer = kind(kernel.Gauge(), written.append)
        writer.extend(pairs)
        writer.flush()
    with framing((part := io.BytesIO()).write) as take:
        take(written[1])
        take(written[1])
    seeds = [written[0], part.getvalue()]

    def read(data):
        list(read_frames(io.BytesIO(data)))

    def read_blocks(data):
        piece = model.Piece(0, "", "", len(data), "", 0, len(data))
        blocks = read_pairs(io.BytesIO(data), piece, model.Input())
        assert all(block.records == PAIRS for block in blocks)

    while True:
        for reader, seed in zip([read, read_blocks], seeds, strict=True):
            data = mutate(seed, seeds, random)
            yield outcome(lambda: reader(data), Unreadable)  # noqa: B023


def journal(random):
    """A successor opens it and starts a task, in the middle of a run or of publishing."""
    with tempfile.TemporaryDirectory() as folder:
        halfway, publishing, out = (Path(folder, name) for name in ("halfway", "publishing", "out"))
        job = Coordinator(halfway, "job", parts=3).write_parts(2).job
        Coordinator(publishing, "old", parts=4).finish()
        _die_while_publishing(Coordinator(publishing, "job", parts=3).write_parts())
        while True:
            shutil.rmtree(out, ignore_errors=True)
            shutil.copytree(random.choice([halfway, publishing]), out)
            (out / "job").write_text("somebody's own")
            pages = sorted([*out.glob("_mrkube/*/journal-*"), *out.glob("_mrkube/epoch-*/owner")])
            seeds, page = [page.read_bytes() for page in pages], random.choice(pages)
            page.write_bytes(mutate_json(page.read_bytes(), seeds, random))
            yield _take_over(job, out)
            assert (out / "job").read_text() == "somebody's own"


def _die_while_publishing(coordinator):
    def die(source, target):
        raise SystemExit

    coordinator.folder.move = die
    with suppress(SystemExit):
        coordinator.finish()


def _take_over(job, out):
    scheduler = Scheduler()
    scheduler.handle(events.Submitted(job))
    committer = Committer(
        job, lambda: plan(3), folder_at(str(out)), partial(scheduler.statuses.view, job.id)
    )
    event = committer.open(0, Preflight())
    if isinstance(event, events.Closed) and isinstance(event.outcome, Failure):
        assert event.outcome.reason is not Reason.INTERNAL, event.outcome.message
        return "refused"
    beat = Heartbeat("worker", "", "", inventory=Inventory())
    for each in event, beat, TaskRequest(Turn("worker", 0, 0)):
        scheduler.handle(each)
    assert scheduler.statuses.of(job.id)
    return "read"


TARGETS = {target.__name__: target for target in (encodings, runs, streams, frames, journal)}
