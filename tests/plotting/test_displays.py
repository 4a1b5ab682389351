"""Each display draws the expected images."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_array_equal
from scipy.spatial.distance import pdist

from sklearn_ssgraph import GistTransformer, KNNGraph, Pipeline, SimilarityNetwork
from sklearn_ssgraph.datasets import make_turntable
from sklearn_ssgraph.plotting import (
    MatchDisplay,
    NeighborsDisplay,
    PathDisplay,
    TreeDisplay,
)

IMAGES = make_turntable(2, n_objects=1).images


@pytest.fixture(scope="module", params=[True, False], ids=["tree", "forest"])
def network(request):
    graph = Pipeline([GistTransformer(), KNNGraph(3, connect=request.param)])
    return SimilarityNetwork(graph).fit(IMAGES)


@pytest.fixture
def ax(tmp_path):
    figure = Figure()
    yield figure.subplots()
    figure.savefig(tmp_path / "figure.png", dpi=30)


def get_drawn_images(display):
    return [image.get_array() for image in display.images_]


def test_tree(network, ax):
    display = TreeDisplay.from_estimator(network, IMAGES, ax=ax)
    indices = list(display.pictures)
    assert display.ax_ is ax
    assert len(display.edges_.get_segments()) == network.tree_.nnz
    assert_array_equal(get_drawn_images(display), IMAGES[indices])
    assert pdist(display.points[indices], "chebyshev").min() > 1
    assert not TreeDisplay.from_estimator(network, ax=ax).images_


def test_neighbors(network, ax):
    display = NeighborsDisplay.from_estimator(network, IMAGES, 40, n=3, ax=ax)
    assert_array_equal(
        get_drawn_images(display), IMAGES[[40, *network.neighbors(40, 3)]]
    )


def test_path(network, ax):
    display = PathDisplay.from_estimator(network, IMAGES, 2, 7, n_columns=4, ax=ax)
    assert_array_equal(get_drawn_images(display), IMAGES[network.path(2, 7)])


def test_wrong_image_count_raises(network, ax):
    with pytest.raises(ValueError, match="72 samples, but there are 9 images"):
        PathDisplay.from_estimator(network, IMAGES[:9], 2, 7, ax=ax)


def test_image_parameters_come_from_first_pipeline_step(ax):
    rows = IMAGES.reshape(len(IMAGES), -1) - 500.0
    gist = GistTransformer(image_shape=IMAGES.shape[1:], pixel_range=(-500, -245))
    network = SimilarityNetwork(Pipeline([gist, KNNGraph()])).fit(rows)
    display = PathDisplay.from_estimator(network, rows, 2, 2, ax=ax)
    assert np.corrcoef(get_drawn_images(display)[0].ravel(), rows[2])[0, 1] > 0.999
    with pytest.raises(ValueError, match="Pass a fitted SimilarityNetwork"):
        TreeDisplay.from_estimator(network.graph_, ax=ax)


def test_deep_thumbnails_use_the_range_of_the_data(ax):
    deep = 30_000 + 2 * IMAGES.astype(np.uint16)
    deep[:, 0, 0] = 65535
    network = SimilarityNetwork(Pipeline([GistTransformer(), KNNGraph()])).fit(deep)
    display = PathDisplay.from_estimator(network, deep, 2, 2, ax=ax)
    assert np.std(get_drawn_images(display)[0]) >= 0.9 * IMAGES[2].std()


def test_match(ax):
    display = MatchDisplay.from_images(IMAGES[0], IMAGES[1, 5:], n_lines=7, ax=ax)
    assert len(display.lines_) == 7
    assert ax.get_title() == f"{display.match.score} inliers"
    assert not MatchDisplay.from_images(IMAGES[0], np.zeros((9, 9)), ax=ax).lines_
