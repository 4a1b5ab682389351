"""scikit-learn's estimator checks, on every public estimator that takes a matrix.

Estimators that take images get the applicable checks in ``tests/descriptors``.
"""

import pytest
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import parametrize_with_checks

import sklearn_ssgraph
from sklearn_ssgraph import (
    CombinedGraph,
    KNNGraph,
    LGCClassifier,
    MultiGraphClassifier,
    Pipeline,
    RankKNNGraph,
    SimilarityNetwork,
    ZeroShotGraphClassifier,
)

PUBLIC_OBJECTS = [getattr(sklearn_ssgraph, name) for name in sklearn_ssgraph.__all__]
VIEWS = [slice(0, 1), slice(None)]
ESTIMATORS = [
    *(
        estimator_class()
        for estimator_class in PUBLIC_OBJECTS
        if isinstance(estimator_class, type)
        and issubclass(estimator_class, BaseEstimator)
        and estimator_class not in (CombinedGraph, Pipeline, ZeroShotGraphClassifier)
        and get_tags(estimator_class()).input_tags.two_d_array
    ),
    KNNGraph(3, metric="precomputed"),
    CombinedGraph(VIEWS),
    CombinedGraph(VIEWS, method="scores"),
    CombinedGraph(VIEWS, KNNGraph(3), "scores"),
    MultiGraphClassifier(VIEWS),
    SimilarityNetwork(KNNGraph(3)),
    RankKNNGraph(3, metric="chi2", weights="gaussian"),
    LGCClassifier(graph=KNNGraph(3)),
    LGCClassifier(graph="precomputed"),
    Pipeline([RankKNNGraph(3), LGCClassifier()]),
    ZeroShotGraphClassifier([0, 1], text_vectors=[[1], [-1]]),
]


def get_expected_failed_checks(estimator):
    reasons = {}
    if is_classifier(estimator):
        reasons["check_classifiers_classes"] = "Uses -1 (unlabeled) as a class."
    if getattr(estimator, "graph", None) == "precomputed":
        reasons["check_fit2d_1feature"] = "Its y has a single class."
    if isinstance(estimator, ZeroShotGraphClassifier):
        reasons["check_classifiers_one_label"] = "A named class needs no label."
        reasons["check_supervised_y_no_nan"] = "An all-NaN y means no labels."
    if isinstance(estimator, Pipeline):
        reason = "scikit-learn's Pipeline also fails: it fits its steps in place."
        reasons["check_dont_overwrite_parameters"] = reason
        reasons["check_estimators_overwrite_params"] = reason
        reasons["check_estimator_sparse_tag"] = (
            "scikit-learn's tag requires every step to accept any sparse matrix, but "
            "by default a classifier accepts only sparse adjacency matrices."
        )
    return reasons


@pytest.mark.filterwarnings("ignore:k=.* is not below", "ignore:No label can reach")
@parametrize_with_checks(ESTIMATORS, expected_failed_checks=get_expected_failed_checks)
def test_estimator_checks(estimator, check):
    check(estimator)
