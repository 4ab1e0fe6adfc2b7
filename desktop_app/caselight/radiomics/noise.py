"""How far each feature moves when the contour does: the yardstick for a change between scans."""

import math
from collections.abc import Iterator, Mapping
from itertools import product

import numpy as np
from scipy.ndimage import gaussian_filter

from caselight.contours.mapping import onto_grid
from caselight.contours.region import Region
from caselight.imaging.volume import Volume
from caselight.radiomics.extraction import extract
from caselight.radiomics.settings import RadiomicsSettings
from caselight.runtime.arrays import Array
from caselight.runtime.progress import SILENT, Progress

CONTOUR_ERROR_MM = 1.0
_VARIANTS = 8
# Voxel faces add up to this many times the area of the smooth surface that they follow.
_STAIRCASE = 1.5


def contour_noise(
    volume: Volume,
    region: Region,
    settings: RadiomicsSettings,
    progress: Progress = SILENT,
    error_mm: float = CONTOUR_ERROR_MM,
) -> Mapping[str, float]:
    """Each feature's largest absolute change over the contours of ``perturbed``; NaN if unknown."""
    region = onto_grid(region, volume.grid)
    share = 1 / (_VARIANTS + 1)
    drawn = extract(volume, region, settings, progress.part(0, share)).values
    if all(map(math.isnan, drawn.values())):
        return drawn
    values = np.array(list(drawn.values()))
    largest = np.full(len(values), math.nan)
    for done, other in enumerate(perturbed(region, error_mm), 1):
        moved = extract(volume, other, settings, progress.part(done * share, (done + 1) * share))
        largest = np.fmax(largest, np.abs(values - list(moved.values.values())))
    return dict(zip(drawn, largest.tolist(), strict=True))


def perturbed(region: Region, error_mm: float) -> Iterator[Region]:
    """The region shifted both ways along each axis, then grown, then shrunk.

    A move of part of a voxel changes that share of the voxels that a whole one would. Those in
    hollows are added first and those on bumps removed first, so the outline gets no rougher.
    """
    wanted = error_mm / np.array(region.grid.spacing_mm)
    steps = np.ceil(wanted - 1e-6).clip(1).astype(int)
    start = region.start - steps
    mask = region.within(start, region.mask.shape + 2 * steps)
    depth = gaussian_filter(mask.astype(np.float32), 1.0, mode="constant")
    outer, inner = np.zeros_like(depth), np.zeros_like(depth)
    for axis, sign in product(range(3), (1, -1)):
        share = wanted[axis] / steps[axis]
        moved = np.roll(mask, sign * steps[axis], axis)
        gained, lost = share * (moved & ~mask), share * (mask & ~moved)
        yield _flipped(region, start, mask, _best(gained, depth), _best(lost, -depth))
        outer += gained
        inner += lost
    yield _flipped(region, start, mask, _best(outer / _STAIRCASE, depth))
    yield _flipped(region, start, mask, _best(inner / _STAIRCASE, -depth))


def _flipped(region: Region, start: Array, mask: Array, *positions: Array) -> Region:
    changed = mask.copy()
    changed.flat[np.concatenate(positions)] ^= True
    return Region.from_mask(region.grid, changed, start)


def _best(shares: Array, scores: Array) -> Array:
    """As many of the voxels with a share as the shares add up to, and at least one."""
    positions = np.flatnonzero(shares)
    order = np.argsort(-(shares.flat[positions] + scores.flat[positions]), kind="stable")
    return positions[order[: max(1, round(float(shares.sum())))]]
