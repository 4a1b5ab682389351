"""`find_duplicates` at the level "copy", and its signatures."""

import io
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageDraw, ImageFont
from skimage import data as photographs

from benchmarks.copies import EDITS, crop_image, encode_image, make_copy, make_invoice
from sklearn_ssgraph._io.images import EncodedImage, check_images
from sklearn_ssgraph.review import (
    ImageSignature,
    compute_signatures,
    find_duplicates,
    is_copy,
)
from sklearn_ssgraph.review._image_duplicates import _copies

CAT, COFFEE = (
    Image.fromarray(photographs.chelsea()),
    Image.fromarray(photographs.coffee()),
)


def wrap_bytes(items):
    return [EncodedImage("", x) if isinstance(x, bytes) else x for x in items]


def find_sets(items, **options):
    return [rows.tolist() for rows in find_duplicates(wrap_bytes(items), **options)]


def compute_signature(item):
    return compute_signatures(check_images(wrap_bytes([item])))[0]


@pytest.fixture(scope="module")
def pets(data):
    return [path.read_bytes() for path in sorted(data.glob("pets/*/*"))[1::74]]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize(
    "edits", [[], *([name] for name in EDITS), list(EDITS)], ids=str
)
def test_each_kind_of_copy_is_found(pets, edits, rng):
    copies = [make_copy(file, edits, rng) for file in pets]
    assert find_sets(pets + copies) == [[i, len(pets) + i] for i in range(len(pets))]


def test_all_eight_orientations_are_one_set():
    images = [CAT, COFFEE, *map(crop_image(CAT, 0.05, 0, 0, 0.03).transpose, range(7))]
    assert find_sets(images) == [[0, *range(2, 9)]]


def test_half_size_and_stretched_copies_are_found(pets):
    images = [Image.open(io.BytesIO(file)) for file in pets[:6]]
    copies = [encode_image(image.reduce(2), quality=60) for image in images]
    copies += [image.resize((150, 150)) for image in images]
    assert find_sets(pets[:6] + copies) == [[i, i + 6, i + 12] for i in range(6)]


@pytest.mark.parametrize("n_exact", [1, 300])
def test_exact_copies_do_not_hide_a_recompressed_one(n_exact):
    small = CAT.reduce(3)
    files = [encode_image(small, quality=30), *[encode_image(small)] * (1 + n_exact)]
    assert find_sets([*files, COFFEE]) == [list(range(len(files)))]


def test_invoices_among_pets_are_not_copies_but_their_copies_are(pets, rng):
    invoices = [encode_image(make_invoice(rng), "PNG") for _ in range(6)]
    assert find_sets(invoices + pets) == []
    copies = [make_copy(invoices[i], [name], rng) for i, name in enumerate(EDITS)]
    assert find_sets(invoices + copies + pets) == [[i, 6 + i] for i in range(5)]


def test_one_changed_amount_makes_another_document(rng):
    page = make_invoice(rng)
    pages = [page.copy(), page.copy()]
    for each, text in zip(pages, ["Total 1250.00", "Total 1974.00"], strict=True):
        ImageDraw.Draw(each).text((440, 600), text, "black", ImageFont.load_default(14))
    assert find_sets(pages) == []


def test_consecutive_turntable_views_are_not_copies(data):
    paths = sorted(data.glob("coil20/*/*"))
    assert find_sets([path for i, path in enumerate(paths) if i % 72 < 12]) == []


def test_small_object_makes_another_frame(rng):
    frames = np.array([CAT, CAT]) + rng.normal(0, 2, (2, 300, 451, 3))
    frames[1, 200:208, 100:108] = 255
    assert find_sets(frames.clip(0, 255).astype(np.uint8)) == []


def test_overlapping_tiles_are_not_copies():
    tiles = [COFFEE.crop((left, 0, left + 400, 400)) for left in range(0, 60, 12)]
    assert find_sets(tiles) == []


@pytest.mark.parametrize(
    ("side", "shape", "value"),
    [(256, (40, 30), 1), (256, (40, 30), 255), (999, (4, 4), 255)],
)
def test_masks_of_other_positions_are_not_copies(side, shape, value):
    masks = np.zeros((20, side, side), np.uint8)
    for seed, mask in enumerate(masks):
        y, x = np.random.default_rng(seed).integers(20, side - 76, 2)
        mask[y : y + shape[0], x : x + shape[1]] = value
    assert find_sets([*masks, masks[0].T]) == [[0, 20]]


def test_label_masks_that_differ_by_one_class_index_are_not_copies():
    masks = np.zeros((2, 256, 256), np.uint8)
    masks[:, 50:150, 50:150] = 1
    masks[1, 90:96, 90:96] = 2
    assert find_sets(masks) == []


@pytest.mark.parametrize("position", [(5, 2), (380, 582)])
def test_pages_with_text_only_in_the_margin_are_not_copies(position):
    pages = [Image.new("L", (800, 600), "white") for _ in range(4)]
    texts = "alpha beta gamma", "another title", "Page 10", "Page 11"
    for page, text in zip(pages, texts, strict=True):
        ImageDraw.Draw(page).text(position, text, "black", ImageFont.load_default(12))
    assert find_sets([*pages, pages[0].rotate(180)]) == [[0, 4]]


def test_other_colors_or_brightness_are_not_copies():
    gray, darker = CAT.convert("L"), CAT.point(lambda value: 0.85 * value)
    assert find_sets([CAT, gray, darker, gray.convert("RGB")]) == [[1, 3]]


