"""Dense SIFT against VLFeat, and its bags of features against plain NumPy."""

import numpy as np
import pytest
import skimage.data
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from sklearn_ssgraph import DenseSIFTBoF
from sklearn_ssgraph.datasets import load_photo_patches
from sklearn_ssgraph.descriptors._sift import SIFTGrid

from . import reference

PHOTO = skimage.data.camera()[60:160, 180:311] / np.float32(255)
GEOMETRIES = [(4, 4), (8, 4), (10, 10), (3, 5), (1, 2)]
PATCHES = np.array(
    [
        reference.stretch_contrast(image[..., 0])
        for image in load_photo_patches().images[::20]
    ],
    np.float32,
)


@pytest.mark.parametrize(("step", "bin_size"), GEOMETRIES)
def test_matches_reference(step, bin_size):
    grid = SIFTGrid(PHOTO.shape, step, bin_size)
    keypoints, expected = reference.compute_dense_sift(PHOTO, step, bin_size)
    assert_array_equal(grid.keypoints, keypoints)
    assert_allclose(
        grid.compute_descriptors(PHOTO), (512 * expected).clip(0, 255), atol=0.6
    )


@pytest.mark.parametrize(("step", "bin_size"), GEOMETRIES)
def test_matches_vlfeat(import_optional, step, bin_size):
    frames, expected = import_optional("cyvlfeat.sift").dsift(
        reference.smooth_for_sift(PHOTO, bin_size),
        step=step,
        size=bin_size,
        fast=True,
        float_descriptors=True,
    )
    grid = SIFTGrid(PHOTO.shape, step, bin_size)
    actual = grid.compute_descriptors(PHOTO)
    has_contrast = actual.any(axis=1)
    assert has_contrast.mean() > 0.5
    assert_array_equal(grid.keypoints, frames)
    errors = abs(actual[has_contrast] - expected[has_contrast]) / 512
    assert np.quantile(errors, 0.9999) < 0.01
    assert errors.max() < (0.015 if (step, bin_size) in [(3, 5), (1, 2)] else 0.01)


@pytest.mark.parametrize("levels", [1, 2, 4])
def test_spatial_pyramid_matches_reference(levels):
    bag = DenseSIFTBoF(12, levels=levels, size=48, bin_size=(4, 6)).fit(PATCHES)
    grids = [SIFTGrid((48, 48), 4, bin_size) for bin_size in (4, 6)]
    keypoints = np.vstack([grid.keypoints for grid in grids])
    for image, actual in zip(PATCHES, bag.transform(PATCHES), strict=True):
        descriptors = np.vstack([grid.compute_descriptors(image) for grid in grids])
        words = cdist(descriptors, bag.vocabulary_).argmin(axis=1)
        expected = reference.compute_pyramid(words, keypoints, 48, 12, levels)
        assert_allclose(actual, expected, atol=1e-7)
        assert actual.sum() == pytest.approx(1)


def test_pyramid_of_ebert_et_al_has_17000_features():
    bag = DenseSIFTBoF(200, levels=4, size=102, step=8, bin_size=4)
    assert bag.fit_transform(PATCHES).shape == (len(PATCHES), 17_000)


def test_distinct_descriptors_become_words_if_fewer_than_n_words():
    bag = DenseSIFTBoF(100_000, size=17, bin_size=4)
    bags = bag.fit_transform(PATCHES[:1])
    assert_array_equal(bags.data, [0.25] * 4)
    assert len(np.unique(bag.vocabulary_[:1000], axis=0)) == 4


def test_quantization_error_is_close_to_scikit_learn_kmeans():
    words = DenseSIFTBoF(30, size=48, bin_size=4).fit(PATCHES).vocabulary_
    descriptors = np.vstack(
        [SIFTGrid((48, 48), 4, 4).compute_descriptors(p) for p in PATCHES]
    )
    error = cdist(descriptors, words, "sqeuclidean").min(axis=1).sum()
    assert error < 1.04 * KMeans(30, random_state=0).fit(descriptors).inertia_


@pytest.mark.parametrize(
    "params",
    [{"n_words": 0}, {"levels": 0}, {"step": 0}, {"bin_size": ()}, {"bin_size": 2.5}],
    ids=str,
)
def test_invalid_parameters_are_rejected(params):
    with pytest.raises(ValueError, match=f"^{next(iter(params))}="):
        DenseSIFTBoF(**params).fit(PATCHES)
