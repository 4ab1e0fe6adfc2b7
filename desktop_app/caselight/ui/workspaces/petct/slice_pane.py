"""One plane through one time point."""

from collections.abc import Iterable

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPen, QPolygonF
from PySide6.QtWidgets import QWidget

from caselight.contours.region import Region
from caselight.imaging.geometry import Vector, as_vector
from caselight.rendering.outlines import outline
from caselight.rendering.planes import LETTERS, Orientation, Plane, plane_through, slice_number
from caselight.rendering.scene import Scene
from caselight.ui.canvas.drawing import draw_scale_bar, pen, polygon_of
from caselight.ui.theme import colour
from caselight.ui.tools.tool import Pointing, Toolbox
from caselight.ui.workbench import Workbench
from caselight.ui.workspaces.petct.content import Content
from caselight.ui.workspaces.petct.pane import Pane, value_text
from caselight.ui.workspaces.petct.view import Crosshair, View

KEEP_IN_VIEW_MARGIN = 0.04


class SlicePane(Pane):
    def __init__(self, parent: QWidget, workbench: Workbench, view: View, tools: Toolbox) -> None:
        super().__init__(parent, workbench, view)
        self.orientation = Orientation.AXIAL
        self.plane: Plane | None = None
        self._tools = tools
        self._drawn: tuple[Scene, Plane] | None = None
        self._outlines: dict[int, tuple[Region, list[QPolygonF]]] = {}
        self._is_pressed = False

    def show_content(self, content: Content, orientation: Orientation) -> None:
        before, old_plane = self.content, self.plane
        is_new_view = orientation != self.orientation or before is None
        self.content, self.orientation = content, orientation
        self.plane = plane = plane_through(content.shown.grid, orientation, content.crosshair_mm)
        if plane != old_plane:
            self._outlines.clear()
        if self._drawn != (content.shown, plane):
            self._drawn = content.shown, plane
            self.show_image(content.shown.picture(plane))
        if is_new_view or (self.is_fitted and before and before.shown.grid != content.shown.grid):
            self.fit_image()
        elif before and before.crosshair_mm != content.crosshair_mm:
            self._follow_crosshair(before, content, old_plane or plane, plane)
        self.setCursor(self._tools.current.cursor)
        self.update_overlay()

    def clear(self) -> None:
        super().clear()
        self._drawn, self.plane = None, None
        self._outlines.clear()

    def fit_image(self) -> None:
        if self.content and self.plane:
            flat = self.plane.flatten(self.content.shown.grid.corners_mm)
            self.fit(QRectF(QPointF(*flat.min(0)), QPointF(*flat.max(0))))

    def screen_position(self, point_mm: Vector) -> QPointF:
        assert self.plane
        return self.world_to_screen.map(QPointF(*self.plane.flatten(point_mm)))

    def paint_region(
        self, painter: QPainter, region: Region, shade: QColor, width: float, is_dashed: bool
    ) -> None:
        if lines := self._outline_of(region):
            style = Qt.PenStyle.DashLine if is_dashed else Qt.PenStyle.SolidLine
            self._paint_lines(painter, lines, pen(shade, width, style))

    def paint_overlay(self, painter: QPainter) -> None:
        content, plane = self.content, self.plane
        if not (content and plane):
            return
        if not self.view.look.overlays_hidden:
            self._paint_lines(
                painter, map(polygon_of, content.shown.lines(plane)), pen(colour("good"))
            )
            self._paint_structures(painter, content)
            self.paint_crosshair(painter, QPointF(*plane.flatten(content.crosshair_mm)), 4000)
            for tool in self._tools.tools:
                tool.paint(painter, self)
        number, count = slice_number(content.shown.grid, self.orientation, content.crosshair_mm)
        corner = f"{self.orientation.name.capitalize()} {number}/{count}"
        if (anatomy := content.shown.anatomy) and self.orientation == Orientation.AXIAL:
            corner += f"\nW {anatomy.window.width:.0f}  L {anatomy.window.level:.0f}"
        self.paint_labels(painter, plane, corner)
        draw_scale_bar(painter, self.inner, self.zoom, self.ink)

    def step(self, count: int) -> None:
        if (content := self.content) and (plane := self.plane) and not self._is_pressed:
            # From the live crosshair, so that notches which arrive between frames all count.
            at = self.view.look.crosshair
            here = (
                at.point_mm if at and at.time_point.id == content.frame.id else content.crosshair_mm
            )
            wanted = here + np.multiply(plane.normal, count * plane.thickness_mm)
            nearest = plane_through(content.shown.grid, self.orientation, wanted)
            point = as_vector(nearest.to_patient(nearest.flatten(wanted)))
            self.view.change(crosshair=Crosshair(content.frame, point))

    def pressed(self, event: QMouseEvent) -> None:
        if at := self._pointing(event):
            self.workbench.select(time_point_id=at.content.time_point.id)
            self._is_pressed = True
            self._tools.press(at)

    def moved(self, event: QMouseEvent) -> None:
        if at := self._pointing(event):
            (self._tools.current.drag if self._is_pressed else self._tools.current.hover)(at)
            here = (s for s in at.content.structures if self._outline_of(s.region))
            names = [s.name for s in here if s.region.holds(at.point_mm)]
            self.workbench.pointed_at.emit(_readout(at, names))

    def released(self, event: QMouseEvent) -> None:
        was_pressed, self._is_pressed = self._is_pressed, False
        if was_pressed and (at := self._pointing(event)):
            self._tools.current.release(at)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self._tools.current.edits:
            self.mousePressEvent(event)
        else:
            super().mouseDoubleClickEvent(event)

    def leaveEvent(self, event: QEvent) -> None:
        self._tools.current.leave()
        self.workbench.pointed_at.emit("")

    def _outline_of(self, region: Region) -> list[QPolygonF]:
        if (known := self._outlines.get(id(region))) is None:
            assert self.plane
            lines = [polygon_of(line) for line in outline(region, self.plane)]
            known = self._outlines[id(region)] = region, lines
        return known[1]

    def _paint_lines(self, painter: QPainter, lines: Iterable[QPolygonF], line_pen: QPen) -> None:
        painter.save()
        painter.setTransform(self.world_to_screen, True)
        painter.setPen(line_pen)
        for line in lines:
            painter.drawPolyline(line)
        painter.restore()

    def _paint_structures(self, painter: QPainter, content: Content) -> None:
        current = {id(structure.region) for structure in content.structures}
        self._outlines = {key: kept for key, kept in self._outlines.items() if key in current}
        guide = self.view.look.guide
        here = content.frame.id, self.workbench.selection.lesion_id
        if guide and (guide.time_point_id, guide.lesion_id) == here and not content.is_warped:
            self.paint_region(painter, guide.region, colour("muted"), 1, is_dashed=True)
        for structure in content.structures:
            is_on_slice = self._outline_of(structure.region)
            if not is_on_slice or self._tools.current.stands_in_for(structure, self):
                continue
            is_selected = structure.lesion_id == self.workbench.selection.lesion_id
            shade = QColor(*structure.colour)
            is_copy = structure.propagated or content.is_warped
            if is_selected and not self.is_light:
                # On a dark line, even a red contour shows on hot uptake.
                self.paint_region(painter, structure.region, QColor(0, 0, 0, 150), 4, False)
            self.paint_region(painter, structure.region, shade, 2 if is_selected else 1, is_copy)

    def _follow_crosshair(self, before: Content, now: Content, old: Plane, plane: Plane) -> None:
        """Keep the same anatomy in view across time points, and the crosshair on screen."""
        if self.is_fitted or self._is_pressed:
            return
        crosshair = QPointF(*plane.flatten(now.crosshair_mm))
        if before.frame.id != now.frame.id:
            self.look_at(self.centre + crosshair - QPointF(*old.flatten(before.crosshair_mm)))
        margin = KEEP_IN_VIEW_MARGIN * self.visible_world.width()
        has_moved = (old.flatten(before.crosshair_mm) - plane.flatten(now.crosshair_mm)).any()
        if has_moved and not self.visible_world.adjusted(margin, margin, -margin, -margin).contains(
            crosshair
        ):
            self.look_at(crosshair)

    def _pointing(self, event: QMouseEvent) -> Pointing | None:
        if not (self.content and self.plane):
            return None
        world = self.to_world(event.position())
        point = as_vector(self.plane.to_patient((world.x(), world.y())))
        return Pointing(point, self.plane, self.content, self, event.modifiers())


def _readout(at: Pointing, names: list[str]) -> str:
    place = "  ".join(
        f"{pair[v >= 0]} {abs(v):.1f}" for pair, v in zip(LETTERS, at.point_mm, strict=True)
    )
    scene, point = at.content.measured, np.array(at.point_mm)
    values = value_text(scene.anatomy, point), value_text(scene.pet, point)
    return "  ·  ".join(filter(None, (f"{place} mm", *values, ", ".join(names))))
