"""What the chart's values decide."""

from msgspec import Struct

from mrkube.model.resource import Object


class Installation(Struct, frozen=True, rename="camel"):
    """The operator's settings. The command line reads them too, and ignores unknown fields."""

    job_image: str  # for jobs that name none
    namespaces: tuple[str, ...] = ()  # those that the operator serves; if empty, all
    pod_defaults: Object = {}  # part of a PodSpec, beneath each job's own template
    operator_peer: Object | None = None  # the operator as a NetworkPolicy peer; None for no policy
    env: list[Object] = []  # A job's own variables override these.
    coordinator_resources: Object = {}  # These override mrkube's defaults.
    scratch_volume: Object = {}  # a volume without its name; if empty, an emptyDir
    scratch_request: str = ""  # a worker's ephemeral-storage, unless its job gives that
