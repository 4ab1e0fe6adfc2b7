"""The study's table. Only the cells on screen are ever touched, however large it is."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence, QPainter
from PySide6.QtWidgets import (
    QApplication,
    QHeaderView,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
)

from caselight.review.study.kinds import NUMERIC
from caselight.review.study.table import StudyTable
from caselight.review.wording import significant_text
from caselight.runtime.arrays import Array
from caselight.tables.writing import clipboard_text
from caselight.ui.theme import colour
from caselight.ui.widgets import plain_tip
from caselight.ui.workspaces.cohort.session import StudySession

Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()
_ALIGN = Qt.AlignmentFlag
_LEFT, _RIGHT = (side | _ALIGN.AlignVCenter for side in (_ALIGN.AlignLeft, _ALIGN.AlignRight))
_DISPLAY, _TIP = Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.ToolTipRole
_ACROSS = Qt.Orientation.Horizontal
_MOST_COPIED = 1_000_000


class _Cells(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.found: StudyTable | None = None
        self.names: Sequence[str] = ()
        self.order: Array = np.arange(0)

    def rowCount(self, parent: Index = _ROOT) -> int:
        return len(self.order)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return len(self.names)

    def data(self, index: Index, role: int = _DISPLAY) -> Any:
        if role not in (_DISPLAY, _TIP) or self.found is None:
            return None
        value = self.found.table.cell(self.order[index.row()], self.names[index.column()])
        if role == _TIP:
            return plain_tip(str(value)) if value == value else None
        return value if isinstance(value, str) else significant_text(value, 4)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _DISPLAY) -> Any:
        if role == _DISPLAY:
            is_column = orientation == _ACROSS
            return self.names[section].replace("_", "_\u200b") if is_column else self.label(section)
        if orientation != _ACROSS or self.found is None:
            return None
        name = self.names[section]
        if role == Qt.ItemDataRole.TextAlignmentRole:
            side = _RIGHT if self.found.kinds[name] in NUMERIC else _LEFT
            return side.value | Qt.TextFlag.TextWordWrap.value
        return plain_tip(f"{name}\n{self.found.groups[name]}") if role == _TIP else None

    def label(self, place: int) -> str:
        return self.found.labels[self.order[place]] if self.found else ""


class _Painter(QStyledItemDelegate):
    """Qt's own selection and styling ask the model a dozen questions for each cell."""

    def __init__(self, cells: _Cells, session: StudySession) -> None:
        super().__init__(cells)
        self._cells, self._session = cells, session
        self._selected, self._text = colour("selected"), colour("text")

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        cells, area = self._cells, option.rect
        if cells.label(index.row()) in self._session.selection:
            painter.fillRect(area, self._selected)
        text, inner = cells.data(index)[:80], area.adjusted(5, 0, -5, 0)
        is_number = cells.found and cells.found.kinds[cells.names[index.column()]] in NUMERIC
        if len(text) > 9:
            text = painter.fontMetrics().elidedText(
                text, Qt.TextElideMode.ElideRight, inner.width()
            )
        painter.setPen(self._text)
        painter.drawText(inner, _RIGHT if is_number else _LEFT, text)


