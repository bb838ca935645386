"""What the chart's values decide."""

from typing import Any

from msgspec import Struct

Object = dict[str, Any]


class Installation(Struct, frozen=True, rename="camel"):
    """The command line reads it too, and passes over what a later chart has added."""

    job_image: str  # for jobs that name none
    namespaces: tuple[str, ...] = ()  # those that it serves, if not all
    pod_defaults: Object = {}  # part of a PodSpec, beneath each job's own template
    operator_peer: Object | None = None  # itself, to a NetworkPolicy; if unset, jobs get none
    env: list[Object] = []  # beneath each job's own
    coordinator_resources: Object = {}  # over mrkube's own
    scratch_volume: Object = {}  # a volume without its name; if empty, an emptyDir
    scratch_request: str = ""  # a worker's ephemeral-storage, unless its job gives that
