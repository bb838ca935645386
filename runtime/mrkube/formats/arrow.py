"""pyarrow, which is an optional extra and slow to import."""

from importlib import import_module
from typing import Any

from mrkube.model.errors import no_pyarrow

try:
    import pyarrow
except ImportError:
    raise no_pyarrow() from None

__all__ = ["ERRORS", "module", "pyarrow"]

ERRORS = (pyarrow.ArrowException, OSError, OverflowError, TypeError, ValueError)


def module(name: str) -> Any:
    """Imports a submodule such as `parquet` on demand, since each takes tens of milliseconds."""
    return import_module(f"pyarrow.{name}")


def decoded_size(batch: Any) -> int:
    """About the bytes of its values. A dictionary counts as often as its values are used."""
    return sum(map(_decoded_size, batch.columns))


def _decoded_size(array: Any) -> int:
    if pyarrow.types.is_struct(array.type):
        return 8 * len(array) + sum(map(_decoded_size, array.flatten()))
    if pyarrow.types.is_list(array.type) or pyarrow.types.is_large_list(array.type):
        return 8 * len(array) + _decoded_size(array.flatten())
    if pyarrow.types.is_dictionary(array.type):
        return len(array) * (8 + int(array.dictionary.nbytes) // max(1, len(array.dictionary)))
    return max(8 * len(array), int(array.nbytes))
