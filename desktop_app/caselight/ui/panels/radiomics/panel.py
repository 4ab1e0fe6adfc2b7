"""Chooses what to compute, and shows the table with the selected feature's meaning and course."""

from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QLineEdit, QMenu, QToolButton

from caselight.cases.case import Case
from caselight.radiomics.definitions import describe
from caselight.radiomics.settings import PRESETS, RadiomicsSettings, preset_for, read_settings
from caselight.rendering.plots import Axis, Line, Plot, Points
from caselight.review.feature_series import FeatureSeries, Request, feature_series
from caselight.review.measuring import Image
from caselight.review.results import Immediate, PendingError, Results
from caselight.runtime.errors import CaselightError
from caselight.runtime.progress import Progress
from caselight.ui.dialogs.saving import TABLE_FILTERS, ask_export_path
from caselight.ui.panel import Panel
from caselight.ui.panels.radiomics.table import FeatureTable
from caselight.ui.plot_view import PLOTTING, PlotView
from caselight.ui.widgets import choice, column, holding, label, literal, row, scrolling
from caselight.ui.workbench import Workbench

STANDARD, FROM_FILE = "IBSI", "From a file…"
_NAMED = {"ITK": PRESETS["itk"]}


class RadiomicsPanel(Panel):
    title = "Radiomics"
    workspaces = ("PET/CT",)

    def __init__(self, workbench: Workbench) -> None:
        super().__init__(workbench)
        self.series: FeatureSeries | None = None
        self._custom: RadiomicsSettings | None = None
        self._interval, self._wanted_image = "", "PET"
        self.image = choice(("PET", "CT"), self._pick_image, "The image to measure")
        self.preset = choice((STANDARD, *_NAMED, FROM_FILE), self._pick_preset, "The feature set")
        self.preset.setFixedWidth(self.image.sizeHint().width() + 12)
        self.preset.view().setMinimumWidth(self.preset.sizeHint().width())
        self.search = QLineEdit(placeholderText="Search", clearButtonEnabled=True)
        self.options = QToolButton()
        self.options.setText("Options")
        self.options.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self.options.setMenu(self._options_menu())
        self.subject = label(role="muted", wrap=True)
        self.table = FeatureTable()
        self.meaning, self.plot = label(wrap=True), PlotView()
        self.meaning.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.plot.setFixedWidth(150)
        self._detail = holding(row(scrolling(column(self.meaning)), self.plot, margin=4))
        self._detail.setFixedHeight(100)
        self._detail.hide()
        self.search.textChanged.connect(self.table.search)
        self.table.currentItemChanged.connect(self.refresh_soon)
        top = column(
            row(self.image, self.preset, self.search, self.options, spacing=4),
            self.subject,
            margin=4,
            spacing=3,
        )
        layout = column(top, self.table, self._detail, spacing=0)
        layout.setStretch(1, 1)
        self.setLayout(layout)

    def refresh(self, case: Case, results: Results) -> None:
        lesion_id = self.workbench.selection.lesion_id
        lesion = next((s for s in case.structures if s.lesion_id == lesion_id), None)
        has_pet, has_ct = (any(map(pick, case.timeline)) for pick in (case.pet, case.anatomy))
        self.image.setEnabled(has_pet and has_ct)
        self.image.setCurrentText(
            self._wanted_image if has_pet == has_ct else "PET" if has_pet else "CT"
        )
        self.series = series = feature_series(case, results, self._request(case, lesion_id))
        intervals = series.intervals
        title = self._interval if self._interval in intervals else next(iter(intervals), "")
        self.table.show_series(series, intervals.get(title), self.relative.isChecked())
        frame = (
            f"warped to {case.timeline[0].name}"
            if self.warped.isChecked() and case.timeline
            else ""
        )
        facts = lesion.name if lesion else "", series.units, frame, title and f"Δ is {title}"
        problems = [column.problem for column in series.columns if column.problem][:1]
        if len({column.tracer for column in series.columns if column.features}) > 1:
            problems.append("Scans of different tracers are not compared.")
        about = ". ".join([" · ".join(filter(None, facts)), *problems])
        self.subject.setText(about if lesion else "Draw or select a structure.")
        self._show_detail(series, results)

    def _request(self, case: Case, lesion_id: str) -> Request:
        image: Image = "pet" if self.image.currentText() == "PET" else "ct"
        found = filter(None, map(case.pet if image == "pet" else case.anatomy, case.timeline))
        standard = preset_for(next((series.units for series in found), ""))
        settings = self._custom or _NAMED.get(self.preset.currentText(), standard)
        return Request(lesion_id, image, settings, self.warped.isChecked(), self.noise.isChecked())

    def _show_detail(self, series: FeatureSeries, results: Results) -> None:
        name = self.table.selected_name
        self._detail.setVisible(bool(name))
        self.table.setMinimumHeight(190 if name else 120)
        if not name:
            return
        about = describe(name, series.units)
        facts = " · ".join(filter(None, (about.unit, about.ibsi_id and f"IBSI {about.ibsi_id}")))
        self.meaning.setText(f"{about.definition}\n{facts}".strip())
        try:
            results.get(PLOTTING)
        except PendingError:
            return
        self.plot.show_plot(_course(series, name))

    def _options_menu(self) -> QMenu:
        menu = QMenu(self)
        texts = "Change in percent", "Measure in the first scan's frame", "Show contouring noise"
        self.relative, self.warped, self.noise = toggles = [menu.addAction(text) for text in texts]
        for toggle in toggles:
            toggle.setCheckable(True)
            toggle.triggered.connect(self.refresh_soon)
        self.relative.setChecked(True)
        intervals = menu.addMenu("Change between")
        intervals.aboutToShow.connect(lambda: self._list_intervals(intervals))
        menu.addSeparator()
        menu.addAction("Export…", self._export)
        return menu

    def _list_intervals(self, menu: QMenu) -> None:
        def pick(title: str) -> None:
            self._interval = title
            self.refresh_soon()

        menu.clear()
        for title in self.series.intervals if self.series else ():
            menu.addAction(literal(title), partial(pick, title))

    def _pick_image(self, name: str) -> None:
        self._wanted_image = name
        self.refresh_soon()

    def _pick_preset(self, name: str) -> None:
        self._custom = None
        if name == FROM_FILE:
            path, _ = QFileDialog.getOpenFileName(
                self, "Radiomics settings", "", "Settings (*.toml *.json)"
            )
            try:
                self._custom = read_settings(Path(path)) if path else None
            except CaselightError as error:
                self.workbench.complain(str(error))
            if self._custom is None:
                self.preset.setCurrentText(STANDARD)
        self.refresh_soon()

    def _export(self) -> None:
        if not (self.series and self.series.names):
            self.workbench.complain(
                "There are no features to export yet. Draw or select a structure."
            )
            return
        case, request, known = self.workbench.case, self.series.request, self.workbench.live.known()
        if path := ask_export_path(self, "Export the features", "radiomics.xlsx", TABLE_FILTERS):

            def write(progress: Progress) -> None:
                from caselight.radiomics.table import export_table

                export_table(
                    feature_series(case, Immediate(progress, known), request).as_table(), path
                )

            self.workbench.run(
                "Exporting",
                write,
                lambda _: self.workbench.tell(f"Exported to {path}."),
                outlives_case=True,
            )


def _course(series: FeatureSeries, name: str) -> Plot:
    """The feature over the time points, with its contouring noise as whiskers."""
    x = np.arange(len(series.columns), dtype=float)
    y = np.array([column.value(name) for column in series.columns])
    noise = np.nan_to_num([column.noise_of(name) for column in series.columns])
    known = np.isfinite(y)
    names = tuple(column.time_point.name for column in series.columns)
    axis = Axis(limits=(-0.5, len(x) - 0.5), ticks=tuple(x), tick_labels=names)
    dots = Points(x[known], y[known], low=(y - noise)[known], high=(y + noise)[known])
    return Plot("", axis, marks=(Line(x[known], y[known]), dots))
