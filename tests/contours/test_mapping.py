from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given, settings
from pytest import approx

from caselight.contours.edits import box_region, intersect, subtract, union, within_range
from caselight.contours.mapping import occupancy, onto_grid
from caselight.contours.region import Region
from caselight.imaging.geometry import Box, Grid
from caselight.imaging.itk import grid_of, to_itk
from caselight.imaging.volume import Volume
from caselight.runtime.errors import InputError
from tests.contours.shapes import CT, PET, ball, block, centres_mm, grids, seeds, speckle, turned


@settings(max_examples=15)
@given(grids((16, 16, 16), (1, 2)), grids((50, 50, 50), (2, 5)))
def test_occupancy_keeps_the_volume_and_the_centroid(source, target):
    region = ball(source, radius_mm=7)
    covered = occupancy(region, target)
    assert covered.volume_ml == approx(region.volume_ml, rel=1e-4)
    assert 0 <= covered.fractions.min() <= covered.fractions.max() <= 1
    points = centres_mm(target.crop(covered.start, covered.fractions.shape)).reshape(-1, 3)
    centroid = np.average(points, axis=0, weights=covered.fractions.ravel())
    assert centroid == approx(region.centroid_mm, abs=0.2)


def test_a_voxel_astride_two_is_shared_by_length():
    source = Grid((1, 1, 1), (2, 2, 2), (0.5, 0, 0))
    covered = occupancy(block(source, (0, 0, 0), (1, 1, 1)), Grid((1, 1, 2), (2, 2, 2)))
    assert covered.fractions.ravel() == approx([0.75, 0.25])


def test_what_lies_off_the_grid_is_dropped():
    half = CT.crop((0, 0, 0), (40, 80, 40))
    region = block(CT, (5, 5, 30), (4, 4, 20))
    assert occupancy(region, half).volume_ml == approx(region.volume_ml / 2)
    far = replace(PET, origin_mm=(900, 0, 0))
    assert occupancy(region, far).is_empty
    assert onto_grid(region, far).is_empty


@settings(max_examples=20)
@given(grids((6, 7, 8)), grids((12, 12, 12)), seeds)
def test_binary_mapping_takes_the_voxel_under_each_centre(source, target, seed):
    target = target.crop((0.013, 0.027, 0.041), target.shape)
    region = speckle(source, seed)
    indices = np.floor(source.to_index(centres_mm(target)) + 1.5).astype(int)
    flat = np.ravel_multi_index(tuple(np.moveaxis(indices, -1, 0)), (8, 9, 10), mode="clip")
    expected = np.pad(region.dense(), 1).ravel()[flat]
    assert np.count_nonzero(onto_grid(region, target).dense() != expected) <= 1


@pytest.mark.parametrize("orientation", ["RAS", "LPI", "PIR", "SLA"])
def test_a_flipped_or_reordered_mask_maps_without_loss(orientation):
    grid = Grid((5, 6, 7), (3.0, 1.5, 1.0))
    region = speckle(grid, 1)
    other = sitk.DICOMOrient(to_itk(region.dense(), grid), orientation)
    assert (
        onto_grid(Region.from_mask(grid_of(other), sitk.GetArrayFromImage(other)), grid) == region
    )


@pytest.mark.parametrize("mapping", [occupancy, onto_grid])
def test_another_frame_of_reference_is_refused_naming_both(mapping):
    region = ball(replace(CT, frame_of_reference="1.2.3"))
    with pytest.raises(InputError, match=r"1\.2\.3.*4\.5\.6"):
        mapping(region, replace(CT, frame_of_reference="4.5.6"))


@given(seeds, seeds)
def test_boolean_edits_agree_with_whole_arrays(first_seed, second_seed):
    grid = Grid((6, 9, 9))
    first = onto_grid(speckle(grid.crop((0, 0, 0), (4, 6, 7)), first_seed), grid)
    second = speckle(grid.crop((2, 3, 1), (4, 6, 8)), second_seed)
    a, b = first.dense(), np.pad(second.dense(), ((2, 0), (3, 0), (1, 0)))
    assert union(first, second) == Region.from_mask(grid, a | b)
    assert subtract(first, second) == Region.from_mask(grid, a & ~b)
    assert intersect(first, second) == Region.from_mask(grid, a & b)


def test_edits_take_empty_regions():
    region, empty = ball(CT), Region.empty(CT)
    assert union(empty, region) == union(region, empty) == subtract(region, empty) == region
    assert subtract(empty, region) == intersect(region, empty) == union(empty, empty) == empty


def test_a_stroke_on_the_ct_is_limited_by_the_pet():
    left = centres_mm(PET)[..., 0] > 0
    pet = Volume(np.where(left, 5, 1).astype(np.float32), PET)
    border_mm = centres_mm(PET)[left][:, 0].min() - 4.7 / 2
    expected = ball(CT).dense() & (centres_mm(CT)[..., 0] > border_mm)
    assert within_range(ball(CT), pet, 4, np.inf) == Region.from_mask(CT, expected)


def test_a_box_follows_the_patient_on_an_oblique_grid():
    grid, box = turned((20, 30, 40)), Box((-10, -5, 0), (10, 15, 12))
    assert box_region(grid, box) == Region.from_mask(grid, box.contains(centres_mm(grid)))
