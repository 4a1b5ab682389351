"""A synthetic multi-view data set of objects on a turntable."""

from colorsys import hsv_to_rgb
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation
from sklearn.utils import Bunch

from .._utils.typing import Seed
from .._utils.validation import check_generator, check_integer
from ._render import Camera, Solid

MAX_SIZE = 1024
MAX_IMAGES = 1_000_000
MAX_BYTES = 4_000_000_000
BODY, ACCENT, DARK = range(3)  # Indices into an object's palette.
N_TEXTURE_WAVES = 6


class Part(NamedTuple):
    """An ellipsoid of a shape that faces +x. It is mirrored in z unless at z = 0."""

    center: tuple[float, float, float]
    radii: tuple[float, float, float]
    tilt: float = 0  # Degrees about z.
    color: int = BODY


SHAPES = {
    "airplane": [
        Part((0, 0, 0), (0.85, 0.19, 0.19)),
        Part((0.1, -0.02, 0), (0.24, 0.05, 0.85), color=ACCENT),
        Part((-0.66, 0.2, 0), (0.28, 0.12, 0.04), -60, ACCENT),
        Part((-0.68, 0.04, 0), (0.11, 0.04, 0.34), color=ACCENT),
        Part((0.42, 0.13, 0), (0.2, 0.11, 0.11), color=DARK),
        Part((0.24, -0.11, 0.4), (0.19, 0.09, 0.09)),
    ],
    "car": [
        Part((0, -0.08, 0), (0.85, 0.25, 0.42)),
        Part((-0.12, 0.14, 0), (0.44, 0.29, 0.32), color=ACCENT),
        Part((0.46, -0.26, 0.34), (0.2, 0.2, 0.09), color=DARK),
        Part((-0.46, -0.26, 0.34), (0.2, 0.2, 0.09), color=DARK),
        Part((0.7, -0.02, 0.18), (0.08, 0.08, 0.08), color=ACCENT),
    ],
    "dog": [
        Part((-0.1, -0.02, 0), (0.52, 0.25, 0.24)),
        Part((0.42, 0.3, 0), (0.23, 0.21, 0.2)),
        Part((0.64, 0.23, 0), (0.18, 0.1, 0.11), color=ACCENT),
        Part((0.34, 0.28, 0.21), (0.09, 0.2, 0.05), -15, DARK),
        Part((0.22, -0.33, 0.14), (0.1, 0.33, 0.09), 8),
        Part((-0.42, -0.33, 0.14), (0.11, 0.33, 0.09), -8),
        Part((-0.64, 0.2, 0), (0.23, 0.06, 0.06), -55, ACCENT),
    ],
    "duck": [
        Part((-0.08, -0.24, 0), (0.58, 0.35, 0.42)),
        Part((0.26, 0.3, 0), (0.28, 0.29, 0.26)),
        Part((0.58, 0.24, 0), (0.2, 0.06, 0.14), color=ACCENT),
        Part((0.42, 0.39, 0.16), (0.06, 0.06, 0.06), color=DARK),
        Part((-0.14, -0.18, 0.36), (0.34, 0.19, 0.12), -15, ACCENT),
        Part((-0.6, -0.04, 0), (0.26, 0.11, 0.16), -45),
    ],
    "fish": [
        Part((0.15, 0, 0), (0.62, 0.38, 0.24)),
        Part((-0.58, 0.16, 0), (0.3, 0.12, 0.05), -45, ACCENT),
        Part((-0.58, -0.16, 0), (0.3, 0.12, 0.05), 45, ACCENT),
        Part((0.02, 0.36, 0), (0.32, 0.17, 0.04), -20, ACCENT),
        Part((0.15, -0.14, 0.26), (0.16, 0.05, 0.16), 30, ACCENT),
        Part((0.52, 0.09, 0.15), (0.07, 0.07, 0.07), color=DARK),
    ],
    "teapot": [
        Part((0, -0.1, 0), (0.5, 0.42, 0.5)),
        Part((0, 0.27, 0), (0.3, 0.1, 0.3), color=ACCENT),
        Part((0, 0.42, 0), (0.08, 0.09, 0.08), color=DARK),
        Part((0.58, 0.04, 0), (0.36, 0.1, 0.1), 48),
        Part((-0.57, 0.15, 0), (0.24, 0.06, 0.07), color=ACCENT),
        Part((-0.75, -0.01, 0), (0.06, 0.21, 0.07), color=ACCENT),
        Part((-0.58, -0.22, 0), (0.24, 0.06, 0.07), -22, ACCENT),
    ],
}


