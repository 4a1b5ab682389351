"""The registration kernels, against plain NumPy and known transforms."""

import numpy as np
import pytest
from scipy import ndimage

from sklearn_ssgraph._kernels.registration import (
    MARGIN,
    allocate_buffers,
    compute_peak_residual,
    register_images,
    sample_overlap,
)

IDENTITY = np.array([[1.0, 0.0], [1.0, 0.0]])


def render_waves(shape, transform=IDENTITY):
    """Sample a fixed function at the points that `transform` maps to the pixels."""
    y, x = (
        ((np.arange(n) + 0.5) / n - 0.5 - shift) / scale
        for n, (scale, shift) in zip(shape, transform, strict=True)
    )
    y = y[:, None]
    return (50 * np.sin(9 * y + 4 * x) + 40 * np.cos(11 * x - 3 * y)).astype("f4")


@pytest.mark.parametrize("shape", [(40, 64), (1, 9), (1, 1)])
def test_samples_match_a_dense_filter(shape):
    image = np.random.default_rng(0).random(shape, np.float32)
    buffers, sigma = allocate_buffers(9, 11, 64), 0.05
    sample_overlap(image, image, IDENTITY, np.full(2, sigma), buffers)

    def build_filter(n_in, n_out):
        centers = np.linspace(MARGIN * sigma, 1 - MARGIN * sigma, n_out) * n_in - 0.5
        offsets = (np.arange(n_in) - centers[:, None]) / max(3 * sigma * n_in, 1)
        weights = (1 - offsets**2).clip(0) ** 3
        return weights / weights.sum(axis=1, keepdims=True)

    expected = build_filter(shape[0], 9) @ image @ build_filter(shape[1], 11).T
    np.testing.assert_allclose(buffers.samples, [expected, expected], atol=1e-5)


def test_known_transform_is_recovered():
    expected = np.array([[1.1, 0.03], [0.95, -0.04]])
    images = render_waves((64, 50)), render_waves((40, 60), expected)
    transform, buffers = IDENTITY.copy(), allocate_buffers(24, 24, 64)
    rms = register_images(*images, transform, np.full(2, 0.03), 10, buffers)
    np.testing.assert_allclose(transform, expected, atol=2e-3)
    assert rms < 0.2


def test_large_shift_is_rejected():
    images = render_waves((64, 64)), render_waves((64, 64), [[1, 0], [1, 0.15]])
    arguments = IDENTITY.copy(), np.full(2, 0.03), 10, allocate_buffers(24, 24, 64)
    assert register_images(*images, *arguments) == np.inf


def test_residual_and_its_peak_match_least_squares():
    first = render_waves((64, 64))
    second = first + np.random.default_rng(0).normal(0, 9, first.shape).astype("f4")
    buffers = allocate_buffers(20, 30, 64)
    rms = register_images(first, second, IDENTITY.copy(), np.full(2, 0.02), 1, buffers)
    difference = np.subtract(*buffers.samples)[1:-1, 1:-1]
    design = buffers.terms[:-1].reshape(6, -1).T
    fitted = design @ np.linalg.lstsq(design, difference.ravel(), rcond=None)[0]
    residual = difference - fitted.reshape(difference.shape)
    np.testing.assert_allclose(buffers.terms[-1], residual, atol=1e-2)
    assert rms == pytest.approx(np.sqrt(np.mean(residual**2)), rel=1e-3)
    gradient = np.hypot(*np.gradient(buffers.samples.mean(axis=0)))[1:-1, 1:-1]
    expected = (abs(residual) / (1 + 0.1 * ndimage.maximum_filter(gradient, 5))).max()
    assert compute_peak_residual(buffers.terms) == pytest.approx(expected, 1e-2)
