"""HOG, PHOG, colour and self-similarity, against scikit-image and plain NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from skimage import data, feature

from sklearn_ssgraph import (
    ColorHistogram,
    HOGTransformer,
    PHOGTransformer,
    SelfSimilarityBoF,
)
from sklearn_ssgraph.descriptors._phog import detect_canny_edges
from sklearn_ssgraph.descriptors._self_similarity import compute_self_similarities

from . import reference

GRAY_IMAGES = [
    data.camera()[100:228, 180:308],
    data.coins()[20:148, 20:148],
    data.checkerboard()[:128, :128],
]


@pytest.mark.parametrize("image", GRAY_IMAGES, ids=range(3))
@pytest.mark.parametrize(
    ("cell_size", "block_size", "n_bins"), [(8, 2, 9), (7, 3, 5), (16, 1, 9)]
)
def test_hog_matches_scikit_image(image, cell_size, block_size, n_bins):
    hog = HOGTransformer(cell_size=cell_size, block_size=block_size, n_bins=n_bins)
    expected = feature.hog(
        image / 255, n_bins, (cell_size, cell_size), (block_size, block_size)
    )
    assert_allclose(hog.transform([image])[0], expected, atol=1e-4)


@pytest.mark.parametrize("image", GRAY_IMAGES[:2], ids=range(2))
@pytest.mark.parametrize(("n_bins", "levels", "signed"), [(8, 3, True), (12, 4, False)])
def test_phog_matches_reference(image, n_bins, levels, signed):
    _, expected = reference.compute_phog(
        image / 255, n_bins, levels, np.pi * (1 + signed)
    )
    actual = PHOGTransformer(n_bins, levels=levels, signed=signed).transform([image])
    assert abs(actual[0] - expected).sum() < 0.002


@pytest.mark.parametrize("image", GRAY_IMAGES[:2], ids=range(2))
def test_canny_edges_match_scikit_image(image):
    image = reference.stretch_contrast(image / 255).astype(np.float32)
    actual, expected = np.zeros(image.shape, bool), feature.canny(image, mode="nearest")
    actual.flat[detect_canny_edges(image)[0]] = True
    for edges, other in (actual, expected), (expected, actual):
        assert ndimage.binary_dilation(other)[edges].mean() > 0.9


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_color_histogram_matches_reference(dtype):
    image = data.chelsea()[:, :-2]
    scale = {np.uint8: 1, np.uint16: 257, np.float32: 1 / 255}[dtype]
    actual = ColorHistogram(power=1).transform([image.astype(dtype) * dtype(scale)])
    assert_allclose(actual[0], reference.compute_color_histogram(image), atol=1e-7)


def test_color_pyramid_and_power():
    image = data.astronaut()
    actual = ColorHistogram(levels=2).transform([image]).reshape(5, -1) ** 2
    actual /= actual.sum()
    assert_allclose(actual[0], reference.compute_color_histogram(image) / 2, atol=1e-7)
    assert_allclose(
        actual[2], reference.compute_color_histogram(image[:256, 256:]) / 8, atol=1e-7
    )


@pytest.mark.parametrize(("radius", "step"), [(11, 3), (14, 7), (40, 5)])
def test_self_similarity_matches_reference(radius, step):
    image = (GRAY_IMAGES[0][:101, :101] / 255).astype(np.float32)
    points, actual = compute_self_similarities(image, radius, step, 20_000)
    expected = reference.compute_self_similarities(image, radius, step, 20_000)
    assert len(points) > 5
    assert_array_equal(points, expected[0])
    assert_allclose(actual, expected[1], atol=1e-4)


def test_self_similarity_is_invariant_to_contrast_inversion():
    original, inverted = SelfSimilarityBoF(20).fit_transform(
        [GRAY_IMAGES[0], 255 - GRAY_IMAGES[0]]
    )
    assert abs(original - inverted).sum() < 0.01


@pytest.mark.parametrize(
    ("descriptor_class", "params"),
    [
        (HOGTransformer, {"n_bins": 181}),
        (HOGTransformer, {"block_size": 0}),
        (PHOGTransformer, {"levels": 30}),
        (PHOGTransformer, {"signed": "yes"}),
        (ColorHistogram, {"n_bins": 256}),
        (ColorHistogram, {"power": 0}),
        (SelfSimilarityBoF, {"radius": 5}),
        (SelfSimilarityBoF, {"variance": -1}),
    ],
)
def test_invalid_parameters_are_rejected(descriptor_class, params):
    with pytest.raises(ValueError, match=f"^{next(iter(params))}="):
        descriptor_class(**params).fit(GRAY_IMAGES)
