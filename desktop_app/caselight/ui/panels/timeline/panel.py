"""PSA with the treatments and scans, its kinetics, and the models' view of it."""

from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QCheckBox, QDockWidget, QGridLayout, QLabel, QMainWindow

from caselight.cases.case import Case
from caselight.models.markers import PSA, series_of
from caselight.models.scoring import Score
from caselight.models.sources import Marker
from caselight.rendering.plots import Plot
from caselight.rendering.timeline_plots import attributions_over_time
from caselight.review.judging import is_silent
from caselight.review.results import PendingError, Results
from caselight.review.scoring import score_case
from caselight.review.timeline import follows_psa, kinetics_rows, psa_models, psa_plot
from caselight.runtime.errors import CaselightError
from caselight.ui.commands import Command
from caselight.ui.panel import Panel
from caselight.ui.panels.timeline.explanation import ExplanationBar
from caselight.ui.panels.timeline.fitting import FitDialog
from caselight.ui.panels.timeline.oversight import Oversight
from caselight.ui.panels.timeline.values import ValuesDialog
from caselight.ui.plot_view import PLOTTING, PlotView
from caselight.ui.widgets import STRETCH, button, column, holding, label, plain_tip, row, set_role
from caselight.ui.workbench import Workbench

_MOST_ROWS, _PLOT_LINES, _EXPLAINING_LINES, _LINES_ALONE = 6, 7, 16, 22
_AXIS_WIDTH, _TALL_PX = 46, 1000
_UNLIMITED = 2**24 - 1


