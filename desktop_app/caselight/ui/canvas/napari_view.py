"""A napari canvas with a fixed few picture layers. Caselight composites; napari draws."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from caselight.rendering.picture import Picture
from caselight.review.results import Task
from caselight.runtime.progress import Progress

_NOTHING = np.zeros((2, 2, 4), np.uint8)


def _import_napari(_: Progress) -> None:
    import_module("napari.qt")
    import_module("napari.components").ViewerModel().add_image(_NOTHING, rgb=True)


PRELOAD = Task("Preparing the viewer", ("napari",), _import_napari)
"""Importing napari takes seconds, so ask for this result before making a canvas."""


@dataclass(slots=True)
class _Layer:
    layer: Any
    picture: Picture | None = None


class NapariView:
    """``layers`` names the layers, bottom first, and says which are smoothed when magnified."""

    def __init__(self, parent: QWidget, layers: Mapping[str, bool], background: str) -> None:
        from napari.components import ViewerModel
        from napari.qt import QtViewer

        self._viewer = ViewerModel()
        self._background = ""
        self.set_background(background)
        self._layers = {
            name: _Layer(
                self._viewer.add_image(
                    _NOTHING.copy(),
                    rgb=True,
                    interpolation2d="linear" if smooth else "nearest",
                    blending="translucent_no_depth",
                )
            )
            for name, smooth in layers.items()
        }
        self._degrees = 0.0
        self._turn = np.eye(3)
        self._qt_viewer = QtViewer(self._viewer)
        self._qt_viewer.setParent(parent)
        self._qt_viewer.hide()
        # Only the drawing surface is shown, so that none of napari's keys or drops are live.
        self.surface: QWidget = self._qt_viewer.canvas.native
        self.surface.setParent(parent)
        self.surface.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.surface.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)

    def show_picture(self, name: str, picture: Picture | None) -> None:
        held = self._layers[name]
        if picture is held.picture:
            return
        layer, before, held.picture = held.layer, held.picture, picture
        if (picture is None) == layer.visible:
            layer.visible = picture is not None
        if picture is None:
            return
        # Each assignment to a layer costs milliseconds, so only what changed is assigned.
        if layer.data.shape == picture.rgba.shape:
            layer.data[:] = picture.rgba
            layer.refresh(thumbnail=False, highlight=False, extent=False)
        else:
            layer.data = picture.rgba.copy()
        if before is None or (before.origin, before.pixel) != (picture.origin, picture.pixel):
            self._place(layer, picture)

    def set_background(self, background: str) -> None:
        if background != self._background:
            self._viewer.canvas.background_color_override = self._background = background

    def look_at(self, centre: tuple[float, float], zoom: float, degrees: float = 0.0) -> None:
        if degrees != self._degrees:
            # napari's flat camera cannot turn, so the pictures turn beneath it.
            cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
            self._degrees = degrees
            self._turn = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
            for held in self._layers.values():
                if held.picture:
                    self._place(held.layer, held.picture)
        camera = self._viewer.scene.camera
        camera.center = (0, *(self._turn @ (centre[1], centre[0], 1))[:2])
        camera.zoom = zoom

    def _place(self, layer: Any, picture: Picture) -> None:
        (left, top), (width, height) = picture.origin, picture.pixel
        upright = [[height, 0, top + height / 2], [0, width, left + width / 2], [0, 0, 1]]
        layer.affine = self._turn @ np.array(upright)

    def close(self) -> None:
        self._qt_viewer.close()
