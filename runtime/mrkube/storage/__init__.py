"""Where input comes from and output goes."""

from mrkube.storage.folder import Folder, read
from mrkube.storage.local import LocalFolder
from mrkube.storage.local_files import LocalFiles
from mrkube.storage.patterns import File

__all__ = ["File", "Folder", "files_at", "folder_at", "read"]


def folder_at(location: str) -> Folder:
    return LocalFolder(location)


def files_at(location: str) -> LocalFiles:
    return LocalFiles()
