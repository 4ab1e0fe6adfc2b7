"""The PET/CT workspace: gathers each time point's content and hands it to the panes."""

from functools import partial

from PySide6.QtCore import QTimer

from caselight.cases.case import Case
from caselight.cases.records import TimePoint
from caselight.contours.middle import middle_of
from caselight.contours.structure import Structure
from caselight.rendering.fusion import CT_PRESETS
from caselight.review.aligning import contouring_grid
from caselight.review.results import Results
from caselight.ui.canvas.drawer import is_drawer_ready
from caselight.ui.commands import Command
from caselight.ui.panel import Workspace
from caselight.ui.source_finder import SourceFinder
from caselight.ui.tools.catalogue import TOOLS
from caselight.ui.tools.operations import Operations
from caselight.ui.tools.tool import Toolbox
from caselight.ui.widgets import row
from caselight.ui.workbench import Workbench
from caselight.ui.workspaces.petct.content import gather
from caselight.ui.workspaces.petct.controls import DisplayControls
from caselight.ui.workspaces.petct.mip_pane import STEP_DEGREES, MipPane
from caselight.ui.workspaces.petct.pane_grid import PaneGrid, slots_for
from caselight.ui.workspaces.petct.slice_pane import SlicePane
from caselight.ui.workspaces.petct.surface_pane import SurfacePane
from caselight.ui.workspaces.petct.view import Crosshair, Images, Layout, View, Warp

SPIN_INTERVAL_MS = 120


