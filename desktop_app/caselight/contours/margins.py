"""Margins in millimetres along the patient's directions, on any grid."""

from dataclasses import astuple, dataclass

import numpy as np

from caselight.contours.region import Region
from caselight.imaging.geometry import Grid
from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError

MAX_MARGIN_MM = 100.0


@dataclass(frozen=True, slots=True)
class Margins:
    """How far each side moves outwards. A negative margin moves it inwards."""

    right_mm: float = 0.0
    left_mm: float = 0.0
    anterior_mm: float = 0.0
    posterior_mm: float = 0.0
    inferior_mm: float = 0.0
    superior_mm: float = 0.0

    def __post_init__(self) -> None:
        if not all(abs(margin) <= MAX_MARGIN_MM for margin in astuple(self)):
            raise InputError(f"A margin must lie within ±{MAX_MARGIN_MM:g} mm.")


def expand(region: Region, margin_mm: float | Margins) -> Region:
    """Grow by an ellipsoid, to the nearest voxel. Outward margins come before inward ones."""
    margins = margin_mm if isinstance(margin_mm, Margins) else Margins(*6 * [margin_mm])
    # One row for each LPS axis: the reach towards its negative end, and towards its positive end.
    reaches_mm = np.reshape(astuple(margins), (3, 2))
    if (reaches_mm > 0).any() and not region.is_empty:
        element = _element(region.grid, np.maximum(reaches_mm, 0))
        start = np.subtract(region.start, np.array(element.shape) // 2)
        region = Region.from_mask(region.grid, _dilated(region.mask, element), start)
    if (reaches_mm < 0).any() and not region.is_empty:
        element = _element(region.grid, np.maximum(-reaches_mm[:, ::-1], 0))
        outside = _dilated(np.pad(~region.mask, 1, constant_values=True), element)
        corner = np.array(element.shape) // 2 + 1
        eaten = outside[tuple(map(slice, corner, corner + region.mask.shape))]
        region = Region.from_mask(region.grid, region.mask & ~eaten, region.start)
    return region


def _element(grid: Grid, reaches_mm: Array) -> Array:
    """The offsets to grow by, centred. A margin starts at a voxel's face, half a voxel out."""
    to_index = grid.inverse_affine[:3, :3]
    radii_mm = reaches_mm + 0.499 / np.abs(to_index).max(0)[:, None]
    half = np.floor(np.linalg.norm(to_index * radii_mm.max(1), axis=1)).astype(int)
    offsets = np.ogrid[tuple(slice(-size, size + 1) for size in half)]
    squares = np.zeros(2 * half + 1, np.float32)
    for steps, (backward, forward) in zip(grid.affine[:3, :3], radii_mm, strict=True):
        along = sum(offset * np.float32(step) for offset, step in zip(offsets, steps, strict=True))
        squares += (along / np.where(along < 0, backward, forward)) ** 2
    return squares <= 1


def _dilated(mask: Array, element: Array) -> Array:
    """By runs, so the cost follows the surface. Each row of the convex element is one run."""
    z, y, edges = np.nonzero(np.diff(mask, axis=2, prepend=False, append=False))
    shape = np.add(mask.shape, element.shape) - 1
    firsts = np.ravel_multi_index((z[::2], y[::2], edges[::2]), shape)
    ends = edges[1::2].astype(np.int32)
    runs_to = np.zeros(shape.prod(), np.int32)
    for depth, row in np.argwhere(element.any(2)):
        columns = np.flatnonzero(element[depth, row])
        moved = firsts + (depth * shape[1] + row) * shape[2] + columns[0]
        runs_to[moved] = np.maximum(runs_to[moved], ends + columns[-1])
    reached = runs_to.reshape(shape)
    return np.asarray(np.maximum.accumulate(reached, axis=2, out=reached) > np.arange(shape[2]))
