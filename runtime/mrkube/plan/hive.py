"""Columns that a writer has put in folders' names, as in `country=DE/year=2024/`."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from posixpath import basename

import msgspec

from mrkube import storage
from mrkube.formats import hive
from mrkube.formats.columns import Row
from mrkube.model.job import ROW_FORMATS
from mrkube.model.paths import is_web
from mrkube.model.report import PART_NAME, SUCCESS, Report
from mrkube.storage import File


def folder_columns(files: Sequence[File], format: str) -> dict[str, str]:
    """By folder, the columns that its rows get, encoded. It is empty if there are none."""
    columns = _guessed(file.path for file in files) if format == "parquet" else {}
    for folder, fields in _reported(files, format) if format in ROW_FORMATS else ():
        columns[folder] = columns.get(folder, {}) | fields
    return {folder: hive.encode_fields(fields) for folder, fields in columns.items() if fields}


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def _reported(files: Sequence[File], format: str) -> Iterator[tuple[str, Row]]:
    """The report of a result with `partitionBy` has the types of its folders' fields."""
    types_at = cache(lambda root: _field_types(root, format))
    parts = (file for file in files if PART_NAME.fullmatch(basename(file.location)))
    for folder, location in {folder_of(f.path): folder_of(f.location) for f in parts}.items():
        root = location
        while "=" in basename(root) and not is_web(root):
            if types := types_at(root := folder_of(root)):
                with suppress(ValueError):  # Then the folder is not the result's.
                    yield folder, hive.fields_in(location.removeprefix(root), types)
                break


def _field_types(root: str, format: str) -> dict[str, str]:
    """Other programs have a `_SUCCESS` too, and a job may have no right to look above its input."""
    with suppress(msgspec.DecodeError, UnicodeDecodeError, PermissionError, IsADirectoryError):
        data = storage.read(storage.folder_at(root), SUCCESS)
        report = msgspec.json.decode(data or b"", type=Report)
        if report.format == format:
            return report.partition_by
    return {}


def _guessed(paths: Iterable[str]) -> dict[str, Row]:
    """Each folder gets all of the input's columns."""
    folders = {folder: hive.texts_in(folder) for folder in dict.fromkeys(map(folder_of, paths))}
    names = dict.fromkeys(name for texts in folders.values() for name in texts)
    values = {
        name: _values({text for texts in folders.values() if (text := texts.get(name)) is not None})
        for name in names
    }
    return {
        folder: {name: values[name].get(texts.get(name)) for name in names}
        for folder, texts in folders.items()
    }


def _values(texts: set[str]) -> dict[str | None, int | str]:
    """The value of each text. All stay strings if two, such as 7 and 07, would be one number."""
    texts = texts - {hive.NULL}
    numbers = hive.guess_numbers(texts)
    are_numbers = len(set(numbers.values())) == len(texts)
    return {text: numbers[text] if are_numbers else text for text in texts}
