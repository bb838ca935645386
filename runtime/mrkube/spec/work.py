"""The fields that say what a job computes."""

import codecs
import re
from typing import Annotated, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator
from pydantic.alias_generators import to_camel

from mrkube.model.job import (
    ARROW,
    ARROW_FORMATS,
    BYTES,
    CODECS,
    FOLDS,
    HASH,
    IDENTITY,
    LIST,
    MAX_PARTITIONS,
    MAX_ROUNDS,
    RANGE,
    ROW_FORMATS,
    TEXT_FORMATS,
    BatchFormat,
    InputFormat,
    OutputFormat,
)
from mrkube.spec.base import Name, Names, Positive, Quantity, Section, Text
from mrkube.spec.paths import InputPath, OutputPath
from mrkube.spec.pods import PodTemplate, Resources, Workers
from mrkube.spec.streaming import Streaming

FUNCTION = r"[\w-]+(\.[\w-]+)*:[\w]+(\.[\w]+)*"
BUILT_IN = {
    "mapper": (IDENTITY,),
    "combiner": (),
    "reducer": (IDENTITY, *FOLDS),
    "partitioner": (HASH, RANGE),
}
FOR_FUNCTIONS = "mappers", "side_outputs", "broadcast"
NOT_FOR_COMMANDS = "is for functions, and a streaming step has none"
JOIN_NEEDS = "needs two or more sources in from, and a function as the reducer"
NO_COMBINER_FOR_JOIN = "cannot have a combiner; combine a source in the step that makes it"
NO_HEADER_WITH_COLUMNS = "has no effect with columns; skipLines passes over a header"
NEEDS_MAPPER = "needs a function as its mapper"
NEEDS_ROWS = "needs the format jsonl, csv or parquet"
FORMATS_WITH = {
    "encoding": TEXT_FORMATS,
    "encoding_errors": TEXT_FORMATS,
    "delimiter": ("csv",),
    "quote": ("csv",),
    "escape": ("csv",),
    "skip_lines": ("csv",),
    "columns": ("csv",),
    "header": ("csv",),
    "batch_format": ARROW_FORMATS,
    "select": ROW_FORMATS,
}


# Readers pass over a folder that starts with an underscore, and not all unescape a field's name.
FolderField = Annotated[str, Field(max_length=63, pattern="^[A-Za-z][A-Za-z0-9_]*$")]


