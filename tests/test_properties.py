"""Invariance of every builder and classifier to the representation of its input.

With exact search, the result is identical. With approximate search, on enough samples
to enable quantization and IVF, it is identical under any sample order and class names,
and otherwise its accuracy is the same within 0.2 percentage points.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from skimage.data import camera
from sklearn.base import is_classifier

from sklearn_ssgraph import CombinedGraph, KNNGraph, LGCClassifier, RankKNNGraph
from sklearn_ssgraph._neighbors._ivf import IVFIndex
from tests.estimators import (
    BUILDERS,
    IMAGE_BUILDERS,
    LABEL_ONLY_CLASSIFIERS,
    VIEWS,
    clone_with_params,
    get_estimator_id,
)

N_CLASSES = 5
N_QUERIES = 30
CLASS_NAMES = np.array(["pear", "apple", "plum", "fig", "lime", None])
NON_DEFAULT_BUILDERS = [
    KNNGraph(metric="chi2", weights="gaussian"),
    RankKNNGraph(metric="cosine", weights="gaussian"),
    CombinedGraph(VIEWS, KNNGraph(metric="l2"), "scores"),
    CombinedGraph(VIEWS, method="scores"),
]


class Dataset(NamedTuple):
    X: object
    y: np.ndarray
    y_true: np.ndarray
    queries: object


@cache
def make_dataset(n_samples, n_features):
    """Return overlapping clusters without ties, exactly representable in float32."""
    rng = np.random.default_rng(0)
    y_true = np.arange(n_samples + N_QUERIES) % N_CLASSES
    latent = 3.6 * np.eye(N_CLASSES, 8)[y_true] + rng.normal(size=(len(y_true), 8))
    X = latent @ rng.normal(size=(8, n_features))
    X += 0.3 * rng.normal(size=X.shape)
    # Most values are 0, so that sparse input takes the sparse search path.
    X = (X - np.quantile(X, 0.7)).clip(0).astype(np.float32).astype(np.float64)
    y = np.where(np.arange(n_samples) < n_samples // 10, y_true[:n_samples], -1)
    return Dataset(X[:n_samples], y, y_true[:n_samples], X[n_samples:])


SMALL_SHAPE = 200, 80
MEDIUM_SHAPE = 1200, 80
LARGE_SHAPE = 4000, 80


def copy_as_read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


INPUT_CONVERTERS = {
    "float32": lambda X: X.astype(np.float32),
    "sparse": sparse.csr_array,
    "fortran": np.asfortranarray,
    "read_only": copy_as_read_only,
    "frame": lambda X: pd.DataFrame(X).add_prefix("x"),
    "times_1000.1": lambda X: X * 1000.1,
    "times_1e-60": lambda X: X * 1e-60,
}


def clone_with_algorithm(estimator, algorithm):
    """Clone `estimator`, with `algorithm` set on itself or on its nested builder."""
    params = estimator.get_params(deep=False)
    if "graph" not in params:
        return clone_with_params(estimator, algorithm=algorithm)
    has_builder = hasattr(params["graph"], "fit")
    builder = params["graph"] if has_builder else RankKNNGraph()
    return clone_with_params(
        estimator, graph=clone_with_params(builder, algorithm=algorithm)
    )


def supports_exact_search(estimator):
    return bool({"algorithm", "graph"} & set(estimator.get_params()))


def to_dense_copy(X):
    return X.toarray() if sparse.issparse(X) else np.array(X)


def compute_outputs(estimator, X, y, queries, **params):
    """Fit, and stack the output rows for `X` and `queries`; check no input changed."""
    snapshots = to_dense_copy(X), y.copy(), to_dense_copy(queries)
    model = clone_with_params(estimator, **params)
    if is_classifier(model):
        model.fit(X, y)
        outputs = np.vstack([model.label_distributions_, model.predict_proba(queries)])
        class_indices = outputs[: len(y)].argmax(axis=1)
        assert_array_equal(model.transduction_, model.classes_[class_indices])
        assert np.isfinite(outputs).all()
        assert outputs.min() >= 0
        assert_allclose(outputs.sum(axis=1), 1)
    else:
        blocks = [model.fit_transform(X), model.transform(queries)]
        outputs = sparse.vstack(blocks, "csr")
    for argument, snapshot in zip((X, y, queries), snapshots, strict=True):
        assert_array_equal(to_dense_copy(argument), snapshot)
    return outputs


@cache
def compute_expected_outputs(estimator, shape):
    X, y, _, queries = make_dataset(*shape)
    return compute_outputs(estimator, X, y, queries, n_jobs=1)


def assert_outputs_close(outputs, expected, atol=1e-7):
    """Compare up to floating-point summation error and the solver's tolerance."""
    assert_allclose(to_dense_copy(outputs), to_dense_copy(expected), rtol=0, atol=atol)
    if sparse.issparse(outputs):
        assert_array_equal(to_dense_copy(outputs) > 0, to_dense_copy(expected) > 0)


