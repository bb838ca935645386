"""Turns what a process does into notes of what the job's code depends on."""

import glob
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from importlib.util import source_from_cache
from typing import Any

from mrkube.task.dependencies import hooks
from mrkube.task.dependencies.children import Reports
from mrkube.task.dependencies.frames import (
    Frame,
    OwnCode,
    caller_of,
    is_for_mrkube,
    is_importing,
    package_of,
)
from mrkube.task.dependencies.own import OwnFiles
from mrkube.task.dependencies.paths import Paths
from mrkube.task.dependencies.places import Owner, owner_of
from mrkube.task.dependencies.records import Log
from mrkube.task.dependencies.sources import DependencyKind, Sources, bears_on_results
from mrkube.task.working_folder import WorkingFolder

_READ_DATASETS = {"pandas", "polars", "pyarrow"}
# These open files where Python cannot see it, so the job's text must tell which, as for a command.
_OPEN_UNSEEN = {"cv2", "duckdb", "fasttext", "h5py", "lxml", "netCDF4", "onnxruntime", "rasterio"}


class Recorder:
    def __init__(
        self, folder: WorkingFolder, sources: Sources, log: Log, on_miss: Callable[[str], None]
    ) -> None:
        """`on_miss` hears of the paths at which the user's own code finds nothing."""
        job = folder.job
        self.own = OwnFiles(folder, sources, log)
        self.paths = Paths(folder, self.own, sources, log)
        self._folder = folder
        self._tell_of_miss = on_miss
        self._own_code = OwnCode(job, sources)
        self._sources = sources
        self._log = log
        self._reports = Reports(folder.path)
        self._own_modules = {name.removesuffix(".py") for name in folder.top_names}
        self._texts = *(t for n, t in job.files.items() if n.endswith(".py")), *job.args.values()
        self._noted: set[tuple[DependencyKind, str]] = set()
        self._scanned: set[str] = set()

    def start(self) -> None:
        hooks.install(
            {
                "open": self._on_open,
                "import": self._on_import,
                "sqlite3.connect": self._on_connect,
                "ctypes.dlopen": self._on_load_library,
                "os.listdir": self._on_list,
                "os.scandir": self._on_scan,
                "tempfile.mkdtemp": self._on_make,
                "os.mkdir": self._on_make_folder,
                "os.rename": self._on_rename,
                "os.remove": self._on_remove,
                "os.system": self._on_system,
                "subprocess.Popen": self._on_popen,
                hooks.FIND_MODULE: self._on_find_module,
                hooks.GET_VARIABLE: self._on_get_variable,
                hooks.LIST_VARIABLES: self._on_list_variables,
                hooks.CHECK_PATH: self._on_check,
                hooks.STAT_PATH: self._on_stat,
                hooks.EXPAND_PATH: self._on_expand,
            }
        )
        self._reports.ask_for()
        # The C library reads this for every local time.
        self.note_once(DependencyKind.VARIABLE, "TZ")
        self.note_once(DependencyKind.OWN_DATA, "")
        self.own.note_data()

    def note_command(self, command: str, cwd: str, env: Mapping[str, str]) -> None:
        paths = self._note_named(command, cwd, env)
        if "python" in command or any(map(self._folder.name_of, paths)):
            self.own.note_modules()

    def _note_named(self, command: str, cwd: str, env: Mapping[str, str]) -> list[str]:
        """Notes what a command names, and returns the paths among those things."""
        with hooks.paused():
            from mrkube.task.dependencies.commands import named_in  # Few jobs run commands.

            names = list(named_in(command, cwd, env))
            for kind, name in names:
                if kind is not DependencyKind.VARIABLE:
                    self.paths.note(kind, name)
                elif bears_on_results(name):
                    self.note_once(kind, name)
            return [name for kind, name in names if kind is not DependencyKind.VARIABLE]

    def note_children(self) -> None:
        with hooks.paused():
            for event, name, time in self._reports.take():
                match event:
                    case "read":
                        self._note_read_by_child(name, time)
                    case "append":
                        self.paths.appended_to(name)
                    case "make":
                        self.paths.made(name)
                    case "remove":
                        self.paths.removed(name)
                    case "list":
                        self._on_list(None, name)
                    case "connect":
                        self._on_connect(None, name)
                    case "import":
                        self._on_find_module(None, name, None)

    def _note_read_by_child(self, path: str, time: str) -> None:
        from mrkube.task.dependencies.commands import script_at, variables_in

        self.paths.note(DependencyKind.FILE, source := _source_of(path))
        if path == source:
            self.paths.note_if_replaced(path, time)
        if owner_of(source) is Owner.USER and not self._sources.is_installed(source):
            for kind, name in variables_in(script_at(source), os.environ):
                if bears_on_results(name):
                    self.note_once(kind, name)

    # Files

    def _on_open(self, frame: Frame, path: Any, mode: object, flags: int) -> None:
        if isinstance(path, int) or path in self.paths.inputs:
            return
        path = os.fsdecode(path)
        if is_importing(frame):
            if flags & os.O_ACCMODE == os.O_RDONLY:
                # Python trusts bytecode only if it fits the source, so the source stands for both.
                self.paths.note(DependencyKind.FILE, _source_of(path))
        elif is_for_mrkube(frame):
            return
        elif flags & os.O_TRUNC or (flags & os.O_CREAT and not os.path.exists(path)):
            if not os.path.isdir(path):  # tempfile names the folder in which it will make a file.
                self._on_make(frame, path)
        elif flags & os.O_ACCMODE != os.O_WRONLY:
            self._note_sought(frame, DependencyKind.FILE, path)
        else:
            self.paths.appended_to(path)

    def _on_import(self, frame: Frame, module: str, extension: str | None, *_: object) -> None:
        if extension:
            self.paths.note(DependencyKind.FILE, extension)

    def _on_load_library(self, frame: Frame, path: Any) -> None:
        self.paths.note(DependencyKind.FILE, os.fsdecode(path))

    def _on_connect(self, frame: Frame, database: Any) -> None:
        if (path := os.fsdecode(database)).startswith("file:"):
            from urllib.parse import unquote, urlsplit

            path = unquote(urlsplit(path).path)
        self._note_sought(frame, DependencyKind.FILE, path)
        # SQLite's latest commits may be only here.
        self.paths.note(DependencyKind.CONTENTS, f"{path}-wal")

    def _on_check(self, frame: Frame, path: Any) -> None:
        if self._own_code.runs_in(caller_of(frame)):
            self._note_sought(frame, DependencyKind.PRESENCE, os.fsdecode(path))

    def _on_stat(self, frame: Frame, path: Any) -> None:
        if self._own_code.runs_in(frame):
            self.paths.note(DependencyKind.STATUS, os.fsdecode(path))

    def _on_expand(self, frame: Frame, path: Any) -> None:
        """pyarrow and Polars open files where Python cannot see it, but expand each path first."""
        if is_for_mrkube(frame):
            return
        if os.path.isfile(path := os.fsdecode(path)):
            self.paths.note(DependencyKind.CONTENTS, path)
        elif package_of(frame) in _READ_DATASETS and ("*" in path or os.path.isdir(path)):
            self.paths.note(DependencyKind.GLOB, path if "*" in path else f"{glob.escape(path)}/**")

    def _on_list(self, frame: Frame, path: Any) -> None:
        """Libraries list the import path to find plug-ins, whatever else may lie there."""
        if not (is_importing(frame) or is_for_mrkube(frame) or isinstance(path, int)):
            path = os.fsdecode(path or ".")
            is_own = self._own_code.runs_in(caller_of(frame)) and package_of(frame) != "importlib"
            if is_own or path not in sys.path:
                self._note_sought(frame, DependencyKind.FOLDER, path)

    def _on_scan(self, frame: Frame, path: Any) -> None:
        """No hook hears which entries are asked for their sizes and times, so all count."""
        self._on_list(frame, path)
        if self._own_code.runs_in(frame):
            folder = os.path.abspath(os.fsdecode(path or "."))
            if folder not in self._scanned:
                self._scanned.add(folder)
                for entry in glob.iglob(f"{glob.escape(folder)}/*", include_hidden=True):
                    self.paths.note(DependencyKind.STATUS, entry)

    def _note_sought(self, frame: Frame, kind: DependencyKind, path: str) -> None:
        self.paths.note(kind, path)
        is_missing = not (os.path.isabs(path) or os.path.lexists(path))
        if is_missing and self._own_code.runs_in(caller_of(frame)):
            self._tell_of_miss(path)

    def _on_make(self, frame: Frame, path: Any) -> None:
        self.paths.made(os.fsdecode(path))

    def _on_make_folder(self, frame: Frame, path: Any, *_: object) -> None:
        self.paths.made_folder(os.fsdecode(path))

    def _on_rename(self, frame: Frame, source: Any, target: Any, *_: object) -> None:
        if not (is_importing(frame) or is_for_mrkube(frame)):
            self._on_remove(frame, source)
            self._on_make(frame, target)

    def _on_remove(self, frame: Frame, path: Any, *_: object) -> None:
        self.paths.removed(os.fsdecode(path))

    # Programs

    def _on_system(self, frame: Frame, command: Any) -> None:
        self.note_command(os.fsdecode(command), os.getcwd(), os.environ)

    def _on_popen(self, frame: Frame, program: object, words: Any, cwd: Any, env: Any) -> None:
        if not is_for_mrkube(frame):
            command = " ".join(f"'{os.fsdecode(word)}'" for word in words)
            self.note_command(command, os.fsdecode(cwd or os.getcwd()), env or os.environ)

    # Modules and variables

    def _on_find_module(self, frame: Frame, name: str, folders: Iterable[str] | None) -> None:
        """This notes which module a name leads to. Its files are noted as they are opened."""
        if not ("." in name or name in sys.stdlib_module_names or name in self._own_modules):
            self.note_once(DependencyKind.MODULE, name)
        if name in _OPEN_UNSEEN:
            self._note_named("\n".join(self._texts), os.getcwd(), os.environ)
        # A new run's preflight searches neither a package nor the code's own additions to the path.
        for folder in folders or [str(self._folder.path), *self._sources.added_to_path()]:
            if owner_of(os.path.join(folder, "")) is Owner.USER:
                stem = os.path.join(folder, name.rpartition(".")[2])
                self.paths.note(DependencyKind.FILE, f"{stem}.py")
                self.paths.note(DependencyKind.FILE, f"{stem}/__init__.py")

    def _on_get_variable(self, frame: Frame, name: Any) -> None:
        if self._own_code.looks_up_variable(frame):
            if bears_on_results(text := os.fsdecode(name)):
                self.note_once(DependencyKind.VARIABLE, text)
            hooks.muted_variables.add(name)

    def _on_list_variables(self, frame: Frame) -> None:
        if self._own_code.looks_up_variable(frame):
            self.note_once(DependencyKind.VARIABLES, "")

    def note_once(self, kind: DependencyKind, name: str) -> None:
        if (kind, name) not in self._noted:
            self._log.add(kind, name, self._sources.digest(kind, name))
            self._noted.add((kind, name))


def _source_of(path: str) -> str:
    try:
        return source_from_cache(path) if path.endswith(".pyc") else path
    except ValueError:  # The module comes as bytecode alone.
        return path