def make_turntable(
    n_classes: int = 6,
    *,
    n_objects: int = 3,
    n_views: int = 36,
    size: int = 64,
    random_state: Seed = 0,
) -> Bunch:
    """Render objects from evenly spaced angles, with known class, object and angle.

    Each class is a shape, and each of its objects has random proportions, colours and
    texture. Only adjacent views are similar, so an object's views form a closed 1-D
    manifold along which a label can propagate. Read more in :doc:`/images`.

    Parameters
    ----------
    n_classes : int, default=6
        Number of shapes, in this order: airplane, car, dog, duck, fish and teapot.
    n_objects : int, default=3
        Number of objects per class.
    n_views : int, default=36
        Number of views per object, over a full rotation.
    size : int, default=64
        Side of an image, in pixels, at most 1,024.
    random_state : int, Generator or None, default=0
        Seed of the objects. They do not depend on `n_views` or `size`.

    Returns
    -------
    data : :class:`~sklearn.utils.Bunch`
        With these attributes, for ``n_classes * n_objects * n_views`` samples in the
        order of class, object and angle:

        images : ndarray of shape (n_samples, size, size, 3), dtype=uint8
            The views.
        target : ndarray of shape (n_samples,)
            Each view's index in `target_names`.
        target_names : ndarray of shape (n_classes,)
            The names of the shapes.
        objects : ndarray of shape (n_samples,)
            The object in each view, numbered across all classes, for ``groups=``.
        angles : ndarray of shape (n_samples,)
            The rotation angle, in degrees, in [0, 360).

    See Also
    --------
    load_photo_patches : Patches of real photographs.

    Examples
    --------
    >>> from sklearn_ssgraph.datasets import make_turntable
    >>> data = make_turntable(2, n_objects=2, n_views=3)
    >>> data.images.shape
    (12, 64, 64, 3)
    >>> data.target
    array([0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1])
    >>> data.objects
    array([0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3])
    >>> data.angles[:4]
    array([  0., 120., 240.,   0.])
    """
    n_classes = check_integer("n_classes", n_classes, high=len(SHAPES))
    n_objects = check_integer("n_objects", n_objects)
    n_views = check_integer("n_views", n_views)
    size = check_integer("size", size, high=MAX_SIZE)
    if n_classes * n_objects * n_views > min(MAX_IMAGES, MAX_BYTES // (3 * size**2)):
        raise ValueError(
            f"n_objects={n_objects}, n_views={n_views} and size={size} give more than "
            f"{MAX_IMAGES:,} images or {MAX_BYTES // 10**9} GB. Decrease one of them."
        )
    rng = check_generator(random_state)
    names = list(SHAPES)[:n_classes]
    solids = [_sample_solid(SHAPES[name], rng) for name in np.repeat(names, n_objects)]
    angles = np.linspace(0, 360, n_views, endpoint=False)
    camera = Camera(size)
    images = [camera.render(solid, angle) for solid in solids for angle in angles]
    objects = np.arange(len(solids)).repeat(n_views)
    return Bunch(
        images=np.array(images),
        target=objects // n_objects,
        target_names=np.array(names),
        objects=objects,
        angles=np.tile(angles, len(solids)),
    )


def _sample_solid(parts: list[Part], rng: np.random.Generator) -> Solid:
    """Return an instance of a shape, with random proportions, colours and texture."""
    hue = rng.random()
    body, accent = hsv_to_rgb(hue, 0.55, 1), hsv_to_rgb((hue + 0.12) % 1, 0.3, 1)
    palette = np.array([body, accent, (0.45, 0.45, 0.5)], np.float32)
    proportions = rng.uniform(0.88, 1.05, 3)
    maps, colors = [], []
    for (x, y, z), radii, tilt, color in parts:
        inverse_tilt = Rotation.from_euler("z", -tilt, degrees=True).as_matrix()
        linear = inverse_tilt / np.multiply(radii, rng.uniform(0.9, 1.1, 3))[:, None]
        for side in (z, -z) if z else (z,):
            maps.append(np.column_stack([linear / proportions, -linear @ (x, y, side)]))
            colors.append(palette[color])
    frequencies = rng.normal(0, 9, (N_TEXTURE_WAVES, 3))
    waves = np.column_stack([frequencies, rng.uniform(0, 2 * np.pi, N_TEXTURE_WAVES)])
    return Solid(np.array(maps), np.array(colors), waves)
