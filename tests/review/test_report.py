"""Reports, judged by the text and the pixels that a PDF reader gets from them."""

import io
import re
import shutil
import subprocess
from dataclasses import replace
from datetime import date, datetime, timedelta

import numpy as np
import pytest
from PIL import Image

from caselight.cases.case import Case
from caselight.cases.file import read_case, write_case
from caselight.cases.slide_records import Exclusion, ReaderGrade, ReaderTag
from caselight.contours.region import Region
from caselight.contours.structure import Role, Structure
from caselight.models.discovery import find_model
from caselight.models.record import MarkerValue, Treatment
from caselight.review.building import Recipe, build_case
from caselight.review.judging import with_override
from caselight.review.report.writing import write_report
from caselight.review.results import Immediate
from caselight.review.scoring import score_case
from caselight.runtime.errors import UnavailableError
from tests.review.batch_study import TUMOUR_ML, write_patient
from tests.ui.slide_reading import Darkness, made_slide, tile_at
from tests.ui.studies import HOT_SUV

pytestmark = pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs poppler-utils")

MARKUP = '#panic("x") *b* $x$ <a> @r \\'
TYPED = {"diagnosis": "prostate", "age": "67", "psa": "12", "clinical_stage": "T2b"}
SCANNED = date(2024, 3, 1), date(2024, 6, 1)
TREATED = date(2024, 3, 20)
PSA = {TREATED + timedelta(120 * n): value for n, value in enumerate((9, 4, 2, 1, 0.8, 1, 1.3), 1)}


def run(*words):
    return subprocess.run(words, capture_output=True, check=True).stdout


def text_of(pdf):
    return " ".join(run("pdftotext", "-layout", pdf, "-").decode().split())


def dates_in(text):
    found = re.findall(r"\b\d{1,2} [A-Z][a-z]{2} \d{4}", text)
    return {datetime.strptime(each, "%d %b %Y").date() for each in found}


@pytest.fixture
def one_scan(tmp_path):
    return build_case([write_patient(tmp_path / "Mustermann", "ID4711")], Recipe()).case


@pytest.fixture
def personal(tmp_path, monkeypatch):
    """A case with the patient's name wherever a user can put it."""
    Darkness(monkeypatch)
    folder = write_patient(tmp_path / "Mustermann", "ID4711", [f"{d:%Y%m%d}" for d in SCANNED])
    made_slide(folder / "Mustermann core.tiff", {(2, 2): 1.0})
    recipe = Recipe(TYPED | {"biopsy_grade_group": "3"}, ["Pre", "Erika after"], register=False)
    case = build_case([folder], recipe).case
    (slide,) = case.slides
    case = case.put(
        *(replace(s, name="GTVp_Mustermann") for s in case.structures),
        *(replace(s, description="Erika 010324", scanner="Erika's") for s in case.series),
        replace(slide, specimen="H-4711/24"),
        ReaderTag(tile_at(slide, 2, 2), "Dr Quincy", "Cribriform", "as Erika's sister"),
        ReaderTag(tile_at(slide, 1, 1), "Dr Quincy", "ask Mustermann"),
        ReaderGrade("H-4711/24", "Dr Quincy", "4+5"),
        Exclusion(tile_at(slide, 5, 4), "not Erika's", "Dr Quincy"),
    )
    record = replace(
        case.clinical.with_value("ward", "Mustermann wing"),
        treatments=(Treatment("radiotherapy", TREATED),),
        markers=tuple(MarkerValue("psa", day, float(value)) for day, value in PSA.items()),
    )
    patient = replace(case.patient, birth_date=date(1957, 2, 2))
    case = replace(case, clinical=record, patient=patient)
    monkeypatch.setattr(type(model := find_model("psa-trajectory")), "is_rated", True)
    (score,) = score_case(case, Immediate(), [model])
    return with_override(case, score, "Dr Quincy", 0.37, "Erika had prostatitis")


