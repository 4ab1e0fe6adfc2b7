"""Export then import, in Caselight and in other programs."""

import shutil
import subprocess

import highdicom
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from hypothesis import given, settings
from pytest import approx

from caselight.contours.edits import subtract, union
from caselight.contours.exchange import read_structures, write_label_map, write_rtstruct, write_seg
from caselight.contours.mapping import onto_grid
from caselight.contours.outlines import fill_even_odd, trace_outlines
from caselight.contours.region import Region
from caselight.contours.structure import Role, Structure
from caselight.imaging.geometry import Grid
from caselight.imaging.loading import find_series, slice_headers
from caselight.runtime.errors import InputError
from tests.contours.shapes import CT, PET, ball, block, grids, seeds, series_on, slices_on, speckle
from tests.imaging.scanner import make_enhanced, save

SMALL = Grid((5, 13, 11), (3.0, 1.5, 1.0), (-7.0, 12.0, 100.0))
DICOM_WRITERS = pytest.mark.parametrize("write", [write_rtstruct, write_seg])


def write_layers(path, structures, grid, _):
    return write_label_map(path, structures, grid)


def two_structures(grid, seed=3):
    colour = tuple(np.random.default_rng(seed).integers(0, 256, 3).tolist())
    return [
        Structure("Tumeur ü 腫瘍", speckle(grid, seed), Role.METASTASIS, colour),
        Structure("GTVp", speckle(grid, seed + 1), Role.OTHER, (0, 0, 255)),
    ]


def essentials(structures):
    return [(each.name, each.role, each.colour, each.region) for each in structures]


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


@pytest.mark.parametrize(
    ("write", "name"),
    [(write_rtstruct, "rt.dcm"), (write_seg, "s.dcm"), (write_layers, "l.seg.nrrd")],
)
@settings(max_examples=20)
@given(grids((6, 9, 11), (0.4, 5)), seeds)
def test_export_then_import_returns_the_same(tmp_path_factory, write, name, grid, seed):
    folder = tmp_path_factory.mktemp("trip")
    series, headers = series_on(grid, folder / "ct")
    drawn = two_structures(series.grid, seed)
    assert write(folder / name, drawn, series.grid, headers) == []
    assert essentials(read_structures(folder / name, series.grid, series.uid)) == essentials(drawn)


@pytest.mark.parametrize("name", ["l.nii.gz", "l.nrrd", "l.mha"])
@settings(max_examples=8)
@given(grids((6, 9, 11)).filter(lambda grid: grid.is_orthogonal), seeds)
def test_a_label_map_returns_the_same_voxels_under_its_integers(tmp_path_factory, name, grid, seed):
    path = tmp_path_factory.mktemp("trip") / name
    last = block(grid, (0, 0, 0), (2, 2, 2))
    first = union(subtract(speckle(grid, seed), last), block(grid, (5, 5, 5), (1, 1, 1)))
    write_label_map(path, [Structure("Node", first), Structure("300", last)], grid)
    found = [(each.name, each.region) for each in read_structures(path, grid)]
    assert found == [("1", first), ("300", last)]


def test_a_plain_label_map_refuses_to_lose_an_overlap(tmp_path):
    drawn = [Structure("GTV", ball(CT, radius_mm=5)), Structure("PTV", ball(CT))]
    with pytest.raises(InputError, match="“GTV” and “PTV” overlap"):
        write_label_map(tmp_path / "l.nii.gz", drawn, CT)
    assert not list(tmp_path.iterdir())


@given(seeds)
def test_outlines_fill_the_same_whether_a_reader_adds_or_subtracts_them(seed):
    random = np.random.default_rng(seed)
    mask = random.random((20, 20)) < random.uniform(0.3, 0.9)
    outlines = trace_outlines(mask)
    each = fill_even_odd(outlines, range(len(outlines)), (len(outlines), 20, 20))
    assert np.array_equal(each.sum(0), mask)


@DICOM_WRITERS
def test_a_multi_frame_image_is_referred_to_by_frame(tmp_path, write):
    enhanced = make_enhanced(slices_on(SMALL), pydicom.uid.EnhancedCTImageStorage)
    series = find_series(save([enhanced], tmp_path / "ct"))
    dotted = union(*(block(series.grid, (z, 2, 2), (1, 3, 3)) for z in (0, 2, 4)))
    write(tmp_path / "m.dcm", [Structure("A", dotted)], series.grid, slice_headers(series))
    assert read_structures(tmp_path / "m.dcm", series.grid, series.uid)[0].region == dotted
    elements = pydicom.dcmread(tmp_path / "m.dcm").iterall()
    assert [each.value for each in elements if each.keyword == "ReferencedFrameNumber"] == [1, 3, 5]


