"""The one reslicer: an array's values on a plane. For display only, never for measurement."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from caselight.imaging.geometry import Grid
from caselight.rendering.planes import Plane, Raster
from caselight.runtime.arrays import Array

PointMap: TypeAlias = Callable[[Array], Array]

# A registration is smooth, so it is evaluated this many pixels apart and interpolated.
LATTICE_STEP = 8
_EXACT = 1e-3


def reslice(
    voxels: Array,
    grid: Grid,
    plane: Plane,
    raster: Raster,
    outside: float = 0.0,
    point_map: PointMap | None = None,
    nearest: bool = False,
) -> Array:
    """(rows, columns) float32. ``point_map`` takes the plane's points into the array's frame."""
    steps = grid.inverse_affine[:3, :3] @ np.transpose([plane.right, plane.down])
    moves = np.abs(steps) > 1e-6
    if point_map is None and (moves.sum(0) == 1).all():
        across, along = moves.argmax(0).tolist()
        start = grid.to_index(plane.to_patient((0.0, 0.0)))
        positions = {
            3 - across - along: start[[3 - across - along]],
            along: start[along] + steps[along, 1] * raster.centres(1),
            across: start[across] + steps[across, 0] * raster.centres(0),
        }
        return _along_axes(voxels, positions, outside, nearest)
    return _at_points(voxels, _indices(grid, plane, raster, point_map), outside, nearest)


def _along_axes(voxels: Array, positions: dict[int, Array], outside: float, nearest: bool) -> Array:
    """Where the plane follows the array's axes, one axis is interpolated at a time."""
    (_, depth), (_, down), (_, right) = positions.items()
    stack = voxels.transpose(*positions)
    inside = [
        np.abs(wanted - (size - 1) / 2) <= size / 2
        for wanted, size in zip(positions.values(), stack.shape, strict=True)
    ]
    if not inside[0][0]:
        return np.full((len(down), len(right)), outside, np.float32)
    sheet = _interpolated(stack, depth, 0, nearest)[0]
    sheet = _interpolated(_interpolated(sheet, right, 1, nearest), down, 0, nearest)
    sheet = sheet.astype(np.float32, copy=False)
    sheet[~inside[1]] = outside
    sheet[:, ~inside[2]] = outside
    return sheet


def _interpolated(array: Array, positions: Array, axis: int, nearest: bool) -> Array:
    def pick(indices: Array) -> Array:
        return array.take(indices, 1) if axis else array[indices]

    positions = np.clip(positions, 0, array.shape[axis] - 1)
    closest = np.floor(positions + 0.5)
    if nearest or np.abs(positions - closest).max() < _EXACT:
        return pick(closest.astype(int))
    below = positions.astype(int)
    weight = (positions - below).astype(np.float32).reshape(-1, *[1] * (array.ndim - 1 - axis))
    low = pick(below).astype(np.float32, copy=False)
    return np.asarray(low + (pick(np.minimum(below + 1, array.shape[axis] - 1)) - low) * weight)


def _indices(grid: Grid, plane: Plane, raster: Raster, point_map: PointMap | None) -> Array:
    """The (3, rows, columns) fractional indices of the raster's pixels."""
    columns, rows = np.arange(raster.columns), np.arange(raster.rows)
    x, y = (
        raster.origin[axis]
        + (np.arange(0, count + LATTICE_STEP, LATTICE_STEP) + 0.5) * raster.pixel[axis]
        for axis, count in enumerate((raster.columns, raster.rows))
    )
    points = plane.to_patient(np.stack(np.meshgrid(x, y), -1))
    lattice = grid.to_index(point_map(points) if point_map else points).astype(np.float32)
    return np.stack(
        [
            _interpolated(
                _interpolated(lattice[..., axis], columns / LATTICE_STEP, 1, False),
                rows / LATTICE_STEP,
                0,
                False,
            )
            for axis in range(3)
        ]
    )


def _at_points(voxels: Array, indices: Array, outside: float, nearest: bool) -> Array:
    from scipy.ndimage import map_coordinates

    sheet: Array = map_coordinates(voxels, indices, np.float32, 0 if nearest else 1, "nearest")
    for index, size in zip(indices, voxels.shape, strict=True):
        sheet[np.abs(index - (size - 1) / 2) > size / 2] = outside
    return sheet
