import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.spatial.transform import Rotation

from caselight.imaging.loading import find_series, load_image, load_series, slice_headers
from caselight.runtime.errors import InputError
from tests.imaging.scanner import make_slices, ramp, save

LEFT, POSTERIOR, HEAD = np.eye(3)
POSITIONS = {
    "head first supine": (LEFT, POSTERIOR),
    "feet first supine": (-LEFT, POSTERIOR),
    "head first prone": (-LEFT, -POSTERIOR),
    "feet first prone": (LEFT, -POSTERIOR),
    "decubitus": (POSTERIOR, -LEFT),
    "coronal": (LEFT, -HEAD),
    "sagittal": (POSTERIOR, -HEAD),
}


def pixel_centres(positions, across, down, rows=6, columns=8):
    """DICOM's own equation (PS3.3 C.7.6.2.1.1), with 1.5 mm between rows."""
    row, column = np.mgrid[:rows, :columns][..., None]
    return np.array([corner + 1.0 * column * across + 1.5 * row * down for corner in positions])


def depth_series(folder, depths_mm):
    """Each slice's value is ten times its z."""
    voxels = np.rint(10 * np.array(depths_mm)).astype(np.int16)[:, None, None].repeat(2, 2)
    save(make_slices(voxels, positions=[(0, 0, z) for z in depths_mm]), folder)
    series = find_series(folder)
    volume = load_series(series)
    z_mm = volume.grid.to_patient([(z, 0, 0) for z in range(volume.grid.shape[0])])[:, 2]
    return series, z_mm, volume.voxels[:, 0, 0]


@pytest.mark.parametrize("position", POSITIONS)
def test_the_marked_corner_is_left_anterior_and_superior(tmp_path, position):
    across, down = POSITIONS[position]
    corners = [2 * z * np.cross(across, down) for z in (2, 0, 3, 1)]
    towards_mark = pixel_centres(corners, across, down) @ (1, -1, 1)
    voxels = (towards_mark == towards_mark.max()).astype(np.int16)
    save(make_slices(voxels, positions=corners, orientation=(*across, *down)), tmp_path)
    volume = load_image(tmp_path)
    (mark,) = volume.grid.to_patient(np.argwhere(volume.voxels))
    assert np.sign(mark - volume.grid.centre_mm).tolist() == [1, -1, 1]


@given(
    angles=st.tuples(*[st.floats(-180, 180)] * 3),
    tilt=st.floats(-0.5, 0.5),
    order=st.permutations(range(4)),
)
def test_every_pixel_of_an_oblique_tilted_stack_is_where_its_header_says(
    tmp_path_factory, angles, tilt, order
):
    across, down, normal = Rotation.from_euler("xyz", angles, degrees=True).as_matrix()
    corners = [(10, -20, 30) + 3 * z * (normal + tilt * down) for z in order]
    slices = make_slices(positions=corners, orientation=(*across, *down))
    volume = load_image(save(slices, tmp_path_factory.mktemp("oblique")))
    indices = volume.grid.to_index(pixel_centres(corners, across, down))
    assert indices == approx(np.rint(indices), abs=0.07)
    assert np.array_equal(volume.voxels[tuple(np.rint(indices).astype(int).T)].T, ramp())


def test_a_missing_slice_is_named_and_not_closed_up(tmp_path):
    series, z_mm, values = depth_series(tmp_path, [0, 2, 4, 8, 10])
    assert z_mm == approx([0, 2, 4, 6, 8, 10])
    assert values.tolist() == [0, 20, 40, 60, 80, 100]
    (note,) = series.notes
    assert "missing at 6.0 mm" in note
    assert [float(each.ImagePositionPatient[2]) for each in slice_headers(series)][2:4] == [4, 8]


def test_a_long_gap_is_left_as_air(tmp_path):
    series, _, values = depth_series(tmp_path, [0, 2, 4, 14, 16])
    assert values.tolist() == [0, 20, 40, -1000, -1000, -1000, -1000, 140, 160]
    assert "4 slices are missing between z = 4.0 and 14.0 mm" in series.notes[0]


@pytest.mark.parametrize(
    "depths_mm", [[0, 1, 2, 3, 8, 13, 18, 23], [0, 3, 6, 9, 14, 19, 24, 29], [0, 2, 4.6, 6.6, 9]]
)
def test_uneven_slices_keep_their_positions(tmp_path, depths_mm):
    series, z_mm, values = depth_series(tmp_path, depths_mm)
    assert (z_mm[0], z_mm[-1]) == approx((0, depths_mm[-1]))
    assert values == approx(10 * z_mm, abs=0.51)
    (note,) = series.notes
    assert "unevenly spaced" in note


def test_rounded_positions_are_still_even(tmp_path):
    series, z_mm, _ = depth_series(tmp_path, np.round(1.25 * np.arange(12), 1))
    assert (len(z_mm), series.notes) == (12, ())


@given(st.sets(st.integers(1, 18), max_size=8))
def test_slices_that_remain_are_untouched_whichever_are_lost(tmp_path_factory, lost):
    kept = [2.5 * z for z in range(20) if z not in lost]
    series, z_mm, values = depth_series(tmp_path_factory.mktemp("gaps"), kept)
    assert z_mm == approx(2.5 * np.arange(20))
    assert values[np.isin(z_mm, kept)].tolist() == [10 * z for z in kept]
    assert bool(series.notes) == bool(lost)


@pytest.mark.parametrize(
    ("positions", "cause"),
    [
        ([(0, 0, 0), (9, 0, 2), (0, 0, 4), (0, 0, 6)], "along one line"),
        ([(0, 0, 0), (0, 0, 1), (0, 0, 2), (0, 0, 9000)], "scattered"),
    ],
)
def test_slices_that_make_no_stack_are_refused(tmp_path, positions, cause):
    with pytest.raises(InputError, match=cause):
        load_image(save(make_slices(positions=positions), tmp_path))
