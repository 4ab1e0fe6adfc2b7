"""The panel in napari's window that sends a Labels layer back."""

from collections.abc import Hashable, Mapping, Sequence

from PySide6.QtWidgets import QSizePolicy, QWidget
from shiboken6 import isValid

from caselight.cases.records import TimePoint
from caselight.contours.region import Region
from caselight.contours.structure import Structure
from caselight.imaging.series import Series
from caselight.review.aligning import usable_grid
from caselight.review.painted_labels import painted_regions, with_painted
from caselight.runtime.errors import InputError
from caselight.runtime.progress import Progress
from caselight.ui.canvas.napari_window import NapariWindow
from caselight.ui.widgets import ElidedLabel, button, row
from caselight.ui.workbench import Workbench


class ReturnPanel(QWidget):
    """``origins`` holds the structure that each layer was made from, by the layer's ID."""

    def __init__(
        self,
        workbench: Workbench,
        window: NapariWindow,
        point: TimePoint,
        scans: Sequence[Series],
        origins: Mapping[Hashable, Structure],
    ) -> None:
        super().__init__()
        self._workbench, self._point, self._scans = workbench, point, scans
        self.napari = window
        self._origins = {layer: {1: structure} for layer, structure in origins.items()}
        self.message = ElidedLabel()
        self.message.setText("Select a Labels layer to send it back as a structure.")
        bar = row(button("Send to Caselight", self._send), margin=6, spacing=12)
        bar.addWidget(self.message, stretch=1)
        self.setLayout(bar)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)

    def _send(self) -> None:
        try:
            self._time_point()
            layer_id, layer = self.napari.chosen_labels()
        except InputError as error:
            self.message.setText(str(error))
            return
        grids = [usable_grid(series) for series in self._scans]

        def read(_: Progress) -> dict[int, Region] | InputError:
            try:
                return painted_regions(layer, grids)
            except InputError as error:
                return error

        def store(read: dict[int, Region] | InputError) -> None:
            text = (
                str(read)
                if isinstance(read, InputError)
                else self._store(layer_id, layer.name, read)
            )
            if isValid(self):
                self.message.setText(text)

        self.message.setText("Sending…")
        self._workbench.run(f"Reading {layer.name}", read, store)

    def _store(self, layer_id: Hashable, name: str, regions: dict[int, Region]) -> str:
        workbench, point = self._workbench, self._time_point()
        origins = self._origins.setdefault(layer_id, {})
        case, made = with_painted(workbench.case, point, name, regions, origins)
        origins |= made
        if case.structures == workbench.case.structures:
            return f"Caselight already has “{name}” as it is here."
        workbench.edit(f"{name} from napari", case)
        workbench.reveal_requested.emit(first := next(iter(made.values())))
        what = f"“{first.name}”" if len(made) == 1 else f"{len(made)} structures"
        return f"Sent to {point.name} as {what}. Undo in Caselight takes it back."

    def _time_point(self) -> TimePoint:
        """Its ID is found in no other case, so labels never land in another patient."""
        point = self._workbench.case.time_point(self._point.id)
        if point is None or not {series.uid for series in self._scans} <= set(point.series_uids):
            raise InputError("The case that these scans came from is not open in Caselight.")
        return point
