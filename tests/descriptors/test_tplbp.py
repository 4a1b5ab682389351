"""TPLBP against the NumPy reference implementation."""

import numpy as np
import pytest
import skimage.data
from numpy.testing import assert_allclose

from sklearn_ssgraph import TPLBPTransformer

from . import reference

RNG = np.random.default_rng(0)
IMAGES = [
    skimage.data.camera()[100:202, 200:302],
    RNG.integers(256, size=(102, 102), dtype=np.uint8),
    RNG.integers(2, size=(102, 102), dtype=np.uint8) * 255,  # Many ties.
    np.zeros((102, 102), np.uint8),
]


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"tau": 0.5},
        {"tau": [0.5, 77.7, 500.5], "cell_size": 40},
        {"tau": 3.3, "radius": 3, "patch_size": 5, "alpha": 2},
        {"tau": 3.3, "radius": 4, "patch_size": 1, "n_patches": 5, "alpha": 4},
    ],
    ids=str,
)
def test_matches_reference(params):
    # Thresholds are not integers, at which the result would depend on rounding.
    descriptor = TPLBPTransformer(tau=(10.5, 1000.5)).set_params(**params)
    names = "cell_size", "radius", "n_patches", "patch_size", "alpha", "tau"
    settings = [getattr(descriptor, name) for name in names]
    expected = [reference.compute_tplbp(image, *settings) for image in IMAGES]
    assert_allclose(descriptor.transform(IMAGES), expected, atol=1e-6)


@pytest.mark.parametrize(
    "params",
    [
        {"tau": 0},
        {"tau": []},
        {"tau": [1, "2"]},
        {"alpha": 8},
        {"n_patches": 9},
        {"patch_size": 2},
        {"radius": 1.5},
        {"cell_size": 0},
    ],
    ids=str,
)
def test_invalid_parameters_are_rejected(params):
    with pytest.raises(ValueError, match=f"^{next(iter(params))}="):
        TPLBPTransformer(**params).transform(IMAGES)
