"""The structures of one time point in 3-D. Drag turns them, and the wheel zooms."""

import math

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, QTimer
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QWidget

from caselight.contours.structure import Role, Structure
from caselight.imaging.geometry import Box, as_index, as_vector
from caselight.rendering.planes import Plane
from caselight.review.results import PendingError, Results
from caselight.review.surfaces import surface_task
from caselight.runtime.errors import CaselightError
from caselight.ui.canvas.canvas import WHEEL_NOTCH, ZOOM_PER_NOTCH
from caselight.ui.canvas.drawing import MARGIN, Align, draw_scale_bar, draw_text
from caselight.ui.canvas.surface_view import Coloured, SurfaceView
from caselight.ui.workspaces.petct.content import Content

RADIANS_PER_PIXEL = 0.01
STEEPEST = 1.5


class _Labels(QWidget):
    def __init__(self, pane: "SurfacePane") -> None:
        super().__init__(pane)
        self._pane = pane
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)

    def paintEvent(self, event: QPaintEvent) -> None:
        pane, inner = self._pane, QRectF(self.rect()).adjusted(MARGIN, MARGIN, -MARGIN, -MARGIN)
        edges = (
            *(side | Align.AlignVCenter for side in (Align.AlignLeft, Align.AlignRight)),
            *(side | Align.AlignHCenter for side in (Align.AlignTop, Align.AlignBottom)),
        )
        with QPainter(self) as painter:
            for edge, letter in zip(edges, pane.plane.letters, strict=True):
                draw_text(painter, inner, edge, letter)
            draw_text(painter, inner, Align.AlignLeft | Align.AlignTop, pane.caption)
            draw_text(painter, inner, Align.AlignRight | Align.AlignTop, "3-D")
            draw_text(painter, inner, Align.AlignCenter, pane.message)
            draw_scale_bar(painter, inner, pane.zoom)


class SurfacePane(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.caption = self.message = ""
        self.canvas: SurfaceView | None = None
        self._labels = _Labels(self)
        self._shown: tuple[list[Coloured], list[Coloured]] = [], []
        self._box = Box((-50, -50, -50), (50, 50, 50))
        self._turn = self._tilt = 0.0
        self._magnification = 1.0
        self._last = QPointF()
        self.setCursor(Qt.CursorShape.OpenHandCursor)
        self.hide()

    @property
    def plane(self) -> Plane:
        """The screen's directions. At first the patient faces the viewer."""
        right = math.cos(self._turn), math.sin(self._turn), 0.0
        ahead = np.cross((0, 0, 1), right) * math.cos(self._tilt) - (0, 0, math.sin(self._tilt))
        return Plane(right, as_vector(np.cross(ahead, right)), as_vector(ahead), thickness_mm=0)

    @property
    def zoom(self) -> float:
        across_mm = math.dist(self._box.low_mm, self._box.high_mm)
        return self._magnification * max(min(self.width(), self.height()), 1) / across_mm

    def show_content(self, content: Content, results: Results) -> None:
        """Lesions are solid, and what may surround them is seen through. With none, all are."""
        solid: list[Coloured] = []
        sheer: list[Coloured] = []
        drawn: list[Structure] = [s for s in content.structures if not s.region.is_empty]
        self.caption, self.message = content.caption, "" if drawn else "Nothing is drawn here."
        is_pending = False
        for structure in drawn:
            try:
                surface = results.get(surface_task(structure.region))
            except PendingError:
                is_pending = True
            except CaselightError as error:
                self.message = str(error)
            else:
                (solid if structure.role.is_lesion else sheer).append((surface, structure.colour))
        if not solid:
            solid, sheer = sheer, solid
        # What is seen through adds its light, and would outshine the lesions.
        dimming = math.sqrt(len(sheer))
        sheer = [(surface, as_index(np.divide(shade, dimming))) for surface, shade in sheer]
        if self.canvas is None:
            self.canvas = SurfaceView(self)
            self.canvas.surface.show()
            self._labels.raise_()
            # Qt rebuilds a window for its first OpenGL child, which can cost it the keyboard.
            QTimer.singleShot(0, self, self.activateWindow)
        if is_pending:
            self.message = "Building surfaces…"
        elif (solid, sheer) != self._shown:
            self._shown = solid, sheer
            self.canvas.show_surfaces(solid, sheer)
            # A reference far off, such as the liver sphere, would leave the lesions tiny.
            if framed := [s for s in drawn if s.role != Role.REFERENCE] or drawn:
                self._box = Box.around([c for s in framed for c in s.region.mask_grid.corners_mm])
        self._aim()

    def clear(self) -> None:
        self._shown, self._magnification = ([], []), 1.0
        if self.canvas:
            self.canvas.show_surfaces([], [])

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._aim()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._last = event.position()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        step, self._last = (event.position() - self._last) * RADIANS_PER_PIXEL, event.position()
        self._turn -= step.x()
        self._tilt = min(max(self._tilt + step.y(), -STEEPEST), STEEPEST)
        self._aim()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self._turn, self._tilt, self._magnification = 0.0, 0.0, 1.0
        self._aim()

    def wheelEvent(self, event: QWheelEvent) -> None:
        factor = ZOOM_PER_NOTCH ** (event.angleDelta().y() / WHEEL_NOTCH)
        self._magnification = min(max(self._magnification * factor, 0.2), 20)
        self._aim()

    def _aim(self) -> None:
        self._labels.setGeometry(self.rect())
        self._labels.update()
        if self.canvas:
            self.canvas.surface.setGeometry(self.rect())
            plane, centre = self.plane, as_vector(np.mean(self._box.corners_mm, axis=0))
            self.canvas.look_at(centre, plane.normal, as_vector(np.negative(plane.down)), self.zoom)
