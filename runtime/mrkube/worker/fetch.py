"""Brings a reduce its buckets: from this worker, from its peers, and from storage."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator

import grpc

from mrkube import storage
from mrkube.model import Reason
from mrkube.model.attempt import Assignment, Failure, Source
from mrkube.model.job import Job
from mrkube.model.messages import BucketRequest, Chunk
from mrkube.rpc.credentials import Credentials
from mrkube.rpc.services import Code, RpcError, ShuffleClient
from mrkube.shuffle import handover
from mrkube.shuffle.blob import Damaged
from mrkube.shuffle.store import BucketStore

PEERS_AT_A_TIME = 3

Deliver = Callable[[Chunk], Awaitable[None]]


class FetchFailed(Exception):
    def __init__(self, failure: Failure) -> None:
        self.failure = failure


class Fetcher:
    def __init__(self, worker: str, store: BucketStore, credentials: Credentials | None) -> None:
        self._worker = worker
        self._store = store
        self._credentials = credentials

    async def fetch(self, job: Job, assignment: Assignment, deliver: Deliver) -> int:
        """Returns how many of the bytes came from peers."""
        sources, attempt = assignment.sources, assignment.attempt
        # Each reduce starts at another source, so that they do not all queue at the first.
        first = attempt.index % len(sources)
        waiting = iter(sources[first:] + sources[:first])
        from_peers = 0

        async def fetch_some() -> None:
            nonlocal from_peers
            for source in waiting:
                request = BucketRequest.of(attempt, source)
                size = await self._fetch_source(job, source, request, deliver)
                from_peers += size

        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(min(PEERS_AT_A_TIME, len(sources))):
                    group.create_task(fetch_some())
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        return from_peers

    async def serve(
        self, request: BucketRequest, context: grpc.aio.ServicerContext[BucketRequest, Chunk]
    ) -> AsyncIterator[Chunk]:
        """FetchBuckets."""
        try:
            async for chunk in _in_thread(self._store.read(request)):
                yield chunk
        except Damaged as error:
            await context.abort(Code.NOT_FOUND, str(error))

    async def _fetch_source(
        self, job: Job, source: Source, request: BucketRequest, deliver: Deliver
    ) -> int:
        size = 0
        try:
            if source.worker in ("", self._worker):
                async for chunk in _in_thread(self._read_here(job, source, request)):
                    await deliver(chunk)
                return 0
            async with ShuffleClient(source.address, self._credentials) as peer:
                async for chunk in peer.fetch_buckets(request):
                    await deliver(chunk)
                    size += len(chunk.data)
        except Damaged as error:
            if not source.worker:
                raise FetchFailed(error.failure) from None
            raise _unreachable(source, str(error)) from None
        except RpcError as error:
            raise _unreachable(source, error.details()) from None
        return size

    def _read_here(self, job: Job, source: Source, request: BucketRequest) -> Iterator[Chunk]:
        if source.worker:
            return self._store.read(request)
        return handover.read_stored(storage.folder_at(job.output.location), request)


def _unreachable(source: Source, problem: str | None) -> FetchFailed:
    message = f"cannot fetch from the worker {source.worker} at {source.address}: {problem}"
    return FetchFailed(Failure(Reason.FETCH_FAILED, message, unreachable=source.worker))


async def _in_thread(chunks: Iterator[Chunk]) -> AsyncIterator[Chunk]:
    while chunk := await asyncio.to_thread(next, chunks, None):
        yield chunk
