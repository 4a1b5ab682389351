"""References and queries, as the back ends read them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._kernels.scan import TopKBuffers
from .._utils.typing import FloatArray, IntArray, Matrix

NO_GROUPS = np.empty(0, np.int32)


def is_kernel_ready(X: Matrix) -> bool:
    """Return whether the kernels can read `X` in place."""
    is_float = X.dtype in (np.float32, np.float64)
    return is_float and not sparse.issparse(X) and X.flags.c_contiguous


def as_contiguous_floats(X: Matrix) -> Matrix:
    """Convert a dense `X` to C-ordered float32, or to float64 if its values need it."""
    if sparse.issparse(X):
        return X
    return np.ascontiguousarray(X, np.result_type(X.dtype, np.float32))


class ExclusionFilter(NamedTuple):
    """For queries that are references: each skips the references in its group."""

    rows: IntArray  # The reference index of each query.
    groups: IntArray = NO_GROUPS  # Of each reference. If empty, each skips only itself.
    self_join: TopKBuffers | None = None  # The candidates of all references, if known.


class Samples(NamedTuple):
    """Feature rows, with the per-row terms of a metric."""

    values: Matrix  # CSR, or dense of any dtype and order; `take` converts dense rows.
    scales: FloatArray  # Each row is multiplied by its scale when it is read.
    offsets: FloatArray  # Added to each reduced distance of the row.
    exclusion: ExclusionFilter | None = None  # None for out-of-sample queries.
    other_views: Sequence[Samples] = ()  # The same samples under other features.

    @classmethod
    def from_values(cls, X: Matrix) -> Samples:
        return cls(X, np.ones(X.shape[0]), np.zeros(X.shape[0]))

    @classmethod
    def from_views(cls, views: Sequence[Samples]) -> Samples:
        return views[0]._replace(other_views=views[1:])

    @property
    def n_rows(self) -> int:
        return len(self.scales)

    @property
    def views(self) -> list[Samples]:
        """The arguments of `from_views`, each with this exclusion filter."""
        views = self, *self.other_views
        return [Samples(v.values, v.scales, v.offsets, self.exclusion) for v in views]

    def take(self, rows: IntArray | slice) -> Samples:
        values, exclusion = as_contiguous_floats(self.values[rows]), self.exclusion
        if exclusion is not None:
            exclusion = exclusion._replace(rows=exclusion.rows[rows])
        views = [view.take(rows) for view in self.other_views]
        return Samples(values, self.scales[rows], self.offsets[rows], exclusion, views)

    def with_exclusion(self, exclusion: ExclusionFilter | None) -> Samples:
        return self._replace(exclusion=exclusion)

    def as_queries(self, groups: IntArray = NO_GROUPS) -> Samples:
        """Return these references as queries that skip themselves or their `groups`."""
        return self.with_exclusion(ExclusionFilter(np.arange(self.n_rows), groups))

    def apply_scales(self) -> Matrix:
        """Return the rows times their scales, in float64."""
        if not isinstance(self.values, np.ndarray):
            scaled = self.values.astype(np.float64)
            scaled.data *= np.repeat(self.scales, np.diff(scaled.indptr))
            return scaled
        if (self.scales == 1).all():
            return self.values.astype(np.float64, copy=False)
        return self.values * self.scales[:, None]
