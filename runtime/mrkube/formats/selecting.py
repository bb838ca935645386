"""Gives rows the fields that their folders stand for, and applies an input's `select`."""

from collections.abc import Sequence
from typing import Any

from mrkube.formats.records import Batch, Block


def with_columns(
    records: Block | Batch, fields: dict[str, Any], select: Sequence[str]
) -> Block | Batch:
    """Adds the fields that the file's folders stand for, and then keeps only the selected."""
    if isinstance(records, Batch):
        from mrkube.formats.batches import with_constants

        return with_constants(records, fields, select)
    for at, row in enumerate(records.records):
        if type(row) is dict:
            row.update(fields)
            if select:
                records.records[at] = {name: row[name] for name in select if name in row}
    return records


def has_value(records: Block | Batch, field: str) -> bool:
    rows = records.records
    if isinstance(records, Batch):
        return bool(records.records[field].null_count < len(rows))
    return any(type(row) is dict and row.get(field) is not None for row in rows)
