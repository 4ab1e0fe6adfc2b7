import math
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from caselight.contours.edits import union
from caselight.contours.region import Region
from caselight.imaging.geometry import Box, Grid
from caselight.imaging.volume import Units, Volume
from caselight.runtime.errors import InputError
from caselight.uptake.burden import burden_of
from caselight.uptake.measurements import QUANTITIES, intensity_in, quantities_of, uptake_in
from caselight.uptake.threshold import Threshold, find_lesions, grow_lesion
from tests.contours.shapes import CT, PET, ball, block, centres_mm, turned

FINE = Grid((50, 60, 90), (2.0, 2.0, 2.0), (-60.0, -60.0, -50.0))
AT_41 = Threshold(0.41, relative=True)


def pet_of(values, grid=FINE):
    return Volume(np.broadcast_to(values, grid.shape).astype(np.float32), grid, Units.SUV)


def blob(centre_mm, height, sigma_mm=8):
    return height * np.exp(-((centres_mm(FINE) - centre_mm) ** 2).sum(-1) / (2 * sigma_mm**2))


def test_the_quantities_of_a_lesion_with_known_values():
    values = np.ones(FINE.shape)
    values[10:20, 10:20, 10:20] = 3
    values[10:20, 10:20, 10:15] = 4
    values[10:20, 10:20, 10:12] = 10
    found = uptake_in(block(FINE, (10, 10, 10), (10, 10, 10)), pet_of(values))
    assert (found.volume_ml, found.suv_max, found.suv_mean) == approx((8, 10, 4.7))
    assert (found.metabolic_volume_ml, found.total_lesion_glycolysis) == approx((1.6, 16))
    assert (found.psma_volume_ml, found.total_psma) == approx((4, 1.6 * 10 + 2.4 * 4))
    assert math.isnan(found.sul_peak)


def test_the_peak_of_a_gaussian_is_its_mean_over_one_millilitre():
    radii = (np.arange(1000) + 0.5) * 6.2035 / 1000
    expected = np.average(10 * np.exp(-(radii**2) / 128), weights=radii**2)
    found = uptake_in(ball(FINE), replace(pet_of(blob((0, 0, 0), 10)), lean_mass_factor=0.75))
    assert (found.suv_peak, found.sul_peak) == approx((expected, 0.75 * expected), rel=0.01)
    assert found.hottest_mm == (0, 0, 0)


def test_the_peak_need_not_hold_the_hottest_voxel():
    values = 5 * ball(FINE).dense().astype(float)
    values[FINE.voxel_at((30, 0, 0))] = 20
    found = uptake_in(ball(FINE, radius_mm=35), pet_of(values))
    assert (found.suv_max, found.suv_peak) == approx((20, 5))


def test_the_peak_at_the_edge_of_the_image_is_not_diluted():
    assert uptake_in(block(PET, (0, 0, 0), (1, 1, 1)), pet_of(3, PET)).suv_peak == approx(3)


@pytest.mark.parametrize("grid", [PET, turned((15, 25, 35), (30, 30, 30), (4.1, 4.7, 4.7))])
def test_a_small_ct_structure_is_measured_on_the_pet_without_bias(grid):
    slope = np.array([0.1, 0.05, -0.08])
    pet = pet_of(10 + centres_mm(grid) @ slope, grid)
    for centre in np.random.default_rng(0).uniform(-10, 10, (8, 3)):
        node = ball(CT, centre, 5)
        found = uptake_in(node, pet)
        assert found.volume_ml == approx(node.volume_ml, rel=1e-4)
        assert found.suv_mean == approx(10 + slope @ node.centroid_mm, abs=0.03)


def test_a_sliver_of_bladder_is_not_the_maximum():
    grid = Grid((1, 1, 10), (10, 10, 10))
    pet = pet_of([5, 6, 7, 8, 7, 6, 5, 40, 40, 40], grid)
    drawn = block(Grid((1, 1, 100), (10, 10, 1), (-4.5, 0, 0)), (0, 0, 0), (1, 1, 71))
    assert uptake_in(drawn, pet).suv_max == 8
    assert uptake_in(drawn, pet).suv_mean == approx((44 + 4) / 7.1)


def test_intensity_agrees_with_numpy():
    voxels = np.random.default_rng(0).integers(-1000, 1000, CT.shape).astype(np.int16)
    values, found = voxels[ball(CT).dense()], intensity_in(ball(CT), Volume(voxels, CT, "HU"))
    expected = [each(values) for each in (np.min, np.mean, np.median, np.max, np.std)]
    assert [found.min, found.mean, found.median, found.max, found.sd] == approx(expected)


def test_every_quantity_is_measured_and_an_empty_region_has_no_suv():
    ct, pet = Volume(np.zeros(CT.shape, np.int16), CT, Units.HU), pet_of(5, PET)
    assert quantities_of(ball(CT), ct, pet).keys() == QUANTITIES.keys()
    empty = quantities_of(Region.empty(CT), ct, pet)
    assert empty["volume_ml"] == empty["total_psma"] == 0
    assert math.isnan(empty["suv_max"])
    assert "suv_max" not in quantities_of(ball(CT), ct)


