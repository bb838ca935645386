"""Channels and servers: mutual TLS over TCP, or a Unix socket in a private folder."""

import asyncio
import os
from types import ModuleType
from typing import Any

import grpc

from mrkube.model import JobError, Reason
from mrkube.rpc.credentials import SERVER_NAME, Credentials

_UNWIND_SECONDS = 2
_SOCKET_SECONDS = 0.004
_OPTIONS = [
    ("grpc.max_receive_message_length", 256 << 20),
    # These notice a frozen or vanished peer within ten seconds. That needs the ping time-out too.
    ("grpc.keepalive_time_ms", 3000),
    ("grpc.keepalive_timeout_ms", 7000),
    ("grpc.http2.ping_timeout_ms", 7000),
    ("grpc.http2.max_pings_without_data", 0),
]
_CHANNEL_OPTIONS = [
    *_OPTIONS,
    ("grpc.enable_http_proxy", 0),  # http_proxy would capture even loopback
    ("grpc.use_local_subchannel_pool", 1),  # a new channel must not inherit an old one's back-off
]
_SERVER_OPTIONS = [
    *_OPTIONS,
    ("grpc.so_reuseport", 0),  # two servers would share a port in silence
    ("grpc.http2.max_ping_strikes", 0),
]


def dial(
    address: str,
    credentials: Credentials | None,
    api: ModuleType = grpc.aio,
    connect_seconds: int = 20,
) -> Any:
    """Replace the channel once it fails: only a new one sees at once that a name has moved."""
    options = [*_CHANNEL_OPTIONS, ("grpc.min_reconnect_backoff_ms", 1000 * connect_seconds)]
    if credentials is None:
        return api.insecure_channel(_unix_socket(address), options)
    certificate, key = credentials
    return api.secure_channel(
        address,
        grpc.ssl_channel_credentials(certificate, key, certificate),
        [*options, ("grpc.ssl_target_name_override", SERVER_NAME)],
    )


def bind(
    service: grpc.GenericRpcHandler, address: str, credentials: Credentials | None
) -> tuple[grpc.aio.Server, int]:
    """A server that has yet to be started, and its port."""
    server = grpc.aio.server(handlers=[service], options=_SERVER_OPTIONS)
    try:
        if credentials is None:
            port = server.add_insecure_port(_unix_socket(address))
        else:
            certificate, key = credentials
            tls = grpc.ssl_server_credentials([(key, certificate)], certificate, True)
            port = server.add_secure_port(address, tls)
    except RuntimeError:
        message = f"cannot listen on {address}: it is in use, or not this host's, or not HOST:PORT"
        raise JobError(Reason.INVALID_JOB, message) from None
    return server, port


async def stop(server: grpc.aio.Server, grace_seconds: float | None = None) -> None:
    """Call this as the process ends, when the server's calls are the only other tasks left."""
    await server.stop(grace_seconds)
    # Its calls have yet to unwind, and gRPC prints tracebacks for each that asyncio.run cancels.
    if calls := asyncio.all_tasks() - {asyncio.current_task()}:
        await asyncio.wait(calls, timeout=_UNWIND_SECONDS)


async def wait_for_socket(address: str) -> None:
    """Dialling in vain would take CPU from a server on this machine while it starts."""
    while address.startswith("unix:") and not os.path.exists(address.removeprefix("unix:")):  # noqa: ASYNC110, ASYNC240
        await asyncio.sleep(_SOCKET_SECONDS)


def with_port(address: str, port: int) -> str:
    """Fills in the port that the system chose, if the address left the choice to it."""
    return f"{address.removesuffix('0')}{port}" if address.endswith(":0") else address


def _unix_socket(address: str) -> str:
    if not address.startswith("unix:"):
        raise JobError(Reason.INVALID_JOB, f"a connection to {address} needs --credentials")
    return address