def test_the_report_holds_every_part_and_the_anonymous_one_nobody(personal, caselight, tmp_path):
    write_case(personal, path := tmp_path / "Mustermann.caselight")
    before = path.read_bytes()
    named, hidden = (
        caselight("report", path, "--out", tmp_path / name, "--json", *options).json
        for name, options in (("named.pdf", []), ("hidden.pdf", ["--anonymous"]))
    )
    plain, anonymous = text_of(named["path"]), text_of(hidden["path"])
    about = run("pdfinfo", hidden["path"]) + run("pdfinfo", "-meta", hidden["path"])

    assert path.read_bytes() == before
    assert re.search(rf"Pages:\s+{hidden['pages']}\n", about.decode())
    assert plain.count("Research use only") == named["pages"] + 1
    for text in (plain, anonymous):
        assert f"Volume, mL {TUMOUR_ML:.2f} {TUMOUR_ML:.2f}" in text
        assert f"SUVmax {HOT_SUV:.2f} {HOT_SUV:.2f}" in text
        for part in (
            *("Axial, slice 20 of 24", "EORTC 1999", "Least Jacobian", "Most attended patches"),
            *("Cribriform", "excluded by readers: 1", "Nadir 0.8", "37 % (overridden)"),
            *("PSA at diagnosis: 12 ng/mL", "published", "Caselight 0.", "Gleason 4+5"),
        ):
            assert part in text.replace("\u2060", "")
        # Roach: 2/3 × PSA + 10 × (Gleason − 6).
        assert "Lymph nodes (Roach) 18 %" in text
    for secret in ("mustermann", "erika", "4711", "quincy", "1957", "010324"):
        assert secret in plain.lower()
        assert secret not in anonymous.lower() and secret.encode() not in about.lower()
    assert tmp_path.name not in anonymous and b"Date" not in about

    true_dates = {*SCANNED, TREATED, *PSA}
    offset = min(true_dates) - min(dates_in(anonymous))
    assert offset > timedelta(365) and true_dates <= dates_in(plain)
    assert dates_in(anonymous) == {day - offset for day in true_dates}
    assert not re.search(r"\d{4}-\d\d-\d\d", anonymous)


@pytest.mark.parametrize("anonymous", [False, True])
def test_what_cannot_be_computed_says_why_and_the_rest_is_written(personal, tmp_path, anonymous):
    shutil.rmtree(tmp_path / "Mustermann" / "20240601")
    (tmp_path / "Mustermann" / "Mustermann core.tiff").unlink()
    record = replace(personal.clinical, treatments=(Treatment("Mustermann's cure", TREATED),))
    report = write_report(replace(personal, clinical=record), tmp_path / "report.pdf", anonymous)
    text = text_of(report.path)
    assert report.warnings and "Axial, slice 20 of 24" in text and "Latest PSA 1.3" in text
    assert "Least Jacobian" not in text
    assert ("20240601" in text, "Mustermann" in text) == (not anonymous, not anonymous)


def test_users_text_stays_text_in_any_script(one_scan, tmp_path):
    name = "Иванова^Ζωή"
    case = one_scan.put(replace(one_scan.structures[0], name=MARKUP))
    case = replace(case, patient=replace(case.patient, name=name))
    text = text_of(write_report(case, tmp_path / "report.pdf").path)
    assert f"through {MARKUP}" in text and "Иванова, Ζωή" in text


