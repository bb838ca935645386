"""A Hadoop Streaming command line as a job of one step."""

import argparse
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from typing import NoReturn

from mrkube.manifest.envelope import Manifest, Note, manifest_around
from mrkube.manifest.hadoop import paths, translation
from mrkube.manifest.hadoop import settings as names
from mrkube.manifest.hadoop.refusal import NO_JAVA, unsupported
from mrkube.manifest.hadoop.settings import Settings
from mrkube.manifest.hadoop.shipping import Shipment
from mrkube.manifest.hadoop.translation import Programs, expect_text, is_class
from mrkube.model import JobError, Reason

_REFUSED = {
    "libjars": NO_JAVA,
    "inputreader": "a record is a whole line",
    "conf": "give its settings with -D",
    "additionalconfspec": "give its settings with -D",
    "tokenCacheFile": "object stores take their credentials from the environment",
    "n": "write --namespace or -numReduceTasks",  # argparse would take it for the second
}
_IGNORED = "jt", "mapdebug", "reducedebug"
_IGNORED_FLAGS = "lazyOutput", "background", "verbose", "debug"
_JAVA_CLASS = r"((org|com|net|edu|io)\.(\w+\.)*|(\w+\.){2,})[A-Z][\w$]+"
_SCRIPT = r"[\w./-]+\.(py|sh|awk|sed|pl|rb|js|php|[rR])"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        message = re.sub(r"(-\w+)/-\1", r"\1", message)
        raise JobError(Reason.INVALID_JOB, f"{message}; see `mrkube streaming --help`")


def manifest_of_command_line(words: Sequence[str], note: Note) -> Manifest:
    given = _parse(_without_launcher(words))
    _expect_supported(given, note)
    defined = [{name: value} for name, value in given.D]
    options = {
        names.REDUCES: "0" if given.reducer == "NONE" else given.numReduceTasks,
        names.PARTITIONER: given.partitioner,
        "fs.defaultFS": given.fs,
    }
    options = {name: value for name, value in options.items() if value}
    # One reducer unless told otherwise, since a program may count on seeing every key.
    settings = Settings({names.REDUCES: "1"}, *defined, options)
    translation.expect_line_input("-inputformat", given.inputformat, settings)
    if ignored := settings.ignored():
        note(f"ignoring what only tunes Hadoop: {', '.join(ignored)}")

    shipment = _shipment(given)
    programs = Programs(
        *(_command(role, getattr(given, role), shipment) for role in Programs._fields)
    )
    shuffles = settings.number(names.REDUCES) != 0
    spec = {
        "input": {"paths": [glob for listing in given.input for glob in paths.globs_of(listing)]},
        "args": Settings(*defined).variables() | dict(given.cmdenv),
        **shipment.fields(),
        "steps": [translation.step_of(programs, settings, shuffles, note)],
        "output": {"path": paths.path_of(given.output), **translation.output_of(settings, note)},
        "tasks": translation.tasks_of(settings),
    }
    spec = {name: value for name, value in spec.items() if value}
    return manifest_around(spec, settings.text(names.NAME, "streaming"))


def _without_launcher(words: Sequence[str]) -> Sequence[str]:
    match [os.path.basename(word) for word in words[:1]] + list(words[1:]):
        case ["mapred", "streaming", *rest]:
            return rest
        case ["hadoop" | "yarn", "jar", jar, *rest] | ["jar", jar, *rest]:
            if "streaming" not in os.path.basename(jar):
                raise unsupported(f"the jar {jar}", NO_JAVA)
            return rest
    return words


def _parse(words: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(add_help=False, allow_abbrev=False)

    def add(name: str, *aliases: str, **how: object) -> None:
        spellings = [f"{dashes}{each}" for each in (name, *aliases) for dashes in ("-", "--")]
        parser.add_argument(*spellings, dest=name, **how)  # type: ignore[arg-type]

    add("input", action="extend", nargs="+", required=True)
    add("output", required=True)
    add("file", action="extend", nargs="+", default=[])
    add("files", "cacheFile", action="append", default=[])
    add("archives", "cacheArchive", action="append", default=[])
    add("D", "jobconf", action="append", type=_pair, default=[])
    add("cmdenv", action="append", type=_pair, default=[])
    add("fs", "dfs")
    for name in *Programs._fields, "numReduceTasks", "partitioner", *_REFUSED, *_IGNORED:
        add(name)
    for name in "inputformat", "outputformat", "io":
        add(name)
    for name in _IGNORED_FLAGS:
        add(name, action="store_true")
    return parser.parse_args(words)


def _pair(text: str) -> tuple[str, str]:
    name, found, value = text.partition("=")
    if not (name.strip() and found):
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    return name.strip(), value


def _expect_supported(given: argparse.Namespace, note: Note) -> None:
    for name, remedy in _REFUSED.items():
        if getattr(given, name):
            raise unsupported(f"-{name}", remedy)
    expect_text("-outputformat", given.outputformat, "TextOutputFormat")
    expect_text("-io", given.io, "text")
    if ignored := [f"-{name}" for name in (*_IGNORED, *_IGNORED_FLAGS) if getattr(given, name)]:
        note(f"ignoring {', '.join(ignored)}")


def _shipment(given: argparse.Namespace) -> Shipment:
    shipment = Shipment()
    try:
        for url, name in _named([*given.file, *given.files]):
            shipment.add(url, name)
        for url, name in _named(given.archives):
            shipment.unpack(url, name)
    except OSError as error:
        message = f"cannot read {error.filename}: {error.strerror}"
        raise JobError(Reason.INVALID_JOB, message) from None
    return shipment


def _named(listings: list[str]) -> Iterator[tuple[str, str]]:
    for listing in listings:
        for entry in filter(None, listing.split(",")):
            url, _, name = entry.strip().partition("#")
            yield url, name


def _command(role: str, given: str | None, shipment: Shipment) -> str | None:
    if given is None or is_class(given, "IdentityMapper", "IdentityReducer"):
        return None
    if role == "reducer" and given == "NONE":
        return None
    if not (words := given.split()):
        raise JobError(Reason.INVALID_JOB, f"-{role} is empty; give a command, or leave it out")
    is_aggregate = role == "reducer" and given.lower() == "aggregate"
    if (is_aggregate or re.fullmatch(_JAVA_CLASS, given)) and given not in shipment:
        raise unsupported(f"-{role} {given}", f"{NO_JAVA}, so give a command in its place")
    # As in Hadoop, a shipped program may go by the path that it has on this machine.
    # Without the ./, bash would prefer a word of its own, such as hash, test or select.
    if name := os.path.normpath(words[0]) if words[0] in shipment else shipment.name_of(words[0]):
        return given.replace(words[0], shlex.quote(f"./{name}"), 1)
    for word in words[:3]:
        here = re.fullmatch(_SCRIPT, word) and not os.path.isabs(word) and os.path.isfile(word)
        if here and word not in shipment:
            name = shipment.name_of(word)
            remedy = f"they have it as {name}" if name else f"add -file {word}"
            message = f"-{role} names {word}, which tasks will not find; {remedy}"
            raise JobError(Reason.INVALID_JOB, message)
    return given
