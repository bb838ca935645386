"""What a job's code reads besides its input, and whether that is still as an earlier run saw it.

A slot notes each dependency with a digest just before the code reads it, and saves its notes in the
output folder before it reports a result. A new run's preflight takes the same digests again.
"""

from collections.abc import Callable
from functools import partial

from mrkube import storage
from mrkube.cache.records import notes_in_folder
from mrkube.formats.reading import input_of
from mrkube.model.attempt import Assignment, Preflight
from mrkube.model.errors import cannot_write
from mrkube.task import requirements
from mrkube.task.dependencies import hooks, records
from mrkube.task.dependencies.recorder import Recorder
from mrkube.task.dependencies.sources import DependencyKind, Sources
from mrkube.task.working_folder import WorkingFolder


class Dependencies:
    """The dependencies of all attempts in this process, since globals carry data between them."""

    def __init__(self, folder: WorkingFolder, on_miss: Callable[[str], None]) -> None:
        self._job = job = folder.job
        self._folder = folder.path
        self._output = storage.folder_at(job.output.location)
        self._sources = Sources(folder, requirements.folder_for(job.id, folder.path.parent))
        self._log = records.Log(folder.path)
        self._recorder = Recorder(folder, self._sources, self._log, on_miss)
        self._recorder.start()

    def note_argument(self, name: str) -> None:
        self._recorder.note_once(DependencyKind.ARGUMENT, name)

    def begin(self, assignment: Assignment) -> None:
        """Call this once the code is loaded: what a module reads then may serve any split."""
        # Reading the split's own files is no dependency. With a cache it is one, unless the format
        # is `path`: the code may keep what it read for a later map, whose cached result outlasts
        # changes to this split.
        self._recorder.paths.inputs = {
            piece.location
            for piece in assignment.pieces
            if not self._job.cache or input_of(self._job, piece).format == "path"
        }
        if commands := self._job.node(assignment.attempt.node).step.streaming:
            from mrkube.task.streaming import environment

            self._recorder.note_once(DependencyKind.ARGUMENTS, "")
            env = environment.of_job(self._job, self._folder)
            for command in filter(None, [commands.mapper, commands.combiner, commands.reducer]):
                self._recorder.note_command(command, str(self._folder), env)

    def save(self, assignment: Assignment) -> None:
        folder = assignment.dependencies[assignment.attempt.step]
        try:
            self._recorder.note_children()
            self._recorder.own.note_side_inputs()
            self._log.save(self._output, folder, assignment.attempt.id)
        except OSError as error:
            raise cannot_write(self._job.output.path, error) from None

    def check(self, preflight: Assignment, beat: Callable[[], None]) -> Preflight:
        find_change = partial(records.find_change, self._sources, beat=beat)
        with hooks.paused():
            changes = {
                step: change
                for step, folder in preflight.dependencies.items()
                if (change := find_change(notes_in_folder(self._output, folder)))
            }
            verdicts = {
                record: find_change(
                    records.notes_in_cache(storage.folder_at(cache.location), record)
                )
                for record in preflight.cached_records
                if (cache := self._job.cache)
            }
        return Preflight(changes, verdicts)
