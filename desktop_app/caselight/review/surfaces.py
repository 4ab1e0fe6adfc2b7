"""Structures as surfaces, for the 3-D view."""

import numpy as np

from caselight.contours.mapping import onto_grid
from caselight.contours.region import Region
from caselight.contours.surface import Surface, surface_of
from caselight.imaging.geometry import Grid
from caselight.review.results import Task

MOST_VOXELS = 400_000
"""A larger structure, such as the body, is meshed on coarser voxels."""


def surface_task(region: Region) -> Task[Surface]:
    return Task("Building surfaces", ("surface", region), lambda _: surface_of(_coarsened(region)))


def _coarsened(region: Region) -> Region:
    if region.voxel_count <= MOST_VOXELS:
        return region
    own = region.mask_grid
    side_mm = (1000 * region.volume_ml / MOST_VOXELS) ** (1 / 3)
    strides = np.maximum(side_mm / np.array(own.spacing_mm), 1)
    shape, affine = np.ceil(own.shape / strides), own.affine * (*strides, 1)
    return onto_grid(region, Grid.from_affine(shape, affine, own.frame_of_reference))
