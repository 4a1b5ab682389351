"""Random orders that are invariant to the row order, and fold assignment."""

import numpy as np
from scipy import sparse

from .sparse import rank_within_groups
from .typing import Array, FloatArray, IntArray, Matrix

# The number of features that usually suffices to distinguish all samples.
N_PROJECTED_FEATURES = 64


def shuffle_by_content(X: Matrix, rng: np.random.Generator) -> IntArray:
    """Return a random permutation that selects the same rows for any order of `X`."""
    return rng.permutation(np.argsort(compute_random_projection(X, rng), kind="stable"))


def compute_random_projection(X: Matrix, rng: np.random.Generator) -> FloatArray:
    """Project the rows onto a random direction, on which only duplicates coincide.

    The order of the projections does not depend on the scale or the dtype of `X`.
    """
    direction = rng.random(X.shape[1]) / X.shape[1]
    stride = X.shape[1] // N_PROJECTED_FEATURES + 1
    projection = _project_rows(X[:, ::stride], direction[::stride])
    is_injective = stride == 1 or len(np.unique(projection)) == len(projection)
    return projection if is_injective else _project_rows(X, direction)


def _project_rows(X: Matrix, direction: FloatArray) -> FloatArray:
    # Unlike `@`, `einsum` makes no float64 copy and starts no BLAS threads.
    return X @ direction if sparse.issparse(X) else np.einsum("ij,j", X, direction)


def assign_folds(
    codes: IntArray, n_folds: int, *sort_keys: Array, equal_sizes: bool = False
) -> IntArray:
    """Assign stratified folds, round-robin per class in the order of `sort_keys`.

    With `equal_sizes`, a class continues at the fold where the previous class ended.
    Otherwise classes start in order of appearance, so that their codes have no effect.
    """
    ranks = rank_within_groups(codes, *sort_keys)
    counts = np.bincount(codes)
    offsets = counts.cumsum() - counts - 1
    if not equal_sizes:
        offsets[codes[ranks == 1]] = np.arange(np.count_nonzero(counts))
    return (ranks + offsets[codes]) % n_folds
