"""What the analysis steps share: a form at the left, and its exhibits at the right."""

import re
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QLineEdit, QSplitter, QWidget

from caselight.review.exhibits import Exhibits, save_exhibits
from caselight.review.results import Immediate, Results
from caselight.review.study.kinds import Kind
from caselight.review.study.question import Question
from caselight.review.study.table import TEST, TRAINING, StudyTable
from caselight.runtime.errors import CaselightError, InputError
from caselight.runtime.files import free_path, own_folder
from caselight.runtime.jobs import Job
from caselight.runtime.progress import Progress
from caselight.tables.cells import parse_number
from caselight.ui.plot_view import PLOTTING
from caselight.ui.shell.preferences import preferences
from caselight.ui.widgets import button, choice, column, holding, label, row, scrolling, set_role
from caselight.ui.workspaces.cohort.exhibits_view import ExhibitsView
from caselight.ui.workspaces.cohort.pickers import ColumnList, ColumnPicker, form_layout, narrow
from caselight.ui.workspaces.cohort.session import StudySession

Work = Callable[[Any, Progress], Any]
"""Given ``review.study.analyses``, which is too heavy to import on the window's thread."""
EVERYONE, SELECTED = "All", "Selected under Explore"
PARTS = {"Training set": TRAINING, "Test set": TEST}
_LEAST_FORM_PX = 318
_FLAGS = {
    r"with --map \S+?=COLUMN": "in the form",
    r"with --time-unit": "under “Its unit”",
    r"with --time": "under “Follow-up”",
    r"with --measurements": "under “Long tables”",
    r"a --measurements table": "a long table",
    r"give their folder with --study\..*": "open their folder as the study.",
    r"--study": "study",
    r"--option ": "",
}


