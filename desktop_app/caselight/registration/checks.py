"""Checks of a registration, each beside its tolerance from AAPM TG-132.

Brock et al., Med Phys 2017;44:e43, table III. Distances should be within the largest voxel
dimension, Dice at least 0.8, and no Jacobian negative.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from caselight.contours.region import Region
from caselight.imaging.geometry import Box, Grid
from caselight.imaging.volume import Volume
from caselight.registration.result import Registration
from caselight.registration.transforms import grid_over
from caselight.registration.warping import region_to_fixed
from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError
from caselight.runtime.files import atomic_path

LEAST_DICE = 0.8
TRANSFORM_SUFFIXES = (".h5", ".tfm")


@dataclass(frozen=True)
class Check:
    """``passed`` is None for a figure on which TG-132 sets no tolerance."""

    name: str
    value: float
    unit: str = ""
    tolerance: str = ""
    passed: bool | None = None


@dataclass(frozen=True)
class SurfaceDistances:
    """From each surface to the other, pooled."""

    mean_mm: float
    percentile_95_mm: float
    max_mm: float


def voxel_tolerance_mm(*grids: Grid) -> float:
    """The largest voxel dimension of the registered scans."""
    return max(max(grid.spacing_mm) for grid in grids)


def transform_checks(registration: Registration, tolerance_mm: float) -> list[Check]:
    """Those that need nothing from the user."""
    quality = registration.quality
    return [
        Check("Least Jacobian", quality.min_jacobian, "", "> 0", quality.min_jacobian > 0),
        Check("Greatest Jacobian", quality.max_jacobian),
        _distance("Inverse consistency", quality.inverse_consistency_mm, tolerance_mm),
    ]


def contour_checks(
    registration: Registration, fixed: Region, moving: Region, tolerance_mm: float
) -> list[Check]:
    """For one structure drawn on both scans. One that has really changed will not pass."""
    carried = region_to_fixed(moving, registration, fixed.grid)
    overlap = dice(fixed, carried)
    checks = [Check("Dice", overlap, "", f"≥ {LEAST_DICE}", overlap >= LEAST_DICE)]
    if not (fixed.is_empty or carried.is_empty):
        distances = surface_distances(fixed, carried)
        checks += [
            _distance("Mean surface distance", distances.mean_mm, tolerance_mm),
            Check("Surface distance, 95th percentile", distances.percentile_95_mm, "mm"),
            Check("Hausdorff distance", distances.max_mm, "mm"),
        ]
    return checks


def landmark_checks(
    registration: Registration, fixed_mm: ArrayLike, moving_mm: ArrayLike, tolerance_mm: float
) -> list[Check]:
    errors = landmark_errors_mm(registration, fixed_mm, moving_mm)
    if not len(errors):
        return []
    return [
        _distance("Mean landmark error", float(errors.mean()), tolerance_mm),
        Check("Greatest landmark error", float(errors.max()), "mm"),
    ]


def landmark_errors_mm(
    registration: Registration, fixed_mm: ArrayLike, moving_mm: ArrayLike
) -> Array:
    """For each pair of clicked points, the miss in the moving scan."""
    fixed, moving = (np.reshape(points, (-1, 3)) for points in (fixed_mm, moving_mm))
    if len(fixed) != len(moving):
        raise InputError(f"Landmarks come in pairs, but there are {len(fixed)} and {len(moving)}.")
    return np.asarray(np.linalg.norm(registration.to_moving(fixed) - moving, axis=1))


def round_trip_check(
    forward: Registration, backward: Registration, points_mm: ArrayLike, tolerance_mm: float
) -> Check:
    """Inverse consistency against a second registration, made with the scans' roles swapped."""
    misses = landmark_errors_mm(backward, forward.to_moving(points_mm), points_mm)
    return _distance("Inverse consistency, registered both ways", misses.mean(), tolerance_mm)


def dice(first: Region, second: Region) -> float:
    """Of two regions on one grid. Zero if either is empty."""
    if not first.grid.has_same_voxels(second.grid):
        raise ValueError("Dice needs both regions on one grid.")
    if first.is_empty or second.is_empty:
        return 0.0
    both = np.count_nonzero(first.mask & second.within(first.start, first.mask.shape))
    return float(2 * both / (first.voxel_count + second.voxel_count))


def surface_distances(first: Region, second: Region) -> SurfaceDistances:
    """Between the centres of the outer voxel faces of two regions that are not empty."""
    ours, theirs = _faces_mm(first), _faces_mm(second)
    distances = np.concatenate([KDTree(ours).query(theirs)[0], KDTree(theirs).query(ours)[0]])
    return SurfaceDistances(
        float(distances.mean()), float(np.percentile(distances, 95)), float(distances.max())
    )


def jacobian_map(registration: Registration, box: Box, step_mm: float = 5.0) -> Volume:
    """Moving volume over fixed volume, in the fixed frame. Below 1, tissue has shrunk."""
    grid = grid_over(box, step_mm)
    plane = grid.to_patient(np.moveaxis(np.indices((1, *grid.shape[1:])), 0, -1)[0])
    planes = [
        registration.jacobian(np.add(plane, (0, 0, z * step_mm))) for z in range(grid.shape[0])
    ]
    return Volume(np.array(planes, np.float32), grid, "ratio")


def write_transform(registration: Registration, path: Path) -> None:
    """An ITK transform file, from fixed points to moving points, as 3D Slicer expects it."""
    if path.suffix not in TRANSFORM_SUFFIXES:
        raise InputError(f"{path} must end in {' or '.join(TRANSFORM_SUFFIXES)}.")
    with atomic_path(path) as scratch:
        try:
            sitk.WriteTransform(registration.transform(), str(scratch))
        except RuntimeError as error:
            raise InputError(f"{path} cannot be written.") from error


def _distance(name: str, value_mm: float, tolerance_mm: float) -> Check:
    passed = bool(value_mm <= tolerance_mm)
    return Check(name, float(value_mm), "mm", f"≤ {tolerance_mm:.3g} mm", passed)


def _faces_mm(region: Region) -> Array:
    padded = np.pad(region.mask, 1)
    faces = [np.argwhere(np.diff(padded, axis=a)) + np.eye(3)[a] / 2 - 1 for a in range(3)]
    return region.mask_grid.to_patient(np.concatenate(faces))
