"""Decode TIFF files: tifffile reads the structure, and greyscale and RGB samples."""

from itertools import islice
from typing import BinaryIO

import numpy as np
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffFile, TiffPage

from ..._utils.typing import Array
from ._alpha import split_alpha
from ._limits import FULL_SIZE, check_image_size
from ._no_data import find_no_data, impute_no_data
from ._pillow import read_with_pillow
from ._resize import resize_channel_mean
from ._tiff_segments import decode_segments

# The pages that are inspected: more than any resolution pyramid has.
MAX_PAGES = 64
# A page without the reduced-resolution flag is a thumbnail up to this scale. A larger
# one must correlate with the largest page, after both are resized to _COMPARED_SIDE.
MAX_THUMBNAIL_SCALE = 0.5
MIN_THUMBNAIL_CORRELATION = 0.9
# Above this scale it is a page of its own: scans of one form differ slightly in size.
MAX_CORRELATED_SCALE = 0.9
_COMPARED_SIDE = 128
_STACK_MESSAGE = "it is a multi-page TIFF; save each page as a separate image"
_DIRECT_COLOR = PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB
# What tifffile decompresses without the package imagecodecs.
_BUILT_IN_CODECS = (
    COMPRESSION.NONE,
    COMPRESSION.ADOBE_DEFLATE,
    COMPRESSION.DEFLATE,
    COMPRESSION.LZMA,
    COMPRESSION.PACKBITS,
)
_ALPHA_SAMPLES = EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA
# By orientation tag: whether to mirror, and then the counterclockwise quarter turns.
_ORIENTATIONS = {
    2: (True, 0),
    3: (False, 2),
    4: (True, 2),
    5: (True, 1),
    6: (False, 3),
    7: (True, 3),
    8: (False, 1),
}


def is_deep_tiff(file: BinaryIO) -> bool:
    """Return whether the pixels are other than 8-bit, by the header alone."""
    with _open_tiff(file) as tiff:
        return _is_deep(_list_pages(tiff)[0][1])


def read_tiff(file: BinaryIO) -> Array:
    """Return the pixels of the largest page, of shape (height, width, 1-4).

    The other pages must be masks or thumbnails.
    """
    with _open_tiff(file) as tiff:
        (main_index, main), *others = _list_pages(tiff)
        if main.imagedepth > 1:
            raise ValueError(_STACK_MESSAGE)
        pixels = _read_page(file, main_index, main)
        for index, page in others:
            scale = max(
                page.imagewidth / main.imagewidth, page.imagelength / main.imagelength
            )
            if page.is_reduced or page.is_mask or scale <= MAX_THUMBNAIL_SCALE:
                continue
            if scale > MAX_CORRELATED_SCALE or not _is_same_scene(
                pixels, _read_page(file, index, page)
            ):
                raise ValueError(_STACK_MESSAGE)
    return pixels


def _open_tiff(file: BinaryIO) -> TiffFile:
    file.seek(0)
    return TiffFile(file, name="image.tif")  # tifffile interprets some extensions.


def _is_deep(page: TiffPage) -> bool:
    is_supported = page.photometric in (*_DIRECT_COLOR, PHOTOMETRIC.PALETTE)
    return is_supported and page.dtype not in (np.uint8, bool)


def _list_pages(tiff: TiffFile) -> list[tuple[int, TiffPage]]:
    """Return each page's index and the page, in decreasing order of size."""
    pages = [page.aspage() for page in islice(tiff.pages, MAX_PAGES)]
    if not pages:
        raise ValueError("it is a TIFF without a page")
    return sorted(enumerate(pages), key=lambda x: -x[1].imagewidth * x[1].imagelength)


