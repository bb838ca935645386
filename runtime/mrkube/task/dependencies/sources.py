"""The kinds of thing that code can depend on, and a digest of what each holds now."""

import glob
import hashlib
import os
import re
import stat
import sys
from enum import StrEnum
from functools import cache
from importlib.machinery import PathFinder
from pathlib import Path

from mrkube.model.env import is_credential
from mrkube.task.dependencies.places import Owner, owner_of
from mrkube.task.working_folder import WorkingFolder
from mrkube.tuning import GPU_VARIABLE, THREAD_VARIABLES

ABSENT = "absent"
# A larger file is known by its size and time, as an input file is: the code may read little of it.
MAX_HASHED_BYTES = 32 << 20
# A compiled library has the ID of its build near its start.
_HASHED_LIBRARY_BYTES = 1 << 20
_LIBRARY = re.compile(r"\.(so(\.\d+)*|dylib)$")

# Each job installs its requirements in another folder. This stands for that folder in records.
_REQUIREMENTS = "<requirements>"
# These tell which pod or terminal a process is in, so even two attempts may see other values.
_OF_THE_SESSION = re.compile(
    r"HOSTNAME|TMPDIR|OLDPWD|SHLVL|_|COLUMNS|LINES|DISPLAY|WINDOW(ID)?|STY|GPG_TTY|(COLOR)?TERM"
    r"|TERM_(PROGRAM\w*|SESSION_ID)|SSH_(AGENT_PID|AUTH_SOCK|CLIENT|CONNECTION|TTY)|TMUX(_PANE)?"
    r"|(XDG_SESSION|DBUS|GNOME_TERMINAL|ITERM|KITTY|KONSOLE|VSCODE|WEZTERM|WT)_\w+"
    r"|INVOCATION_ID|JOURNAL_STREAM|SYSTEMD_EXEC_PID|MRKUBE_(NODE|POD|POD_IP|PROGRAM|REPORTS)"
)


class DependencyKind(StrEnum):
    """Each value is what the user is told when a dependency of this kind has changed."""

    FILE = "the file {} has changed"
    # Here an empty file is the same as none: it is a lock or a flag, which comes and goes.
    CONTENTS = "the contents of {} have changed"
    # Without a cache, an empty file counts as absent here too.
    PRESENCE = "{} has appeared or gone"
    STATUS = "the size or the time of {} has changed"
    GLOB = "the files that match {} have changed"
    FOLDER = "the names in the folder {} have changed"
    MODULE = "the module {} has another version or location"
    VARIABLE = "the variable {} has changed"
    VARIABLES = "a variable has been set or unset"
    OWN_FILE = "{} has changed"
    OWN_DATA = "the job has other data files or side inputs"
    ARGUMENT = "the argument {} has changed"
    ARGUMENTS = "the arguments have changed"


