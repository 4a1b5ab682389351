"""Pyramid histograms of oriented gradients (PHOG), on Canny edges."""

import numpy as np

from .._io.images import stretch_contrast
from .._kernels.edges import trace_edges
from .._utils.typing import FloatArray, IntArray
from .._utils.validation import check_flag, check_integer
from ._base import BaseDescriptor
from ._gradients import (
    MAX_ORIENTATIONS,
    compute_gradients,
    get_gaussian_taps,
    quantize_angles,
    smooth_image,
)
from ._pyramid import MAX_LEVELS, compute_pyramid_histograms, get_grid_size

# Hysteresis thresholds on the gradient magnitude, per pixel of an image in [0, 1].
THRESHOLDS = 0.0125, 0.025


def detect_canny_edges(image: FloatArray) -> tuple[IntArray, FloatArray, FloatArray]:
    """Return the edge pixels' flat indices, gradient magnitudes and angles."""
    smoothed = smooth_image(image, get_gaussian_taps(1))
    magnitudes, angles = compute_gradients(smoothed, polar=True)
    states, out = np.zeros(image.shape, np.uint8), np.empty(image.size, np.int64)
    edges = out[: trace_edges(magnitudes, angles, THRESHOLDS, states, out)]
    return edges, magnitudes.take(edges), angles.take(edges)


class PHOGTransformer(BaseDescriptor):
    """Pyramid histogram of oriented gradients (PHOG): edge orientations by cell.

    Each pixel on a Canny edge adds its gradient magnitude to one orientation, in its
    cell of each level. A row sums to 1; without edges, it is uniform. Columns are
    ordered by level, cell row, cell column and orientation. Read more in
    :doc:`/descriptors`.

    Parameters
    ----------
    n_bins : int, default=8
        Number of orientations.
    levels : int, default=3
        Levels of the pyramid, with 1, 4, 16, ... cells.
    signed : bool, default=True
        Whether bins span 360°, which separates the two edge polarities, or 180°.
    size : int, default=128
        Side length of the square to which each image is resized.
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
    HOGTransformer : All gradients, on a finer grid.

    References
    ----------
    A. Bosch, A. Zisserman and X. Munoz, "Representing shape with a spatial pyramid
    kernel", CIVR 2007.

    Examples
    --------
    >>> from skimage import data
    >>> from sklearn_ssgraph import PHOGTransformer
    >>> PHOGTransformer().fit_transform([data.coins()]).shape  # 21 cells of 8
    (1, 168)
    """

    _is_scale_invariant = True

    def __init__(
        self,
        n_bins: int = 8,
        *,
        levels: int = 3,
        signed: bool = True,
        size: int = 128,
        resize_mode: str = "stretch",
        image_shape: tuple[int, ...] | None = None,
        pixel_range: tuple[float, float] | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_bins = n_bins
        self.levels = levels
        self.signed = signed
        super().__init__(size, image_shape, pixel_range, n_jobs, verbose)
        self.resize_mode = resize_mode

    def _check_parameters(self) -> None:
        check_integer("n_bins", self.n_bins, 2, high=MAX_ORIENTATIONS)
        check_integer("levels", self.levels, high=MAX_LEVELS)
        check_flag("signed", self.signed)

    def _get_min_size(self) -> int:
        return max(get_grid_size(self.levels), 3)

    def _extract_batch(self, pixels: FloatArray) -> FloatArray:
        rows = []
        for image in stretch_contrast(pixels):
            edges, magnitudes, angles = detect_canny_edges(image)
            bins = quantize_angles(angles, self.n_bins, signed=self.signed)
            positions = (np.column_stack(np.divmod(edges, self.size)) + 0.5) / self.size
            sums = compute_pyramid_histograms(
                bins, positions, self.n_bins, self.levels, magnitudes
            )
            if not len(edges):
                sums = np.ones(sums.shape)
            rows.append(sums.ravel() / sums.sum())
        return np.array(rows)
