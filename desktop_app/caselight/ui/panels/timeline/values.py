"""Typing, pasting, importing and removing PSA values."""

from collections.abc import Callable
from dataclasses import replace
from datetime import date
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import (
    QApplication,
    QDialog,
    QFileDialog,
    QLineEdit,
    QListWidget,
    QPushButton,
    QWidget,
)

from caselight.models import marker_tables
from caselight.models.marker_tables import History
from caselight.models.markers import PSA, PSA_UNIT, series_of, without_marker
from caselight.runtime.errors import InputError
from caselight.runtime.progress import Progress
from caselight.tables.reading import read_table
from caselight.ui.widgets import STRETCH, button, column, label, row, set_role
from caselight.ui.workbench import Workbench

TABLES = "Tables (*.csv *.tsv *.txt *.xlsx *.xlsm *.xlsb *.xls *.ods);;All files (*)"
_HOW = "Type a test, paste lines of a date and a value, or import a table headed date and psa."


class ValuesDialog(QDialog):
    def __init__(self, parent: QWidget, workbench: Workbench) -> None:
        super().__init__(parent)
        self.setWindowTitle("PSA values")
        self._workbench = workbench
        self._days: list[date] = []
        self.list = QListWidget()
        self.list.setSelectionMode(QListWidget.SelectionMode.ExtendedSelection)
        self.day = QLineEdit(placeholderText="Date (YYYY-MM-DD)")
        self.value = QLineEdit(placeholderText=f"{PSA_UNIT}, or <0.1")
        self.day.returnPressed.connect(self.value.setFocus)
        self.value.returnPressed.connect(self._add_typed)
        self.message = label(_HOW, "muted", wrap=True)
        entry = row(self.day, self.value, button("Add", self._add_typed, "primary"))
        files = button("Paste", self._paste), button("Import…", self._pick_file)
        choices = row(*files, button("Remove", self._remove), STRETCH, button("Close", self.close))
        self.setLayout(column(self.list, entry, self.message, choices, margin=10))
        for each in self.findChildren(QPushButton):
            each.setAutoDefault(False)
        QShortcut(QKeySequence.StandardKey.Paste, self, self._paste)
        delete = QShortcut(QKeySequence.StandardKey.Delete, self.list, self._remove)
        delete.setContext(Qt.ShortcutContext.WidgetShortcut)
        self.day.textEdited.connect(self._take_pasted_rows)
        workbench.changed.connect(self._show_values)
        self._show_values()
        self.resize(420, 400)
        self.day.setFocus()

    def import_file(self, path: Path) -> None:
        patient_id = self._patient_id

        def read(_: Progress) -> History | InputError:
            try:
                return marker_tables.read_history(read_table(path, having=[PSA]), patient_id)
            except InputError as error:
                return error

        self._workbench.run("Reading the PSA values", read, self._take_imported)

    @property
    def _patient_id(self) -> str:
        return patient.id if (patient := self._workbench.case.patient) else ""

    def _take_imported(self, found: History | InputError) -> None:
        if isinstance(found, InputError):
            self._refuse(found)
        else:
            self._add("importing PSA values", lambda: found)

    def _show_values(self) -> None:
        readings = series_of(self._workbench.case.clinical).readings
        lines = [f"{reading.taken}     {reading.text} {PSA_UNIT}" for reading in readings]
        if lines != [self.list.item(place).text() for place in range(self.list.count())]:
            self._days = [reading.taken for reading in readings if reading.taken]
            self.list.clear()
            self.list.addItems(lines)
            self.list.scrollToBottom()

    def _add_typed(self) -> None:
        day, value = self.day.text(), self.value.text()
        if not (day.strip() and value.strip()):
            self._say("Give the date of the test and its result.", "problem")
        elif self._add("adding a PSA value", lambda: marker_tables.typed_history(day, value)):
            self.day.clear()
            self.value.clear()
            self.day.setFocus()

    def _take_pasted_rows(self, text: str) -> None:
        """Several lines pasted into the date box are a table."""
        if "\n" in text.strip() or "\t" in text.strip():
            self.day.clear()
            self._paste()

    def _paste(self) -> None:
        text = QApplication.clipboard().text()
        self._add(
            "pasting PSA values",
            lambda: marker_tables.read_history(marker_tables.pasted_table(text), self._patient_id),
        )

    def _pick_file(self) -> None:
        if path := QFileDialog.getOpenFileName(self, "Import PSA values", "", TABLES)[0]:
            self.import_file(Path(path))

    def _add(self, step: str, read: Callable[[], History]) -> bool:
        case = self._workbench.case
        try:
            history = read()
            record = marker_tables.with_history(case.clinical, history)
        except InputError as error:
            self._refuse(error)
            return False
        if added := len(record.markers) - len(case.clinical.markers):
            self._workbench.edit(step, replace(case, clinical=record))
        again = len(history.readings) - added
        said = [f"Added {added}.", f"{again} already there." * bool(again), *history.notes[:5]]
        self._say(" ".join(filter(None, said)), "warning" if history.notes else "muted")
        return True

    def _remove(self) -> None:
        if days := [self._days[index.row()] for index in self.list.selectedIndexes()]:
            case = self._workbench.case
            record = without_marker(case.clinical, PSA, days)
            self._workbench.edit("removing PSA values", replace(case, clinical=record))
            self._say(_HOW, "muted")

    def _refuse(self, error: InputError) -> None:
        self._say(f"{error} Nothing was added.", "problem")

    def _say(self, text: str, role: str) -> None:
        self.message.setText(text)
        set_role(self.message, role)
        self.message.show()