def compute_accuracy(outputs, y, y_true):
    """Score class probabilities or, for a graph, the labels that LGC propagates."""
    outputs = outputs[: len(y)]
    if sparse.issparse(outputs):
        outputs = LGCClassifier().fit(outputs, y).label_distributions_
    return (outputs.argmax(axis=1) == y_true)[y == -1].mean()


def assert_same_accuracy(actual, estimator):
    _, y, y_true, _ = make_dataset(*LARGE_SHAPE)
    outputs = compute_expected_outputs(estimator, LARGE_SHAPE)
    expected = compute_accuracy(outputs, y, y_true)
    assert 0.85 < expected < 0.995  # Otherwise the comparison is insensitive.
    assert actual == pytest.approx(expected, abs=0.002)


ESTIMATORS = BUILDERS + NON_DEFAULT_BUILDERS + LABEL_ONLY_CLASSIFIERS
EXACT_ESTIMATORS = [
    clone_with_algorithm(e, "exact") for e in ESTIMATORS if supports_exact_search(e)
]
APPROXIMATE_ESTIMATORS = [
    clone_with_algorithm(e, "auto") for e in BUILDERS + LABEL_ONLY_CLASSIFIERS
]


def parametrize_estimators(estimators):
    return pytest.mark.parametrize("estimator", estimators, ids=get_estimator_id)


@parametrize_estimators(EXACT_ESTIMATORS)
@pytest.mark.parametrize("input_format", INPUT_CONVERTERS)
def test_exact_input_format_invariance(estimator, input_format):
    X, y, _, queries = make_dataset(*SMALL_SHAPE)
    convert = INPUT_CONVERTERS[input_format]
    outputs = compute_outputs(estimator, convert(X), y, convert(queries))
    assert_outputs_close(outputs, compute_expected_outputs(estimator, SMALL_SHAPE))


@parametrize_estimators(EXACT_ESTIMATORS)
def test_exact_sample_order_invariance(estimator):
    X, y, _, queries = make_dataset(*SMALL_SHAPE)
    permutation = np.random.default_rng(1).permutation(len(X))
    if getattr(estimator, "method", "") == "scores":
        # Tied rank sums are broken by index, so compare the sums, not the neighbours.
        original = clone_with_params(estimator).fit(X)
        shuffled = clone_with_params(estimator).fit(X[permutation])
        expected = np.sort(original.costs_.toarray()[permutation])
        assert_allclose(np.sort(shuffled.costs_.toarray()), expected)
        return
    outputs = compute_outputs(estimator, X[permutation], y[permutation], queries)
    row_indices = np.r_[permutation, len(X) : len(X) + N_QUERIES]
    expected = compute_expected_outputs(estimator, SMALL_SHAPE)[row_indices]
    assert_outputs_close(
        outputs, expected if is_classifier(estimator) else expected[:, permutation]
    )


@parametrize_estimators([e for e in EXACT_ESTIMATORS if is_classifier(e)])
def test_exact_class_name_invariance(estimator):
    X, y, _, queries = make_dataset(*SMALL_SHAPE)
    outputs = compute_outputs(estimator, X, CLASS_NAMES[y], queries)
    expected = compute_expected_outputs(estimator, SMALL_SHAPE)
    assert_outputs_close(outputs, expected[:, CLASS_NAMES[:-1].argsort()])


