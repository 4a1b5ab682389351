"""Active learning and diagnostics, as functions of a fitted model."""

from ._accuracy import held_out_accuracy
from ._audit import Audit
from ._betting import SequentialTest
from ._duplicates import find_conflicting_labels, near_duplicates
from ._estimate import estimate_accuracy
from ._image_duplicates import (
    N_EMBEDDING_FEATURES,
    ImageSignature,
    compute_signatures,
    find_copy_sets,
    find_duplicates,
    is_copy,
)
from ._label_issues import label_issues
from ._nearest_labeled import nearest_labeled
from ._novelty import novelty
from ._outliers import find_outliers
from ._suggest import suggest_labels

__all__ = [
    "Audit",
    "estimate_accuracy",
    "find_duplicates",
    "find_outliers",
    "held_out_accuracy",
    "label_issues",
    "near_duplicates",
    "nearest_labeled",
    "novelty",
    "suggest_labels",
]
