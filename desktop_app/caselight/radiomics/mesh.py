"""The area and volume of a mask's marching-cubes surface, without building it.

A cube of eight voxels has one of 256 patterns, each with fixed triangles, so counting is enough.
"""

from functools import cache, lru_cache

import numpy as np
from skimage.measure import marching_cubes

from caselight.radiomics.preparation import Sample
from caselight.radiomics.voxel import Voxel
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
    areas, fluxes, rises = _pattern_measures(sample.voxel)
    return float(areas @ counts), abs(float(fluxes @ counts + rises @ heights))


@lru_cache(maxsize=16)
def _pattern_measures(voxel: Voxel) -> list[Array]:
    """Each pattern's area, its part of the volume in the first slice, and what a slice up adds.

    The volume is by the divergence theorem, for the field (z, 0, 0).
    """
    pattern, normals, centres_z = _triangles()
    rises = normals[:, 0] * voxel.volume_mm3
    measures = voxel.face_areas(normals.T), rises * centres_z, rises
    return [np.bincount(pattern, each, minlength=256) for each in measures]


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
