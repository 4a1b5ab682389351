"""The sheet of predictions shows each image with its own label, as plain text."""

import numpy as np
import pytest
from matplotlib.colors import same_color
from matplotlib.figure import Figure
from numpy.testing import assert_array_equal
from sklearn.exceptions import NotFittedError

from sklearn_ssgraph import ColorHistogram, KNNGraph, LGCClassifier, Pipeline
from sklearn_ssgraph.plotting import PredictionsDisplay

# Twenty dark images and twenty bright ones.
IMAGES = np.random.default_rng(0).integers(0, 90, (40, 12, 12, 3), np.uint8)
IMAGES[20:] += 160


@pytest.fixture
def ax():
    return Figure(dpi=40).subplots()


def get_captions(display):
    return [text.get_text() for text in display.texts_]


def test_estimator_shows_given_labels_and_predictions(ax):
    y = np.array([None] * 40)
    y[:8], y[20:28], y[8] = "dark", "bright", "bright"
    rows = IMAGES.reshape(40, -1)
    descriptor = ColorHistogram(image_shape=IMAGES.shape[1:])
    model = Pipeline([descriptor, KNNGraph(), LGCClassifier(alpha=0.99)]).fit(rows, y)
    assert model.transduction_[8] == "dark"
    display = PredictionsDisplay.from_estimator(model, rows, [39, 8, 19], ax=ax)
    bright, dark = (f"{int(100 * model.confidence_[i])}%" for i in (39, 19))
    expected = [f"bright\n{bright}", "bright\ngiven", f"dark\n{dark}"]
    assert get_captions(display) == expected
    assert_array_equal([x.get_array() for x in display.images_], IMAGES[[39, 8, 19]])
    is_orange = [same_color(x.get_edgecolor(), "tab:orange") for x in ax.patches]
    assert is_orange == [False, True, False]
    with pytest.raises(ValueError, match="40 samples, but there are 9 images"):
        PredictionsDisplay.from_estimator(model, rows[:9], ax=ax)
    with pytest.raises(NotFittedError):
        PredictionsDisplay.from_estimator(LGCClassifier(), IMAGES, ax=ax)


def test_default_samples_span_the_collection(ax):
    display = PredictionsDisplay.from_predictions(IMAGES, range(40), ax=ax)
    indices = list(map(int, get_captions(display)))
    assert len(set(indices)) == 32
    assert indices[-1] >= 38
    assert_array_equal([x.get_array() for x in display.images_], IMAGES[indices])


def test_labels_stay_text(ax):
    labels = [r"$\frac{$", "$5 or $10", "", None, "x" * 99 + "end"]
    confidence = [0.5, np.nan, 0.1, 0.1, 0.996]
    display = PredictionsDisplay.from_predictions(IMAGES[:5], labels, confidence, ax=ax)
    ax.figure.draw_without_rendering()  # Mathtext would raise on the first label.
    assert get_captions(display) == [
        "$\\frac{$\n50%",
        "$5 or $10",
        "(no label)",
        "(no label)",
        f"{'x' * 18}\n…{'x' * 14}end\n99%",
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"labels": ["a"]}, r"^labels=.* each of the 2 images"),
        ({"confidence": [50, 87]}, r"confidence=\[50, 87\] must be numbers in"),
        ({"confidence": np.eye(2)}, r"(?s)^confidence=.* Its shape is \(2, 2\)"),
        ({"is_given": ["given", "predicted"]}, "must be a boolean mask"),
        ({"samples": [2]}, "samples=2 must be at most 1"),
        ({"n_columns": 0}, "n_columns=0 must be"),
    ],
)
def test_invalid_arguments_raise(arguments, message):
    arguments = {"labels": ["a", "b"], **arguments}
    with pytest.raises(ValueError, match=message):
        PredictionsDisplay.from_predictions(IMAGES[:2], **arguments)