def test_uptake_needs_suv():
    counts = Volume(np.ones(PET.shape, np.float32), PET, Units.BQ_PER_ML)
    with pytest.raises(InputError, match="Bq/ml"):
        uptake_in(ball(PET), counts)
    with pytest.raises(InputError, match="Bq/ml"):
        grow_lesion(counts, (0, 0, 0), Threshold(4))


@pytest.mark.parametrize("click", [(0, 0, 0), (8, 4, 0), (-14, 0, 4)])
def test_a_click_anywhere_finds_the_lesion_s_own_maximum(click):
    lesion = blob((0, 0, 0), 10)
    pet = pet_of(lesion + blob((80, 0, 0), 50))
    assert grow_lesion(pet, click, AT_41) == Region.from_mask(FINE, lesion >= 4.1)
    assert grow_lesion(pet, click, Threshold(4)) == Region.from_mask(FINE, lesion >= 4)


def test_a_click_on_the_cooler_lobe_takes_the_whole_lesion():
    pet = pet_of(blob((0, 0, 0), 8) + blob((26, 0, 0), 10))
    assert grow_lesion(pet, (0, 0, 0), AT_41) == grow_lesion(pet, (26, 0, 0), AT_41)


def test_a_faint_node_on_a_vessel_does_not_lead_to_what_lies_at_its_far_end():
    grid = Grid((9, 9, 60), (4, 4, 4))
    values = np.zeros(grid.shape)
    values[4, 4, 5:] = np.linspace(1, 3, 55)
    values[3:6, 3:6, 2:5], values[4, 4, 3], values[2:7, 2:7, 55:] = 1, 1.2, 4
    grown = grow_lesion(pet_of(values, grid), (12, 16, 16), AT_41)
    assert grown.holds((12, 16, 16)) and grown.mask_grid.box.high_mm[0] < 50


def test_a_node_beside_the_bladder_is_cut_at_the_valley():
    grown = grow_lesion(
        pet_of(blob((0, 0, 0), 8, 6) + blob((30, 0, 0), 60)), (2, 0, 0), Threshold(0.3, True)
    )
    assert grown.dense()[FINE.voxel_at((0, 0, 0))]
    assert grown.mask_grid.box.high_mm[0] < 16


@pytest.mark.parametrize("inside", [Box((-30, -30, -30), (12, 30, 30)), ball(CT, (-4, 0, 0), 16)])
def test_a_box_or_a_structure_keeps_the_neighbour_out(inside):
    pet = pet_of(blob((0, 0, 0), 8) + blob((30, 0, 0), 30))
    assert grow_lesion(pet, (0, 0, 0), Threshold(4)).mask_grid.box.high_mm[0] > 40
    assert grow_lesion(pet, (0, 0, 0), Threshold(4), inside).mask_grid.box.high_mm[0] <= 13
    assert grow_lesion(pet, (30, 0, 0), Threshold(4), inside).is_empty


def test_a_lesion_grows_through_corners_to_any_length():
    values = np.zeros(FINE.shape)
    values[range(50), range(50), range(50)] = 5
    assert grow_lesion(pet_of(values), FINE.origin_mm, AT_41).voxel_count == 50


def test_a_click_on_nothing_grows_nothing():
    assert grow_lesion(pet_of(0), (0, 0, 0), AT_41).is_empty
    assert grow_lesion(pet_of(1), (0, 0, 0), Threshold(4)).is_empty
    assert grow_lesion(pet_of(9), (900, 0, 0), Threshold(4)).is_empty
    with pytest.raises(InputError, match="100%"):
        Threshold(41, relative=True)


def test_all_lesions_come_hottest_first_without_the_specks():
    pet = pet_of(blob((0, 0, 0), 8) + blob((60, 0, 0), 20, 4) + blob((0, 40, 0), 5, 1))
    assert [round(each.centroid_mm[0]) for each in find_lesions(pet, 4, 0.1)] == [60, 0]
    assert len(find_lesions(pet, 4)) == 3
    assert find_lesions(pet, 40) == []


def test_whole_body_volume_counts_an_overlap_once():
    lesions = [ball(FINE, (0, 0, 0)), ball(FINE, (10, 0, 0)), ball(FINE, (30, 40, 0), 5)]
    found = burden_of([*lesions, Region.empty(FINE)], pet_of(5))
    whole_ml = union(*lesions).volume_ml
    assert (found.lesion_count, found.dmax_mm) == (3, approx(50))
    assert [found.volume_ml, found.psma_volume_ml, found.metabolic_volume_ml] == approx(
        3 * [whole_ml]
    )
    assert found.total_lesion_glycolysis == approx(5 * whole_ml)
    assert math.isnan(burden_of(lesions[:1]).dmax_mm)
    assert burden_of([], pet_of(5)).psma_volume_ml == 0
