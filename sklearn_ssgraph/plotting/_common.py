"""The base class of the displays, and the input checks that they share."""

from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from PIL.Image import Image
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from .._io.images import ImageCollection, check_images
from .._utils.composition import get_active_steps
from .._utils.parallel import Workers
from .._utils.typing import ImagesLike, IntArray
from .._utils.validation import check_integer, raise_invalid_parameter, to_value_list
from ..network import SimilarityNetwork

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.image import AxesImage
    from matplotlib.typing import ColorType

OptionalAxes: TypeAlias = "Axes | None"
IMAGE_PARAMS = "image_shape", "pixel_range"


class BaseDisplay:
    """Axes setup and thumbnail drawing. Subclasses are dataclasses that add `plot`."""

    images_: list["AxesImage"]

    def _set_axes(self, ax: OptionalAxes, figsize: tuple[float, float]) -> "Axes":
        """Store and return `ax`, or the axes of a new figure of `figsize` inches."""
        try:
            from matplotlib.axes import Axes
        except ImportError as error:
            message = "Plotting requires matplotlib. Install sklearn-ssgraph[plot]."
            raise ImportError(message) from error
        if ax is None:
            from matplotlib import pyplot

            _, ax = pyplot.subplots(figsize=figsize, layout="constrained")
        if not isinstance(ax, Axes):
            raise_invalid_parameter("ax", ax, "a single matplotlib Axes, or None")
        ax.set_axis_off()
        ax.set_aspect("equal")
        self.ax_, self.figure_ = ax, ax.figure
        return ax

    def _add_thumbnail(
        self, image: Image, center: tuple[float, float], side: float, color: "ColorType"
    ) -> None:
        """Draw `image` with a border. Its longer side is `side`, in data units."""
        from matplotlib.patches import Rectangle

        width, height = (side * length / max(image.size) for length in image.size)
        x, y = center[0] - width / 2, center[1] - height / 2
        border = Rectangle((x, y), width, height, fill=False, color=color, zorder=4)
        self.ax_.add_patch(border)
        extent = x, x + width, y, y + height
        self.images_.append(self.ax_.imshow(image, extent=extent, zorder=3))


def check_network(network: object) -> None:
    """Raise unless `network` is a fitted `SimilarityNetwork`."""
    if not isinstance(network, SimilarityNetwork):
        hint = " Pass a fitted SimilarityNetwork, such as SimilarityNetwork().fit(X)."
        raise_invalid_parameter("network", network, "a SimilarityNetwork", hint)
    check_is_fitted(network)


def check_samples(samples: ArrayLike, n_samples: int) -> IntArray:
    """Return one or several sample indices as an array, in the given order."""
    indices = to_value_list("samples", np.ravel(np.array(samples, object)))
    high = n_samples - 1
    return np.array([check_integer("samples", i, 0, high=high) for i in indices])


def check_model_images(
    name: str, step: BaseEstimator, n_samples: int, images: ImagesLike
) -> ImageCollection:
    """Validate the `images` of the model `name`, with the parameters of its `step`."""
    collection = check_images(
        images,
        image_shape=getattr(step, "image_shape", None),
        pixel_range=getattr(step, "pixel_range_", None),
        name="images",
    )
    if len(collection) != n_samples:
        raise ValueError(
            f"{name} has {n_samples} samples, but there are {len(collection)} images. "
            f"Pass the images that {name} was fitted on."
        )
    return collection


def read_selection(
    images: ImageCollection, indices: IntArray, side: int
) -> list[Image]:
    """Read ``images[indices]``, which get a pixel range if `images` has none."""
    return images.take(indices).fit_pixel_range(Workers(None)).read_pil_images(side)


def read_thumbnails(
    network: SimilarityNetwork, images: ImagesLike, indices: IntArray, side: int
) -> list[Image]:
    """Read ``images[indices]`` with the image parameters of the graph's first step."""
    step = get_active_steps(network.graph_)[0]
    collection = check_model_images("network", step, len(network.groups_), images)
    return read_selection(collection, indices, side)
