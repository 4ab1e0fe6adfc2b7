"""The area and volume of a mask's marching-cubes surface, without building it.

A cube of eight voxels has one of 256 patterns, each with fixed triangles, so counting is enough.
"""

from functools import cache

import numpy as np
from skimage.measure import marching_cubes

from caselight.runtime.arrays import Array


def mesh_area_and_volume(bordered_mask: Array, steps_mm: Array) -> tuple[float, float]:
    _, rows, columns = bordered_mask.shape
    patterns = bordered_mask.view(np.uint8).ravel()
    for stride, weight in ((1, 2), (columns, 4), (rows * columns, 16)):
        patterns = patterns[:-stride] + patterns[stride:] * np.uint8(weight)
    # Adding one wraps the full cube, 255, around to 0.
    cut = np.flatnonzero(patterns + np.uint8(1) > 1)
    counts = np.bincount(patterns[cut], minlength=256)
    heights = np.bincount(patterns[cut], cut // (rows * columns), minlength=256)
    pattern, normals, centres_z = _triangles()
    # The divergence theorem, for the field (z, 0, 0).
    voxels = normals[:, 0] @ (heights[pattern] + counts[pattern] * centres_z)
    area = face_areas(normals, steps_mm) @ counts[pattern]
    return float(area), abs(float(voxels * np.linalg.det(steps_mm)))


def face_areas(normals: Array, steps_mm: Array) -> Array:
    """In mm², from normals in voxels whose length is the face's area."""
    turned = normals @ (np.linalg.inv(steps_mm).T * np.linalg.det(steps_mm))
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", turned, turned)))


@cache
def _triangles() -> tuple[Array, Array, Array]:
    """Every pattern's triangles: their pattern, area normal and mean height in the cube."""
    found = []
    for pattern in range(1, 255):
        cube = (pattern >> np.arange(8) & 1).reshape(2, 2, 2).astype(np.float32)
        vertices, faces, _, _ = marching_cubes(cube, 0.5)
        found.append(vertices[faces].astype(float))
    corners = np.concatenate(found)
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) / 2
    patterns = np.repeat(np.arange(1, 255), [len(triangles) for triangles in found])
    return patterns, normals, corners[..., 0].mean(1)
