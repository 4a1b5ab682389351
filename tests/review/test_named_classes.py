"""Every function of `review`, with classes that have a name and no label."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sklearn_ssgraph import review
from tests.propagation.named import (
    LABEL_SETS,
    N_FEATURES,
    NAMES,
    TEXT_VECTORS,
    X_NEW,
    Y_NEW,
    Y_TRUE,
    X,
    keep_labels,
    make_model,
)

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module", params=LABEL_SETS.values(), ids=LABEL_SETS)
def model(request):
    return make_model().fit(X, request.param)


@pytest.fixture
def labeled(model):
    return model.label_state_.labels.labeled_indices


def test_suggestions_are_distinct_and_unlabeled(model, labeled):
    suggested = review.suggest_labels(model, len(X))
    assert_array_equal(np.sort(np.r_[suggested, labeled]), np.arange(len(X)))


def test_first_suggestions_are_what_the_names_leave_unclear():
    text_vectors = TEXT_VECTORS.copy()
    text_vectors[:2] = 0.55 * TEXT_VECTORS[:2] + 0.45 * TEXT_VECTORS[1::-1]
    model = make_model(text_vectors=text_vectors).fit(X)
    [first] = review.suggest_labels(model, 1)
    assert Y_TRUE[first] in NAMES[:2]
    assert model.confidence_[first] < np.quantile(model.confidence_, 0.25)

    model = make_model(slice(3)).fit(X)
    assert NAMES[3] in Y_TRUE[review.suggest_labels(model, 2)]


def test_label_issues_ranks_only_given_labels(model, labeled):
    indices, scores = review.label_issues(model, return_scores=True)
    assert_array_equal(np.sort(indices), labeled)
    assert ((scores >= 0) & (scores <= 1)).all()


def test_names_expose_a_wrong_label_of_the_only_labeled_class():
    y = keep_labels(6, ["owl"])
    y[1] = "owl"
    assert review.label_issues(make_model().fit(X, y))[0] == 1


def test_novelty_is_low_for_named_classes(model, labeled):
    scores = review.novelty(model)
    assert_array_equal(np.flatnonzero(scores == 0), labeled)
    assert np.mean(scores > 0.95) < 0.1
    assert np.mean(review.novelty(model, X_NEW) > 0.95) < 0.25


def test_novelty_is_high_for_a_class_without_a_name():
    model = make_model(slice(3)).fit(X[NAMES[3] != Y_TRUE])
    assert np.median(review.novelty(model, X_NEW[NAMES[3] == Y_NEW])) > 0.9


def test_nearest_labeled_lists_only_given_labels(model, labeled):
    for index, nearest in enumerate(review.nearest_labeled(model)):
        others = np.setdiff1d(labeled, index)
        n_same = np.sum(Y_TRUE[others] == model.transduction_[index])
        expected = [True] * min(n_same, 4) + [False] * min(len(others) - n_same, 2)
        assert set(nearest) <= set(others)
        assert (Y_TRUE[nearest] == model.transduction_[index]).tolist() == expected


def test_estimate_accuracy_is_near_the_accuracy(model, labeled):
    for random_indices in None, labeled:
        estimate = review.estimate_accuracy(model, random_indices)
        if len(labeled) == len(X):
            assert np.isnan(estimate.accuracy)
            continue
        accuracy = np.delete(model.transduction_ == Y_TRUE, labeled).mean()
        assert estimate.low < min(accuracy, estimate.accuracy)
        assert estimate.high > max(accuracy - 0.05, estimate.accuracy)


def test_held_out_accuracy_needs_20_labels(model, labeled):
    result = review.held_out_accuracy(model)
    if len(labeled) < 20:
        assert result is None
    else:
        assert result == (pytest.approx(1, abs=0.1), len(labeled))


def test_held_out_accuracy_scores_the_only_label_of_a_named_class():
    y = np.where(Y_TRUE == "owl", keep_labels(25), keep_labels(1))
    assert review.held_out_accuracy(make_model().fit(X, y))[1] == 28


def test_duplicates_and_outliers_need_no_label():
    outlier = np.random.default_rng(0).normal(size=N_FEATURES)
    model = make_model().fit(np.vstack([X, X[0], outlier]))
    assert [0, len(X)] in map(list, review.near_duplicates(model))
    assert review.find_outliers(model).tolist() == [len(X) + 1]
