"""Structures as surfaces, for the 3-D view."""

import numpy as np

from caselight.contours.mapping import onto_grid
from caselight.contours.region import Region
from caselight.contours.surface import Surface, surface_of
from caselight.imaging.geometry import Grid
from caselight.review.results import Task

MOST_FACES = 60_000
"""A structure with more voxel faces, such as the body or the bones, is meshed on coarser voxels."""


def surface_task(region: Region) -> Task[Surface]:
    return Task("Building surfaces", ("surface", region), lambda _: surface_of(_coarsened(region)))


def _coarsened(region: Region) -> Region:
    padded = np.pad(region.mask, 1)
    faces = np.array([np.count_nonzero(np.diff(padded, axis=axis)) for axis in range(3)])
    if faces.sum() <= MOST_FACES:
        return region
    own = region.mask_grid
    area_mm2 = (faces * 1000 * own.voxel_ml / own.spacing_mm).sum()
    side_mm = np.sqrt(area_mm2 / MOST_FACES)
    strides = np.maximum(side_mm / np.array(own.spacing_mm), 1)
    shape, affine = np.ceil(own.shape / strides), own.affine * (*strides, 1)
    return onto_grid(region, Grid.from_affine(shape, affine, own.frame_of_reference))
