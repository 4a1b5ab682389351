"""Late fusion: propagation on the graph of each view, and the mean of the scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.base import BaseEstimator

from .._neighbors import RowHashIndex
from .._utils.fit_cache import NO_CACHE, FitCache
from .._utils.typing import FloatArray, IntArray, SamplesLike
from .._utils.validation import (
    check_workers,
    clone_component,
    is_estimator,
    raise_invalid_parameter,
)
from ..descriptors import ColorHistogram, DenseSIFTBoF, TPLBPTransformer
from ..graph import (
    BaseMultiView,
    GraphState,
    RankKNNGraph,
    clip_n_neighbors,
    hash_views,
)
from ._base import BasePropagation
from ._lgc import LGCClassifier
from ._state import Labels, LabelState, forward_to_state
from ._transductive import BaseTransductive


@dataclass(frozen=True, eq=False)
class _MultiGraphState(LabelState):
    classifiers: list[BasePropagation]


class MultiGraphClassifier(BaseTransductive[_MultiGraphState], BaseMultiView):
    """Propagate labels on the graph of each of several descriptors, and average.

    This is the combination #3 of Ebert et al. Scores are averaged before they are
    normalised, so a view has more weight where its labels are near. Each image is
    decoded once. Whether a given label may be overruled depends on `classifier`; by
    default it may. Read more in :doc:`/combining`.

    Parameters
    ----------
    views : list, default=None
        As in :class:`CombinedGraph`. By default texture, colour and local shapes:
        ``[TPLBPTransformer(), ColorHistogram(16), DenseSIFTBoF()]``.
    graph : graph builder, default=None
        Applied to each view. By default ``RankKNNGraph(weights="gaussian")``.
    classifier : classifier of this package, default=None
        Applied to each graph. By default ``LGCClassifier()``.
    n_jobs : int, default=None
        Number of threads. By default all usable cores, and one inside a joblib worker.
    verbose : bool, default=False
        Show progress bars.

    Attributes
    ----------
    views_ : :class:`~sklearn.utils.Bunch`
        The fitted views, by name.
    classifiers_ : list
        The fitted classifier of each view, with its builder as `graph_`.
    classes_ : ndarray of shape (n_classes,)
        The labels found in `y`, sorted.
    transduction_ : ndarray of shape (n_samples,)
        A label for every training sample.
    label_distributions_ : ndarray of shape (n_samples, n_classes)
        The mean scores, each row scaled to sum to 1.
    confidence_ : ndarray of shape (n_samples,)
        The best score, discounted by the geodesic distance to the nearest label.
    reached_ : ndarray of shape (n_samples,)
        Whether a label reaches the sample in any view.
    n_iter_ : int
        The maximum number of solver iterations over the views.

    References
    ----------
    S. Ebert, D. Larlus and B. Schiele, "Extracting Structures in Image Collections for
    Object Recognition", ECCV 2010.

    Examples
    --------
    >>> from sklearn_ssgraph import MultiGraphClassifier
    >>> X = [[0, 0], [1, 2], [2, 1], [7, 8], [8, 7], [9, 9]]
    >>> model = MultiGraphClassifier([slice(0, 1), slice(1, 2)])
    >>> model.fit(X, [0, -1, -1, -1, -1, 1]).transduction_
    array([0, 0, 0, 1, 1, 1])
    """

    classifiers_ = forward_to_state("classifiers")

    def __init__(
        self,
        views: Sequence[object] | None = None,
        graph: BaseEstimator | None = None,
        classifier: BasePropagation | None = None,
        *,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.views = views
        self.graph = graph
        self.classifier = classifier
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _get_default_views(self) -> Sequence[object]:
        return [TPLBPTransformer(), ColorHistogram(16), DenseSIFTBoF()]

    def _get_default_components(self) -> dict[str, BaseEstimator]:
        graph = RankKNNGraph(weights="gaussian")
        return {"graph": graph, "classifier": LGCClassifier()}

    def _make_classifier(self) -> BasePropagation:
        """Check the components, and return an unfitted classifier for one view."""
        if not isinstance(self.classifier, BasePropagation | None):
            expected = "a single-graph classifier, such as LGCClassifier()"
            raise_invalid_parameter("classifier", self.classifier, expected)
        if not (self.graph is None or is_estimator(self.graph, "fit_transform")):
            expected = "a graph builder, such as RankKNNGraph()"
            raise_invalid_parameter("graph", self.graph, expected)
        classifier = self.classifier or self._get_default_components()["classifier"]
        if not isinstance(classifier.graph, str):
            expected = "without a graph of its own, which would be unused"
            hint = " Pass that as MultiGraphClassifier(graph=...)."
            raise_invalid_parameter("classifier", classifier, expected, hint)
        return clone_component(classifier, self)

    def check_parameters(self, labels: Labels) -> None:
        self._make_classifier().check_parameters(labels)

    def _build_graph(self, X: SamplesLike, cache: FitCache) -> GraphState:
        workers = check_workers(self)
        features = self._transform_views(X, workers, cache, reset=True)
        builder = self.graph
        if builder is None:
            k = clip_n_neighbors(np.shape(features[0])[0])
            builder = self._get_default_components()["graph"].set_params(k=k)
        builder = clone_component(builder, self)
        self._unlabeled_classifiers = [
            self._make_classifier().set_params(graph=builder).fit_graph(X_view, cache)
            for X_view in features
        ]
        self._row_hashes = RowHashIndex(hash_views(features, workers), workers)
        graphs = [classifier.graph_state_ for classifier in self._unlabeled_classifiers]
        return GraphState(
            sum(graph.adjacency for graph in graphs),
            np.vstack([graph.bridges for graph in graphs]),
            self._row_hashes.inverse_indices,
            tuple(view for graph in graphs for view in graph.views),
        )

    def propagate_labels(
        self, labels: Labels, tuned_state: LabelState | None = None
    ) -> _MultiGraphState:
        # New classifiers take the current parameters, and leave the old state intact.
        classifiers = [self._make_classifier() for _ in self._unlabeled_classifiers]
        scores = np.zeros((len(labels.codes), len(labels.classes)))
        for classifier, source in zip(
            classifiers, self._unlabeled_classifiers, strict=True
        ):
            state = classifier.share_graph(source).propagate_labels(labels)
            masses = state.row_sums * state.output_scale
            scores += state.distributions * masses[:, None]
            classifier.label_state_ = state
        distances = np.min([c.label_state_.distances for c in classifiers], axis=0)
        n_iter = max(classifier.n_iter_ for classifier in classifiers)
        return _MultiGraphState.from_scores(
            labels, scores, distances, n_iter, classifiers=classifiers
        )

    def compute_class_scores(
        self, X: SamplesLike, state: _MultiGraphState
    ) -> tuple[FloatArray, IntArray]:
        workers = check_workers(self)
        features = self._transform_views(X, workers, NO_CACHE, reset=False)
        view_scores = (
            classifier.compute_class_scores(X_view, classifier.label_state_)[0]
            for classifier, X_view in zip(state.classifiers, features, strict=True)
        )
        rows = hash_views(features, workers)
        indices = self._row_hashes.find_first_indices(rows, workers)
        return np.asarray(sum(view_scores)), indices
