"""A bag of features at detected keypoints."""

from typing import Self

import numpy as np

from .._io.images import ImageCollection, stretch_contrast
from .._utils.parallel import raise_if_cancelled, split_range
from .._utils.typing import FloatArray, ImagesLike, Seed
from .._utils.validation import check_flag, check_option, check_real, check_workers
from ._bag import BaseBoF
from ._detectors import detect_harris, detect_harris_laplace, detect_hessian_affine
from ._extraction import LocalFeatures
from ._region_sift import RegionSIFT, compute_opponent_channels
from ._scale_space import MIN_OCTAVE_SIZE
from ._surf import SURF

DETECTORS = {
    "harris": detect_harris,
    "harris-laplace": detect_harris_laplace,
    "hessian": detect_hessian_affine,
}


class KeypointBoF(BaseBoF):
    """Bag of features (BoF): a histogram of visual words at corners or blobs.

    A detector finds regions at multiple scales, whose descriptors are quantized and
    counted as in :class:`DenseSIFTBoF`. Each row sums to 1. An image without keypoints
    counts once for the last word, which is reserved, so it is far from all images with
    keypoints. Read more in :doc:`/descriptors`.

    Parameters
    ----------
    detector : {"harris", "harris-laplace", "hessian"}, default="harris"
        Harris corners at every scale; those with a characteristic scale; or
        Hessian-affine blobs, with elliptical regions. SURF requires circular regions,
        so with it "hessian" is SURF's box-filter detector.
    descriptor : {"sift", "csift", "surf"}, default="sift"
        SIFT; C-SIFT, of two normalised opponent colours and intensity; or SURF.
    n_words : int, default=1000
        Size of the vocabulary. Above 1,000, the output is sparse.
    levels : int, default=1
        Levels of the spatial pyramid, with 1, 4, 16, ... cells.
    size : int, default=192
        Side length of the square to which each image is resized.
    sensitivity : float, default=4
        Divisor of the contrast threshold that the detector's authors use.
    upright : bool, default=True
        Whether regions keep the image's orientation. Otherwise each is rotated to its
        dominant gradient, which suits images without a canonical orientation.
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
    vocabulary_ : ndarray of shape (n_words, 128, 384 or 64), dtype=uint8
        The visual words.
    pixel_range_ : tuple of (float, float) or None
        `pixel_range`, or the range that `fit` learned; None for 8-bit images.

    References
    ----------
    K. Mikolajczyk and C. Schmid, "Scale and affine invariant interest point detectors",
    IJCV 2004.

    K. van de Sande, T. Gevers and C. Snoek, "Evaluating color descriptors for object
    and scene recognition", PAMI 2010.

    H. Bay, A. Ess, T. Tuytelaars and L. Van Gool, "Speeded-up robust features", CVIU
    2008.

    Examples
    --------
    >>> from skimage import data
    >>> from sklearn_ssgraph import KeypointBoF
    >>> bag = KeypointBoF("harris", "csift", n_words=50)
    >>> bag.fit_transform([data.astronaut(), data.coffee()]).shape
    (2, 50)
    """

    _typical_descriptor_count = 200
    _is_scale_invariant = True

    def __init__(
        self,
        detector: str = "harris",
        descriptor: str = "sift",
        *,
        n_words: int = 1000,
        levels: int = 1,
        size: int = 192,
        sensitivity: float = 4,
        upright: bool = True,
        resize_mode: str = "stretch",
        image_shape: tuple[int, ...] | None = None,
        pixel_range: tuple[float, float] | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
        random_state: Seed = 0,
    ) -> None:
        self.detector = detector
        self.descriptor = descriptor
        self.n_words = n_words
        self.levels = levels
        super().__init__(size, image_shape, pixel_range, n_jobs, verbose)
        self.resize_mode = resize_mode
        self.sensitivity = sensitivity
        self.upright = upright
        self.random_state = random_state

    def detect(self, X: ImagesLike) -> list[FloatArray]:
        """Detect the regions of each image. This does not require `fit`.

        Parameters
        ----------
        X : array-like of n_samples images
            Arrays, Pillow images or file paths; see :doc:`/images`.

        Returns
        -------
        frames : list of ndarray of shape (n_keypoints, 2, 3)
            Affine transforms from (u, v, 1), in units of a keypoint's scale about its
            centre, to (x, y) in the image resized to `size`.

        Examples
        --------
        >>> from skimage import data
        >>> from sklearn_ssgraph import KeypointBoF
        >>> (frames,) = KeypointBoF().detect([data.coins()])
        >>> frames.shape[1:]
        (2, 3)
        """
        validated: Self = self._copy_and_validate()
        images = validated._check_images(X, reset=False)

        def detect_frames(part: slice) -> FloatArray:
            (image,) = validated._read_batch(images.take(part))
            return validated._detect_regions(image)[0]

        tasks = split_range(len(images), 1)
        return list(check_workers(self).map(detect_frames, tasks, "Keypoints"))

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_option("detector", self.detector, DETECTORS)
        check_option("descriptor", self.descriptor, ("sift", "csift", "surf"))
        check_real("sensitivity", self.sensitivity, 1e-3, 1e3)
        check_flag("upright", self.upright)

    def _get_min_size(self) -> int:
        return MIN_OCTAVE_SIZE

    def _estimate_descriptor_count(self) -> int:
        return self.size**2 // 50

    def _read_batch(self, images: ImageCollection) -> FloatArray:
        read = images.read_rgb if self.descriptor == "csift" else images.read_gray
        return read((self.size, self.size), self.resize_mode)

    def _extract_batch(self, pixels: FloatArray) -> list[LocalFeatures]:
        return [
            (frames[:, ::-1, 2] + 0.5, extractor.compute_descriptors(frames))
            for frames, extractor in map(self._detect_regions, pixels)
        ]

    def _detect_regions(
        self, image: FloatArray
    ) -> tuple[FloatArray, SURF | RegionSIFT]:
        """Return the frames of one image, and the extractor of their descriptors."""
        raise_if_cancelled()
        gray = image.mean(axis=0) if image.ndim == 3 else image
        (gray,) = stretch_contrast(gray[None])
        extractor: SURF | RegionSIFT
        if self.descriptor == "csift":
            rgb = image / (abs(image).max() or 1)
            extractor = RegionSIFT(compute_opponent_channels(rgb))
        else:
            extractor = SURF(gray) if self.descriptor == "surf" else RegionSIFT([gray])
        if isinstance(extractor, SURF) and self.detector == "hessian":
            frames = extractor.detect_blobs(self.sensitivity)
        else:
            frames = DETECTORS[self.detector](gray, self.sensitivity)
        if not self.upright:  # Rotate each frame's u axis to each of its orientations.
            indices, angles = extractor.compute_orientations(frames)
            cos, sin, frames = np.cos(angles), np.sin(angles), frames[indices]
            rotations = np.array([[cos, -sin], [sin, cos]]).transpose(2, 0, 1)
            frames[:, :, :2] = frames[:, :, :2] @ rotations
        return frames, extractor
