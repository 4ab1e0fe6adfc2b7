"""The researcher's working day: from a folder of patients to a model in the Risk panel."""

from pandas import DataFrame, read_csv
from PySide6.QtWidgets import QLineEdit
from pytest import approx

from caselight.tables.writing import write_table
from tests.review.made_study import BLADDER_MM, BLADDER_SUV, NAME, write_patient
from tests.ui.cohort_user import fill, pick, point, run, step, tick
from tests.ui.contouring import click_at, go_to

CHANGE = "suv_max_post_minus_pre"
BEFORE = 10.0
# The SUV after treatment, and whether the cancer came back.
AFTER = {
    "001": (2.0, 0), "002": (2.5, 0), "003": (3.0, 0), "004": (3.5, 0), "005": (4.0, 0),
    "006": (7.2, 0), "007": (6.8, 1), "008": (7.5, 1), "009": (8.0, 1), "010": (8.5, 1),
    "011": (9.0, 1), "012": (9.5, 1),
}  # fmt: skip
STRAY = "003"


def answer_with(user, text):
    def answer(dialog):
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(text))
        dialog.accept()

    user.when_asked(answer)


def test_from_a_folder_of_patients_to_a_model_in_the_risk_panel(user, tmp_path):
    patients = tmp_path / "patients"
    for name, (after, _) in AFTER.items():
        write_patient(patients / name, name, (BEFORE, after), takes_in_bladder=name == STRAY)
    (patients / "broken").mkdir()
    (patients / "broken" / "image.dcm").write_bytes(b"\0" * 128 + b"DICM" + b"\xff" * 50)
    # Excel has dropped the IDs' leading zeros.
    columns = {
        "Patient ID": [int(name) for name in AFTER],
        "Recurrence": ["yes" if back else "no" for _, back in AFTER.values()],
        "Nomogram": [0.3, 0.5, 0.2, 0.6, 0.4, 0.1, 0.7, 0.35, 0.55, 0.25, 0.8, 0.45],
    }
    write_table(DataFrame(columns), sheet := tmp_path / "outcomes.xlsx")

    # Every patient is processed; the broken one is listed, and the rest finish.
    cohort = user.panel("Cohort")
    user.settle()

    def describe(dialog):
        fill(user, dialog.findChild(QLineEdit, "patients"), str(patients))
        fill(user, dialog.findChild(QLineEdit, "scans"), "Pre, Post")
        user.screenshot("researcher-batch")
        user.press("Return")

    user.when_asked(describe)
    user.click_button("Process a folder of patients…")
    user.settle()
    assert "12 patients are in the study. 1 failed. broken:" in user.notice
    user.click_button("", user.window.notices)
    user.drop(sheet)
    user.settle()
    explore, found = cohort.page, cohort.session.found
    assert cohort.findings.text() == "1 to check"
    assert found.labels == tuple(AFTER)
    assert not {"Rows with no case", "Cases with no row"} & found.findings.keys()
    assert "ct_itk_roundness_post_minus_pre" in found.columns(group="Radiomics")

    # A delta feature by outcome shows an outlier, whose contour took in the bladder.
    pick(user, explore.value, CHANGE)
    user.settle()
    assert explore.by.chosen == "Recurrence"
    assert plotted(explore.box, STRAY) == approx(BLADDER_SUV - BEFORE, abs=0.01)
    user.click(*point(explore.box, STRAY))
    user.settle()
    assert cohort.session.selection == {STRAY}
    assert [shown.subject.name for shown in explore.preview.strip.previews] == ["Pre", "Post"]
    user.screenshot("researcher-outlier")
    user.double_click(*point(explore.box, STRAY))
    user.settle()
    assert (user.case.patient.id, user.workbench.time_point.name) == (STRAY, "Post")

    # Erasing the stray part moves the point.
    go_to(user, BLADDER_MM)
    user.press("E")
    click_at(user, BLADDER_MM)
    user.panel("Cohort")
    user.settle()
    assert plotted(explore.box, STRAY) == approx(AFTER[STRAY][0] - BEFORE, abs=0.01)

    # A model is fitted, and goes to the Risk panel.
    fitting = step(user, "Fit a model")
    tick(user, fitting.terms, CHANGE)
    fill(user, fitting.name, "Recurrence from the change in SUV")
    assert "roc" in run(user, fitting).figures
    user.screenshot("researcher-fit")
    user.click(fitting.use)
    user.settle()
    model = fitting.report.fit.model

    # It is judged against the nomogram on scores from folds that had not seen each patient.
    validating = step(user, "Validate")
    (held_out,) = (name for name in cohort.session.found.visible if name.endswith("out_of_fold"))
    tick(user, validating.terms, "Nomogram", held_out)
    nomogram, ours = run(user, validating).tables["performance"]
    assert nomogram["auc"] == approx(26 / 36)  # Pairs counted by hand.
    assert nomogram["auc"] < ours["auc"] <= 35 / 36
    user.screenshot("researcher-validation")

    # The figures and the table are exported.
    answer_with(user, tmp_path)
    user.click_button("Export…")
    user.settle()
    exported = {path.name for path in (tmp_path / "Validate").iterdir()}
    assert {"roc.svg", "roc.pdf", "decision-curve.pdf", "performance.xlsx"} <= exported
    answer_with(user, tmp_path / "table.csv")
    user.click_button("Export the table…")
    user.settle()
    table = read_csv(tmp_path / "table.csv", dtype={"patient_id": str}, index_col="patient_id")
    assert table[CHANGE].to_dict() == approx({k: v[0] - BEFORE for k, v in AFTER.items()}, abs=0.01)
    assert NAME.split("^")[0] not in (tmp_path / "table.csv").read_text()

    # The next patient, whose uptake hardly falls, is scored from her own scans.
    user.press("Ctrl+W")
    user.drop(write_patient(tmp_path / "next", "013", (BEFORE, 9.2)))
    user.wait_until(lambda: len(user.case.structures) == 2)
    user.settle()
    user.click_button("Name Pre, Post")
    user.settle()
    risk = user.panel("Risk")
    score = risk.scores[model.id]
    assert risk.tiles[model.id].isVisible() and not score.apparent
    assert score.inputs[CHANGE] == approx(9.2 - BEFORE, abs=0.01)
    assert score.values["risk"] > 0.8
    user.screenshot("researcher-next-case")


def plotted(plot, patient):
    marks = (mark for mark in plot.view.plot.marks if patient in getattr(mark, "ids", ()))
    return next(mark.y[mark.ids.index(patient)] for mark in marks)
