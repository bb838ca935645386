"""Kubernetes quantities, such as `64Mi` and `500m`."""

import math
import re
from fractions import Fraction

MIN_MEMORY = "128Mi"  # of a worker
PATTERN = r"^([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(m|[kMGTP]|[KMGTP]i|[eE][+-]?[0-9]{1,2})?$"

_UNITS: dict[str, Fraction | int] = {
    "m": Fraction(1, 1000),
    **{unit: 1000**power for power, unit in enumerate("kMGTP", 1)},
    **{f"{unit}i": 1024**power for power, unit in enumerate("KMGTP", 1)},
}


def parse(quantity: int | str) -> Fraction:
    match = re.fullmatch(PATTERN, str(quantity))
    if not match:
        raise ValueError(f"{quantity!r} is not a quantity; write it like 256Mi, 2G or 1000000")
    number, unit = match.groups()
    return Fraction(number) * _UNITS[unit] if unit in _UNITS else Fraction(match[0])


def whole(quantity: int | str) -> int:
    """The quantity rounded up, as Kubernetes rounds bytes."""
    return math.ceil(parse(quantity))


def memory(given: int | str) -> int:
    """A worker's memory, in bytes."""
    if (size := whole(given)) < whole(MIN_MEMORY):
        raise ValueError(f"a worker needs at least {MIN_MEMORY}")
    return size
