"""The base class of descriptors: validation and the scikit-learn transformer API."""

import copy
from abc import ABCMeta, abstractmethod
from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from numbers import Integral, Real
from typing import Self

import numpy as np
from PIL import Image
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._io.images import (
    MAX_SIZE,
    RESIZE_MODES,
    EstimatedRange,
    ImageCollection,
    check_images,
    get_image_tags,
)
from .._utils.parallel import Workers
from .._utils.typing import Array, ImagesLike, IntArray, Matrix
from .._utils.validation import check_integer, check_limit, check_option, check_workers
from ._extraction import ExtractionSteps, RawFeatures, extract_features

# The maximum counts for one image.
LIMITS = {"features": 2_000_000, "local descriptors": 500_000}
# A batch is small enough to stay in the CPU cache, and to end soon after an interrupt.
MAX_BATCH_PIXELS = 2**18
MAX_BATCH_SIZE = 64

# Not on the descriptor, because `transform` must not modify it.
_feature_counts: dict[Hashable, int] = {}


class BaseDescriptor(TransformerMixin, BaseEstimator, metaclass=ABCMeta):
    """Map each image to a feature vector.

    A subclass calls `__init__` and implements `_extract_batch`. If it needs
    fitting, it sets `_requires_fit` and implements `_select_training_indices`,
    `_fit_codebook` and `_encode_features`.
    """

    _requires_fit = False
    # Whether the features are independent of the pixels' scale and offset.
    _is_scale_invariant = False
    resize_mode = "stretch"  # For a subclass without this parameter.

    def __init__(
        self,
        size: int,
        image_shape: tuple[int, ...] | None,
        pixel_range: tuple[float, float] | None,
        n_jobs: int | None,
        verbose: bool,
    ) -> None:
        self.size = size
        self.image_shape = image_shape
        self.pixel_range = pixel_range
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: ImagesLike, y: object = None) -> Self:
        """Learn the pixel range, and the vocabulary if this descriptor has one.

        Parameters
        ----------
        X : array-like of n_samples images
            Arrays, Pillow images or file paths; see :doc:`/images`.
        y : None
            Ignored.

        Returns
        -------
        self : object
            The fitted descriptor.
        """
        extract_features([self], X, check_workers(self), fit=True, transform=False)
        return self

    def transform(self, X: ImagesLike) -> Matrix:
        """Compute the feature vector of each image.

        Parameters
        ----------
        X : array-like of n_samples images
            Arrays, Pillow images or file paths; see :doc:`/images`.

        Returns
        -------
        features : ndarray or CSR matrix of shape (n_samples, n_features), float32
            One row per image, which does not depend on the other images.
        """
        if self._requires_fit:
            check_is_fitted(self, "vocabulary_")
        return extract_features([self], X, check_workers(self), fit=False)[0]

    def fit_transform(self, X: ImagesLike, y: object = None) -> Matrix:
        """Fit to the images, and compute the feature vector of each.

        Parameters
        ----------
        X : array-like of n_samples images
            Arrays, Pillow images or file paths; see :doc:`/images`.
        y : None
            Ignored.

        Returns
        -------
        features : ndarray or CSR matrix of shape (n_samples, n_features), float32
            One row per image.
        """
        return extract_features([self], X, check_workers(self), fit=True)[0]

    def get_feature_names_out(self, input_features: object = None) -> Array:
        """Return the names of the features, such as "gisttransformer0".

        Parameters
        ----------
        input_features : None
            Ignored.

        Returns
        -------
        names : ndarray of str objects, of shape (n_features,)
            The class's name in lower case, followed by an index.
        """
        if self._requires_fit:
            check_is_fitted(self, "vocabulary_")
        validated: Self = self._copy_and_validate()
        prefix, n_features = type(self).__name__.lower(), validated._count_features()
        return np.array([f"{prefix}{i}" for i in range(n_features)], object)

    def build_extraction_steps(self) -> ExtractionSteps:
        """Validate the parameters and return the steps to run (developer API)."""
        validated: Self = self._copy_and_validate()
        return ExtractionSteps(
            type(self).__name__,
            validated._check_images,
            self._store_pixel_range,
            validated._select_training_indices,
            validated._get_read_size,
            validated._get_max_batch_size,
            validated._read_batch,
            validated._extract_batch,
            partial(self._fit_and_store_codebook, validated),
            validated._encode_features,
        )

    def resolve_parameters(self) -> dict[str, str | None]:
        """Return the parameters that depend on the machine, as used (developer API).

        With these set, equal parameters give equal features, as a cache key requires.
        """
        return {}

    def _count_features(self) -> int:
        """Return the output's width, measured once on a blank image."""
        vocabulary_shape = np.shape(getattr(self, "vocabulary_", ()))
        key = type(self), repr(self.get_params()), vocabulary_shape
        if key not in _feature_counts:
            blank = Image.new("RGB", (64, 64))
            [features] = extract_features([self], [blank], Workers(), fit=False)
            _feature_counts[key] = features.shape[1]
        return _feature_counts[key]

    def _check_images(self, X: ImagesLike, reset: bool) -> ImageCollection:
        """Validate `X`, without decoding it. `reset` ignores the fitted pixel range."""
        pixel_range = self.pixel_range
        if pixel_range is None and not reset:
            pixel_range = getattr(self, "pixel_range_", None)
        images = check_images(X, image_shape=self.image_shape, pixel_range=pixel_range)
        return replace(images, is_scale_invariant=self._is_scale_invariant)

    def _store_pixel_range(self, pixel_range: tuple[float, float] | None) -> None:
        self.pixel_range_ = pixel_range

    def _select_training_indices(self, n_images: int) -> IntArray:
        """Return the sorted indices of the images to fit the codebook on."""
        return np.arange(0)

    def _get_read_size(self) -> int:
        """Return the side length, in pixels, that decoding must at least preserve."""
        return self.size

    def _get_max_batch_size(self) -> int:
        """Return the largest number of images in one call of `_read_batch`."""
        return min(MAX_BATCH_PIXELS // self._get_read_size() ** 2, MAX_BATCH_SIZE)

    def _read_batch(self, images: ImageCollection) -> Array:
        """Convert the images to arrays of one shape: by default, float32 greyscale."""
        return images.read_gray((self.size, self.size), self.resize_mode)

    @abstractmethod
    def _extract_batch(self, pixels: Array) -> RawFeatures:
        """Map the output of `_read_batch` to the input of `_encode_features`."""

    def _fit_codebook(self, raw_features: RawFeatures, workers: Workers) -> Array:
        """Return `vocabulary_`, from the raw features of the training images."""
        raise NotImplementedError

    def _encode_features(self, raw_features: RawFeatures) -> Matrix:
        """Return one row per image; only this step may use `vocabulary_`."""
        return raw_features

    def _fit_and_store_codebook(
        self, validated: Self, raw_features: RawFeatures, workers: Workers
    ) -> None:
        self.vocabulary_: Array = validated._fit_codebook(raw_features, workers)
        validated.vocabulary_ = self.vocabulary_

    def _copy_and_validate(self) -> Self:
        """Return a copy with validated parameters, on which the steps may rely.

        NumPy scalars become Python's, because arithmetic on small integers overflows.
        """
        validated: Self = copy.copy(self)
        for name, value in self.get_params(deep=False).items():
            setattr(validated, name, _to_builtin(value))
        check_workers(validated)
        check_option("resize_mode", validated.resize_mode, RESIZE_MODES)
        validated._check_parameters()
        validated._check_size()
        validated._check_memory_limits()
        return validated

    def _check_parameters(self) -> None:
        """Validate the parameters that the subclass adds."""

    def _get_min_size(self) -> int:
        """Return the minimum `size` that the other parameters allow."""
        return 1

    def _check_size(self) -> None:
        """Validate `size`, after the other parameters."""
        check_integer("size", self.size, high=MAX_SIZE)
        reason = f", the minimum for this {type(self).__name__}"
        check_integer("size", self.size, self._get_min_size(), reason)

    def _check_memory_limits(self) -> None:
        """Reject combinations of valid parameters that would exhaust the memory."""

    def _check_limit(self, count: int, unit: str, *names: str) -> None:
        """Require that `count`, which the parameters `names` give, is in `LIMITS`."""
        settings = ", ".join(f"{name}={getattr(self, name)!r}" for name in names)
        cause, hint = f"{settings} give", "Choose coarser settings."
        check_limit(cause, count, LIMITS[unit], f"{unit} for each image", hint)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = self._requires_fit
        tags.input_tags = get_image_tags()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


def _to_builtin(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple) and not isinstance(value, EstimatedRange):
        return (list if isinstance(value, list) else tuple)(map(_to_builtin, value))
    if isinstance(value, Real) and not isinstance(value, Integral):
        return float(value)
    return value
