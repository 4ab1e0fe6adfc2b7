"""Fitting a PSA model on the user's two tables."""

import re
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QFileDialog,
    QFormLayout,
    QLineEdit,
    QSpinBox,
    QWidget,
)

from caselight.models.contract import RiskModel
from caselight.models.discovery import add_model, catalogue
from caselight.models.time_units import YEARS_PER
from caselight.models.training import Options, Trainable
from caselight.review.timeline import psa_models
from caselight.runtime.errors import CaselightError
from caselight.runtime.files import free_path, own_folder
from caselight.runtime.jobs import Job
from caselight.runtime.progress import Progress
from caselight.tables.reading import read_table
from caselight.tables.table import Table
from caselight.ui.panels.risk.cards import CardDialog
from caselight.ui.panels.timeline.values import TABLES
from caselight.ui.widgets import STRETCH, button, column, label, literal, row
from caselight.ui.workbench import Workbench

if TYPE_CHECKING:
    from caselight.review.fitting import Report

PATIENTS, MEASUREMENTS = "Patients", "PSA values"
_ABOUT = (
    "The table of patients has a row for each: patient_id, the outcome, the follow-up, and any of "
    "hormone_years, decipher, oncotype_gps and prolaris. The table of PSA values has a row for "
    "each test: patient_id, years since treatment, and psa."
)
_MAPPED = {"hormone_years": ("Hormones began", PATIENTS), "psa": ("PSA column", MEASUREMENTS)}
_BOXES = {f"--map {name}": box for name, (box, _) in _MAPPED.items()}
_BOXES |= {"--option landmark": "Landmark", "--option scores": "Scores"}
_BOXES |= {"--time-unit": "Unit", "--seed": "Seed"}
_HINTS = {"landmark": "2 (years)", "scores": "name:lowest:highest", "subgroup": "a column"}


