"""A napari canvas with a fixed few picture layers. Caselight composites; napari draws."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QTransform
from PySide6.QtWidgets import QWidget

from caselight.rendering.picture import Picture
from caselight.review.results import Task
from caselight.runtime.progress import Progress
from caselight.ui.canvas.drawing import placement

_NOTHING = np.zeros((2, 2, 4), np.uint8)


def _import_napari(_: Progress) -> None:
    import_module("napari.qt")
    import_module("napari.components").ViewerModel().add_image(_NOTHING, rgb=True)


PRELOAD = Task("Preparing the viewer", ("napari",), _import_napari)
"""Importing napari takes seconds, so ask for this result before making a canvas."""


def bare_canvas(viewer: Any, parent: QWidget) -> Any:
    """A ``QtViewer`` that shows only its drawing surface, so that no key or drop of its is live."""
    from napari.qt import QtViewer

    qt_viewer = QtViewer(viewer)
    qt_viewer.setParent(parent)
    qt_viewer.hide()
    surface = qt_viewer.canvas.native
    surface.setParent(parent)
    surface.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    surface.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
    return qt_viewer


class NapariView:
    """``layers`` names the layers, bottom first, and says which are smoothed when magnified.

    Each assignment to a napari layer or camera costs milliseconds of events. So the layers' visuals
    are fed directly, and placed in screen pixels, where single precision is enough for any slide.
    """

    def __init__(self, parent: QWidget, layers: Mapping[str, bool], background: str) -> None:
        from napari.components import ViewerModel

        self._viewer = ViewerModel()
        self._background = ""
        self.set_background(background)
        for is_smooth in layers.values():
            self._viewer.add_image(
                _NOTHING,
                rgb=True,
                interpolation2d="linear" if is_smooth else "nearest",
                blending="translucent_no_depth",
            )
        self._qt_viewer = bare_canvas(self._viewer, parent)
        canvas = self._qt_viewer.canvas
        canvas.events.draw.disconnect(canvas.on_draw)
        self.surface: QWidget = canvas.native
        visuals = (canvas.layer_to_visual[layer].node for layer in self._viewer.layers)
        self._visuals = dict(zip(layers, visuals, strict=True))
        for visual in self._visuals.values():
            visual.parent, visual.visible = canvas.central_widget, False
            visual.transform.dynamic = True
        self._shown: dict[str, Picture | None] = dict.fromkeys(layers)
        self._to_screen = QTransform()

    def show_picture(self, name: str, picture: Picture | None) -> None:
        if picture is self._shown[name]:
            return
        self._shown[name], visual = picture, self._visuals[name]
        visual.visible = picture is not None
        if picture:
            visual.set_data(picture.rgba)
            self._place(visual, picture)

    def set_background(self, background: str) -> None:
        if background != self._background:
            self._viewer.canvas.background_color_override = self._background = background

    def look_through(self, world_to_screen: QTransform) -> None:
        self._to_screen = world_to_screen
        for name, picture in self._shown.items():
            if picture:
                self._place(self._visuals[name], picture)
        self.surface.update()

    def close(self) -> None:
        self._qt_viewer.close()

    def _place(self, visual: Any, picture: Picture) -> None:
        placed = placement(picture) * self._to_screen
        visual.transform.matrix = np.array(
            [
                [placed.m11(), placed.m12(), 0, 0],
                [placed.m21(), placed.m22(), 0, 0],
                [0, 0, 1, 0],
                [placed.dx(), placed.dy(), 0, 1],
            ]
        )