class StudyGrid(QTableView):
    sort_requested = Signal(str)
    open_requested = Signal(str)

    def __init__(self, session: StudySession) -> None:
        super().__init__()
        self.cells, self._session = _Cells(), session
        self._anchor = 0
        self.setModel(self.cells)
        self.setItemDelegate(_Painter(self.cells, session))
        self.setSelectionMode(QTableView.SelectionMode.NoSelection)
        self.setShowGrid(False)
        self.setCornerButtonEnabled(False)
        self.setTabKeyNavigation(False)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        top, side, line = (
            self.horizontalHeader(),
            self.verticalHeader(),
            self.fontMetrics().height(),
        )
        top.setDefaultSectionSize(9 * line)
        top.setFixedHeight(2 * line + 8)
        top.setSortIndicatorShown(True)
        top.sectionClicked.connect(lambda place: self.sort_requested.emit(self.cells.names[place]))
        side.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        side.setMinimumSectionSize(line)
        side.setDefaultSectionSize(line + 8)
        side.sectionPressed.connect(self._pick)
        side.sectionDoubleClicked.connect(self._open)
        for header in (top, side):
            header.setHighlightSections(False)
        self.pressed.connect(lambda index: self._pick(index.row()))
        self.doubleClicked.connect(lambda index: self._open(index.row()))
        session.selected.connect(self._follow_selection)

    def show_table(
        self, found: StudyTable, names: Sequence[str], order: Array, sort: tuple[str, bool]
    ) -> None:
        cells = self.cells
        way = Qt.SortOrder.DescendingOrder if sort[1] else Qt.SortOrder.AscendingOrder
        place = names.index(sort[0]) if sort[0] in names else -1
        if (len(order), names) != (len(cells.order), cells.names):
            cells.beginResetModel()
            cells.found, cells.names, cells.order = found, names, order
            cells.endResetModel()
        elif cells.found is not found or cells.order is not order:
            cells.found, cells.order = found, order
            self._repaint()
        self.horizontalHeader().setSortIndicator(place, way)
        longest = max(found.labels, key=len, default="")
        width = min(self.fontMetrics().horizontalAdvance(longest) + 20, 170)
        self.verticalHeader().setFixedWidth(max(width, 44))

    def place_of(self, label: str) -> int:
        found = self.cells.found
        if found is None or label not in found.row_of:
            return -1
        return int(np.argmax(self.cells.order == found.row_of[label]))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        place, page = self.place_of(self._session.current), self.verticalScrollBar().pageStep()
        steps = {Qt.Key.Key_Up: -1, Qt.Key.Key_Down: 1}
        steps |= {Qt.Key.Key_PageUp: -page, Qt.Key.Key_PageDown: page}
        if (key := Qt.Key(event.key())) in steps and len(self.cells.order):
            self._pick(int(np.clip(place + steps[key], 0, len(self.cells.order) - 1)))
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and place >= 0:
            self._open(place)
        elif key == Qt.Key.Key_Escape:
            self._session.select([])
        elif event.matches(QKeySequence.StandardKey.SelectAll) and self.cells.found:
            self._session.select(self.cells.found.labels, self._session.current)
        elif event.matches(QKeySequence.StandardKey.Copy):
            self._copy()
        else:
            super().keyPressEvent(event)

    def _pick(self, place: int) -> None:
        held, label = QApplication.keyboardModifiers(), self.cells.label(place)
        if held & Qt.KeyboardModifier.ShiftModifier:
            first, last = sorted((min(self._anchor, len(self.cells.order) - 1), place))
            self._session.select(map(self.cells.label, range(first, last + 1)), label)
            return
        self._anchor = place
        is_added = held & Qt.KeyboardModifier.ControlModifier
        self._session.select(self._session.selection ^ {label} if is_added else [label], label)

    def _open(self, place: int) -> None:
        self.open_requested.emit(self.cells.label(place))

    def _copy(self) -> None:
        found, names, chosen = self.cells.found, self.cells.names, self._session.selection
        if len(chosen) * len(names) > _MOST_COPIED:
            self._session.workbench.complain("That is too much to copy. Export the table instead.")
        elif found and chosen:
            rows = (row for row in self.cells.order if found.labels[row] in chosen)
            lines = ([found.labels[r], *(found.table.cell(r, n) for n in names)] for r in rows)
            known = ([value if value == value else None for value in line] for line in lines)
            QApplication.clipboard().setText(clipboard_text([["patient", *names], *known]))

    def _follow_selection(self) -> None:
        bar, place = self.verticalScrollBar(), self.place_of(self._session.current)
        if place >= 0:
            bar.setValue(max(min(bar.value(), place), place - bar.pageStep() + 1))
        self.viewport().update()

    def _repaint(self) -> None:
        for view in (self, self.verticalHeader()):
            view.viewport().update()
