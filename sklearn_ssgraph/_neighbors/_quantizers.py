"""Scalar quantization of features to bytes, and conversion to normalised floats."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from .._kernels import as_readonly
from .._kernels.rows import quantize_to_bytes, quantize_to_floats, update_bounds
from .._kernels.simd import ABSOLUTE, CHI2, SQUARED, SQUARED_7BIT
from .._utils.parallel import Workers
from .._utils.typing import FloatArray, IntArray
from ._base import TILE_SIZE
from ._panels import EncodedVectors
from ._samples import Samples

# Above this many features, a dot product of bytes could overflow 32 bits.
MAX_BYTE_DOT_FEATURES = 65_000
# The features that hold this fraction of the sum of squared ranges may replace all.
DOMINANT_FRACTION = 0.999
# The columns of the errors that `Quantizer.encode` returns.
CLIPPING, ROUNDING = range(2)


class Quantizer(ABC):
    """An encoder of rows to `width` values of `dtype`, in steps above a minimum.

    The sum of `term` between two codes, times `unit`, estimates the reduced distance.
    """

    term: int
    unit: float
    width: int
    dtype: type

    @abstractmethod
    def encode(self, rows: Samples) -> tuple[EncodedVectors, FloatArray]:
        """Return the codes of `rows`, and two errors per row.

        CLIPPING is the part of its distances that lies outside the quantizer's range.
        ROUNDING is the sum of its squared rounding errors, in steps².
        """


class FloatQuantizer(Quantizer):
    """Floats, shifted to start at 0 and divided by the largest range.

    The features outside a given `subset` are dropped, and count as rounding error.
    """

    def __init__(
        self, term: int, bounds: FloatArray, dtype: type, subset: IntArray | None = None
    ) -> None:
        low, high = bounds
        self.features = np.arange(len(low)) if subset is None else subset
        self.term, self.dtype, self.width = term, dtype, len(self.features)
        self.is_dropped = np.ones(len(low))
        self.is_dropped[self.features] = 0
        origin = np.zeros_like(low) if term == CHI2 else low
        self.step = 2.0 ** np.frexp((high - origin).max())[1]
        self.low = np.where(self.is_dropped, (low + high) / 2, origin)
        self.unit = self.step ** (2 if term == SQUARED else 1)

    def encode(self, rows: Samples) -> tuple[EncodedVectors, FloatArray]:
        codes: FloatArray = np.empty((rows.n_rows, self.width), self.dtype)
        errors = np.empty((rows.n_rows, 2))
        arrays = rows.values, rows.scales, self.low, self.features, self.is_dropped
        X, scales, low, features, is_dropped = map(as_readonly, arrays)
        variance = float(np.finfo(codes.dtype).eps) ** 2 / 12
        quantize_to_floats(
            X, scales, low, self.step, features, is_dropped, variance, codes, errors
        )
        return EncodedVectors(codes, rows.offsets / self.unit), errors


class ScalarQuantizer(Quantizer):
    """Uniform scalar quantization to bytes, with one `step` for all features.

    A feature whose range exceeds 255 steps takes several bytes.
    """

    dtype = np.uint8

    def __init__(self, term: int, bounds: FloatArray, step: float) -> None:
        self.term, self.low, self.step = term, bounds[0], step
        self.unit = step ** (1 if term == ABSOLUTE else 2)
        n_bytes = _count_bytes(bounds[1] - bounds[0], step)
        self.max_levels = (127.0 if term == SQUARED_7BIT else 255.0) * n_bytes
        features = np.repeat(np.arange(len(n_bytes)), n_bytes - 1)
        positions = np.arange(len(features)) - np.searchsorted(features, features) + 1
        self.overflow = np.column_stack([features, 255 * positions])
        self.width = -(-int(n_bytes.sum()) // 8) * 8

    def encode(self, rows: Samples) -> tuple[EncodedVectors, FloatArray]:
        codes = np.zeros((rows.n_rows, self.width), np.uint8)
        errors = np.empty((rows.n_rows, 3))
        arrays = rows.values, rows.scales, self.low, self.max_levels, self.overflow
        X, scales, low, levels, overflow = map(as_readonly, arrays)
        quantize_to_bytes(
            X, scales, low, 1 / self.step, levels, overflow, codes, errors
        )
        # Under L1, the clipping error adds to all of a row's distances equally. Under
        # L2, it is only the leading term.
        clipping, rounding = errors[:, 0 if self.term == ABSOLUTE else 1], errors[:, 2]
        # Rounding creates false ties, which the order of the samples must not decide.
        # This fraction of a step does, and it is 0 where nothing was rounded.
        tiebreak = rounding % 0.25
        encoded = EncodedVectors(codes, rows.offsets / self.unit + clipping + tiebreak)
        return encoded, np.column_stack([clipping * self.unit, rounding])


def _count_bytes(ranges: FloatArray, step: float) -> IntArray:
    """Return the number of bytes that each feature needs."""
    return np.maximum(np.ceil(ranges / step / 255 - 1e-6), 1).astype(np.int64)


def compute_bounds(samples: Samples, workers: Workers) -> FloatArray:
    """Return the minimum and the maximum of each feature, as two rows."""
    n_samples, n_features = samples.values.shape

    def reduce_batch(rows: slice) -> FloatArray:
        bounds = np.repeat([[[np.inf], [-np.inf]]], n_features, axis=2)
        batch = samples.take(rows)
        update_bounds(as_readonly(batch.values), as_readonly(batch.scales), bounds[0])
        return bounds

    batches = workers.split_batches(n_samples, TILE_SIZE // n_features)
    bounds = workers.stack(reduce_batch, batches)
    return np.array([bounds[:, 0].min(axis=0), bounds[:, 1].max(axis=0)])


def _detect_grid_step(samples: Samples, low: FloatArray, span: float) -> float | None:
    """Return the step of features that lie on a regular grid, such as pixel values."""
    stride = -(-samples.n_rows // 16)
    values = samples.take(slice(None, None, stride)).apply_scales() - low
    if not values.any():
        return None
    step = span / np.rint(span / max(values[values > 0].min(), span * 1e-6))
    levels = values / step
    return float(step) if np.abs(levels - np.rint(levels)).max() < 1e-3 else None


def generate_quantizers(
    samples: Samples, term: int, workers: Workers
) -> Iterator[Quantizer]:
    """Yield quantizers for `samples`, from the fastest to the most precise."""
    low, high = bounds = compute_bounds(samples, workers)
    ranges, n_features = high - low, len(low)
    max_range = float(ranges.max()) or 1.0
    grid_step = _detect_grid_step(samples, low, max_range)
    if grid_step:  # Queries need not lie on the grid, so use all the levels of a byte.
        max_level = 255 if term == ABSOLUTE else 127
        grid_step /= max(np.floor(max_level * grid_step / max_range + 1e-6), 1)
    if term == SQUARED and n_features <= MAX_BYTE_DOT_FEATURES:
        # If a few features dominate, they need floats, and the others can be dropped.
        order = np.argsort(-ranges, kind="stable")
        cumulative = np.cumsum((ranges[order] / max_range) ** 2)
        n_dominant = np.searchsorted(cumulative, DOMINANT_FRACTION * cumulative[-1]) + 1
        if 2 * n_dominant <= n_features and np.median(ranges) < max_range / 32:
            features = np.sort(order[:n_dominant])
            yield FloatQuantizer(term, bounds, np.float32, features)
        min_step = grid_step or 0
        yield ScalarQuantizer(SQUARED_7BIT, bounds, max(min_step, max_range / 127))
        yield ScalarQuantizer(term, bounds, max(min_step, max_range / 255))
    elif term == ABSOLUTE:
        # Five bytes per feature are still faster to scan than one float32.
        steps = max_range / 255 / 2.0 ** np.arange(0, 12, 0.5)
        widths = np.array([_count_bytes(ranges, step).sum() for step in steps])
        if grid_step and _count_bytes(ranges, grid_step).sum() <= 5 * n_features + 8:
            yield ScalarQuantizer(term, bounds, grid_step)
        max_widths = np.array([1.25, 2.5, 5]) * n_features + 8
        for i in np.unique(np.searchsorted(widths, max_widths, side="right") - 1):
            yield ScalarQuantizer(term, bounds, float(steps[i]))
    yield FloatQuantizer(term, bounds, np.float32)
    yield FloatQuantizer(term, bounds, np.float64)
