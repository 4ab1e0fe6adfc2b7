"""The brush and the eraser, sized in millimetres."""

from dataclasses import dataclass

import numpy as np
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QWidget

from caselight.contours.brush import stroke
from caselight.contours.edits import subtract, union, within_range
from caselight.contours.region import Region
from caselight.contours.structure import Structure
from caselight.imaging.geometry import Vector
from caselight.imaging.volume import Units
from caselight.rendering.planes import Plane
from caselight.rendering.scene import Layer
from caselight.review.structuring import refined
from caselight.runtime.errors import InputError
from caselight.ui.canvas.drawing import pen
from caselight.ui.theme import colour
from caselight.ui.tools.tool import HandTool, Pointing, Toolbox
from caselight.ui.widgets import choice, number_box, row, tick_box
from caselight.ui.workspaces.petct.content import Content
from caselight.ui.workspaces.petct.slice_pane import SlicePane

GROWTH_PER_KEY = 1.25
ANYWHERE, HU_RANGE, SUV_RANGE = "Anywhere", "HU range", "SUV range"


class BrushOptions(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.diameter_mm = number_box(10, 0.5, 100, 1, "mm")
        self.diameter_mm.setPrefix("Ø ")
        self.diameter_mm.setToolTip("The diameter. [ and ] change it")
        self.sphere = tick_box("Sphere")
        self.sphere.setToolTip("Reach into the slices on either side")
        self.ranges = {
            HU_RANGE: (number_box(-30, -9999, 9999, 0), number_box(200, -9999, 9999, 0)),
            SUV_RANGE: (number_box(2.5, 0, 999, 1), number_box(999, 0, 999, 1)),
        }
        self.limit = choice((ANYWHERE, *self.ranges), self._show_range, "Where the stroke counts")
        ends = [end for pair in self.ranges.values() for end in pair]
        self.setLayout(row(self.diameter_mm, self.sphere, self.limit, *ends, spacing=4))
        self._show_range(ANYWHERE)

    def limiting_layer(self, content: Content) -> Layer | None:
        limit, scene = self.limit.currentText(), content.measured
        if limit == ANYWHERE:
            return None
        layer, units = (scene.anatomy, Units.HU) if limit == HU_RANGE else (scene.pet, Units.SUV)
        if layer is None or layer.volume.units != units:
            raise InputError(
                f"{content.time_point.name} has no image for the {limit} of the brush."
            )
        return layer

    def allowed(self, swept: Region, layer: Layer | None) -> Region:
        if layer is None:
            return swept
        low, high = sorted(end.value() for end in self.ranges[self.limit.currentText()])
        return within_range(swept, layer.volume, low, high, layer.point_map)

    def _show_range(self, limit: str) -> None:
        for name, ends in self.ranges.items():
            for end in ends:
                end.setVisible(name == limit)


@dataclass(slots=True)
class _Stroke:
    """Only ``slab``, the structure near the slice, changes until the button comes up."""

    start: Pointing
    structure: Structure
    limit: Layer | None
    slab: Region
    swept: list[Region]
    last_mm: Vector


class Brush(HandTool):
    title, shortcut, icon = "Brush", "B", "brush"
    adds = True

    def __init__(self, box: Toolbox) -> None:
        super().__init__(box)
        self.options = self.settings = box.shared(BrushOptions)
        self._pointer: Pointing | None = None
        self._stroke: _Stroke | None = None

    def press(self, at: Pointing) -> None:
        structure, limit = self.target(at), self.settings.limiting_layer(at.content)
        slab = _near(refined(structure.region, at.content.measured.grid), at.plane)
        self._stroke = _Stroke(at, structure, limit, slab, [], at.point_mm)
        self.drag(at)

    def drag(self, at: Pointing) -> None:
        if (now := self._stroke) and at.plane == now.start.plane:
            normal = None if self.settings.sphere.isChecked() else at.plane.normal
            radius_mm = self.settings.diameter_mm.value() / 2
            swept = stroke(now.slab.grid, now.last_mm, at.point_mm, radius_mm, normal)
            swept = self.settings.allowed(swept, now.limit)
            now.swept.append(swept)
            now.slab, now.last_mm = (union if self.adds else subtract)(now.slab, swept), at.point_mm
        self.hover(at)

    def release(self, at: Pointing) -> None:
        done, self._stroke = self._stroke, None
        if done:
            label = f"the {self.title.lower()} stroke"
            self.apply(label, done.start, union(*done.swept), self.adds)
        self.box.marks_changed.emit()

    def hover(self, at: Pointing) -> None:
        self._pointer = at
        at.pane.update_overlay()

    def leave(self) -> None:
        self._pointer = None
        self.box.marks_changed.emit()

    def cancel(self) -> None:
        self._stroke = None
        self.box.marks_changed.emit()

    def resize(self, step: int) -> None:
        diameter = self.settings.diameter_mm
        diameter.setValue(diameter.value() * GROWTH_PER_KEY**step)
        self.box.marks_changed.emit()

    def stands_in_for(self, structure: Structure, pane: SlicePane) -> bool:
        now = self._stroke
        return bool(now and now.start.pane is pane and now.structure.id == structure.id)

    def paint(self, painter: QPainter, pane: SlicePane) -> None:
        if (now := self._stroke) and now.start.pane is pane:
            shade = QColor(*now.structure.colour)
            pane.paint_region(painter, now.slab, shade, 2, now.structure.propagated)
        if self._pointer and self._pointer.pane is pane:
            radius = pane.zoom * self.settings.diameter_mm.value() / 2
            centre = pane.screen_position(self._pointer.point_mm)
            edge = pen(colour("text" if pane.is_light else "sunken"), 3)
            for line in (edge, pen(pane.ink if self.adds else colour("problem"))):
                painter.setPen(line)
                painter.drawEllipse(centre, radius, radius)


class Eraser(Brush):
    title, shortcut, icon = "Eraser", "E", "eraser"
    adds = False


def _near(region: Region, plane: Plane) -> Region:
    if region.is_empty:
        return region
    flat = plane.to_patient(plane.flatten(region.mask_grid.corners_mm))
    reach = np.multiply(plane.normal, max(region.grid.spacing_mm))
    window = region.grid.window_around([*(flat - reach), *(flat + reach)])
    start = [span.start for span in window]
    shape = [max(span.stop - span.start, 0) for span in window]
    return Region.from_mask(region.grid, region.within(start, shape), start)
