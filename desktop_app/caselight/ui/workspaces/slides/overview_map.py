"""The whole slide in a pane's corner, with the part that is in view."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPolygonF, QTransform

from caselight.rendering.picture import Picture
from caselight.rendering.slide_mosaic import Overview
from caselight.ui.canvas.canvas import Canvas
from caselight.ui.canvas.drawing import MARGIN, image_of, pen
from caselight.ui.theme import colour
from caselight.ui.workspaces.slides.marks import EXCLUDED

LONGEST_PX = 150
SMALLEST_VIEW_PX = 5


class OverviewMap:
    """It turns with the slide."""

    def __init__(self, canvas: Canvas, overview: Overview) -> None:
        self._canvas, self._overview = canvas, overview
        whole = QRectF(0, 0, overview.slide.width, overview.slide.height)
        turn = QTransform().rotate(canvas.degrees)
        turned = turn.mapRect(whole)
        room = min(LONGEST_PX, canvas.width() / 3, canvas.height() / 2.5)
        self._scale = room / max(turned.width(), turned.height())
        size = turned.size() * self._scale
        self.frame = QRectF(QPointF(canvas.width() - MARGIN - size.width(), MARGIN), size)
        middle = self.frame.center()
        self._to_screen = (
            QTransform.fromTranslate(-whole.center().x(), -whole.center().y())
            * turn.scale(self._scale, self._scale)
            * QTransform.fromTranslate(middle.x(), middle.y())
        )

    def to_world(self, position: QPointF) -> QPointF:
        return self._to_screen.inverted()[0].map(position)

    def paint(self, painter: QPainter, heat: Picture | None) -> None:
        painter.save()
        painter.fillRect(self.frame, colour("sunken"))
        painter.setClipRect(self.frame)
        painter.setTransform(self._to_screen)
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        for picture in filter(None, (self._overview.at(1 / self._scale), heat)):
            painter.drawImage(QRectF(*picture.extent), image_of(picture.rgba))
        painter.resetTransform()
        corners = QPolygonF(QRectF(self._canvas.rect())).toList()
        seen = self._to_screen.map(QPolygonF(list(map(self._canvas.to_world, corners))))
        box = seen.boundingRect()
        grow = max(0, SMALLEST_VIEW_PX - min(box.width(), box.height())) / 2
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.setPen(pen(EXCLUDED, 2))
        painter.drawRect(box.adjusted(-grow, -grow, grow, grow))
        painter.restore()
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.setPen(pen(colour("faint")))
        painter.drawRect(self.frame)
