"""The Slides workspace: gathers the slides on show and their review, and hands them out."""

from PySide6.QtCore import QPointF, QRectF

from caselight.cases.case import Case
from caselight.cases.records import CaseSlide
from caselight.pathology.bag import Tile
from caselight.pathology.regions import SlideRegion
from caselight.review.results import Results
from caselight.ui.panel import Workspace
from caselight.ui.source_finder import SourceFinder
from caselight.ui.widgets import column, row
from caselight.ui.workbench import Workbench
from caselight.ui.workspaces.slides.commands import declare_commands
from caselight.ui.workspaces.slides.confirmation import Confirmation
from caselight.ui.workspaces.slides.controls import MapControls
from caselight.ui.workspaces.slides.feed import TileFeed
from caselight.ui.workspaces.slides.marks import mark_at, path_of, rect_of
from caselight.ui.workspaces.slides.pane import SlidePane
from caselight.ui.workspaces.slides.reading import Reading, read
from caselight.ui.workspaces.slides.review_bar import ReviewBar
from caselight.ui.workspaces.slides.shelves import describe, entries_for
from caselight.ui.workspaces.slides.slide_strip import SlideStrip
from caselight.ui.workspaces.slides.stage import Stage
from caselight.ui.workspaces.slides.verdicts import Verdicts
from caselight.ui.workspaces.slides.view import slide_view


class SlidesWorkspace(Workspace):
    title = "Slides"
    gestures = (
        ("Pan", "Drag"),
        ("Zoom at the pointer", "Wheel, ↑ ↓, double-click"),
        ("Choose a patch, or a region by its outline", "Click"),
        ("Finish an outline", "Return, double-click"),
        ("Hide everything but the slide", "Hold H"),
    )

    def __init__(self, workbench: Workbench) -> None:
        super().__init__(workbench)
        self.view, self.feed = slide_view(workbench), TileFeed(workbench, self)
        self.reading = Reading()
        self.verdicts = Verdicts(workbench, self)
        self.confirmation, self.strip = Confirmation(workbench), SlideStrip(workbench)
        self.stage, self.controls = Stage(self.view, self.feed), MapControls(self.view)
        self.bar = ReviewBar(workbench, self.view, self.feed)
        self._sources = SourceFinder(workbench, self)
        self._destination: tuple[str, QRectF] | None = None
        self._reported: object = None
        middle = row(self.strip, self.stage, spacing=0)
        layout = column(self.confirmation, middle, self.bar, spacing=0)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        declare_commands(self)
        self.toolbar.addWidget(self.controls)
        self.view.changed.connect(self.refresh_soon)
        for outdating in (self.view.reviewed, self.view.blinded):
            outdating.connect(lambda: workbench.pointed_at.emit(""))
        self.bar.details_wanted.connect(self.confirmation.reopen)
        self.feed.arrived.connect(self._report_damage)
        self.bar.gallery.picked.connect(self.reveal)
        self.confirmation.answered.connect(self.stage.take_keys)
        self.stage.clicked.connect(self._choose_at)
        self.stage.pointed.connect(self._describe_at)
        self.stage.drawn.connect(self.verdicts.add_region)
        workbench.switched.connect(self._start_afresh)

    def refresh(self, case: Case, results: Results) -> None:
        slide, look = self.workbench.slide, self.view.look
        on_show = list(dict.fromkeys(filter(None, (slide, slide and case.slide(look.beside_id)))))
        self.reading = reading = read(case, results, look, on_show, self.reading)
        self.view.show_review(None if reading.is_outdated else reading.review)
        self.confirmation.show_slide(case, slide)
        self.controls.show_reading(case, slide, reading)
        self.bar.setVisible(slide is not None)
        if slide:
            entries = entries_for(case, results, look, reading.review)
            self.bar.show_reading(case, slide, reading, entries)
        self.strip.show_slides(case, results)
        self.stage.show_slides(case, results, on_show, reading.maps)
        self._report_lost_slide()
        if self._destination and (pane := self.stage.pane_of(self._destination[0])):
            pane.go_to(self._destination[1])
            pane.setFocus()
            self._destination = None

    def reveal(self, target: object) -> bool:
        match target:
            case CaseSlide():
                self._destination = None
                self.workbench.select(slide_id=target.id)
                return True
            case Tile():
                self.view.choose(patch=target)
                self.workbench.panel_requested.emit("Patch")
                self._destination = target.slide, rect_of(target)
            case SlideRegion():
                self._destination = target.slide, path_of(target).boundingRect()
            case _:
                return False
        if not self.stage.pane_of(target.slide):
            self.workbench.select(slide_id=target.slide)
        self.refresh_soon()
        return True

    def hide_overlays(self, is_hidden: bool) -> None:
        self.view.change(overlays_hidden=is_hidden)

    def _choose_at(self, pane: SlidePane, point: QPointF) -> None:
        review, patch = self.reading.review, None
        if mark := mark_at(pane.marks, point, pane.zoom):
            self.view.choose(region_id=mark.id)
            self.workbench.panel_requested.emit("Regions")
            return
        if review and pane.slide:
            patch = review.patch_at(pane.slide.id, point.x(), point.y())
        self.view.choose(patch=patch.tile if patch else None)
        if patch:
            self.workbench.panel_requested.emit("Patch")

    def _describe_at(self, pane: SlidePane, point: QPointF) -> None:
        text, review = f"x {point.x():,.0f}  y {point.y():,.0f} px", self.view.review
        if review and pane.slide and not self.view.look.is_blinded:
            patch = review.patch_at(pane.slide.id, point.x(), point.y())
            text += f" · {describe(patch)}" if patch else ""
        self.workbench.pointed_at.emit(text)

    def _report_lost_slide(self) -> None:
        error = self.stage.error
        if error and error is not self._reported:
            choices = {"Find the folder…": lambda: self._sources.locate(False)}
            self.workbench.complain(str(error), {**choices, "Try again": self.workbench.live.retry})
            self._reported = error

    def _report_damage(self) -> None:
        """Said once for each slide, since a coarse picture could pass for a blurred scan."""
        for square, error in self.feed.take_new_failures():
            self.workbench.complain(
                f"{error} Part of {square.slide.name} is shown only coarsely.",
                {"Try again": self._read_again},
            )

    def _read_again(self) -> None:
        self.feed.clear()
        self.stage.reload()

    def _start_afresh(self) -> None:
        self.reading, self._destination = Reading(), None
        self.stage.clear()
        self.bar.gallery.show_entries([], None)
        self.bar.gallery.start_over()
        self.workbench.live.forget(self)
