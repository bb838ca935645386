"""The Kubernetes API, in plain dicts. No other module imports its client."""

import asyncio
import json
import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from decimal import Decimal
from http import HTTPStatus
from typing import Any, NamedTuple

from kubernetes.aio import client, config, dynamic
from kubernetes.aio.dynamic.exceptions import DynamicApiError
from kubernetes.utils import parse_quantity

from mrkube.model.resource import API_VERSION, KIND, PLURAL, Object

REQUEST_SECONDS = 20


class ResourceType(NamedTuple):
    api_version: str
    name: str
    plural: str

    def path(self, namespace: str, *rest: str) -> str:
        root = "/apis" if "/" in self.api_version else "/api"
        return "/".join([root, self.api_version, "namespaces", namespace, self.plural, *rest])


MAPREDUCE_JOB = ResourceType(API_VERSION, KIND, PLURAL)
BATCH_JOB = ResourceType("batch/v1", "Job", "jobs")
DEPLOYMENT = ResourceType("apps/v1", "Deployment", "deployments")
EVENT = ResourceType("v1", "Event", "events")
LIMIT_RANGE = ResourceType("v1", "LimitRange", "limitranges")
NETWORK_POLICY = ResourceType("networking.k8s.io/v1", "NetworkPolicy", "networkpolicies")
POD = ResourceType("v1", "Pod", "pods")
QUOTA = ResourceType("v1", "ResourceQuota", "resourcequotas")
REPLICA_SET = ResourceType("apps/v1", "ReplicaSet", "replicasets")
SECRET = ResourceType("v1", "Secret", "secrets")
SERVICE = ResourceType("v1", "Service", "services")


class ApiError(Exception):
    """The API server said no."""


class Absent(ApiError):
    """There is no such object."""


class Unserved(ApiError):
    """The API server knows no such kind. While it starts, it says this of kinds that do exist."""


class Conflict(ApiError):
    """The object is there already, or has changed."""


class Forbidden(ApiError):
    """A quota, a policy, a failing webhook or a lack of rights is in the way, for now."""


class Invalid(ApiError):
    """The object would be refused however often it was sent."""


_ERRORS: dict[int, type[ApiError]] = {
    HTTPStatus.BAD_REQUEST: Invalid,
    HTTPStatus.CONFLICT: Conflict,
    HTTPStatus.FORBIDDEN: Forbidden,
    HTTPStatus.INTERNAL_SERVER_ERROR: Forbidden,
    HTTPStatus.NOT_FOUND: Absent,
    HTTPStatus.UNPROCESSABLE_ENTITY: Invalid,
}


class Cluster:
    def __init__(self, api: client.ApiClient) -> None:
        # Awaiting the client would run API discovery, which is needless since the paths are known.
        self._client = dynamic.DynamicClient(api)  # type: ignore[no-untyped-call]

    async def serves(self, kind: ResourceType) -> bool:
        with suppress(Unserved):
            return bool(await self._request("GET", f"/apis/{kind.api_version}"))
        return False

    async def get(self, kind: ResourceType, namespace: str, name: str) -> Object | None:
        with suppress(Absent):
            return await self._request("GET", kind.path(namespace, name))
        return None

    async def select(
        self,
        kind: ResourceType,
        namespace: str,
        *,
        labels: dict[str, str] | None = None,
        fields: dict[str, str] | None = None,
    ) -> list[Object]:
        selectors = {"label_selector": _selector(labels), "field_selector": _selector(fields)}
        found = await self._request("GET", kind.path(namespace), **selectors)
        return list(found["items"])

    async def create(
        self, kind: ResourceType, namespace: str, body: Object, dry_run: bool = False
    ) -> Object:
        return await self._request(
            "POST",
            kind.path(namespace),
            body={"apiVersion": kind.api_version, "kind": kind.name, **body},
            # Parts of a pod are the user's, and a misspelt field must not vanish in silence.
            query_params=[("fieldValidation", "Strict")],
            dry_run="All" if dry_run else None,
        )

    async def annotate(
        self, kind: ResourceType, namespace: str, name: str, annotations: Object
    ) -> None:
        with suppress(Absent):
            await self._request(
                "PATCH",
                kind.path(namespace, name),
                body={"metadata": {"annotations": annotations}},
                content_type="application/merge-patch+json",
            )

    async def delete(self, kind: ResourceType, namespace: str, name: str) -> None:
        with suppress(Absent):
            # By default, a batch Job would leave its pods running.
            path = kind.path(namespace, name)
            await self._request("DELETE", path, propagation_policy="Background")

    # These three fail if the object has changed, or has been recreated, since it was seen.

    async def delete_unchanged(self, kind: ResourceType, seen: Object) -> None:
        metadata = seen["metadata"]
        with suppress(Absent):
            await self._request(
                "DELETE",
                kind.path(metadata["namespace"], metadata["name"]),
                body={"preconditions": {"resourceVersion": metadata["resourceVersion"]}},
            )

    async def write_status(self, kind: ResourceType, seen: Object, status: Object) -> None:
        await self.replace_fields(kind, seen, {"/status": status}, "status")

    async def replace_fields(
        self, kind: ResourceType, seen: Object, fields: Object, *part: str
    ) -> None:
        """`fields` has a new value for each JSON pointer."""
        metadata = seen["metadata"]
        fields = {"/metadata/resourceVersion": metadata["resourceVersion"], **fields}
        await self._request(
            "PATCH",
            kind.path(metadata["namespace"], metadata["name"], *part),
            body=[{"op": "add", "path": path, "value": value} for path, value in fields.items()],
            content_type="application/json-patch+json",
        )

    async def _request(self, method: str, path: str, **options: Any) -> Object:
        try:
            async with asyncio.timeout(REQUEST_SECONDS):
                response = await self._client.request(method, path, serialize=False, **options)
                answer: Object = await response.json()
        except DynamicApiError as error:
            message = error.summary()  # type: ignore[no-untyped-call]
            if error.status == HTTPStatus.NOT_FOUND and not _names_an_object(error.body):
                raise Unserved(message) from None
            raise _ERRORS.get(error.status or 0, ApiError)(message) from None
        return answer


def millis(quantity: int | str) -> int:
    amount: Decimal = parse_quantity(quantity)  # type: ignore[no-untyped-call]
    return math.ceil(amount * 1000)


def _names_an_object(refusal: str | bytes | None) -> bool:
    try:
        return "name" in json.loads(refusal or "").get("details", {})
    except ValueError:
        return False


def _selector(wanted: dict[str, str] | None) -> str | None:
    return ",".join(f"{name}={value}" for name, value in wanted.items()) if wanted else None


@asynccontextmanager
async def connect() -> AsyncIterator[Cluster]:
    """Connects as the pod's service account."""
    config.load_incluster_config()  # type: ignore[no-untyped-call]
    async with client.ApiClient() as api:
        yield Cluster(api)
