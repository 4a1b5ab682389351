"""The estimator that labels features from a few labels."""

from typing import Any

import numpy as np
from sklearn.utils import Tags

from ..._utils.fit_cache import FitCache
from ..._utils.typing import FloatArray, Matrix, SamplesLike, Seed
from ..._utils.validation import check_workers
from ...graph import GraphState, check_features
from .._state import Labels, forward_to_state
from ._base import BaseAutoGraph
from ._model import Model, select_model


class AutoGraphClassifier(BaseAutoGraph[Model]):
    """Label features as accurately as possible, with nothing to tune.

    The features are partially whitened by PCA, and connected in a mutual-rank graph
    with a self-tuning Gaussian kernel. Label propagation, a Gaussian mixture and linear
    models each score every sample. Held-out labels weight them and calibrate the
    probabilities; with few labels, a bootstrap calibrates them. A burst (five or
    more near-duplicates) is one node. Given labels are never overruled. Read more in
    :doc:`/choosing`.

    Parameters
    ----------
    n_jobs : int, default=None
        Number of threads. By default all usable cores, and one inside a joblib worker.
    verbose : bool, default=False
        Show progress bars.
    random_state : int, Generator or None, default=0
        Seed of the subsampling, the search and the folds.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels found in `y`, sorted.
    transduction_ : ndarray of shape (n_samples,)
        A label for every training sample.
    label_distributions_ : ndarray of shape (n_samples, n_classes)
        The probabilities of the training samples.
    confidence_ : ndarray of shape (n_samples,)
        The probability that a sample's label is correct, if its class is among
        `classes_`.
    reached_ : ndarray of shape (n_samples,)
        True, since the linear models reach every sample.
    metric_ : str
        How features are compared, along partially whitened principal axes: "cosine",
        "hellinger" or "l2", after "standardized " if the columns were rescaled.
    k_ : float
        The median effective number of neighbours, given their weights.
    bursts_ : ndarray of shape (n_samples,)
        The node of each sample; the samples of a near-duplicate group have one node.
    alpha_ : float
        The propagation parameter `alpha` of :class:`LGCClassifier`.
    class_balance_ : ndarray of shape (n_classes,)
        The class mass normalisation factor of each class, in the propagation.
    blend_ : dict
        The weights of LGC ("graph"), of the discriminant fitted to its pseudo-labels
        ("taught"), of the Gaussian mixture ("mixture"), and of the regressions of the
        given labels on the neighbours ("given") and on the sample ("linear").
    n_iter_ : int
        Number of solver iterations.
    n_features_in_ : int
        Number of columns given to `fit`.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from sklearn_ssgraph import AutoGraphClassifier
    >>> from sklearn_ssgraph.model_selection import mask_labels
    >>> X, y = load_digits(return_X_y=True)
    >>> model = AutoGraphClassifier().fit(X, mask_labels(y, 0.1, random_state=0))
    >>> model.metric_, bool((model.transduction_ == y).mean() > 0.97)
    ('cosine', True)
    """

    metric_ = forward_to_state("model.representation.metric")
    k_ = forward_to_state("model.representation.k")
    bursts_ = forward_to_state("model.representation.graph.node_indices")
    alpha_ = forward_to_state("model.alpha")
    class_balance_ = forward_to_state("model.learners.class_balance")
    blend_ = forward_to_state("model.blend")

    def __init__(
        self,
        *,
        n_jobs: int | None = None,
        verbose: bool = False,
        random_state: Seed = 0,
    ) -> None:
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    def compute_features(self, X: SamplesLike, cache: FitCache | None = None) -> Matrix:
        return check_features(self, X, "l2", reset=cache is not None)

    def _build_graph(self, X: SamplesLike, cache: FitCache) -> GraphState:
        return self._represent_features(self.compute_features(X, cache))

    def _fit_model(
        self, labels: Labels, tuned: Model | None
    ) -> tuple[Model, FloatArray, dict[str, Any]]:
        model, scores, held_out = select_model(
            self._representations, labels, tuned, check_workers(self)
        )
        probabilities = np.exp(held_out.compute_log_proba(model.weights))
        fields = {
            "n_iter": model.learners.n_iter,
            "held_out": (held_out.indices, probabilities),
        }
        return model, scores, fields

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
