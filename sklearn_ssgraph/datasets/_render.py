"""Ray casting of unions of ellipsoids, with Lambertian and specular shading.

x points right, y up and z towards the camera, whose viewport is [-1, 1] × [-1, 1].
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from .._utils.typing import FloatArray, IntArray

ELEVATION = 20  # Of the camera, in degrees.
LIGHT_DIRECTION = np.array([-0.36, 0.48, 0.8], np.float32)
HALF_VECTOR = np.array([-0.19, 0.253, 0.949], np.float32)  # As in Blinn–Phong.
BACKGROUND = 0.14


class Solid(NamedTuple):
    """A union of ellipsoids, with a procedural texture: a sum of plane waves."""

    to_sphere: FloatArray  # (n_parts, 3, 4): affine maps onto the unit sphere.
    colors: FloatArray  # (n_parts, 3)
    waves: FloatArray  # (n_waves, 4): maps (x, y, z, 1) to each wave's phase.


class Camera:
    """An orthographic camera with 2 × 2 supersampling."""

    def __init__(self, size: int) -> None:
        self.size = size
        offsets = ((np.arange(2 * size) + 0.5) / size - 1).astype(np.float32)
        x, y = (axis.ravel() for axis in np.meshgrid(offsets, -offsets))
        self.rays = np.stack([x, y, np.zeros_like(x), np.ones_like(x)])
        self.outer_products = (self.rays[:, None] * self.rays).reshape(16, -1)

    def render(self, solid: Solid, angle: float) -> IntArray:
        """Return a uint8 RGB image of `solid`, rotated `angle` degrees about y."""
        to_solid = np.eye(4)
        rotation = Rotation.from_euler("yx", [angle, ELEVATION], degrees=True)
        to_solid[:3, :3] = rotation.inv().as_matrix()
        hits, parts, points, normals = self._cast_rays(solid.to_sphere @ to_solid)

        waves = (solid.waves @ to_solid).astype(np.float32)
        texture = 0.8 + 0.2 * np.tanh(2 * np.sin(waves @ points).sum(axis=0))
        diffuse = 0.35 + 0.65 * np.maximum(LIGHT_DIRECTION @ normals, 0)
        specular = 0.25 * np.exp(30 * (HALF_VECTOR @ normals - 1))
        samples = np.full((3, self.rays.shape[1]), BACKGROUND, np.float32)
        samples[:, hits] = solid.colors.T.take(parts, 1) * texture * diffuse + specular

        grid = samples.reshape(3, self.size, 2, self.size, 2)
        rows = grid[:, :, 0] + grid[:, :, 1]
        pixels = np.minimum((rows[..., 0] + rows[..., 1]) / 4, 1)
        return np.rint(255 * pixels).astype(np.uint8).transpose(1, 2, 0)

    def _cast_rays(
        self, to_sphere: FloatArray
    ) -> tuple[IntArray, IntArray, FloatArray, FloatArray]:
        """Return the index, part, point and normal of each ray that intersects."""
        # A part is the quadric pᵀQp = 0. Along a ray r, z² + 2 (b·r) z + rᵀQr = 0,
        # where Q is scaled so that the coefficient of z² is 1, and b is its row for z.
        Q = to_sphere.swapaxes(1, 2) @ to_sphere
        Q[:, 3, 3] -= 1
        Q = (Q / Q[:, 2:3, 2:3]).astype(np.float32)
        b = Q[:, 2]
        forms = (b[:, :, None] * b[:, None] - Q).reshape(-1, 16)
        discriminants = forms @ self.outer_products
        hits = np.flatnonzero(discriminants.max(axis=0) > 0)
        discriminants, points = discriminants.take(hits, 1), self.rays.take(hits, 1)
        roots = np.sqrt(np.abs(discriminants)) - b @ points
        depths = np.where(discriminants > 0, roots, -np.inf)
        parts = depths.argmax(axis=0)
        points[2] = depths.max(axis=0)
        normals = np.einsum("nij,jn->in", Q[:, :3].take(parts, axis=0), points)
        return hits, parts, points, normals / np.linalg.norm(normals, axis=0)
