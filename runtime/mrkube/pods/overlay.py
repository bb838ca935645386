"""Lays part of a pod template over another, much as `kubectl patch` would."""

from typing import Any

# Lists whose items are known by a field. An item replaces the one that has the same key.
_KEYS = {
    "env": "name",
    "imagePullSecrets": "name",
    "topologySpreadConstraints": "topologyKey",
    "volumeMounts": "mountPath",
    "volumes": "name",
}


def overlay(base: Any, top: Any, field: str = "") -> Any:
    """Whatever is malformed in `top` is passed on, for the API server to refuse."""
    if top is None:  # as from a bare `env:`
        return base
    if isinstance(base, dict) and isinstance(top, dict):
        return base | {name: overlay(base.get(name), top[name], name) for name in top}
    if not (isinstance(base, list) and isinstance(top, list)):
        return top
    if field == "containers":
        given = {container["name"]: container for container in top}
        ours = [overlay(container, given.pop(container["name"], {})) for container in base]
        return ours + list(given.values())
    if field == "tolerations":
        return top + base  # The first that matches a taint sets the time until eviction.
    if key := _KEYS.get(field):
        replaced = [item.get(key) for item in top if isinstance(item, dict)]
        return [item for item in base if item[key] not in replaced] + top
    return base + top
