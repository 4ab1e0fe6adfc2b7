"""The features as a tree: families, and under each a row per feature."""

import math
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from caselight.radiomics.changes import Change
from caselight.radiomics.definitions import describe
from caselight.review.feature_series import Column, FeatureSeries
from caselight.review.wording import number_text, significant_text
from caselight.ui.theme import colour
from caselight.ui.widgets import plain_tip

NAME = Qt.ItemDataRole.UserRole
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class FeatureTable(QTreeWidget):
    def __init__(self) -> None:
        super().__init__()
        self.rows: dict[str, QTreeWidgetItem] = {}
        self._shown: Any = None
        self._search = ""
        self.setIndentation(0)
        self.setMinimumHeight(120)
        self.setWordWrap(True)
        self.setTextElideMode(Qt.TextElideMode.ElideNone)
        self.header().setStretchLastSection(False)
        self.header().setDefaultSectionSize(self.fontMetrics().horizontalAdvance("0.00000") + 3)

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
        self.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        for name, item in self.rows.items():
            for place, column in enumerate(series.columns, 1):
                _fill_value(item, place, column, name)
            if interval:
                _fill_change(item, len(titles), series.change_of(name, interval), relative)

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

    def _build(self, series: FeatureSeries) -> None:
        selected, families = self.selected_name, dict[str, QTreeWidgetItem]()
        self.clear()
        self.rows = {}
        for name in series.names:
            about = describe(name, series.units)
            if about.family not in families:
                families[about.family] = heading = QTreeWidgetItem(self, [about.family])
                heading.setFirstColumnSpanned(True)
                heading.setForeground(0, colour("accent"))
            self.rows[name] = item = QTreeWidgetItem(families[about.family], [about.label])
            item.setData(0, NAME, name)
            item.setToolTip(0, plain_tip(f"{about.label}\n{about.definition}"))
        self.expandAll()
        self.search(self._search)
        if selected in self.rows:
            self.setCurrentItem(self.rows[selected])


def _fill_value(item: QTreeWidgetItem, place: int, column: Column, name: str) -> None:
    noise = column.noise_of(name)
    item.setText(place, "…" if column.is_pending else significant_text(column.value(name)))
    item.setTextAlignment(place, _RIGHT)
    item.setForeground(place, colour("text"))
    tip = "" if math.isnan(noise) else f"± {significant_text(noise)} with the contour"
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
