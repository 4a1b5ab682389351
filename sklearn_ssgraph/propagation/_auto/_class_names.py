"""Validation of named classes, of their text vectors, and of the labels beside them."""

from collections.abc import Collection, Mapping, Sequence
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike
from sklearn.preprocessing import normalize
from sklearn.utils import check_array

from ..._io.class_names import fold_name
from ..._utils.typing import Array, FloatArray
from ..._utils.validation import (
    UNLABELED,
    encode_labels,
    is_unlabeled,
    raise_invalid_parameter,
    split_labels,
)
from .._state import Labels

Classes = Sequence[str | int] | Mapping[str, str | None] | Mapping[int, str]
PROMPT = "a photo of a {}"
_EXPECTED = "a list of names, or a dict from name to description"
_UNORDERED_OR_TEXT = set, frozenset, str, bytes


def check_names(classes: Classes) -> Array:
    """Return the names, as strings or integers, in the given order."""
    is_list = isinstance(classes, Collection) and np.iterable(classes)
    if not is_list or isinstance(classes, _UNORDERED_OR_TEXT) or not len(classes):
        raise_invalid_parameter("classes", classes, _EXPECTED)
    keys = list(classes)
    kinds = str, Integral, np.bool_
    if not any(all(isinstance(key, kind) for key in keys) for kind in kinds):
        hint = " The names must be all strings or all integers."
        raise_invalid_parameter("classes", classes, _EXPECTED, hint)
    if any(map(is_unlabeled, keys)):
        hint = " -1 and '' mean unlabeled."
        raise_invalid_parameter("classes", classes, _EXPECTED, hint)
    names = np.array(keys)
    _check_distinct(names, [str(key) for key in keys], "names")
    return names


def build_texts(classes: Classes) -> list[str]:
    """Return the text to embed for each name."""
    names, texts = check_names(classes), []
    descriptions = classes.values() if isinstance(classes, Mapping) else None
    for name, text in zip(
        names.tolist(), descriptions or [None] * len(names), strict=True
    ):
        if text is None and isinstance(name, str) and fold_name(name):
            text = PROMPT.format(fold_name(name))
        if not (isinstance(text, str) and text.strip()):
            hint = f" {name!r} needs a description, as a non-empty string."
            raise_invalid_parameter("classes", classes, _EXPECTED, hint)
        texts.append(text)
    _check_distinct(names, list(map(fold_name, texts)), "texts")
    return texts


def _check_distinct(names: Array, keys: list[str], kind: str) -> None:
    first_indices: dict[str, int] = {}
    for index, key in enumerate(keys):
        if (first := first_indices.setdefault(key, index)) != index:
            raise ValueError(
                f"classes has {names[first].item()!r} and {names[index].item()!r}, "
                f"whose {kind} are the same. Remove one, or change it."
            )


def check_text_vectors(text_vectors: ArrayLike, n_names: int) -> FloatArray:
    """Return a copy of `text_vectors` with unit rows."""
    expected = f"a finite matrix with a non-zero row for each of the {n_names} classes"
    try:
        vectors = check_array(text_vectors, dtype=float)
    except (TypeError, ValueError):
        raise_invalid_parameter("text_vectors", text_vectors, expected)
    if len(vectors) != n_names or not vectors.any(axis=1).all():
        hint = f" Its shape is {vectors.shape}."
        raise_invalid_parameter("text_vectors", text_vectors, expected, hint)
    return np.asarray(normalize(vectors), np.float32)


def encode_named_labels(names: Array, y: ArrayLike | None) -> Labels:
    """Return labels whose classes are the `names`, and any others in `y`."""
    given, is_labeled = split_labels(y)
    classes, codes = np.sort(names), np.full(len(is_labeled), UNLABELED)
    if len(given):
        given_classes, given_codes = encode_labels(given)
        given_classes = _check_given_classes(names, given_classes)
        classes = np.union1d(names, given_classes)
        codes[is_labeled] = classes.searchsorted(given_classes)[given_codes]
    if len(classes) == 1:
        raise ValueError(
            f"classes has only {classes[0].item()!r}. Add a name for the other images, "
            "or label one of them in y."
        )
    return Labels(classes, codes, named_codes=classes.searchsorted(np.sort(names)))


def _check_given_classes(names: Array, given_classes: Array) -> Array:
    """Return the classes of `y`, in the same kind of dtype as the `names`."""
    labels, is_text = given_classes.tolist(), names.dtype.kind == "U"
    if isinstance(labels[0], str) != is_text:
        raise ValueError(
            f"y has the label {labels[0]!r}, but classes has {names[0].item()!r}. Use "
            "one type: pass names in y, with -1 or None where unknown, or pass classes "
            "as a dict from each label to its description."
        )
    if not is_text:
        return np.array(labels, bool if given_classes.dtype == bool else int)
    folded_names = {fold_name(name): name for name in names.tolist()}
    for label in sorted(set(labels) - set(names.tolist())):
        if name := folded_names.get(fold_name(label)):
            raise ValueError(
                f"y has the label {str(label)!r}, and classes has {name!r}. Spell them "
                "alike if they are one class, or else rename one."
            )
    return np.array(labels, str)
