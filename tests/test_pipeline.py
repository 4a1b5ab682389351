"""`Pipeline`, alone and inside scikit-learn's `GridSearchCV`."""

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer

from sklearn_ssgraph import KNNGraph, LGCClassifier, Pipeline, RankKNNGraph
from sklearn_ssgraph.model_selection import LabeledKFold, mask_labels

X, Y_TRUE = (array[:400] for array in load_digits(return_X_y=True))
Y = mask_labels(Y_TRUE, 0.25, random_state=0)
PARAM_GRID = {"rankknngraph__k": [3, 10, 100]}


def make_model(**options):
    return Pipeline([RankKNNGraph(), LGCClassifier()], **options)


def test_step_names_are_generated():
    steps = [
        Normalizer(),
        "passthrough",
        ("custom", Normalizer()),
        Normalizer(),
        KNNGraph(),
    ]
    names = ["normalizer-1", "passthrough", "custom", "normalizer-2", "knngraph"]
    assert list(Pipeline(steps).named_steps) == names
    assert list(clone(Pipeline(steps)).named_steps) == names
    assert list(make_model().set_params(steps=steps).named_steps) == names
    named_steps = [("graph", KNNGraph())]
    assert Pipeline(named_steps).steps is named_steps


def test_fitted_attributes_are_forwarded():
    assert not hasattr(make_model(), "transduction_")
    pipeline = make_model().fit(X, Y)
    sklearn_pipeline = make_pipeline(RankKNNGraph(), LGCClassifier()).fit(X, Y)
    for name in [
        "transduction_",
        "label_distributions_",
        "confidence_",
        "reached_",
        "classes_",
    ]:
        assert_array_equal(getattr(pipeline, name), getattr(sklearn_pipeline[-1], name))
    assert_array_equal(make_model().fit_predict(X, Y), pipeline.transduction_)
    assert (pipeline.transduction_ == Y_TRUE).mean() > 0.9


@pytest.fixture(scope="module")
def expected_scores():
    """The mean score of each candidate, with unlabeled samples excluded explicitly."""

    def score_fold(k, train, test):
        pipeline = make_model().set_params(rankknngraph__k=k).fit(X[train], Y[train])
        test = test[Y[test] != -1]
        return (pipeline.predict(X[test]) == Y[test]).mean()

    folds = list(StratifiedKFold().split(X, Y))
    return [
        np.mean([score_fold(k, *fold) for fold in folds])
        for k in PARAM_GRID["rankknngraph__k"]
    ]


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("use_memory", [False, True])
def test_grid_search_ignores_unlabeled_samples(
    expected_scores, n_jobs, use_memory, tmp_path
):
    pipeline = make_model(memory=str(tmp_path) if use_memory else None)
    pipeline.set_params(rankknngraph__n_jobs=-1)
    search = GridSearchCV(pipeline, PARAM_GRID, n_jobs=n_jobs, error_score="raise")
    search.fit(X, Y)
    assert_allclose(search.cv_results_["mean_test_score"], expected_scores)
    assert search.best_params_["rankknngraph__k"] < 100


def test_grid_search_on_precomputed_distances(expected_scores):
    distances = sklearn.metrics.pairwise_distances(X, metric="l1")
    pipeline = make_model().set_params(rankknngraph__metric="precomputed")
    search = GridSearchCV(pipeline, PARAM_GRID, error_score="raise").fit(distances, Y)
    assert_allclose(search.cv_results_["mean_test_score"], expected_scores)


@pytest.mark.filterwarnings("ignore:No label can reach")
def test_grid_search_on_precomputed_graph():
    classifier = LGCClassifier(graph="precomputed")
    search = GridSearchCV(classifier, {"alpha": [0.5, 0.9]}, error_score="raise")
    assert search.fit(RankKNNGraph().fit_transform(X), Y).best_score_ > 0.85


@pytest.mark.parametrize("routing", [False, True])
def test_grid_search_with_string_labels_and_groups(routing):
    y = [None if label == -1 else f"digit {label}" for label in Y]
    with sklearn.config_context(enable_metadata_routing=routing):
        search = GridSearchCV(
            make_model(), PARAM_GRID, cv=LabeledKFold(3), error_score="raise"
        )
        search.fit(X, y, groups=np.arange(len(X)) // 4)
    assert search.best_score_ > 0.85
    assert search.predict(X[:1])[0] == "digit 0"
