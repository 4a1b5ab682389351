"""Voting among semi-supervised classifiers."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import ensemble
from sklearn.base import BaseEstimator
from sklearn.preprocessing import LabelEncoder

from ._utils.composition import get_active_steps
from ._utils.typing import Array, FloatArray, SamplesLike
from ._utils.validation import UNLABELED, check_option, encode_labels
from .metrics import labeled_scorer

__all__ = ["VotingClassifier"]


class VotingClassifier(ensemble.VotingClassifier):
    """A scikit-learn voting classifier that leaves unlabeled samples unlabeled.

    The stock :class:`~sklearn.ensemble.VotingClassifier` encodes -1 as one more class.
    Read more in :doc:`/evaluation`.

    Parameters
    ----------
    estimators : list of (name, estimator) pairs
        Classifiers or pipelines that take -1 for unlabeled. Wrap a supervised one in
        :class:`~sklearn.semi_supervised.SelfTrainingClassifier`.
    voting : {"hard", "soft"}, default="hard"
        Count the predicted labels, or average the probabilities.
    weights : array-like of shape (n_classifiers,), default=None
        The weight of each classifier; by default equal.
    n_jobs : int, default=None
        The number of classifiers that are fitted in parallel.
    flatten_transform : bool, default=True
        As in the stock classifier.
    verbose : bool, default=False
        Print the time that each fit takes.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels found in `y`, sorted.
    estimators_ : list of classifiers
        The fitted classifiers, whose labels are indices into `classes_`.
    transduction_ : ndarray of shape (n_samples,)
        A label for every training sample, if every classifier has this attribute.
    label_distributions_ : ndarray of shape (n_samples, n_classes)
        Likewise, each class's fraction of the votes, or its mean probability.

    Examples
    --------
    >>> from sklearn_ssgraph import GFHFClassifier, LGCClassifier
    >>> from sklearn_ssgraph.ensemble import VotingClassifier
    >>> members = [("lgc", LGCClassifier()), ("gfhf", GFHFClassifier())]
    >>> model = VotingClassifier(members, voting="soft")
    >>> model.fit([[0], [1], [10], [11]], [3, -1, -1, 7]).predict([[-2], [14]])
    array([3, 7])
    """

    def fit(self, X: SamplesLike, y: ArrayLike, **fit_params: Any) -> Self:
        """Fit a clone of each classifier to all samples.

        Parameters
        ----------
        X : array-like, sparse matrix or list of images
            What the classifiers take.
        y : array-like of shape (n_samples,)
            Labels. Unknown ones are -1, None or NaN, or "" or "-1" among strings.
        **fit_params : dict
            As in the stock classifier.

        Returns
        -------
        self : object
            The fitted classifier.
        """
        check_option("voting", self.voting, ("hard", "soft"))
        classes, codes = encode_labels(y)
        # The parent's own `fit` only encodes the labels, and then makes this call.
        super(ensemble.VotingClassifier, self).fit(X, codes, **fit_params)
        for name, member in self.named_estimators_.items():
            if UNLABELED in getattr(member, "classes_", ()):
                del self.estimators_
                raise ValueError(
                    f"estimators has {name!r}, which takes -1 (unlabeled) for a class. "
                    "Wrap it in sklearn.semi_supervised.SelfTrainingClassifier."
                )
            if len(getattr(member, "classes_", ())) > len(classes):
                del self.estimators_
                raise ValueError(
                    f"estimators has {name!r}, with classes that y lacks. Number the "
                    "classes from 0, and label at least one sample of each."
                )
        self.le_ = LabelEncoder().fit(classes)
        self.classes_ = self.le_.classes_
        return self

    @property
    def label_distributions_(self) -> FloatArray:
        is_active = [member != "drop" for _, member in self.estimators]
        weights = None if self.weights is None else np.compress(is_active, self.weights)
        return np.average([self._get_votes(m) for m in self.estimators_], 0, weights)

    @property
    def transduction_(self) -> Array:
        return self.classes_[self.label_distributions_.argmax(axis=1)]

    def score(
        self, X: SamplesLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> float:
        """Return the accuracy of `predict` on the labeled samples.

        Parameters
        ----------
        X : array-like, sparse matrix or list of images
            What the classifiers take.
        y : array-like of shape (n_queries,)
            True labels. Unlabeled samples are left out.
        sample_weight : array-like of shape (n_queries,), default=None
            Weight of each sample.

        Returns
        -------
        accuracy : float
            The fraction of labeled samples that are predicted correctly.
        """
        return float(labeled_scorer()(self, X, y, sample_weight))

    def _get_votes(self, member: BaseEstimator) -> FloatArray:
        classifier = get_active_steps(member)[-1]
        if self.voting == "soft":
            return classifier.label_distributions_
        return classifier.transduction_[:, None] == np.arange(len(self.classes_))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "estimators_")
