"""A manifest as plain data, before it has been checked."""

import re
from collections.abc import Callable
from typing import Any

from mrkube.model.resource import API_VERSION, KIND

Manifest = dict[str, Any]
# Tells the user of something that a translation into a manifest leaves out.
Note = Callable[[str], None]
ROLES = "mapper", "combiner", "reducer", "partitioner"


def manifest_around(spec: dict[str, Any], title: str) -> Manifest:
    name = re.sub("[^a-z0-9]+", "-", title.lower())[:63].strip("-") or "job"
    return {"apiVersion": API_VERSION, "kind": KIND, "metadata": {"name": name}, "spec": spec}


def section(manifest: Manifest, *names: str) -> dict[str, Any]:
    """A mapping within the spec. Anything else is left alone, for validation to explain."""
    found = manifest
    for name in ("spec", *names):
        if found.get(name) is None:
            found[name] = {}
        found = found[name] if isinstance(found[name], dict) else {}
    return found


def listed(manifest: Manifest, field: str) -> list[dict[str, Any]]:
    """The mappings in one of the spec's lists."""
    items = section(manifest).get(field)
    return (
        [item for item in items if isinstance(item, dict)]
        if isinstance(items, list | tuple)
        else []
    )
