"""Colour histograms of a scene and of its foreground, which no viewpoint changes."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ..._io.images import ImageCollection, Thumbnail, stretch_contrast
from ..._utils.typing import FloatArray

SIDE, N_BINS = 48, 16
# On coordinates from -1 to 1: the start of the border, and the centre's Gaussian.
BORDER_START, CENTER_SIGMA = 0.85, 0.5
# A colour is foreground if it is this many times as frequent in the centre.
FOREGROUND_RATIO = 10


def compute_color_histograms(images: ImageCollection) -> FloatArray:
    """Return the roots of the foreground's and the scene's histogram, (n, 2, bins).

    One minus the dot product of two such rows is their squared Hellinger distance.
    """
    thumbnails = images.read_thumbnails(SIDE)
    return np.array(list(map(_compute_histograms, thumbnails)), np.float16)


def _compute_histograms(thumbnail: Thumbnail) -> FloatArray:
    planes = thumbnail.planes
    if thumbnail.is_deep and not 0.25 <= planes.max() <= 1:
        planes = stretch_contrast(planes[None])[0]
    red, green, blue = 255 * np.broadcast_to(planes, (3, *planes.shape[1:])).clip(0, 1)
    # Intensity and opponent chromaticities. The offset damps the noise of dark pixels.
    total = red + green + blue
    colors = (
        total / 3,
        128 + 330 * (red - green) / (total + 30),
        128 + 170 * (red + green - 2 * blue) / (total + 30),
    )
    coordinates = tuple((np.array(colors) * N_BINS / 256).astype(int))
    bins = np.ravel_multi_index(coordinates, (N_BINS,) * 3, mode="clip").ravel()

    def count_colors(weights: FloatArray) -> FloatArray:
        return np.bincount(bins, weights.ravel(), N_BINS**3) / weights.sum()

    y, x = np.meshgrid(*(np.linspace(-1, 1, n) for n in red.shape), indexing="ij")
    center = count_colors(np.exp(-(y**2 + x**2) / (2 * CENTER_SIGMA**2)))
    border = count_colors(1.0 * (np.maximum(abs(y), abs(x)) > BORDER_START))
    # Histogram back-projection discounts the background.
    inside, outside = _smooth_histogram(center, 1), _smooth_histogram(border, 1)
    odds = inside / (inside + FOREGROUND_RATIO * outside + 1e-9)
    foreground, scene = center * odds**2, count_colors(np.ones(red.shape))
    histograms = np.array([_smooth_histogram(h, 0.5) for h in (foreground, scene)])
    return np.sqrt(histograms / histograms.sum(axis=1, keepdims=True))


def _smooth_histogram(histogram: FloatArray, sigma: float) -> FloatArray:
    kernel = gaussian_filter1d(np.eye(N_BINS), sigma)
    planes = kernel @ histogram.reshape((N_BINS,) * 3) @ kernel
    return (kernel @ planes.reshape(N_BINS, -1)).ravel()
