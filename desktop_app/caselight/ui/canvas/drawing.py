"""Marks that any canvas draws over its pictures: text, lines, a scale bar and a colour bar."""

import math

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPen, QPolygonF, QTransform
from shiboken6 import VoidPtr

from caselight.rendering.picture import Picture
from caselight.runtime.arrays import Array
from caselight.ui.theme import colour

Align = Qt.AlignmentFlag
MARGIN = 7


def pen(shade: QColor, width: float = 1.0, style: Qt.PenStyle = Qt.PenStyle.SolidLine) -> QPen:
    """A pen whose width is in screen pixels at any zoom."""
    made = QPen(shade, width, style)
    made.setCosmetic(True)
    return made


def polygon_of(points: Array) -> QPolygonF:
    """From (n, 2) points, copied in one step."""
    polygon = QPolygonF()
    polygon.resize(len(points))
    memory = VoidPtr(polygon.data(), points.size * 8, True)  # type: ignore[call-arg, arg-type]
    np.frombuffer(memory, np.float64)[:] = points.ravel()  # type: ignore[call-overload]
    return polygon


def image_of(rgba: Array) -> QImage:
    """It shares the array's memory, so keep the array while the image is in use."""
    rows, columns = rgba.shape[:2]
    return QImage(rgba.data, columns, rows, 4 * columns, QImage.Format.Format_RGBA8888)


def placement(picture: Picture) -> QTransform:
    """From the picture's pixels to its world."""
    return QTransform.fromTranslate(*picture.origin).scale(*picture.pixel)


def draw_text(
    painter: QPainter, area: QRectF, align: Align, text: str, shade: QColor | None = None
) -> None:
    """Text inside an area, edged so that it reads on any picture."""
    shade = shade or colour("text")
    flags = int(align) | int(Qt.TextFlag.TextWordWrap)
    painter.setPen(QColor(0, 0, 0, 200) if shade.lightness() > 110 else QColor(255, 255, 255, 200))
    painter.drawText(area.translated(1, 1), flags, text)
    painter.setPen(shade)
    painter.drawText(area, flags, text)


def draw_scale_bar(
    painter: QPainter,
    area: QRectF,
    pixels_per_mm: float,
    shade: QColor | None = None,
    ground: QColor | None = None,
) -> None:
    """A round length of up to a quarter of the width, in the bottom left corner."""
    longest_mm = min(area.width() / 4, 140) / pixels_per_mm
    decade = 10.0 ** math.floor(math.log10(longest_mm))
    length_mm = decade * max(step for step in (1, 2, 5) if step * decade <= longest_mm * 1.001)
    start = area.bottomLeft()
    end = start + QPointF(length_mm * pixels_per_mm, 0)
    tick = QPointF(0, -4)
    text = f"{length_mm:g} mm" if length_mm >= 1 else f"{length_mm * 1000:g} µm"
    if ground:
        metrics = painter.fontMetrics()
        width = max(end.x() - start.x(), metrics.horizontalAdvance(text) + 4)
        marked = QRectF(start.x(), start.y() - metrics.height(), width, metrics.height())
        painter.fillRect(marked.adjusted(-4, -4, 5, 5), ground)
    painter.setPen(pen(shade or colour("text")))
    painter.drawPolyline([start + tick, start, end, end + tick])
    draw_text(painter, area.adjusted(3, 0, 0, -3), Align.AlignLeft | Align.AlignBottom, text, shade)


def draw_colour_bar(
    painter: QPainter,
    area: QRectF,
    colours: Array,
    labels: tuple[str, str],
    shade: QColor | None = None,
) -> None:
    """(n, 3) colours from low to high with those two labels, in the bottom right corner."""
    height = min(area.height() * 0.3, 110)
    bar = QRectF(area.right() - 7, area.bottom() - height, 7, height)
    pixels = np.ascontiguousarray(colours[::-1, :3], np.uint8)
    painter.drawImage(bar, QImage(pixels.data, 1, len(pixels), 3, QImage.Format.Format_RGB888))
    painter.setPen(pen(colour("faint")))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.drawRect(bar)
    beside = QRectF(area.left(), bar.top() - 3, area.width() - 11, height + 6)
    draw_text(painter, beside, Align.AlignRight | Align.AlignBottom, labels[0], shade)
    draw_text(painter, beside, Align.AlignRight | Align.AlignTop, labels[1], shade)
