"""The metrics that are a sum of one term per feature, by name."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._kernels import as_readonly
from .._kernels.rows import compute_squared_norms
from .._kernels.simd import ABSOLUTE, CHI2, SQUARED
from .._utils.parallel import split_range
from .._utils.typing import Matrix
from ._samples import Samples, as_contiguous_floats


class Metric(NamedTuple):
    """The distance ``factor * (Σ term(x, y)) ** power``, between prepared rows."""

    term: int
    factor: float = 1.0
    power: float = 1.0
    prepare: Callable[[Matrix], Samples] = Samples.from_values
    non_negative: bool = False  # Whether it requires non-negative features.

    @property
    def is_quadratic(self) -> bool:
        """Whether the distance grows with the square of a small difference."""
        return self.term != ABSOLUTE and self.power == 1

    @property
    def uses_raw_rows(self) -> bool:
        """Whether `prepare` leaves the rows unchanged."""
        return self.prepare == Samples.from_values


def _normalize_rows(X: Matrix) -> Samples:
    """Scale rows to unit length; an offset makes a zero row orthogonal to all rows."""
    if isinstance(X, np.ndarray):
        squares = np.empty(len(X))
        for rows in split_range(len(X), 1024):
            batch = as_readonly(as_contiguous_floats(X[rows]))
            compute_squared_norms(batch, squares[rows])
    else:
        squares = np.ravel(X.astype(np.float64).power(2).sum(axis=1))
    is_zero = squares == 0
    return Samples(X, np.where(is_zero, 1, squares) ** -0.5, is_zero * 1.0)


METRICS = {
    "l1": Metric(ABSOLUTE),
    "l2": Metric(SQUARED, power=0.5),
    "sqeuclidean": Metric(SQUARED),
    "chi2": Metric(CHI2, factor=0.5, non_negative=True),
    # 1 - cos is half the squared L2 distance between unit vectors.
    "cosine": Metric(SQUARED, factor=0.5, prepare=_normalize_rows),
}
METRIC_ALIASES = {
    "manhattan": "l1",
    "cityblock": "l1",
    "euclidean": "l2",
    "minkowski": "l2",  # With scikit-learn's default, p=2.
    "additive_chi2": "chi2",
}
