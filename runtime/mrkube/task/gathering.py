"""Fills a reduce's inbox: from blobs on this machine, from storage, and from its worker."""

from collections.abc import Iterator
from functools import cache, partial
from itertools import chain

from mrkube import storage
from mrkube.model.attempt import Source
from mrkube.model.messages import BucketRequest
from mrkube.shuffle import index
from mrkube.shuffle.blob_store import open_blob
from mrkube.shuffle.failures import FetchFailed
from mrkube.shuffle.handover import BundleReader
from mrkube.shuffle.inbox import Inbox
from mrkube.task.channel import Deliveries, Start
from mrkube.task.context import Context


def gather(context: Context, start: Start, fetched: Deliveries, inbox: Inbox) -> None:
    sources = context.assignment.sources
    read = ((source.name, data) for source in sources for data in _read(context, start, source))
    for name, data in chain(read, fetched):
        inbox.receive(name, data)
        context.gauge.beat()


def _read(context: Context, start: Start, source: Source) -> Iterator[bytes]:
    """Yields nothing for a remote source, which the worker fetches."""
    request = BucketRequest.of(context.attempt, source)
    if not source.worker:
        bundles = _bundles_in(context.job.output.location)
        yield from bundles.read(source, request, context.assignment.partitions)
    elif folder := start.blob_folders.get(source.worker):
        try:
            yield from index.read_buckets(partial(open_blob, folder), request)
        except index.UNREADABLE as error:
            raise FetchFailed(source, error) from None


@cache
def _bundles_in(location: str) -> BundleReader:
    return BundleReader(storage.folder_at(location))
