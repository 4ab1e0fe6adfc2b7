"""Where a region's surface crosses a plane, as lines that stay crisp at any zoom."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from contourpy import FillType, LineType, SerialContourGenerator, ZInterp

from caselight.contours.region import Region
from caselight.imaging.geometry import Grid, Index, Vector
from caselight.rendering.planes import Plane, Raster, raster_over
from caselight.rendering.reslicing import reslice
from caselight.runtime.arrays import Array

_NO_MASK: Any = None
_OPTIONS: dict[str, Any] = {
    "corner_mask": False,
    "line_type": LineType.Separate,
    "fill_type": FillType.OuterOffset,
    "quad_as_tri": False,
    "z_interp": ZInterp.Linear,
}


@dataclass(frozen=True, slots=True)
class _Footprint:
    """What every parallel plane shares, so that each further slice costs almost nothing."""

    grid: Grid
    raster: Raster
    x: Array
    y: Array
    """The raster's centres, with a border of one pixel that closes every line."""
    low_mm: float
    high_mm: float
    stacking: tuple[list[int], tuple[slice, ...]] | None
    """Where the planes follow the mask's axes, the order and flips that make it a stack of them."""

    def sheet(self, mask: Array, plane: Plane) -> Array:
        if self.stacking is None:
            return reslice(mask.view(np.uint8), self.grid, plane, self.raster, nearest=True)
        order, flips = self.stacking
        stack = mask.transpose(order)[flips]
        share = (plane.depth_mm - self.low_mm) / (self.high_mm - self.low_mm)
        return np.asarray(stack[int(share * len(stack))])


def outline(region: Region, plane: Plane) -> list[Array]:
    """Closed lines of (x, y) millimetres in the plane, holes included."""
    if region.is_empty:
        return []
    directions = plane.right, plane.down, plane.normal
    footprint = _footprint(region.grid, region.start, region.mask.shape, directions)
    if not footprint.low_mm <= plane.depth_mm < footprint.high_mm - 1e-9:
        return []
    inside = np.zeros(footprint.x.shape)
    inside[1:-1, 1:-1] = footprint.sheet(region.mask, plane)
    # contourpy's own factory spends longer on checking a small mask than this does on tracing it.
    tracer = SerialContourGenerator(footprint.x, footprint.y, inside, _NO_MASK, **_OPTIONS)
    return [np.asarray(line) for line in tracer.lines(0.5)]


@lru_cache(1024)
def _footprint(
    whole: Grid, start: Index, shape: Index, directions: tuple[Vector, Vector, Vector]
) -> _Footprint:
    plane, grid = Plane(*directions, thickness_mm=0), whole.crop(start, shape)
    corners = grid.corners_mm
    depths, raster = plane.height_of(corners), raster_over(plane, corners, grid)
    columns, rows = (
        raster.origin[axis] + (np.arange(count + 2) - 0.5) * raster.pixel[axis]
        for axis, count in enumerate((raster.columns, raster.rows))
    )
    x, y = np.meshgrid(columns, rows, copy=False)
    steps = np.array(directions[::-1]) @ grid.inverse_affine[:3, :3].T
    stacking = None
    if ((np.abs(steps) > 1e-7).sum(1) == 1).all():
        flips = tuple(slice(None, None, int(sign)) for sign in np.sign(steps.sum(1)))
        stacking = np.abs(steps).argmax(1).tolist(), flips
    return _Footprint(grid, raster, x, y, float(depths.min()), float(depths.max()), stacking)
