"""Histograms of oriented gradients (HOG)."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .._io.images import MAX_SIZE
from .._kernels.histograms import add_cell_histograms, normalize_l2_hys
from .._utils.typing import FloatArray
from .._utils.validation import check_integer
from ._base import BaseDescriptor
from ._gradients import MAX_ORIENTATIONS, compute_gradients, quantize_angles

# Added to a block's squared norm, so that normalisation does not amplify round-off.
_EPSILON = 1e-10 / 4


class HOGTransformer(BaseDescriptor):
    """Histograms of oriented gradients (HOG) on a grid of cells, which describe shape.

    Each pixel adds its gradient magnitude to one of `n_bins` orientations, over 180°,
    in its cell. Overlapping blocks of cells are L2-normalised, clipped at 0.2 and
    normalised again (L2-Hys). The columns are those of :func:`skimage.feature.hog` on
    the greyscale image. Read more in :doc:`/descriptors`.

    Parameters
    ----------
    size : int, default=128
        Side length of the square to which each image is resized.
    cell_size : int, default=8
        Side length of a cell, in pixels. Incomplete cells are ignored.
    block_size : int, default=2
        Side length of a block, in cells.
    n_bins : int, default=9
        Number of orientations.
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
    PHOGTransformer : Orientations of edges only, in a pyramid.

    References
    ----------
    N. Dalal and B. Triggs, "Histograms of oriented gradients for human detection",
    CVPR 2005.

    Examples
    --------
    >>> from skimage import data
    >>> from sklearn_ssgraph import HOGTransformer
    >>> HOGTransformer().fit_transform([data.coins()]).shape  # 15 × 15 blocks of 36
    (1, 8100)
    """

    _is_scale_invariant = True

    def __init__(
        self,
        *,
        size: int = 128,
        cell_size: int = 8,
        block_size: int = 2,
        n_bins: int = 9,
        resize_mode: str = "stretch",
        image_shape: tuple[int, ...] | None = None,
        pixel_range: tuple[float, float] | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        super().__init__(size, image_shape, pixel_range, n_jobs, verbose)
        self.resize_mode = resize_mode
        self.cell_size = cell_size
        self.block_size = block_size
        self.n_bins = n_bins

    def _check_parameters(self) -> None:
        check_integer("cell_size", self.cell_size, high=MAX_SIZE)
        check_integer("block_size", self.block_size, high=MAX_SIZE)
        check_integer("n_bins", self.n_bins, 2, high=MAX_ORIENTATIONS)

    def _get_min_size(self) -> int:
        return max(self.cell_size * self.block_size, 3)

    def _check_memory_limits(self) -> None:
        n_blocks = self.size // self.cell_size - self.block_size + 1
        n_features = (n_blocks * self.block_size) ** 2 * self.n_bins
        names = "size", "cell_size", "block_size", "n_bins"
        self._check_limit(n_features, "features", *names)

    def _extract_batch(self, pixels: FloatArray) -> FloatArray:
        n_cells = self.size // self.cell_size
        cells = np.zeros((len(pixels), n_cells, n_cells, self.n_bins), np.float32)
        for image, out in zip(pixels, cells, strict=True):
            magnitudes, angles = compute_gradients(image, polar=True, zero_border=True)
            bins = quantize_angles(angles, self.n_bins, signed=False)
            add_cell_histograms(bins, magnitudes, self.cell_size, out)
        windows = sliding_window_view(cells, (self.block_size,) * 2, axis=(1, 2))
        blocks = np.moveaxis(windows, 3, -1).copy()
        rows = blocks.reshape(-1, self.block_size**2 * self.n_bins)
        normalize_l2_hys(rows, _EPSILON * self.cell_size**4)
        return blocks.reshape(len(pixels), -1)
