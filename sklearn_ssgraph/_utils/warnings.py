"""Warnings that are attributed to the caller's line."""

import inspect
import warnings

_INTERNAL_PACKAGES = "sklearn_ssgraph", "sklearn", "contextlib", "joblib"


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Issue a warning at the innermost frame outside `_INTERNAL_PACKAGES`."""
    frame, level = inspect.currentframe(), 1
    while frame:
        if frame.f_globals.get("__name__", "").split(".")[0] not in _INTERNAL_PACKAGES:
            break
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