@pytest.mark.filterwarnings("ignore:.*(length|Invalid value)")
@DICOM_WRITERS
def test_exports_pass_dciodvfy_even_from_a_badly_anonymised_image(tmp_path, write):
    series, headers = series_on(
        SMALL,
        tmp_path / "ct",
        SpecificCharacterSet="ISO_IR 100",
        PatientName="Müller^Jörg",
        StudyID="longer than sixteen",
        PatientBirthDate="00000000",
        PatientSex="unknown",
        FrameOfReferenceUID=None,
        ClinicalTrialSponsorName="Sponsor",
    )
    odd = [
        Structure("a\\b" + 40 * "é", speckle(series.grid, 9)),
        Structure("", Region.empty(series.grid)),
    ]
    write(tmp_path / "m.dcm", two_structures(series.grid) + odd, series.grid, headers)
    assert pydicom.dcmread(tmp_path / "m.dcm").PatientName == "Müller^Jörg"
    checked = subprocess.run([program("dciodvfy"), tmp_path / "m.dcm"], capture_output=True)
    assert [line for line in checked.stderr.splitlines() if b"Error" in line] == []
    assert b"RTStructureSet" in checked.stderr or b"Segmentation" in checked.stderr


@pytest.mark.parametrize("options", [[], ["--xor-contours"]])
def test_plastimatch_reads_the_same_mask(tmp_path, options):
    series, headers = series_on(SMALL, tmp_path / "ct")
    regions = {f"s{seed}": speckle(series.grid, seed) for seed in range(8)}
    drawn = [Structure(name, region) for name, region in regions.items()]
    write_rtstruct(tmp_path / "rt.dcm", drawn, series.grid, headers)
    arguments = ["--input", "rt.dcm", "--referenced-ct", "ct", "--output-prefix", "out", *options]
    subprocess.run([program("plastimatch"), "convert", *arguments], cwd=tmp_path, check=True)
    for name, region in regions.items():
        read = sitk.GetArrayFromImage(sitk.ReadImage(tmp_path / "out" / f"{name}.mha"))
        assert np.array_equal(read > 0, region.dense()), name


def test_highdicom_reads_the_same_segments(tmp_path):
    series, headers = series_on(Grid((5, 12, 14)), tmp_path / "ct")
    drawn = two_structures(series.grid)
    write_seg(tmp_path / "s.dcm", drawn, series.grid, headers)
    read = highdicom.seg.segread(tmp_path / "s.dcm").get_pixels_by_source_instance(
        [header.SOPInstanceUID for header in headers],
        ignore_spatial_locations=True,
        assert_missing_frames_are_empty=True,
    )
    assert np.array_equal(read, np.stack([each.region.dense() for each in drawn], -1))


@pytest.mark.parametrize("kind", ["BINARY", "FRACTIONAL", "LABELMAP"])
def test_highdicom_s_segmentations_are_read(tmp_path, kind):
    blanks = dict.fromkeys(["PatientBirthDate", "PatientSex", "AccessionNumber", "StudyID"], "")
    series, headers = series_on(SMALL, tmp_path / "ct", StudyDate="", StudyTime="", **blanks)
    region = speckle(series.grid, 5)
    tissue = pydicom.sr.coding.Code("85756007", "SCT", "Tissue")
    pixels = np.where(region.dense(), 0.8, 0.2) if kind == "FRACTIONAL" else region.dense()
    description = highdicom.seg.SegmentDescription(1, "Liver", tissue, tissue, "MANUAL")
    highdicom.seg.Segmentation(
        headers, pixels, kind, [description], "1.9", 1, "1.9.1", 1, "m", "m", "1", "1"
    ).save_as(tmp_path / "s.dcm")
    (read,) = read_structures(tmp_path / "s.dcm", series.grid)
    assert (read.name, read.role, read.region) == ("Liver", Role.REFERENCE, region)


@DICOM_WRITERS
@pytest.mark.parametrize("image", [PET, Grid((120, 80, 80), origin_mm=CT.origin_mm)])
def test_a_mask_keeps_its_volume_when_its_own_image_is_not_given(tmp_path, write, image):
    series, headers = series_on(CT, tmp_path / "ct")
    two_nodes = union(*(ball(series.grid, (3.2, 1.3, z), 7) for z in (-20.5, 20.5)))
    write(tmp_path / "m.dcm", [Structure("Nodes", two_nodes)], series.grid, headers)
    (read,) = read_structures(tmp_path / "m.dcm", image, "9.9")
    assert read.region.volume_ml == approx(two_nodes.volume_ml, rel=0.02)
    assert onto_grid(read.region, series.grid) == two_nodes


@DICOM_WRITERS
def test_an_export_says_what_the_image_cannot_hold(tmp_path, write):
    series, headers = series_on(SMALL, tmp_path / "ct")
    away = Structure("Away", ball(CT))
    (note,) = write(tmp_path / "m.dcm", [*two_structures(series.grid), away], series.grid, headers)
    assert "“Away”" in note
    with pytest.raises(InputError, match="nothing to export"):
        write(tmp_path / "n.dcm", [away], series.grid, headers)
