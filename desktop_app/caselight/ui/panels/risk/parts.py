"""A prediction's further results: side by side over bars, or else as a list."""

from itertools import chain

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QLabel, QWidget

from caselight.models.contract import Part
from caselight.ui.panels.risk.marks import Bar
from caselight.ui.widgets import label

_Align = Qt.AlignmentFlag


class Parts(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._grid = QGridLayout()
        self._grid.setHorizontalSpacing(8)
        self._grid.setVerticalSpacing(0)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._cells: list[tuple[QLabel, QLabel, Bar]] = []
        self._shape = 0, False
        self.setLayout(self._grid)

    def show_parts(self, parts: tuple[Part, ...]) -> None:
        shape = len(parts), all(part.fraction is None for part in parts)
        if shape != self._shape:
            self._shape = shape
            self._arrange(*shape)
        for (name, text, bar), part in zip(self._cells, parts, strict=True):
            name.setText(part.label)
            text.setText(part.text)
            bar.show_share(part.fraction or 0, None, "accent")
            bar.setVisible(part.fraction is not None)
        self.setVisible(bool(parts))

    def _arrange(self, count: int, is_list: bool) -> None:
        for old in chain(*self._cells):
            old.hide()
            old.deleteLater()
        self._cells = [
            (label(role="muted", wrap=True), label(wrap=not is_list), Bar()) for _ in range(count)
        ]
        for index, cell in enumerate(self._cells):
            cell[0].setAlignment(_Align.AlignTop if is_list else _Align.AlignBottom)
            cell[1].setAlignment(_Align.AlignRight if is_list else _Align.AlignLeft)
            for place, widget in enumerate(cell):
                self._grid.addWidget(widget, *((index, place) if is_list else (place, index)))
        for place in range(self._grid.columnCount()):
            self._grid.setColumnStretch(place, place < (1 if is_list else count))
