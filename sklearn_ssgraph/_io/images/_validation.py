"""Validate image input and wrap it in an `ImageCollection`, without decoding it."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence, Set
from numbers import Integral, Real
from typing import Any, TypeGuard

import numpy as np
from PIL import Image
from scipy import sparse
from sklearn.utils import InputTags

from ..._utils.typing import Array
from ._collection import ImageCollection
from ._decode import is_image_shape
from ._pixel_range import MAX_INTENSITY, EstimatedRange
from ._source import ImageSource, get_path


def check_images(
    X: object,
    *,
    image_shape: object = None,
    pixel_range: object = None,
    name: str = "X",
) -> ImageCollection:
    """Validate `X`, which errors call `name`. Each image is validated when read."""
    image_shape = None if image_shape is None else _check_image_shape(image_shape)
    pixel_range = None if pixel_range is None else _check_pixel_range(pixel_range)
    items = _to_array(_check_collection(X, name), name)
    if not len(items):
        raise ValueError(f"{name} contains no images. Pass at least one.")
    if items.ndim == 2:
        items = _unflatten_rows(items, image_shape, name)
    elif items.ndim == 3 and items.shape[2] in (3, 4) and items.shape[1] > 4:
        raise ValueError(
            f"{name} has shape {items.shape}, which looks like one colour image. Pass "
            f"[image], or list({name}) if these are narrow greyscale images."
        )
    return ImageCollection(items, np.arange(len(items)), pixel_range)


def get_image_tags() -> InputTags:
    """Return the input tags of an estimator that takes images."""
    return InputTags(two_d_array=False, three_d_array=True, string=True)


def _is_vector(value: Any, item_type: type) -> TypeGuard[Sequence[float]]:
    is_1d = isinstance(value, tuple | list) or getattr(value, "ndim", None) == 1
    return is_1d and all(isinstance(item, item_type) for item in value)


def _check_image_shape(shape: object) -> tuple[int, ...]:
    if _is_vector(shape, Integral) and is_image_shape(shape):
        return tuple(map(int, shape))
    raise ValueError(
        f"image_shape={shape!r} must be (height, width), or (height, width, channels) "
        "with 1, 3 or 4 channels."
    )


def _check_pixel_range(pixel_range: object) -> tuple[float, float]:
    if _is_vector(pixel_range, Real) and len(pixel_range) == 2:
        low, high = map(float, pixel_range)
        is_bounded = low > -MAX_INTENSITY and high < MAX_INTENSITY
        if is_bounded and high - low > 1 / MAX_INTENSITY:
            is_estimated = isinstance(pixel_range, EstimatedRange)
            return EstimatedRange(low, high) if is_estimated else (low, high)
    raise ValueError(
        f"pixel_range={pixel_range!r} must be (black, white): two numbers within "
        f"±{MAX_INTENSITY:g}, in increasing order."
    )


def _check_collection(X: object, name: str) -> Iterable[object]:
    if isinstance(X, ImageSource):
        path = get_path(X)
        if os.path.isdir(path):
            raise ValueError(
                f"{name} is the directory {path!r}. Pass the paths of its images, as "
                "in sklearn_ssgraph.datasets.load_image_folder(directory).paths."
            )
        raise ValueError(f"{name} is the single path {path!r}. Pass a list: [path].")
    if isinstance(X, Image.Image):
        raise ValueError(f"{name} is a single Pillow image. Pass a list: [image].")
    if sparse.issparse(X):
        raise ValueError(f"{name} must be dense, but is sparse. Pass {name}.toarray().")
    is_unordered_or_scalar = isinstance(X, Mapping | Set) or getattr(X, "ndim", 1) == 0
    if is_unordered_or_scalar or not isinstance(X, Iterable):
        raise ValueError(
            f"{name} is of type {type(X).__name__}. Pass an array of images, or a "
            "list of arrays, Pillow images or file paths."
        )
    return X


def _to_array(X: Iterable[object], name: str) -> Array:
    """Return a numeric array with one image per row, or else a 1-D object array."""
    if hasattr(X, "__array__"):
        array = np.asarray(X)
        if array.dtype.kind not in "OSTU":
            return array
        X = (array[:, 0] if array.shape[1:] == (1,) else array).tolist()
    items = np.fromiter(X, object)
    if not (len(items) and all(map(_is_flat, items))):
        return items
    if len(set(map(len, items))) > 1:
        raise ValueError(f"{name} has flat rows of unequal length. Make each one 2-D.")
    return np.array(items.tolist())


def _is_flat(item: object) -> bool:
    if isinstance(item, list | tuple):
        return all(map(np.isscalar, item[:1]))
    return getattr(item, "ndim", None) == 1


def _unflatten_rows(X: Array, image_shape: tuple[int, ...] | None, name: str) -> Array:
    if X.dtype.kind in "OSTU":
        raise ValueError(
            f"{name} is a non-numeric table of shape {X.shape}. Pass only the column "
            "of paths or images."
        )
    if image_shape is None:
        raise ValueError(
            f"{name} has shape {X.shape}. If each row is a flattened image, set "
            f"image_shape=(height, width). If {name} is one image, pass [image]."
        )
    if X.shape[1] != math.prod(image_shape):
        raise ValueError(
            f"image_shape={image_shape} needs rows of {math.prod(image_shape)} values, "
            f"but those of {name} have {X.shape[1]}. Pass the shape of one image."
        )
    return X.reshape(-1, *image_shape)
