"""A region on another grid: by fractional occupancy to measure it, or binary to edit it."""

from dataclasses import dataclass

import numpy as np

from caselight.contours.region import Region
from caselight.imaging.geometry import Grid, Index, as_index
from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError

# Headers round positions, so lattices this close (in voxels) are one lattice.
_COINCIDENT = 0.01
_SAMPLES_AT_ONCE = 1 << 20


@dataclass(frozen=True, eq=False)
class Occupancy:
    """The share, from 0 to 1, of each voxel of ``grid`` that a region fills, from ``start`` on."""

    grid: Grid
    start: Index
    fractions: Array

    @property
    def window(self) -> tuple[slice, ...]:
        return tuple(slice(a, a + n) for a, n in zip(self.start, self.fractions.shape, strict=True))

    @property
    def is_empty(self) -> bool:
        return not self.fractions.any()

    @property
    def volume_ml(self) -> float:
        return float(self.fractions.sum(dtype=float)) * self.grid.voxel_ml


def require_same_frame(mask_frame: str, image_frame: str, what: str = "The structure") -> None:
    if mask_frame and image_frame and mask_frame != image_frame:
        raise InputError(
            f"{what} lies in frame of reference {mask_frame}, but the image lies in {image_frame}. "
            "Use the image that it was drawn on, or register the two."
        )


def occupancy(region: Region, grid: Grid) -> Occupancy:
    """How much of each voxel the region fills. What lies outside the grid is dropped."""
    require_same_frame(region.grid.frame_of_reference, grid.frame_of_reference)
    if (same := _on_same_lattice(region, grid)) is not None:
        return Occupancy(grid, same.start, same.mask.astype(np.float32))
    source = region.mask_grid
    target = part_of(grid, grid.window_around(source.corners_mm))
    if target is None:
        return Occupancy(grid, (0, 0, 0), np.zeros((0, 0, 0), np.float32))
    start, part = target
    to_source = source.inverse_affine @ part.affine
    if (order := _matching_axes(to_source, part.shape)) is not None:
        return Occupancy(grid, start, _exact_overlap(region.mask, to_source, order, part.shape))
    fractions = _sampled_overlap(region.mask, to_source, part.shape)
    if _holds(grid, region):
        _spread_remainder(fractions, region.volume_ml / grid.voxel_ml)
    return Occupancy(grid, start, fractions)


def onto_grid(region: Region, grid: Grid) -> Region:
    """The voxels of ``grid`` whose centres lie in the region."""
    if region.is_empty:
        return Region.empty(grid)
    require_same_frame(region.grid.frame_of_reference, grid.frame_of_reference)
    if (same := _on_same_lattice(region, grid)) is not None:
        return same
    source = region.mask_grid
    target = part_of(grid, grid.window_around(source.corners_mm))
    if target is None:
        return Region.empty(grid)
    start, part = target
    mask = _at_centres(region.mask, source.inverse_affine @ part.affine, part.shape)
    return Region.from_mask(grid, mask, start)


def part_of(grid: Grid, window: tuple[slice, ...]) -> tuple[Index, Grid] | None:
    """Where a window begins and its own grid, or None if it holds no voxel."""
    start = as_index([span.start for span in window])
    shape = [span.stop - span.start for span in window]
    return (start, grid.crop(start, shape)) if min(shape) > 0 else None


def adopted(region: Region, grid: Grid) -> Region:
    """The region on ``grid`` if its voxels are all voxels of that grid, and otherwise as it is."""
    same = _on_same_lattice(region, grid) if region.grid.shares_frame(grid) else None
    return same if same is not None and same.voxel_count == region.voxel_count else region


def _lattice_map(source: Grid, target: Grid) -> Array | None:
    exact = target.inverse_affine @ source.affine
    whole = np.round(exact)
    drift = np.abs(exact - whole)[:3] @ (*source.shape, 1)
    is_permutation = np.array_equal(whole[:3, :3] @ whole[:3, :3].T, np.eye(3))
    return whole.astype(int) if is_permutation and drift.max() < 2 * _COINCIDENT else None


def _on_same_lattice(region: Region, grid: Grid) -> Region | None:
    if region.grid == grid:
        # Equal grids can differ in the sign of a zero, and so in their fingerprints.
        return region if region.grid is grid else Region(grid, region.start, region.mask)
    if region.is_empty:
        return Region.empty(grid)
    matrix = _lattice_map(region.mask_grid, grid)
    if matrix is None:
        return None
    steps = matrix[:3, :3]
    mask = region.mask.transpose(np.abs(steps).argmax(1))
    flipped = steps.sum(1) < 0
    start = matrix[:3, 3] - flipped * (np.array(mask.shape) - 1)
    return Region.from_mask(grid, np.flip(mask, tuple(np.flatnonzero(flipped))), start)


