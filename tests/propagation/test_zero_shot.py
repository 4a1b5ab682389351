"""`ZeroShotGraphClassifier` on stored vectors: accuracy, invariances and tools."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import Normalizer

from sklearn_ssgraph import AutoGraphClassifier, Pipeline, ZeroShotGraphClassifier
from sklearn_ssgraph.ensemble import VotingClassifier
from sklearn_ssgraph.model_selection import (
    LabeledKFold,
    TransductiveSearchCV,
    cross_val_predict,
    transductive_scores,
)
from tests.propagation.named import (
    LABEL_SETS,
    MEANINGLESS_VECTORS,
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
parametrize_labels = pytest.mark.parametrize("y", LABEL_SETS.values(), ids=LABEL_SETS)
BASELINE_ACCURACY = np.mean(NAMES[(X @ TEXT_VECTORS.T).argmax(axis=1)] == Y_TRUE)


def compute_accuracy(model, y_true=Y_TRUE):
    return np.mean(model.transduction_ == y_true)


def compute_outputs(model, X_new=X_NEW):
    return np.vstack([model.label_distributions_, model.predict_proba(X_new)])


@parametrize_labels
def test_accuracy_exceeds_plain_zero_shot(y):
    model = make_model().fit(X, y)
    assert model.classes_.tolist() == sorted(NAMES)
    assert compute_accuracy(model) > BASELINE_ACCURACY > 0.8
    assert model.score(X_NEW, Y_NEW) > BASELINE_ACCURACY
    assert abs(model.confidence_.mean() - compute_accuracy(model)) < 0.2
    assert_allclose(compute_outputs(model).sum(axis=1), 1)
    assert_array_equal(model.predict_proba(X), model.label_distributions_)
    single_row = model.predict_proba(X_NEW[:1])
    assert_allclose(single_row, model.predict_proba(X_NEW)[:1], atol=1e-5)


@pytest.mark.parametrize("n_per_class", [1, 4, 16])
def test_meaningless_names_yield_to_labels(n_per_class):
    y = keep_labels(n_per_class)
    model = make_model(text_vectors=MEANINGLESS_VECTORS).fit(X, y)
    expected = compute_accuracy(AutoGraphClassifier().fit(X, y))
    assert compute_accuracy(model) >= expected - 0.02
    assert model.blend_["text"] < make_model().fit(X, y).blend_["text"]


def test_errors_on_unclear_samples_do_not_remove_a_class():
    model, y = make_model().fit(X), np.full(len(X), None)
    members = np.flatnonzero(model.transduction_ == NAMES[0])
    y[members[model.confidence_[members].argsort()[:10]]] = NAMES[1]
    assert np.mean(model.relabel(y).transduction_[members] == NAMES[0]) > 0.25


def test_labels_overrule_swapped_names():
    model = make_model(text_vectors=TEXT_VECTORS[::-1]).fit(X, keep_labels(4))
    assert compute_accuracy(model) > 0.95


@pytest.mark.parametrize("n_per_class", [0, 4])
@pytest.mark.parametrize("n_present", [1, 2])
def test_absent_classes_get_few_samples(n_present, n_per_class):
    is_present = np.isin(Y_TRUE, NAMES[:n_present])
    X_present, y_true = X[is_present], Y_TRUE[is_present]
    model = make_model().fit(X_present, keep_labels(n_per_class)[is_present])
    baseline = NAMES[(X_present @ TEXT_VECTORS.T).argmax(axis=1)]
    assert compute_accuracy(model, y_true) >= np.mean(baseline == y_true) - 0.03
    assert len(model.classes_) == len(NAMES)


@pytest.mark.parametrize("n_per_class", [1, 4, 16])
@pytest.mark.parametrize(("n_names", "n_classes"), [(1, 2), (1, 4), (2, 4), (3, 4)])
def test_labels_add_classes(n_names, n_classes, n_per_class):
    is_present = np.isin(Y_TRUE, NAMES[:n_classes])
    y = keep_labels(n_per_class, NAMES[n_names:])[is_present]
    model = make_model(slice(n_names)).fit(X[is_present], y)
    assert model.classes_.tolist() == sorted(NAMES[:n_classes])
    assert compute_accuracy(model, Y_TRUE[is_present]) > 0.85


def test_labels_of_the_only_class_overrule_meaningless_names():
    X_owl = X[Y_TRUE == "owl"]
    model = make_model(text_vectors=MEANINGLESS_VECTORS).fit(X_owl, ["owl"] * 40)
    assert set(model.predict(X_NEW[Y_NEW == "owl"])) == {"owl"}


@pytest.mark.parametrize("n_labels", [0, 1, 2])
@pytest.mark.parametrize("indices", [[0, 1], [0, 1, 2], [0] * 9, [0, 1, 2] * 9])
def test_tiny_and_duplicated_collections(indices, n_labels):
    y = np.where(np.arange(len(indices)) < n_labels, Y_TRUE[indices], "")
    model = make_model().fit(X[indices], y)
    assert_array_equal(model.transduction_, Y_TRUE[indices])
    assert_allclose(compute_outputs(model).sum(axis=1), 1)


def test_wrong_label_is_kept_and_shared_by_identical_rows():
    model = make_model().fit(np.vstack([X, X[:1]]), ["dog"] + [None] * len(X))
    assert model.transduction_[[0, -1]].tolist() == ["dog", "dog"]


def test_relabel_equals_fresh_fit():
    model = make_model().fit(X, ["added"] + [None] * (len(X) - 1))
    for y in LABEL_SETS.values():
        expected = compute_outputs(make_model().fit(X, y))
        assert_array_equal(compute_outputs(model.relabel(y)), expected)


@pytest.mark.parametrize(
    ("n_names", "y"),
    [(4, None), (4, keep_labels(3, ["cat"])), (1, keep_labels(3, NAMES[1:]))],
)
def test_row_order_and_name_order_invariance(n_names, y):
    expected = make_model(slice(n_names)).fit(X, y)
    order = np.random.default_rng(0).permutation(len(X))
    model = make_model(np.arange(n_names)[::-1])
    model.fit(X[order], None if y is None else y[order])
    rows = np.r_[order, len(X) : len(X) + len(X_NEW)]
    assert_allclose(compute_outputs(model), compute_outputs(expected)[rows], atol=1e-3)
    assert_array_equal(model.text_vectors_[::-1], expected.text_vectors_)


@pytest.mark.parametrize(
    "convert",
    [
        np.float32,
        np.ndarray.tolist,
        sparse.csr_array,
        lambda X: pd.DataFrame(X).add_prefix("x"),
        lambda X: X * 1e-30,
    ],
)
def test_input_format_invariance(convert):
    expected = compute_outputs(make_model().fit(X))
    model = make_model(text_vectors=3 * TEXT_VECTORS).fit(convert(X))
    assert_allclose(compute_outputs(model, convert(X_NEW)), expected, atol=0.03)


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_read_only_memory_maps(dtype, tmp_path):
    def map_array(name, array):
        np.save(tmp_path / name, array.astype(dtype))
        return np.load(tmp_path / name, mmap_mode="r")

    model = make_model(text_vectors=map_array("text.npy", TEXT_VECTORS))
    actual = model.fit_predict(map_array("X.npy", X))
    assert_array_equal(actual, make_model().fit_predict(X))


def test_arguments_are_not_modified():
    arguments = np.float32(2 * X), keep_labels(1, ["cat"]), np.float32(2 * TEXT_VECTORS)
    expected = pickle.dumps(arguments)
    features, y, text_vectors = arguments
    make_model(text_vectors=text_vectors).fit(features, y).predict(features[:5] * 2)
    assert pickle.dumps(arguments) == expected


def test_further_columns_are_used_by_the_graph():
    noise = np.random.default_rng(0).normal(0, 0.12, X.shape)
    extra_columns = Y_TRUE[:, None] == NAMES
    narrow, wide = X + noise, np.hstack([X + noise, extra_columns])
    accuracies = [compute_accuracy(make_model().fit(each)) for each in (narrow, wide)]
    assert accuracies[0] < accuracies[1]


def test_pickle_clone_and_pipeline():
    model = make_model().fit(X)
    expected, y = compute_outputs(model), keep_labels(2)
    restored = pickle.loads(pickle.dumps(model))
    pipeline = Pipeline([Normalizer(), clone(model)]).fit(X)
    for other in restored, clone(model).fit(X), pipeline:
        assert_allclose(compute_outputs(other), expected, atol=1e-4)
    assert_array_equal(restored.relabel(y).transduction_, model.fit_predict(X, y))
    assert_array_equal(pipeline.relabel(y).transduction_, model.transduction_)


def test_model_selection_tools():
    y = keep_labels(4)
    assert transductive_scores(make_model(), X, Y_TRUE, per_class=1).mean() > 0.95
    assert cross_val_score(make_model(), X, y, cv=LabeledKFold(2)).mean() > 0.9
    grid = {"text_vectors": [MEANINGLESS_VECTORS, TEXT_VECTORS]}
    search = TransductiveSearchCV(make_model(), grid, cv=2)
    assert search.fit(X, y).score(X_NEW, Y_NEW) > 0.9


@pytest.mark.parametrize("names", [["cat", "owl"], ["sea_lion"]])
def test_cross_val_predict_keeps_classes_without_labels(names):
    y = keep_labels(4, names)
    predicted = cross_val_predict(make_model(), X, y, cv=2)
    assert np.mean(predicted == Y_TRUE) > 0.9
    probabilities = cross_val_predict(make_model(), X, y, cv=2, method="predict_proba")
    assert_array_equal(np.sort(NAMES)[probabilities.argmax(axis=1)], predicted)


def test_voting_requires_a_label_of_each_named_class():
    codes = np.arange(len(X)) % 4
    member = ZeroShotGraphClassifier(range(4), text_vectors=TEXT_VECTORS)
    model = VotingClassifier([("names", member), ("auto", AutoGraphClassifier())])
    y = np.where(np.arange(len(X)) < 12, codes, -1)
    assert np.mean(model.fit(X, y).transduction_ == codes) > 0.95
    with pytest.raises(ValueError, match="'names', with classes that y lacks"):
        model.fit(X, np.where(y == 1, -1, y))
