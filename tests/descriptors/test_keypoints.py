"""Detectors and their descriptors, against other libraries, known warps and NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import ndimage, sparse
from scipy.spatial.distance import cdist
from skimage import data

from sklearn_ssgraph import KeypointBoF, KNNGraph, RankKNNGraph
from sklearn_ssgraph.datasets import load_photo_patches
from sklearn_ssgraph.descriptors._region_sift import PATCH_SIZE, SPACING, RegionSIFT
from sklearn_ssgraph.descriptors._scale_space import (
    ImagePyramid,
    build_circular_frames,
    compute_scales,
)
from sklearn_ssgraph.descriptors._surf import SURF

from . import reference

UINT8_IMAGE = data.camera()[80:336, 130:386].copy()
IMAGE = reference.stretch_contrast(UINT8_IMAGE.astype(np.float32))
METHODS = [
    ("harris", "sift"),
    ("harris-laplace", "sift"),
    ("hessian", "sift"),
    ("hessian", "surf"),
]


def extract_regions(image, *method, **params):
    """Return the frames of an image, without resizing it, and their descriptors."""
    bag = KeypointBoF(*method, **{"sensitivity": 1} | params)
    frames, extractor = bag._detect_regions(image)
    return frames, extractor.compute_descriptors(frames)


def build_rotation(degrees):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array([[cos, -sin], [sin, cos]])


def warp_image(matrix):
    """Apply `matrix` to (x, y) about the centre of the image."""
    inverse = np.linalg.inv(matrix)[::-1, ::-1]
    offset = 127.5 - inverse @ [127.5, 127.5]
    return ndimage.affine_transform(IMAGE, inverse, offset, mode="reflect").clip(0, 1)


def transform_frames(frames, matrix):
    center = np.c_[np.zeros((2, 2)), [127.5, 127.5]]
    return matrix @ (frames - center) + center


def is_central(frames):
    return np.hypot(*(frames[:, :, 2] - 127.5).T) < 90


def match_frames(frames, others):
    """Return a mask of the pairs with approximately equal centres and scales."""
    scales = compute_scales(frames)[:, None]
    is_near = cdist(frames[:, :, 2], others[:, :, 2]) < np.maximum(0.75 * scales, 2)
    return is_near & (abs(np.log(scales / compute_scales(others))) < np.log(1.4))


@pytest.mark.parametrize("method", METHODS, ids=str)
def test_detection_is_repeatable_under_affine_warp(method):
    matrix = build_rotation(20) @ np.diag([1.25, 1.05])
    bag = KeypointBoF(*method, size=256, sensitivity=1)
    before, after = bag.detect([IMAGE, warp_image(matrix)])
    expected = transform_frames(before, matrix)
    expected = expected[is_central(expected)]
    assert len(expected) > 20
    assert match_frames(expected, after).any(axis=1).mean() > 0.55
    assert match_frames(expected[:, ::-1], after).any(axis=1).mean() < 0.25


def test_ellipses_are_affine_covariant():
    matrix = build_rotation(30) @ np.diag([1.3, 0.8])
    before, after = (
        extract_regions(image, "hessian")[0] for image in (IMAGE, warp_image(matrix))
    )
    expected = transform_frames(before, matrix)
    i, j = np.nonzero(match_frames(expected, after) & is_central(expected)[:, None])

    def compute_shape_error(frames):
        return np.median(
            np.linalg.cond(np.linalg.inv(frames[i, :, :2]) @ after[j, :, :2])
        )

    assert compute_shape_error(expected) < 1.3 < 1.45 < compute_shape_error(before)


def test_gaussian_blob_center_and_shape_are_recovered():
    shape = np.array([[6, 0], [2, 4]])
    offsets = np.indices((96, 96))[::-1].reshape(2, -1) - np.c_[[50.3, 44.6]]
    blob = np.exp(-0.5 * (np.linalg.solve(shape, offsets) ** 2).sum(axis=0))
    frames, _ = extract_regions(blob.reshape(96, 96).astype(np.float32), "hessian")
    nearest = frames[cdist([[50.3, 44.6]], frames[:, :, 2]).argmin()]
    assert_allclose(nearest[:, 2], [50.3, 44.6], atol=0.3)
    assert_allclose(nearest[:, :2], shape, atol=0.8)


def test_hessian_regions_match_hesaff(import_optional):
    regions, _ = import_optional("pyhesaff").detect_feats_in_image(
        np.dstack([UINT8_IMAGE] * 3)
    )
    x, y, a, c, d, _ = regions.T
    expected = np.array([[a / 27**0.5, 0 * a, x], [c / 27**0.5, d / 27**0.5, y]])
    expected = expected.transpose(2, 0, 1)
    actual, _ = extract_regions(IMAGE, "hessian")
    pairs = match_frames(expected, actual)
    assert pairs.any(axis=1).mean() > 0.75
    i, j = np.nonzero(pairs)
    shape_errors = np.linalg.cond(np.linalg.inv(expected[i, :, :2]) @ actual[j, :, :2])
    assert np.median(shape_errors) < 1.15


def test_harris_corners_match_opencv(import_optional):
    detector = import_optional("cv2").xfeatures2d.HarrisLaplaceFeatureDetector_create()
    expected = np.array([point.pt for point in detector.detect(UINT8_IMAGE)])
    actual = extract_regions(IMAGE, "harris", sensitivity=2)[0][:, :, 2]
    is_matched, is_chance_match = (
        cdist(expected, points).min(axis=1) < 3 for points in (actual, actual[:, ::-1])
    )
    assert is_matched.mean() > 0.7 > 0.3 > is_chance_match.mean()


def test_surf_points_match_mahotas(import_optional):
    expected = import_optional("mahotas.features.surf").surf(
        UINT8_IMAGE.astype(float), max_points=60
    )
    actual = extract_regions(IMAGE, "hessian", "surf")[0][:, ::-1, 2]
    assert (cdist(expected[:, :2], actual).min(axis=1) < 3).mean() > 0.5


def test_region_sift_matches_reference():
    frames = extract_regions(IMAGE, "hessian")[0][::10]
    patches = ImagePyramid(IMAGE).sample_patches(frames, PATCH_SIZE, SPACING)
    expected = [reference.compute_patch_sift(p) for p in patches]
    actual = RegionSIFT([IMAGE]).compute_descriptors(frames)
    assert_allclose(actual / 512, expected, atol=0.0011)


def test_patch_coordinates_follow_the_frame():
    y, x = np.indices((256, 256), np.float32)
    frames = np.array([[[2, 0.5, 100], [-1, 3, 120]], [[7, 0, 128], [0, 7, 128]]])
    v, u = np.mgrid[-2:3, -2:3] * 0.5
    for axis, ramp in enumerate([x, y]):
        expected = np.einsum("ik,kyx->iyx", frames[:, axis], [u, v, np.ones((5, 5))])
        assert_allclose(
            ImagePyramid(ramp).sample_patches(frames, 5, 0.5), expected, atol=1e-3
        )


def test_surf_descriptor_matches_reference():
    for point in (100.2, 120.7, 2.3), (128, 130, 5.1):
        frames = build_circular_frames(*np.c_[list(point)])
        expected = 128 + 256 * reference.compute_upright_surf(IMAGE, *point)
        assert_allclose(SURF(IMAGE).compute_descriptors(frames)[0], expected, atol=0.6)


@pytest.mark.parametrize("method", [("hessian", "sift"), ("hessian", "surf")], ids=str)
def test_rotation_invariance_requires_upright_false(method):
    matrix, accuracies = build_rotation(70), []
    for upright in False, True:
        before, queries = extract_regions(IMAGE, *method, upright=upright)
        after, others = extract_regions(warp_image(matrix), *method, upright=upright)
        nearest = cdist(queries, others).argmin(axis=1)
        is_match = match_frames(transform_frames(before, matrix), after)
        is_correct = is_match[np.arange(len(queries)), nearest]
        accuracies.append(is_correct[is_central(before)].mean())
    assert accuracies[0] > 0.4 > 0.15 > accuracies[1]


def test_csift_is_sensitive_to_hue_and_invariant_to_brightness():
    rgb = np.moveaxis(data.astronaut()[::4, ::4] / np.float32(255), 2, 0).clip(0.05)
    _, original = extract_regions(rgb, "harris", "csift")
    assert original.shape[1] == 384
    assert_allclose(extract_regions(rgb / 2, "harris", "csift")[1], original, atol=1)
    swapped = extract_regions(rgb[[1, 0, 2]], "harris", "csift")[1].astype(int)
    difference = abs(swapped - original)
    assert difference[:, :128].mean() > 10 > 0.1 > difference[:, 128:].mean()
    _, achromatic = extract_regions(np.stack([rgb[0]] * 3), "harris", "csift")
    assert not achromatic[:, :256].any()


@pytest.mark.parametrize("metric", ["l1", "l2", "chi2", "cosine"])
def test_large_vocabulary_is_sparse_and_blank_image_is_not_a_hub(metric, bags):
    assert sparse.issparse(bags)
    assert bags.shape[1] == 10_000
    assert_allclose(bags.sum(axis=1), 1, rtol=1e-5)
    for builder_class in KNNGraph, RankKNNGraph:
        assert (builder_class(5, metric=metric).fit(bags).neighbors_ == 0).sum() <= 5


@pytest.fixture(scope="module")
def bags():
    images = [np.zeros((64, 64)), *load_photo_patches().images[::3]]
    return KeypointBoF(n_words=10_000, size=128).fit_transform(images)


@pytest.mark.parametrize(
    "params", [{"detector": "dog"}, {"descriptor": "orb"}, {"sensitivity": 0}], ids=str
)
def test_invalid_parameters_are_rejected(params):
    with pytest.raises(ValueError, match=f"^{next(iter(params))}="):
        KeypointBoF(**params).fit([IMAGE])
