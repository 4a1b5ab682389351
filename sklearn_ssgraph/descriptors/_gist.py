"""Gist: mean Gabor energies on a grid, by subsampling in the frequency domain.

A filter is narrow-band, so the magnitude of its response varies slowly, and its mean
over a cell can be interpolated from a coarse grid. Aliasing the filtered spectrum into
an m × m array and inverting it gives the exact response at m × m evenly spaced points.
"""

from functools import lru_cache
from math import ceil

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from .._io.images import stretch_contrast
from .._kernels.gabor import add_matrix_product, add_weighted_runs, compute_magnitudes
from .._utils.typing import FloatArray, IntArray
from ._base import BaseDescriptor

N_ORIENTATIONS = 8
N_CELLS = 4  # Along each axis.
PADDING = 32
PREFILTER_PADDING = 5
# Pixels between samples, from the finest scale to the coarsest.
STRIDES = (1.6, 3, 4.8, 8)
# Smaller gains are treated as zero.
MIN_GAIN = 1e-4


def _get_frequencies(n: int) -> IntArray:
    """Return the signed index of each term of an FFT of length `n`."""
    return fft.ifftshift(np.arange(n) - n // 2)


def _compute_transfer_functions(n: int, scale: int) -> FloatArray:
    """Return the gains of one scale's filters, of shape (N_ORIENTATIONS, n, n)."""
    fy, fx = np.meshgrid(_get_frequencies(n), _get_frequencies(n), indexing="ij")
    radial = np.hypot(fy, fx) / (n * 0.3 / 1.85**scale) - 1
    rotations = np.pi * np.arange(N_ORIENTATIONS)[:, None, None] / N_ORIENTATIONS
    angular = (np.arctan2(fy, fx) + rotations + np.pi) % (2 * np.pi) - np.pi
    return np.exp(-3.5 * radial**2 - 2 * np.pi * angular**2)


def _compute_pooling_weights(size: int, m: int) -> FloatArray:
    """Return each sample's weight in the mean of each cell, of shape (N_CELLS, m).

    The weights interpolate the samples to every pixel, by cubic convolution.
    """
    pixels = (PADDING + np.arange(size)) * m / (size + 2 * PADDING)
    t = np.abs(pixels[:, None] - np.arange(m))
    inner, outer = (1.5 * t - 2.5) * t**2 + 1, -0.5 * (t - 1) * (t - 2) ** 2
    weights = np.select([t < 1, t < 2], [inner, outer])
    cells = np.split(weights, np.arange(1, N_CELLS) * size // N_CELLS)
    return np.array([cell.mean(axis=0) for cell in cells])


class _GaborBank:
    """The filters of one scale, for images of one size."""

    def __init__(self, size: int, scale: int) -> None:
        n = size + 2 * PADDING
        stride = min(STRIDES[scale], max(size // (4 * N_CELLS), 1))
        # The number of samples along each axis of the padded image.
        self.m = m = n if stride == 1 else fft.next_fast_len(ceil(n / stride))
        gains = _compute_transfer_functions(n, scale)
        orientation, y, x = passband = np.nonzero(gains > MIN_GAIN)
        aliased = _get_frequencies(n) % m
        pairs = np.c_[y * n + x, (orientation * m + aliased[y]) * m + aliased[x]]
        starts = np.flatnonzero(np.r_[True, (np.diff(pairs, axis=0) != 1).any(axis=1)])
        # The input of `add_weighted_runs`, for interleaved real and imaginary parts.
        self.runs = 2 * np.c_[pairs[starts], np.diff(starts, append=len(pairs))]
        self.gains = (gains[passband] / n**2).astype(np.float32).repeat(2)
        weights = _compute_pooling_weights(size, m)
        first, last = np.flatnonzero(weights.any(axis=0))[[0, -1]]
        self.support = slice(first, last + 1)  # The samples with a non-zero weight.
        self.weights = weights[:, self.support].astype(np.float32)

    def compute_energies(self, spectrum: NDArray[np.complex64]) -> FloatArray:
        """Return the mean magnitude by orientation, cell column and cell row."""
        aliased = np.zeros((N_ORIENTATIONS, self.m, self.m), np.complex64)
        source, target = (a.reshape(-1).view(np.float32) for a in (spectrum, aliased))
        add_weighted_runs(source, self.runs, self.gains, target)
        rows = fft.ifft(aliased, axis=1, norm="forward", overwrite_x=True)
        response = fft.ifft(rows[:, self.support], axis=2, norm="forward")
        interleaved = response.reshape(-1, self.m).view(np.float32)
        n = self.weights.shape[1]
        magnitudes = np.empty((N_ORIENTATIONS, n, n), np.float32)
        compute_magnitudes(interleaved, self.support.start, magnitudes.reshape(-1, n))
        means = self.weights @ magnitudes @ self.weights.T
        return np.maximum(means, 0).transpose(0, 2, 1)


class _GistFilters:
    """The precomputed prefilter and Gabor filters for images of one size."""

    def __init__(self, size: int) -> None:
        pixels, pad = np.arange(size), PREFILTER_PADDING
        self.prefilter_indices = np.pad(pixels, (pad, pad + size % 2), "symmetric")
        self.gabor_indices = np.pad(pad + pixels, PADDING, "symmetric")
        self.banks = [_GaborBank(size, scale) for scale in range(len(STRIDES))]
        # A truncated Hartley basis B, so that B.T @ B is the 1-D low-pass filter.
        n = len(self.prefilter_indices)
        gains = 0.5 ** ((_get_frequencies(n) / 4) ** 2)
        passband = np.flatnonzero(gains > 1e-6)
        phases = 2 * np.pi * np.outer(passband, np.arange(n)) / n
        hartley = np.cos(phases) + np.sin(phases)
        self.basis = (np.sqrt(gains[passband, None] / n) * hartley).astype(np.float32)
        self.transposed = self.basis.T.copy()

    def apply_lowpass(self, image: FloatArray) -> FloatArray:
        coefficients = _matmul(_matmul(self.basis, image), self.transposed)
        return _matmul(self.transposed, _matmul(coefficients, self.basis))

    def compute_gist(self, image: FloatArray) -> FloatArray:
        log_image = _take_square(np.log(255 * image + 1), self.prefilter_indices)
        highpass = log_image - self.apply_lowpass(log_image)
        highpass /= 0.2 + np.sqrt(np.abs(self.apply_lowpass(highpass * highpass)))
        spectrum = fft.fft2(_take_square(highpass, self.gabor_indices))
        return np.ravel([bank.compute_energies(spectrum) for bank in self.banks])


def _matmul(a: FloatArray, b: FloatArray) -> FloatArray:
    out = np.zeros((len(a), b.shape[1]), np.float32)
    add_matrix_product(a, b, out)
    return out


def _take_square(image: FloatArray, indices: IntArray) -> FloatArray:
    return image.take(indices, axis=1).take(indices, axis=0)


_get_filters = lru_cache(maxsize=4)(_GistFilters)


class GistTransformer(BaseDescriptor):
    """The Gist descriptor of an image's spatial layout: 512 Gabor energies.

    The greyscale image is normalised for local contrast and filtered at 4 scales and 8
    orientations. The magnitude of each response is averaged over a 4 × 4 grid. Columns
    are ordered by scale, finest first, then orientation, cell column and cell row.
    Read more in :doc:`/descriptors`.

    Parameters
    ----------
    size : int, default=128
        Side length (at least 4) of the square to which images are resized.
    resize_mode : {"stretch", "pad", "crop"}, default="stretch"
        How an image becomes square: by scaling each axis separately, by padding with
        the median of its border, or by a centre crop.
    image_shape : tuple of int, default=None
        Shape of one image, if `X` holds flattened images as rows.
    pixel_range : tuple of (float, float), default=None
        Pixel values of black and white. By default `fit` learns them
        for images that are not 8-bit.
    n_jobs : int, default=None
        Number of threads. By default all usable cores, or one in a joblib worker.
    verbose : bool, default=False
        Whether to show progress bars.

    Attributes
    ----------
    pixel_range_ : tuple of (float, float) or None
        `pixel_range`, or the range that `fit` learned; None for 8-bit images.

    See Also
    --------
    TPLBPTransformer : Local texture on a grid.
    DenseSIFTBoF : Counts of visual words.

    References
    ----------
    A. Oliva and A. Torralba, "Modeling the shape of the scene: a holistic
    representation of the spatial envelope", IJCV 2001.

    Examples
    --------
    Vertical stripes excite the first orientation, and horizontal ones the fifth.

    >>> import numpy as np
    >>> from sklearn_ssgraph import GistTransformer
    >>> stripes = np.tile(0.5 + 0.5 * np.sin(np.arange(128)), (128, 1))
    >>> features = GistTransformer().fit_transform([stripes, stripes.T])
    >>> features.shape
    (2, 512)
    >>> features.reshape(2, 4, 8, 16).sum(axis=(1, 3)).argmax(axis=1)
    array([0, 4])
    """

    _is_scale_invariant = True

    def __init__(
        self,
        *,
        size: int = 128,
        resize_mode: str = "stretch",
        image_shape: tuple[int, ...] | None = None,
        pixel_range: tuple[float, float] | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        super().__init__(size, image_shape, pixel_range, n_jobs, verbose)
        self.resize_mode = resize_mode

    def _get_min_size(self) -> int:
        return N_CELLS

    def _extract_batch(self, pixels: FloatArray) -> FloatArray:
        compute_gist = _get_filters(self.size).compute_gist
        return np.array([compute_gist(image) for image in stretch_contrast(pixels)])
