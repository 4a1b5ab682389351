"""The estimator that labels images from the names of their classes."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Bunch, Tags

from ..._io.models import BEST_WEIGHTS
from ..._utils.fit_cache import NO_CACHE, FitCache
from ..._utils.typing import Array, FloatArray, Matrix, SamplesLike, Seed
from ..._utils.validation import (
    UNLABELED,
    check_generator,
    check_workers,
    clone_component,
    count_samples,
    materialize,
    raise_invalid_parameter,
)
from ...descriptors import PretrainedEmbedding
from ...graph import GraphState, check_features, run_descriptors
from .._state import Labels, forward_to_state
from ._base import BaseAutoGraph
from ._class_names import (
    Classes,
    build_texts,
    check_names,
    check_text_vectors,
    encode_named_labels,
)
from ._rejections import Rejections
from ._text import TextModel
from ._text_stacking import TextPool, fit_text_pool

# For `review`, pseudo-labels fill each named class up to this many labels.
N_EXEMPLARS = 10


class ZeroShotGraphClassifier(BaseAutoGraph[TextPool]):
    """Label images from the names of their classes, and from any labels.

    A model that embeds both images and text scores each image against each name, and
    self-training on the neighbour graph refines the scores. They are one more candidate
    beside those of :class:`AutoGraphClassifier`, weighted by how well they explain the
    labels. So a name may be meaningless, or absent from the images. Read more in
    :doc:`/names`.

    Parameters
    ----------
    classes : list of str, or dict
        The names, each of which is embedded as "a photo of a <name>"; or a dict from a
        name or an integer label to a description, which is embedded as it is, or None.
        With `text_vectors` nothing is embedded, so a list may hold integers too.
    embedding : PretrainedEmbedding, default=None
        A model with a text encoder. By default SigLIP2, a download of 1.5 GB, and
        DINOv2 beside it for the graph: the command's features "best".
    text_vectors : array-like of shape (n_names, n_text_features), default=None
        Stored vectors of the `classes`, in their order. `X` then holds stored vectors
        instead of images, and no model is loaded. Its first `n_text_features` columns
        must come from the same model; the graph uses any further ones too.
    n_jobs : int, default=None
        Number of threads. By default all usable cores, and one inside a joblib worker.
    verbose : bool, default=False
        Show progress bars.
    random_state : int, Generator or None, default=0
        Seed of the subsampling, the search and the folds.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The names, and the other labels in `y`, sorted.
    transduction_ : ndarray of shape (n_samples,)
        A label for every training sample.
    label_distributions_ : ndarray of shape (n_samples, n_classes)
        The probabilities of the training samples.
    confidence_ : ndarray of shape (n_samples,)
        The probability that a sample's label is correct, if its class is among
        `classes_`.
    reached_ : ndarray of shape (n_samples,)
        True, since the text reaches every sample.
    blend_ : dict
        The weights of :class:`AutoGraphClassifier`'s learners, and of the "text".
    text_vectors_ : ndarray of shape (n_names, n_text_features)
        The unit vector of each of the `classes`, in their order.
    n_iter_ : int
        Number of solver iterations.
    n_features_in_ : int
        Number of columns of the vectors.

    Examples
    --------
    >>> from sklearn_ssgraph import ZeroShotGraphClassifier
    >>> model = ZeroShotGraphClassifier(["cat", "dog"])
    >>> model.fit(paths).transduction_  # doctest: +SKIP
    array(['dog', 'cat', 'cat'], dtype='<U3')

    With stored vectors:

    >>> X = [[0.9, 0.1], [0.8, 0.3], [0.2, 0.9], [0.1, 0.7]]
    >>> model.set_params(text_vectors=[[1, 0], [0, 1]]).fit(X).transduction_.tolist()
    ['cat', 'cat', 'dog', 'dog']
    """

    blend_ = forward_to_state("model.blend")

    def __init__(
        self,
        classes: Classes,
        *,
        embedding: PretrainedEmbedding | None = None,
        text_vectors: ArrayLike | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
        random_state: Seed = 0,
    ) -> None:
        self.classes = classes
        self.embedding = embedding
        self.text_vectors = text_vectors
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    def fit(
        self,
        X: SamplesLike,
        y: ArrayLike | None = None,
        *,
        rejections: Rejections | None = None,
    ) -> Self:
        """Label all samples.

        Parameters
        ----------
        X : images, or array-like of shape (n_samples, n_features)
            Images, as :class:`PretrainedEmbedding` takes them; with `text_vectors`,
            their vectors.
        y : array-like of shape (n_samples,), default=None
            Labels of the same type as the names, and -1, None or NaN where unknown. A
            label that is not among the `classes` adds a class.
        rejections : list of (int, class), default=None
            The index of a sample, and a class that it does not have, as in
            :meth:`AutoGraphClassifier.fit`.

        Returns
        -------
        self : object
            The fitted classifier.
        """
        X = materialize(X)
        if y is not None:
            return super().fit(X, y, rejections=rejections)
        # Invalid `classes` raise here, before any image is embedded.
        self._check_labels(np.full(count_samples(X) or 0, UNLABELED))
        return self.fit_graph(X, NO_CACHE).relabel(None, rejections=rejections)

    def relabel(
        self, y: ArrayLike | None, *, rejections: Rejections | None = None
    ) -> Self:
        """Fit again to the same samples, without embedding them again.

        Changed `classes`, `text_vectors` or `embedding` need a new `fit`. Until the
        call succeeds, `predict` uses the previous labels, in other threads too.

        Parameters
        ----------
        y : array-like of shape (n_samples,), or None
            The labels that replace those given before. None removes them all.
        rejections : list of (int, class), default=None
            As in `fit`. They replace those given before too.

        Returns
        -------
        self : object
            The classifier, as a fresh `fit` with these labels would leave it.
        """
        if hasattr(self, "graph_state_"):
            if self._describe_classes() != self._descriptions:
                raise ValueError(
                    "classes or text_vectors has changed since fit. Call fit again."
                )
            if y is None:
                y = np.full(len(self.graph_state_.duplicate_groups), UNLABELED)
        return super().relabel(y, rejections=rejections)

    def fit_predict(self, X: SamplesLike, y: ArrayLike | None = None) -> Array:
        """Label all samples, and return `transduction_`.

        Parameters
        ----------
        X, y
            As in `fit`.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            A label for every sample.
        """
        return self.fit(X, y).transduction_.copy()

    def _encode_labels(self, y: ArrayLike | None) -> Labels:
        return encode_named_labels(check_names(self.classes), y)

    def _describe_classes(self) -> dict[str | int, Any]:
        """Return the text of each name, or its stored vector as a list."""
        names = check_names(self.classes).tolist()
        if self.text_vectors is None:
            return dict(zip(names, build_texts(self.classes), strict=True))
        vectors = check_text_vectors(self.text_vectors, len(names))
        return dict(zip(names, vectors.tolist(), strict=True))

    def _build_graph(self, X: SamplesLike, cache: FitCache) -> GraphState:
        # Whatever can fail precedes the embedding of the images, which is slow.
        workers = check_workers(self)
        check_generator(self.random_state)
        self._embeddings = self._clone_embeddings()
        self._descriptions = self._describe_classes()
        vectors = list(self._descriptions.values())
        if self._embeddings:
            vectors = next(iter(self._embeddings.values())).encode_text(vectors)
        self.text_vectors_ = check_text_vectors(vectors, len(vectors))

        X = self.compute_features(X, cache)
        if (n_text_features := self.text_vectors_.shape[1]) > X.shape[1]:
            raise ValueError(
                f"text_vectors has {n_text_features} columns, but X has only "
                f"{X.shape[1]} feature(s). Pass the vectors of the model that computed "
                "the first columns of X."
            )
        graph_state = self._represent_features(X)
        self._text = TextModel.fit(
            X,
            self.text_vectors_[check_names(self.classes).argsort()],
            self._representations[0],
            workers,
        )
        return graph_state

    def _clone_embeddings(self) -> Bunch:
        """Return the models, with the text encoder first; none for stored vectors."""
        if self.text_vectors is not None:
            expected = "None, since text_vectors says that X holds vectors"
            if self.embedding is not None:
                raise_invalid_parameter("embedding", self.embedding, expected)
            return Bunch()
        if not isinstance(self.embedding, PretrainedEmbedding | None):
            expected = "a PretrainedEmbedding with a text encoder"
            raise_invalid_parameter("embedding", self.embedding, expected)
        models = {name: PretrainedEmbedding(name) for name in BEST_WEIGHTS}
        if self.embedding is not None:
            models = {"embedding": self.embedding}
        return Bunch(**{name: clone_component(models[name], self) for name in models})

    def compute_features(self, X: SamplesLike, cache: FitCache | None = None) -> Matrix:
        is_fit = cache is not None
        if models := self._embeddings:
            workers, images = check_workers(self), materialize(X)
            results = run_descriptors(
                models, images, workers, cache or NO_CACHE, fit=is_fit
            )
            models.update({name: fitted for name, (fitted, _) in results.items()})
            X = np.hstack([BEST_WEIGHTS.get(n, 1) * results[n][1] for n in models])
        return check_features(self, X, "l2", reset=is_fit)

    def _fit_model(
        self, labels: Labels, tuned: TextPool | None
    ) -> tuple[TextPool, FloatArray, dict[str, Any]]:
        pool, scores, held_out = fit_text_pool(
            self._text, self._representations, labels, tuned, check_workers(self)
        )
        fields = {
            "n_iter": pool.model.learners.n_iter if pool.model else 1,
            "held_out": (held_out.indices, pool.pool_scores(held_out.scores)),
            "exemplars": pool.complete_labels(labels, N_EXEMPLARS),
        }
        return pool, scores, fields

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = False
        tags.input_tags.sparse = self.text_vectors is not None
        return tags
