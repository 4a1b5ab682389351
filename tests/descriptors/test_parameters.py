"""Every parameter of the descriptors, the datasets and the displays is validated."""

import inspect
from functools import partial

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_array_equal
from sklearn.base import clone

from sklearn_ssgraph import (
    KNNGraph,
    LGCClassifier,
    Pipeline,
    SimilarityNetwork,
    datasets,
    descriptors,
    plotting,
)

IMAGES = datasets.load_photo_patches().images[::100]
CLASSIC_DESCRIPTORS = [
    getattr(descriptors, name)
    for name in descriptors.__all__
    if name != "PretrainedEmbedding"
]
INVALID_VALUES = [object(), np.nan, [[], None], np.array(-1.5)]


def get_public_members(module):
    return [getattr(module, name) for name in module.__all__]


def get_parameter_names(function):
    parameters = inspect.signature(function).parameters.values()
    return [p.name for p in parameters if p.kind is not p.VAR_KEYWORD]


def fit_descriptor(descriptor_class, **params):
    descriptor_class(**params).fit(IMAGES)


def generate_cases():
    for descriptor_class in get_public_members(descriptors):
        for name in get_parameter_names(descriptor_class):
            yield pytest.param(
                descriptor_class, name, id=f"{descriptor_class.__name__}-{name}"
            )
    constructors = [
        getattr(display, method)
        for display in get_public_members(plotting)
        for method in dir(display)
        if method.startswith("from_")
    ]
    for function in get_public_members(datasets) + constructors:
        for name in get_parameter_names(function):
            yield pytest.param(function, name, id=f"{function.__qualname__}-{name}")


@pytest.fixture(scope="module")
def valid_arguments(tmp_path_factory):
    """A value for each parameter that has no default, or whose default downloads."""
    graph = Pipeline([descriptors.ColorHistogram(), KNNGraph(2)])
    directory, labels = tmp_path_factory.mktemp("empty"), np.arange(len(IMAGES)) // 2
    return {
        datasets: {"source": directory, "data_home": directory},
        plotting: {
            "network": SimilarityNetwork(graph).fit(IMAGES),
            "estimator": LGCClassifier(graph=KNNGraph(2)).fit(labels[:, None], labels),
            "labels": labels,
            "images": IMAGES,
            "first": IMAGES[0],
            "second": IMAGES[0],
            "samples": 0,
            "source": 0,
            "sink": 1,
            "ax": Figure().subplots(),
        },
    }


@pytest.mark.parametrize(("function", "name"), list(generate_cases()))
def test_invalid_value_error_names_the_parameter(valid_arguments, function, name):
    if function in get_public_members(descriptors):
        call = partial(fit_descriptor, function)
    else:
        module = datasets if function in get_public_members(datasets) else plotting
        names = valid_arguments[module].keys() & get_parameter_names(function)
        arguments = {key: valid_arguments[module][key] for key in names}
        call = partial(function, **arguments)
    patterns = {"first": "index 0", "second": "index 1", "images": "images"}
    for value in INVALID_VALUES:
        with pytest.raises(ValueError, match=patterns.get(name, f"^{name}=")):
            call(**{name: value})


@pytest.mark.parametrize("descriptor_class", CLASSIC_DESCRIPTORS)
def test_every_integer_parameter_has_an_upper_bound(descriptor_class):
    for name, value in descriptor_class().get_params().items():
        if type(value) is int and name not in ("random_state", "variance"):
            with pytest.raises(ValueError, match=f"^{name}=1000000 must be"):
                descriptor_class(**{name: 10**6}).fit(IMAGES)


@pytest.mark.parametrize("descriptor_class", CLASSIC_DESCRIPTORS)
def test_small_numpy_integers_do_not_overflow(descriptor_class):
    default = descriptor_class()
    numpy_params = {
        name: np.min_scalar_type(value).type(value)
        for name, value in default.get_params().items()
        if type(value) is int
    }
    descriptor = descriptor_class(**numpy_params)
    assert_array_equal(descriptor.fit_transform(IMAGES), default.fit_transform(IMAGES))
    assert all(getattr(descriptor, name) is numpy_params[name] for name in numpy_params)


@pytest.mark.parametrize("change", [{"n_words": 4}, {"descriptor": "csift"}], ids=str)
def test_stale_vocabulary_is_rejected(change):
    bag = descriptors.KeypointBoF(n_words=9, size=64).fit(IMAGES).set_params(**change)
    with pytest.raises(ValueError, match="Call fit again"):
        bag.transform(IMAGES)
    assert_array_equal(bag.fit_transform(IMAGES), clone(bag).fit_transform(IMAGES))


@pytest.mark.parametrize("pixel_range", [(0, 1e-50), (-1e308, 1e308)])
def test_pixel_range_outside_float32_is_rejected(pixel_range):
    with pytest.raises(ValueError, match=r"^pixel_range="):
        descriptors.HOGTransformer(pixel_range=pixel_range).transform(IMAGES)


def test_fine_grid_uses_fewer_training_images():
    assert len(descriptors.DenseSIFTBoF()._select_training_indices(1000)) == 500
    fine_grid = descriptors.DenseSIFTBoF(size=512, step=1, bin_size=4)
    assert len(fine_grid._select_training_indices(1000)) == 8_000_000 // 500**2
