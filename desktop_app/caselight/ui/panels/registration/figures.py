"""A registration's checks, each with its TG-132 tolerance and whether it is met."""

from collections.abc import Sequence
from itertools import count
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QWidget

from caselight.review.wording import number_text
from caselight.ui.widgets import empty, label

if TYPE_CHECKING:
    from caselight.registration.checks import Check

_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_MARKS = {True: ("✓ ", "good"), False: ("✗ ", "warning"), None: ("", "muted")}


class Figures(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.checks: Sequence[Check] = ()
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(4)
        self._grid.setColumnStretch(0, 1)

    def show_checks(self, checks: "Sequence[Check]") -> None:
        self.setEnabled(True)
        if checks == self.checks:
            return
        self.checks = checks
        empty(self._grid)
        self._grid.addWidget(label("TG-132", "muted"), 0, 2, _RIGHT)
        lines, subject = count(1), ""
        for check in checks:
            of, _, name = check.name.rpartition(": ")
            if of != subject:
                self._grid.addWidget(
                    label(subject := of, "heading", wrap=True), next(lines), 0, 1, 3
                )
            line, (mark, role) = next(lines), _MARKS[check.passed]
            value = f"{number_text(check.value, 1 if check.unit else 2)} {check.unit}".strip()
            tolerance = check.tolerance.removesuffix(check.unit).strip()
            self._grid.addWidget(label(name, wrap=True), line, 0)
            self._grid.addWidget(label(value), line, 1, _RIGHT)
            self._grid.addWidget(label(mark + tolerance, role), line, 2, _RIGHT)
