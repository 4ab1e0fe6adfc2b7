"""The Risk panel and the clinical form, in the real window."""

from dataclasses import replace

import pytest
from PySide6.QtCore import QPoint, QPointF
from PySide6.QtWidgets import QDialog, QScrollArea

from caselight.cases.case import Case
from caselight.cases.file import read_case, write_case
from caselight.contours.structure import Role
from caselight.imaging.series import Patient
from caselight.models.record import ClinicalRecord
from caselight.review.results import Immediate
from caselight.review.scoring import score_case
from tests.pathology.made_slides import real_encoder_folder

CASE_C = {"age": 67.0, "psa": 12.0, "biopsy_grade_group": 3.0, "clinical_stage": "T2b"}


def open_record(user, folder, name="case", **values):
    path = folder / f"{name}.caselight"
    write_case(Case(Patient("0042"), ClinicalRecord(values)), path)
    user.drop(path)
    user.wait_until(lambda: user.workbench.document and user.workbench.document.name == name)
    user.settle()
    return path


def reach(user, widget):
    """Scroll to a widget, as the wheel would."""
    user.settle()
    for area in widget.window().findChildren(QScrollArea):
        if area.isAncestorOf(widget):
            area.ensureWidgetVisible(widget, 0, 30)
    user.pause()
    return widget


def retype(user, editor, text):
    user.click(reach(user, editor), QPoint(5, 8))
    user.press("Ctrl+A")
    user.type(text)
    user.settle()


def test_a_score_follows_the_keys_and_agrees_everywhere(user, tmp_path, caselight):
    path = open_record(user, tmp_path)
    risk = user.panel("Risk")
    user.screenshot("risk-no-diagnosis")
    user.click(risk.diagnosis)
    user.choose("prostate")
    user.focus()
    user.settle()
    nodes = risk.tiles["mskcc-nodes"]
    assert "Age at diagnosis, PSA at diagnosis" in nodes.detail.text()
    user.screenshot("risk-missing")

    user.click(nodes.fill_in)
    user.type("67")
    user.press("Tab")
    user.type("12,0")
    user.press("Tab")
    user.type("ct2B")
    user.press("Tab")
    user.type("4+3")
    user.settle()
    assert nodes.headline.text() == "27 %"
    assert user.case.clinical.values == {**CASE_C, "diagnosis": "prostate", "biopsy_gleason": "4+3"}
    user.click(nodes.why)
    user.screenshot("risk-typed")

    in_window = risk.scores["mskcc-nodes"].values["risk"]
    printed = caselight("score", path, "--model", "mskcc-nodes", "--json").json["scores"][0]
    in_python = {s.model.id: s for s in score_case(read_case(path), Immediate())}["mskcc-nodes"]
    assert in_window == printed["values"]["risk"] == in_python.values["risk"]
    assert in_window == pytest.approx(0.265710, abs=1e-6)

    form = user.panel("Clinical")
    retype(user, form.rows["psa"].editor, "22.5")
    assert risk.scores["mskcc-nodes"].values["risk"] > in_window
    user.press("Ctrl+Z")
    user.settle()
    assert (form.rows["psa"].editor.text(), nodes.headline.text()) == ("12", "27 %")
    steps = len(user.workbench.document.past)
    retype(user, form.rows["psa"].editor, "35")
    user.press("Escape")
    assert (user.case.clinical.values["psa"], len(user.workbench.document.past)) == (12, steps)

    retype(user, form.rows["psa"].editor, "80")
    assert nodes.headline.text() == "not covered"
    assert "0.1 to 50 ng/mL" in nodes.detail.text()
    retype(user, form.rows["age"].editor, "670")
    user.press("Tab")
    assert user.case.clinical.values["age"] == 67
    assert "outside 0 to 120 years" in form.rows["age"].problem.text()
    user.screenshot("risk-refused")


def test_a_blinded_reader_sees_no_score_and_no_grade(user, tmp_path):
    open_record(user, tmp_path, diagnosis="prostate", **CASE_C)
    risk, form = user.panel("Risk"), user.panel("Clinical")
    for is_blind in (True, False):
        user.workbench.is_reading_blind = is_blind
        risk.refresh_now()
        form.refresh_now()
        assert ("27 %" not in user.text_in(risk)) == is_blind
        assert form.rows["biopsy_grade_group"].isHidden() == is_blind


def test_what_if_compares_without_touching_the_record(user, tmp_path):
    open_record(user, tmp_path, diagnosis="prostate", **CASE_C)
    risk = user.panel("Risk")
    nodes = risk.tiles["mskcc-nodes"]
    user.click(nodes.what_if)
    for name, text in {"age": "70", "psa": "22", "biopsy_grade_group": "4"}.items():
        retype(user, nodes.inputs.rows[name].editor, text)
    retype(user, nodes.inputs.rows["clinical_stage"].editor, "T2c")
    assert nodes.headline.text() == "27 % → 56 %"
    assert risk.tiles["damico"].headline.text().split() == ["Intermediate", "→", "High"]
    assert not user.workbench.document.past
    user.screenshot("risk-what-if")
    user.click(risk.end_trial_button)
    user.settle()
    assert nodes.headline.text() == "27 %"

    user.click(reach(user, nodes.card))
    card = risk.findChild(QDialog)
    user.focus(card)
    assert "2 June 2022" in user.text_in(card)
    user.screenshot("risk-card")
    user.click_button("Close", card)
    user.focus()

    user.click(reach(user, nodes.what_if))
    retype(user, nodes.inputs.rows["psa"].editor, "30")
    open_record(user, tmp_path, "next", diagnosis="prostate", **CASE_C)
    assert risk.tiles["mskcc-nodes"].headline.text() == "27 %"


