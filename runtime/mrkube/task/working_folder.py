"""The folder in which a slot's tasks run, with the job's files and links to its side inputs."""

import hashlib
import importlib
import os
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path, PurePosixPath

from msgspec.structs import replace

from mrkube.model import JobError, Reason
from mrkube.model.files import texts_and_binaries
from mrkube.model.job import Job, SideInput
from mrkube.processes import PROGRAM_FOLDER
from mrkube.task.side_inputs import Copy, folder_for, provide


class WorkingFolder:
    def __init__(
        self, job: Job, path: Path, side_inputs: Sequence[SideInput], beat: Callable[[], None]
    ) -> None:
        """The parent of `path` is shared with the worker's other slots."""
        self.path = path
        self.side_inputs = side_inputs
        shared = folder_for(job.id, path.parent)
        copies = {each: provide(each, shared, beat) for each in side_inputs}
        # This copy of the job also has the files of `include` that were not packed into the
        # manifest.
        self.job = _with_included(job, {s.name: copies[s] for s in side_inputs if s.is_code})
        self._copies = {each.name: copies[each] for each in side_inputs if not each.is_code}
        self._digests = {name: copy.digest for name, copy in self._copies.items()}
        self.files = self._write_files()
        self._links = {name: _link(path / name, copy.path) for name, copy in self._copies.items()}
        self._sees_use = bool(self._links) and _notes_use_of_links(path)
        self.top_names = {name.partition("/")[0] for name in self._digests}
        # A program runs in a folder of links, which stand for the same files.
        spellings = "|".join(re.escape(str(each)) for each in (path, path.resolve()))
        self._inside = re.compile(rf"(?s)(?:{spellings})(?:/{PROGRAM_FOLDER}[^/]*)?(?:/(.*))?")
        sys.path.insert(0, str(path))
        importlib.invalidate_caches()

    def name_of(self, path: str) -> str | None:
        """What an absolute path is called here, if it is in this folder or is the folder."""
        found = self._inside.fullmatch(path)
        return (found[1] or "") if found else None

    def contents_of(self, name: str) -> str | list[str]:
        """A file's digest or a folder's names, as the job gave them, whatever its code changed."""
        if name in self._digests:
            return self._digests[name]
        start = f"{name}/" if name else ""
        inside = (each.removeprefix(start) for each in self._digests if each.startswith(start))
        return sorted({each.partition("/")[0] for each in inside})

    def data_names(self) -> list[str]:
        """The names of the side inputs, and of the files that are not modules."""
        return sorted(self._digests.keys() - {name for name in self.files if name.endswith(".py")})

    def folders(self) -> dict[str, str]:
        """The paths of the job's folders, by their names. None of the paths follows a link."""
        folders = {"": str(self.path)}
        for name in self._digests:
            folders |= {str(up): str(self.path / up) for up in PurePosixPath(name).parents[:-1]}
        for name, copy in self._copies.items():
            inner = {os.path.dirname(path) for path in copy.stamps if path != copy.path}
            folders |= {name + folder.removeprefix(copy.path): folder for folder in inner}
        return folders

    def used_side_inputs(self) -> list[str]:
        """Following a link sets its access time, so this sees use by any library or program."""
        links = self._links
        return [n for n in links if not self._sees_use or (self.path / n).lstat().st_atime_ns]

    def expect_side_inputs_intact(self) -> None:
        for name, copy in self._copies.items():
            link = self.path / name
            is_linked = link.is_symlink() and link.lstat().st_ino == self._links[name]
            if not (is_linked and copy.is_intact()):
                message = f"the side input {name} is read-only, but a task has changed its copy"
                raise JobError(Reason.USER_ERROR, f"{message}; work on a copy of your own")

    def _write_files(self) -> list[str]:
        texts = {name: text.encode() for name, text in self.job.files.items()}
        for name, data in (files := texts | self.job.binary_files).items():
            path = self.path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
            if data.startswith(b"#!") or name not in texts:
                path.chmod(0o755)
            self._digests[name] = hashlib.sha256(data).hexdigest()
        return list(files)


def _with_included(job: Job, copies: dict[str, Copy]) -> Job:
    texts, binaries = texts_and_binaries(
        {
            name + path.removeprefix(copy.path): Path(path).read_bytes()
            for name, copy in copies.items()
            for path in copy.stamps
        }
    )
    return replace(job, files=job.files | texts, binary_files=job.binary_files | binaries)


def _link(path: Path, target: str) -> int:
    """Makes a link that has never been followed, and returns its inode."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)
    os.utime(path, ns=(0, 0), follow_symlinks=False)
    return path.lstat().st_ino


def _notes_use_of_links(folder: Path) -> bool:
    """Whether following a link sets its access time. With `noatime`, for one, it does not."""
    _link(probe := folder / ".mrkube-probe", ".")
    probe.stat()
    is_noted = bool(probe.lstat().st_atime_ns)
    probe.unlink()
    return is_noted
