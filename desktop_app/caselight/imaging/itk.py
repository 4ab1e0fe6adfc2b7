"""Crossing to and from SimpleITK, which orders indices (x, y, z)."""

import numpy as np
import SimpleITK as sitk

from caselight.imaging.geometry import Grid
from caselight.runtime.arrays import Array


def itk_geometry(grid: Grid) -> tuple[list[float], list[float], list[float]]:
    """Origin, spacing and direction, in the order in which SimpleITK's functions take them."""
    direction = np.transpose(grid.axes[::-1]).ravel().tolist()
    return list(grid.origin_mm), list(grid.spacing_mm[::-1]), direction


def to_itk(voxels: Array, grid: Grid) -> sitk.Image:
    image = sitk.GetImageFromArray(voxels.view(np.uint8) if voxels.dtype == bool else voxels)
    origin, spacing, direction = itk_geometry(grid)
    image.SetOrigin(origin)
    image.SetSpacing(spacing)
    image.SetDirection(direction)
    return image


def grid_of(image: sitk.Image, frame_of_reference: str = "") -> Grid:
    """The grid of a three-dimensional image, or of a reader that has read a header."""
    affine = np.eye(4)
    affine[:3, :3] = (np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing())[:, ::-1]
    affine[:3, 3] = image.GetOrigin()
    return Grid.from_affine(image.GetSize()[::-1], affine, frame_of_reference)
