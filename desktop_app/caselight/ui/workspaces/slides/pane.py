"""A slide under the reader's mouse and keys: panning, choosing and sketching."""

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter
from PySide6.QtWidgets import QWidget

from caselight.cases.case import Case
from caselight.cases.records import CaseSlide
from caselight.pathology.regions import SlideRegion
from caselight.rendering.picture import Picture
from caselight.rendering.slide_mosaic import Overview
from caselight.review.slide_work import region_size
from caselight.ui.canvas.canvas import ZOOM_PER_NOTCH
from caselight.ui.canvas.drawing import pen
from caselight.ui.workspaces.slides import marks
from caselight.ui.workspaces.slides.feed import TileFeed
from caselight.ui.workspaces.slides.sketch import Sketch
from caselight.ui.workspaces.slides.slide_canvas import SlideCanvas
from caselight.ui.workspaces.slides.view import SlideView, Tool

CLICK_PX = 4


class SlidePane(SlideCanvas):
    clicked = Signal(QPointF)
    pointed = Signal(QPointF)
    drawn = Signal(SlideRegion)
    activated = Signal()

    def __init__(self, parent: QWidget, view: SlideView, feed: TileFeed) -> None:
        super().__init__(parent, view, feed)
        self._sketch: Sketch | None = None
        self._drag: tuple[str, QPointF] | None = None

    def show_slide(
        self, case: Case, slide: CaseSlide, overview: Overview, heat: Picture | None
    ) -> None:
        tool = self._view.look.tool
        if self._sketch and (self._sketch.tool is not tool or slide != self.slide):
            self._sketch = None
        is_pointer = tool is Tool.POINTER
        self.setCursor(Qt.CursorShape.ArrowCursor if is_pointer else Qt.CursorShape.CrossCursor)
        super().show_slide(case, slide, overview, heat)

    def paint_overlay(self, painter: QPainter) -> None:
        super().paint_overlay(painter)
        if self._sketch and self.slide:
            region = self._sketch.region(self.degrees, with_pointer=True)
            painter.setPen(pen(marks.REGION, 2))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawPath(self.world_to_screen.map(marks.path_of(region)))
            if self._sketch.tool is not Tool.OUTLINE:
                corner = self._last_position + QPointF(12, 12)
                marks.draw_chip(painter, corner, region_size(region, self.slide.file.mpp))

    def pressed(self, event: QMouseEvent) -> None:
        self.activated.emit()
        overview_map, tool = self._overview_map(), self._view.look.tool
        if overview_map and overview_map.frame.contains(event.position()) and not self._sketch:
            self._drag = "overview", event.position()
            self.moved(event)
        elif tool is Tool.POINTER:
            self._drag = "click", event.position()
        elif self.slide:
            start = self.to_world(event.position())
            self._sketch = self._sketch or Sketch(tool, self.slide.id, start)
            self._drag = "sketch", event.position()

    def moved(self, event: QMouseEvent) -> None:
        position = event.position()
        match self._drag:
            case "overview", _ if overview_map := self._overview_map():
                self.look_at(overview_map.to_world(position))
                self.navigated.emit()
            case ("click" | "pan") as kind, last:
                if kind == "pan" or (position - last).manhattanLength() > CLICK_PX:
                    self._drag = "pan", position
                    self.pan_by(position - last)
            case _:
                self.pointed.emit(self.to_world(position))
                if self._sketch:
                    self._sketch.move(self.to_world(position), self._drag is not None, self.zoom)
                    self.update_overlay()

    def released(self, event: QMouseEvent) -> None:
        drag, self._drag, point = self._drag, None, self.to_world(event.position())
        if drag and drag[0] == "click":
            self.clicked.emit(point)
        elif drag and self._sketch and self._sketch.release(point, self.zoom):
            self._finish_sketch()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self._drag = None
        if self._sketch:
            self._finish_sketch()
        elif self._view.look.tool is Tool.POINTER:
            self.zoom_by(2, event.position())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = event.key()
        if key in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            anchor = self._last_position if self.underMouse() else QRectF(self.rect()).center()
            self.zoom_by(ZOOM_PER_NOTCH ** (2 if key == Qt.Key.Key_Up else -2), anchor)
        elif self._sketch and key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._finish_sketch()
        else:
            super().keyPressEvent(event)

    def abandon_sketch(self) -> None:
        self._sketch = None
        self.update_overlay()

    def _finish_sketch(self) -> None:
        sketch = self._sketch
        self.abandon_sketch()
        if sketch and sketch.is_more_than_a_click(self.zoom):
            self.drawn.emit(sketch.region(self.degrees))
