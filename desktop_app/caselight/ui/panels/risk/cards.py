"""A model's card."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFormLayout, QLabel, QWidget

from caselight.models.contract import RiskModel
from caselight.models.inputs import covered
from caselight.ui.widgets import button, column, label, row, scrolling


class CardDialog(QDialog):
    """Does not block the window, so that it can be read beside the score."""

    def __init__(
        self, parent: QWidget, model: RiskModel, why_not: str, buttons: Sequence[QWidget]
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Model card")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        inputs = "\n".join(
            entry.label
            + (f": {covered(entry)}" if covered(entry) else "")
            + (" (optional)" if entry.optional else "")
            for entry in model.inputs
        )
        identity = f"{model.id}, version {model.version[:12]}"
        form = QFormLayout(horizontalSpacing=14, verticalSpacing=8)
        if why_not:
            form.addRow(label("This case", "muted"), label(why_not, "warning", wrap=True))
        for heading, text in (*model.card.rows(), ("Inputs", inputs), ("ID", identity)):
            form.addRow(_aligned(heading, "muted"), _selectable(text))
        text_area = scrolling(
            column(label(model.card.title, "heading", wrap=True), form, None, spacing=10)
        )
        closing = row(*buttons, None, button("Close", self.accept, "" if buttons else "primary"))
        self.setLayout(column(text_area, closing, margin=14, spacing=10))
        self.resize(600, 540)


def _aligned(text: str, role: str = "") -> QLabel:
    widget = label(text, role, wrap=not role)
    widget.setAlignment(Qt.AlignmentFlag.AlignTop)
    return widget


def _selectable(text: str) -> QLabel:
    widget = _aligned(text)
    widget.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return widget