class FitDialog(QDialog):
    """It stays open while the fit runs, so that after a refusal one choice can be changed."""

    def __init__(self, parent: QWidget, workbench: Workbench) -> None:
        super().__init__(parent)
        self.setWindowTitle("Fit a PSA model on your cohort")
        self.setMinimumWidth(540)
        self._workbench, self._parent = workbench, parent
        self._tables: dict[str, tuple[Path, Table]] = {}
        self._job: Job[Any] | None = None
        self.kind, self.outcome, self.time, self.unit = (QComboBox() for _ in range(4))
        kinds = [model for model in psa_models() if model.id in catalogue().trainables]
        for model in reversed(kinds):
            self.kind.addItem(model.card.title, model.id)
        self.unit.addItems(["as its heading says", *YEARS_PER])
        self.files = {
            n: button("Choose…", partial(self._pick, n)) for n in (PATIENTS, MEASUREMENTS)
        }
        self.covariates = QLineEdit(placeholderText="age, log(psa), biopsy_grade_group")
        self._form = form = QFormLayout()
        named = {"Model": self.kind, **self.files, "Outcome": self.outcome, "Follow-up": self.time}
        self.mapped, self.seed = {name: QComboBox() for name in _MAPPED}, QSpinBox(maximum=9999)
        named |= {"Unit": self.unit} | {_MAPPED[name][0]: box for name, box in self.mapped.items()}
        for name, widget in {**named, "Covariates": self.covariates}.items():
            form.addRow(name, widget)
        self.choices: dict[str, QComboBox | QLineEdit] = {}
        for model in kinds:
            for name, values in catalogue().trainables[model.id].choices.items():
                if name not in self.choices:
                    form.addRow(name.capitalize(), self._editor(name, list(values)))
        form.addRow("Seed", self.seed)
        self.problem = label(role="problem", wrap=True)
        self.start = button("Fit", self._fit, "primary")
        self.start.setDefault(True)
        ends = row(STRETCH, button("Cancel", self.reject), self.start)
        self.setLayout(column(label(_ABOUT, "muted", True), form, self.problem, ends, margin=12))
        self.kind.currentIndexChanged.connect(self._show_choices)
        self.finished.connect(self._finish)
        self._show_choices()

    def use_table(self, name: str, path: Path) -> None:
        self._job = self._workbench.jobs.submit(
            "Reading the table", lambda _: read_table(path), partial(self._read, name, path)
        )

    @property
    def _trainable(self) -> Trainable:
        return catalogue().trainables[self.kind.currentData()]

    def _editor(self, name: str, values: list[str]) -> QWidget:
        box = QComboBox()
        box.addItems(values)
        self.choices[name] = box if values else QLineEdit(placeholderText=_HINTS.get(name, ""))
        return self.choices[name]

    def _show_choices(self) -> None:
        for name, editor in self.choices.items():
            self._form.setRowVisible(editor, name in self._trainable.choices)
        self._form.setRowVisible(self.covariates, "scores" not in self._trainable.choices)
        self._say("")

    def _say(self, problem: str) -> None:
        """A dialog does not grow by itself for text that wraps."""
        self.problem.setText(problem)
        self.adjustSize()

    def _pick(self, name: str) -> None:
        if path := QFileDialog.getOpenFileName(self, name, "", TABLES)[0]:
            self.use_table(name, Path(path))

    def _read(self, name: str, path: Path, job: Job[Table]) -> None:
        if not self._succeeded(job):
            return
        table = job.future.result()
        self._say("")
        self._tables[name] = path, table
        self.files[name].setText(literal(f"{path.name} ({len(table):,} rows)"))
        for key, box in self.mapped.items():
            if _MAPPED[key][1] == name:
                box.clear()
                box.addItems(["found by its heading", *table.columns])
        if name == PATIENTS:
            outcomes = (*self._trainable.outcome_columns, "outcome", "event", "status")
            times = ("years", "months", "days", "time")
            for box, usual in ((self.outcome, outcomes), (self.time, times)):
                box.clear()
                box.addItems(table.columns)
                found = (column for column in table.columns if column.lower() in usual)
                box.setCurrentIndex(box.findText(next(found, "")))

    def _fit(self) -> None:
        if len(self._tables) < 2 or not (self.outcome.currentText() and self.time.currentText()):
            self._say("Choose both tables, and the outcome and follow-up columns.")
            return
        trainable = self._trainable
        texts = {
            name: editor.text() if isinstance(editor, QLineEdit) else editor.currentText()
            for name, editor in self.choices.items()
        }
        terms = self.covariates.text().split(",") if self.covariates.isVisible() else []
        options = Options(
            seed=self.seed.value(),
            covariates=tuple(filter(None, map(str.strip, terms))),
            extra={name: texts[name].strip() for name in trainable.choices},
        )
        unit = self.unit.currentText() if self.unit.currentIndex() else ""
        mapped = {key: box.currentText() for key, box in self.mapped.items() if box.currentIndex()}
        columns = self.outcome.currentText(), self.time.currentText(), unit, mapped
        work = partial(_fitted, trainable, dict(self._tables), columns, options)
        self._say("")
        self.start.setEnabled(False)
        self.start.setText("Fitting…")
        self._job = self._workbench.jobs.submit("Fitting", work, self._offer)

    def _offer(self, job: Job[tuple["Report", Path]]) -> None:
        if not self._succeeded(job):
            return
        report, folder = job.future.result()
        model, workbench = report.fit.model, self._workbench
        use = button("Use this model", partial(_use, workbench, model), "primary")
        show = partial(QDesktopServices.openUrl, QUrl.fromLocalFile(str(folder)))
        notes = " ".join([*report.notes, f"The report is in {folder}."])
        card = CardDialog(self._parent, model, "", [button("Open the report", show), use])
        workbench.tell(notes)
        use.clicked.connect(card.accept)
        self.accept()
        card.show()

    def _succeeded(self, job: Job[Any]) -> bool:
        if self._job is None:
            return False
        self.start.setEnabled(True)
        self.start.setText("Fit")
        error = None if job.is_cancelled else job.future.exception()
        if error:
            plain = isinstance(error, CaselightError)
            self._say(_as_fields(str(error)) if plain else f"It failed unexpectedly: {error!r}")
        return not (job.is_cancelled or error)

    def _finish(self) -> None:
        if self._job and not self._job.future.done():
            self._job.cancel()
        self._job = None
        self.deleteLater()


def _as_fields(message: str) -> str:
    """A message names the command line's options; here each has a box."""
    for option, box in _BOXES.items():
        message = re.sub(f"{option}(=[A-Z:]+)?", f"“{box}”", message)
    return message


def _fitted(
    trainable: Trainable,
    tables: dict[str, tuple[Path, Table]],
    columns: tuple[str, str, str, dict[str, str]],
    options: Options,
    progress: Progress,
) -> tuple["Report", Path]:
    from caselight.review.fitting import FitRequest, fit_table, save_report

    request, long_tables = FitRequest(*columns, options=options), [tables[MEASUREMENTS][1]]
    step = progress.part(0, 0.9)
    report = fit_table(trainable, tables[PATIENTS][1], request, long_tables, progress=step)
    folder = free_path(own_folder("documents", "Models"), report.fit.model.id)
    save_report(report, folder, [path for path, _ in tables.values()], progress.part(0.9, 1))
    return report, folder


def _use(workbench: Workbench, model: RiskModel) -> None:
    try:
        add_model(model)
    except CaselightError as error:
        workbench.complain(str(error))
    workbench.changed.emit()
