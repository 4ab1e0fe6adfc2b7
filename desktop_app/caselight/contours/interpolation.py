"""The slices between drawn ones, by blending their signed distances."""

from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from caselight.contours.filling import nearest_axis
from caselight.contours.region import Region
from caselight.runtime.arrays import Array


def interpolate_slices(region: Region, plane_normal: ArrayLike | None = None) -> Region:
    """Fill the empty slices with this LPS normal. Drawn slices stay as they are.

    With no normal, the slices are those of the direction that is emptiest.
    """
    if region.is_empty:
        return region
    drawn = [region.mask.any(tuple({0, 1, 2} - {axis})) for axis in range(3)]
    if plane_normal is None:
        axis = int(np.argmin([flags.mean() for flags in drawn]))
    else:
        axis = nearest_axis(region.grid, np.asarray(plane_normal, float))
    mask = region.mask.copy()
    stack, pixel_mm = np.moveaxis(mask, axis, 0), np.delete(region.grid.spacing_mm, axis)
    for below, above in pairwise(np.flatnonzero(drawn[axis]).tolist()):
        if above - below > 1:
            stack[below + 1 : above] = _between(stack[below], stack[above], above - below, pixel_mm)
    return Region(region.grid, region.start, mask)


def _between(first: Array, last: Array, steps: int, pixel_mm: Array) -> Array:
    travel = _travel(first, last)
    room = int(np.abs(travel).max()) + 2
    start, end = (_signed_distance(np.pad(plane, room), pixel_mm) for plane in (first, last))
    planes = []
    for share in np.arange(1, steps) / steps:
        blend = (1 - share) * ndimage.shift(start, share * travel, order=1, mode="nearest")
        blend += share * ndimage.shift(end, (share - 1) * travel, order=1, mode="nearest")
        planes.append(blend[room:-room, room:-room] >= min(0, blend.max()))
    return np.array(planes)


def _travel(first: Array, last: Array) -> Array:
    """A single outline slides to the next, so a slanting vessel keeps its width.

    Several outlines share no one movement, and blend where they lie.
    """
    if any(ndimage.label(plane, np.ones((3, 3)))[1] > 1 for plane in (first, last)):
        return np.zeros(2)
    return np.asarray(np.argwhere(last).mean(0) - np.argwhere(first).mean(0))


def _signed_distance(plane: Array, pixel_mm: Array) -> Array:
    """Positive inside, and measured to the pixels' edges."""
    inward = ndimage.distance_transform_edt(plane, pixel_mm)
    outward = ndimage.distance_transform_edt(~plane, pixel_mm)
    return np.asarray(np.where(plane, 1, -1) * (inward + outward - pixel_mm.min() / 2))
