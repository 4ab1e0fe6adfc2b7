"""The demo's files, read back as a stranger's would be."""

import shutil
import subprocess
from datetime import datetime
from itertools import pairwise

import numpy as np
import openslide
import pydicom
import pytest
import SimpleITK as sitk
from pytest import approx

from caselight.contours.structure import Role
from caselight.imaging.index import index_paths
from caselight.imaging.loading import load_series
from caselight.imaging.pairing import pair_studies
from caselight.models.fields import TREATMENTS, parse_value
from caselight.review.synthetic.patients import write_anal_patient, write_prostate_patient
from caselight.runtime.errors import CancelledError, InputError
from caselight.runtime.progress import Progress


@pytest.fixture(scope="module")
def anal(tmp_path_factory):
    return write_anal_patient(tmp_path_factory.mktemp("anal"))


@pytest.fixture(scope="module")
def prostate(tmp_path_factory):
    return write_prostate_patient(tmp_path_factory.mktemp("prostate"))


@pytest.fixture(scope="module")
def anal_studies(anal):
    return pair_studies(index_paths([anal.folder]).series)


@pytest.fixture(scope="module")
def prostate_study(prostate):
    (study,) = pair_studies(index_paths([prostate.folder]).series)
    return study


def named(structures, name):
    return next(each for each in structures if each.name == name)


def values_in(volume, region):
    points_mm = region.grid.to_patient(np.argwhere(region.mask) + region.start)
    return volume.voxels[tuple(np.rint(volume.grid.to_index(points_mm)).astype(int).T)]


@pytest.mark.skipif(not shutil.which("dciodvfy"), reason="needs dciodvfy, from dicom3tools")
def test_dciodvfy_finds_no_fault(anal, prostate):
    files = [*anal.folder.rglob("*0001.dcm"), *prostate.folder.rglob("*0150.dcm")]
    assert len(files) == 8
    for file in files:
        said = subprocess.run(["dciodvfy", file], capture_output=True, text=True).stderr
        assert said.split() in (["CTImage"], ["PETImage"])


def test_each_study_pairs_up_and_is_marked_synthetic(anal_studies, prostate_study):
    studies = [*anal_studies, prostate_study]
    assert [study.pet.is_psma for study in studies] == [False, False, False, True]
    assert all(study.ct.synthetic and study.pet.synthetic for study in studies)
    assert not any(study.ct.notes or study.pet.notes for study in studies)
    assert len({study.ct.grid.frame_of_reference for study in studies}) == 4


def test_structures_lie_on_their_own_ct_and_keep_their_lesion(anal, anal_studies):
    for structures, study in zip(anal.structures, anal_studies, strict=True):
        for each in structures:
            assert each.region.grid.has_same_voxels(study.ct.grid)
            assert each.region.grid.frame_of_reference == study.ct.grid.frame_of_reference
    everything = [each for structures in anal.structures for each in structures]
    assert len({each.id for each in everything}) == 9
    assert len({(each.name, each.lesion_id) for each in everything}) == 3


def test_itk_finds_soft_tissue_in_the_contours_and_bone_and_air_elsewhere(prostate):
    (folder,) = prostate.folder.glob("*/CT")
    image = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder)))
    hu = sitk.GetArrayFromImage(image)
    gland = named(prostate.structures[0], "Prostate").region
    assert image.GetOrigin() == approx(gland.grid.origin_mm)
    assert 30 < hu[gland.dense()].mean() < 70
    assert 5 < hu[gland.dense()].std() < 30
    assert np.median(hu[:, :20]) == approx(-1000, abs=5)
    assert (hu > 600).sum() * gland.grid.voxel_ml > 50


