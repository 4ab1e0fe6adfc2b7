import numpy as np
import pytest
import SimpleITK as sitk
from pytest import approx

from caselight.contours.exchange import write_rtstruct
from caselight.contours.structure import Structure
from caselight.imaging.loading import slice_headers
from caselight.imaging.volume import Volume
from caselight.imaging.volume_files import write_volume
from tests.contours.shapes import CT, PET, ball, block, series_on
from tests.imaging.scanner import PLAIN_FACTOR, make_pet


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A CT of 40 HU with a 4.8 mL block of 100 HU, contoured, and a PET of SUV 2."""
    folder = tmp_path_factory.mktemp("study")
    voxels = np.where(block(CT, (18, 30, 30), (4, 20, 20)).dense(), 100, 40).astype(np.int16)
    ct, _ = series_on(CT, folder / "ct", voxels)
    series_on(
        PET, folder / "pet", np.full(PET.shape, round(2 / PLAIN_FACTOR), np.int16), make=make_pet
    )
    drawn = [
        Structure("GTVp", block(ct.grid, (18, 30, 30), (4, 20, 20))),
        Structure("PTV", ball(ct.grid, radius_mm=20)),
    ]
    write_rtstruct(folder / "rt.dcm", drawn, ct.grid, slice_headers(ct))
    return folder


def test_measure_gives_hu_on_the_ct_and_suv_on_the_pet(caselight, study):
    mask = "--mask", study / "rt.dcm", "--json"
    gtv, ptv = caselight("measure", study / "ct", *mask).json["structures"]
    assert (gtv["name"], gtv["units"], gtv["mean"], ptv["median"]) == ("GTVp", "HU", 100, 40)
    assert gtv["volume_ml"] == approx(4.8)
    (gtv,) = caselight("measure", study / "pet", *mask, "--structure", "gtvp").json["structures"]
    assert (gtv["units"], gtv["volume_ml"]) == ("SUVbw", approx(4.8, rel=0.02))
    assert [gtv[key] for key in ("min", "mean", "max", "suv_peak")] == approx(4 * [2])
    assert gtv["sul_peak"] == approx(2 * (1.1 * 70 - 128 * (70 / 175) ** 2) / 70)


def test_measure_prints_a_table(caselight, study):
    printed = caselight("measure", study / "pet", "--mask", study / "rt.dcm").out
    assert "SUVpeak" in printed
    assert "PTV" in printed


def test_convert_writes_suv(caselight, study, tmp_path):
    assert caselight("convert", study / "pet", "--out", tmp_path / "pet.nii.gz").status == 0
    image = sitk.ReadImage(tmp_path / "pet.nii.gz")
    assert sitk.GetArrayFromImage(image) == approx(2)
    assert image.GetOrigin() == approx(PET.origin_mm)


def test_a_pet_with_no_suv_is_converted_only_when_its_own_units_are_asked_for(caselight, tmp_path):
    series_on(PET, tmp_path / "pet", make=make_pet, PatientWeight=None)
    words = "convert", tmp_path / "pet", "--out", tmp_path / "pet.nrrd"
    refused = caselight(*words)
    assert (refused.status, (tmp_path / "pet.nrrd").exists()) == (2, False)
    assert "weight" in refused.err
    assert caselight(*words, "--units", "Bq/ml", "--json").json["units"] == "Bq/ml"


def test_a_structure_survives_a_chain_of_formats(caselight, study, tmp_path):
    mask, options = study / "rt.dcm", ["--structure", "GTVp"]
    for name, kind in [
        ("a.dcm", "seg"),
        ("b.nii.gz", None),
        ("c.dcm", "rtstruct"),
        ("d.nrrd", None),
    ]:
        options += ["--out", tmp_path / name, *(["--format", kind] if kind else [])]
        assert caselight("convert", study / "ct", "--mask", mask, *options).status == 0
        mask, options = tmp_path / name, []
    (found,) = caselight("measure", study / "ct", "--mask", mask, "--json").json["structures"]
    assert (found["name"], found["min"], found["volume_ml"]) == ("1", 100, approx(4.8))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("measure ct --mask rt.dcm --structure CTV", "It has “GTVp”, “PTV”"),
        ("measure ct --mask absent.dcm", "absent.dcm does not exist"),
        ("measure ct --mask ct/IM0000", "not an RTSTRUCT"),
        ("convert ct --mask rt.dcm --out rt.dcm --format seg", "one of the files being read"),
        ("convert ct --mask rt.dcm --out ct/IM0003 --format seg", "one of the files being read"),
        ("convert ct --mask rt.dcm --out new.dcm", "--format"),
        ("convert ct --mask rt.dcm --out new.nii.gz", "overlap"),
        ("convert ct --out new.nrrd --format seg", "--mask"),
    ],
)
def test_bad_input_names_the_cause_and_writes_nothing(caselight, study, monkeypatch, words, cause):
    monkeypatch.chdir(study)
    before = {path: path.stat().st_mtime_ns for path in study.rglob("*") if path.is_file()}
    outcome = caselight(*words.split())
    assert (outcome.status, outcome.out) == (2, "")
    assert cause in outcome.err
    assert before == {path: path.stat().st_mtime_ns for path in study.rglob("*") if path.is_file()}


@pytest.mark.parametrize("kind", ["rtstruct", "seg"])
def test_dicom_contours_for_a_nifti_image_say_what_is_needed(caselight, tmp_path, kind):
    image, mask, out = tmp_path / "ct.nii.gz", tmp_path / "mask.nii.gz", tmp_path / "out.dcm"
    for path in (image, mask):
        write_volume(Volume(block(CT, (18, 30, 30), (4, 20, 20)).dense().view("u1"), CT), path)
    result = caselight("convert", image, "--mask", mask, "--out", out, "--format", kind)
    assert result.status and "DICOM folder" in result.err and not out.exists()
