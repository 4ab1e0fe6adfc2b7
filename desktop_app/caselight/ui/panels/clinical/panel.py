"""One form for the clinical record. Each keystroke that makes a value reaches the scores."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFileDialog, QWidget

from caselight.cases.case import Case
from caselight.models.discovery import catalogue
from caselight.models.field_kinds import Field, Kind, Value
from caselight.models.fields import PATIENT, PROSTATECTOMY, RECURRENCE, SURGERY, with_parsed
from caselight.models.inputs import record_fields
from caselight.models.record_table import import_record
from caselight.models.sources import Clinical
from caselight.models.typed_course import COURSE_SETTINGS
from caselight.review.results import Results
from caselight.review.scoring import situation_of
from caselight.runtime.errors import InputError
from caselight.tables.reading import read_table
from caselight.tables.table import Table
from caselight.ui.commands import Command
from caselight.ui.panel import Panel
from caselight.ui.panels.clinical.editor import ValueEditor
from caselight.ui.panels.clinical.section import Section
from caselight.ui.panels.clinical.tracers import Tracers
from caselight.ui.panels.clinical.treatments import Treatments
from caselight.ui.panels.timeline.values import TABLES
from caselight.ui.widgets import button, column, label, row, scrolling
from caselight.ui.workbench import Workbench

_COUNTED_GRADES = ("high_grade_cores", "significant_cores")


@dataclass(frozen=True, slots=True)
class _Typing:
    """A run of keystrokes in one field, which is one step of the undo history."""

    name: str
    before: Case
    latest: Case


class FieldRow(QWidget):
    def __init__(self, field: Field) -> None:
        super().__init__()
        self.field, self.editor = field, ValueEditor(field)
        self.problem = label(role="problem", wrap=True)
        self.problem.hide()
        self.editor.complained.connect(self._complain)
        wordy = field.kind is Kind.CHOICE or any(len(option) > 4 for option in field.options)
        self.editor.setFixedWidth(132 if wordy else 76)
        line = row(label(field.caption, wrap=True), self.editor)
        self.setLayout(column(line, self.problem, spacing=1))

    def _complain(self, problem: str) -> None:
        self.problem.setText(problem)
        self.problem.setVisible(bool(problem))


class ClinicalPanel(Panel):
    title = "Clinical"
    workspaces = ("PET/CT", "Slides")

    def __init__(self, workbench: Workbench) -> None:
        super().__init__(workbench)
        self.rows: dict[str, FieldRow] = {}
        self.treatments, self.tracers = Treatments(workbench), Tracers(workbench)
        self._typing: _Typing | None = None
        self._is_new_case = True
        self._stage = "", frozenset[str]()
        self._sections: dict[str, Section] = {}
        self._form = column(spacing=6)
        self._section(PATIENT)
        self._section("Treatments").body.addWidget(self.treatments)
        self._section("PET tracers").body.addWidget(self.tracers)
        self._area = scrolling(
            column(
                self._form, button("Fill from a table…", self._pick_table, "link"), None, margin=8
            )
        )
        self.setLayout(column(self._area))
        self.offer(
            Command("Import clinical values…", self._pick_table, "File", enabled=self._has_case)
        )
        workbench.switched.connect(self._start_afresh)
        workbench.reveal_requested.connect(self._reveal)

    def refresh(self, case: Case, results: Results) -> None:
        self.setEnabled(self._has_case())
        record = case.clinical
        for field in record_fields(catalogue().models):
            concerned = not field.diagnoses or record.diagnosis in field.diagnoses
            is_shown = (concerned or field.name in record.values) and not self._withholds(field)
            if is_shown:
                self._row(field).editor.show_value(record.values.get(field.name), self._is_new_case)
            if line := self.rows.get(field.name):
                line.setVisible(is_shown)
        for title, section in self._sections.items():
            if lines := [line for line in self.rows.values() if line.field.group == title]:
                section.setVisible(not all(line.isHidden() for line in lines))
        self._sections["PET tracers"].setVisible(any(map(case.pet, case.timeline)))
        self.treatments.show_treatments(record.treatments)
        self.tracers.show_case(case)
        treated = situation_of(case).treatments
        if self._is_new_case or (record.diagnosis, treated) != self._stage:
            self._stage = record.diagnosis, treated
            for later in self._sections.keys() & {SURGERY, RECURRENCE}:
                is_due = PROSTATECTOMY in treated if later == SURGERY else bool(treated)
                is_in_use = self._sections[later].isAncestorOf(self.focusWidget() or self)
                self._sections[later].set_open(is_due or (is_in_use and not self._is_new_case))
        self._is_new_case = False

    def import_table(self, path: Path) -> None:
        self.workbench.run("Reading the table", lambda _: read_table(path), self._fill_from)

    def _has_case(self) -> bool:
        return self.workbench.document is not None

    def _withholds(self, field: Field) -> bool:
        is_grade = field.kind in (Kind.GLEASON, Kind.GRADE_GROUP) or field.name in _COUNTED_GRADES
        return is_grade and self.workbench.is_reading_blind

    def _section(self, title: str) -> Section:
        if title not in self._sections:
            self._sections[title] = Section(title)
            self._form.addWidget(self._sections[title])
        return self._sections[title]

    def _row(self, field: Field) -> FieldRow:
        if field.name not in self.rows:
            last = next(reversed(self.rows.values()), None)
            line = self.rows[field.name] = FieldRow(field)
            line.editor.typed.connect(partial(self._store, field))
            line.editor.editingFinished.connect(self._end_typing)
            self._section(field.group).body.addWidget(line)
            if last:  # Tab runs from value to value, past the headings and links between.
                self.setTabOrder(last.editor, line.editor)
        return self.rows[field.name]

    def _store(self, field: Field, value: Value | None, text: str) -> None:
        case, document = self.workbench.case, self.workbench.document
        typing = self._typing
        continues = typing is not None and typing.name == field.name and typing.latest is case
        before = typing.before if typing and continues else case
        record = with_parsed(before.clinical, field.name, value, text)
        if not document or record == case.clinical:
            return
        if continues:
            document.amend(replace(case, clinical=record))
        else:
            self.workbench.edit(f"entering {field.label}", replace(case, clinical=record))
        is_undone = record == before.clinical
        self._typing = None if is_undone else _Typing(field.name, before, self.workbench.case)

    def _end_typing(self) -> None:
        self._typing = None

    def _start_afresh(self) -> None:
        self._typing, self._is_new_case = None, True
        self.treatments.close_form()

    def _reveal(self, target: object) -> None:
        if not isinstance(target, Clinical):
            return
        self.workbench.panel_requested.emit(self.title)
        self.refresh_now()
        if target.field in COURSE_SETTINGS:
            self._sections["Treatments"].set_open(True)
            self.treatments.open_form()
            self._area.ensureWidgetVisible(self.treatments)
        elif line := self.rows.get(target.field):
            self._sections[line.field.group].set_open(True)
            line.editor.setFocus()
            line.editor.selectAll()
            # The section has its size only after the next layout.
            QTimer.singleShot(0, line, lambda: self._area.ensureWidgetVisible(line, 0, 80))

    def _pick_table(self) -> None:
        if path := QFileDialog.getOpenFileName(self, "Import clinical values", "", TABLES)[0]:
            self.import_table(Path(path))

    def _fill_from(self, table: Table) -> None:
        case = self.workbench.case
        patient_id = case.patient.id if case.patient else ""
        found = import_record(case.clinical, table, patient_id, record_fields(catalogue().models))
        if not found.filled:
            raise InputError(f"{table.source}: this patient's clinical columns are empty.")
        self.workbench.edit("importing clinical values", replace(case, clinical=found.record))
        unused = found.unused_columns
        left = ", ".join(unused[:6]) + (f" and {len(unused) - 6} more" if unused[6:] else "")
        self.workbench.tell(
            f"Filled: {', '.join(field.label for field in found.filled)}."
            + (f" Columns not used: {left}." if unused else "")
        )
