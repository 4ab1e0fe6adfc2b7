"""The published reference values of IBSI 1 and IBSI 2."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk
from pytest import approx

from caselight.contours.exchange import read_structures
from caselight.imaging.loading import load_image
from caselight.radiomics.definitions import Family
from caselight.radiomics.extraction import extract
from caselight.radiomics.filters import respond
from caselight.radiomics.settings import (
    PRESETS,
    LaplacianOfGaussian,
    RadiomicsSettings,
    Wavelet,
    read_settings,
)
from tests.radiomics.ibsi_configuration_d import DIFFERENT_FROM_C

IBSI1, IBSI2 = "data/petct/ibsi1", "data/petct/ibsi2"


def published(shared, name):
    table = shared(f"{IBSI1}/reference_values/ibsi_1_reference_values_{name}.csv")
    with table.open(encoding="utf-8-sig") as file:
        rows = [row for row in csv.DictReader(file) if row["reference value"]]
    return {row["tag"]: (float(row["reference value"]), float(row["tolerance"])) for row in rows}


def misses(found, references, expected_count):
    assert len(references) == expected_count
    return {
        tag: (found[tag], value)
        for tag, (value, tolerance) in references.items()
        if not (abs(found[tag] - value) <= tolerance or float(f"{found[tag]:.3g}") == value)
    }


def run(caselight, image, mask, preset):
    document = caselight("radiomics", image, "--mask", mask, "--preset", preset, "--json").json
    (structure,) = document["structures"]
    return structure["features"]


@pytest.fixture(scope="module")
def lung(shared):
    volume = load_image(shared(f"{IBSI1}/ct_phantom/phantom.nii.gz"))
    (structure,) = read_structures(shared(f"{IBSI1}/ct_phantom/mask.nii.gz"), volume.grid)
    return volume, structure.region


def test_digital_phantom(shared, caselight):
    folder = shared(f"{IBSI1}/digital_phantom")
    found = run(caselight, folder / "phantom.nii.gz", folder / "mask.nii.gz", "ibsi-phantom")
    assert misses(found, published(shared, "digital_phantom"), 482) == {}


@pytest.mark.parametrize("source", ["nifti", "dicom"])
@pytest.mark.parametrize(
    ("letter", "count"), [("A", 406), ("B", 406), ("C", 270), ("D", 270), ("E", 270)]
)
def test_lung_ct(shared, caselight, source, letter, count):
    if source == "nifti":
        folder = shared(f"{IBSI1}/ct_phantom")
        paths = folder / "phantom.nii.gz", folder / "mask.nii.gz"
    else:
        folder = shared(f"{IBSI1}/ct_phantom/dicom.tar.xz") / "dicom"
        paths = folder / "image", folder / "mask"
    found = run(caselight, *paths, f"ibsi-{letter.lower()}")
    if letter == "D":
        references = published(shared, "config_C") | DIFFERENT_FROM_C
    else:
        references = published(shared, f"config_{letter}")
    assert misses(found, references, count) == {}


def test_configuration_d_can_be_written_as_a_settings_file(tmp_path):
    path = tmp_path / "ibsi-d.json"
    steps = {"spacing_mm": 2, "round_intensities": True, "outlier_sigmas": 3}
    path.write_text(json.dumps({**steps, "bins": {"count": 32}, "ivh_bins": None}))
    assert replace(read_settings(path), families=PRESETS["ibsi-d"].families) == PRESETS["ibsi-d"]


@pytest.mark.parametrize(
    ("test", "phantom", "chosen"),
    [
        ("2_a", "impulse", LaplacianOfGaussian(3, padding="zero")),
        ("2_c", "checkerboard", LaplacianOfGaussian(5, by_slice=True)),
        ("5_a_1", "impulse", Wavelet("db2", "LHL", padding="zero")),
        ("5_a_2", "impulse", Wavelet("db2", "LHL", rotation_invariant=True, padding="zero")),
        ("6_a_1", "sphere", Wavelet("coif1", "HHL", padding="periodic")),
        ("7_a_1", "checkerboard", Wavelet("haar", "LLL", 2, rotation_invariant=True)),
        ("7_a_2", "checkerboard", Wavelet("haar", "HHH", 2, rotation_invariant=True)),
    ],
)
def test_response_maps(shared, test, phantom, chosen):
    paths = (
        shared(f"{IBSI2}/phantoms_nifti.tar.xz") / f"nifti/{phantom}/image/{phantom}.nii.gz",
        shared(f"{IBSI2}/response_maps.tar.xz") / f"{test}-ValidCRM.nii",
    )
    image, reference = (sitk.GetArrayFromImage(sitk.ReadImage(path)) for path in paths)
    assert np.abs(respond(image, (2, 2, 2), chosen) - reference).max() < 0.001 * np.ptp(reference)


@pytest.mark.parametrize(
    ("test", "chosen"),
    [
        ("3.A", LaplacianOfGaussian(1.5, by_slice=True)),
        ("3.B", LaplacianOfGaussian(1.5)),
        ("6.A", Wavelet("db3", "LH", rotation_invariant=True)),
        ("6.B", Wavelet("db3", "LLH", rotation_invariant=True)),
        ("7.A", Wavelet("db3", "HH", 2, rotation_invariant=True)),
        ("7.B", Wavelet("db3", "HHH", 2, rotation_invariant=True)),
    ],
)
def test_features_of_the_filtered_lung_ct(shared, lung, test, chosen):
    settings = RadiomicsSettings(
        families=(Family.STATISTICS,),
        round_intensities=True,
        intensity_range=(-1000, 400),
        **{"wavelet_filters" if isinstance(chosen, Wavelet) else "log_filters": (chosen,)},
    )
    if test.endswith("B"):
        settings = replace(settings, spacing_mm=1, interpolation="cubic")
    found = extract(*lung, settings).values
    with shared(f"{IBSI2}/reference_values.csv").open() as file:
        rows = [row for row in csv.DictReader(file, delimiter=";") if row["filter_id"] == test]
    assert len(rows) == 18
    for row in rows:
        expected = approx(float(row["consensus_value"]), abs=float(row["tolerance"]))
        assert found[f"{chosen.name}__{row['feature_tag']}"] == expected
