import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from skimage.measure import points_in_poly

from caselight.contours.region import Region
from caselight.imaging.geometry import Grid, as_vector
from caselight.imaging.volume import Volume
from caselight.rendering.outlines import outline
from caselight.rendering.planes import Orientation, plane_through, raster_over
from caselight.rendering.projection import Turntable
from caselight.rendering.reslicing import reslice

SLOPE = np.array([0.7, -1.3, 0.4])


def random_grid(random, is_oblique):
    axes = np.eye(3)[random.permutation(3)] * random.choice([-1, 1], (3, 1))
    if is_oblique:
        axes = axes @ Rotation.from_rotvec(random.uniform(-0.3, 0.3, 3)).as_matrix()
    spacing, origin = as_vector(random.uniform(0.6, 4, 3)), as_vector(random.uniform(-300, 300, 3))
    return Grid((14, 17, 20), spacing, origin, tuple(map(as_vector, axes)))


def centres(grid):
    return grid.to_patient(np.moveaxis(np.indices(grid.shape), 0, -1))


@given(st.integers(0, 10**6), st.booleans(), st.booleans(), st.sampled_from(Orientation))
def test_each_pixel_shows_the_value_at_its_place(seed, is_oblique, is_mapped, orientation):
    random = np.random.default_rng(seed)
    shown, source = random_grid(random, False), random_grid(random, is_oblique)
    source = source.crop(source.to_index(shown.centre_mm) - 8, source.shape)
    shift = np.array([1.0, -2.0, 0.5]) * is_mapped
    plane = plane_through(shown, orientation, shown.centre_mm)
    raster = raster_over(plane, shown.corners_mm, shown, finest_mm=1)
    voxels = (centres(source) @ SLOPE).astype(np.float32)
    sheet = reslice(
        voxels, source, plane, raster, np.nan, (lambda p: p + shift) if is_mapped else None
    )
    flat = np.stack(np.meshgrid(raster.centres(0), raster.centres(1)), -1)
    points = plane.to_patient(flat) + shift
    beyond = (np.abs(source.to_index(points) * 2 - np.array(source.shape) + 1) - source.shape).max(
        -1
    )
    assert (beyond < -1).any()
    assert sheet[beyond < -1] == pytest.approx(points[beyond < -1] @ SLOPE, abs=0.02)
    assert np.isnan(sheet[beyond > 0.01]).all()


@given(st.integers(0, 10**6), st.booleans(), st.sampled_from(Orientation))
def test_an_outline_passes_through_the_faces_of_its_voxels(seed, is_oblique, orientation):
    grid = random_grid(np.random.default_rng(seed), is_oblique)
    region = Region.from_mask(grid, np.ones((3, 4, 5)), start=(4, 5, 6))
    plane = plane_through(grid, orientation, region.centroid_mm)
    (line,) = outline(region, plane)
    corners = plane.flatten(region.mask_grid.corners_mm)
    assert [*line.min(0), *line.max(0)] == pytest.approx(
        [*corners.min(0), *corners.max(0)], abs=1e-3
    )
    assert not outline(region, plane_through(grid, orientation, grid.origin_mm))


@given(st.integers(0, 10**6), st.booleans(), st.sampled_from(Orientation))
def test_an_outline_encloses_just_the_regions_voxels_on_that_slice(seed, is_oblique, orientation):
    random = np.random.default_rng(seed)
    grid = random_grid(random, is_oblique)
    mask = random.random(grid.shape) < 0.4
    plane = plane_through(grid, orientation, grid.to_patient(random.integers(0, 14, 3)))
    on_slice = np.abs(plane.height_of(centres(grid))) < 0.01
    flat = plane.flatten(centres(grid)[on_slice])
    lines = outline(Region.from_mask(grid, mask), plane)
    assert (sum(points_in_poly(flat, line) for line in lines) % 2 == mask[on_slice]).all()


@given(st.integers(0, 10**6), st.sampled_from(range(0, 360, 10)))
def test_a_click_on_a_spot_in_the_mip_finds_it(seed, degrees):
    random = np.random.default_rng(seed)
    grid = random_grid(random, False)
    grid = Grid((30, 30, 30), (3, 3, 3), grid.origin_mm, grid.axes)
    spot = grid.to_patient(random.integers(9, 21, 3))
    voxels = np.exp(-((centres(grid) - spot) ** 2).sum(-1) / 30).astype(np.float32)
    turntable = Turntable.of(Volume(voxels, grid))
    picture, raster = turntable.project(degrees), turntable.raster
    row, column = np.unravel_index(picture.argmax(), picture.shape)
    click = raster.centres(0)[column], raster.centres(1)[row]
    assert click == pytest.approx(turntable.flatten(degrees, spot), abs=3)
    assert turntable.hottest_on_ray(degrees, *click) == pytest.approx(spot, abs=1e-3)
