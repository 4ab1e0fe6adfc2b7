"""The dated treatments, which decide which models apply."""

from dataclasses import replace

from PySide6.QtWidgets import QLineEdit, QWidget

from caselight.models.marker_tables import TREATMENT
from caselight.models.record import Treatment
from caselight.runtime.errors import InputError
from caselight.tables.cells import parse_date
from caselight.ui.panels.clinical.editor import ValueEditor
from caselight.ui.widgets import button, column, holding, icon_button, label, row
from caselight.ui.workbench import Workbench


class Treatments(QWidget):
    def __init__(self, workbench: Workbench) -> None:
        super().__init__()
        self._workbench = workbench
        self._shown: tuple[Treatment, ...] = ()
        self._rows: list[QWidget] = []
        self._list = column(spacing=0)
        self.kind = ValueEditor(TREATMENT)
        self.kind.setPlaceholderText("Treatment")
        self.start, self.end = self._date_box("Start"), self._date_box("End")
        self.problem = label(role="problem", wrap=True)
        self.add_button = button("Add", self._add, "primary")
        dates = row(self.start, self.end)
        choices = row(None, button("Cancel", self.close_form), self.add_button)
        self._form = holding(column(self.kind, dates, self.problem, choices, spacing=4))
        self.open_button = button("Add a treatment…", self.open_form, "link")
        self.setLayout(column(self._list, self._form, self.open_button, spacing=2))
        self.close_form()

    def show_treatments(self, treatments: tuple[Treatment, ...]) -> None:
        if treatments == self._shown:
            return
        self._shown = treatments
        for old in self._rows:
            old.hide()
            old.deleteLater()
        self._rows = [self._row(each) for each in sorted(treatments, key=lambda t: t.start)]
        for new in self._rows:
            self._list.addWidget(new)

    def close_form(self) -> None:
        self.kind.show_value(None, always=True)
        self.start.clear()
        self.end.clear()
        self.problem.hide()
        self.open_button.show()
        if self._form.isAncestorOf(self.focusWidget() or self):
            self.open_button.setFocus()
        self._form.hide()

    def open_form(self) -> None:
        self._form.show()
        self.kind.setFocus()
        self.open_button.hide()

    def _date_box(self, name: str) -> QLineEdit:
        box = QLineEdit(placeholderText=f"{name} date")
        box.setToolTip("YYYY-MM-DD")
        box.setAccessibleName(f"{name} of the treatment")
        box.returnPressed.connect(self._add)
        return box

    def _row(self, treatment: Treatment) -> QWidget:
        days = dict.fromkeys(day for day in (treatment.start, treatment.end) if day)
        when = " to ".join(f"{day.day} {day:%b %Y}" for day in days)
        words = column(label(treatment.kind.capitalize()), label(when, "muted"), spacing=0)
        remove = icon_button("delete", f"Remove {treatment.kind}", lambda: self._remove(treatment))
        return holding(row(words, None, remove))

    def _add(self) -> None:
        try:
            treatment = self._typed()
        except InputError as error:
            self.problem.setText(str(error))
            self.problem.show()
        else:
            self._store("adding a treatment", tuple(dict.fromkeys((*self._shown, treatment))))
            self.close_form()

    def _typed(self) -> Treatment:
        kind = TREATMENT.parse(self.kind.text())
        if kind is None or not self.start.text().strip():
            raise InputError("Choose the treatment and give its start, as YYYY-MM-DD.")
        start = parse_date(self.start.text())
        end = parse_date(self.end.text()) if self.end.text().strip() else None
        if end and end < start:
            raise InputError("The treatment ends before it starts.")
        return Treatment(str(kind), start, end)

    def _remove(self, treatment: Treatment) -> None:
        self._store(
            "removing a treatment", tuple(each for each in self._shown if each != treatment)
        )

    def _store(self, step: str, treatments: tuple[Treatment, ...]) -> None:
        case = self._workbench.case
        record = replace(case.clinical, treatments=treatments)
        self._workbench.edit(step, replace(case, clinical=record))
