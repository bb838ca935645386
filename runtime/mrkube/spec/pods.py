"""The fields that say where and how a job's pods run."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from mrkube.model import quantity
from mrkube.model.job import MIN_MEMORY
from mrkube.spec.base import Quantity, Section

DEFAULT_CPU = 1
DEFAULT_MEMORY = "1Gi"


class Resources(Section):
    requests: dict[str, Quantity] = Field(default_factory=dict)
    """As on a container."""

    limits: dict[str, Quantity] = Field(default_factory=dict)
    """As on a container. Without a memory limit, the memory request is the limit."""

    @property
    def cpu(self) -> int | str:
        """What a worker may use."""
        return (self.requests | self.limits).get("cpu", DEFAULT_CPU)

    @property
    def memory(self) -> int | str:
        """What a worker must stay within."""
        return (self.requests | self.limits).get("memory", DEFAULT_MEMORY)

    @model_validator(mode="after")
    def _can_run_a_worker(self) -> Self:
        for name, limit in self.limits.items():
            request = self.requests.get(name, limit)
            if quantity.parse(request) > quantity.parse(limit):
                raise ValueError(f"the {name} request, {request}, is above its limit, {limit}")
        if quantity.parse(self.memory) < quantity.parse(MIN_MEMORY):
            raise ValueError(f"a worker needs at least {MIN_MEMORY} of memory, not {self.memory}")
        return self


class EnvVar(Section):
    name: Annotated[str, Field(pattern=r"^[ -<>-~]+$")]
    """The variable's name."""

    value: Annotated[str, Field(pattern=r"^[^\x00]*$")] | None = None
    """Its value, in which $(NAME) stands for an earlier variable."""

    value_from: dict[str, Any] | None = None
    """Where its value comes from, as on a container. A local run leaves the variable alone."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.value and self.value_from is not None:
            raise ValueError(f"{self.name} has both value and valueFrom; remove one")
        return self
