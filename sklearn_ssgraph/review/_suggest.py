"""Batch active learning, by uncertainty herding on a weighted subsample."""

import heapq

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.base import BaseEstimator

from .._utils.global_state import limit_blas_threads
from .._utils.parallel import Workers
from .._utils.typing import FloatArray, IntArray
from .._utils.validation import check_integer, check_sample_indices
from ..graph import GraphState
from ..propagation import LabelState, check_model
from ._distances import compute_squared_distances

N_CANDIDATES = 2000
# The added uncertainty of a named class without a label, from one label per class on.
UNCONFIRMED_UNCERTAINTY = 0.1
# The kernel's squared bandwidth, relative to the median squared distance to a label.
BANDWIDTH_RATIO = 0.35


def suggest_labels(
    model: BaseEstimator,
    n: int = 10,
    *,
    candidate_indices: ArrayLike | None = None,
    covered_indices: ArrayLike | None = None,
) -> IntArray:
    """Select the samples to label next, by uncertainty herding.

    Each covers the most uncertainty that neither a label nor an earlier suggestion
    covers. With few labels that is a typical sample of a large region; with many it is
    an uncertain one. So a batch is diverse, and it soon reaches a class that has no
    label yet. Read more in :doc:`/reviewing`.

    Parameters
    ----------
    model : estimator
        A fitted classifier or, before there is any label, a fitted graph builder; or a
        pipeline that ends in either.
    n : int, default=10
        Number of suggestions. There are fewer if fewer samples are unlabeled.
    candidate_indices : array-like of int, default=None
        Only these samples are suggested, and only their uncertainty counts. By default
        all samples.
    covered_indices : array-like of int, default=None
        Samples that were dealt with but have no label in the model, such as discarded
        images. They are never suggested, and cover their neighbourhood as labels do.
        A sample that is more like them than like the labeled ones counts less.

    Returns
    -------
    indices : ndarray of shape (n,)
        Unlabeled training samples, the most useful first.

    References
    ----------
    W. Bae, G. Oliveira and D. Sutherland, "Uncertainty Herding: One Active Learning
    Method for All Label Budgets", ICLR 2025.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from sklearn_ssgraph import RankKNNGraph
    >>> from sklearn_ssgraph.review import suggest_labels
    >>> X, y = make_blobs(120, 10, centers=4, random_state=0)
    >>> sorted(y[suggest_labels(RankKNNGraph().fit(X), 4)].tolist())
    [0, 1, 2, 3]
    """
    n = check_integer("n", n)
    _, graph, workers, state = check_model(model)
    groups = graph.duplicate_groups
    candidates: IntArray = np.arange(len(groups))
    if candidate_indices is not None:
        candidates = check_sample_indices(
            "candidate_indices", candidate_indices, len(groups)
        )
    covered = check_sample_indices("covered_indices", covered_indices, len(groups))
    labeled: IntArray = np.empty(0, np.intp)
    uncertainties: FloatArray = np.ones(len(groups))
    references, discovery_rate = labeled, 1.0
    if state:
        labeled = references = state.labels.labeled_indices
        if state.exemplars and not len(labeled):
            references = state.exemplars.labeled_indices
        discovery_rate = state.labels.discovery_rate
        uncertainties = _compute_uncertainties(state)
        covered = np.setdiff1d(covered, labeled)

    # The most uncertain sample represents its duplicates, which come last.
    unlabeled = candidates[~np.isin(candidates, np.append(labeled, covered))]
    unlabeled = unlabeled[np.argsort(-uncertainties[unlabeled], kind="stable")]
    first_indices = np.unique(groups[unlabeled], return_index=True)[1]
    samples: IntArray = np.sort(unlabeled[first_indices])
    if len(samples) > 1:
        weights = uncertainties[samples] / uncertainties[samples].mean()
        samples = _rank_samples(
            graph, workers, samples, references, covered, weights, discovery_rate, n
        )
    return np.append(samples, unlabeled[~np.isin(unlabeled, samples)])[:n]


def _compute_uncertainties(state: LabelState) -> FloatArray:
    """Return each sample's squared error probability.

    It is raised for a named class without a label, which may be absent even if its
    predictions are confident.
    """
    counts, uncertainties = state.labels.counts, (1 - state.confidence) ** 2 + 1e-12
    if not counts.all():
        is_unconfirmed = counts[state.distributions.argmax(axis=1)] == 0
        uncertainties[is_unconfirmed] += UNCONFIRMED_UNCERTAINTY * min(counts.mean(), 1)
    return uncertainties


@limit_blas_threads
def _rank_samples(
    graph: GraphState,
    workers: Workers,
    samples: IntArray,
    labeled: IntArray,
    covered: IntArray,
    weights: FloatArray,
    discovery_rate: float,
    n: int,
) -> IntArray:
    """Return at least `n` of the `samples`, or all, in the order of greedy coverage.

    A sample at the median distance from the labels gains the weight `discovery_rate`,
    and a farther one gains more, however confident the model is of it.
    """
    # Priority sampling (Duffield, Lund and Thorup) keeps the weighted sums unbiased.
    n_references = len(labeled) + len(covered)
    rng, rates = np.random.default_rng(n_references), weights + discovery_rate
    priorities = rates / (1 - rng.random(len(samples)))
    candidates, others = np.split(np.argsort(-priorities), [N_CANDIDATES])
    factors = np.maximum(priorities[others].max(initial=0) / rates[candidates], 1)
    weights = weights[candidates]

    squares, label_squares, covered_squares = compute_squared_distances(
        graph, workers, samples[candidates], labeled, covered
    )
    nearest = np.minimum(label_squares, covered_squares)
    # Without references, the scale is the distance between two random candidates.
    typical = nearest if n_references else squares.diagonal(1)
    scale = float(np.median(typical)) + 1e-12
    if n_references:
        weights = weights + discovery_rate * (nearest / scale).clip(max=100) ** 4
    if len(labeled):
        # The kernel's posterior that a sample belongs with the labeled ones.
        weights *= expit((covered_squares - label_squares) / (BANDWIDTH_RATIO * scale))
    gains = _apply_kernel(squares, scale)
    gains -= _apply_kernel(nearest, scale)
    gains.clip(0, out=gains)
    selected = _maximize_coverage(gains, (weights * factors).astype(np.float32), n)
    return samples[np.append(candidates[selected], others)]


def _apply_kernel(squares: FloatArray, scale: float) -> FloatArray:
    """Overwrite squared distances with a Gaussian kernel, and return the array."""
    squares /= -BANDWIDTH_RATIO * scale
    return np.exp(squares.clip(-50, out=squares), out=squares)  # Subnormals are slow.


def _maximize_coverage(kernel: FloatArray, weights: FloatArray, n: int) -> list[int]:
    """Select `n` rows greedily, to maximise the weighted sum of their column maxima.

    The gain of a row only falls, so it is evaluated lazily (Minoux).
    """
    coverage = np.zeros_like(weights)
    heap = sorted(zip((kernel @ -weights).tolist(), range(len(kernel)), strict=True))
    selected: list[int] = []
    while heap and len(selected) < n:
        _, index = heapq.heappop(heap)
        gain = float(np.maximum(kernel[index] - coverage, 0) @ weights)
        if heap and gain < -heap[0][0]:
            heapq.heappush(heap, (-gain, index))
        else:
            selected.append(index)
            np.maximum(coverage, kernel[index], out=coverage)
    return selected
