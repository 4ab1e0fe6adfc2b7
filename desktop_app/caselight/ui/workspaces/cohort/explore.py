"""The table, the preview and three plots, all showing one selection."""

import html
from contextlib import suppress

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QSplitter, QWidget

from caselight.contours.structure import Role
from caselight.review.case_row import Group
from caselight.review.results import PendingError, Results
from caselight.review.study import exploring
from caselight.review.study.embedding import PCA, TSNE
from caselight.review.study.endpoints import day_numbers
from caselight.review.study.kinds import GROUPING, NUMERIC, Kind
from caselight.review.study.table import SPREADSHEET, StudyTable
from caselight.runtime.errors import CaselightError
from caselight.ui.plot_graphics import lightened
from caselight.ui.widgets import ElidedLabel, choice, column, holding, row
from caselight.ui.workspaces.cohort.grid import StudyGrid
from caselight.ui.workspaces.cohort.linked_plot import LinkedPlot
from caselight.ui.workspaces.cohort.pickers import (
    ColumnPicker,
    form_layout,
    matching,
    narrow,
    typed_line,
)
from caselight.ui.workspaces.cohort.preview import PatientPreview
from caselight.ui.workspaces.cohort.session import StudySession

ALL_COLUMNS, COLUMNS_SHOWN = "All columns", "The columns shown above"
_EMBEDDED = (Group.RADIOMICS, Group.SLIDES, Group.MEASUREMENTS, SPREADSHEET)
_FIRST_LOOK = ("suv_max_post_minus_pre", "suv_max_pre", "volume_ml_pre")


