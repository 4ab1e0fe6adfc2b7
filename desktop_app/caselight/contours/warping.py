"""A region carried through a registration. Reached through ``mapping.onto_grid``."""

import numpy as np
import SimpleITK as sitk

from caselight.contours.mapping import part_of
from caselight.contours.region import Region
from caselight.imaging.geometry import Box, Grid
from caselight.imaging.itk import itk_geometry, to_itk

_SEARCH_STEP_MM = 12.0


def warped(region: Region, grid: Grid, transform: sitk.Transform, near: Box | None) -> Region:
    near = near or _landing_box(region, grid, transform)
    target = part_of(grid, grid.window_around(near.corners_mm, margin=1)) if near else None
    if target is None:
        return Region.empty(grid)
    start, part = target
    image = to_itk(region.mask, region.mask_grid)
    moved = sitk.Resample(
        image, part.shape[::-1], transform, sitk.sitkNearestNeighbor, *itk_geometry(part)
    )
    return Region.from_mask(grid, sitk.GetArrayFromImage(moved), start)


def _landing_box(region: Region, grid: Grid, transform: sitk.Transform) -> Box | None:
    """A deformation has no inverse to hand, so see which points of a coarse lattice land near."""
    strides = np.maximum(_SEARCH_STEP_MM // np.array(grid.spacing_mm), 1)
    coarse = Grid.from_affine(grid.shape // strides + 2, grid.affine * (*strides, 1))
    shifts = sitk.TransformToDisplacementField(
        transform, sitk.sitkVectorFloat64, coarse.shape[::-1], *itk_geometry(coarse)
    )
    points = coarse.to_patient(np.moveaxis(np.indices(coarse.shape), 0, -1))
    cell_mm = float(np.linalg.norm(coarse.spacing_mm))
    landing = Box.around(region.mask_grid.corners_mm, 1.5 * cell_mm)
    found = points[landing.contains(points + sitk.GetArrayFromImage(shifts))]
    return Box.around(found, cell_mm / 2) if len(found) else None
