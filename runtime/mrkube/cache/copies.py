"""A cache's copies of files. Each name ends in the checksum of its contents."""

import hashlib
import re
from collections.abc import Iterator
from functools import partial
from typing import BinaryIO, Literal

from mrkube.model import JobError
from mrkube.storage import Folder

Kind = Literal["map", "part", "side", "record"]
NAME = re.compile(r"[\w-]+\.[0-9]+\.(map|part|side|record)\.[0-9a-f]{64}", re.ASCII)
# A bucket without credentials raises `JobError`.
FAULTS = OSError, JobError

_BLOCK_BYTES = 4 << 20


class Damaged(Exception):
    """A copy is gone, cannot be read, or is not what was written."""


def save(
    cache: Folder,
    home: str,
    step: str,
    round: int,
    kind: Kind,
    sha256: str,
    blocks: Iterator[bytes],
) -> str:
    """Returns the copy's name. It appears whole, or not at all."""
    name = f"{home}/{step}.{round}.{kind}.{sha256}"
    with cache.writer(name) as file:
        for block in blocks:
            file.write(block)
    return name


def fetch(cache: Folder, copy: str) -> Iterator[bytes]:
    """Yields the copy's blocks. A wrong checksum raises `Damaged` only after the last one."""
    checksum = hashlib.sha256()
    try:
        with cache.open(copy) as file:
            for block in blocks_of(file):
                checksum.update(block)
                yield block
    except FAULTS as error:
        raise Damaged from error
    if not copy.endswith(checksum.hexdigest()):
        raise Damaged


def blocks_of(file: BinaryIO) -> Iterator[bytes]:
    return iter(partial(file.read, _BLOCK_BYTES), b"")
