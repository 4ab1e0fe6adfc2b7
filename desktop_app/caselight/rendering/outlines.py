"""Where a region's surface crosses a plane, as lines that stay crisp at any zoom."""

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


def outline(region: Region, plane: Plane) -> list[Array]:
    """Closed lines of (x, y) millimetres in the plane, holes included."""
    if region.is_empty:
        return []
    grid, raster, (x, y), low, high = _footprint(
        region.grid, region.start, region.mask.shape, (plane.right, plane.down, plane.normal)
    )
    if not low <= plane.depth_mm <= high:
        return []
    inside = np.zeros(x.shape)
    inside[1:-1, 1:-1] = reslice(region.mask.view(np.uint8), grid, plane, raster, nearest=True)
    # contourpy's own factory spends longer on checking a small mask than this does on tracing it.
    tracer = SerialContourGenerator(x, y, inside, _NO_MASK, **_OPTIONS)
    return [np.asarray(line) for line in tracer.lines(0.5)]


@lru_cache(1024)
def _footprint(
    whole: Grid, start: Index, shape: Index, directions: tuple[Vector, Vector, Vector]
) -> tuple[Grid, Raster, tuple[Array, ...], float, float]:
    """What every parallel plane shares, so that a structure off the slice costs almost nothing."""
    plane, grid = Plane(*directions, thickness_mm=0), whole.crop(start, shape)
    corners = grid.corners_mm
    depths = plane.height_of(corners)
    raster = raster_over(plane, corners, grid)
    x, y = (
        raster.origin[axis] + (np.arange(count + 2) - 0.5) * raster.pixel[axis]
        for axis, count in enumerate((raster.columns, raster.rows))
    )
    return grid, raster, np.meshgrid(x, y, copy=False), float(depths.min()), float(depths.max())
