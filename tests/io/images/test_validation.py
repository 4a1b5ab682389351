"""The accepted containers of images, and the errors for invalid input."""

import os
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import sparse

from sklearn_ssgraph._io.images import check_images

STACK = np.random.default_rng(0).integers(0, 256, (5, 6, 8), np.uint8)
SHAPE = STACK.shape[1:]
RGB = STACK[..., None].repeat(3, axis=3)
RGBA = np.concatenate([RGB, np.full_like(RGB[..., :1], 255)], axis=3)
ROWS = STACK.reshape(5, -1)


def assert_equals_stack(X, **options):
    images = check_images(X, **options)
    gray = images.read_gray(SHAPE)
    assert len(images) == 5
    assert gray.dtype == np.float32
    assert_allclose(gray, STACK / 255, atol=1e-6)


@pytest.fixture
def paths(tmp_path):
    paths = [tmp_path / f"été {i}.png" for i in range(5)]
    for path, image in zip(paths, STACK, strict=True):
        Image.fromarray(image).save(path)
    return paths


def to_frame(items):
    return pd.Series(list(items)).to_frame()


def to_series(items):
    return pd.Series(list(items), index=[9, 7, 5, 3, 1])


@pytest.mark.parametrize("array", [STACK, STACK[..., None], RGB, RGBA])
@pytest.mark.parametrize(
    "make_container",
    [np.array, np.asfortranarray, np.ndarray.tolist, list, iter, to_series, to_frame],
)
def test_arrays(array, make_container):
    assert_equals_stack(make_container(array))


@pytest.mark.parametrize("convert_path", [lambda path: path, str, os.fsencode])
@pytest.mark.parametrize("make_container", [list, tuple, np.array, to_series, to_frame])
def test_paths(paths, convert_path, make_container):
    assert_equals_stack(make_container([convert_path(path) for path in paths]))


def test_mixed_list(paths):
    assert_equals_stack(
        [paths[0], Image.fromarray(RGB[1]), STACK[2] / 255, RGBA[3], RGB[4]]
    )


@pytest.mark.parametrize("array", [STACK, RGB])
@pytest.mark.parametrize(
    "make_container",
    [
        np.array,
        np.ndarray.tolist,
        list,
        pd.DataFrame,
        lambda rows: pd.DataFrame(rows).convert_dtypes(),
    ],
)
def test_flat_rows(array, make_container):
    assert_equals_stack(
        make_container(array.reshape(5, -1)), image_shape=array.shape[1:]
    )


def test_memory_map_is_not_copied(tmp_path):
    np.save(tmp_path / "stack.npy", STACK)
    mapped = np.load(tmp_path / "stack.npy", mmap_mode="r")
    assert np.shares_memory(check_images(mapped).take(slice(1, 3)).items, mapped)
    assert_equals_stack(mapped)


def test_tiny_gray_images_are_not_one_color_image():
    assert len(check_images(np.zeros((10, 4, 4)))) == 10


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.zeros((64, 64, 3)), r"one colour image\. Pass \[image\]"),
        (np.zeros((64, 64, 4)), r"one colour image\. Pass \[image\]"),
        (np.zeros((64, 64)), r"image_shape=.*\[image\]"),
        (Image.new("L", (8, 8)), r"single Pillow image.*\[image\]"),
        ("cat.jpg", r"single path 'cat\.jpg'.*\[path\]"),
        (os.curdir, "directory.*load_image_folder"),
        ([], "no images"),
        (np.zeros((0, 8, 8)), "no images"),
        (None, "type NoneType"),
        (np.array(3), "type ndarray"),
        ({"cat.jpg"}, "type set"),
        ({"paths": ["cat.jpg"]}, "type dict"),
        (sparse.eye(4), "toarray"),
        ([[1, 2], [3]], "unequal length"),
        (pd.DataFrame({"path": ["cat.jpg"], "label": [1]}), "only the column"),
    ],
)
def test_not_a_collection_of_images(X, message):
    with pytest.raises(ValueError, match=message):
        check_images(X)


@pytest.mark.parametrize(
    ("item", "message"),
    [
        (None, "is None"),
        (np.nan, "is nan"),
        (np.zeros((3, 8, 8)), "has shape .* channels first"),
        (np.zeros((8, 8, 5)), r"has shape \(8, 8, 5\)\. It must be"),
        (np.zeros((0, 8)), "has shape .* at least one pixel"),
        (np.zeros(8), r"has shape \(8,\)"),
        (np.zeros((8, 8), complex), "has dtype complex128"),
        ([[1, 2], [3]], "has rows of unequal length"),
    ],
)
def test_error_names_the_invalid_image(item, message):
    with pytest.raises(ValueError, match=f"index 2 {message}"):
        check_images([*STACK[:2], item]).read_gray(SHAPE)


def test_channels_first_batch():
    with pytest.raises(ValueError, match="channels first"):
        check_images(np.moveaxis(RGB, -1, -3)).read_gray(SHAPE)


@pytest.mark.parametrize("shape", [48, (48,), (6.0, 8), (-6, -8), (6, 4, 2), (6, 9)])
def test_invalid_image_shape(shape):
    with pytest.raises(ValueError, match="image_shape="):
        check_images(ROWS, image_shape=shape)


def test_subset_keeps_original_indices():
    images = check_images([*STACK[:3], "missing.png", STACK[4]])
    subset = images.take(np.array([4, 3, 0])).take(slice(1, 2))
    with pytest.raises(ValueError, match=r"index 3 \(missing\.png\)"):
        pickle.loads(pickle.dumps(subset)).read_gray(SHAPE)


@pytest.mark.parametrize("make_container", [np.array, list])
def test_pickled_subset_contains_only_its_images(make_container):
    images = check_images(make_container(np.tile(STACK, (200, 1, 1))))
    pickled = pickle.dumps(images.take(slice(5, 7)))
    assert len(pickled) < 1000
    assert_array_equal(
        pickle.loads(pickled).read_gray(SHAPE), images.read_gray(SHAPE)[5:7]
    )