class Input(Section):
    name: Name | None = None
    """With a name, it is read only by the steps that have that name in from."""

    paths: Annotated[list[InputPath], Field(min_length=1)]
    """Files, folders (read recursively) and globs: plain, s3://, gs:// or az:// (also as s3a://,
    abfss:// and the like), or a file's https:// URL. Found names that start with _ or . are
    skipped. ${name} stands for one of args."""

    format: InputFormat = "lines"
    """What a record is: a line without its line end; a JSON line's value; a dict for a row of
    csv or parquet; or a whole file, as its contents, as an open binary stream, or as a local
    path."""

    encoding: Text = "utf-8"
    """A Python codec's name, or bytes to decode nothing."""

    encoding_errors: Text = "strict"
    """A Python error handler's name, such as replace or surrogateescape."""

    split_size: Quantity | None = None
    """Bytes per map task. Unset, files are cut to keep slots busy, and very many small ones are
    packed."""

    compression: Literal["auto", "none", "gzip", "bzip2", "xz", "zstd", "lz4", "deflate"] = "auto"
    """auto goes by a file's suffix, such as .gz, and reads the files in a .tar or .zip. A codec's
    name is for files without its suffix. none takes each file as it is stored."""

    delimiter: Annotated[str, Field(pattern=r'^[^"\r\n]$', max_length=1)] | None = None
    """For csv, the character between columns. Unset, each file's name and first lines tell it,
    and a file that two fit is refused."""

    quote: Annotated[str, Field(pattern=r"^([^\r\n]|none)$", max_length=4)] | None = None
    """For csv, the character around a field that holds delimiters or line breaks, or none if
    quotes are just text. Unset, it is a double quote, and a file in which stray ones seem to join
    rows is refused."""

    escape: Annotated[str, Field(pattern=r"^[^\r\n]$", max_length=1)] | None = None
    """For csv, the character before a quote that is text, such as Spark's backslash. With quote:
    none, it escapes delimiters and line breaks, as for PostgreSQL and MySQL. Unset, a quote that
    is text is doubled."""

    skip_lines: Annotated[int, Field(ge=0, le=1_000_000)] = 0
    """For csv, lines to pass over at the start of each file, such as a title."""

    columns: list[Text] = []
    """For csv, the columns' names. With these, the files have no header."""

    header: Literal[True] | None = None
    """For csv, says that each file has a header. Unset, files that seem to lack one are refused."""

    batch_size: Positive | None = None
    """The mapper gets batches of up to this many records, all of one file."""

    batch_format: BatchFormat = LIST
    """With arrow, a batch is a pyarrow.RecordBatch, and batchSize is optional."""

    select: list[Text] = []
    """For parquet, csv and jsonl, the columns to read. Unset, all are."""

    @model_validator(mode="after")
    def _fields_have_effect(self) -> Self:
        for name, formats in FORMATS_WITH.items():
            if (
                getattr(self, name) != Input.model_fields[name].default
                and self.format not in formats
            ):
                raise ValueError(f"{to_camel(name)} has no effect on the format {self.format}")
        if self.encoding == BYTES and self.format in ("csv", "jsonl"):
            raise ValueError(f"the format {self.format} needs a text encoding, such as latin-1")
        if self.compression in CODECS and self.format in ("parquet", "path"):
            raise ValueError(f"a codec in compression has no effect on the format {self.format}")
        if self.delimiter and self.delimiter in (self.quote, self.escape):
            raise ValueError("the delimiter cannot be the quote or the escape too")
        if self.header and self.columns:
            raise ValueError(f"header {NO_HEADER_WITH_COLUMNS}")
        for field, names in ("columns", self.columns), ("select", self.select):
            if len(set(names)) < len(names):
                raise ValueError(f"{field} has a name twice")
        return self

    @field_validator("encoding")
    @classmethod
    def _text_codec(cls, name: str) -> str:
        try:
            if name != BYTES:
                "".encode(name)
        except (LookupError, UnicodeError):
            raise ValueError(f"{name!r} is no text encoding; try utf-8, cp1252 or bytes") from None
        return name

    @field_validator("encoding_errors")
    @classmethod
    def _decoding_handler(cls, name: str) -> str:
        try:
            codecs.lookup_error(name)(UnicodeDecodeError("utf-8", b"\xff", 0, 1, ""))
        except UnicodeDecodeError:
            pass
        except (LookupError, TypeError):
            raise ValueError(
                f"{name!r} is no handler for decoding; try strict, replace or surrogateescape"
            ) from None
        return name


class Repeat(Section):
    at_most: Annotated[int, Field(ge=1, le=MAX_ROUNDS)]
    """The number of rounds or, with while, the most. From the second round on, the round before
    takes the place of the first source."""

    while_: Annotated[str, Field(min_length=1, max_length=200)] | None = None
    """A counter. Another round follows while this round's total is above 0. If atMost comes
    first, the job fails, and a higher one resumes it."""

    start_at: Name | None = None
    """An earlier step, for a loop of several. Unset, only this step is repeated."""


