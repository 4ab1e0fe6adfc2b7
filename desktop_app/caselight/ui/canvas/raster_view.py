"""The same picture layers painted by Qt itself, for a computer that only emulates OpenGL.

Hospitals' remote desktops seldom have a graphics card, and there this is several times quicker.
"""

import math
from collections.abc import Mapping

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent, QTransform
from PySide6.QtWidgets import QWidget

from caselight.rendering.picture import Picture
from caselight.ui.canvas.drawing import image_of, placement

_LARGE_PIXEL_PX = 32


class RasterView(QWidget):
    """Stands in for a ``NapariView``."""

    def __init__(self, parent: QWidget, layers: Mapping[str, bool], background: str) -> None:
        super().__init__(parent)
        self.surface = self
        self._is_smooth, self._background = layers, background
        self._shown: dict[str, tuple[Picture, QImage] | None] = dict.fromkeys(layers)
        self._to_screen = QTransform()
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)

    def show_picture(self, name: str, picture: Picture | None) -> None:
        if picture is not (self._shown[name] or (None,))[0]:
            native = QImage.Format.Format_ARGB32_Premultiplied
            self._shown[name] = (
                (picture, image_of(picture.rgba).convertToFormat(native)) if picture else None
            )
            self.update()

    def set_background(self, background: str) -> None:
        self._background = background
        self.update()

    def look_through(self, world_to_screen: QTransform) -> None:
        self._to_screen = world_to_screen
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(self._background))
            for name, shown in self._shown.items():
                if shown:
                    picture, image = shown
                    painter.setTransform(placement(picture) * self._to_screen)
                    self._draw(painter, image, self._is_smooth[name])

    def _draw(self, painter: QPainter, image: QImage, is_smooth: bool) -> None:
        transform = painter.transform()
        seen = transform.inverted()[0].mapRect(QRectF(self.rect())).toAlignedRect() & image.rect()
        if is_smooth or math.sqrt(transform.determinant()) < _LARGE_PIXEL_PX:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, is_smooth)
            painter.drawImage(0, 0, image)
            return
        # Qt steps through an image in fixed point, which drifts when its pixels are this large.
        for row in range(seen.top(), seen.bottom() + 1):
            for column in range(seen.left(), seen.right() + 1):
                painter.fillRect(QRectF(column, row, 1, 1), image.pixelColor(column, row))
