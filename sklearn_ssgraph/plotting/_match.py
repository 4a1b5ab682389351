"""The display of the RANSAC inliers of an image pair."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from PIL.Image import Image

from .._io.images import check_images
from .._utils.parallel import Workers
from .._utils.validation import check_integer
from ..graph import Match, match_images
from ._common import IMAGE_PARAMS, BaseDisplay, OptionalAxes

# The margin between the two images, as a fraction of their height.
MARGIN = 0.06


@dataclass(eq=False, repr=False)
class MatchDisplay(BaseDisplay):
    """Two images side by side, with their inliers and the first's transformed border.

    Use :meth:`from_images` to create one.

    Parameters
    ----------
    match : Match
        The result of :func:`~sklearn_ssgraph.match_images`.
    pictures : list of two Pillow images
        The images, at the resolution of the coordinates in `match`.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        The axes and the figure of the plot.
    lines_ : list of matplotlib Line2D
        The correspondence lines of a random subset of the inliers.

    Examples
    --------
    >>> from skimage import data
    >>> from sklearn_ssgraph.plotting import MatchDisplay
    >>> display = MatchDisplay.from_images(data.camera(), data.camera()[40:, 40:])
    >>> display.match.score > 200
    True
    """

    match: Match
    pictures: list[Image]

    @classmethod
    def from_images(
        cls,
        first: object,
        second: object,
        *,
        n_lines: int = 20,
        ax: OptionalAxes = None,
        **settings: Any,
    ) -> Self:
        """Match two images, and draw them.

        Parameters
        ----------
        first, second : array, Pillow image or path
            The two images.
        n_lines : int, default=20
            Number of inliers whose correspondence is drawn as a line.
        ax : matplotlib Axes, default=None
            The axes to draw on. By default a new figure is created.
        **settings : dict
            Passed to :func:`~sklearn_ssgraph.match_images`.

        Returns
        -------
        display : MatchDisplay
            The display, after plotting.
        """
        match = match_images(first, second, **settings)
        options = {key: settings[key] for key in IMAGE_PARAMS if key in settings}
        images = check_images([first, second], **options).fit_pixel_range(Workers())
        return cls(match, images.read_pil_images()).plot(ax, n_lines=n_lines)

    def plot(self, ax: OptionalAxes = None, *, n_lines: int = 20) -> Self:
        """Draw the match.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            The axes to draw on. By default a new figure is created.
        n_lines : int, default=20
            Number of inliers whose correspondence is drawn as a line.

        Returns
        -------
        display : MatchDisplay
            The display, after plotting.
        """
        check_integer("n_lines", n_lines, 0)
        score, transform, inliers = self.match
        sizes = np.array([image.size for image in self.pictures])
        widths = sizes[:, 0] / sizes[:, 1]  # Both are drawn with height 1.
        origins = np.array([[0, 0], [widths[0] + MARGIN, 0]])
        width = widths.sum() + MARGIN
        ax = self._set_axes(ax, (9, 9 / width + 0.4))
        points = origins + (inliers + 0.5) / sizes[:, 1:]
        points = points[np.lexsort(points[:, 0].T)]
        style = {"c": points[:, 0, 1] + points[:, 0, 0] / widths[0], "cmap": "spring"}
        for i, (left, _) in enumerate(origins):
            ax.imshow(self.pictures[i], extent=(left, left + widths[i], 1, 0))
            x, y = points[:, i].T
            ax.scatter(x, y, s=9, linewidths=0, zorder=3, **style)
        subset = np.random.default_rng(0).permutation(points)[:n_lines]
        self.lines_ = ax.plot(*subset.T, color="cyan", linewidth=0.6, alpha=0.8)

        if score:
            # The border is sampled densely, so that it can be clipped point by point.
            corners = np.array([[0, 1, 1, 0, 0], [0, 0, 1, 1, 0]]).T * sizes[0] - 0.5
            border = np.linspace(corners[:-1], corners[1:], axis=1).reshape(-1, 2)
            border = border @ transform[:2, :2].T + transform[:2, 2]
            border = origins[1] + (border + 0.5) / sizes[1, 1]
            ax.plot(*border.clip(origins[1], (width, 1)).T, color="tab:orange")
        ax.set(xlim=(0, width), ylim=(1, 0), title=f"{score} inliers")
        return self
