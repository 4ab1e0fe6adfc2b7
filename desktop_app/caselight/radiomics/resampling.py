"""Interpolation between grids that share their axes, one axis at a time, near the region only."""

import numpy as np

from caselight.contours.region import Region
from caselight.imaging.geometry import Grid
from caselight.imaging.volume import Volume
from caselight.radiomics.settings import RadiomicsSettings
from caselight.runtime.arrays import Array

# A cubic spline's weights fall by a factor of 3.7 a voxel: to 1e-7 here.
_SPLINE_REACH = 12


def resample_region(region: Region, grid: Grid) -> Region:
    """The voxels of ``grid`` that the linearly interpolated mask fills at least half."""
    window = grid.window_around(region.mask_grid.corners_mm, margin=1)
    start = [part.start for part in window]
    target = grid.crop(start, [part.stop - part.start for part in window])
    source, positions = _reach(region.grid, target, 1)
    mask = region.within([part.start for part in source], [p.stop - p.start for p in source])
    # Exact halves are common, and a header's rounding must not decide them.
    return Region.from_mask(grid, _interpolate(mask, positions, 1) >= 0.5 - 1e-4, start)


def resample_window(
    volume: Volume, grid: Grid, start: Array, stop: Array, settings: RadiomicsSettings
) -> Array:
    """The image in a box of the analysis grid, as float32.

    What draws on a voxel with no value has none.
    """
    if settings.spacing_mm is None:
        return _rounded(volume.voxels[tuple(map(slice, start, stop))], settings)
    target = grid.crop(start, stop - start)
    order = 3 if settings.interpolation == "cubic" else 1
    source, positions = _reach(volume.grid, target, _SPLINE_REACH if order == 3 else 1)
    voxels = _rounded(volume.voxels[source], settings)
    missing = ~np.isfinite(voxels)
    resampled = _interpolate(np.where(missing, 0, voxels), positions, order)
    if missing.any():
        resampled[_interpolate(missing, positions, 1) > 1e-6] = np.nan
    return _rounded(resampled, settings)


def _rounded(voxels: Array, settings: RadiomicsSettings) -> Array:
    voxels = voxels.astype(np.float32, copy=False)
    return np.rint(voxels) if settings.round_intensities else voxels


def _reach(grid: Grid, target: Grid, margin: int) -> tuple[tuple[slice, ...], list[Array]]:
    """The window of ``grid`` that the target draws on, and the target's positions within it."""
    window = grid.window_around(target.corners_mm, margin)
    first = grid.to_index(target.origin_mm) - [part.start for part in window]
    steps = np.divide(target.spacing_mm, grid.spacing_mm)
    axes = zip(first, steps, target.shape, strict=True)
    return window, [np.round(start + step * np.arange(size), 9) for start, step, size in axes]


def _interpolate(voxels: Array, positions: list[Array], order: int) -> Array:
    z, y, x = (_weights(*axis, order) for axis in zip(voxels.shape, positions, strict=True))
    # Slices are usually the axis that grows, so they come last.
    planes = y.T @ (voxels.astype(float) @ x)
    return np.asarray(z.T @ planes.reshape(len(z), -1)).reshape(-1, *planes.shape[1:])


def _weights(size: int, positions: Array, order: int) -> Array:
    """Each voxel's weight at each position. Beyond the edge the nearest value continues."""
    if order == 1:
        distances = np.abs(np.arange(size)[:, None] - positions.clip(0, size - 1))
        return np.asarray(np.maximum(1 - distances, 0))
    from scipy.ndimage import map_coordinates

    return np.array(
        [map_coordinates(one, [positions], order=order, mode="nearest") for one in np.eye(size)]
    )
