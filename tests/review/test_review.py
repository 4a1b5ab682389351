"""The `review` functions, on every supported type of model."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.datasets import load_digits, load_iris, make_blobs
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import StandardScaler

import sklearn_ssgraph as ssg
from sklearn_ssgraph.model_selection import mask_labels
from sklearn_ssgraph.review import (
    estimate_accuracy,
    held_out_accuracy,
    label_issues,
    near_duplicates,
    nearest_labeled,
    novelty,
    suggest_labels,
)

X, Y_TRUE = (array[:900] for array in load_digits(return_X_y=True))
Y = mask_labels(Y_TRUE, 0.15, random_state=0)
VIEWS = [slice(0, None, 2), slice(1, None, 2)]


@pytest.fixture(
    params=[
        ssg.AutoGraphClassifier(),
        ssg.GFHFClassifier(),
        ssg.MultiGraphClassifier(VIEWS),
        ssg.Pipeline([ssg.KNNGraph(metric="cosine"), ssg.PoissonClassifier()]),
        ssg.Pipeline(
            [ssg.CombinedGraph(VIEWS), ssg.LGCClassifier(class_prior="uniform")]
        ),
    ],
    ids=["auto", "default builder", "multi-graph", "pipeline", "combined"],
)
def model(request):
    return clone(request.param)


def test_label_issues_ranks_flipped_labels_first_without_mutation(model):
    y, flipped = Y.copy(), np.flatnonzero(Y >= 0)[::20]
    y[flipped] = (y[flipped] + 3) % 10
    probabilities_before = model.fit(X, y).predict_proba(X[:50] + 1)
    order = label_issues(model)
    assert sorted(order) == np.flatnonzero(y >= 0).tolist()
    assert np.isin(flipped, order[: 2 * len(flipped)]).mean() > 0.8
    assert_array_equal(model.predict_proba(X[:50] + 1), probabilities_before)


def test_unlabeled_class_is_novel_and_suggested(model):
    y = np.where(Y_TRUE == 4, -1, Y)
    scores, suggested = novelty(model.fit(X, y)), suggest_labels(model, 5)
    assert roc_auc_score(Y_TRUE[y < 0] == 4, scores[y < 0]) > 0.95
    assert 4 in Y_TRUE[suggested]
    assert len(set(suggested)) == (y[suggested] < 0).sum() == 5


def test_estimate_accuracy_covers_true_accuracy(model):
    estimate = estimate_accuracy(model.fit(X, Y))
    accuracy = model.score(X[Y < 0], Y_TRUE[Y < 0])
    assert estimate.low < accuracy < estimate.high < estimate.low + 0.2
    assert estimate.accuracy == pytest.approx(accuracy, abs=0.04)
    assert estimate.is_model_based


def test_label_issues_flags_one_error_among_two_classes():
    X, y_true = make_blobs(400, 50, centers=2, cluster_std=8, random_state=0)
    y = mask_labels(y_true, per_class=20, random_state=0)
    model = ssg.AutoGraphClassifier().fit(X, y)
    for index in np.flatnonzero(y >= 0)[:9]:
        flipped = np.where(np.arange(400) == index, 1 - y, y)
        indices, scores = label_issues(model.relabel(flipped), return_scores=True)
        assert indices[scores > 0.75].tolist() == [index]


@pytest.mark.parametrize(
    "classifier",
    [
        ssg.AutoGraphClassifier(),
        ssg.LGCClassifier(),
        ssg.Pipeline([StandardScaler(), ssg.KNNGraph(), ssg.LGCClassifier()]),
    ],
    ids=["auto", "default builder", "pipeline"],
)
def test_novelty_flags_samples_of_no_class(classifier):
    X, y_true = make_blobs(1000, 40, centers=10, random_state=0)
    y = np.where(y_true < 5, mask_labels(y_true, per_class=10, random_state=0), -1)
    is_training = (y_true < 7) & ((np.arange(1000) < 700) | (y >= 0))
    model = clone(classifier).fit(X[is_training], y[is_training])
    for scores, is_novel in (
        (novelty(model), y_true[is_training] >= 5),
        (novelty(model, X[~is_training]), y_true[~is_training] >= 5),
    ):
        assert (scores[is_novel] > 0.95).all()
        assert (scores[~is_novel] > 0.95).mean() < 0.1
    assert_allclose(novelty(model, X[-1:]), novelty(model, X[-50:])[-1], rtol=1e-4)


def test_novelty_is_not_inflated_by_labeled_near_duplicates():
    X_paired = X[:300].repeat(2, axis=0)
    X_paired += np.random.default_rng(0).normal(0, 0.1, X_paired.shape)
    model = ssg.AutoGraphClassifier().fit(X_paired, Y[:300].repeat(2))
    assert (novelty(model) > 0.95).mean() < 0.1


def test_novelty_of_new_samples_needs_one_feature_matrix():
    model = ssg.MultiGraphClassifier(VIEWS).fit(X, Y)
    with pytest.raises(ValueError, match=r"one feature matrix.*X=None"):
        novelty(model, X[:3])


def test_suggestions_lower_the_error_faster_than_random_labels():
    X_noisy = X + np.random.default_rng(0).normal(0, 4, X.shape)
    y = mask_labels(Y_TRUE, per_class=2, random_state=0)
    model = ssg.AutoGraphClassifier().fit(X_noisy, y)
    for _ in range(5):
        batch = suggest_labels(model, 20)
        y[batch] = Y_TRUE[batch]
        model.relabel(y)
    error = (model.transduction_ != Y_TRUE).mean()
    model.relabel(mask_labels(Y_TRUE, per_class=24, random_state=0))
    assert error < (model.transduction_ != Y_TRUE).mean()


def test_suggestions_beyond_the_candidates_are_distinct_and_duplicates_last():
    points = np.random.default_rng(0).normal(size=(2100, 3))
    builder = ssg.KNNGraph().fit(np.vstack([points, points[:50]]))
    suggested = suggest_labels(builder, 3000)
    assert sorted(suggested[:2100]) == list(range(2100))
    assert sorted(suggested[2100:]) == list(range(2100, 2150))


def test_suggestions_on_a_graph_without_features_reach_every_cluster():
    points, y_true = make_blobs(300, 10, centers=6, random_state=0)
    y = np.where(y_true < 2, mask_labels(y_true, per_class=3, random_state=0), -1)
    model = ssg.LGCClassifier().fit(ssg.KNNGraph().fit_transform(points), y)
    assert set(y_true[suggest_labels(model, 4)]) == {2, 3, 4, 5}


def test_near_duplicates_finds_groups_largest_first(model):
    noise = np.random.default_rng(0).normal(0, 0.3, (55, 64))
    duplicates = np.vstack(
        [X[[7] * 14] + noise[:14], X[[90]], X[[300] * 40] + noise[15:] / 99]
    )
    model.fit(np.vstack([X, duplicates]), np.r_[Y, [-1] * 55])
    actual = [group.tolist() for group in near_duplicates(model)]
    assert actual == [[300, *range(915, 955)], [7, *range(900, 914)], [90, 914]]


def test_held_out_accuracy_approximates_true_accuracy(model):
    accuracy, n_labels = held_out_accuracy(model.fit(X, Y))
    classifier = model[-1] if isinstance(model, ssg.Pipeline) else model
    true_accuracy = (classifier.transduction_ == Y_TRUE)[Y < 0].mean()
    assert n_labels == (Y >= 0).sum()
    assert accuracy == pytest.approx(true_accuracy, abs=0.08)


def test_held_out_accuracy_avoids_duplicate_and_group_leakage():
    rng = np.random.default_rng(0)
    objects = np.arange(60).repeat(8)
    y, centers = rng.integers(2, size=60)[objects], rng.normal(size=(60, 8))
    views = centers[objects] + rng.normal(0, 0.25, (480, 8))
    model = ssg.GFHFClassifier(graph=ssg.KNNGraph(5)).fit(views, y)
    assert held_out_accuracy(model)[0] > 0.9
    assert held_out_accuracy(model, groups=objects)[0] < 0.7
    assert held_out_accuracy(model, groups=objects % 19) is None
    # Duplicate each view, and assign each duplicate to a singleton group.
    model.fit(np.vstack([views, views]), np.r_[y, y])
    assert held_out_accuracy(model, groups=np.r_[objects, 60:540])[0] < 0.7


def test_outlier_does_not_inflate_duplicate_threshold():
    X, y = load_iris(return_X_y=True)
    X[1, 0], y[1::2] = 99999, -1
    accuracy, n_labels = held_out_accuracy(ssg.LGCClassifier().fit(X, y))
    assert accuracy > 0.9
    assert n_labels == 75


def test_held_out_accuracy_is_linear_in_identical_samples():
    n_copies = 4000
    X_all = np.vstack([X, np.ones((n_copies, X.shape[1]))])
    model = ssg.LGCClassifier().fit(X_all, np.r_[Y, 10, [-1] * (n_copies - 1)])
    expected = held_out_accuracy(model)  # This also compiles the kernels.
    tracemalloc.start()
    assert held_out_accuracy(model) == expected
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (
        peak_bytes < 4 * n_copies**2
    )  # A matrix over the copies takes 12 bytes an entry.


def test_held_out_accuracy_skips_folds_with_one_training_class():
    X, y = load_iris(return_X_y=True)
    y[20:50] = y[51:] = -1
    model = ssg.LGCClassifier().fit(X + np.arange(150)[:, None], y)
    assert held_out_accuracy(model) is None
    with pytest.raises(ValueError, match="none missing"):
        held_out_accuracy(model, groups=np.append(np.arange(149), np.nan))


def test_nearest_labeled_in_tight_float32_clusters():
    rng, y_true = np.random.default_rng(0), np.arange(400) % 2
    noise = 1e-4 * rng.normal(size=(400, 64)) * np.geomspace(1, 0.01, 64)
    X = (rng.normal(size=(2, 64))[y_true] + noise).astype(np.float32)
    model = ssg.AutoGraphClassifier().fit(X, np.where(np.arange(400) < 60, y_true, -1))
    points = model.graph_state_.views[0].features.astype(float)
    expected = np.linalg.norm(points[60:, None] - points[:60], axis=2).argmin(axis=1)
    assert_array_equal(np.array(nearest_labeled(model))[60:, 0], expected)


def test_nearest_labeled_matches_brute_force():
    # In few dimensions of equal variance, the whitening preserves distance order.
    raw = np.random.default_rng(0).normal(size=(200, 3))
    points = np.linalg.qr(raw - raw.mean(axis=0))[0]
    y = np.where(np.arange(200) < 40, points.argmax(axis=1), -1)
    model = ssg.AutoGraphClassifier().fit(points, y)
    for i, actual in zip(range(200), nearest_labeled(model), strict=True):
        order = np.linalg.norm(points[:40] - points[i], axis=1).argsort()
        order = order[order != i]
        is_same_class = y[order] == model.transduction_[i]
        assert actual == [*order[is_same_class][:4], *order[~is_same_class][:2]]


@pytest.mark.parametrize("to_input", [np.asarray, sparse.csr_array])
def test_nearest_labeled_uses_metric_of_builder(to_input):
    points = np.random.default_rng(0).normal(size=(100, 5))
    y = np.where(np.arange(100) < 30, points[:, :3].argmax(axis=1), -1)
    model = ssg.Pipeline([ssg.KNNGraph(metric="l1"), ssg.LGCClassifier()])
    nearest = nearest_labeled(model.fit(to_input(points), y))
    for i in range(30, 100):
        order = cdist(points[[i]], points[:30], "cityblock")[0].argsort()
        is_same_class = y[order] == model.transduction_[i]
        assert nearest[i] == [*order[is_same_class][:4], *order[~is_same_class][:2]]
    with pytest.raises(ValueError, match="must be a classifier on one feature matrix"):
        nearest_labeled(model[-1])


def test_nearest_labeled_recall_with_many_labels():
    points, y_true = make_blobs(9000, 10, centers=6, cluster_std=3, random_state=0)
    y = np.where(np.arange(9000) < 8000, y_true, -1)
    model = ssg.AutoGraphClassifier().fit(points, y)
    actual, indices = np.array(nearest_labeled(model)), np.arange(7800, 8200)
    whitened = model.graph_state_.views[0].features
    distances = cdist(whitened[indices], whitened[:8000])
    distances[indices[:, None] == np.arange(8000)] = np.inf
    is_same_class = model.transduction_[indices, None] == y[:8000]
    same_class_order, other_class_order = (
        np.where(mask, distances, np.inf).argsort()
        for mask in (is_same_class, ~is_same_class)
    )
    assert (actual[indices, :4] == same_class_order[:, :4]).mean() > 0.95
    assert (actual[indices, 4:] == other_class_order[:, :2]).mean() > 0.95


def test_cold_start_suggestions_outperform_random_sampling():
    def compute_accuracy(indices):
        y = np.where(np.isin(np.arange(900), indices), Y_TRUE, -1)
        return (ssg.LGCClassifier().fit_predict(X, y) == Y_TRUE).mean()

    random_subsets = [
        np.random.default_rng(seed).permutation(900)[:30] for seed in range(5)
    ]
    suggested = suggest_labels(ssg.RankKNNGraph().fit(X), 30)
    assert compute_accuracy(suggested) > max(map(compute_accuracy, random_subsets))


def test_review_on_precomputed_graph_with_two_labels():
    graph = ssg.KNNGraph(2).fit_transform(X[:8])
    model = ssg.LGCClassifier(class_prior=[1, 1]).fit(graph, [0, 1, *[-1] * 6])
    assert sorted(suggest_labels(model, 50)) == [2, 3, 4, 5, 6, 7]
    assert label_issues(model, return_scores=True)[1].tolist() == [0.5, 0.5]
    assert np.isfinite(novelty(model)).all()
    assert near_duplicates(model) == []


def test_invalid_model_raises():
    with pytest.raises(NotFittedError):
        suggest_labels(ssg.LGCClassifier())
    with pytest.raises(ValueError, match="must be a fitted classifier of"):
        novelty(ssg.KNNGraph().fit(X))
    with pytest.raises(ValueError, match="ends in LogisticRegression"):
        near_duplicates(LogisticRegression())


def test_label_issues_does_not_warn_with_many_classes():
    X = np.random.default_rng(0).random((100, 5))
    y = np.r_[np.arange(30) % 25, [-1] * 70]
    assert sorted(label_issues(ssg.LGCClassifier().fit(X, y))) == list(range(30))
