"""Regions combined. The result lies on the first region's grid."""

from collections.abc import Callable

import numpy as np

from caselight.contours.mapping import onto_grid, part_of, require_same_frame
from caselight.contours.region import Region
from caselight.imaging.geometry import Box, Grid, as_index
from caselight.imaging.volume import Volume
from caselight.runtime.arrays import Array


def union(first: Region, *others: Region) -> Region:
    regions = [onto_grid(region, first.grid) for region in (first, *others)]
    drawn = [region for region in regions if not region.is_empty]
    if len(drawn) < 2:
        return drawn[0] if drawn else first
    start = np.min([region.start for region in drawn], axis=0)
    stop = np.max([np.add(region.start, region.mask.shape) for region in drawn], axis=0)
    mask = np.zeros(stop - start, bool)
    for region in drawn:
        corner = region.start - start
        mask[tuple(map(slice, corner, corner + region.mask.shape))] |= region.mask
    # The box around tight boxes is tight already.
    return Region(first.grid, as_index(start), mask)


def subtract(first: Region, second: Region) -> Region:
    covered = onto_grid(second, first.grid).within(first.start, first.mask.shape)
    return Region.from_mask(first.grid, first.mask > covered, first.start)


def intersect(first: Region, second: Region) -> Region:
    covered = onto_grid(second, first.grid).within(first.start, first.mask.shape)
    return Region.from_mask(first.grid, first.mask & covered, first.start)


def within_range(
    region: Region,
    volume: Volume,
    low: float,
    high: float,
    point_map: Callable[[Array], Array] | None = None,
) -> Region:
    """The part of a region where the image, on any grid, lies from ``low`` to ``high``.

    ``point_map`` takes the region's points to the image's, where that has another frame.
    """
    if point_map is None:
        require_same_frame(region.grid.frame_of_reference, volume.grid.frame_of_reference)
    if region.is_empty:
        return region
    if point_map is None:
        window = volume.grid.window_around(region.mask_grid.corners_mm)
        values = volume.voxels[window]
        start = [span.start for span in window]
        allowed = Region.from_mask(volume.grid, (values >= low) & (values <= high), start)
        return intersect(region, allowed)
    points = point_map(region.mask_grid.to_patient(np.argwhere(region.mask)))
    voxels = np.floor(volume.grid.to_index(points) + 0.5).astype(int)
    nearest = np.clip(voxels, 0, np.subtract(volume.grid.shape, 1))
    values, mask = volume.voxels[tuple(nearest.T)], region.mask.copy()
    mask[region.mask] = (voxels == nearest).all(1) & (values >= low) & (values <= high)
    return Region.from_mask(region.grid, mask, region.start)


def box_region(grid: Grid, box: Box) -> Region:
    """The voxels whose centres lie in a box."""
    target = part_of(grid, grid.window_around(box.corners_mm))
    if target is None:
        return Region.empty(grid)
    start, part = target
    z, y, x = np.indices(part.shape, sparse=True)
    mask = np.ones(part.shape, bool)
    for row, low, high in zip(part.affine[:3], box.low_mm, box.high_mm, strict=True):
        place = sum((i * step for i, step in zip((z, y, x), row, strict=False) if step), row[3])
        mask &= (place >= low) & (place <= high)
    return Region.from_mask(grid, mask, start)
