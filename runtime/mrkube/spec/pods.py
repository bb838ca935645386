"""The fields that say where and how a job's pods run."""

import re
from typing import Annotated, Any, NamedTuple, Self

from pydantic import Field, field_validator, model_validator

from mrkube.model import quantity
from mrkube.model.quantity import MIN_MEMORY
from mrkube.model.resource import GROUP
from mrkube.spec.base import Quantity, Section

DEFAULT_CPU = 1
DEFAULT_MEMORY = "1Gi"
RESOURCE_NAME = "^(cpu|memory|ephemeral-storage|hugepages-.+|.+/.+)$"

_OUR_LABELS = f"{GROUP}/"
# What a template may not set on our containers, since it follows from the job's other fields.
_OURS = {
    "worker": ("image", "command", "args", "resources"),
    "coordinator": ("image", "command", "args"),
}

Workers = Annotated[int, Field(ge=1, le=10_000)]
_Amounts = Annotated[dict[str, Quantity], Field(max_length=100)]


class Resources(Section):
    requests: _Amounts = Field(default_factory=dict)
    """As on a container."""

    limits: _Amounts = Field(default_factory=dict)
    """As on a container. Without a memory limit, the memory request is the limit."""

    @property
    def cpu(self) -> int | str:
        """What a worker may use."""
        return (self.requests | self.limits).get("cpu", DEFAULT_CPU)

    @property
    def memory(self) -> int | str:
        """What a worker must stay within."""
        return (self.requests | self.limits).get("memory", DEFAULT_MEMORY)

    @property
    def gpus(self) -> int:
        amounts = (self.requests | self.limits).items()
        return sum(quantity.whole(amount) for name, amount in amounts if name.endswith("/gpu"))

    @model_validator(mode="after")
    def _can_run_a_worker(self) -> Self:
        for name in self.requests | self.limits:
            if not re.match(RESOURCE_NAME, name):
                raise ValueError(
                    f"{name!r} is an unknown resource; try cpu, memory or example.com/gpu"
                )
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


class PodMetadata(Section):
    labels: Annotated[dict[str, str], Field(max_length=1000)] = {}
    """Added to the pod's labels."""

    annotations: dict[str, str] = {}
    """The pod's annotations."""

    @field_validator("labels")
    @classmethod
    def _not_ours(cls, labels: dict[str, str]) -> dict[str, str]:
        if any(name.startswith(_OUR_LABELS) for name in labels):
            raise ValueError(f"those under {_OUR_LABELS} are the operator's")
        return labels


class PodTemplate(Section):
    metadata: PodMetadata = Field(default_factory=PodMetadata)
    """Labels and annotations."""

    # Untyped: a PodSpec's schema would make the CRD too big for `kubectl apply`.
    spec: dict[str, Any] = {}
    """Part of a PodSpec: see kubectl explain pod.spec. The containers named worker and coordinator
    add to mrkube's own, each in its kind of pod. Any other is a sidecar."""

    @field_validator("spec")
    @classmethod
    def _leaves_ours_alone(cls, spec: dict[str, Any]) -> dict[str, Any]:
        for field in "restartPolicy", "activeDeadlineSeconds":
            if field in spec:
                raise ValueError(f"{field} is for the operator to set; remove it")
        containers = spec.get("containers", [])
        if not isinstance(containers, list):
            raise ValueError("containers should be a list")
        for container in containers:
            if not (isinstance(container, dict) and isinstance(container.get("name"), str)):
                raise ValueError("each container needs a name")
            for field in _OURS.get(container["name"], ()):
                if field in container:
                    raise ValueError(
                        f"the {container['name']}'s {field} follows from the job's spec; remove it"
                    )
        return spec


class Pool(NamedTuple):
    """Workers whose pods are alike. `mrkube.model.pools` says how they are numbered."""

    number: int
    resources: Resources
    template: PodTemplate | None
