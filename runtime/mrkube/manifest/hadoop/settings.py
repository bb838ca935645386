"""Hadoop's settings: which of them are translated, which are refused, and which only tune it."""

import re
from collections.abc import Mapping

from mrkube.manifest.hadoop.refusal import NO_JAVA, unsupported
from mrkube.model import JobError, Reason

NAME = "mapreduce.job.name"
REDUCES = "mapreduce.job.reduces"
KEY_FIELDS = "stream.num.map.output.key.fields"
SEPARATOR = "stream.map.output.field.separator"
REDUCER_INPUT_SEPARATOR = "stream.reduce.input.field.separator"
REDUCER_KEY_FIELDS = "stream.num.reduce.output.key.fields"
REDUCER_SEPARATOR = "stream.reduce.output.field.separator"
OUTPUT_SEPARATOR = "mapreduce.output.textoutputformat.separator"
FIELD_SEPARATOR = "mapreduce.map.output.key.field.separator"
PARTITIONER = "mapreduce.job.partitioner.class"
PARTITION_BY = "mapreduce.partition.keypartitioner.options"
PARTITION_FIELDS = "num.key.fields.for.partition"
COMPARATOR = "mapreduce.job.output.key.comparator.class"
SORT_BY = "mapreduce.partition.keycomparator.options"
COMPRESS = "mapreduce.output.fileoutputformat.compress"
CODEC = "mapreduce.output.fileoutputformat.compress.codec"
EXIT_STATUS_COUNTS = "stream.non.zero.exit.is.failure"
TIMEOUT = "mapreduce.task.timeout"
ATTEMPTS = "mapreduce.map.maxattempts", "mapreduce.reduce.maxattempts"
SPECULATIVE = "mapreduce.map.speculative", "mapreduce.reduce.speculative"

# All that are translated, each with its name in Hadoop 1 if that was another.
_OLD_NAMES = {
    NAME: "mapred.job.name",
    REDUCES: "mapred.reduce.tasks",
    KEY_FIELDS: None,
    SEPARATOR: None,
    REDUCER_INPUT_SEPARATOR: None,
    REDUCER_KEY_FIELDS: None,
    REDUCER_SEPARATOR: None,
    OUTPUT_SEPARATOR: "mapred.textoutputformat.separator",
    FIELD_SEPARATOR: "map.output.key.field.separator",
    PARTITIONER: "mapred.partitioner.class",
    PARTITION_BY: "mapred.text.key.partitioner.options",
    PARTITION_FIELDS: None,
    COMPARATOR: "mapred.output.key.comparator.class",
    SORT_BY: "mapred.text.key.comparator.options",
    COMPRESS: "mapred.output.compress",
    CODEC: "mapred.output.compression.codec",
    EXIT_STATUS_COUNTS: None,
    TIMEOUT: "mapred.task.timeout",
    ATTEMPTS[0]: "mapred.map.max.attempts",
    ATTEMPTS[1]: "mapred.reduce.max.attempts",
    SPECULATIVE[0]: "mapred.map.tasks.speculative.execution",
    SPECULATIVE[1]: "mapred.reduce.tasks.speculative.execution",
}
_NEW_NAMES = {old: new for new, old in _OLD_NAMES.items() if old}

# The patterns below are for the start of NAME=VALUE.
_HARMLESS = (
    r"stream\.((map|reduce)\.(input|output)=text|map\.input\.ignoreKey=true)$"
    r"|stream\.(map\.input\.field\.separator|tmpdir|joindelay\.milli)="
    r"|fs\.(defaultFS|default\.name)=(file:/*|local)$"
)
_REFUSED = {
    r"stream\.": "programs read and write plain lines, and report with the prefix reporter:",
    r"(mapred|mapreduce)\.[^=]*\.class=": NO_JAVA,
    r"textinputformat\.record\.delimiter=|[^=]*linerecordreader\.": "a record is a whole line",
    r"(mapred|mapreduce)\.(map\.|reduce\.)?(child\.)?env[.=]": "set variables with -cmdenv",
    r"tmp(files|archives|jars)=|mapred(uce\.job)?\.cache\.(files|archives)=": (
        "ship files with -files or -archives"
    ),
    r"mapred\.input\.dir=|[^=]*\.inputdir=|mapreduce\.output\.basename=": (
        "give paths with -input and -output"
    ),
    r"fs\.(defaultFS|default\.name)=": "give each path as an s3://, gs:// or az:// URL",
    r"fs\.(s3|gs|azure)[^=]*(endpoint|key|secret|token|credentials|auth|encryption)": (
        "object stores are set up by variables such as AWS_ENDPOINT_URL and AWS_ACCESS_KEY_ID"
    ),
}
_HADOOPS_OWN = r"(mapred|mapreduce|yarn|tez|hadoop|dfs|fs|io|ipc|stream)\."


class Settings:
    """Later layers overrule earlier ones, whether they use a setting's old name or its new one."""

    def __init__(self, *layers: Mapping[str, str]) -> None:
        self._values = {
            _NEW_NAMES.get(name, name): value for layer in layers for name, value in layer.items()
        }
        for name in self._untranslated():
            setting = f"{name}={self._values[name]}"
            for pattern, remedy in _REFUSED.items():
                if re.match(pattern, setting) and not re.match(_HARMLESS, setting):
                    raise unsupported(f"the setting {name}", remedy)

    def ignored(self) -> list[str]:
        """Others, which Hadoop does not know either, are for the programs."""
        return [name for name in self._untranslated() if re.match(_HADOOPS_OWN, name)]

    def variables(self) -> dict[str, str]:
        return {
            re.sub("[^A-Za-z0-9]", "_", spelling): value
            for name, value in self._values.items()
            for spelling in (name, _OLD_NAMES.get(name))
            if spelling
        }

    def text(self, name: str, default: str = "") -> str:
        return self._values.get(name, default)

    def number(self, name: str) -> int | None:
        if (value := self._values.get(name)) is None:
            return None
        if not value.strip().isdecimal():
            raise JobError(Reason.INVALID_JOB, f"{name} must be 0 or more, not {value!r}")
        return int(value)

    def flag(self, name: str, default: bool) -> bool:
        value = self._values.get(name, str(default)).strip().lower()
        if value not in ("true", "false"):
            raise JobError(Reason.INVALID_JOB, f"{name} must be true or false, not {value!r}")
        return value == "true"

    def _untranslated(self) -> list[str]:
        return [name for name in self._values if name not in _OLD_NAMES]
