"""Classifiers that propagate a few labels along a neighbour graph."""

from ._auto import N_PRIOR_LABELS, AutoGraphClassifier, ZeroShotGraphClassifier
from ._dr import DRClassifier
from ._fitted_model import GroupGraph, check_classifier, check_model, get_steps
from ._gfhf import GFHFClassifier
from ._lgc import LGCClassifier
from ._multi import MultiGraphClassifier
from ._poisson import PoissonClassifier
from ._qc import QCClassifier
from ._state import Labels, LabelState

__all__ = [
    "AutoGraphClassifier",
    "DRClassifier",
    "GFHFClassifier",
    "LGCClassifier",
    "MultiGraphClassifier",
    "PoissonClassifier",
    "QCClassifier",
    "ZeroShotGraphClassifier",
]
