"""Public scans and reference objects, against the values that come with them."""

import csv
import json

import numpy as np
import pytest
import SimpleITK as sitk
from pytest import approx

from caselight.imaging.index import index_paths
from caselight.imaging.loading import find_series, load_image, load_series
from caselight.imaging.pairing import pair_studies
from caselight.imaging.suv import suv_details
from tests.imaging.scanner import make_pet, ramp, save

DROS = ["0_0", "1_0", "2_0", "2_1", "2_3", "2_4", "3_0", "3_1", "3_2", "3_3", "4_0", "4_1", "5_0"]
VENDOR_FACTORS = {
    "PHILIPS_BQML": 7.463747e-4,
    "PHILIPS_CNTS_AND_SUV": 7.28e-4,
    "SIEMENS": 4.274832e-4,
    "GE_MEDICAL_AND_BQML": 5.367388e-4,
    "BQML_AC_DT_lessThan_S_DT_SIEMENS": 4.069157e-4,
    "CPS_AND_BQML_AC_DT_-_S_DT": 2.650331e-4,
}
PHILIPS_TAGS = {"SUVScaleFactor": 0x70531000, "ActivityConcentrationScaleFactor": 0x70531009}


@pytest.fixture
def odd(shared):
    return shared("data/petct/odd-dicom/odd.tar.xz")


@pytest.mark.parametrize("name", DROS)
def test_suv_reference_objects(shared, name):
    folder = shared("data/petct/suv-dro/dro.tar.xz") / f"DRO_{name}"
    pet, mask = load_image(folder), load_image(next(folder.glob("mask/*")))
    centres = mask.grid.to_patient(np.argwhere(mask.voxels))
    values = pet.voxels[tuple(np.rint(pet.grid.to_index(centres)).astype(int).T)]
    tolerance = 0.03 if name == "2_3" else 0.005
    assert np.percentile(values, [0, 50, 100]) == approx([0.2, 1, 4], abs=tolerance)


@pytest.mark.parametrize("name", VENDOR_FACTORS)
def test_vendor_headers(shared, tmp_path, name):
    slices = []
    path = shared(f"data/petct/suv-vendor-headers/{name}-instances.json")
    for z, tags in enumerate(json.loads(path.read_text())):
        private = tags.pop("PhilipsPETPrivateGroup")
        drug = {key: str(tags.pop(key)).strip() for key in list(tags) if key.startswith("Radio")}
        (item,) = make_pet(
            ramp(1), positions=[(0, 0, z)], drug=drug, SeriesInstanceUID="1.9", **tags
        )
        for key, value in private.items():
            item.add_new(PHILIPS_TAGS[key], "DS", value)
        slices.append(item)
    factor = suv_details(find_series(save(slices, tmp_path))).factor
    assert factor == approx(VENDOR_FACTORS[name], rel=1e-6)


def test_lung_study_pairs_its_corrected_pet_and_agrees_with_slicer(shared):
    index = index_paths([shared("data/petct/acrin-nsclc-petct/study.tar.xz")])
    (study,) = pair_studies(index.series)
    assert [(each.units, each.attenuation_corrected) for each in study.others] == [
        ("PROPCNTS", False)
    ]
    assert (study.ct.grid.shape, study.pet.tracer, study.pet.notes) == ((135, 512, 512), "FDG", ())
    assert load_series(study.pet).value_at((-39.8, -25.8, -98.6)) == approx(42.217, abs=1e-3)
    details = suv_details(study.pet)
    assert details.factor * details.lean_mass_factor == approx(3.2444e-4, rel=1e-4)
    # Slicer's surface-area factor is in m² per kg of body weight, a tenth of DICOM's cm² per g.
    assert details.factor * details.surface_area_factor == approx(1.00711e-4, rel=1e-4)
    assert [each.modality for each in index.structure_files] == ["SEG"] * 3


