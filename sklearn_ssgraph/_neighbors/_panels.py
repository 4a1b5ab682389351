"""References packed into panels, the memory layout that `_kernels.simd` describes."""

from typing import NamedTuple, Self

import numpy as np

from .._kernels import allocate_aligned, as_readonly
from .._kernels.context import scan_by_dissimilarity
from .._kernels.rows import compute_byte_moments
from .._kernels.scan import (
    INDEX_MASK,
    PanelArrays,
    TopKBuffers,
    fill_sum_matrix,
    pack_panels,
    scan_ivf_lists,
)
from .._kernels.simd import ABSOLUTE, LANES, SQUARED, SQUARED_7BIT, TILE_ROWS
from .._utils.parallel import Workers, raise_if_cancelled, split_range
from .._utils.typing import Array, FloatArray, IntArray

# The bytes that one kernel call compares. A call cannot be interrupted, and this takes
# a fraction of a second on any CPU.
MAX_BYTES_PER_CALL = 1 << 31
ZERO_POINTS = {SQUARED: 128, SQUARED_7BIT: 64}


class EncodedVectors(NamedTuple):
    """Rows as the scan kernel compares them: bytes or floats."""

    values: Array  # (n_rows, width), C-ordered. For bytes, width is a multiple of 8.
    offsets: FloatArray  # Added to each of the row's sums.

    @classmethod
    def from_values(cls, values: Array) -> Self:
        """Wrap `values` with zero offsets."""
        return cls(values, np.zeros(len(values)))

    def take(self, rows: IntArray | slice) -> Self:
        return type(self)(self.values[rows], self.offsets[rows])


def _view_as_words(
    rows: EncodedVectors, term: int, *, are_queries: bool
) -> tuple[Array, FloatArray, float]:
    """Return `rows` as machine words, their offsets, and the factor of their sums.

    Squared distances between bytes come from dot products. With the zero point m,
    ``Σ (x - y)² = Σ x (x - 2m) + Σ y² - 2 Σ x (y - m)``.
    """
    if rows.values.dtype != np.uint8:
        return as_readonly(rows.values), rows.offsets, 1.0
    if term == ABSOLUTE:
        return as_readonly(rows.values.view(np.int64)), rows.offsets, 1.0
    moments, shift = np.empty(len(rows.values)), 2 * ZERO_POINTS[term] * are_queries
    compute_byte_moments(as_readonly(rows.values), shift, moments)
    return as_readonly(rows.values.view(np.int32)), rows.offsets + moments, -2.0


