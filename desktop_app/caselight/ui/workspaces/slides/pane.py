"""One slide on a canvas. It draws what is in memory and asks for the rest, so it never waits."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter
from PySide6.QtWidgets import QWidget

from caselight.cases.case import Case
from caselight.cases.records import CaseSlide
from caselight.pathology.bag import Tile
from caselight.pathology.regions import SlideRegion
from caselight.rendering.picture import Picture
from caselight.rendering.slide_mosaic import Block, Mosaic, Overview
from caselight.review.slide_work import region_size
from caselight.ui.canvas.canvas import ZOOM_PER_NOTCH, Canvas
from caselight.ui.canvas.drawing import MARGIN, draw_scale_bar, pen
from caselight.ui.theme import COLOURS
from caselight.ui.workspaces.slides import marks
from caselight.ui.workspaces.slides.feed import TileFeed
from caselight.ui.workspaces.slides.overview_map import OverviewMap
from caselight.ui.workspaces.slides.sketch import Sketch
from caselight.ui.workspaces.slides.view import SlideView, Tool

MICRONS_PER_PIXEL_AT_1X = 10.0
CLICK_PX = 4
SCALE_BAR_PX = 140
FADES_BETWEEN = (3, 12)
"""From one magnification to the other, the map fades to let the cells show."""
FAINTEST = 0.3


class SlidePane(Canvas):
    clicked = Signal(QPointF)
    pointed = Signal(QPointF)
    drawn = Signal(SlideRegion)
    activated = Signal()

    def __init__(self, parent: QWidget, view: SlideView, feed: TileFeed) -> None:
        super().__init__(parent, {"slide": True, "map": False}, COLOURS["sunken"])
        self.slide: CaseSlide | None = None
        self.marks: list[marks.Mark] = []
        self.heat: Picture | None = None
        self.title = ""
        self._view, self._feed = view, feed
        self._mosaic: Mosaic | None = None
        self._block: Block | None = None
        self._tinted: tuple[tuple[object, ...], Picture | None] = (), None
        self._marked: tuple[object, ...] = ()
        self._left_at: dict[str, tuple[QPointF, float, float]] = {}
        self._sketch: Sketch | None = None
        self._drag: tuple[str, QPointF] | None = None
        self.view_changed.connect(self._redraw)
        feed.arrived.connect(self._redraw)

    @property
    def magnification(self) -> float | None:
        mpp = self.slide and self.slide.file.mpp
        return self.zoom * MICRONS_PER_PIXEL_AT_1X / mpp if mpp else None

    def show_slide(
        self, case: Case, slide: CaseSlide, overview: Overview, heat: Picture | None
    ) -> None:
        before, self.slide, self.heat = self.slide, slide, heat
        look = self._view.look
        if self._mosaic is None or self._mosaic.overview is not overview:
            self._mosaic, self._block = Mosaic(overview, self._feed.cache), None
        records = case.slide_regions, case.patch_tags, case.exclusions, case.inclusions
        if (marked := (slide, look.reader, records)) != self._marked:
            self.marks, self._marked = marks.marks_on(case, slide, look.reader, self.marks), marked
        if before is None or before.id != slide.id:
            self._turn_page(before, slide)
        if self._sketch and self._sketch.tool is not look.tool:
            self._sketch = None
        is_pointer = look.tool is Tool.POINTER
        self.setCursor(Qt.CursorShape.ArrowCursor if is_pointer else Qt.CursorShape.CrossCursor)
        self._redraw()
        self.update_overlay()

    def clear(self) -> None:
        self.slide = self._mosaic = self._block = self.heat = self._sketch = None
        self._left_at.clear()
        self._feed.want(self, [])
        for layer in ("slide", "map"):
            self.show_picture(layer, None)

    def reload(self) -> None:
        self._block = None
        self._redraw()

    def fit_slide(self) -> None:
        if self.slide:
            self.fit(QRectF(0, 0, self.slide.file.width, self.slide.file.height))

    def magnify(self, magnification: float) -> None:
        if now := self.magnification:
            self.zoom_by(magnification / now, QRectF(self.rect()).center())

    def go_to(self, area: QRectF) -> None:
        """At full resolution, or as near to it as leaves some of the surroundings in view."""
        longest = max(area.width(), area.height(), 1)
        self.look_at(area.center(), min(1.0, 0.9 * min(self.width(), self.height()) / longest))

    def paint_overlay(self, painter: QPainter) -> None:
        if not (self.slide and self._mosaic):
            return
        look, to_screen, mpp = self._view.look, self.world_to_screen, self.slide.file.mpp
        if not look.overlays_hidden:
            seen = self.visible_world
            near = [mark for mark in self.marks if mark.bounds.intersects(seen)]
            marks.draw_marks(painter, near, to_screen, look.region_id)
            if look.patch and look.patch.slide == self.slide.id:
                marks.draw_patch(painter, look.patch, to_screen)
            if overview_map := self._overview_map():
                overview_map.paint(painter, self._tinted[1])
        if self._sketch:
            region = self._sketch.region(self.degrees, with_pointer=True)
            painter.setPen(pen(marks.REGION, 2))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawPath(to_screen.map(marks.path_of(region)))
            if self._sketch.tool is not Tool.OUTLINE:
                corner = self._last_position + QPointF(12, 12)
                marks.draw_chip(painter, corner, region_size(region, mpp))
        if not look.overlays_hidden:
            self._paint_captions(painter, self.slide)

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

    def _turn_page(self, before: CaseSlide | None, slide: CaseSlide) -> None:
        """Each slide comes back as it was left."""
        if before:
            self._left_at[before.id] = self.centre, 0 if self.is_fitted else self.zoom, self.degrees
        centre, zoom, self.degrees = self._left_at.get(slide.id, (QPointF(), 0, 0))
        self.zoom_limits = min(100 / max(slide.file.width, slide.file.height), 1), 8
        self._sketch = None
        if zoom:
            self.look_at(centre, zoom)
        else:
            self.fit_slide()

    def _overview_map(self) -> OverviewMap | None:
        is_useful = not (self.is_fitted or self._view.look.overlays_hidden)
        return OverviewMap(self, self._mosaic.overview) if self._mosaic and is_useful else None

    def _redraw(self) -> None:
        if not (self.slide and self._mosaic):
            return
        seen = self.visible_world
        view = seen.x(), seen.y(), seen.width(), seen.height()
        block = Block.covering(self.slide.file, view, self.zoom * self.devicePixelRatioF())
        if block != self._block:
            self._block = block
            self._feed.want(self, self._mosaic.wanted(block))
        self.show_picture("slide", self._mosaic.picture(block))
        self.show_picture("map", self._tint(self.slide))

    def _tint(self, slide: CaseSlide) -> Picture | None:
        look = self._view.look
        heat = None if look.overlays_hidden or not look.opacity else self.heat
        fade = round(float(np.interp(self.magnification or 0, FADES_BETWEEN, (1, FAINTEST))), 1)
        clear = look.patch if fade < 1 and look.patch and look.patch.slide == slide.id else None
        if (key := (heat, look.opacity * fade, clear)) != self._tinted[0]:
            self._tinted = key, heat and _translucent(heat, look.opacity * fade, clear)
        return self._tinted[1]

    def _paint_captions(self, painter: QPainter, slide: CaseSlide) -> None:
        power = self.magnification
        scale = "No scale" if power is None else f"{power:.{0 if power >= 3 else 1}f}×"
        facts = [scale, *[f"{self.degrees:g}°"] * bool(self.degrees)]
        facts += ["Synthetic"] * slide.file.synthetic
        chip = marks.draw_chip(painter, QPointF(MARGIN, MARGIN), " · ".join(facts))
        room = self.width() - min(self.width() // 4, SCALE_BAR_PX) - 5 * MARGIN
        width = min(painter.fontMetrics().horizontalAdvance(self.title) + 10, room)
        corner = QPointF(self.width() - MARGIN - width, self.height() - MARGIN - chip.height())
        marks.draw_chip(painter, corner, self.title, width)
        if slide.file.mpp:
            area = QRectF(self.rect()).adjusted(MARGIN + 4, 0, 0, -MARGIN - 4)
            draw_scale_bar(painter, area, self.zoom * 1000 / slide.file.mpp, ground=marks.GROUND)


def _translucent(heat: Picture, opacity: float, clear: Tile | None) -> Picture:
    """The patch under review is left untinted."""
    rgba = heat.rgba.copy()
    rgba[..., 3] = rgba[..., 3] * opacity
    if clear:
        corners = np.array([(clear.x, clear.y), (clear.x + clear.size, clear.y + clear.size)])
        (left, top), (right, bottom) = (
            np.rint((corners - heat.origin) / heat.pixel).clip(0).astype(int)
        )
        rgba[top:bottom, left:right, 3] = 0
    return Picture(rgba, heat.origin, heat.pixel)
