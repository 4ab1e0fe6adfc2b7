"""Where a region's surface crosses a plane, as lines that stay crisp at any zoom."""

from functools import lru_cache

import numpy as np
from contourpy import contour_generator

from caselight.contours.region import Region
from caselight.imaging.geometry import Grid, Index, Vector
from caselight.rendering.planes import Plane, Raster, raster_over
from caselight.rendering.reslicing import reslice
from caselight.runtime.arrays import Array


def outline(region: Region, plane: Plane) -> list[Array]:
    """Closed lines of (x, y) millimetres in the plane, holes included."""
    if region.is_empty:
        return []
    grid, raster, low, high = _footprint(
        region.grid, region.start, region.mask.shape, (plane.right, plane.down, plane.normal)
    )
    if not low <= plane.depth_mm <= high:
        return []
    inside = np.zeros((raster.rows + 2, raster.columns + 2))
    inside[1:-1, 1:-1] = reslice(region.mask.view(np.uint8), grid, plane, raster, nearest=True)
    lines = contour_generator(z=inside, line_type="Separate").lines(0.5)
    return [(np.asarray(line) - 0.5) * raster.pixel + raster.origin for line in lines]


@lru_cache(1024)
def _footprint(
    whole: Grid, start: Index, shape: Index, directions: tuple[Vector, Vector, Vector]
) -> tuple[Grid, Raster, float, float]:
    """What every parallel plane shares, so that a structure off the slice costs almost nothing."""
    plane, grid = Plane(*directions, thickness_mm=0), whole.crop(start, shape)
    corners = grid.corners_mm
    depths = plane.height_of(corners)
    return grid, raster_over(plane, corners, grid), float(depths.min()), float(depths.max())
