"""Files and Pillow images are decoded as an image viewer displays them."""

import pickle

import numpy as np
import png
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import ExifTags, Image

from sklearn_ssgraph._io.images import EncodedImage, check_images

RNG = np.random.default_rng(0)
GRAY = RNG.integers(0, 256, (12, 20), np.uint8)
COLOR = RNG.integers(0, 256, (12, 20, 3), np.uint8)
COLOR_12_BIT = RNG.integers(0, 4096, (12, 20, 3), np.uint16)


def read_gray(item, shape=GRAY.shape):
    return check_images([item]).read_gray(shape)[0]


def decode_with_pypng(path):
    """Decode without Pillow, and composite the result over each background."""
    width, height, rows, info = png.Reader(bytes=path.read_bytes()).read()
    samples = np.array(list(rows)).reshape(height, width, -1)
    if info["planes"] == 1 and not info["greyscale"]:
        rgba = np.array([(*entry, 255)[:4] for entry in info["palette"]]) / 255
        color, alpha = np.split(rgba[samples[..., 0]], [3], axis=2)
    else:
        color, alpha = samples / (2 ** info["bitdepth"] - 1), 1
        if info["alpha"]:
            color, alpha = color[..., :-1], color[..., -1:]
        elif "transparent" in info:
            alpha = (samples != info["transparent"]).any(axis=2, keepdims=True)
    backgrounds = np.reshape([1, 0, 0.5], (3, 1, 1, 1))
    return (color * alpha + backgrounds * (1 - alpha)).mean(axis=3)


@pytest.fixture(scope="module")
def pngsuite(data):
    paths = sorted((data / "image-formats/pngsuite").glob("*.png"))
    assert len(paths) == 161
    return [(path, decode_with_pypng(path)) for path in paths]


def compute_error(item, composites):
    """Return the largest error of a pixel, for the background that fits best."""
    return abs(read_gray(item, composites.shape[1:]) - composites).max((1, 2)).min()


def test_every_kind_of_png_file(pngsuite):
    for path, composites in pngsuite:
        assert compute_error(path, composites) < 1e-6, path.name


def test_every_kind_of_png_opened_by_the_caller(pngsuite):
    for path, composites in pngsuite:
        with Image.open(path) as image:
            assert compute_error(image, composites) < 2 / 255, path.name


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "gif", "tga"])
def test_encoded_image_equals_its_file(tmp_path, suffix):
    Image.fromarray(COLOR).resize((700, 700)).save(path := tmp_path / f"a.{suffix}")
    encoded, expected = EncodedImage(path, path.read_bytes()), read_gray(path)
    path.unlink()
    assert_array_equal(read_gray(encoded), expected)
    with pytest.raises(ValueError, match=rf"index 0 \(.*a\.{suffix}\) is in no format"):
        read_gray(EncodedImage(path, b""))


@pytest.mark.parametrize("orientation", range(9))
def test_exif_photographs_are_upright(data, orientation):
    directory = data / "image-formats/exif-orientation"
    with Image.open(directory / "Landscape_1.jpg") as stored_upright:
        upright = read_gray(np.asarray(stored_upright), (40, 60))
    actual = read_gray(directory / f"Landscape_{orientation}.jpg", (40, 60))
    # Only the printed digit differs.
    assert np.mean(np.abs(actual - upright) > 0.05) < 0.02
    assert np.mean(np.abs(actual[:, ::-1] - upright) > 0.05) > 0.3


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_of_files_and_pillow_images(tmp_path, suffix, orientation):
    path, exif = tmp_path / f"rotated.{suffix}", Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(COLOR).save(path, exif=exif)
    Image.fromarray(COLOR).save(untagged_path := path.with_stem("untagged"))
    with Image.open(untagged_path) as image:
        stored = np.asarray(image)
    # By the EXIF standard: whether to mirror, then the counterclockwise quarter turns.
    is_mirrored = orientation in (2, 4, 5, 7)
    n_turns = {3: 2, 4: 2, 5: 1, 6: 3, 7: 3, 8: 1}.get(orientation, 0)
    upright = np.rot90(np.fliplr(stored) if is_mirrored else stored, n_turns)
    assert upright.shape[:2] == ((20, 12) if orientation > 4 else (12, 20))
    assert_array_equal(read_gray(path), read_gray(upright))
    with Image.open(path) as image:
        assert_array_equal(read_gray(image), read_gray(upright))
        assert_array_equal(
            read_gray(pickle.loads(pickle.dumps(image))), read_gray(upright)
        )


def test_corrupt_exif_is_ignored(tmp_path):
    Image.fromarray(GRAY).save(tmp_path / "a.png", exif=b"Exif\0\0no TIFF header")
    assert_array_equal(read_gray(tmp_path / "a.png"), read_gray(GRAY))


@pytest.mark.parametrize(
    "mode", ["L", "LA", "P", "PA", "RGB", "RGBA", "RGBX", "CMYK", "YCbCr", "I"]
)
def test_pillow_modes(mode):
    image = Image.fromarray(GRAY).convert(mode)
    assert_allclose(read_gray(image), GRAY / 255, atol=1e-6)


@pytest.mark.parametrize("mode", ["La", "RGBa"])
def test_premultiplied_alpha(mode):
    image = Image.new(mode.upper(), (20, 12), "#00000033").convert(mode)
    assert_allclose(read_gray(image), 0.8, atol=1e-6)


def test_bilevel_image():
    assert_array_equal(read_gray(Image.fromarray(GRAY > 127)), GRAY > 127)


