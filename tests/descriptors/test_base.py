"""`BaseDescriptor` and `extract_features`, tested on minimal subclasses."""

import pickle
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from sklearn_ssgraph._utils.parallel import Workers
from sklearn_ssgraph.descriptors import BaseDescriptor, _base, extract_features

IMAGES = np.random.default_rng(0).integers(0, 256, (150, 8, 8), np.uint8)
FEATURES = IMAGES.reshape(150, -1) / 255


class Pixels(BaseDescriptor):
    def __init__(
        self, *, size=8, image_shape=None, pixel_range=None, n_jobs=None, verbose=False
    ):
        self.size = size
        self.image_shape = image_shape
        self.pixel_range = pixel_range
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _get_min_size(self):
        return 2

    def _extract_batch(self, pixels):
        return pixels.reshape(len(pixels), -1)


class CenteredPixels(Pixels):
    _requires_fit = True

    def _select_training_indices(self, n_images):
        return np.arange(n_images)

    def _fit_codebook(self, raw_features, workers):
        return np.mean(raw_features, axis=0)

    def _encode_features(self, raw_features):
        return raw_features - self.vocabulary_


@pytest.mark.parametrize("n_jobs", [1, 2, -1])
@pytest.mark.parametrize("n_images", [1, 3, 150])
def test_row_order_is_preserved(n_images, n_jobs):
    features = Pixels(n_jobs=n_jobs).transform(IMAGES[:n_images])
    assert features.dtype == np.float32
    assert_allclose(features, FEATURES[:n_images], rtol=1e-6)


def test_image_shape_and_pixel_range_are_applied():
    descriptor = Pixels(image_shape=(8, 8), pixel_range=(0, 2))
    assert_allclose(descriptor.fit_transform(FEATURES), FEATURES / 2, rtol=1e-6)


def test_descriptor_with_codebook():
    with pytest.raises(NotFittedError):
        CenteredPixels().transform(IMAGES)
    features = CenteredPixels().fit_transform(iter(IMAGES))
    assert_allclose(features, FEATURES - FEATURES.mean(axis=0), atol=1e-5)
    restored = pickle.loads(pickle.dumps(clone(CenteredPixels()).fit(IMAGES)))
    assert_array_equal(restored.transform(IMAGES[7:9]), features[7:9])


def test_joint_extraction_fits_each_descriptor_as_a_separate_call_does():
    descriptors = [
        Pixels(size=4),
        CenteredPixels(),
        CenteredPixels(pixel_range=(0, 99)),
    ]
    results = extract_features(descriptors, list(IMAGES), Workers(2), fit=True)
    for descriptor, actual in zip(descriptors, results, strict=True):
        assert_array_equal(actual, clone(descriptor).fit_transform(IMAGES))
        assert_array_equal(actual, descriptor.transform(IMAGES))


@pytest.mark.parametrize("method", ["fit", "transform"])
def test_missing_file_raises(method):
    with pytest.raises(ValueError, match=r"index 1 \(missing.png\) does not exist"):
        getattr(Pixels(), method)([IMAGES[0], "missing.png"])


@pytest.mark.parametrize("method", ["fit", "transform", "fit_transform"])
@pytest.mark.parametrize(
    ("params", "X", "message"),
    [
        ({"size": 1}, IMAGES, "size=1 .* at least 2, the minimum for this Pixels"),
        ({"size": (8, 8)}, IMAGES, "must be an integer"),
        ({"n_jobs": 0}, IMAGES, "n_jobs=0"),
        ({}, np.zeros((64, 64, 3)), r"\[image\]"),
    ],
)
def test_every_method_validates_input(method, params, X, message):
    with pytest.raises(ValueError, match=message):
        getattr(Pixels(**params), method)(X)


@pytest.mark.parametrize("index", [2, 140])
def test_error_in_a_worker_names_the_image(index):
    images = list(IMAGES)
    images[index] = None
    with pytest.raises(ValueError, match=f"index {index} is None"):
        Pixels(n_jobs=2).transform(images)


def test_blank_and_tiny_images():
    images = [np.zeros((64, 64)), np.ones((64, 64, 3)), np.ones((4, 4))]
    assert_array_equal(Pixels().transform(images), np.outer([0, 1, 1], np.ones(64)))


def test_one_unloaded_pillow_image_in_many_threads(tmp_path):
    path = tmp_path / "a.png"
    Image.fromarray(IMAGES[0]).resize((600, 600)).save(path)
    with Image.open(path) as image:
        features = Pixels(n_jobs=8).transform([image] * 8)
        assert (image.size, image.mode) == ((600, 600), "L")
    assert_array_equal(features, Pixels().transform([path] * 8))


def test_peak_memory_is_below_collection_size(tmp_path):
    Image.new("RGB", (256, 256)).save(tmp_path / "a.bmp")
    descriptor = Pixels(n_jobs=2)
    descriptor.transform(IMAGES)
    tracemalloc.start()
    descriptor.transform([tmp_path / "a.bmp"] * 200)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 20 * 256 * 256 * 3


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_grid_search_over_paths(tmp_path, n_jobs):
    # Coarse stripes, which average out at the minimum size.
    stripes = np.tile(np.uint8([0, 200, 200, 0]), (8, 2))
    y = np.arange(12) % 2
    paths = [str(tmp_path / f"{i}.png") for i in range(12)]
    for path, noise, label in zip(paths, IMAGES // 5, y, strict=False):
        Image.fromarray(noise + (stripes if label else 200 - stripes)).save(path)
    model = make_pipeline(Pixels(), KNeighborsClassifier(1))
    search = GridSearchCV(model, {"pixels__size": [8, 2]}, cv=2, n_jobs=n_jobs)
    assert search.fit(paths, y).best_score_ == 1


def test_verbose_shows_progress_bar(capsys):
    Pixels().transform(IMAGES)
    assert not capsys.readouterr().err
    Pixels(verbose=True).transform(IMAGES)
    assert "Pixels: 100%" in capsys.readouterr().err


def test_feature_count_is_measured_once_per_setting(monkeypatch):
    shapes, extract_batch = [], Pixels._extract_batch
    monkeypatch.setattr(_base, "_feature_counts", {})
    monkeypatch.setattr(
        Pixels,
        "_extract_batch",
        lambda self, pixels: shapes.append(pixels.shape) or extract_batch(self, pixels),
    )
    descriptor = Pixels()
    for size in 8, 8, 4, 8:
        assert len(descriptor.set_params(size=size).get_feature_names_out()) == size**2
    assert shapes == [(1, 8, 8), (1, 4, 4)]
