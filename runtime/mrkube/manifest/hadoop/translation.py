"""From programs and Hadoop's settings to the fields of a spec."""

import re
import shlex
from collections.abc import Mapping
from typing import Any, NamedTuple

from mrkube.manifest.envelope import Note
from mrkube.manifest.hadoop import settings as names
from mrkube.manifest.hadoop.refusal import NO_JAVA, unsupported
from mrkube.manifest.hadoop.settings import Settings

Fields = dict[str, Any]

_TAB = "\t"
_CODECS = {"GzipCodec": "gzip", "ZStandardCodec": "zstd"}
_NO_TIMEOUT = 2**31 - 1
_INPUT_SPLITTING = (
    "key.value.separator.in.input.line",
    "stream.map.input.field.separator",
    "stream.map.input.ignoreKey",
)


class Programs(NamedTuple):
    """Shell commands. Without a mapper or a reducer, lines pass as they are."""

    mapper: str | None
    combiner: str | None
    reducer: str | None


def is_class(given: str, *known: str) -> bool:
    """Whether it is one of these classes of Hadoop's, which has most of them in two packages."""
    return re.sub(r"^org\.apache\.hadoop\.(\w+\.)*", "", given.strip()) in known


def expect_text(role: str, given: str | None, *known: str) -> None:
    if given and not is_class(given, *known):
        raise unsupported(f"{role} {given}", f"{NO_JAVA}, and programs read and write plain lines")


def expect_line_input(role: str, given: str | None, settings: Settings) -> None:
    # Streaming joins this format's key and value again, to the same line unless it is told not to.
    split = [] if any(map(settings.text, _INPUT_SPLITTING)) else ["KeyValueTextInputFormat"]
    expect_text(role, given, "TextInputFormat", *split)


def step_of(programs: Programs, settings: Settings, shuffles: bool, note: Note) -> Fields:
    if not settings.flag(names.EXIT_STATUS_COUNTS, True):
        programs = Programs(*(each and f"{grouped(each)} || true" for each in programs))
    mapper, combiner, reducer = programs
    separator = settings.text(names.SEPARATOR, _TAB)
    key_fields = settings.number(names.KEY_FIELDS) or 1
    final = settings.text(names.OUTPUT_SEPARATOR, _TAB)
    if not shuffles:
        if combiner or reducer:
            note("as in Hadoop, a step with no reduce tasks runs neither combiner nor reducer")
        mapper = _piped(mapper, _replacing(separator, key_fields, final))
        return {"streaming": {"mapper": mapper or "cat"}}

    # The shuffle puts a tab between key and value, and the key has tabs if they are its separator.
    tabs = key_fields if separator == _TAB else 1
    if reducer:
        reads = settings.text(names.REDUCER_INPUT_SEPARATOR, _TAB)
        writes = settings.text(names.REDUCER_SEPARATOR, _TAB)
        written_fields = settings.number(names.REDUCER_KEY_FIELDS) or 1
        reducer = _piped(
            _replacing(_TAB, tabs, reads), reducer, _replacing(writes, written_fields, final)
        )
    streaming = {
        "mapper": mapper,
        "combiner": combiner,
        "reducer": reducer or _replacing(_TAB, tabs, final) or "cat",
        "separator": separator != _TAB and separator,
        "keyFields": key_fields != 1 and key_fields,
        **_key_field_options(settings, note),
    }
    return _given({"streaming": _given(streaming), "partitions": settings.number(names.REDUCES)})


def output_of(settings: Settings, note: Note) -> Fields:
    output = {"partNames": "hadoop"}
    if not settings.flag(names.COMPRESS, False):
        return output
    if not (codec := settings.text(names.CODEC)):
        note("the parts are compressed with gzip, where Hadoop's default is deflate")
        codec = "GzipCodec"
    for name, compression in _CODECS.items():
        if is_class(codec, name):
            return output | {"compression": compression}
    raise unsupported(f"the codec {codec}", f"use {' or '.join(_CODECS)}")


def tasks_of(settings: Settings) -> Fields:
    tasks = _given({"maxAttempts": max(settings.number(name) or 0 for name in names.ATTEMPTS)})
    if (milliseconds := settings.number(names.TIMEOUT)) is not None:
        tasks["timeoutSeconds"] = min(-(-milliseconds // 1000) or _NO_TIMEOUT, _NO_TIMEOUT)
    if not all(settings.flag(name, True) for name in names.SPECULATIVE):
        tasks["backups"] = False
    return tasks


def exporting(variables: Mapping[str, str], command: str) -> str:
    pairs = [f"{name}={value}" for name, value in variables.items()]
    return f"export {shlex.join(pairs)}; {command}" if pairs else command


def grouped(command: str) -> str:
    """As one part of a longer command. The line break ends a comment."""
    return f"( {command}\n)" if re.search(r"[;&|#\n]", command) else command


def _key_field_options(settings: Settings, note: Note) -> Fields:
    partitioner, comparator = settings.text(names.PARTITIONER), settings.text(names.COMPARATOR)
    fields = settings.number(names.PARTITION_FIELDS)
    partition_by = f"-k1,{fields}" if fields else settings.text(names.PARTITION_BY)
    sort_by = settings.text(names.SORT_BY)
    if partitioner and not is_class(partitioner, "KeyFieldBasedPartitioner", "HashPartitioner"):
        raise unsupported(f"the partitioner {partitioner}", "use KeyFieldBasedPartitioner")
    if comparator and not is_class(comparator, "KeyFieldBasedComparator"):
        raise unsupported(f"the comparator {comparator}", "use KeyFieldBasedComparator")
    if partition_by and not is_class(partitioner, "KeyFieldBasedPartitioner"):
        note(f"as in Hadoop, {partition_by} has no effect without KeyFieldBasedPartitioner")
        partition_by = ""
    if sort_by and not comparator:
        note(f"as in Hadoop, {sort_by} has no effect without KeyFieldBasedComparator")
        sort_by = ""
    separator = settings.text(names.FIELD_SEPARATOR, _TAB)
    return {
        "fieldSeparator": (partition_by or sort_by) and separator != _TAB and separator,
        "partitionBy": partition_by.strip(),
        "sortBy": sort_by.strip(),
    }


def _replacing(separator: str, nth: int, other: str) -> str | None:
    """A filter that does what Hadoop does by splitting each line and joining it again."""
    if separator == other:
        return None
    pattern = re.sub(r"[\\/.*^$\[]", r"\\\g<0>", separator)
    replacement = re.sub(r"[\\/&\n]", r"\\\g<0>", other)
    return f"LC_ALL=C sed {shlex.quote(f's/{pattern}/{replacement}/{nth}')}"


def _piped(*commands: str | None) -> str | None:
    given = [command for command in commands if command]
    return " | ".join(map(grouped, given) if len(given) > 1 else given) or None


def _given(fields: Fields) -> Fields:
    return {name: value for name, value in fields.items() if value}
