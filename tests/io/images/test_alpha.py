"""A shape on a transparent background stays visible, whatever its colour."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from sklearn_ssgraph import HOGTransformer
from sklearn_ssgraph._io.images import check_images

MASK = np.hypot(*np.ogrid[-16:16, -16:16]) < 10


def make_shape(gray):
    return np.dstack([np.broadcast_to(gray, MASK.shape)] * 3 + [255 * MASK]).astype(
        "u1"
    )


def read_gray(item):
    return check_images([item]).read_gray(MASK.shape)[0]


@pytest.mark.parametrize("gray", range(0, 256, 15))
def test_every_gray_contrasts_with_the_background(gray):
    result = read_gray(make_shape(gray))
    assert_allclose(result[MASK], gray / 255, atol=1e-6)
    assert abs(result[~MASK] - gray / 255).min() >= 0.15


def test_black_and_white_shape_is_composited_over_gray():
    result = read_gray(make_shape(255 * (np.arange(32) < 16)))
    assert_allclose(result[~MASK], 0.5)


def test_white_shape_with_a_dark_outline_is_composited_over_white():
    is_interior = np.hypot(*np.ogrid[-16:16, -16:16]) < 8
    assert_allclose(read_gray(make_shape(255 * is_interior))[~MASK], 1)


@pytest.mark.parametrize("kind", ["RGBA", "LA", "palette", "color key", "u2", "f4"])
def test_white_shape_has_the_features_of_a_black_one(tmp_path, kind):
    item, pixels = tmp_path / "shape.png", make_shape(255)
    if kind in ("RGBA", "LA"):
        Image.fromarray(pixels).convert(kind).save(item)
    elif kind == "palette":
        image = Image.fromarray(MASK.astype("u1")).convert("P")
        image.putpalette([255] * 6)
        image.save(item, transparency=0)
    elif kind == "color key":
        Image.fromarray((254 + MASK).astype("u1")).save(item, transparency=254)
    else:
        item = (pixels / 255 * (4095 if kind == "u2" else 1)).astype(kind)
    white, black = HOGTransformer(size=32).fit_transform([item, make_shape(0)])
    assert black.any()
    assert_allclose(white, black, atol=1e-5)


def test_pixel_range_does_not_apply_to_alpha():
    images = check_images([make_shape(100)], pixel_range=(0, 1000))
    assert_allclose(images.read_gray(MASK.shape)[0], np.where(MASK, 0.1, 1))
