"""`AutoGraphClassifier`, and `relabel` on every classifier."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import (
    load_digits,
    load_wine,
    make_blobs,
    make_circles,
    make_moons,
)
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import StandardScaler, normalize
from sklearn.semi_supervised import LabelSpreading

import sklearn_ssgraph as ssg
from sklearn_ssgraph import AutoGraphClassifier
from sklearn_ssgraph._utils.parallel import Workers
from sklearn_ssgraph.model_selection import mask_labels, transductive_scores
from sklearn_ssgraph.propagation._auto import _linear

X, Y_TRUE = load_digits(return_X_y=True)
Y = mask_labels(Y_TRUE, per_class=4, random_state=0)
X_WINE, Y_WINE = load_wine(return_X_y=True)
STANDARDIZED_WINE = StandardScaler().fit_transform(X_WINE), Y_WINE


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("dataset", "min_accuracy"),
    [
        pytest.param((X, Y_TRUE), 0.93, id="digits"),
        pytest.param(make_moons(600, noise=0.07, random_state=0), 0.97, id="moons"),
        pytest.param(
            make_blobs(300, centers=np.outer([1, 3, 6], np.ones(40)), random_state=0),
            0.99,
            id="collinear blobs",
        ),
        pytest.param(
            make_blobs(600, 300, centers=6, cluster_std=18, random_state=0),
            0.95,
            id="noisy blobs",
        ),
        pytest.param(STANDARDIZED_WINE, 0.92, id="standardized wine"),
        pytest.param((X_WINE, Y_WINE), 0.92, id="unscaled wine"),
    ],
)
def test_accuracy_reaches_minimum_and_label_spreading(dataset, min_accuracy):
    accuracy, baseline_accuracy = (
        transductive_scores(model, *dataset, per_class=3).mean()
        for model in (AutoGraphClassifier(), LabelSpreading("knn"))
    )
    assert accuracy >= max(min_accuracy, baseline_accuracy)


def test_confidence_calibration_and_out_of_sample_accuracy():
    X_noisy = X + np.random.default_rng(0).normal(0, 6, X.shape)
    y = mask_labels(Y_TRUE[:1300], per_class=12, random_state=0)
    model = AutoGraphClassifier().fit(X_noisy[:1300], y)
    is_correct = (model.transduction_ == Y_TRUE[:1300])[y < 0]
    confidence = model.confidence_[y < 0]
    assert abs(confidence.mean() - is_correct.mean()) < 0.07
    # A constant confidence can match the mean accuracy, but has a ROC AUC of 0.5.
    assert roc_auc_score(is_correct, confidence) > 0.75
    for quartile in np.array_split(confidence.argsort(), 4):
        assert abs(confidence[quartile].mean() - is_correct[quartile].mean()) < 0.12
    assert_array_equal(model.transduction_[y >= 0], y[y >= 0])
    assert_array_equal(model.predict(X_noisy[:1300]), model.transduction_)
    baseline = LogisticRegression(max_iter=999).fit(X_noisy[:1300][y >= 0], y[y >= 0])
    held_out = X_noisy[1300:], Y_TRUE[1300:]
    assert model.score(*held_out) > baseline.score(*held_out) + 0.03


def make_embeddings(y_true, noise_std, n_features=128):
    rng = np.random.default_rng(0)
    centers = rng.normal(size=(y_true.max() + 1, n_features))[y_true]
    X = centers + rng.normal(0, noise_std, centers.shape)
    return np.float32(X / np.sqrt(1 + np.arange(n_features)))


@pytest.mark.parametrize(("n_features", "noise_std"), [(128, 1.4), (16, 1)])
def test_dominant_class_is_not_split(n_features, noise_std):
    y_true = np.r_[np.zeros(1900, int), 1 + np.arange(100) % 3]
    X = make_embeddings(y_true, noise_std, n_features)
    y = mask_labels(y_true, per_class=5, random_state=0)
    predicted = AutoGraphClassifier().fit_predict(X, y)
    peer = LogisticRegression().fit(X[y >= 0], y[y >= 0])
    assert (predicted == y_true).mean() > peer.score(X, y_true) - 0.02
    assert (predicted == y_true)[y_true > 0].mean() > 0.6


@pytest.mark.parametrize(
    ("X", "y_true", "min_gap"),
    [
        (make_embeddings(np.arange(1500) % 100, 1.1), np.arange(1500) % 100, -0.02),
        # Where neighbours say little, the bootstrap errs on the safe side.
        (X + np.random.default_rng(0).normal(0, 5, X.shape), Y_TRUE, -0.25),
    ],
    ids=["100 easy classes", "noisy digits"],
)
def test_confidence_is_calibrated_with_one_label_per_class(X, y_true, min_gap):
    model, gaps = AutoGraphClassifier().fit(X, y_true), []
    for seed in range(4):
        y = mask_labels(y_true, per_class=1, random_state=seed)
        is_correct = model.relabel(y).transduction_ == y_true
        gaps.append((model.confidence_ - is_correct)[y < 0].mean())
    assert min_gap < np.mean(gaps) < 0.1


def test_samples_of_a_burst_can_get_different_labels():
    rng = np.random.default_rng(0)
    y_true = (rng.random(1200) < 0.2).astype(int)
    scenes = rng.normal(size=(80, 200)).repeat(15, axis=0)
    X = scenes + rng.normal(0, 0.02, scenes.shape) + 0.1 * y_true[:, None]
    y = np.where(rng.random(1200) < 0.3, y_true, -1)
    model = AutoGraphClassifier().fit(X, y)
    assert model.bursts_.max() < 200
    is_object = (y_true == 1) & (y < 0)
    peer = LogisticRegression().fit(X[y >= 0], y[y >= 0])
    assert model.transduction_[is_object].mean() >= peer.predict(X[is_object]).mean()


def test_labels_select_between_raw_and_standardized_columns():
    moons, y_true = make_moons(400, noise=0.07, random_state=0)
    noise = np.random.default_rng(0).normal(0, 0.01, (400, 6))
    y = mask_labels(y_true, per_class=10, random_state=0)
    for X, metric in (np.c_[moons, noise], "l2"), (moons * [1e3, 1], "standardized l2"):
        model = AutoGraphClassifier().fit(X[:300], y[:300])
        assert model.metric_ == metric
        assert model.score(X[300:], y_true[300:]) > 0.97


def test_standardized_noise_does_not_replace_a_disconnected_graph():
    circles, y_true = make_circles(1000, noise=0.04, factor=0.5, random_state=0)
    X = np.c_[circles, np.random.default_rng(0).normal(0, 0.01, (1000, 3))]
    y = mask_labels(y_true, per_class=1, random_state=0)
    assert (AutoGraphClassifier().fit_predict(X, y) == y_true).mean() > 0.99


def test_label_counts_unlike_the_class_sizes():
    y = np.where(Y_TRUE == 9, mask_labels(Y_TRUE, per_class=60, random_state=0), Y)
    balanced_accuracy = (AutoGraphClassifier().fit_predict(X, Y) == Y_TRUE).mean()
    accuracy = (AutoGraphClassifier().fit_predict(X, y) == Y_TRUE).mean()
    assert accuracy > balanced_accuracy - 0.02


def test_class_with_many_labels_is_not_penalized():
    X_noisy = X + np.random.default_rng(0).normal(0, 4, X.shape)
    y = mask_labels(Y_TRUE, per_class=6, random_state=0)
    y = np.where(Y_TRUE >= 8, mask_labels(Y_TRUE, per_class=80, random_state=0), y)
    model = AutoGraphClassifier().fit(X_noisy, y).label_state_.model
    unshifted = type(model.pool).from_learners(model.learners, model.weights)
    assert_allclose(model.pool.linear_model.intercept, unshifted.linear_model.intercept)


def test_long_tail_is_recovered_from_equal_label_counts():
    y_true = np.arange(20).repeat(np.geomspace(400, 10, 20).astype(int))
    X = make_embeddings(y_true, 2.2)
    y = mask_labels(y_true, per_class=5, random_state=0)
    sizes = np.bincount(AutoGraphClassifier().fit_predict(X, y))
    assert sizes[:5].sum() > 0.8 * np.sum(y_true < 5)


def test_identical_rows_share_a_given_label():
    y = Y.copy()
    y[0] = 7  # Its neighbours are zeros.
    model = AutoGraphClassifier().fit(np.vstack([X[:1], X]), np.r_[-1, y])
    assert model.transduction_[0] == model.predict(X[:1])[0] == 7


@pytest.mark.parametrize("n_copies", [1, 6])
def test_probabilities_are_invariant_to_the_row_order(n_copies):
    rng = np.random.default_rng(0)
    X_noisy = (X[:400] + rng.normal(0, 3, (400, 64))).repeat(n_copies, axis=0)
    X_noisy += rng.normal(0, 0.05, X_noisy.shape)
    y = mask_labels(Y_TRUE[:400].repeat(n_copies), per_class=4, random_state=0)
    order = rng.permutation(len(y))
    expected = AutoGraphClassifier().fit(X_noisy, y).label_distributions_[order]
    actual = AutoGraphClassifier().fit(X_noisy[order], y[order]).label_distributions_
    assert_allclose(actual, expected, atol=1e-3)


def test_peak_memory_with_many_classes():
    y_true = np.arange(6000) % 500
    X, y = make_embeddings(y_true, 1), mask_labels(y_true, per_class=3, random_state=0)
    AutoGraphClassifier().fit(X[:600], y_true[:600] % 2)  # This loads the kernels.
    tracemalloc.start()
    model = AutoGraphClassifier(n_jobs=2).fit(X, y)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 4 * model.label_distributions_.nbytes


def test_first_em_step_matches_linear_discriminant_analysis(monkeypatch):
    monkeypatch.setattr(_linear, "SHRINKAGE", 1e-9)
    points, codes = np.float32(STANDARDIZED_WINE[0]), Y_WINE
    Y = sparse.csr_array(np.eye(3)[codes])
    logits, offsets = np.zeros((2, *Y.shape), np.float32)
    coef = _linear.fit_mixtures(points, logits, offsets, Y, Workers())[0].coef
    expected = LinearDiscriminantAnalysis(solver="lsqr").fit(points, codes).coef_.T
    assert_allclose(normalize(coef, axis=0), normalize(expected, axis=0), atol=1e-3)


@pytest.mark.parametrize(
    "dataset", [(X, Y_TRUE), (X_WINE, Y_WINE)], ids=["digits", "wine"]
)
def test_relabel_is_independent_of_history_and_threads(dataset):
    X, y_true = dataset
    label_sets = [mask_labels(y_true, per_class=n, random_state=n) for n in (9, 1, 3)]
    model = AutoGraphClassifier(n_jobs=2).fit(X, y_true)
    for y in label_sets:
        expected = AutoGraphClassifier(n_jobs=1).fit(X, y)
        assert model.relabel(y).blend_ == expected.blend_
        assert_array_equal(model.label_distributions_, expected.label_distributions_)


def test_accuracy_with_imbalanced_classes():
    X, y_true = make_blobs([2000, 200, 20], 40, cluster_std=3, random_state=0)
    y = mask_labels(y_true, per_class=2, random_state=0)
    assert (AutoGraphClassifier().fit_predict(X, y) == y_true).mean() > 0.99


@pytest.mark.parametrize(("n_copies", "noise_std"), [(12, 0.3), (50, 0.01), (12, 0)])
def test_near_duplicate_groups_become_single_nodes(n_copies, noise_std):
    X_repeated = X[:300].repeat(n_copies, axis=0)
    X_repeated += np.random.default_rng(0).normal(0, noise_std, X_repeated.shape)
    y = np.full(len(X_repeated), -1)
    y[::n_copies] = mask_labels(Y_TRUE[:300], per_class=3, random_state=0)
    model = AutoGraphClassifier().fit(X_repeated, y)
    assert abs(model.bursts_.max() + 1 - 300) <= 3
    deduplicated_labels = AutoGraphClassifier().fit_predict(X[:300], y[::n_copies])
    accuracy = (model.transduction_[::n_copies] == Y_TRUE[:300]).mean()
    assert accuracy > (deduplicated_labels == Y_TRUE[:300]).mean() - 0.01


def test_dense_ring_is_not_grouped_as_near_duplicates():
    angles = np.linspace(0, 2 * np.pi, 1500, endpoint=False)
    projection = np.random.default_rng(0).normal(size=(2, 40))
    ring = np.c_[np.cos(angles), np.sin(angles)] @ projection
    y = np.where(np.arange(1500) % 750, -1, np.arange(1500) // 750)
    model = AutoGraphClassifier().fit(
        np.vstack([ring, 9 + X[:100, :40]]), np.r_[y, [-1] * 100]
    )
    assert model.bursts_.max() > 1500


def test_sparse_counts_use_hellinger_at_any_scale():
    counts = np.random.default_rng(0).poisson(np.tile(X[:500], 30) / 40).astype(float)
    y = mask_labels(Y_TRUE[:500], per_class=5, random_state=0)
    model = AutoGraphClassifier().fit(sparse.csr_matrix(counts), y)
    assert model.metric_ == "hellinger"
    lgc_labels = ssg.LGCClassifier().fit_predict(counts, y)
    lgc_accuracy = (lgc_labels == Y_TRUE[:500]).mean()
    assert (model.transduction_ == Y_TRUE[:500]).mean() > lgc_accuracy
    rescaled_labels = AutoGraphClassifier().fit_predict(counts * 1e-6, y)
    assert (rescaled_labels == model.transduction_).mean() > 0.97


@pytest.mark.parametrize(
    "model",
    [
        AutoGraphClassifier(),
        ssg.LGCClassifier(),
        ssg.DRClassifier(graph=ssg.KNNGraph()),
        ssg.PoissonClassifier(),
        ssg.MultiGraphClassifier([slice(32), slice(32, 64)]),
        ssg.Pipeline([StandardScaler(), ssg.RankKNNGraph(), ssg.GFHFClassifier()]),
    ],
    ids=lambda model: type(model).__name__,
)
def test_relabel_matches_fit_without_rebuilding_index(model, monkeypatch):
    string_labels = np.where((Y < 0) | (Y > 6), None, Y.astype(str))[:700]
    refitted = clone(model).fit(X[:700], string_labels)
    model = clone(model).fit(X[:700], mask_labels(Y_TRUE[:700], 0.1, random_state=1))
    monkeypatch.setattr(ssg.graph._metric_graph, "build_index", None)
    assert model.relabel(string_labels) is model
    with pytest.raises(ValueError, match="y has 5 entries"):
        model.relabel([0, 1, 0, 1, 0])
    assert_array_equal(model.transduction_, refitted.transduction_)
    assert_allclose(model.predict_proba(X[690:750]), refitted.predict_proba(X[690:750]))


def test_relabel_rejects_supervised_pipeline_step():
    model = ssg.Pipeline([SelectKBest(k=5), ssg.LGCClassifier()])
    model.fit(*STANDARDIZED_WINE)
    with pytest.raises(ValueError, match="Call fit again"):
        model.relabel(Y_WINE)


def test_identical_samples_with_different_labels_and_none_unlabeled():
    X = np.random.default_rng(0).random((2, 5))[[0, 0, 1]]
    model = AutoGraphClassifier().fit(X, [0, 1, 0])
    assert model.transduction_.tolist() == [0, 1, 0]
