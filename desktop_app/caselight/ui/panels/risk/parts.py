"""A prediction's further results, side by side."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QLabel, QWidget

from caselight.models.contract import Part
from caselight.ui.panels.risk.marks import Bar
from caselight.ui.widgets import label


class Parts(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._grid = QGridLayout()
        self._grid.setHorizontalSpacing(8)
        self._grid.setVerticalSpacing(0)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._cells: list[tuple[QLabel, QLabel, Bar]] = []
        self.setLayout(self._grid)

    def show_parts(self, parts: tuple[Part, ...]) -> None:
        while len(self._cells) < len(parts):
            self._cells.append((label(role="muted", wrap=True), label(wrap=True), Bar()))
            self._cells[-1][0].setAlignment(Qt.AlignmentFlag.AlignBottom)
            for place, widget in enumerate(self._cells[-1]):
                self._grid.addWidget(widget, place, len(self._cells) - 1)
        for index, (name, text, bar) in enumerate(self._cells):
            part = parts[index] if index < len(parts) else Part("", "")
            name.setText(part.label)
            text.setText(part.text)
            bar.show_share(part.fraction or 0, None, "accent")
            bar.setVisible(part.fraction is not None)
            self._grid.setColumnStretch(index, bool(part.label))
        self.setVisible(bool(parts))
