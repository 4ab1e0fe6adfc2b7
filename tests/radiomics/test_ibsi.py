"""The published reference values of IBSI 1 and IBSI 2."""

import csv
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
from caselight.radiomics.settings import PRESETS, LaplacianOfGaussian, RadiomicsSettings, Wavelet

IBSI1, IBSI2 = "data/petct/ibsi1", "data/petct/ibsi2"


def misses(found, table, expected_count):
    with table.open(encoding="utf-8-sig") as file:
        rows = [row for row in csv.DictReader(file) if row["reference value"]]
    rows = [row for row in rows if not row["family"].startswith("Diagnostics")]
    assert len(rows) == expected_count

    def passes(value, reference, tolerance):
        return abs(value - reference) <= tolerance or float(f"{value:.3g}") == reference

    return {
        row["tag"]: (found[row["tag"]], row["reference value"])
        for row in rows
        if not passes(found[row["tag"]], float(row["reference value"]), float(row["tolerance"]))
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
    table = shared(f"{IBSI1}/reference_values/ibsi_1_reference_values_digital_phantom.csv")
    assert misses(found, table, 482) == {}


@pytest.mark.parametrize("source", ["nifti", "dicom"])
@pytest.mark.parametrize(("letter", "count"), [("A", 346), ("B", 346), ("C", 210), ("E", 210)])
def test_lung_ct(shared, caselight, source, letter, count):
    if source == "nifti":
        folder = shared(f"{IBSI1}/ct_phantom")
        paths = folder / "phantom.nii.gz", folder / "mask.nii.gz"
    else:
        folder = shared(f"{IBSI1}/ct_phantom/dicom.tar.xz") / "dicom"
        paths = folder / "image", folder / "mask"
    found = run(caselight, *paths, f"ibsi-{letter.lower()}")
    table = shared(f"{IBSI1}/reference_values/ibsi_1_reference_values_config_{letter}.csv")
    assert misses(found, table, count) == {}


def test_configuration_d_keeps_three_sigma_of_a_plain_trilinear_resampling(lung):
    from scipy.ndimage import map_coordinates

    volume, region = lung
    steps = 2 / np.array(volume.grid.spacing_mm)
    sizes = zip(volume.grid.shape, (90, 99, 100), steps, strict=True)
    axes = [(old - 1) / 2 + (np.arange(new) - (new - 1) / 2) * step for old, new, step in sizes]
    points = np.meshgrid(*axes, indexing="ij")
    image, mask = (
        map_coordinates(np.rint(each * 1.0), points, float, order=1, mode="nearest")
        for each in (volume.voxels, region.dense())
    )
    inside = np.rint(image[mask.round(6) >= 0.5])
    kept = inside[np.abs(inside - inside.mean()) <= 3 * inside.std()]
    found = extract(volume, region, PRESETS["ibsi-d"]).values
    assert found["morph_vol_approx"] == approx(8 * len(inside))
    assert found["stat_mean"] == approx(kept.mean(), abs=0.01)
    assert (found["stat_min"], found["stat_max"], found["ih_max"]) == (kept.min(), kept.max(), 32)
    assert (kept >= found["ivh_i10"]).mean() <= 0.1 < (kept >= found["ivh_i10"] - 1).mean()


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