def _matching_axes(to_source: Array, shape: Index) -> Array | None:
    """For each target axis, the source axis parallel to it, if every axis has one."""
    reach = np.abs(to_source[:3, :3]) * shape
    order = reach.argmax(0)
    reach[order, range(3)] = 0
    return order if len(set(order)) == 3 and reach.max() < _COINCIDENT else None


def _exact_overlap(mask: Array, to_source: Array, order: Array, shape: Index) -> Array:
    """Parallel voxels overlap by the product of their overlaps along each axis."""
    fractions = mask.transpose(order).astype(np.float32)
    for axis in np.argsort(np.divide(shape, fractions.shape)):
        step, offset = to_source[order[axis], axis], to_source[order[axis], 3]
        centres = (offset + step * np.arange(shape[axis]))[:, None]
        sources = np.arange(fractions.shape[axis])
        high = np.minimum(centres + abs(step) / 2, sources + 0.5)
        low = np.maximum(centres - abs(step) / 2, sources - 0.5)
        weights = (np.maximum(high - low, 0) / abs(step)).astype(np.float32)
        fractions = np.moveaxis(np.tensordot(weights, fractions, (1, axis)), 0, axis)
    return np.ascontiguousarray(np.minimum(fractions, 1))


def _at_centres(mask: Array, to_source: Array, shape: Index) -> Array:
    # The nudge sends every centre that falls exactly between two voxels the same way.
    nudged = to_source[:3, 3] + 1e-6
    if (order := _matching_axes(to_source, shape)) is not None:
        mask = np.pad(mask.transpose(order), 1)
        for axis, source_axis in enumerate(order):
            centres = nudged[source_axis] + to_source[source_axis, axis] * np.arange(shape[axis])
            mask = mask.take(np.floor(centres + 1.5).astype(int), axis, mode="clip")
        return mask
    from scipy.ndimage import affine_transform

    picked: Array = affine_transform(
        mask.view(np.uint8), to_source[:3, :3], nudged, shape, order=0, mode="grid-constant"
    )
    return picked.view(bool)


def _sampled_overlap(mask: Array, to_source: Array, shape: Index) -> Array:
    """Oblique voxels: those that the surface may cross are sampled at evenly spread points."""
    from scipy.ndimage import maximum_filter, minimum_filter

    steps = to_source[:3, :3]
    reach = np.ceil(np.abs(steps).sum(1) / 2).astype(int)
    padded = np.pad(mask, np.transpose([reach, reach]))
    to_padded = to_source.copy()
    to_padded[:3, 3] += reach
    inside = _at_centres(minimum_filter(padded, 2 * reach + 1), to_padded, shape)
    touched = _at_centres(maximum_filter(padded, 2 * reach + 1), to_padded, shape)
    crossed = np.argwhere(touched & ~inside)
    count = int(np.clip(16 * abs(np.linalg.det(steps)), 48, 1 << 16))
    offsets = (_spread_points(count) @ steps.T + 0.5).astype(np.float32)
    fractions = inside.astype(np.float32)
    for voxels in np.array_split(crossed, 1 + len(crossed) * count // _SAMPLES_AT_ONCE):
        centres = (voxels @ steps.T + to_padded[:3, 3]).astype(np.float32)
        picks = [(centres[:, axis, None] + offsets[:, axis]).astype(np.intp) for axis in range(3)]
        flat = np.ravel_multi_index(picks, padded.shape, mode="clip")
        fractions[tuple(voxels.T)] = padded.ravel()[flat].mean(1)
    return fractions


def _spread_points(count: int) -> Array:
    """A low-discrepancy set in the unit cube, mirrored so that its mean is the centre."""
    root = 1.2207440846057596  # of x⁴ = x + 1, the golden ratio's kin in three dimensions
    half = (np.arange(1, count // 2 + 1)[:, None] / root ** np.arange(1, 4)) % 1 - 0.5
    return np.concatenate([half, -half])


def _holds(grid: Grid, region: Region) -> bool:
    corners = grid.to_index(region.mask_grid.corners_mm)
    return bool(((corners >= -0.5) & (corners <= np.array(grid.shape) - 0.5)).all())


def _spread_remainder(fractions: Array, voxels: float) -> None:
    """Give the sampling error to the partly filled voxels, so that the volume is exact."""
    room = fractions * (1 - fractions)
    if total := room.sum(dtype=float):
        fractions += room * np.clip((voxels - fractions.sum(dtype=float)) / total, -1, 1)
