"""An analysis's figures above its tables, with its notes."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QPlainTextEdit, QSplitter, QTabBar, QWidget

from caselight.review.exhibits import Exhibits
from caselight.ui.plot_view import PlotView
from caselight.ui.widgets import column, holding, label, literal, scrolling
from caselight.ui.workspaces.cohort.records import RecordsView, heading

_MOST_NOTE_LINES = 4


class ExhibitsView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.exhibits = Exhibits({}, {}, ())
        self.figure_tabs, self.table_tabs = QTabBar(), QTabBar()
        self.plot, self.records = PlotView(names_points=True), RecordsView()
        self.caption, self.notes = label("", "muted", wrap=True), QPlainTextEdit()
        self.notes.setReadOnly(True)
        self.notes.setFrameShape(QPlainTextEdit.Shape.NoFrame)
        tall = scrolling(column(self.plot))
        self._figure = holding(column(self.figure_tabs, tall, self.caption, spacing=0))
        self._parts = QSplitter(Qt.Orientation.Vertical)
        self._parts.addWidget(self._figure)
        self._parts.addWidget(holding(column(self.table_tabs, self.records, spacing=0)))
        self._parts.setSizes([3200, 1700])
        self.setLayout(column(self._parts, self.notes, spacing=2))
        for tabs, show in (
            (self.figure_tabs, self._show_figure),
            (self.table_tabs, self._show_table),
        ):
            tabs.setExpanding(False)
            tabs.setDrawBase(False)
            tabs.currentChanged.connect(show)

    def show_exhibits(self, exhibits: Exhibits) -> None:
        """pyqtgraph must have been imported."""
        tables = {name: records for name, records in exhibits.tables.items() if records}
        self.exhibits = Exhibits(tables, exhibits.figures, exhibits.notes)
        for tabs, names in ((self.figure_tabs, exhibits.figures), (self.table_tabs, tables)):
            tabs.blockSignals(True)
            while tabs.count():
                tabs.removeTab(0)
            for name in names:
                tabs.addTab(literal(heading(name)))
            tabs.blockSignals(False)
            tabs.setVisible(len(names) > 1)
        self._figure.setVisible(bool(exhibits.figures))
        if exhibits.figures:
            self._show_figure(0)
        self._show_table(0)
        self.notes.setPlainText(" ".join(exhibits.notes))
        self.notes.setVisible(bool(exhibits.notes))
        metrics = self.notes.fontMetrics()
        lines = 1 + metrics.horizontalAdvance(self.notes.toPlainText()[:1000]) // 620
        self.notes.setFixedHeight(min(lines, _MOST_NOTE_LINES) * metrics.lineSpacing() + 10)

    def _show_figure(self, place: int) -> None:
        plot = list(self.exhibits.figures.values())[place]
        rows = len(plot.forest) + 6
        self.plot.setMinimumHeight(rows * (self.fontMetrics().height() + 5))
        self.plot.show_plot(plot)
        self.caption.setText(plot.caption)
        self.caption.setVisible(bool(plot.caption))

    def _show_table(self, place: int) -> None:
        self.records.show_records(list(self.exhibits.tables.values())[place])
