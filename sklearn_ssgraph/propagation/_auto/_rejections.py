"""Complementary labels: pairs of a sample and a class that it does not have.

One step of hard EM makes them evidence for the whole model, and Correct and Smooth
(Huang et al., 2021) spreads their residuals to the neighbours.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from ..._utils.parallel import Workers
from ..._utils.sparse import build_indicator
from ..._utils.typing import BoolArray, FloatArray, IntArray, Matrix
from ..._utils.validation import UNLABELED, raise_invalid_parameter
from .._state import Labels
from ._graph import AdaptiveGraph
from ._model import Model
from ._text_stacking import TextPool

Rejections = Iterable[tuple[int, Any]]
# A residual spreads along this many edges.
N_RESIDUAL_STEPS = 10


class Correction(NamedTuple):
    """The effect of the rejections on the probabilities of a model."""

    imputed_model: Model | TextPool
    imputed_weight: float
    residuals: FloatArray  # (n_nodes, n_classes)

    def correct_scores(
        self, X: Matrix, scores: FloatArray, workers: Workers
    ) -> FloatArray:
        """Return the corrected `scores` of the new samples `X`."""
        model = self.imputed_model
        scores = scores + self.imputed_weight * (
            model.predict_proba(X, workers) - scores
        )
        transition = model.representation.query(X, workers)[1]
        return np.maximum(scores + transition @ self.residuals, 0)


def add_rejections(labels: Labels, rejections: Rejections | None) -> Labels:
    """Return `labels` with the `rejections` of its classes for unlabeled samples."""
    if rejections is None:
        return labels
    expected = "None, or a list of (sample index, class) pairs"
    try:
        pairs = [(index, name) for index, name in rejections]
        distinct_pairs = dict.fromkeys(pairs)
    except (TypeError, ValueError):
        raise_invalid_parameter("rejections", rejections, expected)
    classes, n_samples = labels.classes.tolist(), len(labels.codes)
    codes, encoded = {name: code for code, name in enumerate(classes)}, []
    for index, name in distinct_pairs:
        is_integer = isinstance(index, Integral) and not isinstance(index, bool)
        if not (is_integer and 0 <= index < n_samples):
            hint = f" {index!r} is not an integer from 0 to {n_samples - 1}."
            raise_invalid_parameter("rejections", pairs, expected, hint)
        if isinstance(name, str) != isinstance(classes[0], str):
            hint = f" Its class {name!r} must have the type of {classes[0]!r}."
            raise_invalid_parameter("rejections", pairs, expected, hint)
        if codes.get(name) == labels.codes[index]:
            raise ValueError(
                f"rejections has ({index}, {name!r}), but y[{index}] is that class. "
                "Remove the rejection or the label."
            )
        if name in codes and labels.codes[index] == UNLABELED:
            encoded.append((index, codes[name]))
    encoded_pairs = np.array(sorted(encoded), np.intp).reshape(-1, 2)
    return replace(labels, rejections=encoded_pairs)


def fit_correction(
    labels: Labels,
    model: Model | TextPool,
    scores: FloatArray,
    refit: Callable[[Labels], tuple[Model | TextPool, FloatArray]],
) -> tuple[Correction, FloatArray]:
    """Return the correction of `model`, and its corrected `scores`.

    Each rejected sample is imputed its best remaining class. Those are all errors of
    the model, and so a biased sample: a fit to them overshoots, even if they are
    right. Its weight is therefore the fraction of its labels that were given, which is
    squared unless two classes make the imputation certain.
    """
    samples, graph = np.unique(labels.rejections[:, 0]), model.representation.graph
    is_rejected = labels.to_rejection_matrix()[samples].toarray() > 0
    codes = labels.codes.copy()
    best = mask_scores(scores[samples], is_rejected).argmax(axis=1)
    codes[samples] = np.where(is_rejected.all(axis=1), UNLABELED, best)
    n_labels = len(labels.labeled_indices)
    fraction = n_labels / (n_labels + len(samples))
    weight = fraction if len(labels.classes) == 2 else fraction**2
    if weight:
        imputed = Labels(labels.classes, codes, named_codes=labels.named_codes)
        model, imputed_scores = refit(imputed)
        scores = scores + weight * (imputed_scores - scores)

    errors = mask_scores(scores[samples], is_rejected) - scores[samples]
    residuals = _spread_residuals(graph, labels, samples, errors)
    scores = np.maximum(scores + residuals[graph.node_indices], 0)
    return Correction(model, weight, residuals), scores


def _spread_residuals(
    graph: AdaptiveGraph, labels: Labels, samples: IntArray, residuals: FloatArray
) -> FloatArray:
    """Diffuse the `residuals` of `samples`, which stay fixed, as do 0 at the labels."""
    nodes, groups = np.unique(graph.node_indices[samples], return_inverse=True)
    means = build_indicator(groups).T @ residuals / np.bincount(groups)[:, None]
    values: FloatArray = np.zeros((len(graph.points), residuals.shape[1]), np.float32)
    values[nodes] = means
    transition = graph.transition.astype(np.float32)
    for _ in range(N_RESIDUAL_STEPS):
        values = transition @ values
        values[graph.node_indices[labels.labeled_indices]] = 0
        values[nodes] = means
    return values


def mask_scores(scores: FloatArray, is_rejected: BoolArray) -> FloatArray:
    """Return probabilities of 0 for the rejected classes, unless a row has no other."""
    is_allowed = ~is_rejected | is_rejected.all(axis=1, keepdims=True)
    masked = np.maximum(scores, np.finfo(np.float32).tiny) * is_allowed
    return masked / masked.sum(axis=1, keepdims=True)
