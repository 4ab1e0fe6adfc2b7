"""Tidying a region: its holes, its roughness and its separate parts, which are 26-connected."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from caselight.contours.edits import union
from caselight.contours.filling import nearest_axis
from caselight.contours.region import Region
from caselight.imaging.geometry import Grid, Index, as_index
from caselight.runtime.arrays import Array


def fill_holes(region: Region, plane_normal: ArrayLike | None = None) -> Region:
    """Fill enclosed cavities or, given an LPS normal, what is enclosed within each such slice."""
    if region.is_empty:
        return region
    neighbours = ndimage.generate_binary_structure(3, 1)
    if plane_normal is not None:
        axis = nearest_axis(region.grid, np.asarray(plane_normal, float))
        np.moveaxis(neighbours, axis, 0)[::2] = False
    background, count = ndimage.label(np.pad(~region.mask, 1, constant_values=True), neighbours)
    is_outside = np.zeros(count + 1, bool)
    is_outside[background[:, 0, 0]] = is_outside[background[0]] = True
    return Region(region.grid, region.start, ~is_outside[background[1:-1, 1:-1, 1:-1]])


def smooth(region: Region, sigma_mm: float = 2.0) -> Region:
    """Gaussian smoothing that keeps each part's volume, so that a small node does not melt away."""
    sigmas = sigma_mm / np.array(region.grid.spacing_mm)
    room = np.ceil(2 * sigmas).astype(int)
    smoothed = []
    for part in parts(region):
        start = np.maximum(part.start - room, 0)
        stop = np.minimum(part.start + room + part.mask.shape, region.grid.shape)
        mask = part.within(start, stop - start)
        blurred = ndimage.gaussian_filter(mask.astype(np.float32), sigmas, mode="nearest")
        rank = blurred.size - part.voxel_count
        level = np.partition(blurred, rank, axis=None)[rank]
        smoothed.append(Region.from_mask(region.grid, blurred >= level, start))
    return union(Region.empty(region.grid), *smoothed)


def parts(region: Region) -> list[Region]:
    """Largest first."""
    if region.is_empty:
        return []
    found = (part for _, part in labelled_regions(region.grid, _labels(region), region.start))
    return sorted(found, key=lambda part: -part.voxel_count)


def labelled_regions(grid: Grid, labels: Array, start: Index) -> Iterator[tuple[int, Region]]:
    """Each label that occurs in an array placed at ``start``, with its voxels."""
    for label, window in enumerate(ndimage.find_objects(labels), 1):
        if window:
            corner = as_index(np.add(start, [span.start for span in window]))
            yield label, Region(grid, corner, labels[window] == label)


def largest_part(region: Region) -> Region:
    return next(iter(parts(region)), region)


def remove_part_at(region: Region, point_mm: ArrayLike) -> Region:
    """Without the part under a click, such as the bladder. A miss changes nothing."""
    voxel = region.grid.voxel_at(point_mm)
    if voxel is None or not region.holds(point_mm):
        return region
    labels = _labels(region)
    clicked = labels[tuple(np.subtract(voxel, region.start))]
    return Region.from_mask(region.grid, region.mask & (labels != clicked), region.start)


def _labels(region: Region) -> Array:
    return np.asarray(ndimage.label(region.mask, np.ones((3, 3, 3)))[0])