class PetCtWorkspace(Workspace):
    title = "PET/CT"
    gestures = (
        ("Next slice", "Wheel, ↑ ↓"),
        ("Zoom", "Ctrl+wheel, right-drag"),
        ("Pan", "Middle-drag, Space+drag"),
        ("Move the crosshair", "Click"),
        ("Go to the hottest voxel", "Click in the MIP"),
        ("Turn the MIP", "Wheel, drag"),
        ("Window and level, or upper SUV", "Shift+drag"),
        ("Maximise or restore a pane", "Double-click"),
        ("Hide overlays", "Hold H"),
    )

    def __init__(self, workbench: Workbench) -> None:
        super().__init__(workbench)
        self.view = View.of(workbench)
        self.tools = Toolbox(self, self.view, TOOLS)
        self.panes = PaneGrid(workbench, self.view, self.tools)
        self.controls = DisplayControls(self.view)
        self._sources = SourceFinder(workbench, self)
        self._spin = QTimer(self, interval=SPIN_INTERVAL_MS)
        self._spin.timeout.connect(self._turn_mip)
        self.toolbar.addWidget(self.controls)
        self.surfaces = SurfacePane()
        self.setLayout(layout := row(self.panes, self.surfaces, spacing=2))
        layout.setStretch(0, 2)
        layout.setStretch(1, 3)
        self._declare_commands()
        self.view.changed.connect(self.refresh_soon)
        self.panes.pane_wanted.connect(self.refresh_soon)
        self.tools.marks_changed.connect(self._repaint_overlays)
        workbench.switched.connect(self._start_afresh)

    def refresh(self, case: Case, results: Results) -> None:
        current = self.workbench.time_point
        self.surfaces.setVisible(bool(current) and self.view.look.layout == Layout.SURFACES)
        if current is None:
            self.panes.show_message("Drop a PET/CT folder here to add it to this case.")
            return
        crosshair = self._crosshair(case, current)
        slots = slots_for(self.view.look.layout, case, current)
        points = dict.fromkeys(slot.time_point for slot in slots)
        contents = {point: gather(case, results, self.view, point, crosshair) for point in points}
        self.controls.show_content(contents[current])
        self._sources.report([error for content in contents.values() for error in content.errors])
        if not is_drawer_ready(results, needs_napari=self.view.look.layout == Layout.SURFACES):
            self.panes.show_message("Preparing the viewer…")
            return
        self.panes.fill(slots)
        for slot, pane in self.panes.filled:
            pane.is_marked_current = len(points) > 1 and slot.time_point == current
            if isinstance(pane, SlicePane) and slot.orientation:
                pane.show_content(contents[slot.time_point], slot.orientation)
            elif isinstance(pane, MipPane):
                content = contents[slot.time_point]
                if content.is_warped:
                    content = gather(
                        case, results, self.view, slot.time_point, crosshair, may_warp=False
                    )
                pane.show_content(content, results)
        if self.view.look.layout == Layout.SURFACES:
            self.surfaces.show_content(contents[current], results)
        self.tools.refresh(results)

    def reveal(self, target: object) -> bool:
        if isinstance(target, TimePoint):
            self.workbench.select(time_point_id=target.id)
        elif isinstance(target, Structure):
            self.workbench.select(time_point_id=target.time_point_id, lesion_id=target.lesion_id)
            if not target.region.is_empty and (point := self.workbench.time_point):
                self.view.change(crosshair=Crosshair(point, middle_of(target.region)))
        return isinstance(target, TimePoint | Structure)

    def hide_overlays(self, is_hidden: bool) -> None:
        self.view.change(overlays_hidden=is_hidden)

    def release_canvases(self) -> None:
        super().release_canvases()
        if self.surfaces.canvas:
            self.surfaces.canvas.close()

    def _crosshair(self, case: Case, point: TimePoint) -> Crosshair:
        """It starts on the selected structure, or in the middle of the scan."""
        crosshair, selected = self.view.look.crosshair, self.workbench.structure
        if crosshair is None or case.time_point(crosshair.time_point.id) is None:
            start = contouring_grid(case, point).centre_mm
            if selected and not selected.region.is_empty:
                start = middle_of(selected.region)
            self.view.change(crosshair=(crosshair := Crosshair(point, start)))
        return crosshair

    def _declare_commands(self) -> None:
        view, operations = self.view, Operations(self.workbench, self)
        for command in (*operations.shape_commands(), *operations.reading_commands()):
            self.offer(command)
        for number, layout in enumerate(Layout, 1):
            is_chosen = partial(lambda chosen: view.look.layout == chosen, layout)
            choose = partial(view.change, layout=layout)
            self.offer(Command(layout, choose, "View/Layout", f"F{number + 4}", checked=is_chosen))
        for number, images in enumerate(Images, 2):
            is_chosen = partial(lambda chosen: view.look.images == chosen, images)
            choose = partial(view.change, images=images)
            self.offer(Command(images, choose, "View/Images", f"F{number}", checked=is_chosen))
        for number, name in enumerate(CT_PRESETS, 1):
            use = partial(self.controls.use_preset, name)
            self.offer(Command(f"{name} window", use, "View/CT window", str(number)))
        for command in (
            Command(
                "Previous time point", partial(self._step_time, -1), "View", ",", starts_group=True
            ),
            Command("Next time point", partial(self._step_time, 1), "View", "."),
            Command("Fit the images", self._fit, "View", "F"),
            Command("Rotate the MIP", self._toggle_spin, "View", "M", checked=self._spin.isActive),
            Command(
                "Warp onto the first scan",
                lambda: view.change(
                    warp=Warp.FUSED if view.look.warp == Warp.NATIVE else Warp.NATIVE
                ),
                "View",
                "W",
                enabled=lambda: self.workbench.case.alignments,
                checked=lambda: view.look.warp != Warp.NATIVE,
            ),
        ):
            self.offer(command)

    def _step_time(self, step: int) -> None:
        if current := self.workbench.time_point:
            timeline = self.workbench.case.timeline
            self.reveal(timeline[(timeline.index(current) + step) % len(timeline)])

    def _fit(self) -> None:
        for pane in self.panes.slice_panes:
            pane.fit_image()

    def _toggle_spin(self) -> None:
        (self._spin.stop if self._spin.isActive() else self._spin.start)()

    def _turn_mip(self) -> None:
        self.view.change(mip_degrees=(self.view.look.mip_degrees + STEP_DEGREES) % 360)

    def _repaint_overlays(self) -> None:
        for pane in self.panes.slice_panes:
            pane.update_overlay()

    def _start_afresh(self) -> None:
        self._spin.stop()
        self.panes.fill([])
        self.surfaces.clear()
        self.view.change(
            crosshair=None, warp=Warp.NATIVE, box=None, windows={}, guide=None, mip_degrees=0
        )
        self.tools.start_afresh()
