"""Sensor defects and untagged no-data values, against the images without them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from skimage import data as samples

from sklearn_ssgraph import ColorHistogram, GistTransformer
from sklearn_ssgraph._io.images import EstimatedRange, check_images

from .test_pixel_range import FRAMES, estimate_range

# The dtype, black and white of a conversion from 8 bits.
ENCODINGS = {
    "12-bit": ("u2", 0, 4080),
    "offset": ("u2", 30_000, 30_510),
    "float": ("f4", -15, 36),
}
RANDOM_VALUES = np.random.default_rng(0).random((128, 128))
DEFECTS = {
    "column": np.s_[:, 40],
    "two columns": np.s_[:, 40:42],
    "row": np.s_[30],
    "1% of the pixels": RANDOM_VALUES < 0.01,
    "3% of the pixels": RANDOM_VALUES < 0.03,
}


@pytest.fixture(scope="module", params=["trashnet", "coil20", "eth80"])
def photographs(request, data):
    paths = sorted((data / request.param).glob("*/*"))
    images = []
    for path in paths[:: len(paths) // 20]:
        with Image.open(path) as image:
            images.append(np.atleast_3d(image.resize((128, 128))))
    return np.array(images)


def encode_pixels(pixels, encoding):
    dtype, black, white = ENCODINGS[encoding]
    return (black + (white - black) / 255 * pixels).astype(dtype)


def compute_histogram_error(X, clean):
    """Return the mean fraction of pixels that change their colour bin."""
    actual, expected = map(ColorHistogram(power=1).fit_transform, (X, clean))
    return abs(actual - expected).sum(axis=1).mean() / 2


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_range_of_clean_photographs_clips_few_pixels(photographs, encoding):
    X = encode_pixels(photographs, encoding)
    low, high = estimate_range(X)
    assert X.min() <= low < high <= X.max()
    assert np.mean(X.clip(low, high) != X) < 0.001


@pytest.mark.parametrize("defect", DEFECTS)
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_hot_pixels_do_not_flatten_colors(photographs, encoding, defect):
    clean = encode_pixels(photographs, encoding)
    X = clean.copy()
    is_hot = np.zeros(X.shape[1:3], bool)
    is_hot[DEFECTS[defect]] = True
    X[:, is_hot] = np.linspace(40_000, 65_535, is_hot.sum())[:, None]
    assert compute_histogram_error(X, clean) < is_hot.mean() + 0.06


@pytest.mark.parametrize(
    ("encoding", "value"),
    [("12-bit", 65535), ("offset", 0), ("float", -9999), ("float", -500)],
)
def test_no_data_region_does_not_flatten_colors(photographs, encoding, value):
    clean = encode_pixels(photographs, encoding)
    X = clean.copy()
    X[::2, :30, :30] = value
    assert compute_histogram_error(X, clean) < 0.06


@pytest.mark.parametrize(
    ("dtype", "value"),
    [
        ("f4", -9999),
        ("f4", np.finfo("f4").min),
        ("f8", np.finfo("f8").min),
        ("f2", -999),
        ("i2", -32768),
        ("i4", -9999),
    ],
)
def test_no_data_takes_the_minimum(dtype, value):
    disparity = samples.stereo_motorcycle()[2]
    is_missing = ~np.isfinite(disparity)
    expected = np.where(is_missing, disparity[~is_missing].min(), disparity)
    expected = expected.astype(dtype)
    image = expected.copy()
    image[is_missing] = value
    image.flags.writeable = False
    assert_allclose(estimate_range([image]), estimate_range([expected]), atol=1)
    for descriptor in ColorHistogram(), GistTransformer():
        assert_array_equal(*descriptor.fit([image]).transform([image, expected]))


@pytest.mark.parametrize("value", [9999, 1e20, 9.96921e36, -9999, -3.4e38])
def test_no_data_in_most_pixels_or_whole_images_is_not_in_the_range(value):
    X = FRAMES.astype(np.float32)
    X[:20, 4:], X[20:] = value, value
    assert_allclose(estimate_range(X), (100, 610), atol=510 / 32)  # The trimmed tails.


def test_given_pixel_range_disables_imputation():
    images = check_images([np.array([[-9999.0, 5, 10]])], pixel_range=(0, 10))
    assert_array_equal(images.read_gray((1, 3))[0, 0], [0, 0.5, 1])


def test_measurement_that_equals_a_no_data_value_is_kept():
    ramp = np.arange(-9999, 10_000, dtype=np.int16)[None]
    images = check_images([ramp], pixel_range=EstimatedRange(-9999, 9999))
    expected = np.linspace(0, 1, ramp.size)
    assert_allclose(images.read_gray(ramp.shape)[0, 0], expected, atol=1e-4)


@pytest.mark.parametrize(
    ("dtype", "black", "white"), [("u2", 0, 65535), ("i2", -32768, 32767), ("f4", 0, 1)]
)
def test_silhouettes_and_line_drawings_keep_their_range(dtype, black, white):
    for mask in samples.horse(), np.eye(100, dtype=bool), ~np.eye(100, dtype=bool):
        image = np.where(mask, white, black).astype(dtype)
        assert estimate_range([image]) == (black, white)


def test_range_is_continuous_in_a_hot_column():
    highs, image = [], FRAMES[0].copy()
    for value in range(600, 1500, 5):
        image[:, 9] = value
        highs.append(estimate_range([image]).high)
    assert abs(np.diff(highs)).max() <= 5
    assert highs[-1] <= 610
    assert max(highs) < 100 + 1.5 * 510


def test_opaque_alpha_channel_does_not_change_the_range():
    image = np.dstack([np.random.default_rng(0).poisson(100, (256, 256))] * 3)
    image[9:15, 9:15] = 4000
    rgba = np.dstack([image, np.full((256, 256), 255)])
    assert estimate_range([rgba]) == estimate_range([image])