@parametrize_estimators(APPROXIMATE_ESTIMATORS)
def test_approximate_n_jobs_invariance(estimator, monkeypatch):
    X, y, _, queries = make_dataset(*LARGE_SHAPE)
    expected = compute_expected_outputs(estimator, LARGE_SHAPE)
    scan_calls = []
    original_scan = IVFIndex.search_candidates
    monkeypatch.setattr(
        IVFIndex,
        "search_candidates",
        lambda *args, **kwargs: scan_calls.append(1) or original_scan(*args, **kwargs),
    )
    outputs = compute_outputs(estimator, X, y, queries, n_jobs=3)
    assert scan_calls, "X has too few samples to enable the approximate search."
    assert abs(outputs - expected).max() == 0


@parametrize_estimators([e for e in ESTIMATORS if not supports_exact_search(e)])
@pytest.mark.parametrize(
    "input_format", ["fortran", "read_only", "frame", "times_1e-60"]
)
def test_input_format_invariance_without_exact_option(estimator, input_format):
    X, y, _, queries = make_dataset(*SMALL_SHAPE)
    convert = INPUT_CONVERTERS[input_format]
    outputs = compute_outputs(estimator, convert(X), y, convert(queries))
    assert_outputs_close(outputs, compute_expected_outputs(estimator, SMALL_SHAPE))


@parametrize_estimators(APPROXIMATE_ESTIMATORS)
@pytest.mark.parametrize("input_format", ["float32", "sparse", "times_1000.1"])
def test_approximate_input_format_invariance(estimator, input_format):
    X, y, y_true, queries = make_dataset(*LARGE_SHAPE)
    convert = INPUT_CONVERTERS[input_format]
    outputs = compute_outputs(estimator, convert(X), y, convert(queries))
    assert_same_accuracy(compute_accuracy(outputs, y, y_true), estimator)


@parametrize_estimators(APPROXIMATE_ESTIMATORS)
@pytest.mark.parametrize("shape", [MEDIUM_SHAPE, LARGE_SHAPE], ids=str)
def test_approximate_sample_order_invariance(estimator, shape):
    X, y, _, queries = make_dataset(*shape)
    permutation = np.random.default_rng(1).permutation(len(X))
    outputs = compute_outputs(estimator, X[permutation], y[permutation], queries)
    outputs = outputs[: len(X)]
    expected = compute_expected_outputs(estimator, shape)[permutation]
    if is_classifier(estimator):
        assert_array_equal(outputs.argmax(axis=1), expected.argmax(axis=1))
    else:
        changed_edges = outputs.sign() != expected[:, permutation].sign()
        assert changed_edges.nnz < 0.001 * outputs.nnz


@parametrize_estimators([e for e in APPROXIMATE_ESTIMATORS if is_classifier(e)])
def test_approximate_class_name_invariance(estimator):
    X, y, _, queries = make_dataset(*MEDIUM_SHAPE)
    outputs = compute_outputs(estimator, X, CLASS_NAMES[y], queries)
    expected = compute_expected_outputs(estimator, MEDIUM_SHAPE)
    # AutoGraphClassifier sums over the classes in float32.
    atol = 1e-5 if type(estimator).__name__ == "AutoGraphClassifier" else 1e-7
    assert_outputs_close(outputs, expected[:, CLASS_NAMES[:-1].argsort()], atol)


@parametrize_estimators(IMAGE_BUILDERS)
def test_image_format_and_order_invariance(estimator):
    estimator = clone_with_params(estimator, k=3, algorithm="exact", size=96)
    rng = np.random.default_rng(0)
    corners = rng.integers(150, 250, size=(14, 2))
    crops = np.array([camera()[y : y + 96, x : x + 96] for y, x in corners])
    images, queries = crops[:12], crops[12:]
    y = np.zeros(len(images))
    expected = compute_outputs(estimator, images, y, queries, n_jobs=1)
    for convert in (
        np.asfortranarray,
        copy_as_read_only,
        list,
        np.float32,
        lambda X: X / 255,
    ):
        outputs = compute_outputs(
            estimator, convert(images), y, convert(queries), n_jobs=3
        )
        assert_outputs_close(outputs, expected)
    permutation = rng.permutation(len(images))
    outputs = compute_outputs(estimator, images[permutation], y, queries)
    assert_outputs_close(outputs, expected[np.r_[permutation, 12, 13]][:, permutation])
