"""Detection of unlabeled samples that a `LabelEncoder` has turned into class 0."""

import numpy as np

from .._utils.warnings import warn
from ..graph import GraphState
from ._state import Labels


def warn_if_unlabeled_is_encoded(labels: Labels, graph: GraphState) -> None:
    """Warn if all samples are labeled, and class 0 dominates every class's neighbours.

    scikit-learn's meta-estimators encode -1 as 0 before `fit`, so only the effect can
    be seen. A real majority class has it only if it overlaps every other class.
    """
    classes, counts = labels.classes, labels.counts
    is_encoded = len(classes) > 2 and classes.dtype.kind == "i" and classes[0] == 0
    if not is_encoded or counts.sum() < len(labels.codes):
        return
    is_zero = labels.codes == 0
    nodes = graph.duplicate_groups if graph.is_contracted else np.arange(len(is_zero))
    # The weight of each node's edges to class 0, minus that of its other edges.
    signs = np.bincount(nodes, 2.0 * is_zero - 1) / np.bincount(nodes)
    balances = (graph.adjacency @ signs)[nodes]
    if (np.bincount(labels.codes, balances) > 0).all():
        warn(
            f"y has no unlabeled sample, and class 0, with {counts[0]} of "
            f"{len(is_zero)} labels, is the majority among the neighbours of every "
            "class. If it stands for unlabeled, pass -1. scikit-learn's "
            "cross_val_predict and VotingClassifier encode -1 as 0: use those of "
            "sklearn_ssgraph.model_selection and sklearn_ssgraph.ensemble."
        )
