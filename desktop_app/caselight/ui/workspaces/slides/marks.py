"""What is drawn over a slide: regions, exclusions, tags and the chosen patch."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QPainter, QPainterPath, QTransform

from caselight.cases.case import Case
from caselight.cases.records import CaseSlide
from caselight.pathology.bag import Tile
from caselight.pathology.regions import SlideRegion
from caselight.review.slide_exchange import as_region
from caselight.review.slide_work import region_size, tags_by
from caselight.ui.canvas.drawing import pen, polygon_of
from caselight.ui.theme import colour

# Dark enough to stand out on glass and on eosin, and told apart without red and green.
REGION, TAGGED, INCLUDED = QColor(0, 90, 181), QColor(40, 40, 40), QColor(0, 128, 94)
EXCLUDED, CHOSEN = QColor(200, 70, 0), QColor(255, 214, 0)
GROUND = QColor(14, 17, 22, 205)
WIDEST_CHIP_PX = 320
MOST_BOLD_MARKS = 100
LABELLED_FROM_PX = 60
MOST_LABELS = 60
PICK_PX = 5


@dataclass(frozen=True)
class Mark:
    """``id`` is empty for a mark that cannot be chosen."""

    id: str
    region: SlideRegion
    mpp: float | None
    shade: QColor
    name: str
    is_measured: bool = False
    is_hatched: bool = False

    @cached_property
    def path(self) -> QPainterPath:
        return path_of(self.region)

    @cached_property
    def bounds(self) -> QRectF:
        return self.path.boundingRect().adjusted(-1, -1, 1, 1)

    @cached_property
    def caption(self) -> str:
        size = region_size(self.region, self.mpp) if self.is_measured else ""
        return " · ".join(filter(None, (self.name, size)))


def marks_on(case: Case, slide: CaseSlide, reader: str, before: Sequence[Mark]) -> list[Mark]:
    """Those that have not changed keep the paths and sizes that were worked out for them."""
    known = {mark.id: mark for mark in before}
    marks = (m for m in _marks(case, slide.file.mpp, reader) if m.region.slide == slide.id)
    return [known[mark.id] if known.get(mark.id) == mark else mark for mark in marks]


def _marks(case: Case, mpp: float | None, reader: str) -> Iterator[Mark]:
    for tag in tags_by(case, reader).values():
        yield Mark("", tag.as_region(), mpp, TAGGED, tag.tag or "Note")
    for region in case.slide_regions:
        shade = QColor(*region.colour) if region.colour else REGION
        name = region.name or region.classification
        yield Mark(region.id, region, mpp, shade, name, is_measured=True)
    for inclusion in case.inclusions:
        yield Mark(inclusion.id, inclusion.area, mpp, INCLUDED, "Included")
    for one in case.exclusions:
        yield Mark(one.id, as_region(one.area), mpp, EXCLUDED, one.reason, is_hatched=True)


def path_of(region: SlideRegion) -> QPainterPath:
    path = QPainterPath()
    for points in filter(None, region.paths):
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


def draw_marks(painter: QPainter, marks: list[Mark], to_screen: QTransform, chosen_id: str) -> None:
    # Qt draws hairlines many times faster than wider ones.
    width = 2 if len(marks) <= MOST_BOLD_MARKS else 1
    labelled: list[tuple[Mark, QRectF]] = []
    for mark in marks:
        on_screen = to_screen.mapRect(mark.bounds)
        is_large = max(on_screen.width(), on_screen.height()) >= LABELLED_FROM_PX
        if is_chosen := bool(mark.id) and mark.id == chosen_id:
            _draw_shape(painter, mark, to_screen, CHOSEN, 5)
        _draw_shape(painter, mark, to_screen, mark.shade, width)
        if is_chosen or (is_large and len(labelled) < MOST_LABELS):
            labelled.append((mark, on_screen))
    for mark, on_screen in labelled:
        if mark.is_measured:
            # Above the shape, so that it hides none of what was measured.
            top_left = to_screen.map(mark.path).boundingRect().topLeft()
            above = QPointF(3, painter.fontMetrics().height() + 8)
            corner, widest = top_left - above, WIDEST_CHIP_PX
        else:
            # A patch's label stays inside it, lest it be read as its neighbour's.
            corner, widest = on_screen.topLeft(), int(on_screen.width()) - 6
        draw_chip(painter, corner + QPointF(3, 3), mark.caption, widest)


def draw_patch(painter: QPainter, tile: Tile, to_screen: QTransform) -> None:
    painter.setBrush(Qt.BrushStyle.NoBrush)
    for shade, width in ((QColor("black"), 4), (CHOSEN, 2)):
        painter.setPen(pen(shade, width))
        painter.drawPolygon(to_screen.map(rect_of(tile)))


def draw_chip(
    painter: QPainter, corner: QPointF, text: str, widest: int = WIDEST_CHIP_PX
) -> QRectF:
    """Light text on a dark ground, which reads on glass and on tissue alike."""
    metrics = painter.fontMetrics()
    text = metrics.elidedText(text, Qt.TextElideMode.ElideRight, widest - 8)
    box = QRectF(corner.x(), corner.y(), metrics.horizontalAdvance(text) + 8, metrics.height() + 2)
    if text:
        painter.fillRect(box, GROUND)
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
