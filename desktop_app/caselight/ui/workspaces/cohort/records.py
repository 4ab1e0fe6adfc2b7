"""An analysis's rows as a table to read: estimates with their intervals, in plain words."""

from collections.abc import Mapping
from itertools import takewhile
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, Qt
from PySide6.QtWidgets import QTableView

from caselight.review.exhibits import Records
from caselight.review.wording import number_text, significant_text
from caselight.stats.estimates import format_p
from caselight.ui.workspaces.cohort.grid import Index

_ROOT = QModelIndex()
_WORDS = {
    word.lower(): word for word in ("AUC", "IPA", "ICI", "VIF", "SD", "SE", "ROC", "C", "PSA")
}
_WORDS |= {"n": "n", "p": "p", "q": "q", "coef": "Coefficient", "harrell": "Harrell's"}
_WORDS |= {"uno": "Uno's"}


def heading(name: str) -> str:
    """``auc_difference`` as "AUC difference". A user's own words stay as they are."""
    if not name.replace("_", "").replace("-", "").isalnum() or name != name.lower():
        return name
    first, *rest = name.replace("-", "_").split("_")
    return " ".join([_WORDS.get(first, first.capitalize()), *(_WORDS.get(w, w) for w in rest)])


def cell_text(record: Mapping[str, object], name: str) -> str:
    value, interval = record.get(name), record.get(f"{name}_ci")
    if value is None or value != value:
        return ""
    if not isinstance(value, float):
        return str(value)
    if name in ("p", "q") or name.endswith("_p"):
        return format_p(value)
    if isinstance(interval, tuple) and interval[0] == interval[0]:
        return "{} ({} to {})".format(*map(_figure, (value, *interval)))
    return _figure(value)


def _figure(value: float) -> str:
    """Three decimals keep a ratio near 1, and its interval, apart."""
    is_plain = 0.01 <= abs(value) < 10 and not round(value, 9).is_integer()
    return number_text(value, 3) if is_plain else significant_text(value)


class _Rows(QAbstractTableModel):
    """A few records with many figures are turned, so that they stand side by side."""

    def __init__(self, records: Records) -> None:
        super().__init__()
        named = dict.fromkeys(name for record in records[:50] for name in record)
        wanted = (name for name in named if not name.endswith(("_ci", "_se")))
        self._names = [n for n in wanted if any(cell_text(r, n) for r in records[:200])]
        self._records = records
        self.is_turned = len(records) <= 6 and len(self._names) > 11
        words = takewhile(lambda name: isinstance(records[0].get(name), str), self._names)
        self._keys = (list(words) or self._names[:1]) if self.is_turned else []
        del self._names[: len(self._keys)]

    def rowCount(self, parent: Index = _ROOT) -> int:
        return len(self._names if self.is_turned else self._records)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return len(self._records if self.is_turned else self._names)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role != Qt.ItemDataRole.DisplayRole:
            return None
        record, name = (index.row(), index.column())[:: -1 if self.is_turned else 1]
        return cell_text(self._records[record], self._names[name])

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if role != Qt.ItemDataRole.DisplayRole:
            return None
        if self.is_turned and orientation == Qt.Orientation.Horizontal:
            return "\n".join(cell_text(self._records[section], key) for key in self._keys)
        if self.is_turned or orientation == Qt.Orientation.Horizontal:
            return heading(self._names[section]).replace(" (n = ", "\n(n = ")
        return ""


class RecordsView(QTableView):
    def __init__(self) -> None:
        super().__init__()
        self._rows: _Rows | None = None
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setCornerButtonEnabled(False)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        self.horizontalHeader().setResizeContentsPrecision(60)
        self.horizontalHeader().setMaximumSectionSize(340)
        self.verticalHeader().setMinimumSectionSize(self.fontMetrics().height())
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)

    def show_records(self, records: Records) -> None:
        rows = _Rows(records)
        self.setModel(rows)
        self._rows = rows
        self.verticalHeader().setVisible(rows.is_turned)
        self.resizeColumnsToContents()
        for place in range(rows.columnCount()):
            self.setColumnWidth(place, self.columnWidth(place) + 6)
