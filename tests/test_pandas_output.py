"""Feature names, and ``set_output`` on descriptors and pipelines."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import sklearn_ssgraph as ssg

IMAGES = ssg.datasets.load_photo_patches().images[::5]
Y = np.r_[0, 1, [-1] * (len(IMAGES) - 3), 2]
DESCRIPTORS = [
    ssg.ColorHistogram(),
    ssg.DenseSIFTBoF(8, levels=2),
    ssg.GistTransformer(),
    ssg.HOGTransformer(),
    ssg.KeypointBoF(n_words=4),
    ssg.PHOGTransformer(),
    ssg.SelfSimilarityBoF(n_words=4),
    ssg.TPLBPTransformer(),
]


@pytest.mark.parametrize("descriptor", DESCRIPTORS, ids=lambda x: type(x).__name__)
def test_descriptor_returns_a_data_frame(descriptor):
    expected = clone(descriptor).fit_transform(IMAGES[:4])
    images = pd.Series(list(IMAGES[:4]), index=list("abcd"))
    frame = clone(descriptor).set_output(transform="pandas").fit_transform(images)
    assert_array_equal(frame, expected)
    assert frame.index.equals(images.index)
    assert (
        frame.columns[-1]
        == f"{type(descriptor).__name__.lower()}{expected.shape[1] - 1}"
    )


def test_names_with_flattened_input_and_without_a_vocabulary():
    descriptor = ssg.GistTransformer(image_shape=(8, 8), pixel_range=(0, 16))
    assert len(descriptor.get_feature_names_out()) == 512
    with pytest.raises(NotFittedError):
        ssg.DenseSIFTBoF().get_feature_names_out()


@pytest.mark.parametrize(
    "steps",
    [
        [ssg.GistTransformer(), ssg.RankKNNGraph(), ssg.LGCClassifier()],
        [ssg.GistTransformer(), ssg.AutoGraphClassifier()],
        [ssg.MultiGraphClassifier([ssg.GistTransformer(), ssg.ColorHistogram()])],
    ],
)
def test_output_setting_does_not_change_predictions(steps):
    def predict(model):
        return model.fit(IMAGES, Y).predict_proba(IMAGES[:5, ::-1])

    model = ssg.Pipeline(steps)
    expected = predict(clone(model))
    assert_allclose(
        predict(clone(model).set_output(transform="pandas")), expected, atol=1e-5
    )
    with config_context(transform_output="pandas"):
        assert_allclose(predict(clone(model)), expected, atol=1e-5)
