"""The estimated pixel range of a collection."""

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageFile

from sklearn_ssgraph._io.images import EncodedImage, check_images, combine_intensities
from sklearn_ssgraph._utils.parallel import Workers

FRAMES = np.random.default_rng(0).integers(100, 611, (40, 64, 64)).astype(np.uint16)


def estimate_range(X):
    return check_images(X).estimate_pixel_range(Workers(2))


@pytest.mark.parametrize(
    ("dtype", "scale", "offset"),
    [("u2", 1, 0), (">u2", 1, 30_000), ("i2", 1, -1000), ("f4", 1e-6, 0), ("f8", 9, 0)],
)
def test_range_is_that_of_the_data(dtype, scale, offset):
    X = (FRAMES.astype(float) * scale + offset).astype(dtype)
    assert_allclose(estimate_range(X), [X.min(), X.max()], atol=2 * scale)


def test_extreme_pixels_do_not_move_the_range():
    X = FRAMES.copy()
    X[:, :3, :3], X[:, -1, :5] = 65535, 0
    assert_allclose(estimate_range(X), estimate_range(FRAMES), atol=1)


def test_saturated_frame_at_most_doubles_the_range():
    low, high = estimate_range([*FRAMES, np.full((64, 64), 65535, np.uint16)])
    assert 610 <= high <= low + 2 * 510


def test_range_is_continuous_in_the_pixels():
    maxima = np.r_[np.linspace(0.9, 1.3, 9), 254, 256, 281, 4095, 4097]
    highs = [estimate_range([FRAMES[0] / 610 * maximum]).high for maximum in maxima]
    assert_allclose(highs / maxima, highs[0] / maxima[0])


@pytest.mark.parametrize(
    ("image", "expected"),
    [
        (np.zeros((9, 9)), (0, 1)),
        (np.full((9, 9), 7.0), (0, 7)),
        (np.full((9, 9), -7.0), (-7, 0)),
        (np.pad([[900.0]], 20, constant_values=5), (5, 900)),
    ],
)
def test_nearly_constant_collection(image, expected):
    assert estimate_range([image]) == expected


def test_transparent_pixels_are_ignored():
    image = np.dstack([FRAMES[0]] * 3 + [np.full((64, 64), 65535, np.uint16)])
    image[:32] = 0
    assert estimate_range([image]).low >= 100


def test_two_steps_equal_one_in_any_order():
    X = [*(FRAMES * np.arange(40)[:, None, None]), np.zeros((5, 5), np.uint8)]
    statistics = [check_images([image]).measure_intensities()[0] for image in X]
    assert statistics[-1] is None
    assert combine_intensities(statistics[::-1]) == estimate_range(X)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "gif", "bmp", "webp", "ppm"])
def test_8_bit_files_have_no_range_and_are_not_decoded(tmp_path, monkeypatch, suffix):
    Image.new("RGB", (9, 9)).save(path := tmp_path / f"a.{suffix}")
    monkeypatch.delattr(ImageFile.ImageFile, "load")
    monkeypatch.delattr(tifffile.TiffPage, "asarray")
    assert estimate_range([path, np.eye(3, dtype=bool), Image.new("L", (2, 2))]) is None


@pytest.mark.parametrize("suffix", ["png", "tif", "pgm", "jp2"])
def test_deep_files_have_the_range_of_their_pixels(tmp_path, suffix):
    Image.fromarray(FRAMES[0]).save(path := tmp_path / f"a.{suffix}")
    for item in path, EncodedImage("missing", path.read_bytes()):
        assert estimate_range([item]) == estimate_range(FRAMES[:1])


def test_thumbnails_use_the_range_and_keep_8_bit_images():
    hot, photo = FRAMES[0].copy(), (FRAMES[1] // 4).astype(np.uint8)
    hot[0, 0] = 65535
    images = check_images([hot, photo]).fit_pixel_range(Workers())
    low, high = images.pixel_range
    deep, shallow = (np.asarray(image)[..., 0] for image in images.read_pil_images(64))
    assert_allclose(deep, 255 * ((hot - low) / (high - low)).clip(0, 1), atol=0.51)
    assert_array_equal(shallow, photo)


def test_small_bright_subjects_keep_their_intensities():
    X = np.random.default_rng(0).poisson(100, (20, 256, 256)).astype(np.uint16)
    X[::2, 9:15, 9:15], X[1::2, 9:15, 9:15] = 1000, 4000
    images = check_images(X).fit_pixel_range(Workers())
    low, high = images.pixel_range
    assert high == 4000
    spots = [image.getpixel((11, 11))[0] for image in images.read_pil_images(256)]
    assert spots[:2] == [round(255 * (1000 - low) / (high - low)), 255]


@pytest.mark.parametrize(("n_frames", "n_saturated"), [(5, 1), (20, 1), (40, 4)])
def test_few_saturated_frames_at_most_double_the_range(n_frames, n_saturated):
    X = FRAMES[:n_frames].copy()
    X[:n_saturated, :9, :9] = 65535
    low, high = estimate_range(X)
    assert 605 <= high <= low + 2 * 510


def test_no_data_value_of_a_geotiff_is_not_in_the_range(tmp_path):
    frame = FRAMES[0].astype(np.float32)
    frame[:20, :20] = -9999
    tag = "GDAL_NODATA", "s", 0, "-9999"
    tifffile.imwrite(path := tmp_path / "a.tif", frame, extratags=[tag])
    assert_allclose(estimate_range([path]), (100, 610), atol=2)
