"""The 2-D layout of a fitted graph."""

import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist, pdist
from sklearn.datasets import load_digits, make_blobs
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.manifold import TSNE, trustworthiness
from sklearn.metrics import silhouette_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_ssgraph import (
    AutoGraphClassifier,
    KNNGraph,
    LGCClassifier,
    RankKNNGraph,
    SimilarityNetwork,
)
from sklearn_ssgraph._utils.fit_cache import NO_CACHE
from sklearn_ssgraph.network import compute_layout

X, CLUSTERS = make_blobs(90, 20, centers=3, random_state=0)
Y = np.where(np.arange(len(X)) < 15, CLUSTERS, -1)
MODEL_FACTORIES = {
    "builder": lambda: RankKNNGraph().fit(X),
    "disconnected": lambda: KNNGraph(connect=False).fit(X),
    "classifier": lambda: LGCClassifier().fit(X, Y),
    "auto": lambda: AutoGraphClassifier().fit(X, Y),
    "graph only": lambda: AutoGraphClassifier().fit_graph(X, NO_CACHE),
    "network": lambda: SimilarityNetwork(KNNGraph()).fit(X),
    "pipeline": lambda: make_pipeline(StandardScaler(), KNNGraph()).fit(X),
    "precomputed": lambda: LGCClassifier().fit(KNNGraph().fit_transform(X), Y),
}


@pytest.mark.parametrize("fit_model", MODEL_FACTORIES.values(), ids=MODEL_FACTORIES)
def test_layout_separates_the_clusters_of_any_model(fit_model):
    coordinates = compute_layout(fit_model())
    assert coordinates.shape == (len(X), 2)
    assert abs(coordinates).max() == pytest.approx(1, abs=0.05)
    assert silhouette_score(coordinates, CLUSTERS) > 0.7


def test_layout_is_as_trustworthy_as_the_tsne_of_scikit_learn():
    digits = load_digits().data[:300]
    actual, reference, linear = (
        trustworthiness(digits, coordinates, n_neighbors=10)
        for coordinates in (
            compute_layout(RankKNNGraph(metric="l2").fit(digits)),
            TSNE(max_iter=400, random_state=0).fit_transform(digits),
            PCA(2).fit_transform(digits),
        )
    )
    assert actual > reference - 0.01 > linear + 0.05


def test_layout_depends_only_on_the_seed_and_leaves_the_graph_unchanged():
    builder = KNNGraph().fit(X)
    adjacency = builder.graph_state_.adjacency.toarray()
    expected = compute_layout(builder)
    assert_array_equal(compute_layout(builder), expected)
    assert not np.allclose(compute_layout(builder, random_state=1), expected)
    assert_array_equal(builder.graph_state_.adjacency.toarray(), adjacency)


@pytest.mark.parametrize("estimator", [AutoGraphClassifier(), KNNGraph()], ids=repr)
def test_duplicates_are_adjacent_but_do_not_coincide(estimator):
    repeated = np.vstack([X, X[[0] * 8]])
    coordinates = compute_layout(estimator.fit_graph(repeated, NO_CACHE))
    assert coordinates.shape == (len(repeated), 2)
    assert cdist(coordinates[:1], coordinates[len(X) :]).max() < 0.06
    assert pdist(coordinates[[0, *range(len(X), len(repeated))]]).min() > 0.01


@pytest.mark.parametrize("n_samples", [2, 3, 4, 8, 10])
@pytest.mark.parametrize("is_constant", [False, True])
def test_each_sample_of_a_tiny_collection_is_visible(n_samples, is_constant):
    features = X[[0] * n_samples] if is_constant else X[:n_samples]
    coordinates = compute_layout(AutoGraphClassifier().fit_graph(features, NO_CACHE))
    assert coordinates.shape == (n_samples, 2)
    assert pdist(coordinates).min() > 1e-3 * np.ptp(coordinates) > 0


@pytest.mark.parametrize(
    "model", [KNNGraph(), AutoGraphClassifier(), SimilarityNetwork()], ids=repr
)
def test_unfitted_model_is_rejected(model):
    with pytest.raises(NotFittedError):
        compute_layout(model)


def test_invalid_arguments_are_named():
    with pytest.raises(ValueError, match=r"model.*graph builder"):
        compute_layout(PCA().fit(X))
    with pytest.raises(ValueError, match="random_state"):
        compute_layout(KNNGraph().fit(X), random_state="seed")


def test_missing_library_error_names_the_remedy(monkeypatch):
    monkeypatch.setitem(sys.modules, "openTSNE", None)
    with pytest.raises(ImportError, match="pip install openTSNE"):
        compute_layout(KNNGraph().fit(X))
