"""Images and regions carried through a registration, in either direction.

Warping changes volume and SUV, so what is measured on these must be labelled as warped.
"""

from collections.abc import Callable

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from caselight.contours.region import Region
from caselight.imaging.geometry import Box, Grid
from caselight.imaging.itk import itk_geometry
from caselight.imaging.resampling import resample
from caselight.imaging.volume import Volume
from caselight.registration.intensities import AIR_HU, IntensityScale, Kind
from caselight.registration.result import Registration
from caselight.registration.transforms import grid_over
from caselight.runtime.arrays import Array

_SAMPLES_PER_CELL = 6
_MOST_FIELD_POINTS = 3_000_000
_PROBES = 2000


def volume_to_fixed(volume: Volume, registration: Registration, grid: Grid) -> Volume:
    """An image of the moving frame on a grid of the fixed frame, interpolated linearly."""
    return _warped(volume, registration, grid, inverse=False)


def volume_to_moving(volume: Volume, registration: Registration, grid: Grid) -> Volume:
    """An image of the fixed frame on a grid of the moving frame, interpolated linearly."""
    return _warped(volume, registration, grid, inverse=True)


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


def _warped(volume: Volume, registration: Registration, grid: Grid, inverse: bool) -> Volume:
    # A CT from a file with no units must still be surrounded by air, not by water.
    outside = AIR_HU if IntensityScale.of(volume).kind == Kind.CT else None
    return resample(volume, grid, _tabulated(registration, grid, inverse), outside)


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
    transform = _tabulated(registration, part, inverse)
    depth = resample(_depth(region, grid), part, transform, outside=0).voxels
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


def _tabulated(registration: Registration, grid: Grid, inverse: bool) -> sitk.Transform:
    """The map over a grid as a displacement field.

    ITK cannot invert a B-spline, and resamples several times faster through a field.
    """
    if not registration.spline:
        return registration.transform().GetInverse() if inverse else registration.transform()
    mapping = registration.to_fixed if inverse else registration.to_moving
    return _displacement_field(
        mapping, grid.box, registration.spline.spacing_mm / _SAMPLES_PER_CELL
    )


def _displacement_field(
    mapping: Callable[[Array], Array], box: Box, step_mm: float
) -> sitk.Transform:
    widest_mm = float(np.prod(np.subtract(box.high_mm, box.low_mm)) / _MOST_FIELD_POINTS) ** (1 / 3)
    lattice = grid_over(box, max(step_mm, widest_mm))
    shape = lattice.shape
    shifts = np.empty((*shape, 3))
    for planes in np.array_split(np.arange(shape[0]), min(shape[0], 1 + shifts.size // 90_000)):
        indices = np.meshgrid(planes, *map(np.arange, shape[1:]), indexing="ij")
        points = lattice.to_patient(np.stack(indices, -1))
        shifts[planes] = mapping(points) - points
    field = sitk.GetImageFromArray(shifts, isVector=True)
    origin, spacing, _ = itk_geometry(lattice)
    field.SetOrigin(origin)
    field.SetSpacing(spacing)
    return sitk.DisplacementFieldTransform(field)
