"""TIFF files decode to the pixels that were written, whatever their layout."""

import zlib

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from skimage import data

from sklearn_ssgraph._io.images import FULL_SIZE, check_images
from sklearn_ssgraph._io.images._decode import decode_image

LAYOUTS = {
    "strips": {"rowsperstrip": 8},
    "tiles": {"tile": (16, 16)},
    "big-endian": {"byteorder": ">"},
    "bigtiff": {"bigtiff": True},
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "image.tif"


def make_pixels(dtype, n_channels=1):
    values = np.random.default_rng(0).random((21, 37, n_channels))
    if np.dtype(dtype).kind == "f":
        return (4000 * values - 15).astype(dtype)
    info = np.iinfo(dtype)
    return (info.min + values * (info.max - info.min)).astype(dtype)


def read_pixels(path):
    return decode_image(path, FULL_SIZE)


def encode_lzw(content):
    """Return a valid LZW stream of 9-bit literals, with a clear code every 200."""
    blocks = ([256, *content[i : i + 200]] for i in range(0, len(content), 200))
    bits = "".join(f"{code:09b}" for block in [*blocks, [257]] for code in block)
    return np.packbits(list(map(int, bits))).tobytes()


def convert_deflate_to_lzw(path):
    """Recompress each segment, since tifffile writes LZW only with imagecodecs."""
    content = path.read_bytes()
    with tifffile.TiffFile(path) as tiff:
        page = tiff.pages[0]
        spans = zip(page.dataoffsets, page.databytecounts, strict=True)
    segments = [encode_lzw(zlib.decompress(content[i : i + n])) for i, n in spans]
    path.write_bytes(content + b"".join(segments))
    sizes = list(map(len, segments))
    offsets = np.cumsum([len(content), *sizes[:-1]]).tolist()
    prefix = "Tile" if page.is_tiled else "Strip"
    with tifffile.TiffFile(path, mode="r+b") as tiff:
        tags = tiff.pages[0].tags
        tags["Compression"].overwrite(5)
        tags[f"{prefix}Offsets"].overwrite(offsets)
        tags[f"{prefix}ByteCounts"].overwrite(sizes, dtype=4)


@pytest.mark.parametrize("codec", [None, "zlib", "lzw"])
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("samples", ["gray", "rgb", "planar"])
@pytest.mark.parametrize("dtype", ["u1", "u2", "i2", "u4", "f2", "f4", "f8"])
def test_every_sample_layout(path, dtype, samples, layout, codec):
    pixels = make_pixels(dtype, 1 if samples == "gray" else 3)
    stored = np.moveaxis(pixels, 2, 0) if samples == "planar" else pixels.squeeze()
    tifffile.imwrite(
        path,
        stored,
        photometric="minisblack" if samples == "gray" else "rgb",
        planarconfig="separate" if samples == "planar" else None,
        compression=codec and "zlib",
        predictor=bool(codec) and dtype[0] != "f",
        **LAYOUTS[layout],
    )
    if codec == "lzw":
        convert_deflate_to_lzw(path)
    assert_array_equal(read_pixels(path), pixels, strict=True)


@pytest.mark.parametrize("compression", ["tiff_lzw", "tiff_adobe_deflate"])
@pytest.mark.parametrize(
    ("dtype", "predictor"), [("u2", 1), ("u2", 2), ("i4", 2), ("f4", 2), ("f4", 3)]
)
def test_files_that_libtiff_writes(path, dtype, predictor, compression):
    pixels = make_pixels(dtype)
    image = Image.fromarray(pixels[..., 0])
    image.save(path, compression=compression, tiffinfo={317: predictor})
    assert_array_equal(read_pixels(path), pixels)


def test_packed_12_bit_samples(path):
    tifffile.imwrite(path, np.uint8([[0x12, 0x34, 0x56]] * 5), metadata=None)
    with tifffile.TiffFile(path, mode="r+b") as tiff:
        tiff.pages[0].tags["ImageWidth"].overwrite(2)
        tiff.pages[0].tags["BitsPerSample"].overwrite(12)
    assert_array_equal(read_pixels(path)[..., 0], [[0x123, 0x456]] * 5)


@pytest.mark.parametrize("dtype", ["u1", "u2"])
def test_min_is_white_is_not_a_negative(path, dtype):
    pixels = make_pixels(dtype)
    tifffile.imwrite(path, ~pixels[..., 0], photometric="miniswhite")
    assert_array_equal(read_pixels(path), pixels)


@pytest.mark.parametrize("compression", [None, "tiff_lzw"])
@pytest.mark.parametrize("dtype", ["u1", "u2"])
def test_gray_orientation(path, dtype, compression):
    pixels = make_pixels(dtype)
    stored = Image.fromarray(np.rot90(pixels)[..., 0])
    stored.save(path, compression=compression, tiffinfo={274: 6})
    assert_array_equal(read_pixels(path), pixels)


@pytest.mark.parametrize("mode", ["1", "P", "CMYK"])
def test_indirect_color_matches_pillow(path, mode):
    image = Image.fromarray(make_pixels("u1", 3)).convert(mode)
    image.save(path)
    assert_array_equal(check_images([path]).read_pil_images()[0], image.convert("RGB"))


@pytest.mark.parametrize("is_thumbnail_first", [False, True])
@pytest.mark.parametrize("subfiletype", [0, 1])
@pytest.mark.parametrize("photometric", ["rgb", "separated"])
def test_thumbnail_page_is_ignored(path, photometric, subfiletype, is_thumbnail_first):
    pixels = make_pixels("u1", 3 if photometric == "rgb" else 4)
    tifffile.imwrite(path, pixels, photometric=photometric)
    expected = read_pixels(path)
    pages = [(pixels, 0), (pixels[::4, ::4], subfiletype)]
    with tifffile.TiffWriter(path) as writer:
        for page, flag in pages[::-1] if is_thumbnail_first else pages:
            writer.write(page, photometric=photometric, subfiletype=flag, metadata=None)
    assert_array_equal(read_pixels(path), expected)


def write_pages(path, *images):
    with tifffile.TiffWriter(path) as writer:
        for image in images:
            writer.write(np.asarray(image), metadata=None)


@pytest.mark.parametrize("is_thumbnail_first", [False, True])
@pytest.mark.parametrize("scale", [0.55, 0.75, 0.9])
@pytest.mark.parametrize("name", ["chelsea", "page", "gravel"])
def test_large_unflagged_thumbnail_is_ignored(path, name, scale, is_thumbnail_first):
    image = Image.fromarray(getattr(data, name)())
    thumbnail = image.resize((int(scale * image.width), int(scale * image.height)))
    linear = (4095 * (np.asarray(image) / 255) ** 2.2).astype(np.uint16)
    for pixels in np.asarray(image), linear:
        write_pages(path, *[pixels, thumbnail][:: -1 if is_thumbnail_first else 1])
        assert_array_equal(read_pixels(path), np.atleast_3d(pixels))


@pytest.mark.parametrize("second", ["other scene", "blank", "similar size"])
def test_page_that_is_no_thumbnail_is_rejected(path, second):
    pages = {
        "other scene": data.moon()[:400, :400],
        "blank": np.zeros((400, 400), np.uint8),
        "similar size": data.camera()[2:, 2:],
    }
    write_pages(path, data.camera(), pages[second])
    with pytest.raises(ValueError, match="multi-page TIFF"):
        read_pixels(path)


@pytest.mark.parametrize("codec", [None, "zlib", "lzw"])
def test_16_bit_palette(path, codec):
    indices = make_pixels("u2")[..., 0]
    palette = np.random.default_rng(1).integers(2**16, size=(3, 2**16), dtype="u2")
    options = {"compression": codec and "zlib", "rowsperstrip": 8}
    tifffile.imwrite(path, indices, photometric="palette", colormap=palette, **options)
    if codec == "lzw":
        convert_deflate_to_lzw(path)
    expected = np.dstack([channel[indices] for channel in palette])
    assert_array_equal(read_pixels(path), expected, strict=True)
    assert check_images([path]).measure_intensities()[0].maximum == expected.max()


@pytest.mark.parametrize(
    ("dtype", "text"),
    [("f4", "-3.4028234663852886e+38"), ("f4", "-88.8"), ("i2", "-8888.0")],
)
def test_tagged_no_data_takes_the_minimum(path, dtype, text):
    pixels = np.array([[float(text), -2, 0, 5]] * 2).astype(dtype)
    tifffile.imwrite(path, pixels, extratags=[("GDAL_NODATA", "s", 0, text)])
    assert_array_equal(read_pixels(path)[0, :, 0], [-2, -2, 0, 5])


def test_missing_float_values_take_the_extremes(path):
    tifffile.imwrite(path, np.float32([[np.nan, 2, 5, np.inf, -np.inf]] * 2))
    assert_array_equal(read_pixels(path)[0, :, 0], [2, 2, 5, 5, 2])


@pytest.mark.parametrize(
    ("extrasample", "stored", "expected"),
    [("unassalpha", 100, 0.88), ("assocalpha", 20, 0.88), ("unspecified", 102, 0.4)],
)
def test_fourth_sample(path, extrasample, stored, expected):
    pixels = np.full((5, 5, 4), [stored] * 3 + [51], np.uint8)
    tifffile.imwrite(path, pixels, photometric="rgb", extrasamples=[extrasample])
    assert_allclose(check_images([path]).read_gray((1, 1)), expected, atol=0.002)


def test_three_bands_are_rgb_and_five_are_rejected(path):
    options = {"photometric": "minisblack", "planarconfig": "contig"}
    tifffile.imwrite(path, make_pixels("u2", 3), **options)
    assert_array_equal(read_pixels(path), make_pixels("u2", 3))
    tifffile.imwrite(path, make_pixels("u2", 5), **options)
    with pytest.raises(ValueError, match="5 bands; save one or three"):
        read_pixels(path)


@pytest.mark.parametrize("codec", [None, "zlib", "lzw"])
def test_truncated_file_is_rejected(path, codec):
    pixels = make_pixels("u2")[..., 0]
    tifffile.imwrite(path, pixels, compression=codec and "zlib", rowsperstrip=8)
    if codec == "lzw":
        convert_deflate_to_lzw(path)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(ValueError, match="cannot be read"):
        read_pixels(path)
