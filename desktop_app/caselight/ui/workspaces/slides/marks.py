"""What is drawn over a slide: regions, exclusions, tags and the chosen patch."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QPainter, QPainterPath, QTransform

from caselight.cases.case import Case
from caselight.pathology.bag import Tile
from caselight.pathology.regions import SlideRegion
from caselight.review.slide_exchange import as_region
from caselight.review.slide_work import region_size, tags_by
from caselight.ui.canvas.drawing import pen, polygon_of
from caselight.ui.theme import colour

# Dark enough to stand out on glass and on eosin, and told apart without red and green.
REGION, TAGGED, INCLUDED = QColor(0, 90, 181), QColor(40, 40, 40), QColor(0, 128, 94)
EXCLUDED, CHOSEN = QColor(200, 70, 0), QColor(255, 214, 0)
LABELLED_FROM_PX = 60
MOST_LABELS = 60
PICK_PX = 5


@dataclass(frozen=True, slots=True, eq=False)
class Mark:
    """``id`` is empty for a mark that cannot be chosen."""

    id: str
    region: SlideRegion
    path: QPainterPath
    bounds: QRectF
    shade: QColor
    name: str
    is_measured: bool = False
    is_hatched: bool = False


def marks_on(case: Case, slide_id: str, reader: str) -> list[Mark]:
    return [
        Mark(mark_id, region, path, path.boundingRect().adjusted(-1, -1, 1, 1), shade, name, *flags)
        for mark_id, region, shade, name, *flags in _described(case, reader)
        if region.slide == slide_id and (path := path_of(region)) is not None
    ]


def _described(
    case: Case, reader: str
) -> Iterator[tuple[str, SlideRegion, QColor, str, bool, bool]]:
    for tag in tags_by(case, reader).values():
        yield "", tag.as_region(), TAGGED, tag.tag or "Note", False, False
    for region in case.slide_regions:
        shade = QColor(*region.colour) if region.colour else REGION
        yield region.id, region, shade, region.name or region.classification, True, False
    for inclusion in case.inclusions:
        yield inclusion.id, inclusion.area, INCLUDED, "Included", False, False
    for one in case.exclusions:
        yield one.id, as_region(one.area), EXCLUDED, f"Excluded: {one.reason}", False, True


def path_of(region: SlideRegion) -> QPainterPath:
    path = QPainterPath()
    for points in region.paths:
        path.addPolygon(polygon_of(np.array(points, float)))
        if region.kind == "area":
            path.closeSubpath()
    return path


def rect_of(tile: Tile) -> QRectF:
    return QRectF(tile.x, tile.y, tile.size, tile.size)


def mark_at(marks: list[Mark], point: QPointF, zoom: float) -> Mark | None:
    """By its outline, so that the patches inside a large region can still be chosen."""
    reach = PICK_PX / zoom
    near = QRectF(point.x() - reach, point.y() - reach, 2 * reach, 2 * reach)
    for mark in reversed(marks):
        if mark.id and mark.bounds.intersects(near):
            import shapely

            shape = mark.region.shape()
            edge = shape.boundary if shape.area and not mark.is_hatched else shape
            if edge.distance(shapely.Point(point.toTuple())) <= reach:
                return mark
    return None


def draw_marks(
    painter: QPainter, marks: list[Mark], to_screen: QTransform, chosen_id: str, mpp: float | None
) -> None:
    labelled = 0
    for mark in marks:
        is_chosen = bool(mark.id) and mark.id == chosen_id
        on_screen = to_screen.mapRect(mark.bounds)
        if is_chosen:
            _draw_shape(painter, mark, to_screen, CHOSEN, 5)
        _draw_shape(painter, mark, to_screen, mark.shade, 2)
        is_large = max(on_screen.width(), on_screen.height()) >= LABELLED_FROM_PX
        if is_chosen or (is_large and (labelled := labelled + 1) <= MOST_LABELS):
            size = region_size(mark.region, mpp) if mark.is_measured else ""
            is_line = mark.region.kind == "line"
            corner = on_screen.center() if is_line else on_screen.topLeft()
            draw_chip(painter, corner + QPointF(3, 3), " · ".join(filter(None, (mark.name, size))))


def draw_patch(painter: QPainter, tile: Tile, to_screen: QTransform) -> None:
    painter.setBrush(Qt.BrushStyle.NoBrush)
    for shade, width in ((QColor("black"), 4), (CHOSEN, 2)):
        painter.setPen(pen(shade, width))
        painter.drawPolygon(to_screen.map(rect_of(tile)))


def draw_chip(painter: QPainter, corner: QPointF, text: str, widest: int = 320) -> QRectF:
    """Light text on a dark ground, which reads on glass and on tissue alike."""
    metrics = painter.fontMetrics()
    text = metrics.elidedText(text, Qt.TextElideMode.ElideRight, widest - 8)
    box = QRectF(corner.x(), corner.y(), metrics.horizontalAdvance(text) + 8, metrics.height() + 2)
    if text:
        painter.fillRect(box, QColor(14, 17, 22, 205))
        painter.setPen(colour("text"))
        painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)
    return box


def _draw_shape(
    painter: QPainter, mark: Mark, to_screen: QTransform, shade: QColor, width: int
) -> None:
    painter.setPen(pen(shade, width))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    if mark.region.kind == "points":
        for points in mark.region.paths:
            for point in points:
                painter.drawEllipse(to_screen.map(QPointF(*point)), 4, 4)
        return
    if mark.is_hatched and mark.region.kind == "area":
        painter.setBrush(QBrush(mark.shade, Qt.BrushStyle.BDiagPattern))
    painter.drawPath(to_screen.map(mark.path))
