from dataclasses import replace
from datetime import date

import pytest
from PySide6.QtCore import QPointF
from PySide6.QtWidgets import QApplication, QDoubleSpinBox, QLineEdit

from caselight.cases.case import Case
from caselight.cases.file import read_case, write_case
from caselight.models.record import ClinicalRecord, Treatment
from caselight.rendering.plots import Band, Points
from caselight.review.judging import set_silent
from caselight.ui.panels.risk.cards import CardDialog
from caselight.ui.panels.timeline.fitting import MEASUREMENTS, PATIENTS, FitDialog
from tests.plugins.psa_cohorts import write_cohort
from tests.ui.test_risk_panel import reach


@pytest.fixture(autouse=True)
def _leave_nothing_behind():
    yield
    set_silent(False)


def open_values(user, panel):
    user.click_button("Values…", panel)
    user.focus(panel.values_dialog)
    return panel.values_dialog


def type_value(user, dialog, day, value):
    dialog.day.setText(day)
    dialog.value.setText(value)
    user.click_button("Add", dialog)


def test_a_new_value_moves_the_path_and_the_explanation(user, demo_copy):
    user.drop(path := demo_copy("prostate"))
    user.settle()
    panel, risk = user.panel("Timeline"), user.panel("Risk")
    assert "0.78 on 7 Oct 2025" in user.text_in(panel)
    assert risk.tiles["psa-trajectory"].headline.text() + " in 2" in user.text_in(panel)
    assert any(isinstance(mark, Band) for mark in panel.course.plot.marks)
    assert panel.height() < user.window.height() / 5
    user.screenshot("timeline")

    revealed = []
    user.workbench.reveal_requested.connect(revealed.append)
    user.click(panel.log)
    user.settle()
    scan = next(m for m in panel.course.plot.marks if isinstance(m, Points) and m.ids)
    chart = panel.course.chart
    at = chart.mapFromScene(chart.getViewBox().mapViewToScene(QPointF(scan.x[0], scan.y[0])))
    user.click(chart.viewport(), at)
    assert revealed == [user.case.timeline[0]]
    user.click(panel.log)

    user.click(panel.explain)
    user.settle()
    user.screenshot("timeline-explained")
    bar = panel.explanation
    before = bar.attribution
    assert "Decipher 0.68" in bar.sentence.text()
    user.click(bar.ratings[4])

    def override(dialog):
        dialog.findChild(QDoubleSpinBox).setValue(35)
        dialog.findChildren(QLineEdit)[-1].setText("<b>Node-positive</b> on PET")
        dialog.accept()

    user.when_asked(override)
    user.click(bar.override)
    user.settle()
    assert risk.tiles["deep-survival"].headline.text() == "35 % (overridden)"
    (judged,) = read_case(path).judged_scores
    assert (judged.rating, judged.override_risk) == (4, 0.35)
    assert judged.inputs["psa_history"].readings[-1].value == 1.4

    dialog = open_values(user, panel)
    type_value(user, dialog, "2099-01-01", "3")
    assert "3 on 1 Jan 2099 is in the future" in dialog.message.text()
    type_value(user, dialog, "2026-12-15", "3,1")
    user.settle()
    user.screenshot("timeline-values")
    assert "yes, 3.1 on 15 Dec 2026" in user.text_in(panel)
    assert len(bar.attribution.amounts) == len(before.amounts) + 1
    assert bar.attribution.risk > before.risk
    # The rating and the override were of other inputs.
    assert "overridden" not in risk.tiles["deep-survival"].headline.text()
    assert not bar.ratings[4].isChecked()
    user.click_button("Close", dialog)
    user.click(panel.explain)
    user.settle()
    assert panel.height() < user.window.height() / 5


def test_silent_mode_records_without_showing_or_taking_an_undo_step(user, demo_copy):
    user.choose("File", "Risk models", "Silent mode")
    user.drop(path := demo_copy("prostate"))
    user.wait_until(lambda: user.case.judged_scores)
    user.settle()
    assert user.panel("Risk").scores["deep-survival"].prediction is None
    assert not user.panel("Timeline").explain.isVisible()
    (recorded,) = read_case(path).judged_scores
    assert 0 < recorded.values["risk_2y"] < 1
    assert not user.workbench.document.past


def test_a_real_case_is_pasted_in_and_offered_a_fit(user, tmp_path):
    record = ClinicalRecord({"diagnosis": "anal"}, (Treatment("radiotherapy", date(2021, 1, 15)),))
    write_case(Case(clinical=record), path := tmp_path / "real.caselight")
    user.drop(path)
    user.settle()
    panel = user.panel("Timeline")
    assert not panel.isVisible()
    prostate = record.with_value("diagnosis", "prostate")
    user.workbench.edit("Set Diagnosis", replace(user.case, clinical=prostate))
    user.settle()
    assert panel.isVisible()
    assert panel.height() < 50

    user.click(reach(user, user.panel("Risk").tiles["psa-trajectory"].fill_in))
    user.focus(dialog := panel.values_dialog)
    QApplication.clipboard().setText("19/07/2022\t<0.5\n20/04/2021\t5,1\n17/01/2023\t0.8\n")
    user.click_button("Paste", dialog)
    user.click_button("Close", dialog)
    user.settle()
    assert [(v.value, v.below_limit) for v in user.case.clinical.markers] == [
        (5.1, False),
        (0.5, True),
        (0.8, False),
    ]
    user.screenshot("timeline-real")
    (tmp_path / "bad.csv").write_text("date,psa\n2024-09-01,-3\n")
    dialog.import_file(tmp_path / "bad.csv")
    user.settle()
    assert "-3 on 1 Sep 2024 is outside" in dialog.message.text()

    user.click(panel.fit_offer)
    fit = panel.findChild(FitDialog)
    user.focus(fit)
    for name, table in zip((PATIENTS, MEASUREMENTS), write_cohort(tmp_path, 250), strict=True):
        fit.use_table(name, table)
    user.settle()
    user.screenshot("timeline-fit")
    fit.mapped["hormone_years"].setCurrentText("hormone_years")
    fit.choices["landmark"].setText("9")
    user.click(fit.start)
    assert "another landmark with “Landmark”" in user.wait_until(fit.problem.text)
    fit.choices["landmark"].clear()
    user.click(fit.start)
    card = user.wait_until(lambda: panel.findChild(CardDialog))
    user.focus(card)
    user.screenshot("timeline-fitted")
    user.click_button("Use this model", card)
    user.settle()
    assert panel.explain.isVisible()
    assert not panel.fit_offer.isVisible()