def test_two_days_of_one_study_are_two_time_points(shared):
    index = index_paths([shared("data/petct/lu177-two-timepoints/scans.tar.xz")])
    studies = pair_studies(index.series)
    assert [(study.acquired.day, study.ct) for study in studies] == [(15, None), (16, None)]
    assert [load_series(s.pet).voxels.max() for s in studies] == approx([29.42, 44.76], abs=0.005)


@pytest.mark.parametrize("patient", ["001", "002", "007", "012", "031", "044"])
def test_sarcoma_scans_match_itk_and_hold_the_published_maximum(shared, patient):
    folder = shared(f"data/petct/sts-petct/STS_{patient}.tar.xz")
    (study,) = pair_studies(index_paths([folder]).series)
    for series in (study.ct, study.pet):
        image = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(series.root)))
        volume = load_series(series)
        np.testing.assert_allclose(volume.voxels, sitk.GetArrayViewFromImage(image), rtol=1e-5)
        assert volume.grid.origin_mm == approx(image.GetOrigin())
    rows = csv.DictReader(shared("data/petct/sts-petct/expected.csv").read_text().splitlines())
    expected = next(float(row["suv_max"]) for row in rows if row["patient"].endswith(patient))
    assert (volume.units, np.abs(volume.voxels - expected).min() < 6e-4) == ("SUVbw", True)


@pytest.mark.parametrize(
    ("name", "shape", "origin_mm", "tilt_degrees", "values"),
    [
        ("tilt_philips_phantom", (20, 512, 512), (-123.5, -15.64, 779.85), 18.5, (791, -854.461)),
        ("tilt_siemens", (4, 512, 512), (-106.79, -256.62, -61.95), 14.0, (-770, -897.068)),
        ("missing_slice_ge", (5, 512, 512), (-123.5, -115.2, 18.11), 0, (-770, -896.945)),
        ("oblique_synthetic", (3, 50, 100), (123, -432, 30), 0, (10, 0.024)),
    ],
)
def test_unusual_geometry(odd, name, shape, origin_mm, tilt_degrees, values):
    series = find_series(odd / name)
    volume = load_series(series)
    stack, down, across = volume.grid.axes
    acquired = volume.voxels[[int(plane.position) for plane in series.planes]]
    assert (volume.grid.shape, bool(series.notes)) == (shape, name == "missing_slice_ge")
    assert volume.grid.origin_mm == approx(origin_mm, abs=0.01)
    assert np.dot(stack, np.cross(across, down)) == approx(np.cos(np.radians(tilt_degrees)), 3e-4)
    assert (acquired.max(), acquired.mean()) == approx(values, abs=2e-3)


def test_four_compressions_give_the_same_voxels(odd):
    first, *rest = (load_image(folder).voxels for folder in odd.glob("compressed_*"))
    assert (first.mean(), len(rest)) == (approx(127.048, abs=1e-3), 3)
    assert all(np.array_equal(first, other) for other in rest)


def test_multi_frame_files(odd):
    classic, legacy = (load_image(odd / "multiframe_23x38x3" / n) for n in ("image", "multiframe"))
    assert classic.grid.has_same_voxels(legacy.grid)
    assert (np.array_equal(classic.voxels, legacy.voxels), legacy.voxels.sum()) == (True, 310)
    perfusion = load_image(odd / "enhanced_ct")
    assert (perfusion.units, (perfusion.voxels + 1024).sum()) == ("ml/100ml/s", 199_249_408)


def test_a_feet_first_dose_peaks_in_the_right_place(odd):
    dose = load_image(odd / "rtdose_feet_first")
    peak = np.unravel_index(dose.voxels.argmax(), dose.grid.shape)
    assert (dose.units, dose.voxels.max()) == ("Gy", approx(1.6219, abs=1e-4))
    assert dose.grid.to_patient(peak) == approx((-20.1, -85.4, -20.0), abs=0.06)
