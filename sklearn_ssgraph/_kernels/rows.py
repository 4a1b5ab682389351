"""Row-wise passes over a feature matrix: norms, bounds, quantization, sums, hashes."""

import numpy as np

from .._utils.typing import Array, FloatArray, IntArray
from . import jit_kernel, jit_reduction
from .prefetch import prefetch_row_ahead


@jit_reduction
def compute_squared_norms(X: FloatArray, out: FloatArray) -> None:
    """Sum the squares of each row, in float64."""
    for i in range(X.shape[0]):
        total = 0.0
        for f in range(X.shape[1]):
            total += np.float64(X[i, f]) * X[i, f]
        out[i] = total


@jit_kernel
def update_bounds(X: FloatArray, scales: FloatArray, bounds: FloatArray) -> None:
    """Extend the lower and the upper `bounds` of each column to the scaled rows."""
    low, high, last = bounds[0], bounds[1], X.shape[0] - 1
    for i in range(0, last + 1, 3):  # Unrolled: three rows per pass over the bounds.
        j, k = min(i + 1, last), min(i + 2, last)
        a, b, c = scales[i], scales[j], scales[k]
        for f in range(X.shape[1]):
            x, y, z = X[i, f] * a, X[j, f] * b, X[k, f] * c
            low[f] = min(low[f], min(x, min(y, z)))
            high[f] = max(high[f], max(x, max(y, z)))


@jit_reduction
def quantize_to_bytes(
    X: FloatArray,
    scales: FloatArray,
    low: FloatArray,
    inverse_step: float,
    max_levels: FloatArray,
    overflow: IntArray,
    codes: IntArray,
    errors: FloatArray,
) -> None:
    """Quantize each scaled value to a level: its steps above `low`, up to `max_levels`.

    A level above 255 continues in extra columns: ``overflow[e]`` is a feature and the
    level at which column e starts. Differences then add up across a feature's columns,
    which preserves L1 distances. ``errors[i]`` receives the errors of row i, in steps:
    the L1 and the squared L2 clipping error, and the squared L2 rounding error.
    """
    n_features = X.shape[1]
    for i in range(X.shape[0]):
        scale = scales[i]
        clipping_l1 = clipping_l2 = rounding_l2 = 0.0
        for f in range(n_features):
            steps = (X[i, f] * scale - low[f]) * inverse_step
            clipped = min(max(steps, 0.0), max_levels[f])
            level = np.rint(clipped)
            codes[i, f] = np.int32(min(level, 255.0))
            clipping_l1 += abs(steps - clipped)
            clipping_l2 += (steps - clipped) * (steps - clipped)
            rounding_l2 += (clipped - level) * (clipped - level)
        errors[i, 0], errors[i, 1], errors[i, 2] = clipping_l1, clipping_l2, rounding_l2
        for e in range(len(overflow)):
            f = overflow[e, 0]
            steps = (X[i, f] * scale - low[f]) * inverse_step
            level = np.rint(min(steps, max_levels[f])) - overflow[e, 1]
            codes[i, n_features + e] = np.int32(min(max(level, 0.0), 255))


@jit_reduction
def quantize_to_floats(
    X: FloatArray,
    scales: FloatArray,
    low: FloatArray,
    step: float,
    features: IntArray,
    is_dropped: FloatArray,
    relative_error: float,
    codes: FloatArray,
    errors: FloatArray,
) -> None:
    """Encode the scaled values of `features` as their steps above `low`, in floats.

    ``errors[i, 0]`` is infinite if row i is far out of range. ``errors[i, 1]`` is its
    squared error: the dropped features, plus `relative_error` times its squared norm.
    """
    inverse_step = 1 / step
    for i in range(X.shape[0]):
        scale, total, dropped = scales[i], 0.0, 0.0
        for f in range(X.shape[1]):
            steps = min(abs(X[i, f] * scale - low[f]) * inverse_step, 1e4)
            total += steps * steps
            dropped += steps * steps * is_dropped[f]
        errors[i, 0] = np.inf if total >= 1e8 else 0.0
        errors[i, 1] = dropped + relative_error * total
        for column in range(len(features)):
            feature = np.uint64(features[column])
            steps = (X[i, feature] * scale - low[feature]) * inverse_step
            codes[i, column] = min(max(steps, -1e4), 1e4)


@jit_kernel
def compute_byte_moments(codes: IntArray, shift: int, out: FloatArray) -> None:
    """Sum ``x (x - shift)`` over each row of bytes."""
    for i in range(codes.shape[0]):
        squares = total = np.uint32(0)  # No overflow up to 66,000 columns.
        for f in range(codes.shape[1]):
            squares = np.uint32(squares + np.uint16(codes[i, f]) * codes[i, f])
            total = np.uint32(total + codes[i, f])
        out[i] = np.int64(squares) - shift * np.int64(total)


@jit_kernel
def add_rows(X: Array, sources: IntArray, targets: IntArray, sums: FloatArray) -> None:
    """Add the row ``X[sources[i]]`` to ``sums[targets[i]]``, for each i."""
    for i in range(len(sources)):
        prefetch_row_ahead(X, sources, i)
        row, total = X[sources[i]], sums[targets[i]]
        for f in range(len(row)):
            total[f] += row[f]


@jit_kernel
def _hash_entry(column: int, value: float) -> np.uint64:
    """Hash an entry with splitmix64's finaliser; a zero, stored or not, gives 0."""
    z = np.float32(value).view(np.uint32) + (np.uint64(column) << np.uint64(32))
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z += np.float64(value).view(np.uint64)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31)) if value != 0 else np.uint64(0)


@jit_kernel
def hash_dense_rows(X: FloatArray, out: IntArray) -> None:
    """Hash each row to 64 bits."""
    for i in range(X.shape[0]):
        total = np.uint64(0)
        for f in range(X.shape[1]):
            total += _hash_entry(f, X[i, f])
        out[i] = total


@jit_kernel
def hash_csr_rows(X: tuple[IntArray, IntArray, Array], out: IntArray) -> None:
    """Hash each row of a CSR matrix to the same value as `hash_dense_rows`."""
    indptr, indices, data = X
    for i in range(len(out)):
        total = np.uint64(0)
        for entry in range(indptr[i], indptr[i + 1]):
            total += _hash_entry(indices[entry], data[entry])
        out[i] = total
