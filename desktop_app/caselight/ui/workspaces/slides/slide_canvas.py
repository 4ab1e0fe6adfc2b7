"""One slide on a canvas. It draws what is in memory and asks for the rest, so it never waits."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QWidget

from caselight.cases.case import Case
from caselight.cases.records import CaseSlide
from caselight.pathology.bag import Tile
from caselight.rendering.picture import Picture
from caselight.rendering.slide_mosaic import Block, Mosaic, Overview
from caselight.ui.canvas.canvas import Canvas
from caselight.ui.canvas.drawing import MARGIN, draw_scale_bar
from caselight.ui.theme import COLOURS
from caselight.ui.workspaces.slides import marks
from caselight.ui.workspaces.slides.feed import TileFeed
from caselight.ui.workspaces.slides.overview_map import OverviewMap
from caselight.ui.workspaces.slides.view import SlideView

MICRONS_PER_PIXEL_AT_1X = 10.0
SCALE_BAR_PX = 140
FADES_BETWEEN = (3, 12)
"""From one magnification to the other, the map fades to let the cells show."""
FAINTEST = 0.3


class SlideCanvas(Canvas):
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
        self._redraw()
        self.update_overlay()

    def clear(self) -> None:
        self.slide = self._mosaic = self._block = self.heat = None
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
        look, to_screen = self._view.look, self.world_to_screen
        if self.slide and not look.overlays_hidden:
            seen = self.visible_world
            near = [mark for mark in self.marks if mark.bounds.intersects(seen)]
            marks.draw_marks(painter, near, to_screen, look.region_id)
            if look.patch and look.patch.slide == self.slide.id:
                marks.draw_patch(painter, look.patch, to_screen)
            if overview_map := self._overview_map():
                overview_map.paint(painter, self._tinted[1])
            self._paint_captions(painter, self.slide)

    def _turn_page(self, before: CaseSlide | None, slide: CaseSlide) -> None:
        """Each slide comes back as it was left."""
        if before:
            self._left_at[before.id] = self.centre, 0 if self.is_fitted else self.zoom, self.degrees
        centre, zoom, self.degrees = self._left_at.get(slide.id, (QPointF(), 0, 0))
        self.zoom_limits = min(100 / max(slide.file.width, slide.file.height), 1), 8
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
