"""A namespace's ResourceQuotas: what objects would cost in them, and whether that fits."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import reduce
from operator import or_
from typing import Self

from mrkube.model.resource import Object
from mrkube_operator.cluster import LIMIT_RANGE, QUOTA, Cluster, ResourceType, millis

# In thousandths, by the names of a quota and of a resource in it.
Amounts = Counter[tuple[str, str]]

# None of mrkube's pods has a deadline, and all request resources.
_SCOPES_OF_OUR_PODS = "NotTerminating", "NotBestEffort"


class Quotas:
    def __init__(self, quotas: Iterable[Object], limit_ranges: Iterable[Object] = ()) -> None:
        self._quotas = {quota["metadata"]["name"]: quota for quota in quotas}
        self._hard, self._used = self._amounts("hard"), self._amounts("used")
        self._defaults: Object = {"requests": {}, "limits": {}}  # for a container that gives none
        for limit in (limit for each in limit_ranges for limit in each["spec"].get("limits") or ()):
            self._defaults["requests"] |= limit.get("defaultRequest", {})
            self._defaults["limits"] |= limit.get("default", {})

    @classmethod
    async def of(cls, cluster: Cluster, namespace: str) -> Self:
        return cls(*[await cluster.select(kind, namespace) for kind in (QUOTA, LIMIT_RANGE)])

    @property
    def has_rules(self) -> bool:
        return bool(self._quotas or self._defaults["limits"])

    def __bool__(self) -> bool:
        return bool(self._quotas)

    def need_cpu_limit(self, pod: Object) -> bool:
        """A quota may require a CPU limit, and a default limit below the request is refused."""
        if (default := self._defaults["limits"].get("cpu")) is None:
            return any((name, "limits.cpu") in self._hard for name in self._covering(pod))
        with suppress(KeyError, TypeError, ValueError):
            resources = pod["containers"][0]["resources"]
            is_above = millis(resources["requests"]["cpu"]) > millis(default)
            return is_above and "cpu" not in resources["limits"]
        return False

    def counted(self, cost: Amounts) -> Amounts:
        """The part of an earlier cost that the present quotas still limit."""
        return Counter({key: amount for key, amount in cost.items() if key in self._hard})

    def cost_of_pod(self, pod: Object) -> Amounts:
        """`pod` is a PodSpec. A malformed one is free: the API server will explain its fault."""
        with suppress(AttributeError, TypeError, ValueError):
            return self._charged(self._covering(pod), _usage(pod, self._defaults))
        return Counter()

    def cost_of_objects(self, kinds: Iterable[ResourceType]) -> Amounts:
        usage: Counter[str] = Counter()
        for kind in kinds:
            group = kind.api_version.rpartition("/")[0]
            names = (
                [f"count/{kind.plural}.{group}"] if group else [kind.plural, f"count/{kind.plural}"]
            )
            usage.update(dict.fromkeys(names, 1000))
        unscoped = (name for name, quota in self._quotas.items() if not any(_scopes(quota)))
        return self._charged(unscoped, usage)

    def times_it_fits(self, cost: Amounts, reserved: Amounts) -> int | None:
        """None stands for any number of times."""
        times = (max(0, self._free(key, reserved)) // amount for key, amount in cost.items())
        return min(times, default=None)

    def excess(self, cost: Amounts, reserved: Amounts | None = None) -> str | None:
        """Why the cost does not fit, if so, in words that stay the same while other pods change."""
        for key, amount in cost.items():
            if amount > self._free(key, reserved or Counter()):
                return self._refusal(key, amount)
        return None

    def excess_when_empty(self, cost: Amounts) -> str | None:
        too_much = (key for key, amount in cost.items() if amount > self._hard[key])
        return next((self._refusal(key, cost[key]) for key in too_much), None)

    def _free(self, key: tuple[str, str], reserved: Amounts) -> int:
        return self._hard[key] - self._used[key] - reserved[key]

    def _refusal(self, key: tuple[str, str], amount: int) -> str:
        name, resource = key
        limit = self._quotas[name]["status"]["hard"][resource]
        is_bytes = "memory" in resource or "storage" in resource
        needed = f"{amount / 1000 / 2**20:.0f}Mi" if is_bytes else f"{amount / 1000:g}"
        return (
            f"exceeded quota: {name}, requested: {resource}={needed}, limited: {resource}={limit}"
        )

    def _amounts(self, field: str) -> Amounts:
        return Counter(
            {
                (name, resource): millis(amount)
                for name, quota in self._quotas.items()
                for resource, amount in quota.get("status", {}).get(field, {}).items()
            }
        )

    def _charged(self, names: Iterable[str], usage: Counter[str]) -> Amounts:
        keys = ((name, resource) for name in names for resource in +usage)
        return Counter({key: usage[key[1]] for key in keys if key in self._hard})

    def _covering(self, pod: Object) -> list[str]:
        return [
            name
            for name, quota in self._quotas.items()
            if all(_is_in_scope(pod, scope) for scope in _scopes(quota))
        ]


def _scopes(quota: Object) -> Iterator[Object]:
    spec = quota["spec"]
    yield from ({"scopeName": name, "operator": "Exists"} for name in spec.get("scopes", ()))
    yield from spec.get("scopeSelector", {}).get("matchExpressions", ())


def _is_in_scope(pod: Object, scope: Object) -> bool:
    if scope["scopeName"] != "PriorityClass":
        return scope["scopeName"] in _SCOPES_OF_OUR_PODS
    name = pod.get("priorityClassName")
    is_match = name in scope["values"] if scope.get("values") else bool(name)
    return is_match == (scope["operator"] in ("In", "Exists"))


def _usage(pod: Object, defaults: Object) -> Counter[str]:
    """A pod's peak usage. Of its init containers, only sidecars run beside the main ones."""
    overhead = pod.get("overhead") or {}
    running, peaks = _named(overhead, overhead), []
    for container in pod.get("initContainers") or ():
        peaks.append(running + _of_container(container, defaults))
        if container.get("restartPolicy") == "Always":
            running = peaks[-1]
    for container in pod["containers"]:
        running = running + _of_container(container, defaults)
    return reduce(or_, peaks, running) + Counter({"pods": 1000, "count/pods": 1000})


def _of_container(container: Object, defaults: Object) -> Counter[str]:
    resources = container.get("resources") or {}
    requests, limits = (resources.get(field) or {} for field in ("requests", "limits"))
    return _named(defaults["requests"] | limits | requests, defaults["limits"] | limits)


def _named(requests: Object, limits: Object) -> Counter[str]:
    """The amounts, under every name by which a quota may limit them."""
    named = {f"limits.{name}": amount for name, amount in limits.items()}
    named |= {f"requests.{name}": amount for name, amount in requests.items()} | requests
    return Counter({name: millis(amount) for name, amount in named.items()})
