"""Finds the functions that a job's steps name."""

import importlib
import importlib.util
import inspect
import json
import operator
import os
import sys
from collections.abc import Callable, Sequence
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from mrkube.model import JobError, Reason
from mrkube.model.attempt import Assignment, Attempt, Kind
from mrkube.model.errors import no_pyarrow
from mrkube.model.job import Job, Node, Step, step_label
from mrkube.task.blame import blame
from mrkube.task.dependencies import hooks
from mrkube.task.keywords import possible_keywords

Function = Callable[[Any, Any], Any]


class Functions(NamedTuple):
    """Each is None if the attempt does not call it, or the step has none or a built-in one."""

    mapper: Function | None = None
    combiner: Function | None = None
    reducer: Function | None = None
    partitioner: Function | None = None
    schema: Any = None


class _Loaded(NamedTuple):
    function: Function
    keywords: list[str]  # the arguments and broadcasts that it could take


class FunctionLoader:
    def __init__(self, job: Job, folder: Path, note_argument: Callable[[str], None]) -> None:
        self._job = job
        self._args = job.args
        self._folder = folder
        self._note_argument = note_argument
        self._cwd = str(folder)
        self._unloaded = list(job.nodes)
        self._loaded: dict[tuple[str, str, str], _Loaded] = {}  # by step, role and reference
        self._schemas: dict[str, Any] = {}  # by step

    def load(self, attempt: Attempt) -> None:
        """Imports the modules of the attempt's step and of those before it.

        If a later step's module were imported too, an edit to that module would cost this step's
        work. So a preflight checks such modules. Where all steps share the first one's modules,
        each attempt checks them all, and the first map finds a misspelt reducer.

        With a cache, earlier steps are left out too: their code may change and still give this step
        the same input. Steps of other pools are left out, since their modules may need a GPU or a
        volume.
        """
        os.chdir(self._cwd)
        job, unloaded = self._job, self._unloaded
        if not unloaded:
            return
        if job.needs_arrow and len(unloaded) == len(job.nodes):
            _expect_pyarrow()
        wanted: Sequence[Node] = job.with_loop(job.node(attempt.node))
        if attempt.kind is Kind.PREFLIGHT or not (job.cache or job.needs_preflight):
            wanted = job.nodes
        elif not job.cache:
            wanted = job.nodes[: job.nodes.index(wanted[-1]) + 1]
        pool = job.pool_of(attempt.step)
        elsewhere = [node for node in job.nodes if job.pool_of(node.step.name) != pool]
        for node in [node for node in unloaded if node in wanted and node not in elsewhere]:
            self._load_node(node)
            if len(unloaded) == len(elsewhere) + 1:
                self._expect_args_used(elsewhere)
            unloaded.remove(node)
        self._cwd = os.getcwd()  # A module may have chosen another.

    def of(self, step: Step, assignment: Assignment, broadcast: Callable[[str], Any]) -> Functions:
        """The functions that the attempt calls, bound to fresh copies of their arguments."""

        def bound(role: str, reference: str | None) -> Function | None:
            if not (loaded := self._loaded.get((step.name, role, reference or ""))):
                return None
            values = {}
            for name in loaded.keywords:
                self._note_argument(name)
                if name in self._args:
                    values[name] = json.loads(self._args[name])
                elif any(each.name == name for each in assignment.broadcasts):
                    values[name] = broadcast(name)
            return partial(loaded.function, **values) if values else loaded.function

        schema = self._schemas.get(step.name)
        if assignment.attempt.kind is Kind.REDUCE:
            return Functions(reducer=bound("reducer", step.reducer), schema=schema)
        return Functions(
            mapper=bound("mapper", assignment.mapper),
            combiner=bound("combiner", step.combiner),
            partitioner=bound("partitioner", step.partitioner),
            schema=schema,
        )

    def _expect_args_used(self, elsewhere: Sequence[Node]) -> None:
        """`elsewhere` has the nodes of other pools, whose modules cannot be imported here."""
        job = self._job
        taken = {name for loaded in self._loaded.values() for name in loaded.keywords}
        with hooks.paused():  # The task's result does not depend on those modules.
            others = (each for node in elsewhere for each in node.functions if each[0] != "schema")
            for _, reference in others if job.args else ():
                keywords = possible_keywords(reference)
                taken.update(job.args if keywords is None else keywords)
        if job.has_programs:
            taken.update(job.args)  # as environment variables
        for name in sorted(job.args.keys() - taken - set(job.path_args)):
            raise JobError(
                Reason.INVALID_JOB,
                f"nothing uses the argument {name}; give a function the keyword-only parameter"
                f" (as in `def mapper(path, record, *, {name})`), or put ${{{name}}} in a path",
            )

    def _load_node(self, node: Node) -> None:
        taken = set()
        for role, reference in node.functions:
            function = _find(reference, role, self._folder, self._job.root)
            if role == "schema":
                from mrkube.formats.parquet_schema import check_schema

                check_schema(function, reference)
                self._schemas[node.step.name] = function
                continue
            keywords = self._keywords_of(function, node, role, reference)
            self._loaded[node.step.name, role, reference] = _Loaded(function, keywords)
            taken.update(keywords)
        for name in (edge.name for edge in node.broadcasts if edge.name not in taken):
            raise JobError(
                Reason.INVALID_JOB,
                f"no function of {step_label(node.step.name)} takes the broadcast {name}; give one"
                f" the keyword-only parameter (as in `def mapper(key, value, *, {name})`)",
            )

    def _keywords_of(self, function: Function, node: Node, role: str, reference: str) -> list[str]:
        """The function's keyword-only parameters. Raises unless it can be called in its role."""
        culprit = f"the {role} {reference}"
        if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
            message = f"{culprit} is async; call asyncio.run in a plain function"
            raise JobError(Reason.INVALID_JOB, message)
        try:
            signature = inspect.signature(function)
        except ValueError:  # a function in C need not tell
            return []
        except TypeError:
            raise JobError(Reason.INVALID_JOB, f"{culprit} is no function") from None
        given = {*self._args, *(edge.name for edge in node.broadcasts)}
        keywords = [p for p in signature.parameters.values() if p.kind is p.KEYWORD_ONLY]
        for name in (p.name for p in keywords if p.default is p.empty and p.name not in given):
            raise JobError(
                Reason.INVALID_JOB,
                f"the {role} {reference} needs the argument {name}; give it in args,"
                f" or with --arg {name}=TEXT, or name an earlier step in broadcast",
            )
        names = [keyword.name for keyword in keywords if keyword.name in given]
        expected = _parameters(node, role, reference)
        try:
            signature.bind(*expected, **dict.fromkeys(names))
            for name in list(signature.parameters)[len(expected) :]:
                if name in given and name not in names:
                    raise TypeError(f"{name} is not keyword-only")
        except TypeError as error:
            may_join = role == "reducer" and len(node.sources) > 1 and not node.step.join
            advice = "; for an argument for each source, set join: true" if may_join else ""
            raise JobError(
                Reason.INVALID_JOB,
                f"the {role} {reference} must be a function of ({', '.join(expected)}), with any of"
                f" args after a *: {error}{advice}",
            ) from None
        return [keyword.name for keyword in keywords]


