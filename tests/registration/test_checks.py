import numpy as np
import pytest
import SimpleITK as sitk
from pytest import approx

from caselight.contours.region import Region
from caselight.imaging.geometry import Box, Grid
from caselight.imaging.itk import itk_geometry
from caselight.registration import checks
from caselight.registration.register import register
from caselight.registration.result import Quality, Registration
from caselight.registration.transforms import Rigid
from caselight.runtime.errors import InputError
from tests.registration.phantom import baseline, follow_up, true_pairs

GRID = Grid((30, 40, 40), (3.0, 1.0, 1.0))
SHIFT = Registration(Rigid.shift((0, 0, 6)))


def block(start, shape=(10, 20, 20)):
    return Region.from_mask(GRID, np.ones(shape, bool), start)


def by_name(rows):
    return {row.name: row for row in rows}


def test_dice_and_surface_distance_of_two_blocks_6_mm_apart():
    first, second = block((5, 5, 5)), block((7, 5, 5))
    assert checks.dice(first, second) == approx(0.8)
    assert checks.surface_distances(first, second).max_mm == approx(6)
    assert checks.surface_distances(first, first).mean_mm == 0


def test_contours_are_compared_after_the_registration():
    fixed, moving = block((5, 5, 5)), block((7, 5, 5))
    right = by_name(checks.contour_checks(SHIFT, fixed, moving, 3))
    assert right["Dice"].value == 1 and right["Mean surface distance"].passed
    wrong = by_name(checks.contour_checks(Registration(Rigid.shift((0, 0, -9))), fixed, moving, 3))
    assert wrong["Dice"].value == approx(0.5)
    assert wrong["Dice"].passed is False and wrong["Mean surface distance"].passed is False
    assert checks.contour_checks(SHIFT, fixed, Region.empty(GRID), 3)[0].passed is False


def test_landmarks_are_held_to_the_largest_voxel_dimension():
    tolerance = checks.voxel_tolerance_mm(GRID, Grid((4, 4, 4), (2.0, 2.0, 2.0)))
    fixed = [(0, 0, 0), (10, 0, 0)]
    mean, greatest = checks.landmark_checks(SHIFT, fixed, [(3, 4, 6), (10, 0, 6)], tolerance)
    assert (mean.value, mean.tolerance, mean.passed, greatest.value) == (2.5, "≤ 3 mm", True, 5)
    assert checks.landmark_checks(SHIFT, fixed, fixed, tolerance)[0].passed is False
    assert checks.landmark_checks(SHIFT, [], [], tolerance) == []
    with pytest.raises(InputError, match="pairs"):
        checks.landmark_errors_mm(SHIFT, fixed, fixed[:1])


def test_a_fold_is_outside_tolerance(registered):
    assert False not in [check.passed for check in checks.transform_checks(registered, 3)]
    folded = Registration(quality=Quality(min_jacobian=-0.1))
    assert by_name(checks.transform_checks(folded, 3))["Least Jacobian"].passed is False


def test_registering_the_other_way_comes_back_to_the_start(registered):
    points = true_pairs()[0]
    backward = register(follow_up(), baseline())
    assert checks.round_trip_check(registered, backward, points, 3).value < 0.4
    assert checks.round_trip_check(SHIFT, SHIFT, points, 3).value == approx(12)


def test_the_jacobian_map_is_itks(registered):
    ours = checks.jacobian_map(registered, Box((-40, -30, -20), (40, 30, 20)), 2.0)
    size, geometry = ours.grid.shape[::-1], itk_geometry(ours.grid)
    field = sitk.TransformToDisplacementField(
        registered.transform(), sitk.sitkVectorFloat64, size, *geometry
    )
    theirs = sitk.GetArrayFromImage(sitk.DisplacementFieldJacobianDeterminant(field))
    assert np.ptp(theirs) > 0.02
    assert np.abs(ours.voxels - theirs)[1:-1, 1:-1, 1:-1].max() < 0.002
