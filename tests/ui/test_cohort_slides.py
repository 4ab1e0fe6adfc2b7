"""Training attention on a study's slides, in the window and by ``caselight fit``."""

import pytest

from caselight.cases.case import Case
from caselight.cases.file import write_case
from caselight.cases.records import CaseSlide
from caselight.models.discovery import find_model
from caselight.pathology.slides import probe_slide
from tests.pathology.made_slides import glass, tissue, write_slide
from tests.ui.cohort_user import pick, run, select, step
from tests.ui.slide_reading import SIZE, Darkness

GRADES = [1, 2, 3, 4, 5] * 4


@pytest.fixture
def study(tmp_path, monkeypatch):
    """The higher a patient's grade, the darker the slide and the sooner the relapse."""
    Darkness(monkeypatch)
    lines = ["patient_id,isup,relapse,years", "ungraded,,0,9", "slideless,5,1,1"]
    for n, grade in enumerate(GRADES):
        pixels = glass(3 * SIZE, 4 * SIZE)
        pixels[SIZE : 2 * SIZE, SIZE : 3 * SIZE] = tissue(SIZE, 2 * SIZE, n, 0.5 + grade / 10)
        slide = CaseSlide(probe_slide(write_slide(tmp_path / f"{n}.tif", pixels)), confirmed=True)
        write_case(Case(slides=(slide,)), tmp_path / f"study/P{n}.caselight")
        lines.append(f"P{n},{grade},{int(grade > 1)},{7 - grade + n / 50}")
    (sheet := tmp_path / "outcomes.csv").write_text("\n".join(lines))
    return tmp_path / "study", sheet


def test_the_window_trains_on_a_grade_and_on_time_to_event(user, study):
    user.drop(*study)
    user.settle()
    page = step(user, "Fit a model")
    select(user, page.model, "Slide attention, on a grade")
    pick(user, page.outcome, "isup")
    shown = run(user, page)
    user.screenshot("cohort-grade")
    rows = sorted(shown.tables["held-out"], key=lambda row: row["score"])
    assert [row["grade"] for row in rows] == sorted(GRADES)
    assert [row["outcome"] for row in rows] == [0] * 8 + [1] * 12
    assert any("the event is 3 or higher" in note for note in shown.notes)
    user.click(page.use)
    user.settle()
    assert find_model(page.report.fit.model.id).network.task == "grade"

    page = step(user, "Fit a model")
    select(user, page.model, "Slide attention, on time to event")
    assert page.outcome.findText("isup") < 0
    pick(user, page.outcome, "relapse")
    pick(user, page.time, "years")
    assert len(run(user, page).tables["held-out"]) == len(GRADES)
    assert page.report.fit.model.network.task == "survival"
    assert page.report.validation.judgements[0].measures["harrell_c"].value > 0.8


def test_the_command_trains_on_a_grade(caselight, study, tmp_path):
    folder, sheet = study
    fit = ("fit", "morphology-grade", sheet, "--study", folder, "--out", tmp_path / "fit")
    found = caselight(*fit, "--outcome", "isup", "--json").json
    assert (found["n"], found["dropped"], found["validation"]["concordance"]) == (20, 2, 1)
    model = find_model(str(tmp_path / "fit"))
    assert model.network.task == "grade" and "Concordance" in model.card.performance

    assert "takes no --time" in caselight(*fit, "--outcome", "isup", "--time", "years").err
    sheet.write_text("patient_id,grade\nP0,3\nP1,3\nslideless,4")
    assert "at least two grades" in caselight(*fit).err
