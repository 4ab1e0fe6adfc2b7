"""napari's own window, with its layer list and plugins."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtWidgets import QMainWindow, QWidget

from caselight.review.painted_labels import PaintedLayer
from caselight.runtime.errors import InputError

if TYPE_CHECKING:
    from caselight.rendering.napari_layers import LayerData


class NapariWindow(QObject):
    """It stays open when Caselight's window closes, since it may hold work of its own."""

    def __init__(self, title: str, layers: Sequence["LayerData"]) -> None:
        from napari import Viewer
        from napari.layers import Layer

        viewer = Viewer(title=title, show_welcome_screen=False)
        frame: QMainWindow = viewer.window._qt_window
        super().__init__(frame)
        self.viewer = viewer
        frame.setCorner(Qt.Corner.TopLeftCorner, Qt.DockWidgetArea.LeftDockWidgetArea)
        # napari expects its process to end with its window, and would keep the layers for good.
        frame.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose, False)
        frame.installEventFilter(self)
        added = [self.viewer.add_layer(Layer.create(*layer)) for layer in layers]
        self.layer_ids: list[Hashable] = [layer.unique_id for layer in added]

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        # Minimising hides the window too, but spontaneously.
        if event.type() == QEvent.Type.Hide and not event.spontaneous():
            watched.removeEventFilter(self)
            QTimer.singleShot(0, self, self._release)
        return False

    def show_point(self, point_mm: Sequence[float]) -> None:
        self.viewer.dims.axis_labels = ("S", "P", "L")
        self.viewer.dims.point = tuple(point_mm[::-1])

    def look_at(self, centre: tuple[float, float], zoom: float) -> None:
        camera = self.viewer.scene.camera
        camera.center, camera.zoom = (0, *centre[::-1]), zoom

    def select(self, index: int) -> None:
        self.viewer.layers.selection.active = self.viewer.layers[index]

    def add_panel(self, title: str, panel: QWidget) -> None:
        self.viewer.window.add_dock_widget(panel, name=title, area="top")

    def chosen_labels(self) -> tuple[Hashable, PaintedLayer]:
        """The selected layer, with an ID that outlasts a change of its name."""
        from napari.layers import Labels

        layer = self.viewer.layers.selection.active
        if not isinstance(layer, Labels):
            raise InputError("Select one Labels layer in the layer list.")
        origin = np.zeros(layer.ndim)
        start, *steps = (layer.data_to_world(at) for at in (origin, *np.eye(layer.ndim)))
        to_world = np.eye(layer.ndim + 1)
        to_world[:-1, :-1], to_world[:-1, -1] = np.subtract(steps, start).T, start
        labels = layer.data[0] if layer.multiscale else layer.data
        return layer.unique_id, PaintedLayer(layer.name, labels, to_world)

    def _release(self) -> None:
        if frame := self.parent():
            self.viewer.close()
            frame.deleteLater()
