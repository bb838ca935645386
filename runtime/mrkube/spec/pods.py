"""The fields that say where and how a job's pods run."""

from typing import Annotated, Any

from pydantic import Field

from mrkube.spec.base import Quantity, Section


class Resources(Section):
    requests: dict[str, Quantity] = {}
    """As on a container."""

    limits: dict[str, Quantity] = {}
    """As on a container."""


class EnvVar(Section):
    name: Annotated[str, Field(pattern=r"^[ -<>-~]+$")]
    """The variable's name."""

    value: Annotated[str, Field(pattern=r"^[^\x00]*$")] | None = None
    """Its value, in which $(NAME) stands for an earlier variable."""

    value_from: dict[str, Any] | None = None
    """Where its value comes from, as on a container. A local run leaves the variable alone."""
