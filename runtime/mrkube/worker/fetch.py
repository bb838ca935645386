"""Buckets between machines: fetching them from peers for a reduce, and serving them to peers."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager

import grpc

from mrkube.model.attempt import Attempt, Source
from mrkube.model.messages import BucketRequest, Chunk
from mrkube.rpc.credentials import Credentials
from mrkube.rpc.services import Code, RpcError, ShuffleClient
from mrkube.shuffle import index
from mrkube.shuffle.failures import FetchFailed
from mrkube.shuffle.store import MapOutputStore

PEERS_AT_A_TIME = 3

Deliver = Callable[[Source, bytes], Awaitable[None]]


class Fetcher:
    def __init__(self, store: MapOutputStore, credentials: Credentials | None) -> None:
        self._store = store
        self._credentials = credentials
        self._peers: dict[str, ShuffleClient] = {}  # by worker, kept from one reduce to the next
        self._calls: Counter[ShuffleClient] = Counter()  # that are under way

    async def fetch(self, reduce: Attempt, sources: Sequence[Source], deliver: Deliver) -> None:
        # Each reduce starts at another source, so that they do not all queue at the first.
        first = reduce.index % len(sources)
        waiting = iter([*sources[first:], *sources[:first]])

        async def fetch_some() -> None:
            for source in waiting:
                request = BucketRequest.of(reduce, source)
                async with self._calling(source) as peer, peer.fetch_buckets(request) as chunks:
                    async for chunk in chunks:
                        await deliver(source, chunk.data)

        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(min(PEERS_AT_A_TIME, len(sources))):
                    group.create_task(fetch_some())
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None

    async def disconnect(self) -> None:
        """Closes the channels to all peers, each once its calls have ended."""
        peers, self._peers = self._peers, {}
        for peer in [peer for peer in peers.values() if peer not in self._calls]:
            await peer.close()

    async def serve(
        self, request: BucketRequest, context: grpc.aio.ServicerContext[BucketRequest, Chunk]
    ) -> AsyncIterator[Chunk]:
        """Serves a peer's `FetchBuckets` call."""
        # The request's names go into a path, so only those of a known index may pass.
        if not self._store.has_index(request):
            await context.abort(Code.NOT_FOUND, "the worker has no such index")
        chunks = index.in_chunks(index.read_buckets(self._store.blobs.open, request))
        try:
            while data := await asyncio.to_thread(next, chunks, None):
                yield Chunk(data)
                # Only the last chunk is short, so this saves a trip to a thread.
                if len(data) < index.CHUNK_BYTES:
                    return
        except index.UNREADABLE as error:
            await context.abort(Code.NOT_FOUND, str(error))

    @asynccontextmanager
    async def _calling(self, source: Source) -> AsyncIterator[ShuffleClient]:
        """After a failure, the next call dials anew, since this channel would first back off."""
        if source.worker not in self._peers:
            self._peers[source.worker] = ShuffleClient(source.address, self._credentials)
        self._calls[peer := self._peers[source.worker]] += 1
        try:
            yield peer
        except RpcError as error:
            if self._peers.get(source.worker) is peer:
                del self._peers[source.worker]
            raise FetchFailed(source, error.details()) from None
        finally:
            self._calls -= Counter([peer])
            if peer not in self._calls and self._peers.get(source.worker) is not peer:
                await peer.close()
