"""A MapReduceJob's status. It stays small, whatever the size of the job."""

from typing import Annotated, Literal

from pydantic import ConfigDict, WithJsonSchema

from mrkube.spec.base import Section

Phase = Literal["Pending", "Running", "Suspended", "Succeeded", "Failed"]
Number = Annotated[int | float, WithJsonSchema({"type": "number"})]


class _Stored(Section):
    # After a rollback, a status may have fields that a later operator wrote.
    model_config = ConfigDict(extra="ignore")


class Condition(_Stored):
    type: Literal["Complete", "Failed", "Suspended", "Queued"]
    """How the job ended, or why it does not run."""

    status: Literal["True", "False", "Unknown"]
    """Whether the condition holds."""

    reason: str
    """The cause, in one CamelCase word."""

    message: str
    """The cause and its remedy. For an error in user code, the record and the traceback."""

    last_transition_time: str
    """When the condition came to hold."""


class Status(_Stored):
    """What the operator last saw of the job."""

    phase: Phase | None = None
    """Pending until the coordinator has planned the job. Succeeded and Failed are final."""

    reason: str | None = None
    """Why the job waits, struggles or has failed, in one CamelCase word. Absent if all is well."""

    message: str | None = None
    """The same in one line."""

    step: str | None = None
    """The current step and the number of steps, as 1/2, with any name and round."""

    maps: str | None = None
    """The step's finished map tasks and all of them, as 3/8."""

    reduces: str | None = None
    """The step's finished reduce tasks and all of them, as 0/10."""

    progress: str | None = None
    """How far those are, and their time left."""

    workers: int | None = None
    """The workers that the coordinator hears from."""

    selector: str | None = None
    """The labels of the worker pods, for autoscalers."""

    counters: dict[str, Number] | None = None
    """Up to 100 counters so far, the job's own before mrkube's. _SUCCESS has them all."""

    warnings: list[str] | None = None
    """What did not stop the job, but may be a mistake."""

    last_output: str | None = None
    """The end of what the last failed attempt printed."""

    coordinator_crashes: int | None = None
    """Crashes of the coordinator since the job last made progress. The third fails the job."""

    last_crashed_pod: str | None = None
    """The UID of the coordinator pod whose crash was counted last."""

    image: str | None = None
    """The pods' image. A job keeps it even if the operator is upgraded."""

    start_time: str | None = None
    """When the job was started, or last resumed."""

    queued_seconds: int | None = None
    """How long it has been queued since then, apart from a wait that still lasts."""

    completion_time: str | None = None
    """When the job succeeded or failed."""

    observed_generation: int | None = None
    """The generation of the spec that this status describes."""

    conditions: list[Condition] = []
    """Complete, Failed, Suspended or Queued, while that is so."""

    @property
    def ended(self) -> bool:
        return self.phase in ("Succeeded", "Failed")
