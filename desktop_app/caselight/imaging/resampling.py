"""Carrying a volume onto another grid."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import SimpleITK as sitk

from caselight.imaging.geometry import Grid
from caselight.imaging.itk import itk_geometry, to_itk
from caselight.imaging.volume import Volume, empty_value
from caselight.runtime.arrays import Array


def resample(
    volume: Volume,
    grid: Grid,
    transform: sitk.Transform | None = None,
    outside: float | None = None,
    *,
    nearest: bool = False,
) -> Volume:
    """Linear, to float32. ``transform`` maps the grid's points to the volume's points.

    ``nearest`` is for labels, and keeps their type.
    """
    if transform is None and grid.has_same_voxels(volume.grid):
        voxels = volume.voxels if nearest else volume.voxels.astype(np.float32, copy=False)
        return replace(volume, voxels=voxels, grid=grid)

    def carry(voxels: Array, beyond: float) -> Array:
        image = to_itk(voxels, volume.grid)
        result = sitk.Resample(
            image,
            [int(size) for size in grid.shape[::-1]],
            sitk.Transform() if transform is None else transform,
            sitk.sitkNearestNeighbor if nearest else sitk.sitkLinear,
            *itk_geometry(grid),
            float(beyond),
            image.GetPixelID() if nearest else sitk.sitkFloat32,
        )
        return np.asarray(sitk.GetArrayFromImage(result))

    return carried_by(carry, volume, grid, outside)


def carried_by(
    carry: Callable[[Array, float], Array], volume: Volume, grid: Grid, outside: float | None
) -> Volume:
    """``carry`` interpolates an array onto the grid, with the value given beyond its edge.

    A voxel comes out NaN only where most of what it is drawn from is NaN.
    """
    outside = empty_value(volume.units) if outside is None else outside
    if volume.filled is volume.voxels:
        return replace(volume, voxels=carry(volume.voxels, outside), grid=grid)
    known = carry(np.isfinite(volume.voxels).astype(np.float32), 1)
    known[known < 0.5] = np.nan
    return replace(volume, voxels=carry(np.nan_to_num(volume.voxels), outside) / known, grid=grid)
