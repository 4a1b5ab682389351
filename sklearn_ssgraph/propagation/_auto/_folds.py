"""Cross-validation of the learners."""

import numpy as np
from scipy import sparse

from ..._utils.parallel import Workers
from ..._utils.sampling import assign_folds
from ..._utils.sparse import rank_within_groups
from ..._utils.typing import FloatArray, IntArray
from .._state import Labels
from ._learners import EM_NODES_PER_CLASS, Learners, fit_learners
from ._representation import Representation
from ._stacking import HeldOut

N_FOLDS = 4
# Folds are evaluated until they hold this many labels.
MAX_HELD_OUT = 500
# A fold only weights the learners, so its solver's tolerance is this many times higher.
FOLD_TOL_FACTOR = 4
# Below this n_samples × n_classes, threads run folds rather than the parts of one fit.
MAX_PARALLEL_FOLD_SIZE = 1_000_000


def split_folds(representation: Representation, labels: Labels) -> list[IntArray]:
    """Return the labeled samples of each fold. Every class stays in every fit.

    A node's labels are hidden together, unless they differ: then the task is to tell
    its samples apart.
    """
    graph, labeled = representation.graph, labels.labeled_indices
    Y = graph.sum_by_node(labels.to_one_hot())
    Y.sort_indices()  # A node is stratified by the first of its classes.
    nodes, _ = representation.split_nodes(Y)
    node_folds = np.empty(len(graph.points), np.intp)
    node_folds[nodes] = assign_folds(Y.indices[Y.indptr[nodes]], N_FOLDS)
    labeled_nodes, codes = graph.node_indices[labeled], labels.codes[labeled]
    is_mixed = np.diff(Y.indptr)[labeled_nodes] > 1
    folds = node_folds[labeled_nodes] + is_mixed * rank_within_groups(labeled_nodes)
    folds %= N_FOLDS
    is_present = np.zeros((len(labels.classes), N_FOLDS), bool)
    is_present[codes, folds] = True
    folds[is_present.sum(axis=1)[codes] == 1] = -1
    n_used = -(-MAX_HELD_OUT * N_FOLDS // len(nodes))
    return [labeled[folds == fold] for fold in np.unique(folds[folds >= 0])[:n_used]]


def fit_with_folds(
    representation: Representation,
    labels: Labels,
    folds: list[IntArray],
    alpha: float,
    workers: Workers,
) -> tuple[Learners, HeldOut]:
    """Fit the learners to all labels, and score each fold without its labels."""
    Y, node_indices = labels.to_one_hot(), representation.graph.node_indices
    fold_workers, fit_workers = Workers(), workers
    if folds and np.prod(Y.shape) < MAX_PARALLEL_FOLD_SIZE:
        fold_workers, fit_workers = workers, Workers()
    elif Y.shape[0] > 2 * EM_NODES_PER_CLASS * Y.shape[1]:
        # EM then needs little memory, so two fits can overlap their serial parts.
        fold_workers = Workers(min(workers.n_threads, 2))

    def fit_and_score(indices: IntArray) -> tuple[Learners, FloatArray]:
        is_kept = np.ones(Y.shape[0])
        is_kept[indices] = 0
        Y_train = sparse.diags_array(is_kept, format="csr") @ Y
        tol_factor = FOLD_TOL_FACTOR if len(indices) else 1
        learners = fit_learners(representation, Y_train, alpha, fit_workers, tol_factor)
        probabilities = learners.graph_probabilities[node_indices[indices]]
        inputs = representation.samples.take(indices)
        return learners, learners.score(inputs, probabilities)

    # The last fold is empty, and only its learners are kept.
    folds, scores = [*folds, np.empty(0, np.intp)], []
    for learners, fold_scores in fold_workers.map(fit_and_score, folds):
        scores.append(fold_scores)
        if len(scores) < len(folds):
            del learners  # Its memory is free for the next fit.
    indices = np.concatenate(folds)
    nodes = node_indices[indices]
    # A node's labels count as one, unless they differ.
    is_mixed = np.diff(representation.graph.sum_by_node(Y).indptr)[nodes] > 1
    sample_weights = np.where(is_mixed, 1, 1 / np.bincount(nodes)[nodes])
    codes = labels.codes[indices]
    return learners, HeldOut(indices, codes, sample_weights, np.hstack(scores))
