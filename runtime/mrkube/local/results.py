"""A finished job's result, checked against its report."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

from mrkube import storage
from mrkube.commit.result import read_report
from mrkube.formats import csv_parts
from mrkube.formats.records import Unreadable
from mrkube.formats.results import folder_fields, read_part, read_rows
from mrkube.model import JobError, Reason
from mrkube.model.job import SUFFIXES
from mrkube.model.report import PART_NAME, SUCCESS, PartReport


class Result:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = os.fspath(path)
        self._folder = storage.folder_at(self._path)
        if os.path.isfile(path) or not (report := read_report(self._folder, self._path)):
            message = f"{self._path} holds no finished result: it has no {SUCCESS}"
            raise JobError(Reason.INPUT_NOT_FOUND, message)
        self.report = report

    def pairs(self) -> Iterator[tuple[Any, Any]]:
        for part in self.report.parts:
            with self._reading(part):
                yield from read_part(self.open, part, self.report)

    def rows(self) -> Iterator[Any]:
        """The result's rows, as other programs would read them."""
        for part in self.report.parts:
            with self._reading(part):
                yield from read_rows(self.open, part, self.report)

    def csv_lines(self) -> Iterator[bytes]:
        """The lines of all parts, under one header."""
        for at, part in enumerate(self.report.parts):
            with self._reading(part), self.open(part) as file:
                fields, lines = folder_fields(part, self.report), csv_parts.lines_in(file)
                header = next(lines)
                if not at:
                    yield csv_parts.line_of([*csv_parts.values_of(header), *fields])
                end = b"," + csv_parts.line_of(fields.values()) if fields else b"\n"
                yield from (line[:-1] + end for line in lines)

    @contextmanager
    def open(self, part: PartReport) -> Iterator[BinaryIO]:
        """The part's plain bytes, once all of them have passed its checksum."""
        from mrkube.formats import compression

        if not PART_NAME.fullmatch(part.name):
            raise self._damaged(part, "is outside the result")
        try:
            file = self._folder.open(part.name)
        except FileNotFoundError:
            raise self._damaged(part, "is missing") from None
        with file:
            if hashlib.file_digest(file, "sha256").hexdigest() != part.sha256:  # type: ignore[call-overload]
                raise self._damaged(part, "has changed")
            file.seek(0)
            suffix = os.path.splitext(part.name)[1]
            yield compression.decompress(file, suffix) if suffix in SUFFIXES.values() else file

    @contextmanager
    def _reading(self, part: PartReport) -> Iterator[None]:
        try:
            yield
        except Unreadable as error:
            message = f"cannot read {self._path}/{part.name}: {error}"
            raise JobError(Reason.UNFIT_OUTPUT, message) from None

    def _damaged(self, part: PartReport, how: str) -> JobError:
        message = f"{self._path}/{part.name}, which {SUCCESS} vouches for, {how}; run the job again"
        return JobError(Reason.STORAGE_ERROR, message)


def read(output: str | os.PathLike[str]) -> Iterator[tuple[Any, Any]]:
    """Yields a finished job's (key, value) pairs, each part once it has passed its checksum.

    From `text` and `csv` they are strings, and from `frames` bytes.
    """
    return Result(output).pairs()
