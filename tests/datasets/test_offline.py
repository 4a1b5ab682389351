"""The data sets that need no download."""

from pathlib import Path

import numpy as np
import pytest
import skimage.data
import skimage.io
from numpy.testing import assert_array_equal
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors

from sklearn_ssgraph import GistTransformer, LGCClassifier
from sklearn_ssgraph.datasets import load_photo_patches, make_turntable


def test_photographs_come_from_the_installed_package(monkeypatch):
    read_paths, imread = [], skimage.io.imread
    monkeypatch.setattr(
        skimage.io, "imread", lambda path, **_: read_paths.append(path) or imread(path)
    )
    load_photo_patches()
    package = Path(skimage.data.__file__).parent.resolve()
    assert [Path(path).parent.resolve() for path in read_paths] == [package] * 7


@pytest.mark.parametrize(("size", "count"), [(48, 10), (128, 4), (512, 1)])
def test_patches_tile_their_photograph(size, count):
    patches = load_photo_patches(size=size)
    assert np.bincount(patches.target).tolist() == [count**2] * 7
    tissue = patches.images[patches.target_names[patches.target] == "tissue"]
    mosaic = np.vstack([np.hstack(row) for row in np.split(tissue, count)])
    margin = (512 - size * count) // 2
    center = slice(margin, 512 - margin)
    assert_array_equal(mosaic, skimage.data.immunohistochemistry()[center, center])


@pytest.fixture(scope="module")
def turntable():
    return make_turntable()


def test_objects_are_visible_and_not_clipped(turntable):
    assert turntable.images.dtype == np.uint8
    is_foreground = (turntable.images != turntable.images[0, 0, 0]).any(axis=3)
    assert is_foreground.mean(axis=(1, 2)).min() > 0.05
    assert not is_foreground[:, [0, -1]].any()
    assert not is_foreground[:, :, [0, -1]].any()


def test_nearest_view_has_adjacent_angle(turntable):
    for views in np.split(turntable.images.mean(axis=3).reshape(18 * 36, -1), 18):
        distances, nearest = NearestNeighbors(n_neighbors=1).fit(views).kneighbors()
        assert distances.min() > 0
        # Along its axis, a symmetric object has similar views 180 degrees apart.
        assert np.isin((nearest[:, 0] - np.arange(36)) % 36, (1, 35)).sum() >= 32


def test_objects_depend_only_on_random_state():
    fine = make_turntable(2, n_views=4, size=24)
    coarse, reseeded = (
        make_turntable(2, n_views=2, size=24, random_state=seed) for seed in (0, 1)
    )
    assert_array_equal(fine.images[fine.angles % 180 == 0], coarse.images)
    assert (coarse.images != reseeded.images).any(axis=(1, 2, 3)).all()


def test_propagation_outperforms_1nn_with_one_label_per_class(turntable):
    X = GistTransformer(size=64).fit_transform(turntable.images)
    labeled_indices = 108 * np.arange(6) + [0, 7, 14, 21, 28, 35]
    y = np.full(len(X), -1)
    y[labeled_indices] = turntable.target[labeled_indices]
    supervised = KNeighborsClassifier(1).fit(X[labeled_indices], y[labeled_indices])
    assert supervised.score(X, turntable.target) < 0.7
    assert np.mean(LGCClassifier().fit_predict(X, y) == turntable.target) > 0.85


@pytest.mark.parametrize(
    ("load", "name", "value"),
    [
        (load_photo_patches, "size", 0),
        (load_photo_patches, "size", 513),
        (make_turntable, "n_classes", 0),
        (make_turntable, "n_classes", 7),
        (make_turntable, "n_objects", 0),
        (make_turntable, "n_views", 2.5),
        (make_turntable, "size", -1),
    ],
)
def test_invalid_parameter(load, name, value):
    with pytest.raises(ValueError, match=f"{name}={value} must be"):
        load(**{name: value})