def test_slow_change_forms_no_chain():
    frames = [np.asarray(CAT) // 2 + np.uint8(i) for i in range(0, 40)]
    assert all(rows[-1] - rows[0] < 16 for rows in find_sets(frames))


def test_answer_depends_on_neither_order_threads_nor_other_images(pets, rng):
    files = pets[:3] + [make_copy(pets[i % 2], [x], rng) for i, x in enumerate(EDITS)]
    expected = [[0, 3, 5, 7], [1, 4, 6]]
    assert find_sets(files, n_jobs=1) == expected
    assert find_sets(files + pets[3:], n_jobs=2) == expected
    assert find_sets(files[::-1]) == [[0, 2, 4, 7], [1, 3, 6]]


def test_verifications_are_linear_in_copies(monkeypatch, rng):
    counts, verify = [], _copies.verify_candidates
    monkeypatch.setattr(
        _copies, "verify_candidates", lambda *x: counts.append(len(x[1])) or verify(*x)
    )
    frame = np.asarray(CAT.reduce(4))
    noisy = [frame + rng.integers(2, size=frame.shape, dtype="u1") for _ in range(300)]
    assert find_sets([frame] * 300 + noisy) == [list(range(600))]
    assert sum(counts) == 300


@pytest.mark.parametrize("shape", [(1, 1), (1, 200), (200, 2), (5, 5), (64, 64)])
def test_blank_and_degenerate_images(shape, rng):
    images = [np.full(shape, value, np.uint8) for value in (0, 255, 0, 250)]
    images += [np.full((9, 9), 255, np.uint8), rng.integers(9, 240, shape, np.uint8)]
    assert find_sets(images) == [[0, 2], [1, 4]]
    assert find_sets(images[:1]) == find_sets(images[:1], level="object") == []


def test_dark_frames_of_sensor_noise_are_not_copies(rng):
    assert find_sets(rng.poisson(3, (6, 100, 100)).astype(np.uint8)) == []


@pytest.mark.parametrize(
    ("dtype", "gain", "offset"),
    [("u2", 257, 0), ("u2", 1, 30000), ("f4", 1e-6, 0), ("f8", 40, -3000)],
)
def test_deep_images_use_their_own_range(dtype, gain, offset):
    cat = np.asarray(CAT.convert("L"), float)
    edited = cat.copy()
    edited[100:110, 100:110] += 40
    frames = [cat, cat[10:, ::-1], edited, 0.8 * cat]
    images = [(gain * frame + offset).astype(dtype) for frame in frames]
    assert find_sets(images) == [[0, 1]]
    assert find_sets([*images, np.float32(1e6 * cat)]) == [[0, 1]]


def test_bit_depth_and_container_do_not_matter(tmp_path):
    pixels = np.asarray(CAT)
    CAT.save(tmp_path / "cat.tif")
    images = [pixels, pixels / 255, pixels * np.uint16(257), CAT.convert("RGBA")]
    assert find_sets([*images, tmp_path / "cat.tif"]) == [[0, 1, 2, 3, 4]]
    np.testing.assert_array_equal(pixels, photographs.chelsea())


def test_stored_signature_verifies_a_changed_file(rng):
    original = encode_image(CAT)
    stored = compute_signature(original).to_bytes()
    assert len(stored) < 20_000
    old = ImageSignature.from_bytes(stored)
    assert old.to_bytes() == stored
    new = compute_signature(make_copy(original, list(EDITS), rng))
    assert is_copy(old, new)
    assert is_copy(new, old)
    assert not is_copy(old, compute_signature(COFFEE))
    for corrupt in b"", stored[:99], stored[:-1], stored + b"0", b"\x09" + stored[1:]:
        with pytest.raises(ValueError, match="not an image signature of format 1"):
            ImageSignature.from_bytes(corrupt)


@pytest.mark.parametrize(
    ("orientation", "shape"), [(1, (1001, 1503)), (6, (1503, 1001))]
)
def test_signature_has_the_full_oriented_shape(tmp_path, orientation, shape):
    exif, path = Image.Exif(), tmp_path / "large.jpg"
    exif[ExifTags.Base.Orientation] = orientation
    CAT.resize((1503, 1001)).save(path, exif=exif)
    signature = compute_signature(path)
    assert (signature.shape, signature.file_size) == (shape, path.stat().st_size)
    assert is_copy(signature, compute_signature(CAT))


@pytest.mark.parametrize(
    ("images", "options", "message"),
    [
        ([CAT], {"level": "exact"}, "level.*'copy', 'object'"),
        ([CAT], {"n_jobs": 0}, "n_jobs"),
        ([], {}, "images contains no images"),
        (Path("cat.jpg"), {}, "single path"),
        ([CAT, "missing.jpg"], {}, r"index 1 \(missing.jpg\) does not exist"),
        ([CAT], {"embeddings": np.ones((1, 384))}, "embeddings are unused"),
        ([CAT], {"level": "object", "embeddings": [[1.0]]}, r"shape \(1, 384\)"),
        (
            [CAT],
            {"level": "object", "embeddings": [[np.nan]]},
            "embeddings contains NaN",
        ),
    ],
)
def test_invalid_input(images, options, message):
    with pytest.raises(ValueError, match=message):
        find_duplicates(images, **options)
