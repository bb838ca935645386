"""A file's columns of scalars, with what their writer has noted about the times in them."""

from base64 import b64decode
from collections.abc import Iterator
from typing import Any, NamedTuple

from mrkube.formats.arrow import pyarrow


class Leaf(NamedTuple):
    stored_as: str = ""  # INT96, UUID or INTERVAL, of which pyarrow's type says too little
    is_from_arrow: bool = False
    unit: str | None = None  # of the times from which Arrow made this INT96, if the file tells
    is_julian: bool = False  # whether its days before the reform of 1582 are the Julian calendar's


def leaves_of(metadata: Any) -> list[Leaf]:
    notes = metadata.metadata or {}
    columns = list(metadata.schema)
    is_from_arrow = (metadata.created_by or "").startswith("parquet-cpp")
    units: list[str | None] = []
    has_int96 = any(column.physical_type == "INT96" for column in columns)
    if has_int96 and is_from_arrow and b"ARROW:schema" in notes:
        schema = pyarrow.ipc.read_schema(pyarrow.py_buffer(b64decode(notes[b"ARROW:schema"])))
        units = list(_units(pyarrow.struct(schema)))
    if len(units) != len(columns):
        units = [None] * len(columns)
    return [
        Leaf(_stored_as(column), is_from_arrow, unit, _is_julian(column, notes))
        for column, unit in zip(columns, units, strict=True)
    ]


def _stored_as(column: Any) -> str:
    types = {column.physical_type, column.logical_type.type, column.converted_type}
    return next((name for name in ("INT96", "UUID", "INTERVAL") if name in types), "")


def _units(kind: Any) -> Iterator[str | None]:
    if pyarrow.types.is_dictionary(kind):
        yield from _units(kind.value_type)
    elif isinstance(kind, pyarrow.BaseExtensionType):
        yield from _units(kind.storage_type)
    elif kind.num_fields:
        for at in range(kind.num_fields):
            yield from _units(kind.field(at).type)
    else:
        yield getattr(kind, "unit", None)


def _is_julian(column: Any, notes: dict[bytes, bytes]) -> bool:
    """Spark 2 always used that calendar. Later versions do if asked to, and leave a note."""
    if not (version := notes.get(b"org.apache.spark.version")):
        return False
    if column.physical_type == "INT96":
        return version.startswith((b"2.", b"3.0.")) or b"org.apache.spark.legacyINT96" in notes
    if column.converted_type == "NONE":  # TIMESTAMP_NTZ is always Gregorian.
        return False
    return version.startswith(b"2.") or b"org.apache.spark.legacyDateTime" in notes
