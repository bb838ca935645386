"""The Kubernetes API, in plain dicts. No other module imports its client."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from http import HTTPStatus
from typing import Any, NamedTuple

from kubernetes.aio import client, config, dynamic
from kubernetes.aio.dynamic.exceptions import DynamicApiError

from mrkube.model.job import API_VERSION, KIND
from mrkube.spec.job import PLURAL

Object = dict[str, Any]


class Kind(NamedTuple):
    api_version: str
    name: str
    plural: str

    def path(self, namespace: str, *rest: str) -> str:
        root = "/apis" if "/" in self.api_version else "/api"
        return "/".join([root, self.api_version, "namespaces", namespace, self.plural, *rest])


MAPREDUCE_JOB = Kind(API_VERSION, KIND, PLURAL)
BATCH_JOB = Kind("batch/v1", "Job", "jobs")
DEPLOYMENT = Kind("apps/v1", "Deployment", "deployments")
POD = Kind("v1", "Pod", "pods")
SECRET = Kind("v1", "Secret", "secrets")
SERVICE = Kind("v1", "Service", "services")


class ApiError(Exception):
    """The API server said no."""


class Absent(ApiError):
    """There is no such object."""


class Invalid(ApiError):
    """The object would be refused however often it was sent."""


_ERRORS: dict[int, type[ApiError]] = {
    HTTPStatus.BAD_REQUEST: Invalid,
    HTTPStatus.NOT_FOUND: Absent,
    HTTPStatus.UNPROCESSABLE_ENTITY: Invalid,
}


class Cluster:
    def __init__(self, api: client.ApiClient) -> None:
        # Never awaited, which would run discovery: the paths are known.
        self._client = dynamic.DynamicClient(api)  # type: ignore[no-untyped-call]

    async def get(self, kind: Kind, namespace: str, name: str) -> Object | None:
        with suppress(Absent):
            return await self._request("GET", kind.path(namespace, name))
        return None

    async def select(self, kind: Kind, namespace: str, labels: dict[str, str]) -> list[Object]:
        selector = ",".join(f"{name}={value}" for name, value in labels.items())
        found = await self._request("GET", kind.path(namespace), label_selector=selector)
        return list(found["items"])

    async def create(self, kind: Kind, namespace: str, body: Object) -> Object:
        return await self._request(
            "POST",
            kind.path(namespace),
            body={"apiVersion": kind.api_version, "kind": kind.name, **body},
            # Parts of a pod are the user's, and a misspelt field must not vanish in silence.
            query_params=[("fieldValidation", "Strict")],
        )

    async def delete(self, kind: Kind, namespace: str, name: str) -> None:
        with suppress(Absent):
            # By default, a batch Job would leave its pods running.
            path = kind.path(namespace, name)
            await self._request("DELETE", path, propagation_policy="Background")

    async def write_status(self, kind: Kind, seen: Object, status: Object) -> None:
        """Fails if the object has changed, or was replaced by a namesake, since it was seen."""
        metadata = seen["metadata"]
        await self._request(
            "PATCH",
            kind.path(metadata["namespace"], metadata["name"], "status"),
            body={"metadata": {"resourceVersion": metadata["resourceVersion"]}, "status": status},
            content_type="application/merge-patch+json",
        )

    async def _request(self, method: str, path: str, **options: Any) -> Object:
        try:
            response = await self._client.request(method, path, serialize=False, **options)
        except DynamicApiError as error:
            message = error.summary()  # type: ignore[no-untyped-call]
            raise _ERRORS.get(error.status or 0, ApiError)(message) from None
        answer: Object = await response.json()
        return answer


@asynccontextmanager
async def connect() -> AsyncIterator[Cluster]:
    """Connects as the pod's service account."""
    config.load_incluster_config()  # type: ignore[no-untyped-call]
    async with client.ApiClient() as api:
        yield Cluster(api)
