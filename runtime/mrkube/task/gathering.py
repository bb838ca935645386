"""Fills a reduce's inbox: from blobs on this machine, from storage, and from its worker."""

from collections.abc import Iterable, Iterator
from functools import cache, partial
from itertools import chain

from mrkube import storage
from mrkube.model.attempt import Source
from mrkube.model.messages import BucketRequest, Chunk
from mrkube.shuffle.blob import Damaged, Portion, Withheld, unpack
from mrkube.shuffle.blob_store import open_blob
from mrkube.shuffle.handover import BundleReader
from mrkube.shuffle.inbox import Inbox
from mrkube.shuffle.store import read_held
from mrkube.task.channel import Start
from mrkube.task.context import Context


def gather(context: Context, start: Start, fetched: Iterable[Chunk], inbox: Inbox) -> int:
    """Returns how many of the bytes other workers held."""

    def receive(portions: Iterable[Portion]) -> int:
        before = inbox.size
        for portion in portions:
            inbox.receive(*portion)
            context.gauge.beat()
        return inbox.size - before

    from_peers = 0
    for source in context.assignment.sources:
        request = BucketRequest.of(context.attempt, source)
        if not source.worker:
            bundles = _bundles_in(context.job.output.location)
            receive(bundles.read(source.address, request, context.assignment.partitions))
        elif folder := start.blob_folders.get(source.worker):
            size = receive(_from_folder(folder, source, request))
            from_peers += size if source.worker != start.worker else 0
    return from_peers + receive(chain.from_iterable(map(unpack, fetched)))


@cache
def _bundles_in(location: str) -> BundleReader:
    return BundleReader(storage.folder_at(location))


def _from_folder(folder: str, source: Source, request: BucketRequest) -> Iterator[Portion]:
    try:
        yield from read_held(partial(open_blob, folder), request)
    except Damaged as error:
        raise Withheld(source, error) from None
