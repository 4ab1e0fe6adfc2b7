"""The toolbar's controls for how the images look."""

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QWidget

from caselight.imaging.volume import Units
from caselight.rendering.fusion import CT_PRESETS, Window
from caselight.ui.widgets import STRETCH, choice, label, number_box, row
from caselight.ui.workspaces.petct.content import Content
from caselight.ui.workspaces.petct.view import Images, Layout, View


class DisplayControls(QWidget):
    def __init__(self, view: View) -> None:
        super().__init__()
        self._view = view
        self._content: Content | None = None
        self.preset = choice(CT_PRESETS, self.use_preset, "CT window")
        self.preset.setPlaceholderText("Custom")
        self.images = choice(Images, lambda name: view.change(images=Images(name)), "Images")
        self.layout_menu = choice(Layout, lambda name: view.change(layout=Layout(name)), "Layout")
        self._pet_units = label("SUV", "muted")
        self.pet_top = number_box(5, 0.1, 1e9, decimals=1)
        self.pet_top.setPrefix("0 – ")
        self.pet_top.setToolTip("The top of the PET scale")
        self.pet_top.setFixedWidth(self.fontMetrics().horizontalAdvance("0 – 10000.0") + 26)
        self.pet_top.valueChanged.connect(self._set_pet_top)
        parts = self.preset, self._pet_units, self.pet_top, self.images, self.layout_menu
        self.setLayout(row(STRETCH, *parts))

    def use_preset(self, name: str) -> None:
        series = self._content.anatomy_series if self._content else None
        if series and series.units == Units.HU:
            self._view.set_window(series, CT_PRESETS[name])

    def show_content(self, content: Content) -> None:
        self._content = content
        look, anatomy, pet = self._view.look, content.measured.anatomy, content.measured.pet
        self.layout_menu.setCurrentText(look.layout)
        self.images.setCurrentText(look.images)
        has_pet, series = content.pet_series is not None, content.anatomy_series
        self.images.setVisible(has_pet and series is not None)
        self.preset.setVisible(series is not None and series.units == Units.HU)
        presets = list(CT_PRESETS.values())
        is_preset = anatomy is not None and anatomy.window in presets
        self.preset.setCurrentIndex(presets.index(anatomy.window) if anatomy and is_preset else -1)
        for part in (self._pet_units, self.pet_top):
            part.setVisible(has_pet)
        if pet:
            self._pet_units.setText("SUV" if pet.volume.units == Units.SUV else pet.volume.units)
            if abs(self.pet_top.value() - pet.window.high) > 0.05:
                with QSignalBlocker(self.pet_top):
                    self.pet_top.setValue(pet.window.high)

    def _set_pet_top(self, top: float) -> None:
        if self._content and (series := self._content.pet_series):
            self._view.set_window(series, Window(0, top))
