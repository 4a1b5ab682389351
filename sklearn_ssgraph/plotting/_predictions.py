"""A display of images with their labels and confidence."""

import textwrap
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from PIL.Image import Image
from sklearn.base import BaseEstimator

from .._io.images import check_images
from .._utils.typing import Array, BoolArray, FloatArray, ImagesLike, IntArray
from .._utils.validation import check_integer, is_unlabeled, raise_invalid_parameter
from ..propagation import check_classifier, get_steps
from ._common import (
    BaseDisplay,
    OptionalAxes,
    check_model_images,
    check_samples,
    read_selection,
)
from ._thumbnails import (
    DEFAULT_COLOR,
    HIGHLIGHT_COLOR,
    THUMBNAIL_SIDE,
    compute_row_height,
)

N_DEFAULT_SAMPLES = 32
COLUMN_INCHES, FONT_SIZE = 1.3, 8
MAX_LINE_LENGTH, MAX_LABEL_LINES = 18, 2
LINE_HEIGHT = 1.2 * FONT_SIZE / 72 / COLUMN_INCHES  # In units of the column width.


@dataclass(eq=False, repr=False)
class PredictionsDisplay(BaseDisplay):
    """A sheet of images with their labels and confidence, in reading order.

    An image whose label was given has an orange border, and "given" in place of its
    confidence. Use :meth:`from_estimator` or :meth:`from_predictions` to create one.

    Parameters
    ----------
    pictures : list of Pillow images
        The thumbnails.
    labels : ndarray of shape (n_pictures,)
        The label of each.
    confidence : ndarray of shape (n_pictures,)
        From 0 to 1, or NaN where it is unknown.
    is_given : ndarray of shape (n_pictures,), dtype=bool
        Whether each label was given, rather than predicted.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        The axes and the figure of the plot.
    images_ : list of matplotlib AxesImage
        The thumbnails.
    texts_ : list of matplotlib Text
        Their captions.

    Examples
    --------
    >>> from skimage import data
    >>> from sklearn_ssgraph.plotting import PredictionsDisplay
    >>> display = PredictionsDisplay.from_predictions(
    ...     [data.chelsea(), data.coffee()], ["cat", "cup"], [1.0, 0.87],
    ...     is_given=[True, False],
    ... )
    >>> [text.get_text().split() for text in display.texts_]
    [['cat', 'given'], ['cup', '87%']]
    """

    pictures: list[Image]
    labels: Array
    confidence: FloatArray
    is_given: BoolArray

    @classmethod
    def from_estimator(
        cls,
        estimator: BaseEstimator,
        images: ImagesLike,
        samples: ArrayLike | None = None,
        *,
        n_columns: int = 8,
        ax: OptionalAxes = None,
    ) -> Self:
        """Draw the labels of the samples that a classifier was fitted on.

        A labeled sample shows its given label, even if ``transduction_`` overrules it.

        Parameters
        ----------
        estimator : estimator
            A fitted classifier of this package, or a pipeline that ends in one.
        images : array-like of n_samples images
            The images that `estimator`, or its features, came from.
        samples : int or array-like of int, default=None
            The indices to draw, in this order. By default up to 32, evenly spaced.
        n_columns : int, default=8
            Number of thumbnails per row.
        ax : matplotlib Axes, default=None
            The axes to draw on. By default a new figure is created.

        Returns
        -------
        display : PredictionsDisplay
            The display, after plotting.
        """
        state = check_classifier(estimator, "estimator").state
        classes, codes = state.labels.classes, state.labels.codes
        step = get_steps(estimator)[0]
        collection = check_model_images("estimator", step, len(codes), images)
        indices = _select_samples(samples, len(codes))
        is_given = codes[indices] >= 0
        display = cls(
            read_selection(collection, indices, THUMBNAIL_SIDE),
            np.where(is_given, classes[codes[indices]], state.transduction[indices]),
            state.confidence[indices],
            is_given,
        )
        return display.plot(ax, n_columns=n_columns)

    @classmethod
    def from_predictions(
        cls,
        images: ImagesLike,
        labels: ArrayLike,
        confidence: ArrayLike | None = None,
        *,
        is_given: ArrayLike | None = None,
        samples: ArrayLike | None = None,
        n_columns: int = 8,
        ax: OptionalAxes = None,
    ) -> Self:
        """Draw labels from any source, such as a workspace or ``predict``.

        Parameters
        ----------
        images : array-like of n_samples images
            Arrays, Pillow images or paths. Only those in `samples` are read.
        labels : array-like of shape (n_samples,)
            The label of each image; -1, None or "" for none.
        confidence : array-like of shape (n_samples,), default=None
            From 0 to 1. It is not shown if None or NaN.
        is_given : array-like of shape (n_samples,), dtype=bool, default=None
            Whether each label was given. By default all are predicted.
        samples : int or array-like of int, default=None
            The indices to draw, in this order. By default up to 32, evenly spaced.
        n_columns : int, default=8
            Number of thumbnails per row.
        ax : matplotlib Axes, default=None
            The axes to draw on. By default a new figure is created.

        Returns
        -------
        display : PredictionsDisplay
            The display, after plotting.
        """
        collection = check_images(images, name="images")
        n_samples = len(collection)
        labels = _check_column("labels", labels, n_samples)
        confidence = _check_confidence(confidence, n_samples)
        mask = np.zeros(n_samples, bool)
        if is_given is not None:
            mask = np.array(_check_column("is_given", is_given, n_samples).tolist())
        if mask.dtype != bool:
            raise_invalid_parameter("is_given", is_given, "a boolean mask")
        indices = _select_samples(samples, n_samples)
        pictures = read_selection(collection, indices, THUMBNAIL_SIDE)
        display = cls(pictures, labels[indices], confidence[indices], mask[indices])
        return display.plot(ax, n_columns=n_columns)

    def plot(self, ax: OptionalAxes = None, *, n_columns: int = 8) -> Self:
        """Draw the sheet.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            The axes to draw on. By default a new figure is created.
        n_columns : int, default=8
            Number of thumbnails per row.

        Returns
        -------
        display : PredictionsDisplay
            The display, after plotting.
        """
        n_columns = min(check_integer("n_columns", n_columns), len(self.pictures))
        captions = list(
            map(_format_caption, self.labels, self.confidence, self.is_given)
        )
        image_height = compute_row_height(self.pictures)
        row_height = image_height + LINE_HEIGHT * max(map(len, captions))
        height, top = row_height * -(-len(captions) // n_columns), image_height / 2
        ax = self._set_axes(ax, (COLUMN_INCHES * n_columns, COLUMN_INCHES * height))
        self.images_, self.texts_ = [], []
        for i, (picture, lines) in enumerate(zip(self.pictures, captions, strict=True)):
            x, y = i % n_columns, -row_height * (i // n_columns)
            is_given = self.is_given[i]
            color = HIGHLIGHT_COLOR if is_given else DEFAULT_COLOR
            self._add_thumbnail(picture, (x, y), 0.9, color)
            text = ax.text(x, y - top + 0.02, "\n".join(lines), ha="center", va="top")
            # A label is the user's text, in which "$" starts no formula.
            text.set(parse_math=False, usetex=False, fontsize=FONT_SIZE)
            text.set(fontweight="bold" if is_given else "normal")
            self.texts_.append(text)
        ax.set(xlim=(-0.5, n_columns - 0.5), ylim=(top - height, top))
        return self


def _format_caption(label: object, confidence: float, is_given: bool) -> list[str]:
    """Return the lines of a label, and one with its confidence or "given"."""
    if is_unlabeled(label):
        return ["(no label)"]
    lines = textwrap.wrap(str(label), MAX_LINE_LENGTH)
    if len(lines) > MAX_LABEL_LINES:
        # Long names, such as taxonomic paths, often differ only at their end.
        tail = " ".join(str(label).split())[1 - MAX_LINE_LENGTH :]
        lines[MAX_LABEL_LINES - 1 :] = [f"…{tail}"]
    if is_given:
        return [*lines, "given"]
    if np.isnan(confidence):
        return lines
    return [*lines, f"{int(round(100 * confidence, 4))}%"]  # 99.6% is not 100%.


def _select_samples(samples: ArrayLike | None, n_samples: int) -> IntArray:
    if samples is not None:
        return check_samples(samples, n_samples)
    count = min(n_samples, N_DEFAULT_SAMPLES)
    return np.arange(count) * n_samples // count


def _check_confidence(confidence: ArrayLike | None, n_samples: int) -> FloatArray:
    if confidence is None:
        return np.full(n_samples, np.nan)
    values = np.array(_check_column("confidence", confidence, n_samples).tolist())
    if values.dtype.kind not in "iuf" or np.any((values < 0) | (values > 1)):
        raise_invalid_parameter("confidence", confidence, "numbers in [0, 1]")
    return values.astype(float)


def _check_column(name: str, column: ArrayLike, n_samples: int) -> Array:
    """Return a copy of `column`, as an array of objects."""
    values = np.array(column, object)
    if values.shape != (n_samples,):
        expected = f"one value for each of the {n_samples} images"
        raise_invalid_parameter(
            name, column, expected, f" Its shape is {values.shape}."
        )
    return values
