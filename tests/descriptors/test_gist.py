"""Gist against its definition by full-size FFTs."""

import numpy as np
import pytest
import skimage.data

from sklearn_ssgraph import GistTransformer
from sklearn_ssgraph._io.images import check_images

from . import reference

ROW, COLUMN = np.mgrid[:128, :128]


def compute_max_relative_error(images, size=128):
    gray = check_images(images).read_gray((size, size))
    expected = np.array([reference.compute_gist(image) for image in gray.astype(float)])
    errors = abs(GistTransformer(size=size).transform(images) - expected)
    return (errors.sum(axis=1) / expected.sum(axis=1)).max()


@pytest.mark.parametrize("size", [4, 15, 33, 64, 102, 128, 200])
def test_photographs_and_noise(size):
    noise = np.random.default_rng(0).random((size, size))
    images = [skimage.data.camera(), skimage.data.text(), noise]
    assert compute_max_relative_error(images, size) < 0.02


def test_sharp_patterns():
    checkerboards = [
        (ROW // cell_size + COLUMN // cell_size) % 2 > 0
        for cell_size in (1, 2, 3, 4, 8, 32)
    ]
    lines = [COLUMN % period == 0 for period in (2, 3, 8, 64)]
    impulse = (ROW == 31) & (COLUMN == 50)
    assert compute_max_relative_error([*checkerboards, *lines, impulse]) < 0.02


@pytest.mark.parametrize("name", ["eth80", "cropped-pascal", "vehicles", "coil20"])
def test_real_images(data, name):
    paths = sorted((data / name).glob("*/*"))
    assert compute_max_relative_error(paths[:: len(paths) // 8]) < 0.01


@pytest.mark.parametrize("scale", range(4))
@pytest.mark.parametrize("orientation", range(8))
def test_grating_maximizes_the_matching_filter(scale, orientation):
    angle = -np.pi * orientation / 8
    projection = COLUMN * np.cos(angle) + ROW * np.sin(angle)
    grating = 0.5 + 0.5 * np.sin(2 * np.pi * 0.3 / 1.85**scale * projection)
    energies = GistTransformer().transform([grating]).reshape(32, 16).sum(axis=1)
    assert energies.argmax() == 8 * scale + orientation
