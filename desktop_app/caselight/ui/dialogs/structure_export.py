"""Asks which structures to export, in what format, and which series they should refer to."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import compress

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFormLayout, QListWidget, QListWidgetItem, QWidget

from caselight.cases.case import Case
from caselight.cases.records import TimePoint
from caselight.contours.structure import Structure
from caselight.imaging.series import Series
from caselight.review.structure_export import Format, referable_series
from caselight.ui.dialogs.choices import form_dialog
from caselight.ui.widgets import STRETCH, button, choice, label, row


@dataclass(frozen=True, slots=True)
class ExportRequest:
    time_point: TimePoint
    series: Series
    kind: Format
    structures: tuple[Structure, ...]


class ExportForm(QWidget):
    def __init__(self, case: Case, current: TimePoint) -> None:
        super().__init__()
        self._drawn = {
            point: [s for s in case.structures_at(point) if not s.region.is_empty]
            for point in case.timeline
        }
        points = [point for point in case.timeline if self._drawn[point]]
        self._images = [(p, series) for p in points for series in referable_series(case, p)]
        names = (f"{point.name}: {series.label}" for point, series in self._images)
        self.series = choice(names, lambda _: self._show_series())
        self.series.setCurrentIndex(
            next((n for n, i in enumerate(self._images) if i[0] == current), 0)
        )
        self.kind = choice((), lambda _: None)
        self.structures, self.warning = QListWidget(), label(role="warning", wrap=True)
        self._listed: TimePoint | None = None
        self._kinds: list[Format] = []
        self.setMinimumWidth(500)
        form = QFormLayout(self)
        form.setContentsMargins(0, 0, 0, 0)
        form.addRow("Refer to", self.series)
        form.addRow("Format", self.kind)
        form.addRow("Structures", self.structures)
        ticks: dict[str, Callable[[Structure], bool]] = {
            "Tick all": lambda _: True,
            "Only the approved": lambda structure: structure.approved,
            "None": lambda _: False,
        }
        links = (button(text, partial(self._tick, rule), "link") for text, rule in ticks.items())
        form.addRow("", row(*links, STRETCH, spacing=16))
        form.addRow(self.warning)
        self.structures.itemChanged.connect(self._warn)
        self._show_series()

    @property
    def request(self) -> ExportRequest:
        point, series = self._images[self.series.currentIndex()]
        items = map(self.structures.item, range(self.structures.count()))
        ticks = (item.checkState() == Qt.CheckState.Checked for item in items)
        chosen = tuple(compress(self._drawn[point], ticks))
        return ExportRequest(point, series, self._kinds[self.kind.currentIndex()], chosen)

    def _show_series(self) -> None:
        point, series = self._images[self.series.currentIndex()]
        kinds = [kind for kind in Format if series.is_dicom or not kind.is_dicom]
        if kinds != self._kinds:
            self._kinds = kinds
            self.kind.clear()
            self.kind.addItems([f"{kind.label} ({kind.suffix})" for kind in kinds])
        if point != self._listed:
            self._listed = point
            self.structures.clear()
            for structure in self._drawn[point]:
                item = QListWidgetItem(_entry(structure))
                item.setCheckState(Qt.CheckState.Checked)
                self.structures.addItem(item)
        self._warn()

    def _tick(self, is_wanted: Callable[[Structure], bool]) -> None:
        for place, structure in enumerate(self._drawn[self.request.time_point]):
            state = Qt.CheckState.Checked if is_wanted(structure) else Qt.CheckState.Unchecked
            self.structures.item(place).setCheckState(state)

    def _warn(self) -> None:
        request = self.request
        names = ", ".join(s.name for s in request.structures if not s.approved)
        lines = [f"Not yet approved: {names}."] * bool(names)
        lines += ["RTSTRUCT and SEG need a DICOM image."] * (not request.series.is_dicom)
        self.warning.setText("\n".join(lines))


def ask_export(parent: QWidget, case: Case, current: TimePoint) -> ExportRequest | None:
    form = ExportForm(case, current)
    with form_dialog(parent, "Export contours", form) as dialog:
        return form.request if dialog.exec() else None


def _entry(structure: Structure) -> str:
    state = "approved" if structure.approved else "not approved"
    copy = ", a copy" * structure.propagated
    return f"{structure.name}  ·  {structure.region.volume_ml:.1f} mL  ·  {state}{copy}"