class Step(Section):
    name: Name | None = None
    """What the step is called in from, in counters and in the status. Unset, it is step1, step2
    and so on."""

    from_: Annotated[Names, Field(min_length=1)] | None = None
    """Its sources: named inputs, earlier steps and their side outputs. A key's values arrive
    source by source, in this order. Unset, it is the step before or, for the first step, the
    inputs without a name."""

    mapper: Text = IDENTITY
    """module:function. It gets (path, record), or (key, value) in later steps, and yields
    (key, value) pairs."""

    mappers: Annotated[dict[str, Text], Field(max_length=16)] = {}
    """Source to module:function or identity, for sources that should not go through mapper."""

    batch_size: Positive | None = None
    """For pairs from earlier steps, the mapper gets (keys, values) of up to this many."""

    batch_format: BatchFormat = LIST
    """With arrow, keys and values are Arrow arrays, and batchSize is optional."""

    combiner: Text | None = None
    """module:function. Like a reducer, but runs zero or more times on the map side and keeps
    the key."""

    reducer: Text | None = None
    """module:function, which gets (key, values) and yields pairs; or identity, sum, min, max,
    count or first. Without one there is no shuffle, and each split makes a part."""

    join: bool = False
    """Whether the reducer gets the key and then one argument for each source: lists, and for the
    last source an iterator of any length."""

    side_outputs: Names = []
    """Names to which the mapper and the reducer may yield name, key, value."""

    broadcast: Names = []
    """Earlier steps or side outputs. Each is given as a dict to the functions that have a
    keyword-only parameter of its name."""

    repeat: Repeat | None = None
    """Makes a loop that ends with this step."""

    streaming: Streaming | None = None
    """Shell commands in place of the three functions, as in Hadoop Streaming."""

    partitions: Annotated[int, Field(ge=1, le=MAX_PARTITIONS)] | None = None
    """The number of reduce tasks, and of parts. Unset, it follows from what the step reads."""

    partitioner: Text = HASH
    """hash; range, with which the parts in order are one sorted whole; or module:function, which
    gets (key, partitions) and returns a partition."""

    sort_values: bool = False
    """Whether a key's values arrive sorted, rather than in input order."""

    descending: bool = False
    """Whether keys arrive in reverse order."""

    cpus_per_task: Annotated[int, Field(ge=1, le=1024)] = 1
    """A worker runs one task for each so many CPUs, and numeric libraries get so many threads."""

    workers: Workers | None = None
    """In place of the job's, while this step runs."""

    resources: Resources | None = None
    """In place of the job's. The step then has pods of its own."""

    pod_template: PodTemplate | None = None
    """In place of the job's. The step then has pods of its own."""

    @field_validator(*BUILT_IN)
    @classmethod
    def _function_name(cls, name: str, info: ValidationInfo) -> str:
        built_in = BUILT_IN[str(info.field_name)]
        if name not in built_in and not re.fullmatch(FUNCTION, name):
            choices = "".join(f" or {choice}" for choice in built_in)
            raise ValueError(
                f"{name!r} must be module:function (as job:{info.field_name}){choices}"
            )
        return name

    @field_validator("mappers")
    @classmethod
    def _mapper_names(cls, mappers: dict[str, str]) -> dict[str, str]:
        for name in mappers.values():
            if name != IDENTITY and not re.fullmatch(FUNCTION, name):
                raise ValueError(f"{name!r} must be module:function (as job:mapper) or {IDENTITY}")
        return mappers

    @model_validator(mode="after")
    def _can_join(self) -> Self:
        if self.join and (len(self.from_ or ()) < 2 or ":" not in (self.reducer or "")):
            raise ValueError(f"join {JOIN_NEEDS}")
        if self.join and self.combiner:
            raise ValueError(f"join {NO_COMBINER_FOR_JOIN}")
        return self

    @property
    def is_batched(self) -> bool:
        return bool(self.batch_size) or self.batch_format == ARROW

    @model_validator(mode="after")
    def _has_a_mapper_for_batches(self) -> Self:
        if self.is_batched and self.mapper == IDENTITY and not self.mappers:
            raise ValueError(f"a step with batches {NEEDS_MAPPER}")
        return self

    @model_validator(mode="after")
    def _functions_or_commands(self) -> Self:
        if not self.streaming:
            return self
        for name in FOR_FUNCTIONS:
            if getattr(self, name):
                raise ValueError(f"{to_camel(name)} {NOT_FOR_COMMANDS}")
        if self.mapper != IDENTITY or self.combiner or self.reducer or ":" in self.partitioner:
            raise ValueError("a streaming step has no functions; give them a step of their own")
        if self.partitioner == RANGE and self.streaming.partition_by:
            raise ValueError("range goes by the whole key; remove it, or partitionBy")
        return self

    @model_validator(mode="after")
    def _fields_have_effect(self) -> Self:
        shuffle_fields = {
            "combiner": self.combiner,
            "partitions": self.partitions,
            "partitioner": self.partitioner != HASH,
            "sortValues": self.sort_values,
            "descending": self.descending,
        }
        given = [name for name, value in shuffle_fields.items() if value]
        if (self.streaming or self).reducer is None and given:
            keeper = "cat keeps the lines" if self.streaming else "identity keeps the pairs"
            raise ValueError(f"{given[0]} needs a reducer; {keeper} as they are")
        for name in ("combiner", "sortValues"):
            if self.reducer in FOLDS and name in given:
                raise ValueError(f"the reducer {self.reducer} combines by itself; remove {name}")
        return self


