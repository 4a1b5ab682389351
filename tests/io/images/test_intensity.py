"""Intensity ranges, alpha compositing and contrast stretching."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_ssgraph._io.images import check_images, stretch_contrast


def read_row(values, dtype=float, **options):
    """Read one row of pixels, without resizing it."""
    image = np.array([values], dtype)
    return check_images([image], **options).read_gray(image.shape[:2])[0, 0]


@pytest.mark.parametrize(
    ("dtype", "max_value"),
    [
        *((dtype, 255) for dtype in ["u1", "i2", "i4", "u4", "i8"]),
        *((dtype, 1) for dtype in ["f2", "f4", "f8", ">f4"]),
        ("<u2", 65535),
        (">u2", 65535),
    ],
)
def test_range_is_inferred_from_the_dtype(dtype, max_value):
    assert_allclose(
        read_row([0, max_value / 5, max_value], dtype), [0, 0.2, 1], rtol=1e-3
    )


def test_booleans():
    assert_array_equal(read_row([False, True], bool), [0, 1])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_ringing_is_clipped(dtype):
    assert_allclose(read_row([-0.04, 0.5, 1.1], dtype), [0, 0.5, 1])


def test_one_pixel_does_not_change_the_scale():
    image = np.tile([0.2, 0.6], (16, 8))
    image[0, 0] = 255
    assert_allclose(check_images([image]).read_gray((16, 16))[0, 1:], image[1:])


@pytest.mark.parametrize(
    ("values", "dtype", "message"),
    [
        ([-1, 1], float, "float64 pixels from -1 to 1.*Call fit.*pixel_range"),
        ([0, 300], np.int16, "int16 pixels from 0 to 300.*0 to 255"),
        ([0, 255], float, "default range of 0 to 1"),
        ([0, np.nan], float, "NaN or infinite"),
        ([0, np.inf], float, "NaN or infinite"),
    ],
)
def test_invalid_pixels(values, dtype, message):
    with pytest.raises(ValueError, match=f"index 0 has .*{message}"):
        read_row(values, dtype)


@pytest.mark.parametrize(
    ("values", "dtype", "pixel_range"),
    [
        ([-1, 0, 1], float, (-1, 1)),
        ([0, 8, 16], np.uint8, (0, 16)),
        ([-2000, 0, 3000], np.int16, [-1000, 1000]),
        (10**9 + np.arange(3), np.int64, (10**9, 10**9 + 2)),
    ],
)
def test_pixel_range(values, dtype, pixel_range):
    assert_array_equal(read_row(values, dtype, pixel_range=pixel_range), [0, 0.5, 1])


def test_pixel_range_does_not_hide_nan():
    with pytest.raises(ValueError, match="NaN"):
        read_row([0, np.nan], pixel_range=(0, 1))


@pytest.mark.parametrize(
    "pixel_range", [255, (255,), (1, 1), (1, 0), (0, np.inf), "ab"]
)
def test_invalid_pixel_range(pixel_range):
    with pytest.raises(ValueError, match=r"pixel_range=.*\(black, white\)"):
        read_row([0], pixel_range=pixel_range)


def test_alpha_is_composited_over_white():
    pixels = [(255, 0, 0, 255), (0, 0, 0, 0), (0, 0, 0, 51)]
    assert_allclose(read_row(pixels, np.uint8), [1 / 3, 1, 0.8], rtol=1e-6)


def test_input_is_not_modified():
    image = np.array([[-0.01, 0.5, 1.05]], np.float32)
    before = image.copy()
    check_images([image]).read_gray((1, 3))
    stretch_contrast(image)
    assert_array_equal(image, before)


def test_12_bit_precision_is_preserved():
    ramp = np.arange(4096, dtype=np.uint16).reshape(1, 64, 64)
    assert_allclose(
        stretch_contrast(check_images(ramp).read_gray((64, 64))), ramp / 4095, atol=1e-6
    )


def test_stretch_is_per_image():
    step, noise = 1 / 65535, 1e-7
    batch = np.float32([[[0.2, 0.4]], [[1 - step, 1]], [[1 - noise, 1]], [[0, 0]]])
    assert stretch_contrast(batch).dtype == np.float32
    assert_array_equal(stretch_contrast(batch)[:, 0], [[0, 1], [0, 1], [0, 0], [0, 0]])
