import json
from importlib.metadata import version

import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk
from pytest import approx

from caselight.radiomics.settings import PRESETS, read_settings
from caselight.radiomics.table import feature_table, provenance
from caselight.runtime.errors import InputError
from tests.radiomics.phantoms import ellipsoid, noise

IMAGE = np.rint(noise((12, 16, 16))).astype(np.int16)
LABELS = ellipsoid(IMAGE.shape, (4, 6, 6)).astype(np.uint8)
LABELS[0, 0, 0] = 2


@pytest.fixture
def files(tmp_path):
    paths = tmp_path / "image.nii.gz", tmp_path / "mask.nii.gz"
    for array, path in zip((IMAGE, LABELS), paths, strict=True):
        image = sitk.GetImageFromArray(array)
        image.SetSpacing((1.5, 1.5, 3))
        sitk.WriteImage(image, path)
    return paths


@pytest.fixture
def radiomics(caselight, files):
    return lambda *options: caselight("radiomics", files[0], "--mask", files[1], *options)


def test_bins_means_fixed_bins_on_the_images_own_voxels(radiomics):
    tumour, dot = radiomics("--units", "HU", "--bins", 16, "--json").json["structures"]
    assert tumour["features"]["ih_max"] == 16
    assert tumour["features"]["stat_mean"] == approx(IMAGE[LABELS == 1].mean())
    assert (dot["name"], dot["features"]["stat_skew"]) == ("2", None)
    assert "same value" in dot["reasons"]["stat_skew"]


@pytest.mark.parametrize(
    ("options", "name"), [((), "generic"), (("--units", "HU"), "ct"), (("--units", "SUVbw"), "pet")]
)
def test_the_units_choose_the_preset(radiomics, options, name):
    assert radiomics(*options, "--json").json["settings"]["name"] == name


def test_the_printed_table_shows_noise_and_units(radiomics):
    out = radiomics("--preset", "itk", "--structure", 1, "--noise").out
    assert all(text in out for text in ("itk_roundness", "Contour noise", "mm³"))


# pandas calls calamine in a way that it has deprecated.
@pytest.mark.filterwarnings("ignore:The default load_merged_cells")
def test_exports_carry_the_settings_and_the_version(radiomics, tmp_path):
    for name in ("features.csv", "features.xlsx"):
        assert radiomics("--preset", "ct", "--out", tmp_path / name).status == 0
    book = pd.read_excel(tmp_path / "features.xlsx", None, engine="calamine")
    table = pd.read_csv(tmp_path / "features.csv")
    assert table["value"].tolist() == approx(book["Table"]["value"].tolist(), nan_ok=True)
    notes = dict(book["Notes"].to_numpy())
    assert notes["Caselight version"] == version("caselight")
    assert json.loads(notes["Radiomics settings"])["bins"]["width"] == 25
    assert notes["Radiomics settings"] in (tmp_path / "features.notes.txt").read_text()


def test_one_python_call_gives_a_table(files):
    table = feature_table(*map(str, files), "generic").set_index(["structure", "feature"])
    row = table.loc["1", "morph_vol_approx"]
    assert row["value"] == approx((LABELS == 1).sum() * 6.75)
    assert (row["unit"], row["ibsi_id"]) == ("mm³", "YEKZ")


@pytest.mark.parametrize("preset", PRESETS)
def test_exported_settings_read_back(tmp_path, preset):
    path = tmp_path / "again.json"
    path.write_text(provenance(PRESETS[preset])["Radiomics settings"], encoding="utf-8-sig")
    assert read_settings(path) == PRESETS[preset]


def test_a_file_changes_a_preset(radiomics, tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text('preset = "ct"\nbins = { count = 8 }\nlog_filters = [{ sigma_mm = 2 }]\n')
    document = radiomics("--settings", path, "--json").json
    assert document["settings"]["spacing_mm"] == 1
    assert document["structures"][0]["features"]["ih_max"] == 8
    assert "log_2mm__cm_contrast_3D_avg" in document["structures"][0]["features"]


def test_python_takes_a_settings_file_as_typed_and_notes_what_is_cut_off(files, tmp_path):
    (path := tmp_path / "mine.toml").write_text(
        'families = ["Statistics"]\nintensity_range = [100, inf]'
    )
    half = sitk.GetImageFromArray(IMAGE[:6])
    half.SetSpacing((1.5, 1.5, 3))
    sitk.WriteImage(half, files[0])
    table = feature_table(*files, str(path))
    inside = IMAGE[:6][LABELS[:6] == 1]
    mean = table.set_index(["structure", "feature"]).loc["1", "stat_mean"]["value"]
    assert mean == approx(inside[inside >= 100].mean())
    assert "Only 50% of “1”" in table.attrs["Notes on the input"]
    with pytest.raises(InputError, match="YAML"):
        feature_table(*files, tmp_path / "params.yaml")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"spacing": 2}', "spacing"),
        ('{"spacing_mm": 0}', "above zero"),
        ('{"spacing_mm": true}', "spacing_mm"),
        ('{"bins": {"count": 8, "width": 2}}', "either"),
        ('{"bins": {"count": 1000000}}', "limit"),
        ('{"families": ["glmc"]}', "glcm"),
        ('{"intensity_range": [400, -1000]}', "rise"),
        ('{"wavelet_filters": [{"wavelet": "har", "bands": "LLL"}]}', "har"),
        ('{"preset": "mri"}', "ibsi-a"),
        ("[1]", "keys"),
        ("bins: 3", "line 1"),
    ],
)
def test_bad_settings_name_the_file_and_the_cause(radiomics, tmp_path, text, cause):
    (tmp_path / "bad.json").write_text(text)
    outcome = radiomics("--settings", tmp_path / "bad.json", "--out", tmp_path / "out.csv")
    assert outcome.status == 2
    assert "bad.json" in outcome.err and cause in outcome.err
    assert not (tmp_path / "out.csv").exists()


@pytest.mark.parametrize(
    "options", [("--bins", 0), ("--preset", "x"), ("--out", "a.pdf"), ("--settings", "absent.json")]
)
def test_bad_options_are_refused(radiomics, options):
    outcome = radiomics(*options)
    assert (outcome.status, outcome.out) == (2, "")
    assert str(options[1]) in outcome.err
