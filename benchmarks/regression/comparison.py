"""Convert results to snapshots of plain data, and compare two snapshots."""

import os
from collections.abc import Iterator, Mapping
from numbers import Number
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import orthogonal_procrustes
from sklearn.base import BaseEstimator

# The largest accepted error, relative to the largest magnitude in the expected array.
TOLERANCES = {"float64": 1e-6, "float32": 1e-5}
# An eigenvector's error is the solver's residual divided by the eigenvalue gap.
EIGENVECTOR_TOLERANCE = 1e-3


class Eigenmap(NamedTuple):
    """Coordinates that are defined up to an orthogonal transform of each group."""

    coordinates: np.ndarray
    groups: np.ndarray


class PrivateRecord(dict):
    """A mapping whose keys are not public, so that a renamed key is no difference."""


class Deviation(NamedTuple):
    """One part of a snapshot that is not identical in the two trees."""

    path: str
    description: str
    is_tolerated: bool = False
    error: float = 0.0


def take_snapshot(value: Any) -> Any:
    """Copy `value` into arrays, strings and containers that hold no package type."""
    if isinstance(value, str | os.PathLike):
        return os.fspath(value).replace(os.getcwd(), ".")
    if value is None or isinstance(value, bytes):
        return value
    if sparse.issparse(value):
        matrix = value.tocsr().sorted_indices()
        names = "shape", "indptr", "indices", "data"
        arrays = {name: np.array(getattr(matrix, name)) for name in names}
        return {"type": type(value).__name__} | arrays
    if isinstance(value, np.ndarray | np.generic | Number):
        array = np.array(value)
        return take_snapshot(array.tolist()) if array.dtype == object else array
    if isinstance(value, Mapping):
        mapping_type = PrivateRecord if isinstance(value, PrivateRecord) else dict
        return mapping_type({key: take_snapshot(item) for key, item in value.items()})
    if hasattr(value, "_asdict"):
        return take_snapshot(value._asdict())
    if isinstance(value, list | tuple):
        return [take_snapshot(item) for item in value]
    if isinstance(value, BaseEstimator):
        return _snapshot_estimator(value)
    if hasattr(value, "figure_"):
        from matplotlib.backends.backend_agg import FigureCanvasAgg

        for caption in value.ax_.texts:  # Wording is not compared.
            caption.set_text("")
        canvas = FigureCanvasAgg(value.figure_)
        canvas.draw()
        return np.array(canvas.buffer_rgba())
    return type(value).__name__


def _snapshot_estimator(estimator: BaseEstimator) -> dict[str, Any]:
    """Copy the public fitted attributes, and those of a pipeline's steps."""
    names = [name for name in dir(estimator) if name[0] != "_" and name[-1] == "_"]
    snapshot = {
        name: take_snapshot(getattr(estimator, name))
        for name in [*names, "named_steps"]
        if hasattr(estimator, name)
    }
    snapshot.get("cv_results_", {}).pop("mean_fit_time", None)
    if "coordinates_" in snapshot:
        snapshot["coordinates_"] = Eigenmap(
            snapshot["coordinates_"], snapshot["groups_"]
        )
    return snapshot


def compare_snapshots(expected: Any, actual: Any) -> tuple[str, str]:
    """Return the status of a comparison, and the details to print after it."""
    deviations = list(_find_deviations(expected, actual, ""))
    if differences := [each for each in deviations if not each.is_tolerated]:
        lines = [f"\n    {each.path}: {each.description}" for each in differences]
        if len(lines) > 8:
            lines[8:] = [f"\n    and {len(lines) - 8} more"]
        return "DIFFERENT", "".join(lines)
    if deviations:
        largest = max(deviations, key=lambda deviation: deviation.error)
        return "within tolerance", f" ({largest.description} in {largest.path})"
    return "identical", ""


def _find_deviations(expected: Any, actual: Any, path: str) -> Iterator[Deviation]:
    if type(expected) is not type(actual):
        yield Deviation(path, f"expected {expected!r:.80}, got {actual!r:.80}")
    elif isinstance(expected, dict):
        yield from _compare_mappings(expected, actual, path)
    elif isinstance(expected, Eigenmap):
        yield from _compare_eigenmaps(expected, actual, path)
    elif isinstance(expected, np.ndarray):
        tolerance = TOLERANCES.get(expected.dtype.name, 0.0)
        yield from _compare_arrays(expected, actual, path, tolerance)
    elif isinstance(expected, list):
        if len(expected) != len(actual):
            yield Deviation(path, f"expected {len(expected)} items, got {len(actual)}")
        for index, pair in enumerate(zip(expected, actual, strict=False)):
            yield from _find_deviations(*pair, f"{path}[{index}]")
    elif expected != actual:
        yield Deviation(path, f"expected {expected!r:.80}, got {actual!r:.80}")


def _compare_mappings(expected: dict, actual: dict, path: str) -> Iterator[Deviation]:
    """Compare the keys of `expected`. An added key, as a new attribute, is accepted."""
    added_keys = [key for key in actual if key not in expected]
    for key, value in expected.items():
        key_path = f"{path}.{key}".lstrip(".")
        if key in actual:
            yield from _find_deviations(value, actual[key], key_path)
            continue
        for new_key in added_keys if isinstance(expected, PrivateRecord) else ():
            deviations = list(_find_deviations(value, actual[new_key], key_path))
            if all(deviation.is_tolerated for deviation in deviations):
                added_keys.remove(new_key)
                yield from deviations
                break
        else:
            yield Deviation(key_path, "missing")


def _compare_eigenmaps(
    expected: Eigenmap, actual: Eigenmap, path: str
) -> Iterator[Deviation]:
    """Compare coordinates after an orthogonal Procrustes alignment of each group."""
    target, aligned = expected.coordinates, actual.coordinates.copy()
    if aligned.shape == target.shape and not np.array_equal(aligned, target):
        for group in np.unique(expected.groups):
            mask = expected.groups == group
            aligned[mask] @= orthogonal_procrustes(aligned[mask], target[mask])[0]
    yield from _compare_arrays(target, aligned, path, EIGENVECTOR_TOLERANCE)


def _compare_arrays(
    expected: np.ndarray, actual: np.ndarray, path: str, tolerance: float
) -> Iterator[Deviation]:
    layouts = [f"{array.dtype}{list(array.shape)}" for array in (expected, actual)]
    if layouts[0] != layouts[1]:
        yield Deviation(path, f"expected {layouts[0]}, got {layouts[1]}")
        return
    is_different = (expected != actual) & ((expected == expected) | (actual == actual))
    if not is_different.any():  # NaN equals NaN here.
        return
    old, new = expected[is_different], actual[is_different]
    summary = f"{old.size} of {expected.size} values differ, first {old[0]} -> {new[0]}"
    if expected.dtype.kind != "f":
        # Another solver reaches the same tolerance in another number of iterations.
        yield Deviation(path, summary, is_tolerated=path.endswith("n_iter_"))
        return
    scale = abs(expected[np.isfinite(expected)]).max(initial=0) or 1
    error = float(abs(old - new).max() / scale)
    description = f"max difference {error:.1e}"
    if error <= tolerance:
        yield Deviation(path, description, is_tolerated=True, error=error)
    else:
        yield Deviation(path, f"{summary}; {description}")
