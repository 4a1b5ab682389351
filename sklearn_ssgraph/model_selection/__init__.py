"""Evaluation and parameter search for semi-supervised models, without leakage."""

from ._folds import LabeledKFold
from ._masks import mask_labels
from ._predict import cross_val_predict
from ._scores import transductive_scores
from ._search import TransductiveSearchCV

__all__ = [
    "LabeledKFold",
    "TransductiveSearchCV",
    "cross_val_predict",
    "mask_labels",
    "transductive_scores",
]