class Sources:
    """Variables and the import path are taken as they were before the job's code changed them."""

    def __init__(self, folder: WorkingFolder, requirements: Path) -> None:
        self._folder = folder
        self._requirements = str(requirements)
        self._env = dict(os.environ)
        self._path = list(sys.path)
        self._finders = list(sys.meta_path)
        self._credentials = {value for name, value in self._env.items() if is_credential(name)}

    def portable(self, text: str) -> str:
        """The text as it would be in any run."""
        return text.replace(self._requirements, _REQUIREMENTS)

    def is_installed(self, path: str) -> bool:
        return owner_of(path) is Owner.PACKAGE or path.startswith(self._requirements)

    def is_credential(self, path: str) -> bool:
        """Whether a variable such as `GOOGLE_APPLICATION_CREDENTIALS` names the file."""
        return path in self._credentials

    def added_to_path(self) -> list[str]:
        return [folder for folder in sys.path if folder not in self._path]

    def digest(self, kind: DependencyKind, name: str) -> str:
        """`name` may be in the form that `portable` gives."""
        name = name.replace(_REQUIREMENTS, self._requirements)
        try:
            match kind:
                case DependencyKind.FILE:
                    return self._of_file(name)
                case DependencyKind.CONTENTS:
                    has_contents = os.path.isfile(name) and os.path.getsize(name)
                    return self._of_file(name) if has_contents else ABSENT
                case DependencyKind.PRESENCE:
                    status = os.stat(name)
                    is_flag = stat.S_ISREG(status.st_mode) and not status.st_size
                    is_ignored = is_flag and not self._folder.job.cache
                    return ABSENT if is_ignored else str(stat.S_IFMT(status.st_mode))
                case DependencyKind.STATUS:
                    return _of(self._stamp(name))
                case DependencyKind.GLOB:
                    return self._of_glob(name)
                case DependencyKind.FOLDER:
                    return _of(sorted(set(os.listdir(name)) - {"__pycache__"}))
                case DependencyKind.MODULE:
                    return self._of_module(name)
                case DependencyKind.VARIABLE:
                    return _of(self.portable(self._env[name])) if name in self._env else ABSENT
                case DependencyKind.VARIABLES:
                    return _of(sorted(filter(bears_on_results, self._env)))
                case DependencyKind.OWN_FILE:
                    return _of(self._folder.contents_of(name))
                case DependencyKind.OWN_DATA:
                    return _of(self._folder.data_names())
                case DependencyKind.ARGUMENT:
                    return _of(self._folder.job.args.get(name))
                case DependencyKind.ARGUMENTS:
                    return _of(sorted(self._folder.job.args.items()))
        except (FileNotFoundError, NotADirectoryError):
            return ABSENT
        except OSError:
            return "unreadable"

    def _of_file(self, path: str) -> str:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):  # Reading a pipe would take the code's own bytes.
            return "special"
        is_installed = self.is_installed(path)
        if status.st_size > MAX_HASHED_BYTES and not is_installed:
            return _of(self._stamp(path))
        is_library = is_installed and _LIBRARY.search(path)
        limit = _HASHED_LIBRARY_BYTES if is_library else MAX_HASHED_BYTES
        with open(path, "rb", buffering=0) as file:
            checksum = hashlib.sha256(b"%d " % status.st_size)
            while file.tell() < limit and (block := file.read(1 << 18)):
                checksum.update(block)
        return checksum.hexdigest()[:16]

    def _of_glob(self, pattern: str) -> str:
        files = sorted(filter(os.path.isfile, glob.glob(pattern, recursive=True)))
        is_large = sum(map(os.path.getsize, files)) > MAX_HASHED_BYTES
        digest = self._stamp if is_large else self._of_file
        return _of([(self.portable(file), digest(file)) for file in files])

    def _stamp(self, path: str) -> tuple[int, int]:
        """An installed file's time is only that of its installation."""
        status = os.stat(path)
        return status.st_size, 0 if self.is_installed(path) else status.st_mtime_ns

    def _of_module(self, name: str) -> str:
        """Where a top-level module would be found, and the version that is installed there."""
        for finder in self._finders:
            if spec := finder.find_spec(name, self._path if finder is PathFinder else None):
                places = list(spec.submodule_search_locations or [spec.origin or ""])
                versions = [_distributions(os.path.dirname(at)).get(name.lower()) for at in places]
                return _of(self.portable(repr([places, versions])))
        return ABSENT


def bears_on_results(variable: str) -> bool:
    is_of_process = variable in (*THREAD_VARIABLES, GPU_VARIABLE) or _OF_THE_SESSION.fullmatch(
        variable
    )
    return not (is_credential(variable) or is_of_process)


@cache
def is_from_index(file: str, package: str) -> bool:
    """False for the file of a package that pip has installed from a folder, a file or git."""
    folder = re.split(rf"/{re.escape(package)}[/.]", file)[0]
    distribution = _distributions(folder).get(package.lower())
    return not (distribution and os.path.exists(f"{folder}/{distribution}/direct_url.json"))


@cache
def _distributions(folder: str) -> dict[str, str]:
    """The folder's `NAME-VERSION.dist-info` by name. Importing importlib.metadata is slow."""
    names = os.listdir(folder) if os.path.isdir(folder) else []
    return {n.partition("-")[0].lower(): n for n in sorted(names) if n.endswith(".dist-info")}


def _of(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]