class ExplorePage(QWidget):
    title = "Explore"

    def __init__(self, session: StudySession) -> None:
        super().__init__()
        self._session = session
        self._offered: StudyTable | None = None
        self._sort = "", False
        self.grid, self.preview = StudyGrid(session), PatientPreview(session)
        self.group = choice([], lambda _: session.changed.emit())
        self.search, self.count = typed_line("Find columns"), ElidedLabel("muted")
        self.search.setClearButtonEnabled(True)
        self.search.textChanged.connect(session.changed)
        self.group.setMinimumWidth(130)
        self.value, self.by = ColumnPicker(), ColumnPicker("No groups")
        self.y_column, self.x_column = ColumnPicker(), ColumnPicker()
        self.features = narrow(choice([], lambda _: session.changed.emit()))
        self.method = choice([PCA, TSNE], lambda _: session.changed.emit())
        self.box = self._plot("Box plot", {"Value": self.value, "By": self.by})
        self.scatter = self._plot("Scatter plot", {"Y": self.y_column, "X": self.x_column})
        self.embedding = self._plot("Embedding", {"Of": self.features, "With": self.method})
        for picker in (self.value, self.by, self.y_column, self.x_column):
            picker.picked.connect(session.changed)
        filters = row(self.group, self.search, self.count, margin=4)
        filters.setStretch(1, 1)
        filters.setStretch(2, 1)
        plots = row(self.box, self.scatter, self.embedding, spacing=0)
        for place in range(3):
            plots.setStretch(place, 1)
        parts = QSplitter(Qt.Orientation.Vertical)
        parts.addWidget(holding(row(column(filters, self.grid, spacing=0), self.preview)))
        self.key = QLabel(textFormat=Qt.TextFormat.RichText, wordWrap=True)
        self.key.setContentsMargins(8, 0, 8, 2)
        below = column(plots, self.key, spacing=0)
        below.setStretch(0, 1)
        parts.addWidget(holding(below))
        parts.setSizes([2300, 3300])
        self.setLayout(column(parts))
        self.grid.sort_requested.connect(self._sort_by)
        self.grid.open_requested.connect(self._open)
        self.preview.open_requested.connect(self._open)
        self.box.open_requested.connect(lambda label: self._open(label, self.value.chosen))
        self.scatter.open_requested.connect(lambda label: self._open(label, self.y_column.chosen))
        self.embedding.open_requested.connect(self._open)

    def shown_columns(self, found: StudyTable) -> list[str]:
        group = self.group.currentText()
        names = found.columns(group="" if group == ALL_COLUMNS else group)
        return matching(names, self.search.text())

    def refresh(self, found: StudyTable, results: Results) -> None:
        if found is not self._offered:
            self._offer(found)
        names, order = self.shown_columns(found), self.grid.cells.order
        if self._sort[0] not in found.visible or len(order) != len(found):
            order = np.arange(len(found))
        if self._sort[0] in found.visible:
            with suppress(PendingError, CaselightError):
                order = results.get(exploring.order_task(found, *self._sort))
        self.grid.show_table(found, names, order, self._sort)
        chosen = len(self._session.selection)
        self.count.setText(f"{len(names):,} columns" + f" · {chosen:,} selected" * bool(chosen))
        self.preview.setVisible(any(found.members))
        self.preview.refresh(results)
        self._refresh_plots(found, results, names)

    def _refresh_plots(self, found: StudyTable, results: Results, shown: list[str]) -> None:
        value, by, group = self.value.chosen, self.by.chosen, self.features.currentText()
        x, y, ask = self.x_column.chosen, self.y_column.chosen, "Choose a column of numbers."
        self.box.refresh(results, exploring.box_task(found, value, by) if value else ask)
        self.scatter.refresh(results, exploring.scatter_task(found, x, y, by) if x and y else ask)
        pool = shown if group == COLUMNS_SHOWN else found.columns(group=group)
        names = [name for name in pool if found.kinds[name] is Kind.NUMBER]
        task = exploring.embedding_task(found, names, self.method.currentText(), by)
        self.embedding.refresh(results, task)
        levels = []
        with suppress(PendingError, CaselightError):
            levels = results.get(exploring.levels_task(found, by))
        if levels or not by:
            entries = f"{html.escape(by)}:", *map(_key_entry, levels)
            self.key.setText(" &nbsp; ".join(entries) if by else "")

    def _offer(self, found: StudyTable) -> None:
        if self._offered and self._offered.study.blinded != found.study.blinded:
            for plot in (self.box, self.scatter, self.embedding):
                plot.clear()
        self._offered = found
        groups = list(dict.fromkeys(found.groups[name] for name in found.visible))
        embedded = [g for g in _EMBEDDED if len(found.columns([Kind.NUMBER], g)) > 1]
        lists = {self.group: [ALL_COLUMNS, *groups], self.features: [*embedded, COLUMNS_SHOWN]}
        for box, options in lists.items():
            kept = box.currentText() if box.currentIndex() > 0 else ""
            box.clear()
            box.addItems(list(map(str, options)))
            box.setCurrentText(kept)
        numbers, groupings = found.columns(NUMERIC), found.columns(GROUPING)
        usual = [name for name in _FIRST_LOOK if name in numbers] + found.columns([Kind.NUMBER])
        self.value.offer(numbers, *usual[:1])
        self.y_column.offer(numbers, *usual[:1])
        self.x_column.offer(numbers, *[name for name in usual[:5] if name != usual[0]][:1])
        self.by.offer(groupings, *found.likely_outcomes)

    def _plot(self, title: str, controls: dict[str, QWidget]) -> LinkedPlot:
        form = form_layout()
        form.setVerticalSpacing(3)
        for caption, control in controls.items():
            form.addRow(caption, control)
        return LinkedPlot(self._session, title, form)

    def _sort_by(self, name: str) -> None:
        self._sort = name, self._sort == (name, False)
        self._session.changed.emit()

    def _open(self, label: str, subject: object = None) -> None:
        """At the time point or slide given, or else at the scan that a plotted column reads."""
        workbench, found = self._session.workbench, self._session.found
        if found is None or (member := self._session.member(label)) is None:
            workbench.tell(f"{label} has no case in this study, so there are no images to open.")
            return
        workbench.open_requested.emit([member.path])
        if not (workbench.document and workbench.document.path == member.path.resolve()):
            return
        case = workbench.case
        if isinstance(subject, str):
            day = found.latest_scan_day([subject])[found.row_of[label]]
            subject = next((p for p in case.timeline if day_numbers(p.acquired) == day), None)
        subject = subject or next(iter((*case.timeline, *case.slides)), None)
        here = [s for s in case.structures if s.time_point_id == getattr(subject, "id", "")]
        workbench.reveal_requested.emit(next((s for s in here if s.role == Role.PRIMARY), subject))


def _key_entry(level: exploring.Level) -> str:
    words = html.escape(f" {level.name[:40]} ({len(level.rows):,})").replace(" ", "&nbsp;")
    words = words.replace("-", "\N{NON-BREAKING HYPHEN}")
    return f"<span style='color: {lightened(level.colour).name()}'>●</span>{words}"
