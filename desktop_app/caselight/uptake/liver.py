"""PERCIST's reference: a sphere 3 cm across in the right lobe of the liver."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from numpy.typing import ArrayLike

from caselight.contours.brush import stroke
from caselight.contours.region import Region
from caselight.contours.structure import Role, Structure
from caselight.imaging.geometry import Grid
from caselight.imaging.volume import Volume
from caselight.uptake.measurements import intensity_in

LIVER_SPHERE_NAME = "Liver^Sphere"
_RADIUS_MM = 15.0
# 14.1 mL, give or take coarse voxels. A whole liver, with its vessels and lesions, is not one.
_SPHERE_ML = (10.0, 19.0)


@dataclass(frozen=True, slots=True)
class LiverReference:
    suv_mean: float
    suv_sd: float


def liver_sphere(grid: Grid, centre_mm: ArrayLike) -> Region:
    """For a structure with the reference role and "liver" in its name, such as the one above."""
    return stroke(grid, centre_mm, centre_mm, _RADIUS_MM)


def is_liver_sphere(structure: Structure) -> bool:
    is_liver = structure.role is Role.REFERENCE and re.search("(?i)liver", structure.name)
    return bool(is_liver) and _SPHERE_ML[0] <= structure.region.volume_ml <= _SPHERE_ML[1]


def liver_reference(structures: Iterable[Structure], pet: Volume) -> LiverReference | None:
    """From the last liver sphere among the structures."""
    for structure in filter(is_liver_sphere, reversed(list(structures))):
        inside = intensity_in(structure.region, pet)
        if inside.volume_ml >= _SPHERE_ML[0]:
            return LiverReference(inside.mean, inside.sd)
    return None
