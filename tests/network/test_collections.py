"""`SimilarityNetwork` with default parameters, on real image collections."""

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_mutual_info_score
from sklearn.metrics.cluster import contingency_matrix

from sklearn_ssgraph import RankKNNGraph, SimilarityNetwork
from sklearn_ssgraph.datasets import load_image_folder
from sklearn_ssgraph.metrics import neighbor_accuracy


def compute_purity(network, y):
    return contingency_matrix(y, network.groups_).max(axis=0).sum() / len(y)


def test_vehicles(data):
    images = load_image_folder(data / "vehicles")
    network, y = SimilarityNetwork().fit(images.paths), images.target
    assert neighbor_accuracy(network.graph_.neighbors_[:, :1], y) >= 0.98
    assert neighbor_accuracy(network.graph_.neighbors_, y) >= 0.94
    assert neighbor_accuracy(network.tree_, y) >= 0.96
    assert compute_purity(network, y) >= 0.95
    assert network.groups_.max() < 9


def test_rotating_objects(data):
    views = load_image_folder(data / "coil20").paths.reshape(20, 72)[[0, 2, 4, 5, 8]]
    network, y = SimilarityNetwork().fit(views.ravel()), np.arange(5).repeat(72)
    rows, columns = network.tree_.nonzero()
    is_adjacent_view = np.isin((rows - columns) % 72, (1, 2, 70, 71))
    assert ((y[rows] == y[columns]) & is_adjacent_view).mean() >= 0.98
    is_gradual = []
    for source in range(360):
        path = network.path(source, source // 72 * 72 + (source + 18) % 72)
        is_gradual.append(len(set(y[path])) == 1 and (np.diff(path) % 72).max() <= 6)
    assert np.mean(is_gradual) >= 0.95
    assert compute_purity(network, y) >= 0.95
    assert network.groups_.max() < 15


@pytest.mark.parametrize(("number", "source", "sink"), [(4, 27, 28), (3, 0, 18)])
def test_path_between_views_is_short_and_gradual(data, number, source, sink):
    views = load_image_folder(data / "coil20").paths.reshape(20, 72)[number - 1]
    steps = np.diff(SimilarityNetwork().fit(views).path(source, sink))
    assert 1 <= steps.min() <= steps.max() <= 6  # Forwards, by at most 30°.


@pytest.mark.parametrize("name", ["trashnet", "plankton"])
def test_groups_of_embeddings_keep_kinds_apart(data, embed_images, name):
    images, rng = load_image_folder(data / name), np.random.default_rng(0)
    rows = rng.choice(len(images.paths), 400, replace=False)
    if name == "trashnet":  # Five equal kinds.
        kinds = (np.flatnonzero(images.target == kind) for kind in range(5))
        rows = np.hstack([rng.choice(kind, 80, replace=False) for kind in kinds])
    X, y = embed_images(images.paths[rows]), images.target[rows]
    groups, finer_groups = (
        SimilarityNetwork(RankKNNGraph(), resolution=resolution).fit(X).groups_
        for resolution in (1, 3)
    )
    assert np.bincount(groups).max() < len(y) / 3
    assert finer_groups.max() > groups.max()
    clusters = KMeans(len(set(y)), n_init=3, random_state=0).fit_predict(X)
    expected = adjusted_mutual_info_score(y, clusters)
    assert adjusted_mutual_info_score(y, groups) > expected - 0.05
