"""Properties that every classic descriptor must have."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import ExifTags, Image
from scipy import sparse
from sklearn.base import clone
from sklearn.utils import InputTags
from sklearn.utils.estimator_checks import check_estimator

from sklearn_ssgraph import descriptors
from sklearn_ssgraph._io.images import check_images
from sklearn_ssgraph.datasets import load_photo_patches
from sklearn_ssgraph.descriptors import BaseDescriptor, _base

IMAGES = load_photo_patches().images[::35]
DESCRIPTORS = [
    *(
        getattr(descriptors, name)()
        for name in descriptors.__all__
        if name != "PretrainedEmbedding"
    ),
    descriptors.KeypointBoF("hessian", "csift", n_words=50, size=96, upright=False),
    descriptors.KeypointBoF("hessian", "surf", n_words=50, size=96, upright=False),
    descriptors.KeypointBoF("harris-laplace", "surf", n_words=50, size=96),
]


@pytest.fixture(scope="module", params=DESCRIPTORS, ids=repr)
def fitted(request):
    return clone(request.param).fit(IMAGES)


@pytest.fixture
def fitted_with_size(fitted):
    if not hasattr(fitted, "size"):
        pytest.skip("This descriptor has no size parameter.")
    return fitted


@pytest.fixture
def table_input(monkeypatch):
    """Make descriptors accept a 2-D table, by rendering each row as an image.

    scikit-learn's checks pass only tables, and skip an estimator that takes none.
    """

    def check_table(X, **params):
        if sparse.issparse(X) or np.asarray(X).ndim != 2:
            return check_images(X, **params)
        phases = np.asarray(X, float).sum(axis=1)[:, None, None]
        images = 0.5 + 0.5 * np.sin(phases + IMAGES[0, :24, :24, 0] / 20)
        return check_images(images, **params)

    def get_table_tags(self, get_tags=BaseDescriptor.__sklearn_tags__):
        # Skip the checks of table validation; tests/io covers that of images.
        return replace(get_tags(self), input_tags=InputTags(), no_validation=True)

    monkeypatch.setattr(_base, "check_images", check_table)
    monkeypatch.setattr(BaseDescriptor, "__sklearn_tags__", get_table_tags)


@pytest.mark.usefixtures("table_input")
@pytest.mark.parametrize("descriptor", DESCRIPTORS, ids=repr)
def test_scikit_learn_checks(descriptor):
    small = {"size": 36, "n_words": 10}
    params = {name: small[name] for name in small if hasattr(descriptor, name)}
    estimator = clone(descriptor).set_params(**params)
    results = check_estimator(estimator, on_skip=None, on_fail=None)
    for result in results:
        if result["status"] == "failed":
            # Only the last assertion of this check may fail: images may vary in size.
            assert result["check_name"] == "check_transformer_general", result
            assert "number of features in transform" in str(result["exception"])
    assert {r["check_name"] for r in results if r["status"] != "skipped"} >= {
        "check_no_attributes_set_in_init",
        "check_parameters_default_constructible",
        "check_get_params_invariance",
        "check_set_params",
        "check_mixin_order",
        "check_transformer_general",
        "check_fit_idempotent",
        "check_methods_subset_invariance",
    }


def test_clone_and_pickle(fitted):
    expected = fitted.transform(IMAGES)
    assert expected.dtype == np.float32
    assert_array_equal(pickle.loads(pickle.dumps(fitted)).transform(IMAGES), expected)
    for n_jobs in 1, 3:
        refitted = clone(fitted).set_params(n_jobs=n_jobs)
        assert_array_equal(refitted.fit_transform(IMAGES), expected)


def test_row_is_independent_of_other_images(fitted):
    individual_rows = [fitted.transform([image])[0] for image in IMAGES[:5]]
    assert_array_equal(fitted.transform(IMAGES)[:5], individual_rows)


@pytest.mark.parametrize(
    "image",
    [
        np.zeros((64, 64)),
        np.full((64, 64, 3), 255, np.uint8),
        np.eye(4),
        np.ones((1, 1)),
        np.eye(3, 500),
    ],
    ids=["black", "white", "tiny", "pixel", "strip"],
)
def test_blank_and_tiny_images(fitted, image):
    expected_shape = fitted.transform(IMAGES[:1]).shape
    for features in fitted.transform([image]), clone(fitted).fit_transform([image]):
        assert features.shape == expected_shape
        assert np.isfinite(features).all()
        assert features.min() >= 0


def test_size_below_minimum_is_rejected(fitted_with_size):
    with pytest.raises(ValueError, match=r"size=2 .* at least \d+, the minimum"):
        clone(fitted_with_size).set_params(size=2).fit_transform(IMAGES)


def test_minimum_size_is_accepted(fitted_with_size):
    size = fitted_with_size._get_min_size()
    features = clone(fitted_with_size).set_params(size=size).fit_transform(IMAGES)
    assert features.shape[1]
    assert np.isfinite(features).all()


def test_single_image_is_rejected(fitted):
    with pytest.raises(ValueError, match=r"\[image\]"):
        fitted.transform(np.zeros((64, 64, 3)))


def test_truncated_file_error_names_the_path(fitted, tmp_path):
    path = tmp_path / "truncated.jpg"
    Image.fromarray(IMAGES[0]).save(path)
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(ValueError, match=r"index 2 \(.*truncated\.jpg\)"):
        fitted.transform([*IMAGES[:2], path])


def test_exif_rotation(fitted, tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    upright = IMAGES[0, :40]
    Image.fromarray(np.rot90(upright)).save(tmp_path / "rotated.png", exif=exif)
    assert_array_equal(*fitted.transform([tmp_path / "rotated.png", upright]))


def test_12_bit_uint16_matches_uint8(fitted_with_size):
    fitted = fitted_with_size
    gray = IMAGES[:, :, :, 1]
    difference = fitted.transform(gray.astype(np.uint16) * 16) - fitted.transform(gray)
    assert_allclose(abs(difference).sum() / fitted.transform(gray).sum(), 0, atol=0.004)


def test_readonly_input_is_accepted(fitted):
    images = IMAGES[:3] / np.float32(255)
    images.flags.writeable = False
    assert fitted.transform(images).any()
