"""A polygon or a freehand loop, filled in any plane."""

import numpy as np
import shapely
from numpy.typing import ArrayLike

from caselight.contours.brush import cut_by_plane, index_offsets, unit_normal
from caselight.contours.mapping import part_of
from caselight.contours.region import Region
from caselight.imaging.geometry import Grid


def fill_polygon(grid: Grid, points_mm: ArrayLike, plane_normal: ArrayLike) -> Region:
    """The voxels in the plane whose centres are enclosed. The last point joins the first.

    A freehand line that crosses itself keeps everything that it goes around.
    """
    points = np.asarray(points_mm, float).reshape(-1, 3)
    target = part_of(grid, grid.window_around(points, margin=1)) if len(points) > 2 else None
    if target is None:
        return Region.empty(grid)
    low, high = np.array(target[0]), np.add(target[0], target[1].shape)
    normal = unit_normal(grid, plane_normal)
    to_plane = np.linalg.svd(normal[None])[2][1:].T
    line = shapely.LineString(np.concatenate([points, points[:1]]) @ to_plane)
    enclosed = shapely.union_all(shapely.get_parts(shapely.polygonize([shapely.node(line)])))
    in_plane = cut_by_plane(grid, index_offsets(low, high, grid.to_index(points[0])), normal)
    mask = np.broadcast_to(in_plane, high - low).copy()
    centres = grid.to_patient(np.argwhere(mask) + low) @ to_plane
    # The nudge settles centres that lie exactly on the line, half of them each way.
    mask[mask] = shapely.contains_xy(enclosed, *(centres + np.array([1e-6, 2e-6])).T)
    return Region.from_mask(grid, mask, low)