class Output(Section):
    from_: Name | None = None
    """A step or a side output. Unset, it is the last step; each of moreOutputs must set it."""

    path: OutputPath
    """The folder or prefix for the parts and _SUCCESS: plain, or in an object store, as for
    input.paths. It cannot be https://. ${name} stands for one of args."""

    format: OutputFormat = "text"
    """text has a line for each pair: key, separator, value. jsonl, csv and parquet have a row with
    key and value or, where the key is None, the value as the row. frames has each key and value,
    bytes or str, behind a 4-byte big-endian length."""

    partition_by: Annotated[list[FolderField], Field(max_length=8)] = []
    """Fields of the rows, which become name=value folders."""

    schema_: Text | None = None
    """For parquet, module:NAME of a pyarrow.Schema. Unset, it is found from the rows."""

    compression: Literal["none", "gzip", "zstd"] = "none"
    """gzip and zstd add their suffix to the parts' names. Parquet uses them inside its files."""

    separator: Text = "\t"
    """For text, what stands between key and value."""

    part_names: Literal["mrkube", "hadoop"] = "mrkube"
    """mrkube names the parts mr-out-0 and onward, and hadoop part-00000 and onward."""

    overwrite: bool = False
    """Whether to replace an earlier result, which happens only once the new one is complete."""

    @model_validator(mode="after")
    def _fields_have_effect(self) -> Self:
        if self.separator != "\t" and self.format != "text":
            raise ValueError(f"separator has no effect on the format {self.format}")
        if self.schema_ and self.format != "parquet":
            raise ValueError(f"schema has no effect on the format {self.format}")
        if self.partition_by and self.format not in ROW_FORMATS:
            raise ValueError(f"partitionBy {NEEDS_ROWS}")
        if len(set(self.partition_by)) < len(self.partition_by):
            raise ValueError("partitionBy has a field twice")
        return self

    @field_validator("schema_")
    @classmethod
    def _schema_name(cls, name: str) -> str:
        if not re.fullmatch(FUNCTION, name):
            raise ValueError(f"{name!r} must be module:NAME (as job:SCHEMA)")
        return name

    @field_validator("separator")
    @classmethod
    def _one_line(cls, separator: str) -> str:
        if "\n" in separator or "\r" in separator:
            raise ValueError("a separator cannot contain a line break")
        return separator


class Tasks(Section):
    max_attempts: Positive = 4
    """Failures of one task before the job fails. A lost worker is not the task's failure."""

    timeout_seconds: Positive = 600
    """After this long at one record, an attempt's stack is shown. If it has been idle, it has
    failed."""

    deadline_seconds: Positive | None = None
    """An attempt that runs for this long has failed."""

    backups: bool = True
    """Whether a straggler gets a second attempt in an idle slot, after at least 10 seconds."""

    max_bad_records: Annotated[int, Field(ge=0, le=1_000_000)] = 0
    """Input records that the whole job may skip because they fail to parse, raise or crash."""
