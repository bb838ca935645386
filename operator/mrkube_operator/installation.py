"""What the chart's values decide."""

from msgspec import Struct

from mrkube_operator.cluster import Object


class Installation(Struct, frozen=True, rename="camel", forbid_unknown_fields=True):
    job_image: str  # for jobs that name none
    namespaces: tuple[str, ...] = ()  # those that it serves, if not all
    pod_defaults: Object = {}  # part of a PodSpec, beneath each job's own template
    operator_peer: Object | None = None  # itself, to a NetworkPolicy; if unset, jobs get none
