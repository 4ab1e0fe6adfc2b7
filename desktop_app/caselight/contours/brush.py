"""The brush, in millimetres. Plain NumPy on the stroke's own box, so nothing compiles."""

import numpy as np
from numpy.typing import ArrayLike

from caselight.contours.region import Region
from caselight.imaging.geometry import Grid
from caselight.runtime.arrays import Array


def stroke(
    grid: Grid,
    start_mm: ArrayLike,
    end_mm: ArrayLike,
    radius_mm: float,
    plane_normal: ArrayLike | None = None,
) -> Region:
    """The voxels swept by a sphere or, given an LPS normal, by a disc in the plane of the start.

    The voxels under the pointer's path are always taken, so the finest brush leaves no gap.
    """
    origin = np.asarray(start_mm, float)
    path = np.asarray(end_mm, float) - origin
    normal = None if plane_normal is None else unit_normal(grid, plane_normal)
    flatten = np.eye(3) if normal is None else np.eye(3) - np.outer(normal, normal)
    path = flatten @ path
    ends = grid.to_index([origin, origin + path])
    reach = radius_mm * np.linalg.norm(grid.inverse_affine[:3, :3] @ flatten, axis=1)
    slack = 0.5 + 1e-6 if normal is None else 1.0
    low = np.maximum(np.ceil(ends.min(0) - reach - slack), 0).astype(int)
    high = np.minimum(np.floor(ends.max(0) + reach + slack) + 1, grid.shape).astype(int)
    if (high <= low).any():
        return Region.empty(grid)

    offsets = index_offsets(low, high, ends[0])
    steps = flatten @ grid.affine[:3, :3]
    squared = _squared_length(offsets, steps)
    if length := float(np.linalg.norm(path)):
        along = linear_form(offsets, path / length @ steps)
        nearest = np.clip(along, 0, length)
        squared = squared + nearest * (nearest - 2 * along)
    mask = np.broadcast_to(squared <= radius_mm**2 + 1e-6, high - low).copy()
    if normal is not None:
        mask &= cut_by_plane(grid, offsets, normal)
    _mark_path(mask, ends - low)
    return Region.from_mask(grid, mask, low)


def unit_normal(grid: Grid, normal: ArrayLike) -> Array:
    """The normal, turned to point up the array axis that it is nearest to."""
    unit = np.asarray(normal, float) / np.linalg.norm(np.asarray(normal, float))
    rises = unit @ grid.affine[:3, :3]
    return np.asarray(unit * np.sign(rises[np.abs(rises).argmax()]))


def index_offsets(low: Array, high: Array, index: Array) -> tuple[Array, ...]:
    """For each axis, a box's indices less a fractional index, shaped to broadcast."""
    z, y, x = (np.arange(low[axis], high[axis]) - index[axis] for axis in range(3))
    return z[:, None, None], y[None, :, None], x[None, None, :]


def linear_form(offsets: tuple[Array, ...], weights: Array) -> Array:
    """Axes with no weight are left out, which keeps the arrays small on straight grids."""
    terms = (offset * w for offset, w in zip(offsets, weights, strict=True) if abs(w) > 1e-9)
    return sum(terms, np.zeros((1, 1, 1)))


def cut_by_plane(grid: Grid, offsets: tuple[Array, ...], normal: Array) -> Array:
    """The voxels that a plane through offset zero passes through: those that its picture shows."""
    rises = normal @ grid.affine[:3, :3]
    heights, half = linear_form(offsets, rises) - 1e-9, np.abs(rises).sum() / 2
    return np.asarray((heights > -half) & (heights <= half))


def _squared_length(offsets: tuple[Array, ...], steps: Array) -> Array:
    return sum((linear_form(offsets, row) ** 2 for row in steps[::-1]), np.zeros((1, 1, 1)))


def _mark_path(mask: Array, ends: Array) -> None:
    count = int(2 * np.abs(ends[1] - ends[0]).max()) + 2
    shares = np.arange(count)[:, None] / (count - 1)
    voxels = np.floor(ends[0] + shares * (ends[1] - ends[0]) + 0.5).astype(int)
    mask[tuple(voxels[((voxels >= 0) & (voxels < mask.shape)).all(1)].T)] = True
