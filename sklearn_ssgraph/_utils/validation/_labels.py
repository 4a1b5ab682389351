"""Label and group encoding, with every notation for an unlabeled sample."""

from contextlib import suppress

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from ..typing import Array, BoolArray, IntArray
from ._parameters import raise_invalid_parameter

UNLABELED = -1


def is_unlabeled(value: object) -> bool:
    """Return whether `value` is one of the notations for a missing label."""
    if isinstance(value, str):
        return value in ("", "-1")
    try:
        return bool(value is None or value != value or value == UNLABELED)
    except TypeError:  # pandas.NA has no truth value.
        return True


def split_labels(y: ArrayLike | None) -> tuple[Array, BoolArray]:
    """Return the given labels, in their native dtype, and the mask of labeled rows."""
    if y is None:
        raise ValueError(
            "This requires y to be passed, but the target y is None. Give a label for "
            "each sample, and -1 where it is unknown."
        )
    # NumPy would turn the NaN in a list of strings into the class "nan", and the
    # integers in a pandas column with missing values into floats.
    is_array = isinstance(getattr(y, "dtype", None), np.dtype)
    if not is_array and hasattr(y, "astype"):
        y = y.astype(object)  # A Categorical or DataFrame converts through floats.
    values = np.asarray(y, dtype=None if is_array else object)
    if values.ndim != 1:
        values = column_or_1d(values, warn=True)
    if values.dtype.kind in "OUT":
        is_labeled = ~np.fromiter(map(is_unlabeled, values.tolist()), bool)
    elif values.dtype.kind == "S":
        return split_labels(values.astype(str))
    else:
        is_labeled = (values == values) & (values != UNLABELED)
    labels = values[is_labeled]
    if labels.dtype == object:
        is_text = [isinstance(label, str) for label in labels]
        if not any(is_text):
            labels = np.array(labels.tolist())
        elif not all(is_text):
            raise ValueError(
                f"y mixes text, such as {labels[is_text.index(True)]!r}, with other "
                f"labels, such as {labels[is_text.index(False)]!r}. Use one type; -1, "
                "None and NaN mean unlabeled among both."
            )
    if labels.dtype.kind == "u":
        _check_unsigned(labels)
    return labels, is_labeled


def _check_unsigned(labels: Array) -> None:
    max_value = np.iinfo(labels.dtype).max
    if max_value in labels and len(np.unique(labels)) <= max_value:
        raise ValueError(
            f"y is {labels.dtype} and holds {max_value}, which is most likely a "
            "wrapped -1. Pass a signed array, in which -1 is unlabeled."
        )


def check_scoring_labels(y: ArrayLike) -> tuple[Array, BoolArray]:
    """Like `split_labels`, but require at least one label."""
    labels, is_labeled = split_labels(y)
    if not is_labeled.any():
        raise ValueError(
            "y has no labeled sample to score. In cross-validation, pass "
            "cv=LabeledKFold(), which puts labeled samples in every fold."
        )
    return labels, is_labeled


def encode_labels(y: ArrayLike | None) -> tuple[Array, IntArray]:
    """Return the sorted classes, and each sample's class index, or -1."""
    labels, is_labeled = split_labels(y)
    if not is_labeled.any():
        raise ValueError("y has no labeled sample. Label at least one of each class.")
    if labels.dtype.kind not in "iubU":
        if labels.dtype.kind == "f" and np.isinf(labels).any():
            raise ValueError("y contains infinity. Use -1 or NaN for unlabeled.")
        # Repeated, since scikit-learn takes mostly unique labels for regression.
        check_classification_targets(np.repeat(np.unique(labels), 2))
    codes = np.full(len(is_labeled), UNLABELED, np.intp)
    classes, codes[is_labeled] = _encode_classes(labels)
    return classes, codes


def _encode_classes(labels: Array) -> tuple[Array, IntArray]:
    """Compute ``np.unique(return_inverse=True)``, without a sort for small integers."""
    if labels.dtype.kind != "i" or labels.min() < 0 or labels.max() > len(labels):
        return np.unique(labels, return_inverse=True)
    is_used = np.bincount(labels) > 0
    codes = is_used.cumsum() - 1
    return np.flatnonzero(is_used).astype(labels.dtype), codes.take(labels)


def encode_groups(groups: ArrayLike | None, codes: IntArray) -> IntArray:
    """Return the group index of each sample; by default one group per sample."""
    if groups is None:
        return np.arange(len(codes))
    if np.shape(groups) != codes.shape:
        raise ValueError(
            f"groups has shape {np.shape(groups)}, but there are {len(codes)} samples. "
            "Give one group for each sample."
        )
    with suppress(TypeError):  # Text does not sort among numbers or None.
        names, group_codes = np.unique(groups, return_inverse=True)
        if np.array_equal(names, names):  # NaN does not equal itself.
            return group_codes
    raise_invalid_parameter("groups", groups, "all numbers or all text, none missing")
