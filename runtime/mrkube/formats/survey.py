"""What an output must know of all its rows before it writes the first.

The tasks that make the rows each note their findings, and those that write them merge the notes.
"""

import json
from base64 import b64encode
from collections.abc import Iterable
from itertools import chain
from typing import Any

from mrkube.formats import hive
from mrkube.formats.blocks import is_table, pairs_in, table_in
from mrkube.formats.columns import MAX_COLUMNS, NULL, Columns, Pair, Row, Shape, row_of
from mrkube.kernel import brief, plain_form
from mrkube.model import JobError, Reason
from mrkube.model.job import Survey

MAX_FOLDERS = 100_000
NO_TYPE = "NoneType"  # of a field that is None in all rows


class Findings:
    def __init__(self, notes: Iterable[bytes] = ()) -> None:
        self.names: dict[str, None] = {}  # of the columns, in the order in which they were met
        self.field_types: dict[str, str] = {}  # of those fields in `partitionBy` that a row has
        # The Arrow schemas of the tables, encoded. The empty string stands for plain pairs.
        self.schemas: dict[str, None] = {}
        # The schema of the first table without rows. It counts only if there are no rows at all,
        # since pandas gives an empty column the type float.
        self.empty_schema = ""
        self._columns = Columns()
        for names, field_types, shapes, schemas, empty_schema in map(json.loads, notes):
            self.empty_schema = self.empty_schema or empty_schema
            self.schemas |= dict.fromkeys(schemas)
            self._fit_names(names)
            for field, name in field_types.items():
                self._fit_field(field, name)
            self._columns.fit_shapes(shapes)

    @property
    def shapes(self) -> dict[str, Shape]:
        return self._columns.shapes

    @property
    def notes(self) -> tuple[bytes, ...]:
        found = (
            list(self.names),
            self.field_types,
            self.shapes,
            list(self.schemas),
            self.empty_schema,
        )
        return (json.dumps(found).encode(),) if any(found) else ()

    def _fit_names(self, names: Iterable[Any]) -> None:
        for name in dict.fromkeys(names):
            if type(name) is not str:
                raise _unfit_header(f"the name {brief(name)} is no string", "give fields names")
            self.names[name] = None
        if len(self.names) > MAX_COLUMNS:
            raise _unfit_header(f"it has more than {MAX_COLUMNS:,} columns", "give the pairs a key")

    def _fit_field(self, field: str, name: str) -> None:
        known = self.field_types.setdefault(field, name)
        if known == NO_TYPE:
            self.field_types[field] = name
        elif name not in (known, NO_TYPE):
            problem = f"{field!r} has both {known} and {name}, which folders do not tell apart"
            raise hive.unfit(problem, "give the field one type")


class Surveyor(Findings):
    """Makes one task's findings."""

    def __init__(self, survey: Survey) -> None:
        super().__init__()
        self._survey = survey
        self._folders: set[str] = set()

    def take_block(self, block: bytes) -> None:
        if not (self._survey.types and is_table(block)):
            self.take(pairs_in(block))
            return
        schema = (table := table_in(block)).schema
        encoded = b64encode(schema.serialize()).decode()
        if not len(table):
            self.empty_schema = self.empty_schema or encoded
            return
        self.schemas[encoded] = None
        self._columns.fit_shapes(dict.fromkeys(schema.names, NULL))  # This keeps their order.
        if self._survey.partition_by:
            self._fit_folders([row_of(*pair) for pair in pairs_in(block)])

    def take(self, pairs: list[Pair]) -> None:
        survey = self._survey
        rows = [row_of(*pair) for pair in pairs] if survey.names or survey.partition_by else []
        if survey.partition_by:
            self._fit_folders(rows)
        if survey.names:
            self._fit_names(chain.from_iterable(rows))
        if survey.types:
            self.schemas[""] = None
            self._columns.fit_pairs(pairs)

    def _fit_folders(self, rows: list[Row]) -> None:
        fields = self._survey.partition_by
        self._folders.update(hive.folder_of(row, fields) for row in rows)
        if len(self._folders) > MAX_FOLDERS:
            problem = f"they would make more than {MAX_FOLDERS:,} folders"
            raise hive.unfit(problem, "choose fields with fewer values")
        for field in fields:
            for kind in dict.fromkeys(type(plain_form(row[field])) for row in rows if field in row):
                self._fit_field(field, kind.__name__)


def _unfit_header(problem: str, remedy: str) -> JobError:
    return JobError(Reason.UNFIT_OUTPUT, f"the rows do not fit a CSV header: {problem}; {remedy}")
