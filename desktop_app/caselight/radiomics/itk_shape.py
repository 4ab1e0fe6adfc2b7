"""The geometry features of the ``itk`` preset, from SimpleITK's label statistics."""

import math

import numpy as np
import SimpleITK as sitk

from caselight.contours.region import Region
from caselight.imaging.itk import to_itk
from caselight.radiomics.diameter import longest_distance
from caselight.radiomics.features import Results
from caselight.radiomics.preparation import Sample
from caselight.runtime.arrays import Array


def itk_shape(sample: Sample) -> Results:
    region = sample.region
    shape = _label_statistics(region)
    sides_mm = np.multiply(region.mask.shape, region.grid.spacing_mm)
    line_starts = np.count_nonzero(region.mask[..., 1:] > region.mask[..., :-1])
    return {
        **_principal_axes(shape, sample.voxel.steps_mm),
        "itk_volume": shape.GetNumberOfPixels(1),
        "itk_bounding_box_volume": sides_mm.prod(),
        "itk_oriented_bounding_box_volume": math.prod(shape.GetOrientedBoundingBoxSize(1)),
        "itk_equivalent_spherical_perimeter": shape.GetEquivalentSphericalPerimeter(1),
        "itk_equivalent_spherical_radius": shape.GetEquivalentSphericalRadius(1),
        # ITK tries every pair of surface voxels, which takes seconds for a large tumour.
        "itk_feret_diameter": longest_distance(sample.voxel.steps_mm.T @ _row_ends(region.mask)),
        "itk_number_of_lines": int(line_starts + np.count_nonzero(region.mask[..., 0])),
        "itk_number_of_pixels_on_border": shape.GetNumberOfPixelsOnBorder(1),
        "itk_perimeter": shape.GetPerimeter(1),
        "itk_perimeter_on_border": shape.GetPerimeterOnBorder(1),
        "itk_perimeter_on_border_ratio": shape.GetPerimeterOnBorderRatio(1),
        "itk_physical_size": shape.GetPhysicalSize(1),
        "itk_region_elongation": sides_mm.max() / sides_mm.min(),
        "itk_roundness": shape.GetRoundness(1),
    }


def _label_statistics(region: Region) -> sitk.LabelShapeStatisticsImageFilter:
    # With a margin wherever the image has one, only the image's own edge counts as border.
    start = np.maximum(np.subtract(region.start, 1), 0)
    size = np.minimum(np.add(region.start, region.mask.shape) + 1, region.grid.shape) - start
    shape = sitk.LabelShapeStatisticsImageFilter()
    shape.ComputeOrientedBoundingBoxOn()
    shape.SetNumberOfWorkUnits(1)
    shape.Execute(to_itk(region.within(start, size), region.grid.crop(start, size)))
    return shape


def _principal_axes(shape: sitk.LabelShapeStatisticsImageFilter, steps_mm: Array) -> Results:
    """As ITK's LabelGeometryImageFilter, which SimpleITK lacks, but in mm where that has voxels."""
    moments, axes = shape.GetPrincipalMoments(1), np.reshape(shape.GetPrincipalAxes(1), (3, 3))
    # That filter counts each voxel as a solid box, where the shape filter takes its centre.
    solid, solid_axes = np.linalg.eigh(axes.T * moments @ axes + steps_mm.T @ steps_mm / 12)
    least, middle, major = solid.tolist()
    x, y, _ = solid_axes[:, 2]
    has_angle = major - middle > 1e-7 * major and math.hypot(x, y) > 1e-7
    return {
        "itk_major_axis_length": 4 * math.sqrt(major),
        "itk_minor_axis_length": 4 * math.sqrt(least),
        "itk_eccentricity": math.sqrt(1 - least / major),
        # ITK leaves rounding noise of either sign in a moment that is zero.
        "itk_elongation": shape.GetElongation(1)
        if moments[1] > 1e-7
        else "The voxels lie on one line.",
        "itk_orientation": round(math.atan2(y, x), 12) % round(math.pi, 12)
        if has_angle
        else "The region has no longest axis with a direction in the axial plane.",
    }


def _row_ends(mask: Array) -> Array:
    z, y = np.nonzero(np.any(mask, axis=2))
    first, last = mask.argmax(2)[z, y], mask.shape[2] - 1 - mask[..., ::-1].argmax(2)[z, y]
    return np.hstack([(z, y, first), (z, y, last)])
