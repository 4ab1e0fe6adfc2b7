"""Images and regions carried through a registration, in either direction.

Warping changes volume and SUV, so what is measured on these must be labelled as warped.
"""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from caselight.contours.mapping import part_of
from caselight.contours.region import Region
from caselight.imaging.geometry import Box, Grid
from caselight.imaging.resampling import carried_by, resample
from caselight.imaging.volume import Volume
from caselight.registration.intensities import AIR_HU, IntensityScale, Kind
from caselight.registration.result import Registration
from caselight.runtime.arrays import Array

_SAMPLES_PER_CELL = 6
_PROBES = 2000
# What a measurement sees beyond its region: a 1 mL sphere, and a cubic spline's reach past that.
_NEAR_MM, _NEAR_VOXELS = 12, 13


def volume_to_fixed(volume: Volume, registration: Registration, grid: Grid) -> Volume:
    """An image of the moving frame on a grid of the fixed frame, interpolated linearly."""
    # A CT from a file with no units must still be surrounded by air, not by water.
    outside = AIR_HU if IntensityScale.of(volume).kind == Kind.CT else None
    return _resampled(volume, registration, grid, inverse=False, outside=outside)


def as_stored(warped: Volume, source: Volume) -> Volume:
    """For a file: whole numbers again where the scanner gave them, at a third of the size."""
    if source.voxels.dtype.kind == "f":
        return warped
    whole = np.empty(warped.grid.shape, source.voxels.dtype)
    return replace(warped, voxels=np.rint(warped.voxels, out=whole, casting="unsafe"))


def volume_near(volume: Volume, registration: Registration, grid: Grid, region: Region) -> Volume:
    """As ``volume_to_fixed``, but true only around a region of the fixed frame, and zero beyond.

    The grid stays whole, because radiomics centres its own grid on it.
    """
    # Pages of zeros that are never touched take no memory.
    voxels = np.zeros(grid.shape, np.float32)
    if not region.is_empty:
        near = Box.around(region.mask_grid.corners_mm, _NEAR_MM)
        window = grid.window_around(near.corners_mm, _NEAR_VOXELS)
        if registration.spline:
            from caselight.registration.deforming import lattice_strides

            # On the whole grid's lattice, so that a voxel's value does not depend on the region.
            strides = lattice_strides(grid, registration.spline.spacing_mm / _SAMPLES_PER_CELL)
            spans = zip(window, strides.tolist(), strict=True)
            window = tuple(slice(span.start - span.start % n, span.stop) for span, n in spans)
        if part := part_of(grid, window):
            voxels[window] = volume_to_fixed(volume, registration, part[1]).voxels
    return replace(volume, voxels=voxels, grid=grid)


def region_to_fixed(region: Region, registration: Registration, grid: Grid) -> Region:
    """A region of the moving frame on a grid of the fixed frame."""
    if region.is_empty:
        return Region.empty(grid)
    landed = registration.to_fixed(_probes(region))
    growth = float(np.mean(1 / np.maximum(registration.jacobian(landed), 0.01)))
    return _carried(region, registration, grid, growth, inverse=False)


def region_to_moving(region: Region, registration: Registration, grid: Grid) -> Region:
    """A region of the fixed frame on a grid of the moving frame."""
    if region.is_empty:
        return Region.empty(grid)
    growth = float(np.mean(registration.jacobian(_probes(region))))
    return _carried(region, registration, grid, growth, inverse=True)


def _carried(
    region: Region, registration: Registration, grid: Grid, growth: float, inverse: bool
) -> Region:
    """The voxels deepest inside the smooth surface, as many as make up the carried volume.

    Nearest-neighbour warping would copy a PET voxel's corners onto the CT grid, and a fixed
    threshold would shrink small lesions. Both would change the roundness that a model reads.
    """
    carry = registration.to_moving if inverse else registration.to_fixed
    source = region.mask_grid
    frame = np.meshgrid(*(np.linspace(-1, n, 2 + n // 12 + 3) for n in source.shape))
    reach = grid.to_index(carry(source.to_patient(np.stack(frame, -1)))).reshape(-1, 3)
    start, stop = np.floor(reach.min(0)).astype(int), np.ceil(reach.max(0)).astype(int) + 1
    if (stop <= 0).any() or (start >= grid.shape).any():
        return Region.empty(grid)
    part = grid.crop(start, stop - start)
    depth = _resampled(_depth(region, grid), registration, part, inverse, outside=0).voxels
    inside = depth[depth > 0]
    count = min(max(round(region.volume_ml * growth / grid.voxel_ml), 1), len(inside))
    if not count:
        return Region.empty(grid)
    level = np.partition(inside, -count)[-count]
    mask = depth > level
    ties = np.flatnonzero(depth == level)
    wanted = count - np.count_nonzero(mask)
    mask.flat[ties[np.linspace(0, len(ties) - 1, wanted).astype(int)]] = True
    return Region.from_mask(grid, mask, start)


def _depth(region: Region, target: Grid) -> Volume:
    """A smooth image that is above one half at the region's voxel centres, and at no others."""
    steps = region.grid.inverse_affine[:3, :3] @ target.affine[:3, :3]
    coarser = np.sqrt(np.maximum((steps**2).sum(1) - 1, 0) / 12)
    margin = 2 + np.ceil(3 * coarser).astype(int)
    mask = np.pad(region.mask, np.transpose([margin, margin]))
    depth = ndimage.gaussian_filter(mask, 0.8, output=np.float32, radius=1)
    depth = np.where(mask, np.maximum(depth, 0.51), np.minimum(depth, 0.49))
    # A coarser target averages what falls inside each of its voxels.
    depth = ndimage.gaussian_filter(depth, coarser, mode="constant")
    return Volume(depth, region.grid.crop(region.start - margin, mask.shape))


def _probes(region: Region) -> Array:
    inside = np.flatnonzero(region.mask)
    chosen = inside[np.linspace(0, len(inside) - 1, min(len(inside), _PROBES)).astype(int)]
    return region.mask_grid.to_patient(np.transpose(np.unravel_index(chosen, region.mask.shape)))


def _resampled(
    volume: Volume, registration: Registration, grid: Grid, inverse: bool, outside: float | None
) -> Volume:
    if not registration.spline:
        rigid = registration.transform()
        return resample(volume, grid, rigid.GetInverse() if inverse else rigid, outside)
    # ITK cannot invert a B-spline, and is several times slower through a displacement field.
    from caselight.registration.deforming import Deformation

    mapping = registration.to_fixed if inverse else registration.to_moving
    step_mm = registration.spline.spacing_mm / _SAMPLES_PER_CELL
    return carried_by(Deformation(mapping, volume.grid, grid, step_mm), volume, grid, outside)
