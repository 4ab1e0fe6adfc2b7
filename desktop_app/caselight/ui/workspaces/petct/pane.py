"""What the slice panes and the MIP share: captions, windowing and the way to maximise."""

import re

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QWheelEvent
from PySide6.QtWidgets import QWidget

from caselight.imaging.volume import Units
from caselight.rendering.fusion import Window
from caselight.rendering.picture import Picture
from caselight.rendering.planes import Plane
from caselight.rendering.scene import Layer, Scene
from caselight.review.wording import significant_text
from caselight.runtime.arrays import Array
from caselight.ui.canvas.canvas import WHEEL_NOTCH, Canvas
from caselight.ui.canvas.drawing import MARGIN, Align, draw_colour_bar, draw_text, pen
from caselight.ui.theme import colour
from caselight.ui.workbench import Workbench
from caselight.ui.workspaces.petct.content import Content
from caselight.ui.workspaces.petct.view import View

Modifier = Qt.KeyboardModifier
CROSSHAIR_GAP = 14
WINDOW_GROWTH_PER_PIXEL = 1.006
ZOOM_LIMITS = 0.05, 60.0


class Pane(Canvas):
    maximise_requested = Signal()

    def __init__(self, parent: QWidget, workbench: Workbench, view: View) -> None:
        super().__init__(parent, {"image": True})
        self.zoom_limits = ZOOM_LIMITS
        self.workbench, self.view = workbench, view
        self.content: Content | None = None
        self.is_marked_current = False
        self._windowing_from: QPointF | None = None
        self._wheel_remainder = 0

    @property
    def scene(self) -> Scene | None:
        """The images whose windows this pane shows and changes."""
        return self.content.shown if self.content else None

    @property
    def is_light(self) -> bool:
        """PET alone is drawn in inverse grey."""
        return bool((scene := self.scene) and scene.pet and not scene.anatomy)

    @property
    def ink(self) -> QColor:
        return colour("raised" if self.is_light else "text")

    def show_image(self, picture: Picture) -> None:
        self.set_background("white" if self.is_light else "black")
        self.show_picture("image", picture)

    @property
    def inner(self) -> QRectF:
        return QRectF(self.rect()).adjusted(MARGIN, MARGIN - 2, -MARGIN, -MARGIN)

    def step(self, count: int) -> None:
        """The wheel turned, or an arrow key was pressed."""

    def clear(self) -> None:
        self.content = None
        self.show_picture("image", None)

    def paint_labels(self, painter: QPainter, plane: Plane, corner: str) -> None:
        if not (content := self.content):
            return
        inner, ink = self.inner, self.ink
        edges = (
            Align.AlignLeft | Align.AlignVCenter,
            Align.AlignRight | Align.AlignVCenter,
            Align.AlignHCenter | Align.AlignTop,
            Align.AlignHCenter | Align.AlignBottom,
        )
        for edge, letter in zip(edges, plane.letters, strict=True):
            draw_text(painter, inner, edge, letter, ink)
        left_half = inner.adjusted(0, 0, -inner.width() / 2 - 10, 0)
        caption = content.caption
        if self.fontMetrics().horizontalAdvance(caption.partition("\n")[0]) > left_half.width():
            caption = re.sub(" · .*", "", caption, count=1)  # The date gives way.
        draw_text(painter, left_half, Align.AlignLeft | Align.AlignTop, caption, ink)
        draw_text(painter, inner, Align.AlignRight | Align.AlignTop, corner, ink)
        if (scene := self.scene) and scene.pet:
            window, units = scene.pet.window, scene.pet.volume.units
            top = f"{'SUV' if units == Units.SUV else units} {significant_text(window.high)}"
            draw_colour_bar(
                painter, inner, scene.pet_colours, (significant_text(window.low), top), ink
            )
        elif scene and scene.legend:
            draw_colour_bar(painter, inner, *scene.legend, ink)
        if content.message:
            shade = colour("problem") if content.errors else ink
            draw_text(
                painter, inner.adjusted(20, 0, -20, 0), Align.AlignCenter, content.message, shade
            )
        if self.is_marked_current:
            painter.setPen(pen(colour("accent"), 2))
            painter.drawLine(0, 1, self.width(), 1)

    def paint_crosshair(self, painter: QPainter, flat: QPointF, reach: float) -> None:
        """Open in the middle, so that it never hides what it points at."""
        centre, shade = self.world_to_screen.map(flat), colour("accent")
        shade.setAlpha(150)
        painter.setPen(pen(shade))
        for arm in (QPointF(1, 0), QPointF(-1, 0), QPointF(0, 1), QPointF(0, -1)):
            painter.drawLine(centre + arm * CROSSHAIR_GAP, centre + arm * reach)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if (
            event.button() == Qt.MouseButton.LeftButton
            and event.modifiers() & Modifier.ShiftModifier
        ):
            self._windowing_from = event.position()
        else:
            super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._windowing_from is None:
            super().mouseMoveEvent(event)
        else:
            self._drag_window(event.position() - self._windowing_from)
            self._windowing_from = event.position()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._windowing_from is None:
            super().mouseReleaseEvent(event)
        self._windowing_from = None

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.maximise_requested.emit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        if event.modifiers() & Modifier.ControlModifier:
            super().wheelEvent(event)
            return
        # Touchpads send fractions of a notch.
        self._wheel_remainder += event.angleDelta().y()
        if notches := int(self._wheel_remainder / WHEEL_NOTCH):
            self._wheel_remainder -= notches * WHEEL_NOTCH
            self.step(notches)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        steps = {
            Qt.Key.Key_Up: 1,
            Qt.Key.Key_Down: -1,
            Qt.Key.Key_PageUp: 10,
            Qt.Key.Key_PageDown: -10,
        }
        if count := steps.get(Qt.Key(event.key())):
            self.step(count)
        else:
            super().keyPressEvent(event)

    def _drag_window(self, move: QPointF) -> None:
        scene, content = self.scene, self.content
        if not (scene and content):
            return
        if scene.anatomy and (series := content.anatomy_series):
            now = self.view.window_for(series, scene.anatomy.volume)
            width = max(now.width * WINDOW_GROWTH_PER_PIXEL ** move.x(), 1e-3)
            self.view.set_window(series, Window.of(width, now.level + move.y() * now.width / 250))
        elif scene.pet and (series := content.pet_series):
            now = self.view.window_for(series, scene.pet.volume)
            width = max(now.width * WINDOW_GROWTH_PER_PIXEL ** (move.y() - move.x()), 1e-3)
            self.view.set_window(series, Window(now.low, now.low + width))


def value_text(layer: Layer | None, point_mm: Array) -> str:
    """An image's value in its own units, so that nothing but SUV ever reads as SUV."""
    if layer is None or (value := layer.value_at(point_mm)) is None:
        return ""
    if layer.volume.units == Units.SUV:
        return f"SUV {value:.2f}"
    units = "" if layer.volume.units == Units.UNKNOWN else layer.volume.units
    return f"{value:.5g} {units}".strip().replace("-", "−")
