"""Files that hold every pixel are read, and truncated files are still rejected."""

import io

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image, PngImagePlugin
from skimage import data

from sklearn_ssgraph._io.images import EncodedImage, check_images

PHOTO = Image.fromarray(data.chelsea()[100:164, 150:246])
JPEG_OPTIONS = [{}, {"progressive": True}, {"restart_marker_rows": 1}]


def encode_photo(file_format, **options):
    PHOTO.save(file := io.BytesIO(), file_format, **options)
    return file.getvalue()


def read_pixels(content):
    return np.asarray(check_images([EncodedImage("a", content)]).read_pil_images()[0])


@pytest.mark.parametrize("n_missing", [1, 2])
@pytest.mark.parametrize("options", JPEG_OPTIONS)
def test_jpeg_without_end_marker(options, n_missing):
    for quality in range(50, 100, 5):
        content = encode_photo("JPEG", quality=quality, **options)
        assert_array_equal(read_pixels(content[:-n_missing]), read_pixels(content))


@pytest.mark.parametrize("options", JPEG_OPTIONS)
def test_jpeg_without_its_last_pixels_is_rejected(options):
    content = encode_photo("JPEG", quality=90, **options)
    lengths = [len(content) - 12, len(content) - 100, len(content) // 2]
    if "restart_marker_rows" in options:
        lengths.append(content.rindex(b"\xff\xd2"))
    for length in lengths:
        with pytest.raises(ValueError, match=r"index 0 \(a\) cannot be read"):
            read_pixels(content[:length])


@pytest.mark.parametrize("chunk", ["iCCP", "iTXt", "zTXt"])
def test_png_with_large_metadata(chunk):
    info, text = PngImagePlugin.PngInfo(), "x" * 3_000_000
    if chunk == "iTXt":
        info.add_itxt("XML:com.adobe.xmp", text, zip=True)
    elif chunk == "zTXt":
        info.add_text("Raw profile type xmp", text, zip=True)
    exif = Image.Exif()
    exif[274] = 3
    profile = text.encode() if chunk == "iCCP" else None
    content = encode_photo("PNG", pnginfo=info, icc_profile=profile, exif=exif)
    assert_array_equal(read_pixels(content), np.rot90(PHOTO, 2))
