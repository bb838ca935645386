"""What a command names. Another program's reading cannot be watched, so its text must tell."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from string import Template

from mrkube.task.dependencies.sources import DependencyKind

_SCRIPTS = (".sh", ".bash", ".env", ".awk", ".py", ".pl", ".rb", ".js", ".php", ".r", ".R")
_MAX_SCRIPT_BYTES = 1 << 20
_SYSTEM_PROGRAMS = ("/bin/", "/usr/bin/")
# They decide how sort, tr and awk treat text.
_LOCALE = "LANG", "LC_ALL", "LC_COLLATE", "LC_CTYPE", "LC_NUMERIC"

_WORD = re.compile(r"[\w./+@%~*?-]+")
_NAME = re.compile(r"(\$\{?)?\b([A-Za-z_]\w*)", re.ASCII)
_ASSIGNMENT = re.compile(r"""\b([A-Za-z_]\w*)=["']?([^\s;|&"']+)""", re.ASCII)
_REDIRECTION = re.compile(r"""(?:>>?|\btee(?: +-\S+)*) *["']?([^\s;|&"')]+)""")
_CD = re.compile(r"""\bcd +["']?(/[^\s;|&"']+)""")


def named_in(
    command: str, cwd: str, env: Mapping[str, str]
) -> Iterator[tuple[DependencyKind, str]]:
    """The variables, files and programs in a command, and in the scripts that it leads to."""
    yield from ((DependencyKind.VARIABLE, name) for name in _LOCALE)
    texts, seen = [command], set()
    for text in texts:
        yield from variables_in(text, env)
        for path in _paths(_expand(text, env), cwd, env):
            if path in seen or path.startswith(_SYSTEM_PROGRAMS):
                continue
            seen.add(path)
            if "*" not in path and "?" not in path:
                yield DependencyKind.CONTENTS, path
                texts.append(script_at(path))
            elif _is_glob(path):
                yield DependencyKind.GLOB, path


def variables_in(text: str, env: Mapping[str, str]) -> Iterator[tuple[DependencyKind, str]]:
    """The variables that the text names, even unset ones, since the next run may set them."""
    for dollar, name in dict.fromkeys(_NAME.findall(text)):
        if dollar or name in env or (name.isupper() and len(name) > 1):
            yield DependencyKind.VARIABLE, name


def script_at(path: str) -> str:
    """The file's text, if it is a script."""
    if os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as file:
            if file.peek().startswith(b"#!") or path.endswith(_SCRIPTS):
                return file.read(_MAX_SCRIPT_BYTES).decode(errors="replace")
    return ""


def _is_glob(path: str) -> bool:
    """A regular expression or a comment may look like one, but starts in no folder except /."""
    folder = os.path.normpath(re.sub(r"[^/]*[*?].*", "", path))
    return bool(folder.strip("/")) and os.path.isdir(folder)


def _expand(text: str, env: Mapping[str, str]) -> str:
    """The text with the values of its variables, even of those that it sets itself."""
    values = dict(env)
    for name, value in _ASSIGNMENT.findall(text):
        if os.path.isabs(value := Template(value).safe_substitute(values)):
            values.setdefault(name, value)
    return Template(text).safe_substitute(values)


def _paths(text: str, cwd: str, env: Mapping[str, str]) -> Iterator[str]:
    """An absolute path counts even if nothing is there, and any other word if it names a file."""
    # The first pattern finds a path whose start is quoted, and the second one with spaces in it.
    joined = re.sub(r'(?<=\w)"/', "/", text)
    words = _WORD.findall(joined) + re.findall(r"""["'](/.*?)["']""", text)
    words += [env[word] for word in words if os.path.isabs(env.get(word, ""))]  # as in ENVIRON["X"]
    # A file that the program writes to, such as a log, would differ in every run.
    written = set(_REDIRECTION.findall(joined))
    folders = [cwd, *_CD.findall(text)]
    for word in (os.path.expanduser(word) for word in dict.fromkeys(words) if word not in written):
        if os.path.isabs(word):
            yield word
        else:
            files = [*filter(os.path.isfile, (os.path.join(folder, word) for folder in folders))]
            yield from files or filter(None, [shutil.which(word, path=env.get("PATH"))])