class Panels:
    """Packed reference rows, in a single list or in several IVF lists.

    Row i belongs to list ``list_ids[i]``, and has the sample index ``first_index + i``.
    Sums of `term` are multiplied by `unit`.
    """

    def __init__(
        self,
        rows: EncodedVectors,
        term: int,
        unit: float = 1.0,
        list_ids: IntArray | None = None,
        first_index: int = 0,
        workers: Workers = Workers(),  # noqa: B008
    ) -> None:
        self.term, self.unit = term, unit
        self.dtype, self.row_offsets = rows.values.dtype, rows.offsets
        words, offsets, self.factor = _view_as_words(rows, term, are_queries=False)
        if list_ids is None:
            list_ids = np.zeros(len(words), np.int64)
        self.order = np.argsort(list_ids, kind="stable")
        sizes = np.bincount(list_ids)
        self.panel_starts = np.append(0, np.cumsum(-(-sizes // LANES)))
        # The last panel of a list is padded with row 0, at an infinite offset.
        shifts = self.panel_starts[:-1] * LANES - (np.cumsum(sizes) - sizes)
        slots = np.full((self.panel_starts[-1], LANES), -1)
        slots.flat[np.arange(len(words)) + np.repeat(shifts, sizes)] = self.order
        indices = np.where(slots < 0, INDEX_MASK, slots + first_index)
        self.indices = indices.astype(np.int32)
        self.offsets = np.where(slots < 0, np.inf, offsets[slots])
        self.words = allocate_aligned((len(slots), words.shape[1], LANES), words.dtype)

        def pack_batch(batch: slice) -> None:
            pack_panels(words, np.maximum(slots[batch], 0), self.words[batch])
            if words.dtype == np.int32:
                self.words[batch].view(np.uint8)[:] -= ZERO_POINTS[term]

        workers.run(pack_batch, split_range(len(slots), 2**21 // self.words[0].nbytes))

    def unpack_rows(self) -> EncodedVectors:
        """Return the rows of a single list, as they were passed to the constructor."""
        words = self.words.transpose(0, 2, 1).copy().reshape(-1, self.words.shape[1])
        values = words[: len(self.order)].view(self.dtype)
        if words.dtype == np.int32:
            values += ZERO_POINTS[self.term]
        return EncodedVectors(values, self.row_offsets)

    def get_query_words(self, queries: EncodedVectors) -> tuple[Array, FloatArray]:
        """Return the machine words and the offsets of `queries`, for the kernels."""
        words, offsets, _ = _view_as_words(queries, self.term, are_queries=True)
        return words, as_readonly(offsets)

    def scan(
        self,
        buffers: TopKBuffers,
        queries: EncodedVectors,
        probed_lists: IntArray | None = None,
    ) -> None:
        """Push to query i the rows of the lists ``probed_lists[i]``; by default all."""
        words, n_queries = self.get_query_words(queries), len(queries.values)
        if probed_lists is None:
            query_ids, query_starts = np.arange(n_queries), np.array([0, n_queries])
            for batch in self._split_panels(n_queries):
                panel_starts = np.array([batch.start, batch.stop])
                self.scan_lists(buffers, words, (panel_starts, query_ids, query_starts))
            return
        n_lists, n_probe = len(self.panel_starts) - 1, probed_lists.shape[1]
        # The lists after that of the last row are empty, and need no probe.
        list_ids = probed_lists.ravel().clip(max=n_lists)
        list_ids = list_ids.astype(np.min_scalar_type(n_lists + 1))
        query_ids = np.argsort(list_ids, kind="stable") // n_probe
        query_starts = np.bincount(list_ids + 1, minlength=n_lists + 1).cumsum()
        bytes_per_list = n_queries * n_probe * self.words.nbytes // n_lists**2 + 1
        for batch in split_range(n_lists, MAX_BYTES_PER_CALL // bytes_per_list):
            bounds = slice(batch.start, batch.stop + 1)
            probes = self.panel_starts[bounds], query_ids, query_starts[bounds]
            self.scan_lists(buffers, words, probes)

    def scan_lists(
        self,
        buffers: TopKBuffers,
        query_words: tuple[Array, FloatArray],
        probes: tuple[IntArray, IntArray, IntArray],
        is_self_join: bool = False,
    ) -> None:
        """Call the kernel `scan_ivf_lists` once, on these panels."""
        raise_if_cancelled()
        arrays, sums = (
            self._get_arrays(),
            allocate_aligned((TILE_ROWS, LANES), np.float64),
        )
        scan_ivf_lists(buffers, arrays, *query_words, probes, is_self_join, sums)

    def scan_contextual(
        self, buffers: TopKBuffers, pairs: EncodedVectors, qu: FloatArray, mean: float
    ) -> None:
        """Push all rows to each (centroid, query) pair, by `scan_by_dissimilarity`."""
        words = self.get_query_words(pairs)
        sums = allocate_aligned((TILE_ROWS, LANES), np.float64)
        for arrays in map(self._get_arrays, self._split_panels(len(pairs.values))):
            raise_if_cancelled()
            scan_by_dissimilarity(buffers, arrays, *words, qu, mean, sums)

    def compute_sums(self, queries: FloatArray) -> FloatArray:
        """Return the sums of `term`, without offsets, to the rows of a single list."""
        out = np.empty((len(queries), len(self.words), LANES))
        words, sums = as_readonly(self.words), np.empty((TILE_ROWS, LANES))
        fill_sum_matrix(self.term, as_readonly(queries), words, sums, out)
        return out.reshape(len(queries), -1)[:, : len(self.order)]

    def _get_arrays(self, batch: slice = slice(None)) -> PanelArrays:
        arrays = self.words[batch], self.offsets[batch], self.indices[batch]
        return PanelArrays(self.term, self.factor, self.unit, *map(as_readonly, arrays))

    def _split_panels(self, n_queries: int) -> list[slice]:
        size = MAX_BYTES_PER_CALL // (n_queries * self.words[0].nbytes)
        return split_range(len(self.words), size)
