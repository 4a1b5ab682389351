"""Three-patch local binary patterns (TPLBP)."""

from collections.abc import Sequence

import numpy as np

from .._io.images import MAX_SIZE
from .._kernels import as_readonly
from .._kernels.histograms import add_cell_histograms, normalize_l2_hys
from .._kernels.patches import compute_tplbp_codes
from .._utils.typing import FloatArray, IntArray
from .._utils.validation import check_integer, check_real, to_value_list
from ._base import BaseDescriptor

MAX_PATCHES = 8
MAX_THRESHOLDS = 64


class TPLBPTransformer(BaseDescriptor):
    """Histograms of three-patch local binary patterns (TPLBP), which describe texture.

    Each pixel has a ring of patches around it. Bit i of its code is set if patch i
    differs more from the central patch than patch ``i + alpha`` does. Codes are counted
    in square cells, and each cell's histogram is L2-normalised, clipped at 0.2 and
    normalised again (L2-Hys). Columns are ordered by cell row, cell column and code.
    Read more in :doc:`/descriptors`.

    Parameters
    ----------
    size : int, default=102
        Side length of the square to which each image is resized.
    cell_size : int, default=17
        Side length of a cell, in pixels. Incomplete cells are ignored.
    radius : int, default=2
        Radius of the ring, in pixels.
    n_patches : int, default=8
        Patches on the ring, from 2 to 8. A histogram has ``2**n_patches`` bins.
    patch_size : int, default=3
        Side length of a patch, an odd number of pixels.
    alpha : int, default=5
        Offset along the ring between the two patches of a bit, below `n_patches`.
    tau : float or sequence of float, default=(10, 1000)
        Minimum difference between the two sums of squares that sets a bit, with the
        image's grey values spanning 0 to 255. With several values, a pixel has a code
        for each, and all are counted: a low one responds to low-contrast texture, and a
        high one to edges. Wolf et al. use 0.01.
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
    GistTransformer : A much shorter descriptor of layout.

    References
    ----------
    L. Wolf, T. Hassner and Y. Taigman, "Descriptor based methods in the wild", ECCV
    workshop on faces in real-life images, 2008.

    Examples
    --------
    >>> from skimage import data
    >>> from sklearn_ssgraph import TPLBPTransformer
    >>> tplbp = TPLBPTransformer(size=64, cell_size=32)
    >>> features = tplbp.fit_transform([data.brick(), data.grass(), data.gravel()])
    >>> features.shape  # 2 × 2 cells of 256 bins
    (3, 1024)
    """

    _is_scale_invariant = True

    def __init__(
        self,
        *,
        size: int = 102,
        cell_size: int = 17,
        radius: int = 2,
        n_patches: int = 8,
        patch_size: int = 3,
        alpha: int = 5,
        tau: float | Sequence[float] = (10, 1000),
        resize_mode: str = "stretch",
        image_shape: tuple[int, ...] | None = None,
        pixel_range: tuple[float, float] | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        super().__init__(size, image_shape, pixel_range, n_jobs, verbose)
        self.resize_mode = resize_mode
        self.cell_size = cell_size
        self.radius = radius
        self.n_patches = n_patches
        self.patch_size = patch_size
        self.alpha = alpha
        self.tau = tau

    def _check_parameters(self) -> None:
        for name in ("cell_size", "radius", "patch_size"):
            check_integer(name, getattr(self, name), high=MAX_SIZE)
        check_integer("n_patches", self.n_patches, 2, high=MAX_PATCHES)
        check_integer("alpha", self.alpha, high=self.n_patches - 1)
        taus = to_value_list("tau", self.tau)
        check_integer("len(tau)", len(taus), high=MAX_THRESHOLDS)
        for tau in taus:
            check_real("tau", tau, 0)
        if self.patch_size % 2 == 0:
            raise ValueError(
                f"patch_size={self.patch_size} must be odd, so that a patch has a "
                "central pixel."
            )

    def _get_border(self) -> int:
        """Return the width of the image border in which codes are 0."""
        return self.radius + self.patch_size - 1

    def _get_min_size(self) -> int:
        return max(self.cell_size, 2 * self._get_border() + 1)

    def _check_memory_limits(self) -> None:
        n_features = (self.size // self.cell_size) ** 2 * 2**self.n_patches
        self._check_limit(n_features, "features", "size", "cell_size", "n_patches")

    def _extract_batch(self, pixels: FloatArray) -> FloatArray:
        n_cells, n_bins = self.size // self.cell_size, 2**self.n_patches
        histograms = np.zeros((len(pixels), n_cells, n_cells, n_bins), np.float32)
        for codes, out in zip(self._compute_codes(pixels), histograms, strict=True):
            for plane in codes:
                add_cell_histograms(plane, None, self.cell_size, out)
        normalize_l2_hys(histograms.reshape(-1, n_bins), 0.0)
        return histograms.reshape(len(pixels), -1)

    def _compute_codes(self, pixels: FloatArray) -> IntArray:
        """Return the codes, of shape (n_images, n_thresholds, size, size)."""
        size, border = self.size, self._get_border()
        center_start = (border - self.patch_size // 2) * (size + 1)
        angles = np.linspace(-np.pi, np.pi, self.n_patches, endpoint=False)
        dy, dx = np.rint(self.radius * np.array([np.sin(angles), np.cos(angles)]))
        ring_starts = (center_start + dy * size + dx).astype(np.intp)
        # Scale the thresholds: scaling the pixels would round them and break ties.
        ranges = np.ptp(pixels, axis=(1, 2)).astype(np.float64)
        taus = np.array(self.tau, float)
        thresholds = np.outer((np.where(ranges > 0, ranges, 1) / 255) ** 2, taus)

        codes = np.zeros((*thresholds.shape, size, size), np.uint8)
        scratch = np.empty((2, size * size))
        ssds = np.empty((self.n_patches, size * size - 2 * border * (size + 1)))
        geometry = size, self.patch_size, center_start, ring_starts, self.alpha
        for i, image in enumerate(as_readonly(pixels.reshape(len(pixels), -1))):
            out = codes[i].reshape(-1, size * size)
            compute_tplbp_codes(image, *geometry, thresholds[i], scratch, ssds, out)
        codes[..., :border] = codes[..., -border:] = 0
        return codes