class TimelinePanel(Panel):
    title = "Timeline"
    workspaces = ("PET/CT",)

    def __init__(self, workbench: Workbench) -> None:
        super().__init__(workbench)
        self.scores: tuple[Score, ...] = ()
        self.values_dialog: ValuesDialog | None = None
        self._drawn: object = None
        self._lines = 0
        self.oversight = Oversight(self)
        self.offer(Command("PSA values…", self.edit_values, "Edit", enabled=self._may_edit))
        self.offer(Command("Fit a PSA model on a cohort…", self.fit_model, "File/Risk models"))
        for command in self.oversight.commands():
            self.offer(command)

        self.course, self.attributions = PlotView(), PlotView()
        self.course.point_clicked.connect(self._open_scan)
        self.attributions.setFixedHeight(72)
        self.attributions.setToolTip("Percentage points of risk that each value adds")
        self.explanation = ExplanationBar(self)
        self.log, self.explain = QCheckBox("Log"), QCheckBox("Explain")
        self.log.setChecked(True)
        self.explain.setToolTip("What each value adds to the risk of metastasis")
        for box in (self.log, self.explain):
            box.toggled.connect(self.refresh_soon)
        self.fit_offer = button("Fit a model…", self.fit_model, "link")
        self.fit_offer.setToolTip(
            "No fitted model of metastasis is public. Fit one on your own cohort."
        )
        edit = button("Values…", self.edit_values, "link")
        self.stability = label(role="muted", wrap=True)
        side = column(self._kinetics_grid(), STRETCH, self.stability, spacing=0)
        side.addLayout(row(edit, self.fit_offer, STRETCH, self.explain, self.log, spacing=10))
        plots = row(column(self.course, self.attributions, spacing=0), holding(side))
        plots.setStretch(0, 1)
        self._full = holding(column(plots, self.explanation, spacing=2))
        add = button("Type, paste or import them…", self.edit_values, "link")
        self._empty = holding(row(label("There are no PSA values.", "muted"), add, STRETCH))
        self.setLayout(column(self._empty, self._full))
        self.setContentsMargins(4, 0, 6, 3)
        for part in (self._full, self.attributions, self.explanation):
            part.hide()
        workbench.switched.connect(self._close_values)
        workbench.reveal_requested.connect(self._reveal)

    @classmethod
    def concerns(cls, case: Case) -> bool:
        return follows_psa(case)

    def refresh(self, case: Case, results: Results) -> None:
        # A PSA course after treatment is an outcome.
        case = Case() if self.workbench.is_blinded else case
        is_scored = follows_psa(case) and not self.workbench.is_reading_blind
        self.scores = score_case(case, results, psa_models()) if is_scored else ()
        rows = kinetics_rows(case, self.scores)
        self._empty.setVisible(not rows and not self.workbench.is_blinded)
        self._full.setVisible(bool(rows))
        self._show_kinetics(list(rows))
        rated = [score for score in self.scores if score.model.is_rated and score.fits]
        explained = next((s for s in rated if s.prediction), rated[0] if rated else None)
        can_explain = explained is not None and not is_silent()
        self.explain.setVisible(can_explain)
        self.fit_offer.setVisible(is_scored and not rated)
        is_explaining = can_explain and self.explain.isChecked()
        self.explanation.setVisible(is_explaining)
        self.attributions.setVisible(is_explaining)
        self.explanation.show_score(case, explained if is_explaining else None)
        attribution = self.explanation.attribution
        self.stability.setText(attribution.stability if attribution else "")
        self.stability.setVisible(is_explaining)
        self._take_lines(self._lines_for(case, is_explaining) if rows else 1)
        try:
            if rows:
                results.get(PLOTTING)
                self._draw(case, is_explaining)
        except (PendingError, CaselightError):
            pass

    def edit_values(self) -> None:
        self.values_dialog = self.values_dialog or ValuesDialog(self, self.workbench)
        self.values_dialog.show()
        self.values_dialog.activateWindow()

    def fit_model(self) -> None:
        FitDialog(self, self.workbench).show()

    def _may_edit(self) -> bool:
        return self.workbench.document is not None and not self.workbench.is_blinded

    def _reveal(self, target: object) -> None:
        if target == Marker(PSA):
            self.edit_values()

    def _draw(self, case: Case, is_explaining: bool) -> None:
        """Only when what is drawn has changed: the panel is refreshed at every brush stroke."""
        attribution, is_log = self.explanation.attribution, self.log.isChecked()
        paths = [score.explanation.path for score in self.scores]
        drawn = case.clinical, case.time_points, paths, attribution, is_log, is_explaining
        if drawn == self._drawn or not (plot := psa_plot(case, self.scores, is_log)):
            return
        self._drawn = drawn
        _show(self.course, plot, has_dates=not is_explaining)
        self.course.setToolTip(plain_tip(f"{plot.caption}\nClick a scan to open it."))
        if is_explaining:
            origin = series_of(case.clinical).origin
            bars = attribution and attributions_over_time(attribution, origin, plot.x)
            _show(self.attributions, bars or Plot("", plot.x), has_dates=True)

    def _lines_for(self, case: Case, is_explaining: bool) -> int:
        """With no scans to show, or on a tall screen, the plot may be larger."""
        if not case.time_points:
            return _LINES_ALONE
        spare = 3 if self.window().height() >= _TALL_PX else 0
        return spare + (_EXPLAINING_LINES if is_explaining else _PLOT_LINES)

    def _take_lines(self, lines: int) -> None:
        """No more height than what is on show needs, since the images want it."""
        if lines == self._lines:
            return
        self._lines, height = lines, lines * self.fontMetrics().height() + 12
        self.setMaximumHeight(_UNLIMITED if lines > 1 else height)
        self.setMinimumHeight(height)
        if isinstance(window := self.window(), QMainWindow):
            docks = [dock for dock in [self.parent()] if isinstance(dock, QDockWidget)]
            shrink = partial(window.resizeDocks, docks, [height], Qt.Orientation.Vertical)
            QTimer.singleShot(0, self, shrink)

    def _kinetics_grid(self) -> QGridLayout:
        grid = QGridLayout()
        grid.setVerticalSpacing(0)
        grid.setHorizontalSpacing(8)
        grid.setColumnMinimumWidth(1, 165)
        self._rows: list[tuple[QLabel, QLabel]] = []
        for place in range(_MOST_ROWS):
            self._rows.append((label(role="muted"), label()))
            for side, cell in enumerate(self._rows[-1]):
                grid.addWidget(cell, place, side, Qt.AlignmentFlag.AlignTop)
        return grid

    def _show_kinetics(self, rows: list[tuple[str, str]]) -> None:
        rows += [("", "")] * (_MOST_ROWS - len(rows))
        for (heading, cell), (name, text) in zip(self._rows, rows, strict=True):
            heading.setText(name)
            cell.setText(text)
            set_role(cell, "warning" if text.startswith("yes") else "")
            for part in (heading, cell):
                part.setVisible(bool(name))

    def _open_scan(self, time_point_id: str) -> None:
        if point := self.workbench.case.time_point(time_point_id):
            self.workbench.reveal_requested.emit(point)

    def _close_values(self) -> None:
        """What was typed for one patient must not be added to the next."""
        if self.values_dialog:
            self.values_dialog.close()
            self.values_dialog.deleteLater()
        self.values_dialog = None


def _show(view: PlotView, plot: Plot, has_dates: bool) -> None:
    """The two plots share a time axis, so their margins must agree."""
    view.show_plot(plot)
    view.chart.getAxis("left").setWidth(_AXIS_WIDTH)
    view.chart.getAxis("bottom").showLabel(False)
    view.chart.getPlotItem().showAxis("bottom", has_dates)
