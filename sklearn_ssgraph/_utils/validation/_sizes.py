"""Sample counts, and the size limits that are checked before memory is allocated."""

from collections.abc import Iterator, Sized
from typing import Any


def materialize(X: object) -> Any:
    """Return `X`, converted to a list if it is an iterator."""
    return list(X) if isinstance(X, Iterator) else X


def count_samples(X: object) -> int | None:
    """Return the number of samples without reading them, or None if `X` has no size."""
    if hasattr(X, "shape"):
        return int(X.shape[0]) if len(X.shape) else None
    return len(X) if isinstance(X, Sized) else None


def check_limit(cause: str, count: int, limit: int, unit: str, hint: str) -> None:
    """Raise a ValueError if `count`, measured in `unit`, exceeds `limit`."""
    if count > limit:
        raise ValueError(
            f"{cause} {count:,} {unit}, and the limit is {limit:,}. {hint}"
        )
