"""Files and folders through a stream, for both ends of `mrkube cp`.

The pod is given this file's text to run, so it needs nothing but the standard library, and works
with any version of mrkube's image.
"""

import glob
import os
import shutil
import sys
import tarfile
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

_BYTES = 1 << 20


def expand(patterns: Sequence[str]) -> list[str]:
    """A name that exists is never taken for a glob."""
    found = []
    for pattern in patterns:
        if not (paths := [pattern] if os.path.exists(pattern) else sorted(glob.glob(pattern))):
            raise FileNotFoundError(f"there is no file or folder {pattern}")
        found += paths
    return found


def send(sources: Sequence[str], stream: Any) -> None:
    """Each goes under its last name. Links are followed: the other side lacks their targets."""
    with tarfile.open(fileobj=stream, mode="w|", bufsize=_BYTES, dereference=True) as archive:
        archive.copybufsize = _BYTES  # type: ignore[attr-defined]
        for source in sources:
            name = os.path.basename(source.rstrip("/"))
            archive.add(source, "." if name in ("", "..") else name, filter=_only_files_and_folders)


def receive(stream: Any, destination: str, is_folder: bool) -> None:
    """As `cp -R` would. A file appears whole, so a job never reads half of one."""
    is_folder = is_folder or os.path.isdir(destination)
    written = set()
    with tarfile.open(fileobj=stream, mode="r|", bufsize=tarfile.RECORDSIZE) as archive:
        for member in archive:
            parts = member.name.split("/")
            if ".." in parts or not parts[0] or not (member.isdir() or member.isfile()):
                raise OSError(f"{member.name!r} is no file or folder inside {destination}")
            path = os.path.join(destination, *parts[0 if is_folder else 1 :])
            if contents := archive.extractfile(member):
                if (name := os.path.normpath(path)) in written:
                    raise OSError(f"two of the sources would both become {path}")
                written.add(name)
                _write(contents, path, member.mode)
            else:
                os.makedirs(path, exist_ok=True)


def _only_files_and_folders(member: tarfile.TarInfo) -> tarfile.TarInfo:
    if not (member.isfile() or member.isdir()):
        raise OSError(f"{member.name} is neither a file nor a folder")
    return member


def _write(contents: Any, path: str, mode: int) -> None:
    folder = os.path.dirname(path) or "."
    draft = os.path.join(folder, f".mrkube-cp-{os.urandom(8).hex()}")
    try:
        os.makedirs(folder, exist_ok=True)
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT, 0o600 | mode & 0o777), "wb") as file:
            shutil.copyfileobj(contents, file, _BYTES)
        os.replace(draft, path)
    except OSError as error:
        raise OSError(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        with suppress(OSError):
            os.remove(draft)


def _main(action: str, *paths: str) -> None:
    try:
        if action == "send":
            send(expand(paths), sys.stdout.buffer)
        else:
            receive(sys.stdin.buffer, paths[0], is_folder=action == "receive-into")
    except (OSError, tarfile.TarError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    _main(*sys.argv[1:])
