"""A region's surface, for the 3-D view. Nothing is measured on it."""

from dataclasses import dataclass

import numpy as np

from caselight.contours.region import Region
from caselight.runtime.arrays import Array

# Taubin's pair of steps, in and then slightly further out, which smooths without shrinking.
_TAUBIN_STEPS = (0.5, -0.53)


@dataclass(frozen=True, slots=True, eq=False)
class Surface:
    """LPS vertices, and triangles that run anticlockwise seen from outside."""

    vertices_mm: Array
    triangles: Array


def surface_of(region: Region, smoothing_passes: int = 10) -> Surface:
    from scipy.sparse import csr_array
    from skimage.measure import marching_cubes

    if region.is_empty:
        return Surface(np.zeros((0, 3), np.float32), np.zeros((0, 3), np.int32))
    vertices, triangles, _, _ = marching_cubes(np.pad(region.mask, 1).view(np.uint8), 0.5)
    if np.linalg.det(region.grid.affine) > 0:
        triangles = triangles[:, ::-1]
    edges = (triangles.ravel(), np.roll(triangles, 1, axis=1).ravel())
    neighbours = csr_array((np.ones(triangles.size, np.float32), edges))
    degrees = neighbours.sum(1)[:, None]
    smoothed = vertices
    for step in smoothing_passes * _TAUBIN_STEPS:
        smoothed = smoothed + step * (neighbours @ smoothed / degrees - smoothed)
    # Held near its voxel face, so that a lesion of one voxel stays visible.
    vertices = np.clip(smoothed, vertices - 0.3, vertices + 0.3)
    points = region.grid.to_patient(vertices + np.subtract(region.start, 1))
    return Surface(points.astype(np.float32), np.ascontiguousarray(triangles))
