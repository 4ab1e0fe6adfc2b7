"""The window's side of `interfaces`: each feature, by mouse and keys, on the same files."""

import os
from contextlib import contextmanager
from datetime import date
from pathlib import Path

from heartbeat import Heartbeat


def in_the_window(folder):
    from caselight.ui.application import prepare_application
    from tests.display import ensure_display
    from tests.user import User

    ensure_display()
    prepare_application()
    user, beat = User(), Heartbeat()

    @contextmanager
    def step(name):
        user.settle()
        with beat.step(name):
            yield
            user.settle()

    for steps in (_scans, _slide, _record, _cohort):
        steps(user, step, Path(folder), Path(os.environ["CASELIGHT_HOME"]))
        user.focus()
        user.press("Ctrl+W")
    return beat.steps


def _scans(user, step, folder, out):
    from tests.ui.contouring import click_row, export, name_file
    from tests.ui.slide_reading import set_diagnosis

    with step("Open a patient"):
        user.drop(folder / "patient")
        user.wait_until(lambda: user.case.structures)
    user.click_button("Name Pre, Post")
    with step("Measure"):
        click_row(user, user.case.timeline[0], "GTVn1")
    click_row(user, user.case.timeline[1], "Post")
    registration = user.panel("Registration")
    with step("Register"):
        user.click(registration.start)
    assert user.case.alignments, user.notice
    with step("Score a case"):
        set_diagnosis(user, "anal")
    assert user.panel("Risk").scores["serial-pet"].values
    with step("Radiomics"):
        user.panel("Radiomics")
    with step("Export"):
        export(user, out / "plan.dcm", "Pre: CT")
    user.focus()
    with step("Report"):
        name_file(user, out / "board.pdf")
        user.choose("File", "Write a report…")
    assert (out / "board.pdf").exists(), user.notice


def _slide(user, step, folder, _):
    user.drop(folder / "slide.tif")
    user.settle()
    with step("Attention"):
        user.click_button("Confirm")
    assert user.panel("Slides").bar.gallery.entries, user.notice


def _record(user, step, folder, out):
    from PySide6.QtWidgets import QApplication

    from caselight.cases.case import Case
    from caselight.cases.file import write_case
    from caselight.models.record import ClinicalRecord, Treatment

    values = {"diagnosis": "prostate", "age": 67.0, "psa": 12.0, "clinical_stage": "T2b"}
    record = ClinicalRecord(values, (Treatment("radiotherapy", date(2018, 1, 1)),))
    write_case(Case(clinical=record), out / "record.caselight")
    user.drop(out / "record.caselight")
    user.settle()
    user.panel("PET/CT")
    risk, timeline = user.panel("Risk"), user.panel("Timeline")
    user.click(risk.tiles["mskcc-nodes"].fill_in)
    with step("Nomogram"):
        user.type("4+3")
    assert risk.scores["mskcc-nodes"].values
    user.click_button("Type, paste or import them…", timeline)
    user.focus(timeline.values_dialog)
    QApplication.clipboard().setText((folder / "psa.csv").read_text())
    with step("PSA trajectory"):
        user.click_button("Paste", timeline.values_dialog)
    assert risk.scores["psa-trajectory"].values
    user.click_button("Close", timeline.values_dialog)


def _cohort(user, step, folder, _):
    from tests.ui import cohort_user as forms

    user.drop(folder / "cohort.csv")
    for name, title, terms in (
        ("Regression", "Regression", ("age", "psa")),
        ("Validation", "Validate", ("nomogram",)),
        ("Fit a model", "Fit a model", ("age", "psa")),
    ):
        page = forms.step(user, title)
        if name == "Fit a model":
            forms.select(user, page.model, "Cox or Fine–Gray")
        forms.pick(user, page.outcome, "relapse")
        forms.pick(user, page.time, "years")
        if name == "Validation":
            user.settle()
            forms.fill(user, page.horizon, "5")
        forms.tick(user, page.terms, *terms)
        with step(name):
            assert not isinstance(said := forms.run(user, page), str), said
