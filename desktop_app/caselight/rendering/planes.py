"""Flat cuts through patient space, in radiological orientation."""

from dataclasses import dataclass, replace
from enum import Enum
from functools import lru_cache
from itertools import permutations

import numpy as np
from numpy.typing import ArrayLike

from caselight.imaging.geometry import Grid, Vector, as_vector
from caselight.runtime.arrays import Array

LETTERS = ("RL", "AP", "IS")


class Orientation(Enum):
    """The LPS directions of the screen's right and down, and of the next slice."""

    AXIAL = (1, 0, 0), (0, 1, 0), (0, 0, 1)
    CORONAL = (1, 0, 0), (0, 0, -1), (0, -1, 0)
    SAGITTAL = (0, 1, 0), (0, 0, -1), (-1, 0, 0)


@dataclass(frozen=True, slots=True)
class Raster:
    """Pixels in a plane's (x, y) millimetres. ``origin`` is the top left corner."""

    origin: tuple[float, float]
    pixel: tuple[float, float]
    columns: int
    rows: int

    def centres(self, axis: int) -> Array:
        count = (self.columns, self.rows)[axis]
        return self.origin[axis] + (np.arange(count) + 0.5) * self.pixel[axis]


@dataclass(frozen=True, slots=True)
class Plane:
    """A point (x, y) in it lies at ``x·right + y·down + depth_mm·normal``."""

    right: Vector
    down: Vector
    normal: Vector
    thickness_mm: float
    depth_mm: float = 0.0

    def flatten(self, points_mm: ArrayLike) -> Array:
        return np.asarray(np.asarray(points_mm) @ np.transpose([self.right, self.down]))

    def to_patient(self, flat: ArrayLike) -> Array:
        offset = np.multiply(self.normal, self.depth_mm)
        return np.asarray(np.asarray(flat) @ np.array([self.right, self.down]) + offset)

    def height_of(self, points_mm: ArrayLike) -> Array:
        return np.asarray(np.asarray(points_mm) @ np.array(self.normal) - self.depth_mm)

    @property
    def letters(self) -> tuple[str, str, str, str]:
        """The patient's directions at the left, right, top and bottom edges."""
        right, down = np.array(self.right), np.array(self.down)
        return letter_for(-right), letter_for(right), letter_for(-down), letter_for(down)


def letter_for(direction: Array) -> str:
    axis = int(np.abs(direction).argmax())
    return LETTERS[axis][int(direction[axis] > 0)]


def plane_through(grid: Grid, orientation: Orientation, point_mm: ArrayLike) -> Plane:
    """The grid's own sheet of voxels that is nearest to the point and to the orientation.

    Following the grid, not the patient's axes, keeps tilted and oblique slices unresampled.
    """
    plane, axis = _voxel_sheet(grid, orientation)
    index = grid.to_index(point_mm)
    index[axis] = np.clip(np.floor(index[axis] + 0.5), 0, grid.shape[axis] - 1)
    return replace(plane, depth_mm=round(float(grid.to_patient(index) @ plane.normal), 6))


def slice_number(grid: Grid, orientation: Orientation, point_mm: ArrayLike) -> tuple[int, int]:
    """Which slice holds the point, from one, and how many there are."""
    axis = _voxel_sheet(grid, orientation)[1]
    count = grid.shape[axis]
    return int(np.clip(np.floor(grid.to_index(point_mm)[axis] + 1.5), 1, count)), count


def raster_over(plane: Plane, corners_mm: Array, grid: Grid, finest_mm: float = np.inf) -> Raster:
    """Covers the corners in pixels of the grid's size, split until no coarser than asked."""
    flat = plane.flatten(corners_mm)
    low, size = flat.min(0), np.ptp(flat, axis=0)
    voxels_per_mm = np.abs(grid.inverse_affine[:3, :3] @ np.transpose([plane.right, plane.down]))
    pixel = 1 / voxels_per_mm.max(0)
    pixel /= np.maximum(np.ceil(pixel / finest_mm), 1)
    columns, rows = np.maximum(np.ceil(size / pixel - 1e-3), 1).astype(int).tolist()
    left, top, width, height = np.round([*low, *pixel], 6).tolist()
    return Raster((left, top), (width, height), columns, rows)


@lru_cache(64)
def _voxel_sheet(grid: Grid, orientation: Orientation) -> tuple[Plane, int]:
    wanted, axes = np.array(orientation.value, float), np.array(grid.axes)
    order = max(permutations(range(3)), key=lambda p: np.abs((wanted * axes[[*p]]).sum(1)).sum())
    right, down = (axes[order[i]] * np.sign(axes[order[i]] @ wanted[i]) for i in (0, 1))
    down -= right * (down @ right)
    down /= np.linalg.norm(down)
    normal = np.cross(right, down)
    normal *= np.sign(normal @ wanted[2])
    thickness = abs(float(grid.affine[:3, order[2]] @ normal))
    return Plane(as_vector(right), as_vector(down), as_vector(normal), thickness), order[2]
