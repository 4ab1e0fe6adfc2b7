"""The features as a tree: families, and under each a row per feature."""

import math
from typing import Any

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QSize, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import (
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTreeWidget,
    QTreeWidgetItem,
)

from caselight.radiomics.changes import Change
from caselight.radiomics.definitions import describe, variant_of
from caselight.review.feature_series import Column, FeatureSeries
from caselight.review.wording import number_text, significant_text
from caselight.ui.theme import colour
from caselight.ui.widgets import plain_tip

NAME = Qt.ItemDataRole.UserRole
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_LEAST_NAME_PX = 96
_TEXT_MARGINS_PX = 8


class _Wrapped(QStyledItemDelegate):
    """A tree makes no room for the lines that it wraps a long name into."""

    def __init__(self, tree: QTreeWidget) -> None:
        super().__init__(tree)
        self._tree = tree

    def sizeHint(
        self, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> QSize:
        tree, is_feature = self._tree, index.parent().isValid()
        width = tree.columnWidth(0) if is_feature else tree.header().length()
        flags = Qt.TextFlag.TextWordWrap
        text = tree.fontMetrics().boundingRect(
            0, 0, width - _TEXT_MARGINS_PX, 0, flags, index.data()
        )
        return QSize(width, text.height() + 5)


class FeatureTable(QTreeWidget):
    def __init__(self) -> None:
        super().__init__()
        self.rows: dict[str, QTreeWidgetItem] = {}
        self._shown: Any = None
        self._search = ""
        self.setIndentation(0)
        self.setStyleSheet(f"font-size: {0.9 * self.font().pointSizeF():.1f}pt")
        self.setWordWrap(True)
        self.setTextElideMode(Qt.TextElideMode.ElideNone)
        self.header().setStretchLastSection(False)
        self.header().setMinimumSectionSize(20)
        self.setVerticalScrollMode(QTreeWidget.ScrollMode.ScrollPerPixel)
        self.setItemDelegateForColumn(0, _Wrapped(self))

    @property
    def selected_name(self) -> str:
        item = self.currentItem()
        return item.data(0, NAME) or "" if item else ""

    def show_series(
        self, series: FeatureSeries, interval: tuple[int, int] | None, relative: bool
    ) -> None:
        if self._shown == (series, interval, relative):
            return
        # While every column is pending the rows stay, emptied, so that the list does not jump.
        is_pending = any(column.is_pending for column in series.columns)
        if series.names != tuple(self.rows) and (series.names or not is_pending):
            self._build(series)
        self._shown = series, interval, relative
        titles = [column.time_point.name for column in series.columns]
        titles += ["Δ %" if relative else "Δ"] if interval else []
        self.setColumnCount(len(titles) + 1)
        self.setHeaderLabels(["", *titles])
        self.header().setDefaultAlignment(_RIGHT)
        for name, item in self.rows.items():
            for place, column in enumerate(series.columns, 1):
                _fill_value(item, place, column, name)
            if interval:
                _fill_change(item, len(titles), series.change_of(name, interval), relative)
        if not is_pending:
            self._fit_columns()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_columns()

    def _fit_columns(self) -> None:
        """Each number gets its room, and the names wrap in what is left."""
        metrics, shown = self.fontMetrics(), [r for r in self.rows.values() if not r.isHidden()]
        left = self.viewport().width()
        for place in range(1, self.columnCount()):
            lines = [line for item in shown for line in item.text(place).splitlines()]
            longest = sorted(lines, key=len)[-8:]
            widths = map(metrics.horizontalAdvance, [*longest, self.headerItem().text(place) + " "])
            self.setColumnWidth(place, max(widths) + 7)
            left -= self.columnWidth(place)
        if (width := max(left, _LEAST_NAME_PX)) != self.columnWidth(0):
            self.setColumnWidth(0, width)
            self.scheduleDelayedItemsLayout()

    def search(self, text: str) -> None:
        self._search, words = text, text.casefold().split()
        families = set()
        for name, item in self.rows.items():
            family = item.parent() or item
            haystack = f"{name} {item.text(0)} {family.text(0)} {describe(name).ibsi_id}".casefold()
            item.setHidden(not all(word in haystack for word in words))
            families |= set() if item.isHidden() else {family.text(0)}
        for index in range(self.topLevelItemCount()):
            if heading := self.topLevelItem(index):
                heading.setHidden(heading.text(0) not in families)
        self._fit_columns()

    def _build(self, series: FeatureSeries) -> None:
        selected, families = self.selected_name, dict[str, QTreeWidgetItem]()
        self.clear()
        self.rows = {}
        for name in series.names:
            about = describe(name, series.units)
            variant = variant_of(name)
            title = " · ".join(filter(None, (about.family, variant)))
            if title not in families:
                families[title] = heading = QTreeWidgetItem(self, [title])
                heading.setFirstColumnSpanned(True)
                heading.setForeground(0, colour("accent"))
            label = about.label.removesuffix(f" ({variant})")
            self.rows[name] = item = QTreeWidgetItem(families[title], [label])
            item.setData(0, NAME, name)
            item.setToolTip(0, plain_tip(f"{about.label}\n{about.definition}"))
        self.expandAll()
        self.search(self._search)
        if selected in self.rows:
            self.setCurrentItem(self.rows[selected])


def _fill_value(item: QTreeWidgetItem, place: int, column: Column, name: str) -> None:
    noise = column.noise_of(name)
    text = "…" if column.is_pending else significant_text(column.value(name))
    item.setText(place, text if math.isnan(noise) else f"{text}\n±{significant_text(noise, 2)}")
    item.setTextAlignment(place, _RIGHT)
    item.setForeground(place, colour("text"))
    tip = "" if math.isnan(noise) else "± is how far a 1 mm error in the contour moves it"
    item.setToolTip(place, plain_tip(column.reason(name) or tip))


def _fill_change(item: QTreeWidgetItem, place: int, change: Change, relative: bool) -> None:
    """A change that contouring noise could explain is dimmed, and marked ≈."""
    is_noise = change.exceeds_noise is False
    text = (
        number_text(100 * change.relative, 0, True)
        if relative
        else significant_text(change.absolute)
    )
    item.setText(place, "≈ " * is_noise + text)
    item.setTextAlignment(place, _RIGHT)
    item.setForeground(place, colour("faint" if is_noise else "accent"))
    item.setToolTip(place, "Within contouring noise" * is_noise)
