"""The rotating maximum intensity projection. A click goes to the hottest voxel on that ray."""

from dataclasses import replace

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QMouseEvent, QPainter
from PySide6.QtWidgets import QWidget

from caselight.rendering.fusion import INVERSE_GREY, Window, coloured
from caselight.rendering.picture import Picture
from caselight.rendering.projection import Turntable
from caselight.rendering.scene import Scene
from caselight.review.images import projection_task, turntable_task
from caselight.review.results import PendingError, Results
from caselight.runtime.arrays import Array
from caselight.runtime.errors import CaselightError
from caselight.ui.tools.tool import Toolbox
from caselight.ui.workbench import Workbench
from caselight.ui.workspaces.petct.content import Content
from caselight.ui.workspaces.petct.pane import Pane
from caselight.ui.workspaces.petct.view import Crosshair, View

STEP_DEGREES = 10
PIXELS_PER_STEP = 14


class MipPane(Pane):
    def __init__(self, parent: QWidget, workbench: Workbench, view: View, tools: Toolbox) -> None:
        super().__init__(parent, workbench, view)
        self._tools = tools
        self._drawn: tuple[Turntable, int, Window] | None = None
        self._drag_from: QPointF | None = None
        self._has_turned = False

    @property
    def scene(self) -> Scene | None:
        return replace(self.content.measured, anatomy=None) if self.content else None

    def show_content(self, content: Content, results: Results) -> None:
        """The last picture stays while the next angle is computed."""
        if self.content and self.content.pet_series != content.pet_series:
            self.clear()
        self.content = content
        series, pet, degrees = content.pet_series, content.measured.pet, self.view.look.mip_degrees
        self.update_overlay()
        if series is None or pet is None:
            return
        try:
            turntable = results.get(turntable_task(series))
            values = results.get(projection_task(series, degrees))
        except (PendingError, CaselightError):
            return
        if self._drawn != (turntable, degrees, pet.window):
            raster, is_first = turntable.raster, self._drawn is None
            rgba = coloured(pet.window.to_bytes(values), INVERSE_GREY)
            self._drawn = turntable, degrees, pet.window
            self.show_image(picture := Picture(rgba, raster.origin, raster.pixel))
            if is_first:
                self.fit(QRectF(*picture.extent))

    def clear(self) -> None:
        super().clear()
        self._drawn = None
        self.set_background("black")

    def paint_overlay(self, painter: QPainter) -> None:
        if not (self.content and self._drawn):
            return
        turntable, degrees, _ = self._drawn
        if not self.view.look.overlays_hidden:
            flat = turntable.flatten(degrees, self.content.crosshair_mm)
            self.paint_crosshair(painter, QPointF(*flat), reach=30)
            self._tools.current.paint_projection(painter, self.content.time_point, self.to_screen)
        self.paint_labels(painter, turntable.plane(degrees), f"MIP {degrees}°")

    def to_screen(self, points_mm: Array) -> Array:
        assert self._drawn
        turntable, degrees, _ = self._drawn
        corner = self.to_world(QPointF())
        return (turntable.flatten(degrees, points_mm) - (corner.x(), corner.y())) * self.zoom

    def step(self, count: int) -> None:
        self.view.change(mip_degrees=(self.view.look.mip_degrees + count * STEP_DEGREES) % 360)

    def pressed(self, event: QMouseEvent) -> None:
        self._drag_from, self._has_turned = event.position(), False

    def moved(self, event: QMouseEvent) -> None:
        if self._drag_from is None or not event.buttons() & Qt.MouseButton.LeftButton:
            return
        if steps := int((event.position() - self._drag_from).x() / PIXELS_PER_STEP):
            self._drag_from, self._has_turned = event.position(), True
            self.step(-steps)

    def released(self, event: QMouseEvent) -> None:
        was_click, self._drag_from = self._drag_from is not None and not self._has_turned, None
        if was_click and self.content and self._drawn:
            turntable, degrees, _ = self._drawn
            world, point = self.to_world(event.position()), self.content.time_point
            if hottest := turntable.hottest_on_ray(degrees, world.x(), world.y()):
                self.workbench.select(time_point_id=point.id)
                self.view.change(crosshair=Crosshair(point, hottest))
                self._tools.click_projection(point, hottest)
