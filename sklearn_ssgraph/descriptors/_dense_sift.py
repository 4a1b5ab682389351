"""A bag of dense SIFT features."""

from collections.abc import Sequence

import numpy as np

from .._io.images import MAX_SIZE, stretch_contrast
from .._utils.typing import FloatArray, Seed
from .._utils.validation import check_integer, to_value_list
from ._bag import BaseBoF
from ._extraction import LocalFeatures
from ._pyramid import get_grid_size
from ._sift import SIFTGrid, get_sift_span


class DenseSIFTBoF(BaseBoF):
    """Bag of features (BoF): a histogram of visual words from dense SIFT.

    SIFT descriptors are computed on a regular grid. `fit` clusters a sample of them
    into words by k-means; `transform` counts each image's nearest words, over the whole
    image and, with `levels` above 1, in the cells of a spatial pyramid. Each row sums
    to 1. Columns are ordered by level, cell row, cell column and word. Read more in
    :doc:`/descriptors`.

    Parameters
    ----------
    n_words : int, default=200
        Size of the vocabulary. Above 1,000, the output is sparse. If the training
        images have fewer distinct descriptors, some columns stay zero.
    levels : int, default=1
        Levels of the pyramid, with 1, 4, 16, ... cells. 1 gives a global histogram.
    size : int, default=160
        Side length of the square to which each image is resized.
    step : int, default=4
        Pixels between neighbouring descriptors.
    bin_size : int or sequence of int, default=(4, 8)
        Side length of each of a descriptor's 4 × 4 spatial bins, in pixels. With
        several values, the descriptors of all sizes share one vocabulary.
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
    random_state : int, Generator or None, default=0
        Seed for the training sample and for k-means.

    Attributes
    ----------
    vocabulary_ : ndarray of shape (n_words, 128), dtype=uint8
        The visual words, on a scale where descriptors have norm 512.
    pixel_range_ : tuple of (float, float) or None
        `pixel_range`, or the range that `fit` learned; None for 8-bit images.

    See Also
    --------
    GistTransformer : A descriptor that needs no fitting.

    References
    ----------
    D. Lowe, "Distinctive image features from scale-invariant keypoints", IJCV 2004.

    S. Lazebnik, C. Schmid and J. Ponce, "Beyond bags of features: spatial pyramid
    matching for recognizing natural scene categories", CVPR 2006.

    Examples
    --------
    >>> from skimage import data
    >>> from sklearn_ssgraph import DenseSIFTBoF
    >>> images = [data.brick(), data.grass(), data.gravel()]
    >>> features = DenseSIFTBoF(n_words=20, levels=2).fit_transform(images)
    >>> features.shape  # 1 + 4 cells of 20 words
    (3, 100)
    >>> features.sum(axis=1).round(3)
    array([1., 1., 1.], dtype=float32)
    """

    _is_scale_invariant = True

    def __init__(
        self,
        n_words: int = 200,
        *,
        levels: int = 1,
        size: int = 160,
        step: int = 4,
        bin_size: int | Sequence[int] = (4, 8),
        resize_mode: str = "stretch",
        image_shape: tuple[int, ...] | None = None,
        pixel_range: tuple[float, float] | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
        random_state: Seed = 0,
    ) -> None:
        self.n_words = n_words
        self.levels = levels
        super().__init__(size, image_shape, pixel_range, n_jobs, verbose)
        self.resize_mode = resize_mode
        self.step = step
        self.bin_size = bin_size
        self.random_state = random_state

    def _get_bin_sizes(self) -> list[int]:
        return to_value_list("bin_size", self.bin_size)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_integer("step", self.step, high=MAX_SIZE)
        for bin_size in self._get_bin_sizes():
            check_integer("bin_size", bin_size, high=MAX_SIZE // 4)

    def _get_min_size(self) -> int:
        max_span = get_sift_span(max(self._get_bin_sizes()))
        return max(max_span, get_grid_size(self.levels))

    def _check_memory_limits(self) -> None:
        super()._check_memory_limits()
        count = self._estimate_descriptor_count()
        self._check_limit(count, "local descriptors", "size", "step", "bin_size")

    def _estimate_descriptor_count(self) -> int:
        spans = map(get_sift_span, self._get_bin_sizes())
        return sum(((self.size - span) // self.step + 1) ** 2 for span in spans)

    def _extract_batch(self, pixels: FloatArray) -> list[LocalFeatures]:
        shape = self.size, self.size
        grids = [SIFTGrid(shape, self.step, size) for size in self._get_bin_sizes()]
        keypoints = np.concatenate([grid.keypoints for grid in grids])
        return [
            (keypoints, np.vstack([grid.compute_descriptors(image) for grid in grids]))
            for image in stretch_contrast(pixels)
        ]