def test_the_header_gives_a_normal_liver_suv_by_the_textbook_formula(anal):
    for folder, structures in zip(sorted(anal.folder.glob("*/PET")), anal.structures, strict=True):
        x, y, z = named(structures, "Liver").region.centroid_mm
        slices = map(pydicom.dcmread, folder.iterdir())
        pet = min(slices, key=lambda each: abs(each.ImagePositionPatient[2] - z))
        dose = pet.RadiopharmaceuticalInformationSequence[0]
        injected, scanned = (
            datetime.strptime(time, "%H%M%S")
            for time in (dose.RadiopharmaceuticalStartTime, pet.SeriesTime)
        )
        left_bq = dose.RadionuclideTotalDose * 0.5 ** ((scanned - injected).seconds / 60 / 109.77)
        corner, pixel_mm = pet.ImagePositionPatient[:2], pet.PixelSpacing[0]
        column, row = np.rint(np.subtract((x, y), corner) / pixel_mm).astype(int)
        bq_per_ml = pet.pixel_array[row - 4 : row + 5, column - 4 : column + 5] * pet.RescaleSlope
        assert bq_per_ml.mean() * 1000 * pet.PatientWeight / left_bq == approx(2.4, abs=0.2)


@pytest.mark.parametrize("name", ["GTVp", "GTVn1"])
def test_the_anal_cancer_shrinks_and_cools(anal, anal_studies, name):
    regions = [named(structures, name).region for structures in anal.structures]
    peaks = [
        values_in(load_series(study.pet), region).max()
        for study, region in zip(anal_studies, regions, strict=True)
    ]
    assert peaks[0] > 5
    assert all(later < 0.8 * earlier for earlier, later in pairwise(peaks))
    assert all(0 < b.volume_ml < 0.6 * a.volume_ml for a, b in pairwise(regions))


def test_the_second_scan_falls_within_the_treatment(anal, anal_studies):
    before, during, after = (study.acquired.date() for study in anal_studies)
    (treatment,) = anal.treatments
    assert before < treatment.start < during < treatment.end < after
    assert treatment.kind in TREATMENTS


def test_the_prostate_lesions_outshine_the_liver(prostate, prostate_study):
    (structures,), pet = prostate.structures, load_series(prostate_study.pet)
    liver = values_in(pet, named(structures, "Liver").region).mean()
    lesions = [each for each in structures if each.role.is_lesion]
    assert [each.role for each in lesions] == [Role.PRIMARY, Role.NODE]
    assert all(values_in(pet, each.region).max() > 1.5 * liver for each in lesions)


def test_clinical_values_are_ones_a_user_could_type(anal, prostate, prostate_study):
    for name, text in [*anal.clinical.items(), *prostate.clinical.items()]:
        assert parse_value(name, text) is not None
    (treatment,) = prostate.treatments
    last = max(value for value in prostate.psa_history if value.date < treatment.start)
    assert last.value == float(prostate.clinical["psa"])
    assert last.date < prostate_study.acquired.date() < treatment.start


def test_openslide_reads_pink_tissue_on_glass_at_every_level(prostate):
    paths = sorted(prostate.folder.glob("slides/*"))
    assert len(paths) == 3
    for path in paths:
        with openslide.OpenSlide(path) as slide:
            assert float(slide.properties["openslide.mpp-x"]) == approx(0.5)
            assert "Caselight synthetic" in slide.properties["openslide.comment"]
            assert slide.level_downsamples == (1, 4, 16)
            for level, scale in enumerate((1, 4, 16)):
                strip = slide.read_region((6000, 0), level, (256 // scale, 2560 // scale))
                pixels = np.asarray(strip.convert("RGB"), float)
                assert pixels[0].min() > 235
                red, green, blue = pixels[pixels[..., 1] < 210].mean(0)
                assert red > blue > green + 15


def test_a_second_run_writes_the_same_bytes(prostate, tmp_path):
    again = write_prostate_patient(tmp_path)
    assert again.structures == prostate.structures
    files = [path.relative_to(tmp_path) for path in tmp_path.rglob("*") if path.is_file()]
    assert len(files) == 303
    assert all((tmp_path / f).read_bytes() == (prostate.folder / f).read_bytes() for f in files)


def test_it_can_be_cancelled(tmp_path):
    progress = Progress(on_update=lambda *_: progress.cancelled.set())
    with pytest.raises(CancelledError):
        write_anal_patient(tmp_path, progress)
    assert not list(tmp_path.iterdir())


def test_a_folder_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "taken").touch()
    with pytest.raises(InputError, match="taken cannot be written"):
        write_anal_patient(tmp_path / "taken")
