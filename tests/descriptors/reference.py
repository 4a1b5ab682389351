"""Reference implementations of the descriptors, in plain NumPy and unoptimised."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, ndimage


def stretch_contrast(image):
    span = np.ptp(image)
    return (image - image.min()) / (span if span else 1)


def normalize_l2_hys(vector):
    if not vector.any():
        return vector
    clipped = np.minimum(vector / np.linalg.norm(vector), 0.2)
    return clipped / np.linalg.norm(clipped)


def _compute_polar_frequencies(n):
    fx, fy = np.meshgrid(fft.fftfreq(n, 1 / n), fft.fftfreq(n, 1 / n))
    return np.hypot(fx, fy), np.arctan2(fy, fx)


@cache
def _build_lowpass(n, dtype):
    radius, _ = _compute_polar_frequencies(n)
    return np.exp(-(radius**2) / (4 / np.sqrt(np.log(2))) ** 2).astype(dtype)


@cache
def _build_gabor_bank(n, dtype):
    radius, angle = _compute_polar_frequencies(n)
    bank = []
    for scale in range(4):
        for orientation in range(8):
            radial = radius / (n * 0.3 / 1.85**scale) - 1
            angular = np.angle(np.exp(1j * (angle + np.pi * orientation / 8)))
            gains = np.exp(-3.5 * radial**2 - 2 * np.pi * angular**2)
            # Denormal numbers would slow the FFTs down without affecting the result.
            bank.append(np.where(gains < 1e-20, 0, gains).astype(dtype))
    return bank


def compute_gist(image):
    """Gist of a square greyscale image by full-size FFTs, in the image's precision."""
    size = len(image)
    log_image = np.pad(
        np.log1p(255 * stretch_contrast(image)), (5, 5 + size % 2), "symmetric"
    )
    lowpass = _build_lowpass(len(log_image), image.dtype)[:, : len(log_image) // 2 + 1]
    highpass = log_image - fft.irfft2(fft.rfft2(log_image) * lowpass)
    contrast = np.sqrt(np.abs(fft.irfft2(fft.rfft2(highpass**2) * lowpass)))
    whitened = (highpass / (0.2 + contrast))[5 : 5 + size, 5 : 5 + size]

    spectrum = fft.fft2(np.pad(whitened, 32, "symmetric"))
    edges = np.arange(5) * size // 4
    areas = np.outer(np.diff(edges), np.diff(edges))
    energies = []
    for gains in _build_gabor_bank(len(spectrum), image.dtype):
        response = fft.ifft2(spectrum * gains, overwrite_x=True)
        magnitude = np.abs(response[32:-32, 32:-32])
        columns = np.add.reduceat(magnitude, edges[:-1], axis=1)
        energies.append((np.add.reduceat(columns, edges[:-1]) / areas).T)
    return np.ravel(energies).astype(image.dtype)


def compute_tplbp(image, cell_size, radius, n_patches, patch_size, alpha, tau):
    """Three-patch LBP histograms of a square greyscale image."""
    gray = 255 * stretch_contrast(image.astype(float))
    distances = []
    for i in range(n_patches):
        angle = -np.pi + 2 * np.pi * i / n_patches
        shift = round(radius * np.sin(angle)), round(radius * np.cos(angle))
        squares = (np.roll(gray, np.negative(shift), axis=(0, 1)) - gray) ** 2
        distances.append(ndimage.correlate(squares, np.ones((patch_size, patch_size))))
    border = radius + 2 * (patch_size // 2)
    corners = range(0, len(image) - cell_size + 1, cell_size)
    counts = np.zeros((len(corners) ** 2, 2**n_patches))
    for threshold in np.atleast_1d(tau):
        codes = sum(
            2**i * (distances[i] - distances[(i + alpha) % n_patches] >= threshold)
            for i in range(n_patches)
        )
        codes = np.pad(codes[border:-border, border:-border], border)
        cells = [
            codes[y : y + cell_size, x : x + cell_size]
            for y in corners
            for x in corners
        ]
        counts += [np.bincount(c.ravel(), minlength=2**n_patches) for c in cells]
    return np.concatenate([normalize_l2_hys(count) for count in counts])


def smooth_for_sift(image, bin_size):
    sigma = bin_size / 6
    radius = int(np.ceil(4 * sigma))
    return ndimage.gaussian_filter(image, sigma, mode="nearest", radius=radius)


def compute_dense_sift(image, step, bin_size):
    """Keypoints as (y, x), and flat-window SIFT descriptors of unit norm."""
    b = bin_size
    dy, dx = np.gradient(smooth_for_sift(image.astype(float), b))
    octant = np.arctan2(dy, dx)[..., None] * 4 / np.pi
    distances = np.abs((octant - np.arange(8) + 4) % 8 - 4)
    planes = np.hypot(dx, dy)[..., None] * np.maximum(1 - distances, 0)
    t = np.arange(1 - b, b)
    for axis in (0, 1):
        planes = ndimage.correlate1d(planes, 1 - np.abs(t) / b, axis, mode="nearest")
    means = [
        np.exp(-0.5 * ((t + b * (j - 1.5)) / (2 * b)) ** 2).mean() for j in range(4)
    ]
    keypoints, descriptors = [], []
    for y in range(0, image.shape[0] - 3 * b, step):
        for x in range(0, image.shape[1] - 3 * b, step):
            bins = planes[y : y + 3 * b + 1 : b, x : x + 3 * b + 1 : b]
            raw = (bins * np.outer(means, means)[..., None]).ravel()
            has_contrast = raw.sum() / (3 * b + 1) ** 2 >= 0.005
            keypoints.append((y + 1.5 * b, x + 1.5 * b))
            descriptors.append(normalize_l2_hys(raw * has_contrast))
    return np.array(keypoints), np.array(descriptors)


def compute_pyramid(words, keypoints, size, n_words, levels):
    """Weighted word counts by level, cell row, cell column and word."""
    max_level, parts = levels - 1, []
    for level in range(levels):
        edges = np.linspace(0, size, 2**level + 1)
        counts, _ = np.histogramdd(
            np.c_[keypoints, words], (edges, edges, np.arange(n_words + 1))
        )
        weight = 2.0**-max_level if level == 0 else 2.0 ** (level - max_level - 1)
        parts.append(weight * counts.ravel() / max(len(words), 1))
    return np.concatenate(parts)


def compute_phog(image, n_bins=8, levels=3, period=2 * np.pi):
    """The edges of a square greyscale image, and the pyramid of their orientations."""
    dy, dx = np.gradient(
        ndimage.gaussian_filter(stretch_contrast(image), 1, mode="nearest")
    )
    magnitude, angle = np.hypot(dx, dy), np.arctan2(dy, dx)
    sector, ridges = np.rint(angle * 4 / np.pi) % 4, np.zeros(image.shape, bool)
    for i, shift in enumerate([(0, 1), (1, 1), (1, 0), (1, -1)]):
        before = np.roll(magnitude, shift, (0, 1))
        after = np.roll(magnitude, np.negative(shift), (0, 1))
        ridges |= (sector == i) & (magnitude > before) & (magnitude >= after)
    ridges = np.pad(ridges[1:-1, 1:-1], 1)
    components, _ = ndimage.label(ridges & (magnitude >= 0.0125), np.ones((3, 3)))
    edges = np.isin(components, components[ridges & (magnitude >= 0.025)])
    samples = np.c_[np.argwhere(edges) + 0.5, angle[edges] % period]
    ranges = (0, len(image)), (0, len(image)), (0, period)
    sums = [
        np.histogramdd(
            samples, (n_cells, n_cells, n_bins), ranges, weights=magnitude[edges]
        )[0]
        for n_cells in 2 ** np.arange(levels)
    ]
    row = np.concatenate([level.ravel() for level in sums])
    return edges, row / row.sum()


def compute_color_histogram(image):
    """The fraction of each of 512 colours among 8-bit RGB pixels."""
    red, green, blue = (image // 32).reshape(-1, 3).T.astype(int)
    return np.bincount(64 * red + 8 * green + blue, minlength=512) / len(red)


def compute_self_similarities(image, radius, step, variance):
    """The informative points of a greyscale image in [0, 1], and their descriptors."""
    dy, dx = np.mgrid[-radius : radius + 1, -radius : radius + 1]
    ring_edges = radius * (3 ** (np.arange(4) / 3) - 1) / 2
    ring = np.digitize(np.hypot(dy, dx).round(6), ring_edges.round(6), right=True) - 1
    angle = np.degrees(np.arctan2(dy, dx)).round(6) % 360 // 30
    masks = [(ring == r) & (angle == a) for r in range(3) for a in range(12)]
    patches = sliding_window_view(255 * image, (5, 5))
    points, descriptors = [], []
    for y in range(radius, len(patches) - radius, step):
        for x in range(radius, len(patches) - radius, step):
            neighborhood = patches[
                y - radius : y + radius + 1, x - radius : x + radius + 1
            ]
            similarities = np.exp(
                -((neighborhood - patches[y, x]) ** 2).sum((2, 3)) / variance
            )
            max_similarities = np.array([similarities[mask].max() for mask in masks])
            if max_similarities.max() >= 0.3 and max_similarities.min() <= 0.7:
                points.append((y + 2, x + 2))
                descriptors.append(stretch_contrast(max_similarities))
    return np.array(points), np.array(descriptors)


def compute_patch_sift(patch):
    """SIFT of a 41 × 41 patch, of unit norm."""
    dy, dx = np.gradient(patch.astype(float))
    y, x = np.mgrid[-20:21, -20:21]
    weights = np.hypot(dx, dy) * np.exp(-(x**2 + y**2) / 360) * (x**2 + y**2 < 400)
    distances = np.abs(
        (np.arctan2(dy, dx)[..., None] * 4 / np.pi - np.arange(8) + 4) % 8 - 4
    )
    bin_weights = np.maximum(1 - np.abs(np.arange(41) - np.c_[[8, 16, 24, 32]]) / 8, 0)
    votes = weights[..., None] * np.maximum(1 - distances, 0)
    return normalize_l2_hys(
        np.einsum("iy,jx,yxo->ijo", bin_weights, bin_weights, votes).ravel()
    )


def compute_upright_surf(image, x, y, scale):
    """SURF at a point far from the image border, of unit norm."""
    radius, sums = max(round(scale), 1), np.zeros((4, 4, 4))
    for i, j, v, u in np.ndindex(4, 4, 9, 9):
        row = int(y + scale * (5 * (i - 1.5) + v - 4) + 1)
        column = int(x + scale * (5 * (j - 1.5) + u - 4) + 1)
        top, left = row - radius, column - radius
        box = image[top : top + 2 * radius, left : left + 2 * radius].astype(float)
        dx = (box[:, radius:] - box[:, :radius]).sum()
        dy = (box[radius:] - box[:radius]).sum()
        local_exponent = ((u - 4) ** 2 + (v - 4) ** 2) / 2.5**2
        global_exponent = ((i - 1.5) ** 2 + (j - 1.5) ** 2) / 1.5**2
        weight = np.exp(-(local_exponent + global_exponent) / 2)
        sums[i, j] += weight * np.array([dx, dy, abs(dx), abs(dy)])
    return sums.ravel() / np.linalg.norm(sums)
