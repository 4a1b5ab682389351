"""Image directories, downloadable data sets, and small offline data sets."""

from ._directory import load_image_folder
from ._multiview import fetch_coil20, fetch_eth80
from ._pascal import fetch_cropped_pascal
from ._patches import load_photo_patches
from ._turntable import make_turntable

__all__ = [
    "fetch_coil20",
    "fetch_cropped_pascal",
    "fetch_eth80",
    "load_image_folder",
    "load_photo_patches",
    "make_turntable",
]
