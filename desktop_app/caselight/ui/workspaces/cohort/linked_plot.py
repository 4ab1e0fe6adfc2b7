"""A plot whose points are patients: click one, or drag a box around several."""

from functools import partial

from PySide6.QtCore import QEvent, QObject, QPoint, QRect, Qt, Signal
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QFrame, QLayout, QWidget

from caselight.rendering.plots import Plot
from caselight.review.results import PendingError, Results, Task
from caselight.runtime.errors import CaselightError
from caselight.ui.dialogs.saving import ask_export_path
from caselight.ui.plot_view import PLOTTING, PlotView
from caselight.ui.theme import COLOURS
from caselight.ui.widgets import STRETCH, button, column, label, row
from caselight.ui.workspaces.cohort.session import StudySession

FIGURE_KINDS = {"SVG": ".svg", "PDF": ".pdf", "PNG": ".png"}
_ADDING = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.ShiftModifier
_LEAST_DRAG_PX = 4


class LinkedPlot(QWidget):
    open_requested = Signal(str)

    def __init__(self, session: StudySession, title: str, controls: QLayout) -> None:
        super().__init__()
        self._session, self._title = session, title
        self.view, self.message = PlotView(names_points=True), label("", "muted", wrap=True)
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._band = QFrame(self.view)
        self._band.setStyleSheet(f"border: 1px solid {COLOURS['accent']}; background: none")
        self._band.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self._band.hide()
        self._start: QPoint | None = None
        self._save = button("Save…", self._export, "link")
        heading = row(label(title, "heading"), STRETCH, self._save)
        layout = column(heading, controls, self.view, self.message, margin=6, spacing=3)
        layout.setStretch(2, 1)
        layout.setStretch(3, 1)
        self.setLayout(layout)
        session.selected.connect(self._highlight)

    def refresh(self, results: Results, task: Task[Plot] | str) -> None:
        """Text says why there is no plot. The last one stays while its successor is computed."""
        try:
            results.get(PLOTTING)
            self._show(task if isinstance(task, str) else results.get(task))
        except PendingError:
            if self.view.plot is None:
                self._show("Plotting…")
        except CaselightError as error:
            self._show(str(error))

    def clear(self) -> None:
        self._show("")

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not (isinstance(event, QMouseEvent) and (points := self.view.points)):
            return False
        at, kind = event.position().toPoint(), event.type()
        if kind == QEvent.Type.MouseButtonDblClick and (patient := points.near(at)):
            self.open_requested.emit(patient)
        elif kind == QEvent.Type.MouseButtonPress and event.button() == Qt.MouseButton.LeftButton:
            self._start = at
        elif self._start is not None:
            area = QRect.span(self._start, at)
            is_drag = (at - self._start).manhattanLength() >= _LEAST_DRAG_PX
            is_over = kind == QEvent.Type.MouseButtonRelease
            self._band.setGeometry(area)
            self._band.setVisible(is_drag and not is_over)
            self._band.raise_()
            if is_over:
                self._start = None
                near = filter(None, [points.near(at)])
                picked = points.within(area) if is_drag else list(near)
                kept = self._session.selection if event.modifiers() & _ADDING else ()
                self._session.select([*picked, *kept])
        return True

    def _show(self, plot: Plot | str) -> None:
        is_plot = isinstance(plot, Plot)
        self.message.setText("" if isinstance(plot, Plot) else plot)
        self.message.setVisible(not is_plot)
        self.view.setVisible(is_plot)
        self._save.setEnabled(is_plot)
        if not isinstance(plot, Plot):
            self.view.plot = self.view.points = None
        elif plot is not self.view.plot:
            self.view.show_plot(plot)
            self.view.chart.getPlotItem().legend.hide()  # The three plots share one key.
            self.view.chart.viewport().installEventFilter(self)
            self._highlight()

    def _highlight(self) -> None:
        if self.view.points:
            self.view.points.ring(self._session.selection)

    def _export(self) -> None:
        def write(plot: Plot, _: object) -> None:
            from caselight.rendering.figures import save_figure

            if path:
                save_figure(plot, path)

        plot, workbench = self.view.plot, self._session.workbench
        if plot and (path := ask_export_path(self, "Save the figure", self._title, FIGURE_KINDS)):
            told = f"Saved {path}."
            workbench.run(
                "Saving", partial(write, plot), lambda _: workbench.tell(told), outlives_case=True
            )
