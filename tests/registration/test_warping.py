import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from caselight.contours.region import Region
from caselight.imaging.geometry import Grid
from caselight.imaging.itk import to_itk
from caselight.imaging.resampling import resample
from caselight.registration.checks import dice
from caselight.registration.result import Registration
from caselight.registration.transforms import Rigid
from caselight.registration.warping import (
    region_to_fixed,
    region_to_moving,
    volume_near,
    volume_to_fixed,
)
from tests.registration.phantom import (
    TUMOUR_MM,
    baseline,
    centred_grid,
    centres_mm,
    distance_mm,
    follow_up,
    to_patient_at_rest,
)

PET = centred_grid((24, 20, 20), (3.27, 4.69, 4.69))
CT = centred_grid((40, 96, 96), (2.0, 0.98, 0.98))
MOVE = Registration(Rigid.about((0, 0, 0), (0.2, -0.1, 0.3), (3.3, -2.1, 1.4)))


def ball(grid, radius_mm, centre_mm=(0.7, -1.1, 0.4)):
    return Region.from_mask(grid, distance_mm(centres_mm(grid), centre_mm) < radius_mm)


def roundness(region):
    shapes = sitk.LabelShapeStatisticsImageFilter()
    shapes.Execute(to_itk(region.dense(), region.grid))
    return shapes.GetRoundness(1)


@pytest.mark.parametrize("source, target", [(PET, CT), (CT, CT), (CT, PET)])
@pytest.mark.parametrize("radius_mm", [9, 22])
def test_a_ball_stays_round_and_keeps_its_volume_under_a_rigid_move(source, target, radius_mm):
    region = ball(source, radius_mm)
    carried = region_to_fixed(region, MOVE, target)
    assert carried.volume_ml == approx(region.volume_ml, abs=target.voxel_ml)
    assert carried.centroid_mm == approx(MOVE.to_fixed(region.centroid_mm), abs=0.7)
    # The small ball is only some 40 PET voxels. Nearest-neighbour warping loses 0.24 on either.
    assert roundness(carried) == approx(roundness(ball(target, radius_mm)), abs=0.5 / radius_mm)


@given(st.integers(0, 1000), st.floats(0.02, 0.9))
def test_the_identity_changes_no_voxel(seed, share):
    region = Region.from_mask(
        PET, np.random.default_rng(seed).random((6, 7, 8)) < share, (0, 3, 12)
    )
    assert region_to_fixed(region, Registration(), PET) == region


def test_a_single_voxel_survives_on_any_grid():
    for source, target, count in ((PET, CT, 37), (CT, PET, 1)):
        region = Region.from_mask(source, np.ones((1, 1, 1), bool), np.array(source.shape) // 2)
        assert region_to_moving(region, MOVE, target).voxel_count == count


def test_what_leaves_the_grid_is_dropped_and_the_rest_is_not_swollen():
    lower_half = CT.crop((0, 0, 0), (20, 96, 96))
    region = ball(CT, 20, (0, 0, 0))
    carried = region_to_fixed(region, Registration(), lower_half)
    assert carried.voxel_count == region.voxel_count // 2
    assert region_to_fixed(region, Registration(Rigid.shift((0, 0, 500))), CT).is_empty
    assert region_to_moving(Region.empty(CT), MOVE, PET) == Region.empty(PET)


def test_a_gtv_is_carried_to_its_true_place_in_both_directions(registered):
    first, second = baseline().grid, follow_up().grid
    at_rest = to_patient_at_rest(centres_mm(second))
    gtv = ball(first, 18, TUMOUR_MM)
    later = Region.from_mask(second, distance_mm(at_rest, TUMOUR_MM) < 18)
    assert dice(region_to_fixed(later, registered, first), gtv) > 0.95
    assert dice(region_to_moving(gtv, registered, second), later) > 0.95


def test_a_warped_image_is_what_simpleitk_makes_of_the_transform(registered):
    grid = Grid((20, 30, 40), (4.0, 4.0, 4.0), (-80.0, -60.0, -40.0))
    ours = volume_to_fixed(follow_up(), registered, grid)
    theirs = resample(follow_up(), grid, registered.transform())
    assert ours.grid == grid
    assert np.abs(ours.voxels - theirs.voxels).mean() < 0.2


@pytest.mark.parametrize("corner", [(30, 60, 60), (31, 61, 62)])
def test_warping_near_a_region_gives_the_voxels_of_warping_everything(registered, corner):
    grid = baseline().grid
    region = Region.from_mask(grid, np.ones((4, 4, 4), bool), corner)
    near = volume_near(follow_up(), registered, grid, region).voxels[region.window]
    whole = volume_to_fixed(follow_up(), registered, grid).voxels[region.window]
    assert near.size == 64 and near == approx(whole, abs=0.01)


def test_a_warped_ct_has_air_around_it(registered):
    beyond = Grid((4, 4, 4), (4.0, 4.0, 4.0), (900.0, 900.0, 900.0))
    assert volume_to_fixed(follow_up(), registered, beyond).voxels.max() < -900
