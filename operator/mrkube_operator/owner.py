"""A job's identity, and the names and labels that its children take from it."""

import hashlib
from enum import StrEnum
from typing import NamedTuple, Self

from mrkube.model.resource import API_VERSION, JOB_LABEL, KIND, ROLE_LABEL, UID_LABEL, Object

# With our hash, the role and a Deployment's two suffixes, a pod's name comes to 63 characters.
_PREFIX_LENGTH = 30


class Role(StrEnum):
    COORDINATOR = "coordinator"
    WORKER = "worker"


class Key(NamedTuple):
    """What is reconciled. Over time, several jobs may have the same key."""

    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"


class Owner(NamedTuple):
    """One job. Children's names and selectors use its UID, so a recreated job shares none."""

    namespace: str
    name: str
    uid: str

    @classmethod
    def of(cls, job: Object) -> Self:
        metadata = job["metadata"]
        return cls(metadata["namespace"], metadata["name"], metadata["uid"])

    @property
    def key(self) -> Key:
        return Key(self.namespace, self.name)

    def child_name(self, suffix: str | None = None) -> str:
        # A Service's name, unlike a job's, starts with a letter and has no dots.
        prefix = self.name if self.name[0].isalpha() else f"mr-{self.name}"
        prefix = prefix.replace(".", "-")[:_PREFIX_LENGTH].rstrip("-")
        name = f"{prefix}-{hashlib.sha256(self.uid.encode()).hexdigest()[:8]}"
        return f"{name}-{suffix}" if suffix else name

    def selector(self, role: Role | None = None) -> dict[str, str]:
        return {UID_LABEL: self.uid} | ({ROLE_LABEL: role.value} if role else {})

    def labels(self, role: Role | None = None) -> dict[str, str]:
        return {"app.kubernetes.io/managed-by": "mrkube", JOB_LABEL: self.name} | self.selector(
            role
        )

    def reference(self) -> Object:
        return {"apiVersion": API_VERSION, "kind": KIND, "name": self.name, "uid": self.uid}

    def child_metadata(self, role: Role | None = None) -> Object:
        return {
            "labels": self.labels(role),
            "ownerReferences": [self.reference() | {"controller": True}],
        }
