"""The two services of `mrkube.proto`, for those who call them and those who serve them."""

import asyncio
from collections.abc import AsyncIterable, AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any, Self

import grpc
from google.protobuf.descriptor_pb2 import MethodDescriptorProto

from mrkube.model import JobError, Reason, messages
from mrkube.model.errors import Unreachable
from mrkube.model.messages import (
    BucketRequest,
    Chunk,
    Failed,
    Finished,
    Heartbeat,
    JobId,
    JobStatus,
    Orders,
    Poll,
    Receipt,
    Submission,
    TaskReply,
    TaskRequest,
)
from mrkube.rpc import schema, transport, wire
from mrkube.rpc.credentials import Credentials

RpcError = grpc.aio.AioRpcError
Code = grpc.StatusCode

# How long GetTask waits for a task before it answers that there is none.
LONG_POLL_SECONDS = 20
_INTERRUPTION_SECONDS = 3
_CALL_SECONDS = 30


def _shape(method: MethodDescriptorProto) -> str:
    streams = method.client_streaming, method.server_streaming
    return "_".join("stream" if streaming else "unary" for streaming in streams)


def _decoder(full_name: str) -> Callable[[bytes], Any]:
    return wire.decoder(getattr(messages, full_name.rpartition(".")[2]))


def handler(service: str, **methods: Any) -> grpc.GenericRpcHandler:
    """Serves each of the service's methods with the function that is given under its name."""
    return grpc.method_handlers_generic_handler(
        f"{schema.PACKAGE}.{service}",
        {
            method.name: getattr(grpc, f"{_shape(method)}_rpc_method_handler")(
                methods[method.name],
                _decoder(method.input_type),
                wire.encode,
            )
            for method in schema.SERVICES[service].method
        },
    )


def _calls(service: str, channel: Any) -> dict[str, Any]:
    return {
        method.name: getattr(channel, _shape(method))(
            f"/{schema.PACKAGE}.{service}/{method.name}",
            wire.encode,
            _decoder(method.output_type),
        )
        for method in schema.SERVICES[service].method
    }


class JobsClient:
    """Submits and polls jobs, for callers with no event loop. A refusal is a `JobError`."""

    def __init__(self, address: str, credentials: Credentials | None) -> None:
        self._address = address
        self._credentials = credentials
        self._channel: grpc.Channel | None = None

    def submit_job(self, submission: Submission) -> str:
        job: JobId = self._call("SubmitJob", submission, _CALL_SECONDS)
        return job.id

    def poll_job(self, job: str, wait_seconds: float = 0, with_report: bool = False) -> JobStatus:
        poll = Poll(job, wait_seconds, with_report)
        status: JobStatus = self._call("PollJob", poll, wait_seconds + _CALL_SECONDS)
        return status

    def tell_of_interruption(self, job: str) -> None:
        self._call("PollJob", Poll(job, is_interrupted=True), _INTERRUPTION_SECONDS)

    def cancel_job(self, job: str, wait_seconds: float) -> JobStatus:
        poll = Poll(job, wait_seconds)
        status: JobStatus = self._call("CancelJob", poll, wait_seconds + _CALL_SECONDS)
        return status

    def snapshot(self, job: str) -> bytes:
        status: JobStatus = self._call("PollJob", Poll(job, with_snapshot=True), _CALL_SECONDS)
        return status.snapshot

    def close(self) -> None:
        """The next call will dial anew."""
        if self._channel:
            self._channel.close()
            self._channel = None

    def _call(self, method: str, request: Submission | Poll, timeout: float) -> Any:
        self._channel = self._channel or transport.dial(self._address, self._credentials, grpc)
        try:
            return _calls("Coordinator", self._channel)[method](request, timeout=timeout)
        except grpc.RpcError as error:
            self.close()
            if error.code() in (Code.INVALID_ARGUMENT, Code.NOT_FOUND):
                raise JobError(Reason.INVALID_JOB, str(error.details())) from None
            # gRPC's words for a fault in a handler, or in encoding a message, which would recur.
            if str(error.details()).startswith(("Unexpected <class", "Exception ")):
                raise JobError(Reason.INTERNAL, str(error.details())) from None
            message = f"no coordinator with these credentials answers at {self._address}"
            raise Unreachable(f"{message}: {error.details()}") from None


class _Client:
    def __init__(self, service: str, channel: grpc.aio.Channel) -> None:
        self._channel = channel
        self._calls = _calls(service, self._channel)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._channel.close()


class CoordinatorClient(_Client):
    """Use it in `async with`, and make a new one after an `RpcError`."""

    def __init__(self, address: str, credentials: Credentials | None) -> None:
        # For a moment, a Service still leads to a pod that is gone. Better to try again than wait.
        super().__init__("Coordinator", transport.dial(address, credentials, connect_seconds=2))
        self._finishing: dict[int, Any] = {}  # a stream for each slot

    async def poll_job(self, job: str, wait_seconds: float, least: int, most: int) -> JobStatus:
        poll = Poll(job, wait_seconds, least_workers=least, most_workers=most)
        status: JobStatus = await self._calls["PollJob"](poll, timeout=wait_seconds + _CALL_SECONDS)
        return status

    def heartbeat(self, beats: AsyncIterator[Heartbeat]) -> AsyncIterable[Orders]:
        orders: AsyncIterable[Orders] = self._calls["Heartbeat"](beats)
        return orders

    async def get_task(self, request: TaskRequest) -> TaskReply:
        reply: TaskReply = await self._calls["GetTask"](
            request, timeout=LONG_POLL_SECONDS + _CALL_SECONDS
        )
        return reply

    async def report(self, outcome: Finished | Failed) -> Receipt:
        if isinstance(outcome, Finished):
            return await self._finish_task(outcome)
        receipt: Receipt = await self._calls["FailTask"](outcome, timeout=_CALL_SECONDS)
        return receipt

    async def _finish_task(self, finished: Finished) -> Receipt:
        slot = finished.running.turn.slot
        if slot not in self._finishing:
            self._finishing[slot] = self._calls["FinishTask"]()
        with suppress(asyncio.InvalidStateError):  # the stream has ended, and reading tells why
            await self._finishing[slot].write(finished)
        receipt = await self._finishing[slot].read()
        if not isinstance(receipt, Receipt):
            raise RpcError(Code.UNAVAILABLE, details="the coordinator hung up")
        return receipt


class ShuffleClient(_Client):
    def __init__(self, address: str, credentials: Credentials | None) -> None:
        super().__init__("Shuffle", transport.dial(address, credentials, connect_seconds=5))

    @asynccontextmanager
    async def fetch_buckets(self, request: BucketRequest) -> AsyncIterator[AsyncIterable[Chunk]]:
        call = self._calls["FetchBuckets"](request)
        try:
            yield call
        finally:
            call.cancel()  # The channel stays, and so would a call that nobody reads to its end.
