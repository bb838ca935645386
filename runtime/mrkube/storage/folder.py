"""What mrkube needs of the place where a job's output goes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import wraps
from typing import BinaryIO, Concatenate, NamedTuple, ParamSpec, Protocol, TypeVar

from mrkube.storage.retrying import with_retries

P = ParamSpec("P")
T = TypeVar("T")
R = TypeVar("R")
F = TypeVar("F", bound="Folder")


class Fence(NamedTuple):
    """The folder through which an owner writes and deletes, until its successor discards it."""

    name: str  # in a folder that is the owner's alone
    check: Callable[[], None]  # raises if there is a successor


class Folder(Protocol):
    """Names are relative and use `/`. A failure is an `OSError`.

    Only `make` and `move` make folders on the way, so whoever removes a folder stops all other
    writes into it.
    """

    location: str

    def list(self, name: str = "") -> dict[str, int | None]:
        """The names in a folder, if it exists, with the size of each that is no folder."""

    def open(self, name: str) -> BinaryIO: ...

    def modified(self, name: str) -> float:
        """When the file was last written, by the storage's clock."""

    def read_range(self, name: str, start: int, end: int) -> bytes:
        """Reads with one request, so the bytes must be few enough to come before its time-out."""

    def make(self, name: str) -> None:
        """Makes a folder and its parents."""

    def writer(self, name: str) -> AbstractContextManager[BinaryIO]:
        """A file that appears, whole and durable, at the end of the block, or else not at all.

        Its own folder is made if only that is missing.
        """

    def create(self, name: str, data: bytes) -> bool:
        """Makes a folder with this one file in it, in one step, unless there is such a folder."""

    def put(self, name: str, data: bytes, fence: Fence) -> None:
        """Writes a whole file durably, but never after the fence has been discarded."""

    def discard(self, name: str, fence: Fence) -> None:
        """Removes a file or folder, if any, but never after the fence has been discarded."""

    def move(self, source: str, target: str) -> None:
        """The source goes only once the target is whole."""

    def prune(self, name: str) -> None:
        """Removes a folder if it is empty. That needs no fence, since `move` makes it again."""

    def settle(self, sizes: Mapping[str, int]) -> None:
        """Waits until no move to these names by an earlier owner can still take effect.

        The sources of those moves must be gone already.
        """

    def remove(self, name: str) -> None:
        """Removes a folder with all that is in it, and then its parent if that is left empty."""

    def delete(self, files: Sequence[str]) -> None:
        """Deletes without a fence, so it suits only files whose loss does no harm."""

    def sync(self, folders: Iterable[str] = ()) -> None:
        """Makes the moves and removals durable, at the top level and in these folders."""

    def map(self, action: Callable[[T], R], items: Iterable[T]) -> Sequence[R]:
        """Applies the action to each item, to as many at a time as suits this storage."""


def retried(method: Callable[Concatenate[F, P], R]) -> Callable[Concatenate[F, P], R]:
    """Retries a file system's operation for as long as its error may be temporary."""

    @wraps(method)
    def repeating(folder: F, /, *arguments: P.args, **keywords: P.kwargs) -> R:
        return with_retries(folder.location, lambda: method(folder, *arguments, **keywords))

    return repeating


def read(folder: Folder, name: str) -> bytes | None:
    def read_once() -> bytes:
        with folder.open(name) as file:
            return file.read()

    try:
        return with_retries(folder.location, read_once)
    except FileNotFoundError:
        return None
