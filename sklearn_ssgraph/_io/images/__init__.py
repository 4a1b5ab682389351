"""The image reader of descriptors, thumbnails and the command.

`check_images` validates its input and returns an `ImageCollection`, which decodes
lazily. An item is an array, a Pillow image, a path, or ``EncodedImage(path, data)``:
the bytes of a file, with exactly that file's result. An unreadable item raises a
ValueError, whose ``__cause__`` holds the message without the image's name.

Images that are not 8-bit share one intensity scale, which `fit` learns::

    pixel_range = check_images(X).estimate_pixel_range(workers)

That is these two steps, of which the first depends on one image alone::

    statistics = [check_images([item]).measure_intensities()[0] for item in X]
    pixel_range = combine_intensities(statistics)

A statistic is an `IntensityStatistic` of four floats, or None for an 8-bit image, of
which only the header is read, and for an image with only no-data values. The result is
independent of their order: None if all are None, and otherwise an `EstimatedRange`.
Passed as ``pixel_range=`` to a descriptor, it gives the features of `fit_transform`;
passed to `check_images`, it scales ``read_pil_images(side)`` likewise. Its type
matters, since a plain tuple also applies to 8-bit images: restore a stored one as
``EstimatedRange(low, high)``.
"""

from ._collection import ImageCollection, Thumbnail
from ._decode import decode_image
from ._intensity import stretch_contrast, to_pil_image
from ._limits import FULL_SIZE, MAX_SIZE
from ._pixel_range import (
    EstimatedRange,
    IntensityStatistic,
    combine_intensities,
    is_8_bit,
)
from ._resize import RESIZE_MODES, pad_pil_image, resize_channel_mean
from ._source import EncodedImage
from ._validation import check_images, get_image_tags
