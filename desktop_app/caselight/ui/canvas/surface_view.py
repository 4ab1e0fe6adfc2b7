"""A napari canvas of coloured surfaces, some solid and some to be seen through."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtWidgets import QWidget

from caselight.contours.surface import Surface
from caselight.imaging.geometry import Vector
from caselight.ui.canvas.napari_view import bare_canvas

Coloured = tuple[Surface, tuple[int, int, int]]
SHEER_OPACITY = 0.3
_NOTHING = np.eye(3, dtype=np.float32), np.array([[0, 1, 2]])


class SurfaceView:
    def __init__(self, parent: QWidget) -> None:
        from napari.components import ViewerModel

        self._viewer = ViewerModel(ndisplay=3)
        self._viewer.canvas.background_color_override = "black"
        self._layers = [
            self._viewer.add_surface(_NOTHING, shading="smooth", opacity=opacity, blending=blending)
            for opacity, blending in ((1, "opaque"), (SHEER_OPACITY, "additive"))
        ]
        self._qt_viewer = bare_canvas(self._viewer, parent)
        self.surface: QWidget = self._qt_viewer.canvas.native

    def show_surfaces(self, solid: Sequence[Coloured], sheer: Sequence[Coloured]) -> None:
        for layer, group in zip(self._layers, (solid, sheer), strict=True):
            layer.visible = False
            if not group:
                continue
            counts = [len(surface.vertices_mm) for surface, _ in group]
            firsts = np.cumsum([0, *counts[:-1]])
            triangles = [s.triangles + first for (s, _), first in zip(group, firsts, strict=True)]
            vertices = np.concatenate([surface.vertices_mm for surface, _ in group])
            layer.vertex_colors = None
            layer.data = vertices, np.concatenate(triangles)
            layer.vertex_colors = np.repeat([shade for _, shade in group], counts, axis=0) / 255
            layer.visible = True

    def look_at(self, centre_mm: Vector, towards: Vector, up: Vector, zoom: float) -> None:
        camera = self._viewer.scene.camera
        camera.center, camera.zoom = centre_mm, zoom
        camera.set_view_direction(towards, up)

    def close(self) -> None:
        self._qt_viewer.close()
