"""The one geometry: patient space is DICOM LPS in millimetres, and arrays are (z, y, x)."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError

Vector: TypeAlias = tuple[float, float, float]
Index: TypeAlias = tuple[int, int, int]

AXIAL_AXES = ((0.0, 0.0, 1.0), (0.0, 1.0, 0.0), (1.0, 0.0, 0.0))


def as_vector(values: ArrayLike) -> Vector:
    first, second, third = np.asarray(values, float).tolist()
    return first, second, third


def as_index(values: ArrayLike) -> Index:
    z, y, x = np.asarray(values, int).tolist()
    return z, y, x


@dataclass(frozen=True)
class Box:
    """A cuboid along the LPS axes."""

    low_mm: Vector
    high_mm: Vector

    @classmethod
    def around(cls, points_mm: ArrayLike, margin_mm: float = 0.0) -> "Box":
        points = np.asarray(points_mm, float).reshape(-1, 3)
        return cls(as_vector(points.min(0) - margin_mm), as_vector(points.max(0) + margin_mm))

    @property
    def corners_mm(self) -> Array:
        return np.array(list(product(*zip(self.low_mm, self.high_mm, strict=True))))

    def contains(self, points_mm: ArrayLike) -> Array:
        points = np.asarray(points_mm)
        return np.asarray(((points >= self.low_mm) & (points <= self.high_mm)).all(-1))


@dataclass(frozen=True)
class Grid:
    """Where an array's voxels lie in the patient.

    ``origin_mm`` is the centre of voxel (0, 0, 0), and ``axes`` holds the LPS unit vector of each
    array axis. The axes need not be at right angles: a tilted gantry shears them. An empty
    ``frame_of_reference`` means that the file did not state one.
    """

    shape: Index
    spacing_mm: Vector = (1.0, 1.0, 1.0)
    origin_mm: Vector = (0.0, 0.0, 0.0)
    axes: tuple[Vector, Vector, Vector] = AXIAL_AXES
    frame_of_reference: str = ""

    def __post_init__(self) -> None:
        if min(self.shape) < 1 or not min(self.spacing_mm) > 0:
            raise InputError(f"{self.shape} voxels of {self.spacing_mm} mm do not make an image.")
        if not np.isfinite(self.affine).all() or abs(np.linalg.det(self.axes)) < 1e-3:
            raise InputError(f"The directions {self.axes} do not span three dimensions.")

    @classmethod
    def from_affine(cls, shape: ArrayLike, affine: Array, frame_of_reference: str = "") -> "Grid":
        spacing = np.linalg.norm(affine[:3, :3], axis=0)
        z, y, x = (as_vector(axis) for axis in (affine[:3, :3] / spacing).T)
        origin = as_vector(affine[:3, 3])
        return cls(as_index(shape), as_vector(spacing), origin, (z, y, x), frame_of_reference)

    @cached_property
    def affine(self) -> Array:
        """The 4 × 4 matrix from a (z, y, x) index to LPS millimetres."""
        affine = np.eye(4)
        affine[:3, :3] = np.transpose(self.axes) * self.spacing_mm
        affine[:3, 3] = self.origin_mm
        return affine

    @cached_property
    def inverse_affine(self) -> Array:
        return np.linalg.inv(self.affine)

    @cached_property
    def voxel_ml(self) -> float:
        return abs(float(np.linalg.det(self.affine))) / 1000

    @property
    def is_orthogonal(self) -> bool:
        return bool(np.allclose(np.dot(self.axes, np.transpose(self.axes)), np.eye(3), atol=1e-4))

    @property
    def centre_mm(self) -> Vector:
        return as_vector(self.to_patient((np.array(self.shape) - 1) / 2))

    @property
    def corners_mm(self) -> Array:
        """The eight outer corners, half a voxel beyond the outermost centres."""
        return self.to_patient(list(product(*((-0.5, size - 0.5) for size in self.shape))))

    @cached_property
    def box(self) -> Box:
        return Box.around(self.corners_mm)

    def to_patient(self, indices: ArrayLike) -> Array:
        """LPS millimetres of (..., 3) indices, which may be fractional."""
        return np.asarray(np.asarray(indices) @ self.affine[:3, :3].T + self.affine[:3, 3])

    def to_index(self, points_mm: ArrayLike) -> Array:
        """Fractional (z, y, x) indices of (..., 3) LPS points."""
        inverse = self.inverse_affine
        return np.asarray(np.asarray(points_mm) @ inverse[:3, :3].T + inverse[:3, 3])

    def voxel_at(self, point_mm: ArrayLike) -> Index | None:
        """The voxel that holds a point, or None outside the grid."""
        index = np.floor(self.to_index(point_mm) + 0.5)
        return as_index(index) if ((index >= 0) & (index < self.shape)).all() else None

    def window_around(self, points_mm: ArrayLike, margin: int = 0) -> tuple[slice, ...]:
        """The slices of every voxel in the points' extent, clipped to the grid; may be empty."""
        indices = np.floor(self.to_index(points_mm).reshape(-1, 3) + 0.5).astype(int)
        start = np.clip(indices.min(0) - margin, 0, self.shape).tolist()
        stop = np.clip(indices.max(0) + margin + 1, 0, self.shape).tolist()
        return tuple(map(slice, start, stop))

    def crop(self, start: ArrayLike, shape: ArrayLike) -> "Grid":
        """The part that begins at an index. It may reach beyond this grid."""
        return replace(self, shape=as_index(shape), origin_mm=as_vector(self.to_patient(start)))

    def has_same_voxels(self, other: "Grid") -> bool:
        """Whether voxels coincide, to the rounding of a file header."""
        return self.shape == other.shape and bool(
            np.abs(self.corners_mm - other.corners_mm).max() < 0.01 * min(self.spacing_mm)
        )

    def shares_frame(self, other: "Grid") -> bool:
        """False only where both state a frame of reference and the two differ."""
        return len({self.frame_of_reference, other.frame_of_reference} - {""}) <= 1
