"""The toolbar's choices of map, second slide and model."""

from collections.abc import Mapping
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QSlider, QWidget

from caselight.cases.case import Case
from caselight.cases.records import CaseSlide
from caselight.review.attending import attention_models
from caselight.review.slide_work import short_names
from caselight.ui.widgets import label, row
from caselight.ui.workspaces.slides.reading import Reading
from caselight.ui.workspaces.slides.view import Overlay, SlideView


class MapControls(QWidget):
    def __init__(self, view: SlideView) -> None:
        super().__init__()
        self._view = view
        self.beside, self.model = _menu("A second slide, side by side", 14), _menu("Model", 16)
        self.overlay = _menu("Map (M)", 9)
        _fill(self.overlay, {overlay: overlay for overlay in Overlay}, view.look.overlay)
        self.opacity, self.threshold = self._slider("opacity"), self._slider("threshold")
        self.beside.activated.connect(lambda: view.change(beside_id=self.beside.currentData()))
        self.model.activated.connect(lambda: view.change(model_id=self.model.currentData()))
        self.overlay.activated.connect(lambda place: view.change(overlay=list(Overlay)[place]))
        sliders = (
            label("Opacity", "muted"),
            self.opacity,
            label("Threshold", "muted"),
            self.threshold,
        )
        self.setLayout(row(self.overlay, *sliders, self.beside, self.model, None))

    def show_reading(self, case: Case, slide: CaseSlide | None, reading: Reading) -> None:
        look = self._view.look
        names = short_names(case.slides)
        others = {
            other.id: f"Beside: {names[other.id]}" for other in case.slides if other is not slide
        }
        _fill(self.beside, {"": "One slide", **others}, look.beside_id)
        self.beside.setVisible(bool(others))
        models = {model.id: model.card.title for model in attention_models()}
        _fill(self.model, models, reading.model.id if reading.model else "")
        self.model.setVisible(len(models) > 1)
        self.overlay.setCurrentText(Overlay.NONE if look.is_blinded else look.overlay)
        self.overlay.setEnabled(not look.is_blinded)
        self.opacity.setEnabled(not look.is_blinded and look.overlay is not Overlay.NONE)
        self.threshold.setEnabled(not look.is_blinded and look.overlay.kind is not None)

    def _slider(self, name: str) -> QSlider:
        slider = QSlider(Qt.Orientation.Horizontal)
        slider.setMaximum(100)
        slider.setValue(round(100 * getattr(self._view.look, name)))
        slider.setFixedWidth(80)
        slider.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        slider.setAccessibleName(name.capitalize())
        slider.valueChanged.connect(partial(self._slide_to, name))
        return slider

    def _slide_to(self, name: str, percent: int) -> None:
        self._view.change(**{name: percent / 100})


def _menu(tip: str, characters: int) -> QComboBox:
    box = QComboBox(minimumContentsLength=characters)
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    box.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    box.setToolTip(tip)
    box.setAccessibleName(tip)
    return box


def _fill(box: QComboBox, choices: Mapping[str, str], chosen: str) -> None:
    if [box.itemData(place) for place in range(box.count())] != list(choices):
        box.clear()
        for key, text in choices.items():
            box.addItem(text, key)
        box.view().setMinimumWidth(box.view().sizeHintForColumn(0) + 20)
    box.setCurrentIndex(max(box.findData(chosen), 0))
