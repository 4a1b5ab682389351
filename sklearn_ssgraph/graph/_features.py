"""Validation of a builder's metric and features."""

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from .._neighbors import METRIC_ALIASES, METRICS, list_nndescent_metrics
from .._utils.sparse import get_row_indices
from .._utils.typing import CSRArray, Matrix, SamplesLike
from .._utils.validation import (
    check_indices,
    check_option,
    describe_entry,
    has_unit_row_maxima,
    to_canonical_csr,
)
from ._limits import check_size


def requires_non_negative(metric: object) -> bool:
    """Return whether `metric`, or the metric that it is an alias of, rejects x < 0."""
    name = METRIC_ALIASES.get(str(metric), str(metric))
    return name == "precomputed" or (name in METRICS and METRICS[name].non_negative)


def check_metric(metric: str, algorithm: str) -> str:
    """Return the standard name of `metric`."""
    names = (*METRICS, "context", "precomputed", *METRIC_ALIASES)
    if algorithm == "nndescent" and str(metric) not in names:
        all_names = dict.fromkeys((*names, *list_nndescent_metrics()))
        check_option("metric", metric, all_names)
    else:
        hint = " With algorithm='nndescent', pynndescent's metrics work too."
        check_option("metric", metric, names, hint)
    return METRIC_ALIASES.get(metric, metric)


def check_features(
    estimator: BaseEstimator, X: SamplesLike, metric: str, *, reset: bool
) -> Matrix:
    """Return `X` as C-ordered floats or canonical CSR, copying only if it is not.

    A memory map is returned unchanged; the index converts it block by block.
    """
    check_size(X)
    features = validate_data(
        estimator,
        check_indices(X),
        reset=reset,
        accept_sparse="csr",
        ensure_min_samples=2 if reset else 1,
        **_get_conversion_options(X),
    )
    if sparse.issparse(features):
        features = to_canonical_csr(features)
        if reset and has_unit_row_maxima(features) and not features.diagonal().any():
            _check_not_graph(features)
    if requires_non_negative(metric):
        _check_non_negative(features, metric)
    if metric == "precomputed":
        k = int(estimator.k) if reset else estimator.k_
        _check_distances(features, k, is_fit=reset)
    elif features.dtype.kind == "f" and features.dtype.itemsize > 4:
        _check_magnitude(features, is_fit=reset)
    return features


def _get_conversion_options(X: object) -> dict[str, object]:
    """Return the dtype and the memory order to which `X` is converted."""
    if isinstance(X, np.memmap) and np.can_cast(X.dtype, np.float64):
        return {}
    # float32 holds small integers exactly, in half the memory.
    is_small = getattr(X, "dtype", None) in ("?", "u1", "i1", "u2", "i2", "f2")
    return {"dtype": np.float32 if is_small else (np.float64, np.float32), "order": "C"}


def _check_magnitude(features: Matrix, *, is_fit: bool) -> None:
    max_abs = max(features.max(), -features.min())
    if max_abs > 1e100 or (is_fit and 0 < max_abs < 1e-100):
        raise ValueError(
            "The maximum absolute value in X must be in [1e-100, 1e100] to keep "
            f"distances finite; got {max_abs:g}. Scale the features."
        )


def _check_not_graph(features: CSRArray) -> None:
    if np.diff(features.indptr).all() and features.data.min() > 0:
        raise ValueError(
            "X looks like the output of a graph builder, not like features: it is "
            "sparse and square, and each row's maximum is 1. Builders cannot be "
            "chained. For the contextual measure with ranks, use "
            "RankKNNGraph(metric='context'). If these are features, pass X.toarray()."
        )


def _check_non_negative(features: Matrix, metric: str) -> None:
    values = features if isinstance(features, np.ndarray) else features.data
    if values.size and values.min() < 0:
        content, hint = "features", "Use metric='l1'."
        if metric == "precomputed":
            content, hint = "distances", "Clip them at 0, if the cause is rounding."
        raise ValueError(
            f"Negative values in data: metric={metric!r} needs non-negative {content}, "
            f"but {describe_entry(features, values < 0)}. {hint}"
        )


def _check_distances(distances: Matrix, k: int, *, is_fit: bool) -> None:
    n_rows, n_columns = distances.shape
    if is_fit and n_rows != n_columns:
        raise ValueError(
            "metric='precomputed' needs a square matrix of distances, but X has shape "
            f"{distances.shape}. For features, name a metric such as 'l1'."
        )
    if not isinstance(distances, np.ndarray):
        rows = get_row_indices(distances)
        if is_fit:  # A sample is not its own neighbour.
            rows = rows[rows != distances.indices]
        counts = np.bincount(rows, minlength=n_rows)
        if counts.min() < min(k, n_columns - 1):
            raise ValueError(
                f"Row {counts.argmin()} of the sparse distances stores {counts.min()} "
                f"neighbours, fewer than k={k}. Store more, or lower k."
            )
