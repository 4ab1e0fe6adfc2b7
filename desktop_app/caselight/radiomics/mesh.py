"""The area and volume of a mask's marching-cubes surface, without building it.

A cube of eight voxels has one of 256 patterns, each with fixed triangles, so counting is enough.
"""

from functools import cache

import numpy as np
from skimage.measure import marching_cubes

from caselight.radiomics.preparation import Sample
from caselight.runtime.arrays import Array


def mesh_area_and_volume(sample: Sample) -> tuple[float, float]:
    _, rows, columns = sample.bordered_mask.shape
    patterns = sample.bordered_mask.view(np.uint8).ravel()
    for stride, weight in ((1, 2), (columns, 4), (rows * columns, 16)):
        patterns = patterns[:-stride] + patterns[stride:] * np.uint8(weight)
    # Adding one wraps the full cube, 255, around to 0.
    cut = (patterns + np.uint8(1) > 1).nonzero()[0]
    patterns = patterns[cut]
    counts = np.bincount(patterns, minlength=256)
    heights = np.bincount(patterns, cut // (rows * columns), minlength=256)
    pattern, normals, centres_z = _triangles()
    # The divergence theorem, for the field (z, 0, 0).
    voxels = normals[:, 0] @ (heights[pattern] + counts[pattern] * centres_z)
    area = face_areas(normals, sample) @ counts[pattern]
    return float(area), abs(float(voxels)) * sample.voxel_mm3


def face_areas(normals: Array, sample: Sample) -> Array:
    """In mm², from normals in voxels whose length is the face's area."""
    turned = normals @ sample.voxel_faces_mm2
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
