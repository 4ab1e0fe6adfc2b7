"""The shape of a grid's voxels, worked out once for all the regions drawn on it."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from caselight.imaging.geometry import Grid
from caselight.runtime.arrays import Array


@dataclass(frozen=True, eq=False)
class Voxel:
    """LPS vectors, one to a row.

    ``steps_mm`` goes along each array axis, and ``faces_mm2`` is the area vector across it.
    ``frame`` holds the image's axes from x to z, put at right angles if they are sheared.
    """

    steps_mm: Array
    faces_mm2: Array
    frame: Array
    volume_mm3: float

    def face_areas(self, normals: Array) -> Array:
        """In mm², from columns of normals in voxels whose length is the face's area."""
        turned = self.faces_mm2.T @ normals
        return np.asarray(np.sqrt((turned * turned).sum(0)))

    def distances_mm(self, reach: Array) -> Array:
        """From the middle voxel of a box that extends ``reach`` voxels each way."""
        z, y, x = np.ogrid[tuple(slice(-size, size + 1) for size in reach)]
        return np.asarray(np.sqrt(sum((a * z + b * y + c * x) ** 2 for a, b, c in self.steps_mm.T)))


@lru_cache(maxsize=16)
def voxel_of(grid: Grid) -> Voxel:
    steps, volume = grid.affine[:3, :3].T, grid.voxel_ml * 1000
    frame = np.linalg.qr(steps[::-1].T)[0].T.copy()
    return Voxel(steps, np.linalg.inv(steps).T * volume, frame, volume)
