"""Patches of the photographs that are bundled with scikit-image."""

import numpy as np
from sklearn.utils import Bunch

from .._utils.typing import IntArray
from .._utils.validation import check_integer

# Each class name, and its loader in `skimage.data`. All are in scikit-image's wheel.
LOADERS = {
    "brick": "brick",
    "galaxies": "hubble_deep_field",
    "grass": "grass",
    "gravel": "gravel",
    "moon": "moon",
    "retina": "retina",
    "tissue": "immunohistochemistry",
}
CROP_SIDE = 512


def load_photo_patches(*, size: int = 48) -> Bunch:
    """Split seven photographs into patches, with one class per photograph.

    The central 512 × 512 pixels of each photograph are split into non-overlapping
    patches. The photographs are bundled with scikit-image, so nothing is downloaded.
    Their credits are in :doc:`/images`.

    Parameters
    ----------
    size : int, default=48
        Side of a patch, at most 512. Each class has ``(512 // size) ** 2`` patches:
        100 by default.

    Returns
    -------
    data : :class:`~sklearn.utils.Bunch`
        With these attributes:

        images : ndarray of shape (n_samples, size, size, 3), dtype=uint8
            The patches, by photograph and then row by row. Grey photographs have
            three equal channels.
        target : ndarray of shape (n_samples,)
            Each patch's index in `target_names`.
        target_names : ndarray of shape (7,)
            The subject of each photograph.

    See Also
    --------
    make_turntable : Rendered objects, viewed over a full rotation.

    Examples
    --------
    >>> from sklearn_ssgraph.datasets import load_photo_patches
    >>> patches = load_photo_patches()
    >>> patches.images.shape
    (700, 48, 48, 3)
    >>> patches.target_names.tolist()
    ['brick', 'galaxies', 'grass', 'gravel', 'moon', 'retina', 'tissue']
    """
    from skimage import data

    size = check_integer("size", size, high=CROP_SIDE)
    patches = [_tile_image(getattr(data, name)(), size) for name in LOADERS.values()]
    return Bunch(
        images=np.concatenate(patches),
        target=np.arange(len(patches)).repeat(len(patches[0])),
        target_names=np.array(list(LOADERS)),
    )


def _tile_image(image: IntArray, size: int) -> IntArray:
    count = CROP_SIDE // size
    side = count * size
    top, left = ((length - side) // 2 for length in image.shape[:2])
    center = np.atleast_3d(image)[top : top + side, left : left + side]
    grid = np.broadcast_to(center, (side, side, 3)).reshape(count, size, count, size, 3)
    return grid.swapaxes(1, 2).reshape(-1, size, size, 3)
