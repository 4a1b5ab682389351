"""A bag of local self-similarity descriptors."""

from functools import lru_cache

import numpy as np

from .._io.images import MAX_SIZE, stretch_contrast
from .._kernels import as_readonly
from .._kernels.patches import compute_min_ssds
from .._utils.typing import FloatArray, IntArray, Seed
from .._utils.validation import check_integer, check_real
from ._bag import BaseBoF
from ._extraction import LocalFeatures

PATCH_SIZE = 5
N_ANGLES = 12
N_RINGS = 3
N_BINS = N_ANGLES * N_RINGS
# The distance kernel compares eight bytes at a time.
N_PADDED_BINS = -(-N_BINS // 8) * 8
# A point is uninformative if all of its bins are below the first or above the second.
SALIENCY_THRESHOLD = 0.3
HOMOGENEITY_THRESHOLD = 0.7
# The minimum radius at which every bin contains an offset.
MIN_RADIUS = 11
MAX_RADIUS = 100


@lru_cache(maxsize=8)
def _get_offsets(radius: int) -> IntArray:
    """Return (dy, dx, log-polar bin) for each offset within `radius`, ring-major."""
    dy, dx = np.mgrid[-radius : radius + 1, -radius : radius + 1].reshape(2, -1)
    powers = N_RINGS ** (np.arange(1, N_RINGS + 1) / N_RINGS)
    lengths = np.hypot(dy, dx)
    rings = np.searchsorted(radius * (powers - 1) / (N_RINGS - 1) + 1e-9, lengths)
    angles = np.floor(np.arctan2(dy, dx) / (2 * np.pi) * N_ANGLES + 1e-9).astype(int)
    table = np.column_stack([dy, dx, rings * N_ANGLES + angles % N_ANGLES])
    return as_readonly(table[(lengths > 0) & (rings < N_RINGS)])


def compute_self_similarities(
    image: FloatArray, radius: int, step: int, variance: float
) -> tuple[IntArray, FloatArray]:
    """Return the informative (y, x) points of a square image, and their descriptors.

    The image and the descriptors both span [0, 1].
    """
    margin = radius + PATCH_SIZE // 2
    axis = np.arange(margin, len(image) - margin, step)
    # Points between the end of one row and the next are computed too, and discarded.
    width = -(-len(image) // step)
    padded = np.zeros(((width + 1) * step, width * step), np.float32)
    padded[: len(image), : len(image)] = image
    transposed = padded.reshape(-1, step, width, step).transpose(1, 3, 0, 2)
    phases = np.ascontiguousarray(transposed).reshape(step, step, -1)
    ssds = np.full((N_BINS, len(axis) * width), np.inf, np.float32)
    scratch = np.empty(ssds.shape[1], np.float32)
    compute_min_ssds(phases, width, radius, _get_offsets(radius), scratch, ssds)
    valid_ssds = ssds.reshape(N_BINS, -1, width)[:, :, : len(axis)].reshape(N_BINS, -1)
    values = np.exp(valid_ssds.T * np.float32(-(255**2) / variance))
    is_informative = values.max(axis=1) >= SALIENCY_THRESHOLD
    is_informative &= values.min(axis=1) <= HOMOGENEITY_THRESHOLD
    points = np.stack(np.meshgrid(axis, axis, indexing="ij"), -1).reshape(-1, 2)
    return points[is_informative], stretch_contrast(values[is_informative])


class SelfSimilarityBoF(BaseBoF):
    """Bag of local self-similarities: where patches recur, whatever their appearance.

    The 5 × 5 patch at each grid point is compared with all patches within `radius`, and
    the best match in each of 12 angles × 3 log-polar rings forms its descriptor. These
    are counted as visual words, as in :class:`DenseSIFTBoF`. Read more in
    :doc:`/descriptors`.

    Parameters
    ----------
    n_words : int, default=300
        Size of the vocabulary. Above 1,000, the output is sparse.
    levels : int, default=1
        Levels of the spatial pyramid, with 1, 4, 16, ... cells.
    size : int, default=128
        Side length of the square to which each image is resized.
    radius : int, default=14
        Search radius in pixels, from 11 to 100. Points are at least ``radius + 2``
        pixels from the border. Shechtman and Irani use 40, on larger images.
    step : int, default=3
        Pixels between neighbouring points.
    variance : float, default=10000
        A sum of squared differences s, of grey values from 0 to 255, gives the
        similarity ``exp(-s / variance)``.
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
    vocabulary_ : ndarray of shape (n_words, 40), dtype=uint8
        The visual words: 36 similarities in units of 1/255, and padding.
    pixel_range_ : tuple of (float, float) or None
        `pixel_range`, or the range that `fit` learned; None for 8-bit images.

    References
    ----------
    E. Shechtman and M. Irani, "Matching local self-similarities across images and
    videos", CVPR 2007.

    Examples
    --------
    >>> from skimage import data
    >>> from sklearn_ssgraph import SelfSimilarityBoF
    >>> SelfSimilarityBoF(20).fit_transform([data.brick(), data.coins()]).shape
    (2, 20)
    """

    _typical_descriptor_count = 500
    _is_scale_invariant = True

    def __init__(
        self,
        n_words: int = 300,
        *,
        levels: int = 1,
        size: int = 128,
        radius: int = 14,
        step: int = 3,
        variance: float = 10_000,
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
        self.radius = radius
        self.step = step
        self.variance = variance
        self.random_state = random_state

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_integer("radius", self.radius, MIN_RADIUS, high=MAX_RADIUS)
        check_integer("step", self.step, high=MAX_SIZE)
        check_real("variance", self.variance, 1e-6)

    def _get_min_size(self) -> int:
        return 2 * self.radius + PATCH_SIZE

    def _check_memory_limits(self) -> None:
        super()._check_memory_limits()
        count = self._estimate_descriptor_count()
        self._check_limit(count, "local descriptors", "size", "step")

    def _estimate_descriptor_count(self) -> int:
        return ((self.size - self._get_min_size()) // self.step + 1) ** 2

    def _extract_batch(self, pixels: FloatArray) -> list[LocalFeatures]:
        features: list[LocalFeatures] = []
        for image in stretch_contrast(pixels):
            points, values = compute_self_similarities(
                image, self.radius, self.step, self.variance
            )
            descriptors = np.zeros((len(points), N_PADDED_BINS), np.uint8)
            descriptors[:, :N_BINS] = np.rint(255 * values)
            features.append((points, descriptors))
        return features
