"""The two parts of a registration's transform, evaluated with NumPy alone."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from caselight.imaging.geometry import Box, Grid, Vector, as_index, as_vector
from caselight.runtime.arrays import Array, StoredArray

# The weights of four neighbouring control points, and their slopes, as polynomials in 1, t, t², t³.
_WEIGHTS = np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]], np.float32) / 6
_SLOPES = _WEIGHTS[1:] * np.array([[1], [2], [3]], np.float32)
_CHUNK = 2048
_INVERSE_TOLERANCE_MM = 1e-3


@dataclass(frozen=True)
class Rigid:
    """x ↦ rotation · x + shift, in LPS millimetres."""

    rotation: tuple[Vector, Vector, Vector] = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))
    shift_mm: Vector = (0.0, 0.0, 0.0)

    @classmethod
    def from_matrix(cls, matrix: Array) -> "Rigid":
        x, y, z = map(as_vector, matrix[:3, :3])
        return cls((x, y, z), as_vector(matrix[:3, 3]))

    @classmethod
    def shift(cls, shift_mm: ArrayLike) -> "Rigid":
        return cls(shift_mm=as_vector(shift_mm))

    @classmethod
    def about(
        cls, centre_mm: ArrayLike, turn_radians: ArrayLike, shift_mm: ArrayLike = 0
    ) -> "Rigid":
        """A turn, given as a rotation vector, about a point; then a shift."""
        x, y, z = turn = np.asarray(turn_radians, float)
        cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
        half_turns = np.linalg.norm(turn) / np.pi
        matrix = np.eye(4)
        # Rodrigues' formula, in the form that holds at zero.
        matrix[:3, :3] += np.sinc(half_turns) * cross
        matrix[:3, :3] += np.sinc(half_turns / 2) ** 2 / 2 * cross @ cross
        matrix[:3, 3] = np.add(centre_mm, shift_mm) - matrix[:3, :3] @ np.asarray(centre_mm)
        return cls.from_matrix(matrix)

    @cached_property
    def matrix(self) -> Array:
        matrix = np.eye(4)
        matrix[:3, :3], matrix[:3, 3] = self.rotation, self.shift_mm
        return matrix

    @property
    def inverse(self) -> "Rigid":
        return Rigid.from_matrix(np.linalg.inv(self.matrix))

    @property
    def angle_degrees(self) -> float:
        return float(np.degrees(np.arccos(np.clip((np.trace(self.rotation) - 1) / 2, -1, 1))))

    def after(self, first: "Rigid") -> "Rigid":
        return Rigid.from_matrix(self.matrix @ first.matrix)

    def apply(self, points_mm: ArrayLike) -> Array:
        return np.asarray(np.asarray(points_mm) @ self.matrix[:3, :3].T + self.shift_mm)


@dataclass(frozen=True, eq=False)
class Spline:
    """x ↦ x + u(x), where u is a cubic B-spline on a cubic lattice along the LPS axes.

    ``coefficients_mm`` is (z, y, x, LPS), and control point (0, 0, 0) lies at ``origin_mm``.
    The three outermost layers are zero, so u falls smoothly to zero and stays so beyond them.
    """

    origin_mm: Vector
    spacing_mm: float
    coefficients_mm: StoredArray

    def apply(self, points_mm: ArrayLike) -> Array:
        points = np.asarray(points_mm, float)
        return np.asarray(points + self._evaluate(points, slopes=False)[..., 0, :])

    def jacobian(self, points_mm: ArrayLike) -> Array:
        """The local ratio of volumes."""
        rows = self._evaluate(np.asarray(points_mm, float), slopes=True)[..., 1:, :] + np.eye(3)
        return np.asarray((np.cross(rows[..., 0, :], rows[..., 1, :]) * rows[..., 2, :]).sum(-1))

    def invert(self, points_mm: ArrayLike) -> Array:
        """The points that ``apply`` takes to these, by damped Newton steps."""
        targets = np.asarray(points_mm, float).reshape(-1, 3)
        points = 2 * targets - self.apply(targets)
        pending = np.arange(len(points))
        for attempt in range(40):
            local = self._evaluate(points[pending], slopes=True)
            miss = targets[pending] - points[pending] - local[:, 0]
            distance = np.sqrt(np.einsum("ni,ni->n", miss, miss))
            far = distance > _INVERSE_TOLERANCE_MM
            if not far.any():
                break
            pending = pending[far]
            step = _solve(local[far, 1:] + np.eye(3), miss[far])
            # The shrinking limit breaks the cycles that plain Newton steps can fall into.
            limit = self.spacing_mm / (2 + attempt / 2)
            points[pending] += step / np.maximum(np.abs(step).max(1, keepdims=True) / limit, 1)
        return np.reshape(points, np.shape(points_mm))

    @cached_property
    def _runs(self) -> Array:
        """For each control point, the 4 × 3 coefficients of the run along x that it begins."""
        flat = self.coefficients_mm.astype(np.float32).ravel()
        return np.ascontiguousarray(sliding_window_view(flat, 12)[::3])

    def _evaluate(self, points_mm: Array, slopes: bool) -> Array:
        """(..., row, LPS): u, and after it ∂u/∂x, ∂u/∂y and ∂u/∂z if asked for."""
        points = points_mm.reshape(-1, 3)
        depth, height, width = self.coefficients_mm.shape[:3]
        offsets = (np.arange(4)[:, None] * height + np.arange(4)).ravel() * width
        last = np.array([[width], [height], [depth]]) - 2.001
        out = np.empty((len(points), 4 if slopes else 1, 3), np.float32)
        for start in range(0, len(points), _CHUNK):
            part = slice(start, start + _CHUNK)
            at = np.clip((points[part] - self.origin_mm).T / self.spacing_mm, 1, last, order="C")
            cell = at.astype(np.intp)
            t = (at - cell).astype(np.float32)
            powers = np.stack([np.ones_like(t), t, t * t, t * t * t], -1)
            x, y, z = powers @ _WEIGHTS
            pairs, along = [(z, y)], [x]
            if slopes:
                dx, dy, dz = powers[..., :3] @ (_SLOPES / np.float32(self.spacing_mm))
                pairs, along = [(z, y), (z, dy), (dz, y)], [x, dx]
            first = ((cell[2] - 1) * height + cell[1] - 1) * width + cell[0] - 1
            across = np.stack([a.repeat(4, 1) * np.tile(b, 4) for a, b in pairs], 1)
            runs = across @ self._runs.take(first[:, None] + offsets, 0)
            runs = runs.reshape(len(first), len(pairs), 4, 3)
            out[part, : len(along)] = np.stack(along, 1) @ runs[:, 0]
            if slopes:
                out[part, 2:] = (x[:, None, None] @ runs[:, 1:])[:, :, 0]
        return out.reshape(*points_mm.shape[:-1], *out.shape[1:])


def grid_over(box: Box, step_mm: float) -> Grid:
    """Cubic voxels along the LPS axes, whose centres span the cuboid."""
    shape = as_index(np.ceil(np.subtract(box.high_mm, box.low_mm)[::-1] / step_mm) + 1)
    return Grid(shape, (step_mm,) * 3, box.low_mm)


def basis_matrix(at: Array, size: int, slope: bool = False) -> Array:
    """The weight of each of a row's control points at positions between 1 and ``size`` − 2."""
    cell = np.minimum(at.astype(int), size - 3)
    table = _SLOPES if slope else _WEIGHTS
    matrix = np.zeros((len(at), size), np.float32)
    weights = (at - cell)[:, None] ** np.arange(len(table)) @ table
    np.put_along_axis(matrix, cell[:, None] + np.arange(-1, 3), weights, 1)
    return matrix


def _solve(columns: Array, targets: Array) -> Array:
    """Cramer's rule for many 3 × 3 systems: several times quicker than LAPACK, one by one."""
    cofactors = np.cross(columns[:, [1, 2, 0]], columns[:, [2, 0, 1]])
    determinant = np.einsum("ni,ni->n", cofactors[:, 0], columns[:, 0])
    solved: Array = np.einsum("nki,ni->nk", cofactors, targets)
    return np.asarray(solved / np.maximum(determinant, 1e-3)[:, None])
