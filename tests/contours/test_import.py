"""Files as other programs write them, and files that are wrong."""

from dataclasses import replace

import numpy as np
import pydicom
import pytest
from pytest import approx

from caselight.contours.exchange import mask_references, read_structures, write_rtstruct, write_seg
from caselight.contours.structure import Structure
from caselight.imaging.geometry import Grid
from caselight.imaging.volume import Volume
from caselight.imaging.volume_files import write_volume
from caselight.runtime.errors import InputError
from tests.contours.shapes import CT, PET, ball, series_on
from tests.imaging.scanner import dataset


@pytest.fixture(scope="module")
def ct(tmp_path_factory):
    return series_on(CT, tmp_path_factory.mktemp("ct"))


def contour(points, kind="CLOSED_PLANAR"):
    return dataset(ContourGeometricType=kind, ContourData=np.round(points, 4).ravel().tolist())


def square(z, half=10.5):
    return contour([(-half, -half, z), (half, -half, z), (half, half, z), (-half, half, z)])


@pytest.fixture
def rtstruct(ct, tmp_path):
    """A file for the CT with these contours in place of its own, by ROI name."""
    series, headers = ct

    def make(change=lambda _: None, **rois):
        path = tmp_path / "rt.dcm"
        drawn = [Structure(name, ball(series.grid, radius_mm=2)) for name in rois]
        write_rtstruct(path, drawn, series.grid, headers)
        file = pydicom.dcmread(path)
        for drawing, contours in zip(file.ROIContourSequence, rois.values(), strict=True):
            drawing.ContourSequence = contours
        change(file)
        file.save_as(path)
        return path

    return make


def read(path, ct, **options):
    return read_structures(path, ct[0].grid, ct[0].uid, **options)


def test_points_open_contours_and_empty_structures_do_not_break_the_rest(rtstruct, ct):
    point, wire = contour([(0, 0, 0)], "POINT"), contour(np.eye(3), "OPEN_NONPLANAR")
    path = rtstruct(
        Iso=[point], Wire=[wire], Nothing=[], GTV=[square(0), point, contour(np.eye(3)[:2])]
    )
    notes = []
    (found,) = read(path, ct, on_note=notes.append)
    assert (found.name, found.region.voxel_count) == ("GTV", 21 * 21)
    assert [note.split("“")[1].split("”")[0] for note in notes] == ["Iso", "Wire", "Nothing", "GTV"]


def test_nested_contours_are_a_hole_with_an_island_and_a_repeated_one_counts_once(rtstruct, ct):
    path = rtstruct(Ring=[square(0), square(0, 5.5), square(0, 1.5), square(3), square(3)])
    assert read(path, ct)[0].region.mask.sum((1, 2)).tolist() == [21**2 - 11**2 + 3**2, 21**2]


def test_contours_through_voxel_centres_keep_their_area(rtstruct, ct):
    assert read(rtstruct(Box=[square(0, 10)]), ct)[0].region.voxel_count == 400


def test_contours_between_the_slices_keep_their_volume(rtstruct, ct):
    path = rtstruct(Box=[square(z) for z in (0.7, 2.7, 4.7, 6.7)])
    assert read(path, ct)[0].region.volume_ml == approx(21 * 21 * 8 / 1000)


def test_unevenly_spaced_contours_reach_halfway_to_their_neighbours(rtstruct):
    path = rtstruct(Box=[square(z) for z in (0, 2, 4, 6, 11, 16, 21)])
    (box,) = read_structures(path, PET, "9.9")
    assert box.region.volume_ml == approx(21 * 21 * (1 + 21 + 2.5) / 1000, rel=0.02)


def test_sagittal_contours_are_filled(rtstruct, ct):
    corners = [(-10.5, -10.5), (10.5, -10.5), (10.5, 10.5), (-10.5, 10.5)]
    path = rtstruct(Box=[contour([(x, *corner) for corner in corners]) for x in range(5)])
    assert read(path, ct)[0].region.mask.shape == (7, 21, 5)


def test_a_ct_s_contours_are_not_coarsened_to_a_pet_that_shares_its_planes(rtstruct, ct):
    pet = Grid((40, 12, 12), (3, 6, 6), (-36, -36, -60))
    path = rtstruct(Node=[square(z, 4.5) for z in (0, 3, 6)])
    assert read_structures(path, pet, "9.9")[0].region.volume_ml == approx(9 * 9 * 9 / 1000)
    (known,) = read_structures(path, pet, "9.9", known_grids={ct[0].uid: ct[0].grid})
    assert (known.region.grid, known.region.voxel_count) == (ct[0].grid, 9 * 9 * 3)


@pytest.mark.parametrize("write", [write_rtstruct, write_seg])
def test_another_frame_is_refused(tmp_path, ct, write):
    series, headers = ct
    path, other = tmp_path / "m.dcm", replace(CT, frame_of_reference="7.7.7")
    write(path, [Structure("GTV", ball(series.grid))], series.grid, headers)
    with pytest.raises(InputError, match=r"m\.dcm.*1\.2\.4.*7\.7\.7"):
        read_structures(path, other, series.uid)
    assert mask_references(path) == (series.uid,)


def test_the_frame_that_rt_utils_invents_gives_way_to_the_series_it_names(rtstruct, ct):
    def as_rt_utils(file):
        file.ManufacturerModelName = "rt-utils"
        file.ReferencedFrameOfReferenceSequence[0].FrameOfReferenceUID = "8.8"
        file.StructureSetROISequence[0].ReferencedFrameOfReferenceUID = "8.8"

    path = rtstruct(as_rt_utils, Box=[square(0)])
    assert read(path, ct)[0].region.voxel_count == 441
    with pytest.raises(InputError, match=r"8\.8"):
        read_structures(path, ct[0].grid, "9.9")


@pytest.mark.parametrize("write", [write_rtstruct, write_seg])
@pytest.mark.parametrize("kept", [0, 0.01, 0.3, 0.6, 0.9, 0.98])
def test_a_file_cut_short_is_refused_by_name(tmp_path, ct, write, kept):
    series, headers = ct
    path = tmp_path / "cut.dcm"
    write(path, [Structure("GTV", ball(series.grid))], series.grid, headers)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match=r"cut\.dcm"):
        read(path, ct)


def test_absurd_coordinates_are_refused(rtstruct, ct):
    with pytest.raises(InputError, match="3000 mm"):
        read(rtstruct(Box=[square(0.5, 1e7)]), ct)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (np.linspace(0, 1, 4096), "whole"),
        (np.arange(4096) - 1000, "whole"),
        (np.arange(4096), "2000"),
    ],
)
def test_an_image_is_not_taken_for_a_label_map(tmp_path, values, cause):
    grid = Grid((16, 16, 16))
    write_volume(Volume(values.astype(np.float32).reshape(grid.shape), grid), tmp_path / "i.nrrd")
    with pytest.raises(InputError, match=cause):
        read_structures(tmp_path / "i.nrrd", grid)
