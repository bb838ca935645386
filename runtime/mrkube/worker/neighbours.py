"""The workers whose blobs a slot can read where they lie: its own, and those of a local run."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from mrkube.model.attempt import Source


class Neighbours:
    """Each has a link to its shelf in a folder that they share. A dead one's leads nowhere."""

    def __init__(self, shared: Path, worker: str, shelf: Path) -> None:
        self._shared = shared
        self._own = {worker: str(shelf)}
        with suppress(OSError):  # then the others fetch from it, as from any peer
            self._link_of(worker).symlink_to(shelf)

    def shelves_of(self, sources: Iterable[Source]) -> dict[str, str]:
        links = {source.worker: self._link_of(source.worker) for source in sources}
        return {worker: str(link) for worker, link in links.items() if link.is_dir()} | self._own

    def _link_of(self, worker: str) -> Path:
        return self._shared / f"shelf-{worker}"
