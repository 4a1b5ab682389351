"""`match_images` and `StructuralSimilarityGraph`."""

import pickle

import numpy as np
import pytest
import skimage.data
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy.sparse.csgraph import connected_components
from skimage.transform import SimilarityTransform, warp
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

from sklearn_ssgraph import (
    DenseSIFTBoF,
    LGCClassifier,
    Pipeline,
    StructuralSimilarityGraph,
    match_images,
)
from sklearn_ssgraph.datasets import load_photo_patches, make_turntable
from sklearn_ssgraph.model_selection import LabeledKFold, mask_labels

PHOTO = skimage.data.astronaut()
TURNTABLE = make_turntable(3, n_objects=2, n_views=36)
LOW_RESOLUTION = {"size": 64, "step": 5, "bin_size": 5, "radius": 5}


@pytest.mark.parametrize(
    ("scale", "degrees", "shift"),
    [(1, 0, (37, -21)), (1.15, 10, (10, -70)), (0.85, -12, (0, 80))],
)
def test_recovers_similarity_transform(scale, degrees, shift):
    expected = SimilarityTransform(
        scale=scale, rotation=np.radians(degrees), translation=shift
    )
    match = match_images(PHOTO, warp(PHOTO, expected.inverse))
    points = np.array([[100, 100], [400, 100], [256, 400]])
    transformed = points @ match.transform[:2, :2].T + match.transform[:2, 2]
    assert_allclose(transformed, expected(points), atol=6)
    assert match.score == len(match.inliers) > 150
    sources, targets = match.inliers.swapaxes(0, 1)
    errors = np.linalg.norm(expected(sources) - targets, axis=1)
    assert np.median(errors) < 15


def test_transform_is_in_input_pixel_coordinates(tmp_path):
    Image.fromarray(PHOTO).resize((2560, 2560)).save(tmp_path / "large.jpg")
    match = match_images(PHOTO, tmp_path / "large.jpg")
    assert_allclose(
        match.transform, [[5, 0, 2], [0, 5, 2], [0, 0, 1]], atol=0.05, rtol=0.5
    )
    assert_allclose(match.transform[[0, 1], [0, 1]], 5, rtol=0.01)


def test_tile_permutation_lowers_score_but_preserves_bag_of_features():
    tiles = PHOTO.reshape(4, 128, 4, 128, 3).swapaxes(1, 2).reshape(16, 128, 128, 3)
    tiles = np.random.default_rng(0).permutation(tiles).reshape(4, 4, 128, 128, 3)
    shuffled = tiles.swapaxes(1, 2).reshape(PHOTO.shape)
    translated_score = match_images(PHOTO, PHOTO[20:, 20:]).score
    assert match_images(PHOTO, shuffled).score < 0.25 * translated_score
    images = [PHOTO, shuffled, skimage.data.coffee(), skimage.data.camera()]
    histograms = DenseSIFTBoF(50, size=512, step=8, bin_size=4).fit_transform(images)
    distances = abs(histograms[1:] - histograms[0]).sum(axis=1)
    assert distances[0] < 0.4 * distances[1:].min()


def test_blank_image_has_no_inliers():
    for pair in (PHOTO, np.zeros((50, 50))), (np.ones((9, 9)), PHOTO):
        match = match_images(*pair)
        assert (match.score, match.inliers.shape) == (0, (0, 2, 2))


@pytest.fixture(scope="module")
def exact_graph():
    return StructuralSimilarityGraph(5, algorithm="exact", **LOW_RESOLUTION).fit(
        TURNTABLE.images
    )


@pytest.fixture(scope="module")
def auto_graph():
    return StructuralSimilarityGraph(5, **LOW_RESOLUTION).fit(TURNTABLE.images)


def test_similarity_is_the_score_of_each_pair(exact_graph):
    for i, j in (0, 1), (1, 0), (3, 150), (150, 3):
        expected = match_images(
            TURNTABLE.images[i], TURNTABLE.images[j], **LOW_RESOLUTION
        ).score
        assert exact_graph.similarity_[i, j] == expected


@pytest.mark.parametrize(("places", "combine"), [("mean", np.mean), ("best", np.min)])
def test_costs_follow_from_score_ranks(exact_graph, places, combine):
    builder = clone(exact_graph).set_params(places=places).fit(TURNTABLE.images)
    scores, n_samples = builder.similarity_, len(TURNTABLE.images)
    n_higher = (scores[:, None, :] > scores[:, :, None]).sum(axis=2)
    n_tied = (scores[:, None, :] == scores[:, :, None]).sum(axis=2)
    # Tied scores may be ranked in any order.
    low, high = (
        n_samples / (n_samples + 1 - combine([ranks, ranks.T], axis=0))
        for ranks in (n_higher + 1, n_higher + n_tied)
    )
    costs = builder.costs_.tocoo()
    assert (low[costs.row, costs.col] <= costs.data + 1e-12).all()
    assert (costs.data <= high[costs.row, costs.col] + 1e-12).all()
    neighbor_costs = np.take_along_axis(costs.toarray(), builder.neighbors_, axis=1)
    assert (np.diff(neighbor_costs) >= 0).all()