def test_a_treatment_and_an_imported_row_bring_the_later_models(user, tmp_path):
    open_record(user, tmp_path, diagnosis="prostate", **CASE_C)
    risk, form = user.panel("Risk"), user.panel("Clinical")
    assert "tendulkar" not in risk.tiles
    user.click(form.treatments.open_button)
    user.type("prostatectomy")
    user.press("Tab")
    user.type("03/04/2024")
    user.press("Return")
    assert "could be" in form.treatments.problem.text()
    user.screenshot("clinical-treatment")
    retype(user, form.treatments.start, "2024-04-03")
    user.press("Return")
    user.settle()
    assert "psa_before_salvage" in risk.scores["tendulkar"].missing

    table = tmp_path / "clinic.csv"
    table.write_text(
        "Patient ID;PSA before salvage (ng/mL);path_grade_group;ECE;SVI;Positive margin;"
        "salvage_dose;salvage_adt;Surgeon\n"
        "41;1,9;4+5;ja;ja;nein;64;nein;A\n"
        "42;0,5;3+4;ja;nein;ja;66;nein;B\n"
    )
    form.import_table(table)
    user.settle()
    assert risk.scores["tendulkar"].values["metastasis_10y"] == pytest.approx(0.116548, abs=1e-6)
    assert "Columns not used: Surgeon" in user.notice
    user.screenshot("risk-after-surgery")


def test_a_typed_model_joins_the_panel_and_can_be_removed(user, tmp_path):
    open_record(user, tmp_path, diagnosis="prostate", **CASE_C)
    risk = user.panel("Risk")
    user.click(reach(user, risk.more))
    user.choose("Type a model's coefficients…")
    dialog = risk.findChild(QDialog)
    user.focus(dialog)
    dialog.kind.setCurrentText("logistic")
    dialog.name.setText("<b>Ours</b> & theirs")
    for line, texts in enumerate((("intercept", "−3"), ("psa", "0,1"), ("ki67", "0.02"))):
        for box, text in zip(dialog.terms[line], texts, strict=True):
            box.setText(text)
    user.screenshot("risk-coefficients")
    user.click(dialog.add_button)
    user.focus()
    retype(user, user.panel("Clinical").rows["ki67"].editor, "90")
    tile = next(tile for name, tile in risk.tiles.items() if name.startswith("logistic-"))
    assert (tile.name.text(), tile.headline.text()) == ("<b>Ours</b> & theirs", "50 %")

    user.click(reach(user, tile.card))
    card = next(each for each in risk.findChildren(QDialog) if each.isVisible())
    user.focus(card)
    user.click_button("Remove", card)
    user.settle()
    assert tile.isHidden()


def live_values(risk):
    return {name: dict(score.values) for name, score in risk.scores.items() if score.values}


def changed_by(user, risk, act):
    """The models whose numbers an edit moves. Undo must bring every number back."""
    before = live_values(risk)
    act()
    user.settle()
    after = live_values(risk)
    user.press("Ctrl+Z")
    user.settle()
    assert live_values(risk) == before
    return {name for name in before if after.get(name) != before[name]}


def test_a_stroke_and_a_typed_psa_each_move_the_right_scores(user, demo_copy):
    path = demo_copy("prostate")
    write_case(replace(read_case(path), slides=()), path)
    user.drop(path)
    user.wait_until(lambda: user.case.structures)
    risk, form = user.panel("Risk"), user.panel("Clinical")
    user.settle()
    user.screenshot("risk-prostate")
    ensemble = risk.tiles["psma-nodes-simulated"]
    user.click(reach(user, next(iter(ensemble.readings.values()))), QPoint(20, 5))
    user.settle()
    tumour = user.workbench.structure
    assert tumour.role == Role.PRIMARY
    user.screenshot("risk-prostate-ensemble")

    def erase():
        pane = user.pane()
        user.press("E")
        start = pane.screen_position(tumour.region.centroid_mm)
        user.drag(pane, [start, start + QPointF(6, 0)])

    assert changed_by(user, risk, erase) == {"psma-nodes", "psma-nodes-simulated"}
    typed = changed_by(user, risk, lambda: retype(user, form.rows["psa_at_pet"].editor, "30"))
    assert typed == {"psma-nodes-simulated"}


def test_an_excluded_patch_moves_the_scores_that_read_the_slides(user, demo_copy):
    real_encoder_folder()
    path = demo_copy("prostatectomy")
    case = read_case(path)
    write_case(replace(case, slides=case.slides[:1]), path)
    user.drop(path)
    user.wait_until(lambda: user.case.slides)
    risk = user.panel("Risk")
    user.settle()
    user.screenshot("risk-prostatectomy")
    fused = risk.tiles["post-prostatectomy-simulated"]
    reach(user, risk.tiles["post-prostatectomy"].card)
    user.screenshot("risk-open-arms")
    user.click(reach(user, fused.why))
    user.click(reach(user, fused.inputs.rows["slides"].name))
    user.settle()
    user.screenshot("risk-fused")

    def exclude():
        user.when_asked(lambda dialog: user.press("Return"))
        user.press("X")
        user.settle()
        assert fused.score.values["score"] < before

    before = fused.score.values["score"]
    moved = changed_by(user, risk, exclude)
    assert moved == {"morphology", "post-prostatectomy", "post-prostatectomy-simulated"}