def test_cmyk_jpeg_is_not_inverted(tmp_path):
    Image.fromarray(GRAY).convert("CMYK").save(tmp_path / "a.jpg", quality=100)
    assert_allclose(read_gray(tmp_path / "a.jpg"), GRAY / 255, atol=0.02)


def test_16_bit_pgm(tmp_path):
    samples = COLOR_12_BIT[..., 0]
    (tmp_path / "a.pgm").write_bytes(
        b"P5 20 12 4095\n" + samples.astype(">u2").tobytes()
    )
    assert_allclose(read_gray(tmp_path / "a.pgm"), samples / 4095, atol=1e-4)


@pytest.mark.parametrize("max_value", [4095, 65535])
def test_16_bit_ppm(tmp_path, max_value):
    content = b"P6 20 12 %d\n" % max_value + COLOR_12_BIT.astype(">u2").tobytes()
    (path := tmp_path / "a.ppm").write_bytes(content)
    expected = COLOR_12_BIT / max_value
    images = check_images([path])
    actual = np.moveaxis(images.read_rgb(GRAY.shape)[0], 0, 2)
    assert_allclose(actual, expected, atol=1e-5)
    assert images.measure_intensities()[0].maximum == round(65535 * expected.max())
    path.write_bytes(content[:-1])
    with pytest.raises(ValueError, match="truncated"):
        read_gray(path)


def test_saturated_jpeg2000_is_never_read_as_black(tmp_path, import_optional):
    cv2, path = import_optional("cv2"), tmp_path / "a.jp2"

    def write_and_read(low, high, dtype):
        row = np.repeat([low, high], 32).astype(dtype)
        pixels = np.broadcast_to(row[:, None], (64, 64, 3)).copy()
        cv2.imwrite(str(path), pixels, [cv2.IMWRITE_JPEG2000_COMPRESSION_X1000, 1000])
        return read_gray(path, (64, 64))[0, [0, -1]]

    assert_allclose(write_and_read(0, 255, np.uint8), [0, 1])
    assert_allclose(write_and_read(13107, 52428, np.uint16), [0.2, 0.8], atol=0.005)
    with pytest.raises(ValueError, match="16-bit colour JPEG 2000"):
        write_and_read(13107, 65535, np.uint16)


def test_transparent_palette_entry_of_a_gif(tmp_path):
    image = Image.fromarray(GRAY).convert("P")
    image.save(tmp_path / "a.gif", transparency=int(GRAY[0, 0]), optimize=False)
    expected = np.where(GRAY[0, 0] == GRAY, 1, GRAY / 255)
    assert_allclose(read_gray(tmp_path / "a.gif"), expected, atol=1e-6)


def save_two_frames(path):
    first, second = Image.fromarray(GRAY), Image.fromarray(255 - GRAY)
    first.save(path, save_all=True, append_images=[second], quality=100)
    return path


@pytest.mark.parametrize("suffix", ["gif", "mpo", "png"])
def test_animation_gives_its_first_frame(tmp_path, suffix):
    path = save_two_frames(tmp_path / f"frames.{suffix}")
    assert_allclose(read_gray(path), GRAY / 255, atol=0.02)


def test_multi_page_tiff_is_rejected(tmp_path):
    path = tmp_path / "pages.tif"
    tifffile.imwrite(path, np.stack([GRAY, GRAY]))
    with pytest.raises(ValueError, match=r"index 0 .*pages\.tif.*multi-page TIFF"):
        read_gray(path)
    with Image.open(path) as image, pytest.raises(ValueError, match="multi-page"):
        read_gray(image)


@pytest.mark.parametrize(
    ("size", "side", "expected_shape"),
    [
        ((4032, 3024), 128, (378, 504)),
        ((4096, 3072), 384, (384, 512)),
        ((4032, 3024), 384, (756, 1008)),
        ((1920, 1080), 128, (540, 960)),
        ((800, 600), 8, (600, 800)),
    ],
)
def test_jpeg_is_decoded_at_the_smallest_sufficient_scale(
    tmp_path, size, side, expected_shape
):
    Image.fromarray(GRAY).resize(size).save(path := tmp_path / "large.jpg")
    ((pixels, _),) = check_images([path]).read(side)
    assert pixels.shape[:2] == expected_shape
    with Image.open(path) as image:
        expected = read_gray(image, (side, side))
    assert_allclose(read_gray(path, (side, side)), expected, atol=0.02)


def test_a_lower_pillow_limit_set_by_the_user_applies(tmp_path, monkeypatch):
    Image.fromarray(GRAY).save(tmp_path / "huge.png")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    with pytest.raises(ValueError, match=r"huge\.png.*MAX_IMAGE_PIXELS"):
        read_gray(tmp_path / "huge.png")


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
def test_error_names_the_truncated_file(tmp_path, suffix):
    path = tmp_path / f"truncated.{suffix}"
    Image.fromarray(COLOR).resize((200, 200)).save(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(
        ValueError, match=rf"index 2 \(.*truncated\.{suffix}\) cannot be read"
    ):
        check_images([GRAY, GRAY, path]).read_gray((8, 8))


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("missing.jpg", "does not exist"),
        ("text.jpg", "no format"),
        ("", "is a directory"),
    ],
)
def test_path_that_is_not_an_image(tmp_path, name, cause):
    (tmp_path / "text.jpg").write_text("<html>Not actual</html>")
    with pytest.raises(ValueError, match=f"index 0 .*{name}.* {cause}"):
        read_gray(tmp_path / name)


def test_closed_pillow_image(tmp_path):
    Image.fromarray(GRAY).save(tmp_path / "a.png")
    with Image.open(tmp_path / "a.png") as image:
        pass
    with pytest.raises(ValueError, match=r"a\.png.*closed.*path"):
        read_gray(image)
