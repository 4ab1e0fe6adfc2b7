"""Carrying a volume onto another grid."""

import numpy as np
import SimpleITK as sitk

from caselight.imaging.geometry import Grid
from caselight.imaging.itk import itk_geometry, to_itk
from caselight.imaging.volume import Volume, empty_value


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
        return Volume(voxels, grid, volume.units, volume.modality)
    image = to_itk(volume.voxels, volume.grid)
    result = sitk.Resample(
        image,
        [int(size) for size in grid.shape[::-1]],
        sitk.Transform() if transform is None else transform,
        sitk.sitkNearestNeighbor if nearest else sitk.sitkLinear,
        *itk_geometry(grid),
        float(empty_value(volume.units) if outside is None else outside),
        image.GetPixelID() if nearest else sitk.sitkFloat32,
    )
    return Volume(sitk.GetArrayFromImage(result), grid, volume.units, volume.modality)
