"""Writing to the input after `fit` does not change a fitted model."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import clone

import sklearn_ssgraph as ssg
from sklearn_ssgraph._utils.fit_cache import NO_CACHE, FitCache
from sklearn_ssgraph._utils.validation import copy_if_shared
from sklearn_ssgraph.model_selection import TransductiveSearchCV
from tests.estimators import (
    BUILDERS,
    CLASSIFIERS,
    IMAGE_BUILDERS,
    clone_with_params,
    get_estimator_id,
    predict_or_transform,
)

X = np.random.default_rng(0).random((150, 6))
Y = np.r_[0, 1, 2, 0, 1, 2, [-1] * 144]
ALL_COLUMNS = [slice(None)]  # Unlike a subset, it needs no conversion.
ESTIMATORS = [
    *BUILDERS,
    *(clone_with_params(c, graph=ssg.KNNGraph()) for c in CLASSIFIERS),
    ssg.CombinedGraph(ALL_COLUMNS),
    ssg.CombinedGraph(ALL_COLUMNS, method="scores"),
    ssg.CombinedGraph(ALL_COLUMNS, ssg.KNNGraph(), "scores"),
    ssg.MultiGraphClassifier(ALL_COLUMNS),
    ssg.SimilarityNetwork(ssg.KNNGraph()),
    ssg.Pipeline([ssg.KNNGraph(), ssg.LGCClassifier()]),
    TransductiveSearchCV(
        ssg.LGCClassifier(graph=ssg.KNNGraph()), {"graph__k": [3, 5]}, cv=2
    ),
]


def make_input(kind, directory):
    """Return a copy of `X` of this kind, and the buffers through which it changes."""
    array = X.copy()
    if kind == "sparse":
        matrix = sparse.csr_array(array * (array > 0.75))
        return matrix, [matrix.data, matrix.indices, matrix.indptr]
    if kind == "frame":
        return pd.DataFrame(array, copy=False), [array]
    if kind == "writable memory map":
        np.save(directory / "X.npy", array)
        array = np.load(directory / "X.npy", mmap_mode="r+")
    view = array.view()
    view.flags.writeable = kind != "read-only view"
    return view, [array]


def assert_independent(model, buffers):
    """Overwrite `buffers`, and compare the whole serialized state of `model`."""
    expected = pickle.dumps(model)
    for buffer in buffers:
        buffer[...] = 0
    assert pickle.dumps(model) == expected


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=get_estimator_id)
@pytest.mark.parametrize(
    "kind", ["array", "read-only view", "frame", "sparse", "writable memory map"]
)
def test_features_can_be_overwritten(estimator, kind, tmp_path):
    features, buffers = make_input(kind, tmp_path)
    y = Y.copy()
    assert_independent(clone(estimator).fit(features, y), [*buffers, y])


@pytest.mark.parametrize(
    "estimator",
    [c for c in CLASSIFIERS if c.get_params().get("graph") == "auto"],
    ids=get_estimator_id,
)
def test_precomputed_graph_can_be_overwritten(estimator):
    graph = ssg.KNNGraph().fit_transform(X)
    model = clone(estimator).fit(graph, Y)
    assert_independent(model, [graph.data, graph.indices, graph.indptr])


@pytest.mark.parametrize("builder_class", [ssg.KNNGraph, ssg.RankKNNGraph])
def test_precomputed_distances_can_be_overwritten(builder_class):
    distances = np.abs(X[:, None] - X).sum(axis=2)
    queries = distances[:20] + 0.1
    model = ssg.LGCClassifier(graph=builder_class(metric="precomputed"))

    def compute_results():
        novelty = ssg.review.novelty(model.relabel(Y))
        return np.append(model.predict_proba(queries), novelty)

    model.fit(distances, Y)
    expected = compute_results()
    distances[:] = 0
    assert_array_equal(compute_results(), expected)


@pytest.mark.parametrize("builder", IMAGE_BUILDERS, ids=get_estimator_id)
def test_images_can_be_overwritten(builder):
    images = np.random.default_rng(0).random((4, 64, 64))
    assert_independent(clone_with_params(builder, k=1, size=64).fit(images), [images])


@pytest.mark.parametrize(
    "estimator",
    [ssg.KNNGraph(), ssg.CombinedGraph(ALL_COLUMNS), ssg.LGCClassifier()],
    ids=get_estimator_id,
)
def test_read_only_memory_map_is_kept_and_checked(estimator, tmp_path):
    np.save(tmp_path / "X.npy", X)
    features = np.load(tmp_path / "X.npy", mmap_mode="r")
    model = clone(estimator).fit(features, Y)
    assert np.shares_memory(model.graph_state_.views[0].features, features)
    predict_or_transform(model, X + 0.1)
    np.load(tmp_path / "X.npy", mmap_mode="r+")[:] *= 255
    with pytest.raises(ValueError, match="has been changed since"):
        predict_or_transform(model, X + 0.1)
    with pytest.raises(ValueError, match="has been changed since"):
        ssg.review.near_duplicates(model)


def test_private_features_are_not_copied_again():
    converted = X.astype(np.float32)
    assert copy_if_shared(converted, X) is converted
    state = ssg.KNNGraph().fit_graph(X, NO_CACHE, copy=False).graph_state_
    assert state.views[0].features is X


def test_candidates_of_a_search_share_one_copy():
    cache, builders = FitCache(), [ssg.KNNGraph(3), ssg.KNNGraph(5, metric="l2")]
    first, second = (b.fit_graph(X, cache).graph_state_.views[0] for b in builders)
    assert first.features is second.features
    assert not np.shares_memory(first.features, X)