def test_auto_verifies_few_pairs_and_recalls_nearest_neighbor(exact_graph, auto_graph):
    verified = auto_graph.similarity_.tocoo()
    assert verified.nnz < 0.5 * exact_graph.similarity_.size
    assert_array_equal(
        verified.data, exact_graph.similarity_[verified.row, verified.col]
    )
    assert (auto_graph.neighbors_[:, 0] == exact_graph.neighbors_[:, 0]).mean() > 0.95


@pytest.mark.parametrize("fixture_name", ["exact_graph", "auto_graph"])
def test_transform_after_pickling(request, fixture_name):
    fitted = pickle.loads(pickle.dumps(request.getfixturevalue(fixture_name)))
    graph = fitted.transform(TURNTABLE.images)
    assert connected_components(graph)[0] == 1
    assert (np.take_along_axis(graph.toarray(), fitted.neighbors_, 1) == 1).all()
    rows = np.arange(0, 216, 18)
    queries = TURNTABLE.images[rows, 1:, 1:]
    adjacency = fitted.transform(queries).toarray()
    assert (adjacency.sum(axis=1) == 5).all()
    assert adjacency[np.arange(12), rows].all()
    assert_array_equal(
        fitted.transform([TURNTABLE.images[0], queries[3]]).toarray()[1], adjacency[3]
    )


def test_result_is_independent_of_n_jobs(auto_graph):
    for n_jobs in 1, 3:
        refitted = clone(auto_graph).set_params(n_jobs=n_jobs).fit(TURNTABLE.images)
        assert (refitted.costs_ != auto_graph.costs_).nnz == 0


def test_grid_search():
    y = mask_labels(TURNTABLE.target[::3], 0.25, random_state=0)
    model = Pipeline([StructuralSimilarityGraph(**LOW_RESOLUTION), LGCClassifier()])
    grid = {"structuralsimilaritygraph__k": [3, 40]}
    search = GridSearchCV(model, grid, cv=LabeledKFold(2)).fit(TURNTABLE.images[::3], y)
    assert search.best_score_ > 0.7


@pytest.mark.parametrize("size", [64, (48, 80)])
@pytest.mark.parametrize("weights", ["uniform", "gaussian"])
@pytest.mark.parametrize("n_blank", [1, 150])
def test_duplicate_blank_and_degenerate_images(size, weights, n_blank):
    edge_cases = [
        PHOTO,
        PHOTO,
        PHOTO[..., 0],
        PHOTO[:3],
        PHOTO[:, :40],
        np.eye(2),
        np.ones((1, 1)),
    ]
    images = [
        *edge_cases,
        *load_photo_patches().images[::60],
        *[np.zeros((30, 30))] * n_blank,
    ]
    builder = StructuralSimilarityGraph(
        2, weights=weights, **LOW_RESOLUTION | {"size": size}
    )
    graph = builder.fit_transform(images)
    assert np.isfinite(graph.data).all()
    assert connected_components(graph)[0] == 1
    assert builder.neighbors_[:2].tolist() == [[1, 2], [0, 2]]
    assert builder.transform([np.full((5, 5), 0.5), PHOTO[9:]]).max() == 1


def test_one_and_two_images():
    with pytest.raises(ValueError, match=r"1 image.*at least 2"):
        StructuralSimilarityGraph().fit([PHOTO])
    for images in [PHOTO, PHOTO[50:]], np.zeros((2, 9, 9)):
        with pytest.warns(UserWarning, match="k=10"):
            graph = StructuralSimilarityGraph().fit_transform(images)
        assert graph.toarray().tolist() == [[0, 1], [1, 0]]


@pytest.mark.parametrize(
    "options",
    [
        {"size": 20},
        {"size": (99, 99, 3)},
        {"size": 5000},
        {"size": 35},
        {"step": 0},
        {"n_trials": 0},
        {"radius": 0},
        {"scale_range": (2, 1)},
        {"scale_range": "wide"},
        {"algorithm": "nndescent"},
    ],
    ids=str,
)
def test_invalid_parameters(options):
    with pytest.raises(ValueError, match=f"^{next(iter(options))}="):
        StructuralSimilarityGraph(1, **options).fit(TURNTABLE.images[:3])
