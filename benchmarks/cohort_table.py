"""The Cohort workspace with 10,000 patients by 1,000 columns, in the real window.

An action's figure is the CPU time of the window's own thread, from the input to the finished
drawing. Other programs on the machine do not lengthen it, and nor does waiting for a worker.
"""

import os
import statistics
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from stopwatch import timed

sys.path.append(str(Path(__file__).parents[1]))

PATIENTS, COLUMNS = 10_000, 1_000


def write_sheet(path):
    random = np.random.default_rng(0)
    with path.open("w") as file:
        print("patient_id,outcome", *(f"f{n}" for n in range(COLUMNS - 2)), sep=",", file=file)
        for patient in range(PATIENTS):
            outcome = patient % 3 == 0
            values = (random.normal(size=COLUMNS - 2) + 0.2 * outcome).round(4).tolist()
            print(f"P{patient},{outcome:d},{','.join(map(str, values))}", file=file)


def measure(user, title, action, repeats=1):
    """The window's longest turn of its event loop, and the time until all is on screen."""
    from PySide6.QtWidgets import QApplication

    def is_busy():
        return user.workbench.jobs.running or any(p.is_refresh_due for p in user.window.panels)

    longest, totals = [], []
    for repeat in range(repeats):
        turns, quiet, began = [], 0, time.process_time()
        while quiet < 2:
            start = time.thread_time()
            action(repeat) if not turns else time.sleep(0.004)
            QApplication.processEvents()
            turns.append(time.thread_time() - start)
            quiet = 0 if is_busy() else quiet + 1
        longest.append(max(turns))
        totals.append(time.process_time() - began)
    window_ms, all_ms = (1000 * statistics.median(each) for each in (longest, totals))
    print(f"| {title} | {window_ms:.0f} ms | {all_ms:,.0f} ms |", flush=True)


def in_the_window(sheet):
    from PySide6.QtCore import QPoint

    from caselight.ui.application import prepare_application
    from tests.display import ensure_display
    from tests.user import User

    ensure_display()
    prepare_application()
    user = User()
    cohort = user.panel("Cohort")
    print("| Action | Longest pause of the window | CPU until done, all threads |\n|---|---|---|")
    measure(
        user,
        "Open the spreadsheet, with three plots",
        lambda _: user.window.opener.open_paths([sheet]),
    )
    page, session = cohort.page, cohort.session
    grid, chart = page.grid, page.scatter.view.chart.viewport()
    assert len(session.found) == PATIENTS and page.embedding.view.plot, user.notice

    paints = []
    paint = grid.paintEvent
    grid.paintEvent = lambda event: paints.append(paint(event))

    def surround(repeat):
        user.drag(chart, [QPoint(45 + repeat, 10), QPoint(chart.width() - 5, chart.height() - 40)])

    def plot_another(repeat):
        page.y_column.choose(f"f{10 + repeat}")
        page.y_column.picked.emit()

    measure(
        user, "Scroll down a page", lambda n: grid.verticalScrollBar().setValue(300 * n + 9), 15
    )
    measure(
        user, "Scroll across", lambda n: grid.horizontalScrollBar().setValue(4000 * n + 900), 15
    )
    assert len(paints) >= 30, "The table was not drawn."
    measure(user, "Click a row", lambda n: user.click(grid.viewport(), QPoint(50, 10 + 20 * n)), 7)
    measure(user, "Drag around most points", surround, 3)
    assert len(session.selection) > PATIENTS / 2
    measure(
        user, "Scroll with those selected", lambda n: grid.verticalScrollBar().setValue(99 * n), 9
    )
    session.select([])
    measure(user, "Sort by a column", lambda n: grid.sort_requested.emit(f"f{n}"), 5)
    measure(user, "Plot another column", plot_another, 5)
    measure(user, "Type in the column filter", lambda n: page.search.setText(f"f{n}"), 5)
    measure(user, "Go to feature screening", lambda _: cohort.tabs.setCurrentIndex(2))
    cohort.page.terms.tick(session.found.visible)
    measure(user, "Screen every column", lambda _: cohort.page.start.click())
    assert len(cohort.page.view.exhibits.tables["screening"]) == COLUMNS - 2
    user.leave()


def from_cases(folder):
    """What an edit to one case costs, beyond measuring it, when the numbers are the cases' own."""
    from caselight.cases.study import Study
    from caselight.review.case_row import Group
    from caselight.review.study.assembling import assemble
    from caselight.review.study.members import Block, Member

    names, random = tuple(f"f{n}" for n in range(COLUMNS)), np.random.default_rng(0)
    block = Block(Group.RADIOMICS, names, np.empty(0), None)
    members = [
        Member(folder, (), f"P{n}", blocks=(replace(block, values=random.random(COLUMNS)),))
        for n in range(PATIENTS)
    ]
    took = timed(lambda: assemble(Study(folder), members, None), 3)
    print(
        f"| Rebuild the table from 10,000 cases' rows | background | {1000 * took.cpu_s:,.0f} ms |"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["CASELIGHT_HOME"] = scratch
        write_sheet(sheet := Path(scratch, "cohort.csv"))
        in_the_window(sheet)
        from_cases(Path(scratch))