def _read_page(file: BinaryIO, index: int, page: TiffPage) -> Array:
    check_image_size(page.imagewidth, page.imagelength)
    is_built_in = (
        page.compression in _BUILT_IN_CODECS
        and page.predictor <= 2
        and page.bitspersample in (8, 16, 32, 64)
    )
    if not (_is_deep(page) or (is_built_in and page.photometric in _DIRECT_COLOR)):
        return read_with_pillow(file, FULL_SIZE, index)  # CMYK, JPEG, fax and so on.
    n_channels = _count_channels(page)
    if is_built_in:
        samples = page.asarray(squeeze=False, maxworkers=1)[:, 0]
    else:
        samples = decode_segments(page)
    # The axes are plane, row, column and sample; the first or the last has size 1.
    samples = np.moveaxis(samples, 0, 2).reshape(*samples.shape[1:3], -1)
    pixels = _interpret_samples(samples[..., :n_channels], page)
    is_mirrored, n_turns = _ORIENTATIONS.get(page.tags.valueof(274), (False, 0))
    return np.rot90(pixels[:, ::-1] if is_mirrored else pixels, n_turns)


def _is_same_scene(first: Array, second: Array) -> bool:
    """Compare two images of any sizes and depths by normalised cross-correlation."""
    resized = np.empty((2, _COMPARED_SIDE, _COMPARED_SIDE), np.float32)
    for pixels, out in zip((first, second), resized, strict=True):
        color = split_alpha(pixels)[0]
        color = impute_no_data(color, find_no_data(color))
        resize_channel_mean(color.astype(np.float32), 1, out, "stretch")
    rows = resized.reshape(2, -1)
    is_constant = np.ptp(rows, axis=1) == 0
    if is_constant.any():
        return bool(is_constant.all())
    return bool(np.corrcoef(rows).min() >= MIN_THUMBNAIL_CORRELATION)


def _count_channels(page: TiffPage) -> int:
    """Return how many leading samples of a pixel are its colour and its alpha."""
    n_samples, extras = page.samplesperpixel, page.extrasamples
    n_colors = 3 if page.photometric == PHOTOMETRIC.RGB else 1
    has_alpha = n_samples > n_colors and (not extras or extras[0] in _ALPHA_SAMPLES)
    if n_colors == 1 and n_samples == 3:  # GDAL stores deep RGB as three grey bands.
        return 3
    if n_samples > (n_colors + has_alpha if n_colors == 1 else 4):
        raise ValueError(
            f"it is a TIFF with {n_samples} bands; save one or three as an image"
        )
    return n_colors + has_alpha


def _interpret_samples(pixels: Array, page: TiffPage) -> Array:
    """Apply the palette, no-data, min-is-white and premultiplied alpha, in place."""
    if page.photometric == PHOTOMETRIC.PALETTE:
        if page.colormap is None:
            raise ValueError("it is a palette TIFF without a ColorMap tag")
        return np.dstack([page.colormap.T[pixels[..., 0]], pixels[..., 1:]])
    is_float = pixels.dtype.kind == "f"
    no_data = _parse_no_data(page)
    if no_data is not None and not (is_missing := pixels == no_data).all():
        pixels[is_missing] = np.nanmin(pixels[~is_missing])
    if is_float and not (is_finite := np.isfinite(pixels)).all():  # NaN is "no data".
        finite = pixels[is_finite] if is_finite.any() else np.zeros(1)
        low, high = finite.min(), finite.max()
        pixels = np.nan_to_num(pixels, nan=low, neginf=low, posinf=high)
    has_alpha = pixels.shape[2] in (2, 4)
    color = pixels[..., :-1] if has_alpha else pixels
    # Subtracting from `white` inverts the samples without overflow.
    white = {"u": 2**page.bitspersample - 1, "i": -1}.get(pixels.dtype.kind, 1)
    if has_alpha and page.extrasamples[:1] == (EXTRASAMPLE.ASSOCALPHA,):
        alpha = pixels[..., -1:]
        straight = color * (white / np.where(alpha > 0, alpha, np.inf))
        color[:] = straight if is_float else np.rint(straight).clip(0, white)
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        color[:] = white - color
    return pixels


def _parse_no_data(page: TiffPage) -> float | None:
    """Return GDAL's no-data value. tifffile reports float32's minimum as 0."""
    try:
        return float(page.tags.valueof("GDAL_NODATA", "").replace(",", "."))
    except ValueError:
        return None
