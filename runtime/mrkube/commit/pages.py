"""The saved status page. A `_report.html` beside a `_SUCCESS` always describes that result."""

from mrkube.commit.ownership import Ownership
from mrkube.model.report import FAILED_PAGE, PAGE, PAGE_MARK, SUCCESS
from mrkube.storage import Folder


def save(ownership: Ownership, page: bytes, succeeded: bool) -> str | None:
    """Returns the page's name, unless a file that mrkube did not write has it."""
    present = ownership.folder.list()
    name = FAILED_PAGE if SUCCESS in present and not succeeded else PAGE
    if name in present and not _is_ours(ownership.folder, name):
        return None
    ownership.put(name, page)
    if name == PAGE and FAILED_PAGE in present and _is_ours(ownership.folder, FAILED_PAGE):
        ownership.discard(FAILED_PAGE)
    return name


def discard(ownership: Ownership) -> None:
    for name in PAGE, FAILED_PAGE:
        if _is_ours(ownership.folder, name):
            ownership.discard(name)


def _is_ours(folder: Folder, name: str) -> bool:
    try:
        with folder.open(name) as file:
            return file.read(len(PAGE_MARK)) == PAGE_MARK
    except (FileNotFoundError, IsADirectoryError, PermissionError):
        return False
