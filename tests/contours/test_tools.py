import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import ndimage
from scipy.spatial.distance import pdist

from caselight.contours.brush import stroke
from caselight.contours.cleanup import fill_holes, largest_part, parts, remove_part_at, smooth
from caselight.contours.diameters import diameters
from caselight.contours.edits import intersect, subtract, union
from caselight.contours.interpolation import interpolate_slices
from caselight.contours.margins import Margins, expand
from caselight.contours.polygon import fill_polygon
from caselight.contours.region import Region
from caselight.contours.surface import surface_of
from caselight.imaging.geometry import Grid
from caselight.runtime.errors import InputError
from tests.contours.shapes import (
    AXIAL,
    CORONAL,
    CT,
    SAGITTAL,
    ball,
    block,
    centres_mm,
    grids,
    seeds,
    speckle,
    turned,
)

PLANES = [(0, AXIAL), (1, CORONAL), (2, SAGITTAL)]
points = st.tuples(*3 * [st.floats(-6, 6)])


def extent_mm(region):
    return tuple(np.multiply(region.mask.shape, region.grid.spacing_mm))


def dice(first, second):
    return 2 * intersect(first, second).voxel_count / (first.voxel_count + second.voxel_count)


@given(grids((24, 24, 24), (0.8, 2)), points, points, st.floats(3.5, 8))
def test_a_sphere_brush_paints_the_capsule(grid, start, end, radius_mm):
    offsets, path = centres_mm(grid) - start, np.subtract(end, start)
    share = np.clip(offsets @ path / max(path @ path, 1e-12), 0, 1)
    distances = np.linalg.norm(offsets - share[..., None] * path, axis=-1)
    differs = stroke(grid, start, end, radius_mm).dense() != (distances <= radius_mm)
    assert distances[differs] == approx(radius_mm, abs=1e-5)


@given(grids(), points, points, st.floats(0.01, 3), st.sampled_from([None, AXIAL, CORONAL]))
def test_a_fast_stroke_with_any_brush_has_no_gap(grid, start, end, radius_mm, normal):
    painted = stroke(grid, start, end, radius_mm, normal)
    assert len(parts(painted)) == 1
    assert painted.dense()[grid.voxel_at(start)]


@pytest.mark.parametrize(("axis", "normal"), PLANES)
@pytest.mark.parametrize("centre", [(0.2, 0.3, 0.4), (0.5, 0.5, 1.5)])
def test_a_disc_is_round_in_mm_and_one_slice_thick(axis, normal, centre):
    disc = stroke(CT, centre, centre, 15, normal)
    assert (disc.mask.shape[axis], disc.start[axis]) == (1, CT.voxel_at(centre)[axis])
    assert 1000 * disc.volume_ml / CT.spacing_mm[axis] == approx(np.pi * 15**2, rel=0.03)


def test_a_disc_on_an_oblique_grid_covers_all_that_the_plane_shows():
    grid = turned((25, 35, 10))
    disc = stroke(grid, (0, 0, 1), (0, 0, 1), 15, AXIAL).dense()
    assert all(disc[grid.voxel_at((x, y, 1))] for x in range(-9, 9) for y in range(-9, 9))
    assert np.abs(centres_mm(grid)[disc][:, 2] - 1).max() < 2


def test_a_stroke_beside_the_image_paints_nothing():
    assert stroke(CT, (500, 0, 0), (600, 0, 0), 5).is_empty


@pytest.mark.parametrize(("axis", "normal"), PLANES)
def test_a_polygon_fills_its_area_in_any_plane(axis, normal):
    triangle = np.insert([(-19.5, -19.5), (22.5, -19.5), (-19.5, 22.5)], 2 - axis, 0, axis=1)
    filled = fill_polygon(CT, triangle + 0.2, normal)
    assert filled.mask.shape[axis] == 1
    assert 1000 * filled.volume_ml / CT.spacing_mm[axis] == approx(42**2 / 2, rel=0.03)


def test_a_freehand_loop_that_overshoots_has_no_hole():
    turn = np.linspace(0, 4.2 * np.pi, 200)
    spiral = np.transpose([np.cos(turn), np.sin(turn), 0 * turn]) * (15 - turn / 4)[:, None]
    filled = fill_polygon(CT, spiral, AXIAL)
    assert subtract(stroke(CT, (0, 0, 0), (0, 0, 0), 13, AXIAL), filled).is_empty


@pytest.mark.parametrize(
    "line", [[(0, 0, 0), (9, 0, 0)], 3 * [(1, 1, 0)], np.eye(3)[[0]] * [[1], [2], [3]]]
)
def test_a_line_encloses_nothing(line):
    assert fill_polygon(CT, line, AXIAL).is_empty


@given(seeds)
def test_holes_are_filled_as_scipy_fills_them(seed):
    region = speckle(Grid((7, 8, 9)), seed)
    mask = region.dense()
    assert np.array_equal(fill_holes(region).dense(), ndimage.binary_fill_holes(mask))
    for axis, normal in PLANES:
        planes = [ndimage.binary_fill_holes(plane) for plane in np.moveaxis(mask, axis, 0)]
        assert np.array_equal(fill_holes(region, normal).dense(), np.stack(planes, axis))


