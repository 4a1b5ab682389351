"""The presets, and the equality of the command's features with the library's."""

import io
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, JpegImagePlugin, PngImagePlugin
from sklearn.pipeline import make_union
from sklearn.preprocessing import normalize

from sklearn_ssgraph import PretrainedEmbedding, descriptors
from sklearn_ssgraph.descriptors import _bag
from sklearn_ssgraph.workspace import explore_directory
from sklearn_ssgraph.workspace._presets import PRESETS, resolve_features


def make_scene(seed, size=(80, 60)):
    """Return smooth random RGB pixels in [0, 1]."""
    coarse = np.random.default_rng(seed).integers(256, size=(6, 8, 3), dtype=np.uint8)
    return np.asarray(Image.fromarray(coarse).resize(size)) / np.float32(255)


def to_image(scene):
    return Image.fromarray((255 * scene).astype(np.uint8))


def write_hot_pixel(path, scene, i):
    pixels = (100 + 500 * scene[..., 0]).astype(np.uint16)
    pixels[i, i] = 65535
    tifffile.imwrite(path, pixels)


def write_planar(path, scene, i):
    planes = np.moveaxis(3000 * scene, 2, 0).astype(np.uint16)
    tifffile.imwrite(path, planes, photometric="rgb", planarconfig="separate")


def write_thumbnail_page(path, scene, i):
    pixels = np.asarray(to_image(scene))
    with tifffile.TiffWriter(path) as writer:
        writer.write(pixels)
        writer.write(pixels[::4, ::4], subfiletype=1)


def write_without_end_marker(path, scene, i):
    to_image(scene).save(path)
    path.write_bytes(path.read_bytes()[:-2])


def write_large_metadata(path, scene, i):
    info = PngImagePlugin.PngInfo()
    info.add_itxt("XML:com.adobe.xmp", "x" * 2_000_000, zip=True)
    to_image(scene).save(path, pnginfo=info)


def write_white_on_transparent(path, scene, i):
    alpha = scene[..., 0] > 0.5
    to_image(np.dstack([np.ones_like(scene), alpha])).save(path)


def write_mixed_depths(path, scene, i):
    tifffile.imwrite(path, (scene * (255, 900)[i % 2]).astype(("u1", "u2")[i % 2]))


def make_tiff_writer(scale, offset, dtype, **options):
    """Return a writer of greyscale frames, whose brightness grows with their index."""
    return lambda path, scene, i: tifffile.imwrite(
        path, (scale * (1 + i / 20) * scene[..., 0] + offset).astype(dtype), **options
    )


def make_pillow_writer(size=(80, 60)):
    return lambda path, scene, i: to_image(scene).resize(size).save(path)


ORIENTATION_6 = [(274, "H", 1, 6, True)]
WRITERS = {
    "hot_pixel.tif": write_hot_pixel,
    "around_4096.tif": make_tiff_writer(3900, 0, "u2"),
    "radiance.tif": make_tiff_writer(0.002, 0, "f4"),
    "celsius.tif": make_tiff_writer(40, -15, "f4"),
    "signed.tif": make_tiff_writer(3000, -1000, "i2"),
    "min_is_white.tif": make_tiff_writer(3000, 0, "u2", photometric="miniswhite"),
    "rotated.tif": make_tiff_writer(200, 0, "u1", extratags=ORIENTATION_6),
    "planar.tif": write_planar,
    "thumbnail_page.tif": write_thumbnail_page,
    "mixed_depths.tif": write_mixed_depths,
    "no_end_marker.jpg": write_without_end_marker,
    "large_metadata.png": write_large_metadata,
    "white_on_transparent.png": write_white_on_transparent,
    "elongated.png": make_pillow_writer((900, 60)),
    "phone.heic": make_pillow_writer(),
    "1_megapixel.jpg": make_pillow_writer((1280, 720)),
    "12_megapixels.jpg": make_pillow_writer((4032, 3024)),
}


@pytest.fixture
def write_images(tmp_path, monkeypatch, import_optional):
    """Return a function that writes images of one kind to photos/, and lists them."""
    monkeypatch.chdir(tmp_path)
    Path("photos").mkdir()

    def write_images(kind, indices=range(4)):
        if kind.endswith(".heic"):
            import_optional("pillow_heif").register_heif_opener()
        for i in indices:
            WRITERS[kind](Path(f"photos/{i:02}_{kind}"), make_scene(i), i)
        return sorted(Path("photos").iterdir())

    return write_images


def explore_photos(features):
    return explore_directory("photos", features=features, cache_directory="cache")


