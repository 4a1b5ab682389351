"""Joint RGB colour histograms."""

from math import ceil, sqrt

import numpy as np

from .._io.images import ImageCollection
from .._kernels import as_readonly
from .._kernels.histograms import count_colors
from .._utils.typing import FloatArray, IntArray
from .._utils.validation import check_integer, check_real
from ._base import BaseDescriptor
from ._pyramid import MAX_LEVELS, compute_cell_weights, get_grid_size, pool_levels

MAX_BINS = 32
# A larger image is subsampled on a regular grid.
MAX_PIXELS = 2**20
# A large JPEG is decoded at a reduced scale, down to this side length.
READ_SIZE = 128


class ColorHistogram(BaseDescriptor):
    """The joint RGB histogram of an image: the fraction of pixels in each colour bin.

    The image is not resized, cropped or contrast-normalised. Columns are ordered by
    level, cell row, cell column, red, green and blue. Read more in :doc:`/descriptors`.

    Parameters
    ----------
    n_bins : int, default=8
        Equal-width bins per channel, at most 32. A histogram has ``n_bins**3`` bins.
    levels : int, default=1
        Levels of the spatial pyramid, with 1, 4, 16, ... cells.
    power : float, default=0.5
        Exponent applied to each fraction before the row is L1-normalised. The square
        root stops a large background from dominating; 1 leaves the fractions unchanged.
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

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_ssgraph import ColorHistogram
    >>> flag = np.array([[[0, 0, 255], [255, 255, 255]] * 2], np.uint8)
    >>> ColorHistogram(2).fit_transform([flag])
    array([[0. , 0.5, 0. , 0. , 0. , 0. , 0. , 0.5]], dtype=float32)
    """

    def __init__(
        self,
        n_bins: int = 8,
        *,
        levels: int = 1,
        power: float = 0.5,
        image_shape: tuple[int, ...] | None = None,
        pixel_range: tuple[float, float] | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_bins = n_bins
        self.levels = levels
        self.power = power
        self.image_shape = image_shape
        self.pixel_range = pixel_range
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _check_parameters(self) -> None:
        check_integer("n_bins", self.n_bins, high=MAX_BINS)
        check_integer("levels", self.levels, high=MAX_LEVELS)
        check_real("power", self.power, 0, 4)

    def _check_size(self) -> None:
        """Do nothing, since images are not resized."""

    def _check_memory_limits(self) -> None:
        n_features = self.n_bins**3 * len(compute_cell_weights(self.levels))
        self._check_limit(n_features, "features", "n_bins", "levels")

    def _get_read_size(self) -> int:
        return READ_SIZE

    def _read_batch(self, images: ImageCollection) -> IntArray:
        """Count the colours in each cell of the finest level."""
        n_cells = get_grid_size(self.levels)
        counts = np.zeros((len(images), n_cells, n_cells, self.n_bins**3), np.int32)
        partial_counts = np.zeros((3, n_cells, self.n_bins**3), np.int32)
        for i, (pixels, max_value) in enumerate(images.read(READ_SIZE)):
            stride = ceil(sqrt(pixels.shape[0] * pixels.shape[1] / MAX_PIXELS))
            pixels = pixels[::stride, ::stride]
            if max_value == 1:
                pixels = np.minimum(256 * pixels, 255).astype(np.uint8)
            if pixels.shape[2] == 1:
                pixels = pixels.repeat(3, axis=2)
            rows = as_readonly(np.ascontiguousarray(pixels).reshape(len(pixels), -1))
            bins = np.empty(pixels.shape[1], np.uint16)
            count_colors(rows, self.n_bins, bins, partial_counts, counts[i])
        return counts

    def _extract_batch(self, pixels: IntArray) -> FloatArray:
        counts = pool_levels(pixels) * compute_cell_weights(self.levels)
        rows = counts.reshape(len(counts), -1).astype(np.float32) ** float(self.power)
        return rows / rows.sum(axis=1, keepdims=True)
