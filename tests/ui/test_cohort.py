"""The Cohort workspace, by mouse and keys."""

import os

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QApplication, QLineEdit, QPlainTextEdit
from pytest import approx

from caselight.cases.study import read_study
from caselight.ui.workspaces.cohort.pickers import ColumnPicker
from tests.review.batch_study import write_scan
from tests.review.made_study import write_member
from tests.ui.cohort_user import (
    fill,
    pick,
    point,
    run,
    select,
    step,
    surround,
    tick,
)

COUNT = 60


@pytest.fixture
def sheet(tmp_path):
    """Patient n has a marker of n. Most of those with a high one had a metastasis."""
    random, lines = np.random.default_rng(1), ["Patient;marker;other;surgery;last seen;metastasis"]
    for n in range(COUNT):
        spread = f"15.{1 + n % 12}.{2023 - n // 20}" if random.random() < n / COUNT else ""
        lines.append(f"P{n};{n};{random.normal():.2f};1.3.2020;28.{1 + n % 9}.2025;{spread}")
    (path := tmp_path / "patients.csv").write_text("\n".join(lines))
    return path


def opened(user, *paths):
    user.drop(*paths)
    user.settle()
    assert user.window.workspace.title == "Cohort"
    return user.window.workspace


def cell(grid, place):
    return grid.viewport(), grid.visualRect(grid.cells.index(place, 0)).center()


def ringed(plot):
    return len(plot.view.chart.getPlotItem().items[-1].data)


def test_the_table_and_the_plots_share_one_selection(user, sheet):
    cohort = opened(user, sheet)
    page, session, grid = cohort.page, cohort.session, cohort.page.grid
    plots = page.box, page.scatter, page.embedding
    user.click(*cell(grid, 1))
    user.click(*cell(grid, 3), modifiers=Qt.KeyboardModifier.ShiftModifier)
    assert session.selection == {"P1", "P2", "P3"}
    assert [ringed(plot) for plot in plots] == [3, 3, 3]
    user.press("Ctrl+C")
    assert QApplication.clipboard().text().splitlines()[1].startswith("P1\t1\t")

    pick(user, page.x_column, "marker")
    user.settle()
    surround(user, page.scatter, ["P50", "P59"])
    assert session.selection == {f"P{n}" for n in range(50, 60)}
    assert [ringed(plot) for plot in plots] == [10, 10, 10]
    assert grid.viewport().rect().contains(cell(grid, 50)[1])

    header = grid.horizontalHeader()
    for _ in range(2):
        user.click(header.viewport(), header.viewport().rect().topLeft() + QPoint(40, 10))
        user.settle()
        user.pause(QApplication.doubleClickInterval() / 1000)
    assert [grid.cells.label(place) for place in range(2)] == ["P59", "P58"]
    user.double_click(*point(page.scatter, "P30"))
    assert "P30 has no case" in user.notice

    # Saved again from the spreadsheet program, it is read again on coming back.
    sheet.write_text(sheet.read_text().replace("P59;59", "P59;590"))
    os.utime(sheet, (1, 1))
    user.panel("PET/CT")
    user.panel("Cohort")
    user.settle()
    assert grid.cells.index(0, 0).data() == "590"


def test_a_study_of_nifti_files_is_processed_and_described_by_its_means(user, tmp_path):
    for number in range(4):
        write_scan(tmp_path / "patients" / f"P{number}", f"P{number}_", suv=3 + number)
    (sheet := tmp_path / "arms.csv").write_text("Patient,arm\nP0,a\nP1,a\nP2,b\nP3,b")

    def answer(dialog):
        typed = {"patients": tmp_path / "patients", "primary": "*1", "HU": "*ct", "SUVbw": "*pet"}
        for name, text in typed.items():
            fill(user, dialog.findChild(QLineEdit, name), str(text))
        user.screenshot("cohort-batch")
        user.click_button("OK", dialog)

    user.panel("Cohort")
    user.when_asked(answer)
    user.click_button("Process patients…")
    user.settle()
    user.focus()
    opened(user, sheet)
    page = step(user, "Baseline table")
    pick(user, page.outcome, "arm")
    tick(user, page.terms, "suv_max_pre")
    user.click_button("Means and t tests")
    (row,) = run(user, page).tables["baseline"]
    user.screenshot("cohort-means")
    assert (row["a (n = 2)"], row["b (n = 2)"]) == ("3.5 (0.707)", "5.5 (0.707)")


