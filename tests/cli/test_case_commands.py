import subprocess
import sys

import pytest

from caselight.cases.file import read_case
from tests.ui.studies import write_study


def test_scan_lists_series_and_says_what_it_skipped(caselight, tmp_path):
    write_study(tmp_path)
    (tmp_path / "notes.txt").write_text("Not an image. " * 20)
    found = caselight("scan", tmp_path, "--json").json
    assert sorted(
        (s["modality"], s["units"], s["shape"], s["spacing_mm"]) for s in found["series"]
    ) == [
        ("CT", "HU", [24, 24, 24], [4, 4, 4]),
        ("PT", "SUVbw", [24, 24, 24], [4, 4, 4]),
    ]
    assert [entry["path"] for entry in found["skipped"]] == [str(tmp_path / "notes.txt")]
    assert "24 × 24 × 24" in caselight("scan", tmp_path).out


def test_case_builds_named_time_points_and_never_overwrites(caselight, tmp_path):
    write_study(tmp_path / "in" / "a", "20240601")
    write_study(tmp_path / "in" / "b", "20240301")
    out = tmp_path / "p.caselight"
    words = "case", tmp_path / "in", "--out", out, "--names", "Pre,Post", "--no-register"
    assert caselight(*words, "--set", "diagnosis=Anal").status == 0
    case = read_case(out)
    assert [(point.phase, point.acquired.month) for point in case.timeline] == [
        ("Pre", 3),
        ("Post", 6),
    ]
    again = caselight(*words)
    assert again.status == 2 and "may hold work" in again.err
    assert read_case(out).clinical.diagnosis == "anal"


def test_case_refuses_two_patients(caselight, tmp_path):
    write_study(tmp_path / "in" / "a")
    write_study(tmp_path / "in" / "b", "20240601", PatientID="P2")
    refused = caselight("case", tmp_path / "in", "--out", tmp_path / "p.caselight")
    assert refused.status == 2 and "P1, P2" in refused.err
    assert not (tmp_path / "p.caselight").exists()


def test_the_uncorrected_pet_is_never_chosen(caselight, shared, tmp_path):
    study = shared("data/petct/acrin-nsclc-petct/study.tar.xz")
    assert caselight("case", study, "--out", tmp_path / "a.caselight").status == 0
    case = read_case(tmp_path / "a.caselight")
    (point,) = case.timeline
    assert "PT_PET_AC" in str(case.pet(point).paths[0])
    assert [series.units for series in case.series if not series.attenuation_corrected] == [
        "PROPCNTS"
    ]
    assert sorted(s.region.voxel_count for s in case.structures) == [
        2548,
        23730,
        118130,
        576543,
        602948,
    ]


@pytest.mark.parametrize("words", [["scan"], ["case", "--out", "a.caselight"], []])
def test_a_missing_path_is_bad_input(caselight, tmp_path, words):
    refused = caselight(*words, tmp_path / "absent")
    assert refused.status == 2 and "absent" in refused.err and not refused.out


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "caselight", "--help"]
    ran = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert "radiomics" in ran.stdout and "typer" in imported
    assert not imported & {"numpy", "PySide6", "pydicom", "pandas", "torch"}