def compute_library_features(preset, paths):
    views = [
        getattr(descriptors, name)(**params) for name, params, _ in PRESETS[preset]
    ]
    blocks = [view.fit_transform(paths) for view in views]
    if len(blocks) == 1:
        return blocks[0]
    return np.hstack([normalize(block, "l1") for block in blocks])


def test_default_model_is_that_of_the_descriptor():
    assert PretrainedEmbedding().model == resolve_features(None)


@pytest.mark.parametrize("preset", PRESETS)
def test_preset_names_existing_parameters(preset):
    for class_name, params, _ in PRESETS[preset]:
        assert set(params) <= set(getattr(descriptors, class_name)().get_params())


@pytest.mark.parametrize("kind", WRITERS)
def test_features_equal_the_librarys(write_images, analyzed_matrices, kind):
    paths = write_images(kind)
    for preset in "hog", "color", "classic":
        assert not explore_photos(preset).skipped_files
        expected = compute_library_features(preset, paths)
        assert_array_equal(analyzed_matrices.pop(), expected)
        assert len(np.unique(expected, axis=0)) > 1 or preset == "color"


def test_best_is_the_documented_feature_union(
    write_images, require_model, analyzed_matrices
):
    models = "google/siglip2-base-patch16-224", "facebook/dinov2-small"
    list(map(require_model, models))
    paths = write_images("elongated.png", range(3))
    explore_photos("BEST")
    union = make_union(*map(PretrainedEmbedding, models))
    union.transformer_weights = dict(
        zip(dict(union.transformer_list), (0.85, 0.53), strict=True)
    )
    assert_allclose(analyzed_matrices.pop(), union.fit_transform(paths), atol=1e-6)


@pytest.mark.parametrize("preset", sorted(PRESETS.keys() - {"best"}))
def test_every_preset_equals_the_library(write_images, analyzed_matrices, preset):
    paths = write_images("planar.tif")
    explore_photos(preset)
    expected = compute_library_features(preset, paths)
    assert_allclose(analyzed_matrices.pop(), expected, atol=1e-6)


@pytest.mark.parametrize(
    "kind", ["hot_pixel.tif", "elongated.png", "12_megapixels.jpg"]
)
def test_embeddings_equal_the_librarys(
    write_images, save_model, analyzed_matrices, kind
):
    paths = write_images(kind)
    save_model("model", "dinov2")
    explore_photos("model")
    expected = PretrainedEmbedding("model").fit_transform(paths)
    assert_allclose(analyzed_matrices.pop(), expected, atol=1e-4)


def test_vocabulary_is_fitted_on_the_librarys_sample(
    write_images, analyzed_matrices, monkeypatch
):
    monkeypatch.setattr(_bag.BaseBoF, "_typical_descriptor_count", 10**6)
    monkeypatch.setattr(_bag, "MIN_TRAINING_IMAGES", 5)
    for path in write_images("elongated.png", range(4)):
        shutil.copy(path, path.with_stem(f"{path.stem}_copy"))
    explore_photos("sift")
    expected = compute_library_features("sift", sorted(Path("photos").iterdir()))
    assert_array_equal(analyzed_matrices.pop(), expected)


def test_a_brighter_frame_rescales_cached_features_and_thumbnails(
    write_images, analyzed_matrices
):
    def measure_first_thumbnail():
        return np.mean(Image.open(io.BytesIO(explore_photos("color").thumbnails[0])))

    write_images("around_4096.tif")
    brightness = measure_first_thumbnail()
    paths = write_images("around_4096.tif", [20, 21])
    assert measure_first_thumbnail() < 0.7 * brightness
    assert_array_equal(analyzed_matrices[1], compute_library_features("color", paths))


@pytest.mark.parametrize("kind", ["hot_pixel.tif", "radiance.tif", "celsius.tif"])
def test_thumbnails_span_the_range_of_the_data(write_images, kind):
    write_images(kind)
    for i, jpeg in enumerate(explore_photos("hog").thumbnails):
        thumbnail = np.asarray(Image.open(io.BytesIO(jpeg)))[..., 0]
        assert (
            np.corrcoef(thumbnail.ravel(), make_scene(i)[..., 0].ravel())[0, 1] > 0.98
        )
        assert np.ptp(thumbnail) > 180


def test_a_large_jpeg_is_decoded_at_an_eighth(write_images, monkeypatch):
    write_images("12_megapixels.jpg")
    sizes, original = [], JpegImagePlugin.JpegImageFile.load_prepare
    monkeypatch.setattr(
        JpegImagePlugin.JpegImageFile,
        "load_prepare",
        lambda image: sizes.append(image.size) or original(image),
    )
    explore_photos("classic")
    # Each file is decoded once for all its features, and once for its signature.
    assert sizes == [(504, 378)] * 8