def test_endpoints_a_test_set_and_a_locked_model(user, sheet):
    cohort = opened(user, sheet)

    def choose_dates(dialog):
        pick(user, dialog.findChild(ColumnPicker, "origin"), "surgery")
        user.screenshot("cohort-endpoints")
        user.click_button("OK", dialog)

    user.when_asked(choose_dates)
    user.click_button("Endpoints…")
    user.settle()
    user.focus()
    page = step(user, "Regression")
    assert (page.outcome.chosen, page.time.chosen) == (
        "endpoint_metastasis",
        "endpoint_metastasis_years",
    )
    assert run(user, page) == "Tick at least one covariate."
    tick(user, page.terms, "marker", "other")
    marker, other = run(user, page).tables["regression"]
    assert marker["ratio_ci"][0] > 1 and other["ratio_ci"][0] < 1 < other["ratio_ci"][1]

    user.when_asked(lambda dialog: user.click_button("OK", dialog))
    user.click_button("Test set…")
    user.settle()
    user.focus()
    assert not page.stale.isVisible()
    assert len(read_study(cohort.session.study.folder).split.patients) == 18

    page = step(user, "Fit a model")
    assert page.model.currentText() == "Cox or Fine–Gray"
    tick(user, page.terms, "marker")
    select(user, page.model, "Logistic regression")
    assert "needs its follow-up time" in run(user, page)
    select(user, page.model, "Cox or Fine–Gray")
    fill(user, page.horizon, "3")
    assert len(run(user, page).tables["held-out"]) == 42
    select(user, page.model, "Logistic regression")
    assert "the result of “Cox or Fine–Gray”" in user.text_in(page)
    user.click(page.use)
    user.settle()

    page = step(user, "Validate")
    (risk,) = (name for name in cohort.session.found.visible if name.endswith("_risk"))
    tick(user, page.terms, risk)
    fill(user, page.horizon, "9")
    assert "not within follow-up" in run(user, page)
    fill(user, page.horizon, "3")
    shown = run(user, page)
    assert shown.notes[0].startswith("18 patients")
    assert {"roc", "decision-curve", "incidence"} <= shown.figures.keys()

    # Whichever figure came before, an axis in percent shows percent.
    tabs, names = page.view.figure_tabs, list(shown.figures)
    for name in ("decision-curve", "incidence"):
        user.click(tabs, tabs.tabRect(names.index(name)).center())
    axis = page.view.plot.chart.getAxis("left")
    assert axis.tickStrings([0.2], axis.scale * axis.autoSIPrefixScale, 0.1) == ["20"]

    sheet.write_text(sheet.read_text().replace("P59;59", "P59;58.5"))
    user.panel("PET/CT")
    user.panel("Cohort")
    user.settle()
    assert page.stale.isVisible()


def test_cases_join_a_spreadsheet_and_can_be_contoured_blind(user, tmp_path):
    clinical = {"age": "67", "psa": "12", "biopsy_grade_group": "3", "clinical_stage": "T2b"}
    for patient in ("A", "B"):
        write_member(
            tmp_path / "study", tmp_path, patient, (6.0,), diagnosis="prostate", **clinical
        )
    (sheet := tmp_path / "outcomes.csv").write_text("id,relapse\nA,1\nC,0\n")
    cohort = opened(user, tmp_path / "study", sheet)
    assert user.notice == "Rows with no case: C: row 3. Cases with no row: B."
    user.click(cohort.findings)
    listed = next(t for t in cohort.findChildren(QPlainTextEdit) if t.isVisible())
    assert "Cases with no row (1)\n    B" in listed.toPlainText()
    listed.window().close()
    user.focus()
    grid = cohort.page.grid
    assert {"relapse", "mskcc_nodes_risk"} <= set(grid.cells.names)
    assert cohort.session.found.table.numbers("suv_max_pre")[0] == approx(6, abs=0.01)

    user.click_button("Hide outcomes and scores")
    user.settle()
    assert not {"relapse", "mskcc_nodes_risk"} & set(grid.cells.names)
    assert not cohort.page.by.chosen and not cohort.tabs.isTabEnabled(1)
    user.double_click(*cell(grid, 0))
    user.settle()
    assert (user.case.patient.id, user.window.workspace.title) == ("A", "PET/CT")
    risk = user.panel("Risk")
    assert "%" not in user.text_in(risk) and "Scores are hidden" in user.text_in(risk)
    assert read_study(tmp_path / "study").blinded

    user.panel("Cohort")
    user.click_button("Hide outcomes and scores")
    user.settle()
    assert risk.tiles["mskcc-nodes"].isVisible()
