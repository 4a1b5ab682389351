"""Bilinear resizing by stretching, padding or cropping."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from sklearn_ssgraph._io.images import check_images

SOURCE_SHAPES = [(1, 1), (1, 9), (4, 4), (37, 101), (101, 37), (256, 256), (700, 333)]


def resize_with_pillow(gray, shape, mode):
    (height, width), (n_rows, n_columns) = gray.shape, shape
    step = min(height / n_rows, width / n_columns)
    left, top = max(width - step * n_columns, 0) / 2, max(height - step * n_rows, 0) / 2
    box = (left, top, width - left, height - top) if mode == "crop" else None
    image = Image.fromarray(gray.astype(np.float32))
    return np.asarray(image.resize((n_columns, n_rows), Image.Resampling.BILINEAR, box))


@pytest.mark.parametrize("shape", [(1, 1), (32, 32), (20, 32), (128, 128)])
@pytest.mark.parametrize("source_shape", SOURCE_SHAPES)
@pytest.mark.parametrize("n_channels", [1, 3])
@pytest.mark.parametrize("mode", ["stretch", "crop"])
def test_agrees_with_pillow(source_shape, shape, n_channels, mode):
    image = np.random.default_rng(0).integers(
        0, 256, (*source_shape, n_channels), np.uint8
    )
    expected = resize_with_pillow(image.mean(axis=2) / 255, shape, mode)
    for gray in check_images([image, image / 255]).read_gray(shape, mode):
        assert_allclose(gray, expected, atol=2e-5)


@pytest.mark.parametrize("source_shape", SOURCE_SHAPES)
@pytest.mark.parametrize("value", [np.uint8(255), np.uint8(77), 0.3])
def test_constant_image_stays_exactly_constant(source_shape, value):
    gray = check_images([np.full((*source_shape, 3), value)]).read_gray((50, 50))
    assert np.ptp(gray) == 0


@pytest.mark.parametrize("n_turns", [0, 1])
def test_padding_keeps_the_aspect_ratio_and_continues_the_background(n_turns):
    image = np.full((20, 80), 204, np.uint8)
    image[8:12, :40] = 0
    expected = np.full((40, 40), 0.8)
    expected[15:25] = resize_with_pillow(image / 255, (10, 40), "stretch")
    gray = check_images([np.rot90(image, n_turns)]).read_gray((40, 40), "pad")
    assert_allclose(gray[0], np.rot90(expected, n_turns), atol=1e-6)


def test_rounding_never_leaves_the_unit_range():
    images = np.random.default_rng(0).random((200, 23, 23)) < 0.5
    images = 255 * images.astype(np.uint8)
    for side in (10, 17, 50):
        gray = check_images(images).read_gray((side, side))
        assert 0 <= gray.min() <= gray.max() <= 1