def test_the_contour_rings_the_hot_spot_on_the_patients_left(one_scan, tmp_path):
    case = one_scan.put(replace(one_scan.structures[0], colour=(0, 255, 0)))
    pdf = write_report(case, tmp_path / "report.pdf").path
    page = Image.open(io.BytesIO(run("pdftoppm", "-r", "200", "-l", "1", pdf)))
    # The second of the four pictures across the page's 180 mm is the axial one.
    start, stop = (round(mm / 25.4 * 200) for mm in (61, 104))
    red, green, blue = np.asarray(page)[:, start:stop].astype(int).transpose(2, 0, 1)
    is_picture = ((green < 200).mean(1) > 0.7)[:, None]
    ring = np.argwhere(is_picture & (green > 220) & (red < 90) & (blue < 90))
    hot = np.argwhere(is_picture & (red > 230) & (green > 220) & (blue < 190))
    centre = (ring.min(0) + ring.max(0)) / 2
    assert hot.mean(0) == pytest.approx(centre, abs=2)
    assert centre[1] / (stop - start) == pytest.approx(0.5 + 26 / 96, abs=0.02)


@pytest.mark.parametrize(("anonymous", "name"), [(False, "tumour left"), (True, "Lesion 2")])
def test_with_no_roles_the_report_leads_with_what_is_named_as_a_tumour(tmp_path, anonymous, name):
    folder = write_patient(tmp_path / "p", "ID1", ["20240301", "20240601"])
    case = build_case([folder], Recipe()).case
    tumours = [replace(s, name="tumour left", role=Role.OTHER) for s in case.structures]
    dot = Region.from_mask(tumours[0].region.grid, np.ones((1, 1, 1), bool))
    clip = Structure("Clip", dot, time_point_id=case.timeline[0].id)
    write_report(replace(case, structures=(clip, *tumours)), tmp_path / "r.pdf", anonymous)
    text = text_of(tmp_path / "r.pdf")
    assert f"through {name}" in text and f"{name}, SUVmax" in text and "SUVpeak" in text
    assert "has the role of primary tumour" in text and "0 → 0" not in text


def test_a_case_with_no_images_or_no_contours_has_a_report(one_scan, tmp_path):
    assert write_report(Case(), tmp_path / "empty.pdf", anonymous=True).pages == 1
    (point,) = one_scan.timeline
    for uids in ({"anatomy_uid": ""}, {"pet_uid": ""}):
        case = replace(one_scan, structures=()).put(replace(point, **uids))
        report = write_report(case, tmp_path / "bare.pdf")
        assert "nothing is contoured" in text_of(report.path) and not report.warnings


def test_bad_input_leaves_no_file(one_scan, caselight, tmp_path):
    write_case(one_scan, path := tmp_path / "a.caselight")
    (tmp_path / "b.caselight").write_text("not a case")
    before = sorted(tmp_path.iterdir())
    for case, out in ((path, path), (path, "a.docx"), (tmp_path / "b.caselight", "b.pdf")):
        outcome = caselight("report", case, "--out", tmp_path / out)
        assert outcome.status == 2 and outcome.err.startswith("caselight: ")
    assert sorted(tmp_path.iterdir()) == before and read_case(path).structures


def test_the_demo_writes_both_reports_with_no_encoder(
    caselight, demo_copy, demo_folder, tmp_path, monkeypatch
):
    def absent(*_):
        raise UnavailableError("The encoder cannot be downloaded.")

    monkeypatch.setattr("caselight.pathology.network.load_network", absent)
    monkeypatch.setenv("CASELIGHT_HOME", str(tmp_path / "home"))
    for name in ("anal", "prostate"):
        demo_copy(name)
        (tmp_path / f"{name}-images").symlink_to(demo_folder / f"{name}-images")

    cases = caselight("demo", "--out", tmp_path, "--json").json["cases"]

    assert [case["report"] for case in cases] == [case["path"][:-9] + "pdf" for case in cases]
    anal, prostate = text_of(tmp_path / "anal.pdf"), text_of(tmp_path / "prostate.pdf")
    assert "Partial metabolic response" in anal and "Post to Pre: rigid, then B-spline" in anal
    assert "No attention map: The encoder cannot be downloaded." in prostate
    assert "Lymph nodes (MSKCC)" in prostate and "Synthetic" in prostate
