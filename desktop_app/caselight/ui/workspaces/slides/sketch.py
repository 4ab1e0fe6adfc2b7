"""A region while it is being drawn."""

from PySide6.QtCore import QPointF
from PySide6.QtGui import QTransform

from caselight.pathology.regions import SlideRegion
from caselight.ui.workspaces.slides.view import Tool

STEP_PX = 4
CLOSES_WITHIN_PX = 8


class Sketch:
    """A ruler or rectangle is one drag. An outline is one drag, or a click for each corner."""

    def __init__(self, tool: Tool, slide_id: str, start: QPointF) -> None:
        self.tool, self._slide_id = tool, slide_id
        self._points, self._pointer = [start], start
        self._is_by_clicks = False

    def move(self, point: QPointF, is_dragging: bool, zoom: float) -> None:
        self._pointer = point
        is_far = _pixels_between(point, self._points[-1], zoom) >= STEP_PX
        if self.tool is Tool.OUTLINE and is_dragging and is_far:
            self._points.append(point)

    def release(self, point: QPointF, zoom: float) -> bool:
        """Whether the shape is finished."""
        self._pointer = point
        if self.tool is not Tool.OUTLINE:
            return True
        if not self._is_by_clicks:
            self._is_by_clicks = len(self._points) < 3
            return not self._is_by_clicks
        if (
            len(self._points) > 2
            and _pixels_between(point, self._points[0], zoom) < CLOSES_WITHIN_PX
        ):
            return True
        self.move(point, True, zoom)
        return False

    def region(self, degrees: float, with_pointer: bool = False) -> SlideRegion:
        """A rectangle is upright on the screen, however the slide is turned."""
        start, end = self._points[0], self._pointer
        if self.tool is Tool.OUTLINE:
            points = [*self._points, *[end] * with_pointer]
        elif self.tool is Tool.RECTANGLE:
            diagonal = QTransform().rotate(degrees).map(end - start)
            side = QTransform().rotate(-degrees).map(QPointF(diagonal.x(), 0))
            points = [start, start + side, end, end - side]
        else:
            points = [start, end]
        path = tuple((round(point.x(), 2), round(point.y(), 2)) for point in points)
        return SlideRegion(self._slide_id, "line" if self.tool is Tool.RULER else "area", (path,))

    def is_more_than_a_click(self, zoom: float) -> bool:
        shape = self.region(0).shape()
        if self.tool is Tool.RULER:
            return bool(shape.length * zoom >= STEP_PX)
        return bool(shape.area * zoom**2 >= STEP_PX**2)


def _pixels_between(one: QPointF, other: QPointF, zoom: float) -> float:
    return (one - other).manhattanLength() * zoom
