"""Time as Kubernetes writes it."""

import time
from datetime import UTC, datetime


def now() -> str:
    return at(time.time())


def at(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def seconds_since(timestamp: str) -> float:
    return (datetime.now(UTC) - datetime.fromisoformat(timestamp)).total_seconds()


def seconds_between(start: str, end: str) -> int:
    return max(
        0, int((datetime.fromisoformat(end) - datetime.fromisoformat(start)).total_seconds())
    )


def seconds_left(start: str | None, allowed: int | None) -> float | None:
    return None if start is None or allowed is None else allowed - seconds_since(start)
