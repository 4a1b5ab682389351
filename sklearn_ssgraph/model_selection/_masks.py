"""Stratified sampling of the labels to keep."""

import numpy as np
from numpy.typing import ArrayLike

from .._utils.typing import Array, BoolArray, IntArray, Seed
from .._utils.validation import (
    UNLABELED,
    check_generator,
    check_integer,
    encode_groups,
    encode_labels,
    is_real,
    raise_invalid_parameter,
)


def mask_labels(
    y: ArrayLike,
    fraction: float | None = None,
    *,
    per_class: int | None = None,
    groups: ArrayLike | None = None,
    random_state: Seed = None,
) -> Array:
    """Keep a few labels of each class, drawn at random, and hide the others.

    Parameters
    ----------
    y : array-like of shape (n_samples,)
        Labels. Unlabeled samples stay so.
    fraction : float, default=None
        The fraction of each class that keeps its label, in (0, 1]; at least one sample.
    per_class : int, default=None
        Instead of `fraction`, the number of labels that each class keeps, or all that
        it has.
    groups : array-like of shape (n_samples,), default=None
        Samples of one group, such as views of one object, are kept or hidden together.
        Each class then keeps whole groups, as close to its quota as possible.
    random_state : int, Generator or None, default=None
        Seed of the draw.

    Returns
    -------
    masked : ndarray of shape (n_samples,)
        A copy of `y` with -1 for hidden labels; of dtype object, if labels are text.

    Examples
    --------
    >>> from sklearn_ssgraph.model_selection import mask_labels
    >>> masked = mask_labels([0, 0, 0, 1, 1, 1], per_class=1, random_state=0)
    >>> sorted(masked.tolist())
    [-1, -1, -1, -1, 0, 1]
    """
    classes, codes = encode_labels(y)
    quotas = compute_quotas(codes, fraction, per_class)
    rng = check_generator(random_state)
    is_labeled = draw_labeled_mask(codes, quotas, encode_groups(groups, codes), rng)
    return decode_labels(classes, codes, is_labeled)


def compute_quotas(
    codes: IntArray, fraction: float | None, per_class: int | None
) -> IntArray:
    """Return how many labels each class keeps."""
    counts = np.bincount(codes[codes != UNLABELED])
    if (fraction is None) == (per_class is None):
        raise ValueError("Give exactly one of fraction and per_class.")
    if fraction is None:
        quota = check_integer("per_class", per_class)
        return np.full(len(counts), min(quota, len(codes)))
    if not (is_real(fraction) and 0 < fraction <= 1):
        raise_invalid_parameter("fraction", fraction, "a number in (0, 1]")
    return np.maximum(np.rint(float(fraction) * counts), 1).astype(np.intp)


def draw_labeled_mask(
    codes: IntArray, quotas: IntArray, group_codes: IntArray, rng: np.random.Generator
) -> BoolArray:
    """Draw the mask of the samples that keep their label."""
    shuffled_groups = rng.permutation(group_codes.max() + 1)[group_codes]
    is_selected = np.zeros(shuffled_groups.max() + 1, bool)
    order = np.argsort(codes)
    members = np.split(order, np.searchsorted(codes[order], np.arange(len(quotas))))
    for quota, rows in zip(quotas, members[1:], strict=True):
        candidates, sizes = np.unique(shuffled_groups[rows], return_counts=True)
        # A group that holds several classes may have been kept for an earlier one.
        n_selected = sizes[is_selected[candidates]].sum()
        is_free = ~is_selected[candidates]
        candidates, sizes = candidates[is_free], sizes[is_free]
        totals = n_selected + np.append(0, sizes.cumsum())
        is_selected[
            candidates[: np.where(totals, abs(totals - quota), np.inf).argmin()]
        ] = True
    is_labeled: BoolArray = is_selected[shuffled_groups] & (codes != UNLABELED)
    return is_labeled


def decode_labels(classes: Array, codes: IntArray, is_labeled: BoolArray) -> Array:
    """Return the labels, with -1 outside `is_labeled`, in a dtype that holds both."""
    kind = classes.dtype.kind
    dtype = classes.dtype if kind in "if" else np.int64 if kind == "u" else object
    masked = np.full(len(codes), UNLABELED, dtype)
    masked[is_labeled] = classes[codes[is_labeled]]
    return masked
