"""Asks for a margin or a combination, and where its result should go."""

from collections.abc import Sequence
from dataclasses import fields
from enum import StrEnum

from PySide6.QtWidgets import QDialog, QGridLayout, QLineEdit, QRadioButton, QWidget

from caselight.cases.case import Case
from caselight.contours.margins import MAX_MARGIN_MM, Margins
from caselight.contours.naming import tg263_problem
from caselight.contours.structure import Structure
from caselight.review.structuring import derived_name
from caselight.ui.dialogs.choices import form_dialog
from caselight.ui.widgets import (
    STRETCH,
    choice,
    column,
    holding,
    label,
    literal,
    number_box,
    row,
    set_role,
)

USUAL_MARGIN_MM = 5


class Combination(StrEnum):
    SUBTRACTION = "minus"
    UNION = "together with"
    INTERSECTION = "where it overlaps"


class _Destination(QWidget):
    def __init__(self, case: Case, source: Structure, ending: str) -> None:
        super().__init__()
        self._taken = [s.name for s in case.structures if s.time_point_id == source.time_point_id]
        self._new = QRadioButton("As a new structure")
        self._same = QRadioButton(literal(f"In place of {source.name}"))
        self._name = QLineEdit(derived_name(case, source, ending))
        self._advice = label(role="muted")
        self._new.setChecked(True)
        self._same.setEnabled(not source.locked)
        self._new.toggled.connect(self._name.setEnabled)
        self._name.textChanged.connect(self._advise)
        self._advise(self._name.text())
        self.setLayout(column(row(self._new, self._name), self._same, self._advice))

    def ask(self, dialog: QDialog) -> str | None:
        """The new structure's name, nothing for "in place", or None for Cancel."""
        while dialog.exec():
            name = self._name.text().strip()
            if self._same.isChecked():
                return ""
            if name and name.casefold() not in map(str.casefold, self._taken):
                return name
            self._advice.setText("Type a name that no other structure has.")
            set_role(self._advice, "problem")
        return None

    def _advise(self, name: str) -> None:
        self._advice.setText(tg263_problem(name.strip(), self._taken) or "")
        set_role(self._advice, "muted")


def ask_margins(parent: QWidget, case: Case, source: Structure) -> tuple[Margins, str] | None:
    sides = [side.name.removesuffix("_mm").capitalize() for side in fields(Margins)]
    everywhere, *boxes = (
        number_box(USUAL_MARGIN_MM, -MAX_MARGIN_MM, MAX_MARGIN_MM, 1, "mm") for _ in range(7)
    )
    grid = QGridLayout()
    grid.setContentsMargins(0, 0, 0, 0)
    for number, (side, box) in enumerate(zip(sides, boxes, strict=True)):
        box.setAccessibleName(side)
        everywhere.valueChanged.connect(box.setValue)
        grid.addWidget(label(side), number // 2, number % 2 * 2)
        grid.addWidget(box, number // 2, number % 2 * 2 + 1)
    everywhere.setKeyboardTracking(True)
    top = holding(row(label(f"Expand {source.name} all round by"), everywhere, STRETCH))
    hint = label("Any side may differ. A negative margin shrinks.", "muted")
    destination = _Destination(case, source, "Margin")
    with form_dialog(parent, "Margin", top, holding(grid), hint, destination) as dialog:
        everywhere.setFocus()
        everywhere.selectAll()
        name = destination.ask(dialog)
        return None if name is None else (Margins(*(box.value() for box in boxes)), name)


def ask_combination(
    parent: QWidget, case: Case, source: Structure, others: Sequence[Structure]
) -> tuple[Combination, Structure, str] | None:
    kind, other = (
        choice(Combination, lambda _: None),
        choice((s.name for s in others), lambda _: None),
    )
    destination = _Destination(case, source, "Combined")
    sentence = holding(row(label(source.name), kind, other, STRETCH))
    with form_dialog(parent, "Combine", sentence, destination) as dialog:
        name = destination.ask(dialog)
        chosen = Combination(kind.currentText()), others[other.currentIndex()]
        return None if name is None else (*chosen, name)
