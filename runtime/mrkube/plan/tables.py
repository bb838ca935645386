"""Finds Parquet files that belong to a table, whose log alone tells which of their rows count."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from mrkube import storage
from mrkube.model import JobError, Reason
from mrkube.storage import File

_LOGS = {"_delta_log": "a Delta Lake", ".hoodie": "a Hudi"}
_DANGER = "whose files also hold rows that have been deleted or replaced"


class Tables:
    def __init__(self) -> None:
        self.warnings: list[str] = []
        self._tables: dict[str, str | None] = {}  # for each folder that has been looked at

    def check(self, pattern: str, files: Iterable[File], source: storage.Files) -> None:
        """Files that are named one by one may be those that the table's own library has listed."""
        for file in files:
            if not (table := self._table_of(file.location.rpartition("/")[0], source)):
                continue
            if file.path != pattern:
                raise JobError(
                    Reason.INVALID_JOB,
                    f"the input {pattern} is in {table}, {_DANGER}; mrkube does not read its log,"
                    " so export the table as plain Parquet, or name its current files one by one",
                )
            warning = f"the input names files of {table}, {_DANGER}; mrkube reads all their rows"
            if warning not in self.warnings:
                self.warnings.append(warning)

    def _table_of(self, folder: str, source: storage.Files) -> str | None:
        if not folder or folder.endswith("/"):  # Nothing lies above a bucket, as in s3:/.
            return None
        if folder not in self._tables:
            here = next(_tables_at(folder, source), None)
            self._tables[folder] = here or self._table_of(folder.rpartition("/")[0], source)
        return self._tables[folder]


def _tables_at(folder: str, source: storage.Files) -> Iterator[str]:
    # Credentials that can read the input may not be allowed to list the folders above it.
    with suppress(PermissionError):
        for log, kind in _LOGS.items():
            if source.has_folder(f"{folder}/{log}"):
                yield f"{kind} table at {folder}"
        if source.has_folder(f"{folder}/metadata") and any(
            ".metadata.json" in name for name in storage.folder_at(folder).list("metadata")
        ):
            yield f"an Iceberg table at {folder}"
