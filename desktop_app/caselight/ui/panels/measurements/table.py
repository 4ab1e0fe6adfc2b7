"""A row per quantity, a column per time point, and the change."""

import math

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QTreeWidget, QTreeWidgetItem

from caselight.contours.structure import Presence
from caselight.imaging.volume import Units
from caselight.review.following import Course, Visit, change
from caselight.review.wording import number_text
from caselight.ui.theme import colour
from caselight.ui.widgets import plain_tip
from caselight.uptake.measurements import Quantity

PENDING = "…"
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
# The dock is narrow. The tool tip and the copied table have the full names.
_SHORT = {
    "lesion_count": "Lesions",
    "volume_ml": "Volume",
    "dmax_mm": "Dmax",
    "metabolic_volume_ml": "MTV 41%",
    "total_lesion_glycolysis": "TLG",
    "psma_volume_ml": "PSMA volume",
    "total_psma": "Total PSMA",
    "longest_diameter_mm": "3-D diameter",
    "axial_diameter_mm": "Long axis",
    "hu_mean": "Mean",
    "hu_sd": "SD",
    "hu_min": "Lowest",
    "hu_median": "Median",
    "hu_max": "Highest",
}


def short_label(quantity: Quantity) -> str:
    name = _SHORT.get(quantity.name, quantity.label)
    return ", ".join(filter(None, (name, quantity.unit)))


class CourseTable(QTreeWidget):
    def __init__(self) -> None:
        super().__init__()
        self.rows: dict[Quantity, QTreeWidgetItem] = {}
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.header().setStretchLastSection(False)
        self.header().setMinimumSectionSize(self.fontMetrics().horizontalAdvance("−100.0"))
        self.header().setDefaultAlignment(_RIGHT)

    @property
    def selected(self) -> Quantity | None:
        return next((quantity for quantity, item in self.rows.items() if item.isSelected()), None)

    def show_course(self, course: Course, compared: tuple[Visit, Visit] | None) -> None:
        if course.quantities != tuple(self.rows):
            self._build(course.quantities)
        titles = ["", *map(_title, course.visits), *["Δ %"] * bool(compared)]
        self.setColumnCount(len(titles))
        self.setHeaderLabels(titles)
        for quantity, item in self.rows.items():
            for place, visit in enumerate(course.visits, 1):
                _fill(item, place, *_value_cell(quantity, visit), visit.remark)
            if compared:
                _fill(item, len(titles) - 1, _change_text(quantity, *compared), "accent", "")
        self._fit_columns()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_columns()

    def _fit_columns(self) -> None:
        """The names take the spare room. With many time points it scrolls, and cuts nothing."""
        places = range(self.columnCount())
        widths = [max(self.sizeHintForColumn(n), self.header().sectionSizeHint(n)) for n in places]
        widths[0] = max(widths[0], self.viewport().width() - sum(widths[1:]))
        for place, width in enumerate(widths):
            self.setColumnWidth(place, width)

    def _build(self, quantities: tuple[Quantity, ...]) -> None:
        selected, self.rows = self.selected, {}
        self.clear()
        for quantity in quantities:
            self.rows[quantity] = item = QTreeWidgetItem(self, [short_label(quantity)])
            item.setToolTip(0, plain_tip(quantity.label))
            item.setSelected(quantity == selected)


def _title(visit: Visit) -> str:
    name = visit.time_point.name
    name = name if len(name) <= 11 else f"{name[:10]}…"
    return f"{name}\n{visit.presence}" if visit.presence == Presence.RESOLVED else name


def _value_cell(quantity: Quantity, visit: Visit) -> tuple[str, str]:
    if visit.values is None:
        return PENDING, "muted"
    value = visit.value(quantity)
    shade = "faint" if math.isnan(value) else "warning" if visit.remark else "text"
    return number_text(value, quantity.decimals if abs(value) < 100 else 0), shade


def _change_text(quantity: Quantity, before: Visit, after: Visit) -> str:
    if before.values is None or after.values is None:
        return PENDING
    absolute, percent = change(quantity, before, after)
    if quantity.needs == Units.HU and math.isfinite(absolute):
        return f"{number_text(absolute, 0, signed=True)} HU"
    return number_text(percent, 0, signed=True)


def _fill(item: QTreeWidgetItem, place: int, text: str, shade: str, tip: str) -> None:
    item.setText(place, text)
    item.setTextAlignment(place, _RIGHT)
    item.setForeground(place, colour(shade))
    item.setToolTip(place, plain_tip(tip))
