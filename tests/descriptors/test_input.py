"""What every classic descriptor sees: the pixel range, and the whole image."""

import pickle

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from skimage import data
from sklearn.base import clone

from sklearn_ssgraph import StructuralSimilarityGraph, descriptors, match_images
from sklearn_ssgraph._utils.parallel import Workers
from sklearn_ssgraph.descriptors import ColorHistogram, HOGTransformer, extract_features

CAMERA = data.camera()
GRAY = np.array([CAMERA[i : i + 128, 150:278] for i in range(40, 280, 60)])
DIM = 100 + 2 * GRAY.astype(np.uint16)
RESIZING_DESCRIPTORS = [
    descriptors.GistTransformer(size=64),
    descriptors.HOGTransformer(size=64),
    descriptors.PHOGTransformer(size=64),
    descriptors.TPLBPTransformer(size=68),
    descriptors.DenseSIFTBoF(20, size=64),
    descriptors.KeypointBoF(n_words=20, size=64),
    descriptors.SelfSimilarityBoF(20, size=64),
]


@pytest.fixture(params=[*RESIZING_DESCRIPTORS, ColorHistogram()], ids=repr)
def descriptor(request):
    return clone(request.param)


@pytest.fixture(params=RESIZING_DESCRIPTORS, ids=repr)
def fitted(request):
    return clone(request.param).fit(GRAY)


def compute_relative_error(actual, expected):
    return abs(actual - expected).sum() / abs(expected).sum()


@pytest.mark.parametrize(
    ("dtype", "levels"), [("u2", [4000, 4200, 65000]), ("f4", [1, 2, 255])]
)
def test_darker_frames_stay_darker(dtype, levels):
    frames = np.array(levels, dtype)[:, None, None] * np.ones((16, 16), dtype)
    assert_array_equal(ColorHistogram().fit_transform(frames).argmax(1), [0, 0, 511])


def test_unfitted_rule_depends_on_the_dtype_alone():
    frames = np.uint16([4000, 4200, 65000])[:, None, None] * np.ones((4, 4), "u2")
    assert_array_equal(ColorHistogram().transform(frames).argmax(1), [0, 0, 511])
    with pytest.raises(ValueError, match=r"float64 .* 0 to 1\. Call fit"):
        ColorHistogram().transform(frames / 256)


def test_fit_transform_equals_fit_then_transform(descriptor):
    X = [*DIM, GRAY[0]]
    expected = clone(descriptor).fit_transform(X)
    restored = pickle.loads(pickle.dumps(descriptor.fit(X)))
    assert_array_equal(restored.transform(X), expected)
    assert_array_equal(restored.transform(X[1:2]), expected[1:2])
    assert clone(descriptor).fit(X[::-1]).pixel_range_ == restored.pixel_range_
    explicit = clone(descriptor.set_params(pixel_range=restored.pixel_range_))
    assert_array_equal(explicit.fit_transform(X), expected)


def test_refit_replaces_the_range():
    histogram = ColorHistogram().fit(DIM)
    assert_allclose(histogram.pixel_range_, [DIM.min(), DIM.max()], atol=10)
    assert histogram.fit(GRAY).pixel_range_ is None
    assert histogram.set_params(pixel_range=[0, 9]).fit(DIM).pixel_range_ == (0, 9)


def test_8_bit_image_is_unaffected_by_deep_ones():
    mixed = ColorHistogram().fit_transform([GRAY[0], *DIM])
    assert_array_equal(mixed[0], ColorHistogram().transform(GRAY[:1])[0])


@pytest.mark.parametrize("has_bright_frame", [False, True])
def test_hot_pixel_changes_little(descriptor, has_bright_frame):
    hot = DIM.copy()
    hot[:, 5, 7] = 65535
    descriptor.fit([*hot, 100 * DIM[0]] if has_bright_frame else hot)
    error = compute_relative_error(descriptor.transform(hot), descriptor.transform(DIM))
    assert error < 0.05


def test_small_bright_subject_is_not_clipped():
    image = (GRAY[0] // 5).astype(np.uint8)
    image[60:63, 60:63] = 255
    gist = descriptors.GistTransformer()
    assert_allclose(*gist.fit_transform([image, image * 16.0]), atol=1e-5)


def test_image_outside_the_fitted_range_keeps_its_features(fitted):
    expected = fitted.fit(DIM).transform(DIM)
    assert compute_relative_error(fitted.transform(20 * DIM), expected) < 0.02


@pytest.mark.parametrize(
    ("dtype", "scale", "offset"), [("f4", 16, 0), ("f4", 1e-5, 0), ("i2", 8, -1024)]
)
def test_deep_tiff_has_the_features_of_its_8_bit_source(tmp_path, dtype, scale, offset):
    paths = [tmp_path / f"{i}.tif" for i in range(len(GRAY))]
    for path, image in zip(paths, GRAY, strict=True):
        tifffile.imwrite(path, image.astype(dtype) * scale + offset)
    gist = descriptors.GistTransformer()
    expected = gist.transform(GRAY)
    assert compute_relative_error(gist.transform(paths), expected) < 1e-3
    assert compute_relative_error(gist.fit_transform(paths), expected) < 1e-3


def test_structural_graph_learns_the_range():
    X = GRAY - 500.0
    graph = StructuralSimilarityGraph(1, size=96).fit(X)
    assert graph.pixel_range_ == HOGTransformer().fit(X).pixel_range_
    assert_array_equal(graph.neighbors_, clone(graph).fit(GRAY).neighbors_)
    assert match_images(X[0], X[0], size=96).score > 10


@pytest.mark.parametrize("mode", [None, "stretch", "pad", "crop"])
def test_subject_at_the_edge_counts_unless_cropped(fitted, mode):
    frames = np.full((2, 180, 320), 128, np.uint8)
    frames[1, 60:124, 4:60] = CAMERA[80:208:2, 180:292:2]
    fitted.set_params(**{"resize_mode": mode} if mode else {})
    assert np.array_equal(*fitted.transform(frames)) == (mode == "crop")


def test_square_images_are_the_same_in_every_mode(fitted):
    expected = fitted.transform(GRAY)
    for mode in "stretch", "pad", "crop":
        assert_array_equal(
            fitted.set_params(resize_mode=mode).transform(GRAY), expected
        )


def test_features_do_not_depend_on_the_descriptors_that_share_a_decoding(tmp_path):
    Image.fromarray(CAMERA).resize((2600, 2600)).save(path := tmp_path / "a.jpg")
    views = [HOGTransformer(), HOGTransformer(size=700, cell_size=70), ColorHistogram()]
    results = extract_features(views, [path], Workers(), fit=True)
    for view, actual in zip(views, results, strict=True):
        assert_array_equal(actual, view.transform([path]))
