"""The values that come with the public data sets."""

import csv
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from caselight.contours.masked_image import open_masked_image
from caselight.contours.structure import Role
from caselight.imaging.loading import load_image, load_series
from caselight.uptake.measurements import intensity_in, uptake_in
from caselight.uptake.response import assess
from caselight.uptake.scan import measure_scan
from caselight.uptake.threshold import Threshold, grow_lesion


@pytest.fixture
def measure(caselight):
    return lambda image, mask: caselight("measure", image, "--mask", mask, "--json").json[
        "structures"
    ]


@pytest.mark.parametrize("number", ["001", "002", "007", "012", "031", "044"])
def test_sarcoma_pet_ct(shared, measure, number):
    with shared("data/petct/sts-petct/expected.csv").open() as file:
        row = next(row for row in csv.DictReader(file) if row["patient"] == f"STS_{number}")
    folder = shared(f"data/petct/sts-petct/STS_{number}.tar.xz") / f"STS_{number}"
    (pet,) = measure(folder / "PET/image", folder / "PET/mask")
    (ct,) = measure(folder / "CT/image", folder / "CT/mask")
    for key in ("suv_max", "suv_mean"):
        assert pet[key] == approx(float(row[key]), abs=0.00051)
    found = pet["volume_ml"], pet["metabolic_volume_ml"], ct["volume_ml"], ct["mean"]
    expected = [float(row[k]) for k in ("pet_volume_ml", "mtv41_ml", "ct_volume_ml", "ct_mean_hu")]
    assert found == approx(expected, abs=0.051)

    (crossed,) = measure(folder / "PET/image", folder / "CT/mask")
    (on_ct,) = open_masked_image(folder / "CT/image", folder / "CT/mask").structures
    with_ct = uptake_in(on_ct.region, load_image(folder / "PET/image"))
    assert crossed["volume_ml"] == approx(ct["volume_ml"], rel=0.005)
    assert crossed["suv_mean"] == approx(with_ct.suv_mean, rel=0.005)


def test_lutetium_lesions_on_two_days_of_one_injection(shared):
    root = shared("data/petct/lu177-two-timepoints/scans.tar.xz")
    expected = {
        "SCAN_001": [(14359, 29.05, 14.74), (384, 29.42, 19.02)],
        "SCAN_002": [(14482, 38.15, 18.66), (390, 44.76, 27.84)],
    }
    scans = []
    for name, rows in expected.items():
        opened = open_masked_image(root / name / "image", root / name / "mask")
        lesions = [replace(s, role=Role.METASTASIS, lesion_id=s.name) for s in opened.structures]
        scan = measure_scan(opened.series, load_series(opened.series), lesions)
        for structure, lesion, row in zip(lesions, scan.lesions, rows, strict=True):
            found = structure.region.voxel_count, lesion.uptake.suv_max, lesion.uptake.suv_mean
            assert found == approx(row, abs=0.0051)
        scans.append(replace(scan, tracer="FDG"))
    assert [each.category for each in assess(*scans)] == [None, None, None]
    assert "one injection" in assess(*scans)[1].reason


def test_the_ibsi_contour_fills_to_the_ibsi_mask(shared):
    folder = shared("data/petct/ibsi1/ct_phantom/dicom.tar.xz") / "dicom"
    masks = folder / "mask", shared("data/petct/ibsi1/ct_phantom/mask.nii.gz")
    filled, given = (open_masked_image(folder / "image", mask).structures[0] for mask in masks)
    assert filled.region.voxel_count == 125_256
    assert filled.region == given.region


def test_a_hole_and_a_seg_whose_frames_share_bytes(shared):
    root = shared("data/petct/odd-dicom/odd.tar.xz")
    (ring,) = open_masked_image(root / "rtstruct_hole", root / "rtstruct_hole/rt.dcm").structures
    assert ring.region.voxel_count == 1443
    tiny = root / "multiframe_23x38x3"
    seg, labels = (
        open_masked_image(tiny / "image", tiny / m).structures[0] for m in ("seg", "nrrd")
    )
    assert seg.region.voxel_count == 322
    assert seg.region == labels.region


def test_the_lung_tumour_from_any_click_and_its_segmentations(shared):
    root = shared("data/petct/acrin-nsclc-petct/study.tar.xz")
    opened = open_masked_image(root / "PT_PET_AC", root / "SEG_PT_Segmentation")
    pet = load_series(opened.series)
    assert [each.region.voxel_count for each in opened.structures] == [2548, 23730]
    assert intensity_in(opened.structures[0].region, pet).mean == approx(5.216, abs=0.001)
    wide = grow_lesion(pet, (-39.8, -25.8, -98.6), Threshold(4))
    assert (wide.voxel_count, uptake_in(wide, pet).suv_mean) == approx((876, 12.36), abs=0.005)
    clicks = pet.grid.to_patient(np.argwhere(wide.dense())[::5])
    (tumour,) = {grow_lesion(pet, click, Threshold(0.41, relative=True)) for click in clicks}
    assert (tumour.voxel_count, uptake_in(tumour, pet).suv_mean) == approx((191, 23.34), abs=0.005)


def test_contours_of_known_solids_with_or_without_their_own_ct(shared, measure):
    root = shared("data/petct/dvh-analytic/dvh.tar.xz")
    (sphere,) = measure(root / "CT/2 mm CT", root / "STRUCTURES/Sphere_20_0.dcm")
    assert sphere["volume_ml"] == approx(7.188, abs=0.0005)
    (cylinder,) = measure(root / "CT/3 mm CT", root / "STRUCTURES/Cylinder_20_0.dcm")
    assert cylinder["volume_ml"] == approx(11.7621, rel=0.005)
