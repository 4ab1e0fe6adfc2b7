"""A view of a flat world: pictures beneath, crisp lines and text above, pan and zoom."""

from collections.abc import Mapping

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QTransform,
    QWheelEvent,
)
from PySide6.QtWidgets import QWidget

from caselight.rendering.picture import Picture
from caselight.ui.canvas.drawer import napari_draws
from caselight.ui.canvas.napari_view import NapariView
from caselight.ui.canvas.raster_view import RasterView

WHEEL_NOTCH = 120
ZOOM_PER_NOTCH = 1.2
ZOOM_PER_DRAGGED_PIXEL = 1.008


class _Overlay(QWidget):
    def __init__(self, canvas: "Canvas") -> None:
        super().__init__(canvas)
        self._canvas = canvas
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self._canvas.paint_overlay(painter)


class Canvas(QWidget):
    """Middle-drag and Space+drag pan; right-drag and the wheel zoom. Subclasses take the rest."""

    view_changed = Signal()
    navigated = Signal()
    """The user panned or zoomed."""

    def __init__(
        self,
        parent: QWidget,
        layers: Mapping[str, bool],
        background: str = "black",
    ) -> None:
        super().__init__(parent)
        self.centre = QPointF()
        self.zoom = 1.0
        """Screen pixels per unit of the world."""
        self.degrees = 0.0
        """How far the world is turned on screen, clockwise."""
        self.zoom_limits = (1e-5, 100.0)
        self._fitted: QRectF | None = None
        self._drawer = (NapariView if napari_draws() else RasterView)(self, layers, background)
        self._overlay = _Overlay(self)
        self._is_space_held = False
        self._navigation: tuple[str, QPointF] | None = None
        self._last_position = QPointF()
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.WheelFocus)
        self.setMinimumSize(60, 60)

    def show_picture(self, layer: str, picture: Picture | None) -> None:
        self._drawer.show_picture(layer, picture)

    def set_background(self, background: str) -> None:
        self._drawer.set_background(background)

    def paint_overlay(self, painter: QPainter) -> None:
        """Draw over the pictures, in screen pixels."""

    def update_overlay(self) -> None:
        self._overlay.update()

    @property
    def world_to_screen(self) -> QTransform:
        middle = QTransform.fromTranslate(self.width() / 2, self.height() / 2)
        turned = middle.rotate(self.degrees).scale(self.zoom, self.zoom)
        return turned.translate(-self.centre.x(), -self.centre.y())

    def to_world(self, position: QPointF) -> QPointF:
        offset = position - QPointF(self.width() / 2, self.height() / 2)
        return self.centre + QTransform().rotate(-self.degrees).map(offset) / self.zoom

    @property
    def visible_world(self) -> QRectF:
        seen = QTransform().rotate(self.degrees).mapRect(QRectF(self.rect())).size() / self.zoom
        return QRectF(self.centre - QPointF(seen.width(), seen.height()) / 2, seen)

    @property
    def is_fitted(self) -> bool:
        """Whether the user has left the view as ``fit`` made it."""
        return self._fitted is not None

    def look_at(
        self, centre: QPointF, zoom: float | None = None, fitted: QRectF | None = None
    ) -> None:
        low, high = self.zoom_limits
        self.centre, self.zoom = centre, min(max(zoom or self.zoom, low), high)
        self._fitted = fitted
        self._drawer.look_through(self.world_to_screen)
        self.update_overlay()
        self.view_changed.emit()

    def fit(self, world: QRectF) -> None:
        """Show all of a rectangle, and keep doing so through resizes until the user moves."""
        turned = QTransform().rotate(self.degrees).mapRect(world)
        zoom = min(self.width() / turned.width(), self.height() / turned.height())
        self.look_at(world.center(), zoom, world)

    def turn_to(self, degrees: float) -> None:
        self.degrees = degrees % 360
        if self._fitted:
            self.fit(self._fitted)
        else:
            self.look_at(self.centre)

    def pan_by(self, step: QPointF) -> None:
        """Drag the world by so many screen pixels."""
        self.look_at(self.to_world(QRectF(self.rect()).center() - step))
        self.navigated.emit()

    def zoom_by(self, factor: float, position: QPointF) -> None:
        """Zoom while the world stays put under a screen position."""
        low, high = self.zoom_limits
        zoom, anchor = min(max(self.zoom * factor, low), high), self.to_world(position)
        self.look_at(anchor + (self.centre - anchor) * (self.zoom / zoom), zoom)
        self.navigated.emit()

    def pressed(self, event: QMouseEvent) -> None:
        """The left button went down."""

    def moved(self, event: QMouseEvent) -> None:
        """The pointer moved, with the left button or with none."""

    def released(self, event: QMouseEvent) -> None:
        """The left button came up."""

    def release_canvas(self) -> None:
        self._drawer.close()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._drawer.surface.setGeometry(self.rect())
        self._overlay.setGeometry(self.rect())
        self.turn_to(self.degrees)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        pressed, self._last_position = event.button(), event.position()
        if pressed == Qt.MouseButton.RightButton:
            self._navigation = "zoom", event.position()
        elif pressed == Qt.MouseButton.MiddleButton or self._is_space_held:
            self._navigation = "pan", event.position()
        elif pressed == Qt.MouseButton.LeftButton:
            self.pressed(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        step, self._last_position = event.position() - self._last_position, event.position()
        match self._navigation:
            case "pan", _:
                self.pan_by(step)
            case "zoom", anchor:
                self.zoom_by(ZOOM_PER_DRAGGED_PIXEL ** -step.y(), anchor)
            case _:
                self.moved(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._navigation = None
        if event.button() == Qt.MouseButton.LeftButton:
            self.released(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom_by(ZOOM_PER_NOTCH ** (event.angleDelta().y() / WHEEL_NOTCH), event.position())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space:
            self._is_space_held = True
        else:
            event.ignore()

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space and not event.isAutoRepeat():
            self._is_space_held = False
        else:
            event.ignore()

    def focusOutEvent(self, event: object) -> None:
        self._is_space_held = False