class AnalysisPage(QWidget):
    title: ClassVar[str]
    about: ClassVar[str]
    verb: ClassVar[str]
    usual_part: ClassVar[str] = "Training set"
    """Whom it starts with, in a study that has a test set."""

    def __init__(self, session: StudySession) -> None:
        super().__init__()
        self.session, self.form = session, form_layout()
        self.outcome, self.time = ColumnPicker(), ColumnPicker("None: a yes or no")
        self.terms, self.patients = ColumnList(), narrow(choice([], lambda _: None))
        self.view, self.message = ExhibitsView(), label(self.about, "muted", wrap=True)
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.stale = label("The study has changed since this was computed.", "warning", wrap=True)
        self.start = button(self.verb, self._start, "primary")
        self.actions_row = row(self.stale, None, button("Export…", self._export))
        self.actions_row.setStretch(0, 9)
        self.body = column(self.form, margin=8)
        left = holding(column(scrolling(self.body), row(self.start, margin=8), spacing=0))
        left.setMinimumWidth(_LEAST_FORM_PX)
        self._result = holding(column(self.view, self.actions_row, margin=6))
        self._result.hide()
        right = column(self.message, self._result)
        self.message.setContentsMargins(60, 0, 60, 0)
        parts = QSplitter(childrenCollapsible=False)
        parts.addWidget(left)
        parts.addWidget(holding(right))
        parts.setSizes([2800, 7200])
        self.setLayout(row(parts))
        self._offered: StudyTable | None = None
        self._answered: StudyTable | None = None
        self._job: Job[Any] | None = None
        self.outcome.picked.connect(self._outcome_picked)
        self.time.picked.connect(self._share_outcome)

    def offer(self, found: StudyTable) -> None:
        """Fill the lists of columns."""

    def work(self, found: StudyTable) -> Work:
        """Read the form. May raise ``InputError``."""
        raise NotImplementedError

    def show_result(self, result: Any) -> None:
        self.view.show_exhibits(result)

    def saver(self) -> Callable[[Path, Progress], object]:
        exhibits: Exhibits = self.view.exhibits
        return lambda folder, progress: save_exhibits(exhibits, folder, (), progress)

    def add_terms(self, caption: str) -> None:
        self.terms_part = holding(column(label(caption), self.terms, spacing=3))
        self.body.addWidget(self.terms_part, 1)

    def question(self, found: StudyTable, *more_terms: str, is_timed: bool = True) -> Question:
        among, rows = self.patients.currentText(), None
        if among == SELECTED:
            rows = np.array(sorted(found.row_of[each] for each in self.session.selection), int)
        elif among in PARTS:
            rows = found.in_split(PARTS[among])
        time = self.time.chosen if is_timed else ""
        return Question(found, self.outcome.chosen, time, (*self.terms.chosen, *more_terms), rows)

    def refresh(self, found: StudyTable, results: Results) -> None:
        if found is not self._offered:
            self._offer(found)
        if not self.outcome.chosen:
            self.outcome.choose(self.session.outcome[0] or next(iter(found.likely_outcomes), ""))
            self.time.choose(self.session.outcome[1] or found.time_of(self.outcome.chosen))
        if self._job and self._job not in self.session.workbench.jobs.running:
            self._job = None
            self._say("It was stopped.")
        self.start.setText("Stop" if self._job else self.verb)

    def outcome_kinds(self) -> tuple[Kind, ...]:
        return (Kind.STATUS,)

    def _offer(self, found: StudyTable) -> None:
        had_split = bool(self._offered and self._offered.study.split)
        self._offered, among = found, self.patients.currentText()
        self.outcome.offer(found.columns(self.outcome_kinds()))
        self.time.offer(found.columns([Kind.NUMBER, Kind.GRADE]))
        self.patients.clear()
        self.patients.addItems([EVERYONE, SELECTED, *(PARTS if found.study.split else ())])
        self.patients.setCurrentText(
            among if had_split or not found.study.split else self.usual_part
        )
        self.stale.setVisible(bool(self._answered and not found.agrees_with(self._answered)))
        self.offer(found)

    def _outcome_picked(self) -> None:
        if found := self._offered:
            self.time.choose(found.time_of(self.outcome.chosen))
        self._share_outcome()

    def _share_outcome(self) -> None:
        self.session.outcome = self.outcome.chosen, self.time.chosen
        self.session.changed.emit()

    def _start(self) -> None:
        self.start.setFocus()
        if self._job:
            self._job.cancel()
        elif found := self.session.found:
            try:
                work = self.work(found)
            except InputError as error:
                self._say(str(error), "problem")
                return
            self._say("Working…")
            self._job = self.session.workbench.run(
                self.title,
                partial(_attempt, work),
                partial(self._finish, found),
                outlives_case=True,
            )
            self.session.changed.emit()

    def _finish(self, found: StudyTable, result: object) -> None:
        self._job = None
        if isinstance(result, CaselightError):
            self._say(str(result), "problem")
            return
        self._answered, now = found, self.session.found
        self.stale.setVisible(not (now and now.agrees_with(found)))
        self.show_result(result)
        self.message.hide()
        self._result.show()

    def _say(self, text: str, role: str = "muted") -> None:
        for flag, words in _FLAGS.items():
            text = re.sub(flag, words, text)
        self.message.setText(text)
        set_role(self.message, role)
        self._result.hide()
        self.message.show()

    def _export(self) -> None:
        usual = str(preferences().value("exports", own_folder("documents")))
        if chosen := QFileDialog.getExistingDirectory(self, "Export the figures and tables", usual):
            preferences().setValue("exports", chosen)
            folder, workbench = free_path(Path(chosen), self.title), self.session.workbench
            told = f"The figures (SVG, PDF) and tables (CSV, Excel) are in {folder}."
            work = partial(self.saver(), folder)
            workbench.run("Exporting", work, lambda _: workbench.tell(told), outlives_case=True)

    def stop(self) -> None:
        if self._job:
            self._job.cancel()


def typed_number(line: QLineEdit, caption: str, unit: str = "") -> float | None:
    try:
        return parse_number(line.text(), unit=unit) if line.text().strip() else None
    except InputError as error:
        raise InputError(f"{caption}: {error}") from None


def typed_risk(line: QLineEdit) -> float | None:
    """In percent, as the form says."""
    if (percent := typed_number(line, "Threshold", "%")) is None:
        return None
    if not 0 < percent < 100 or (percent < 1 and "%" not in line.text()):
        raise InputError("The threshold is a risk in percent, such as 17 or 0.5 %.")
    return percent / 100


def _attempt(work: Work, progress: Progress) -> object:
    """A refusal is shown in the step itself, beside the form that can answer it."""
    Immediate().get(PLOTTING)
    try:
        return work(import_module("caselight.review.study.analyses"), progress)
    except CaselightError as error:
        return error