def test_smoothing_removes_spikes_and_keeps_a_small_node():
    tumour, node = ball(CT), ball(CT, (25.2, 25.3, 0.4), 2.5)
    spike = stroke(CT, (0, 0, 0), (0, -22, 0), 0.1)
    smoothed = parts(smooth(union(tumour, spike, node), 2))
    assert dice(smoothed[0], tumour) > 0.96
    assert not smoothed[0].dense()[CT.voxel_at((0, -18, 0))]
    assert smoothed[1].volume_ml == approx(node.volume_ml, rel=0.15)


def test_one_click_removes_the_bladder():
    bladder, node = ball(CT), ball(CT, (25, 25, 0), 4)
    both = union(bladder, node)
    assert remove_part_at(both, (3, 3, 3)) == node
    assert remove_part_at(both, (-30, 30, 0)) == remove_part_at(both, (900, 0, 0)) == both
    assert largest_part(both) == bladder


@pytest.mark.parametrize(("axis", "normal"), PLANES)
def test_every_third_slice_of_a_ball_gives_the_ball(axis, normal):
    truth = ball(Grid((50, 50, 50), (1.5, 1, 1.2), (-30, -25, -37)), radius_mm=18)
    mask = truth.mask.copy()
    skipped = np.arange(mask.shape[axis] - 1) % 3 > 0
    np.moveaxis(mask, axis, 0)[:-1][skipped] = False
    drawn = Region(truth.grid, truth.start, mask)
    filled = interpolate_slices(drawn, normal)
    assert dice(filled, truth) > 0.98
    assert np.array_equal(filled.mask.take(0, axis), mask.take(0, axis))
    assert interpolate_slices(drawn) == filled


def test_outlines_that_do_not_overlap_are_joined_at_their_width():
    ends = [stroke(CT, centre, centre, 4, AXIAL) for centre in ((-10, 0, 0), (10, 0, 12))]
    vessel = interpolate_slices(union(*ends), AXIAL)
    assert vessel.mask.sum((1, 2)).tolist() == 5 * [ends[0].voxel_count]


def test_a_margin_is_the_same_in_mm_on_thick_slices():
    assert extent_mm(expand(block(CT, (10, 32, 32), (1, 1, 1)), 9)) == approx((21, 19, 19))


@settings(max_examples=12)
@given(grids((56, 56, 56), (1, 3)), st.sampled_from([-5, 3, 5, 10]))
def test_a_ball_grows_by_the_margin(grid, margin_mm):
    grown = expand(ball(grid, radius_mm=14), margin_mm)
    radius_mm = (750 * grown.volume_ml / np.pi) ** (1 / 3)
    assert radius_mm == approx(14 + margin_mm, abs=0.45 * max(grid.spacing_mm))


@pytest.mark.parametrize("degrees", [(0, 0, 0), (0, 180, 0), (90, 0, 90)])
def test_margins_follow_the_patients_directions(degrees):
    grid = turned(degrees, (50, 50, 50), (1, 1, 1))
    cube = block(grid, (20, 20, 20), (10, 10, 10))
    box = expand(
        cube, Margins(left_mm=7, posterior_mm=-3, anterior_mm=2, superior_mm=4)
    ).mask_grid.box
    assert box.low_mm == approx((-5, -7, -5))
    assert box.high_mm == approx((12, 2, 9))


def test_a_margin_stops_at_the_image_and_at_its_limit():
    assert expand(block(CT, (0, 0, 0), (1, 1, 1)), 6).mask.shape == (3, 7, 7)
    assert expand(ball(CT), -20).is_empty
    with pytest.raises(InputError, match="100 mm"):
        expand(ball(CT), 500)


@pytest.mark.parametrize(
    "grid",
    [
        CT,
        turned((10, 50, 170)),
        Grid((30,) * 3, axes=tuple(map(tuple, np.eye(3))), origin_mm=(-15,) * 3),
    ],
)
def test_the_surface_faces_outwards_and_holds_the_volume(grid):
    surface = surface_of(ball(grid))
    corners = surface.vertices_mm[surface.triangles]
    assert np.linalg.det(corners).sum() / 6 == approx(4 / 3 * np.pi * 12**3, rel=0.04)


def test_a_single_voxel_has_a_surface():
    assert np.ptp(surface_of(block(CT, (0, 0, 0), (1, 1, 1))).vertices_mm, axis=0).min() > 0.3
    assert not len(surface_of(Region.empty(CT)).triangles)


def test_the_diameters_of_an_ellipsoid():
    inside = ((centres_mm(CT) / (20.5, 10.5, 31.5)) ** 2).sum(-1) <= 1
    found = diameters(Region.from_mask(CT, inside))
    assert found.longest_diameter_mm == approx(63, abs=1.5)
    assert found.axial_diameter_mm == approx(41, abs=1)
    assert found.short_axis_mm == approx(21, abs=1.5)


@given(grids((4, 6, 7)), seeds)
def test_the_longest_diameter_is_that_of_all_pairs_of_faces(grid, seed):
    region = speckle(grid, seed)
    faces = np.argwhere(region.dense())[:, None] + np.concatenate([np.eye(3), -np.eye(3)]) / 2
    longest = pdist(grid.to_patient(faces.reshape(-1, 3))).max()
    assert diameters(region).longest_diameter_mm == approx(longest)


@pytest.mark.parametrize("tool", [fill_holes, smooth, largest_part, interpolate_slices])
def test_tools_leave_an_empty_region_empty(tool):
    assert tool(Region.empty(CT)).is_empty