def _expect_pyarrow() -> None:
    """Otherwise a job would run up to the step that writes its Parquet, and only then fail."""
    with hooks.paused():
        if not importlib.util.find_spec("pyarrow"):
            raise no_pyarrow()


def _parameters(node: Node, role: str, reference: str) -> list[str]:
    if role == "reducer" and node.step.join:
        return ["key", *(source.name for source in node.sources)]
    if role == "mapper" and any(not s.nodes and s.mapper == reference for s in node.sources):
        return ["path", "record"]
    if role == "mapper" and node.step.is_batched:
        return ["keys", "values"]
    return ["key", {"mapper": "value", "partitioner": "partitions"}.get(role, "values")]


def _find(reference: str, role: str, folder: Path, root: str) -> Function:
    module_name, _, name = reference.partition(":")
    module = _import(module_name, folder, root, f"the {role} {reference}")
    try:
        function: Function = operator.attrgetter(name)(module)
    except AttributeError:
        close = get_close_matches(name, dir(module), n=1)
        advice = f"; did you mean {close[0]}?" if close else ""
        message = f"the {role} {reference} is missing: {module_name} defines no {name}{advice}"
        raise JobError(Reason.FUNCTION_NOT_FOUND, message) from None
    return function


def _import(name: str, folder: Path, root: str, needed_by: str) -> ModuleType:
    try:
        module = importlib.import_module(name)
        own = folder / f"{name}.py"
        if own.is_file() and getattr(module, "__file__", None) != str(own):
            return _import_under_alias(name, own)
    except ModuleNotFoundError as error:
        advice = _how_to_bring(error.name or name, folder, root)
        if f"{name}.".startswith(f"{error.name}."):
            message = f"{needed_by} is missing: there is no module {name}; {advice}"
        else:
            message = f"{blame(error, f'importing {name} failed')}\nTo mend this, {advice}."
        raise JobError(Reason.FUNCTION_NOT_FOUND, message) from None
    except SyntaxError as error:
        raise JobError(Reason.INVALID_JOB, str(blame(error, f"importing {name} failed"))) from None
    except BaseException as error:
        raise blame(error, f"importing {name} failed") from None
    return module


def _how_to_bring(module: str, folder: Path, root: str) -> str:
    top = module.partition(".")[0]
    if (folder / top).is_dir():
        return f"check its name, and that include has all of the folder {top}"
    for path in top, f"{top}.py", f"src/{top}", f"src/{top}.py":
        if os.path.exists(os.path.join(root, path)):
            return f"add {path} to include (or give --file {path})"
    return f"add the file or folder of {top} to include, or its package to requirements"


def _import_under_alias(name: str, file: Path) -> ModuleType:
    """Imports a job's file, such as select.py, whose name a loaded module has already."""
    alias = f"{name}_of_job"
    if alias not in sys.modules:
        spec = importlib.util.spec_from_file_location(alias, file)
        assert spec and spec.loader
        sys.modules[alias] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[alias])
        except BaseException:
            del sys.modules[alias]
            raise
    return sys.modules[alias]
