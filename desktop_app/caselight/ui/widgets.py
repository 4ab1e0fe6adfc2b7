"""Small widgets in the house style. A ``role`` picks a rule of the style sheet."""

import html
from collections.abc import Callable, Iterable
from typing import TypeVar

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QCheckBox,
    QComboBox,
    QDoubleSpinBox,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPushButton,
    QScrollArea,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from caselight.ui.theme import icon

Layout = TypeVar("Layout", bound=QBoxLayout)
STRETCH = None


def label(text: str = "", role: str = "", wrap: bool = False) -> QLabel:
    """Plain text always, so that a user's words are never read as markup."""
    widget = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    widget.setProperty("role", role)
    return widget


class ElidedLabel(QLabel):
    """One line of plain text that shortens rather than widen the window."""

    def __init__(self, role: str = "") -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self.setProperty("role", role)

    def minimumSizeHint(self) -> QSize:
        return QSize(20, super().minimumSizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        shown = self.fontMetrics().elidedText(
            self.text(), Qt.TextElideMode.ElideRight, self.width()
        )
        with QPainter(self) as painter:
            painter.drawText(self.rect(), self.alignment(), shown)


def set_role(widget: QWidget, role: str) -> None:
    if widget.property("role") != role:
        widget.setProperty("role", role)
        widget.style().unpolish(widget)
        widget.style().polish(widget)


def plain_tip(text: str) -> str:
    """Tool tips read markup, so a user's words are escaped. It also makes them wrap."""
    return f"<p style='white-space:pre-wrap'>{html.escape(text)}</p>" if text else ""


def literal(text: str) -> str:
    """For buttons, menus and tabs, where "&" would mark a shortcut."""
    return text.replace("&", "&&")


def button(text: str, on_click: Callable[[], object], role: str = "") -> QPushButton:
    widget = QPushButton(literal(text))
    widget.setProperty("role", role)
    if role == "link":
        widget.setAutoDefault(False)
        widget.setCursor(Qt.CursorShape.PointingHandCursor)
    widget.clicked.connect(lambda: on_click())
    return widget


def choice(options: Iterable[str], on_pick: Callable[[str], object], tip: str = "") -> QComboBox:
    """A drop-down list that never takes the keyboard from the images."""
    widget = QComboBox()
    widget.addItems([str(option) for option in options])
    widget.setToolTip(tip)
    widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    widget.textActivated.connect(on_pick)
    return widget


def tick_box(text: str, on_toggle: Callable[[], object] = lambda: None) -> QCheckBox:
    widget = QCheckBox(literal(text))
    widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    widget.clicked.connect(lambda: on_toggle())
    return widget


def number_box(
    value: float, low: float, high: float, decimals: int, unit: str = ""
) -> QDoubleSpinBox:
    """Return hands the keyboard back, so that the one-key shortcuts work again."""
    widget = QDoubleSpinBox(
        decimals=decimals, minimum=low, maximum=high, suffix=unit and f" {unit}"
    )
    widget.setValue(value)
    widget.setKeyboardTracking(False)
    widget.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
    widget.editingFinished.connect(lambda: widget.clearFocus())
    return widget


def icon_button(name: str, tip: str, on_click: Callable[[], object]) -> QToolButton:
    widget = QToolButton()
    widget.setIcon(icon(name))
    widget.setToolTip(tip)
    widget.setAccessibleName(tip)
    widget.clicked.connect(lambda: on_click())
    return widget


def row(*parts: QWidget | QLayout | None, margin: int = 0, spacing: int = 6) -> QHBoxLayout:
    return _filled(QHBoxLayout(), parts, margin, spacing)


def column(*parts: QWidget | QLayout | None, margin: int = 0, spacing: int = 6) -> QVBoxLayout:
    return _filled(QVBoxLayout(), parts, margin, spacing)


def empty(layout: QLayout) -> None:
    """Delete a layout's widgets."""
    while item := layout.takeAt(0):
        if old := item.widget():
            old.hide()
            old.deleteLater()


def holding(layout: QLayout) -> QWidget:
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def scrolling(layout: QLayout) -> QScrollArea:
    area = QScrollArea(widgetResizable=True)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setWidget(holding(layout))
    return area


def _filled(
    layout: Layout, parts: tuple[QWidget | QLayout | None, ...], margin: int, spacing: int
) -> Layout:
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(spacing)
    for part in parts:
        if isinstance(part, QWidget):
            layout.addWidget(part)
        elif isinstance(part, QLayout):
            layout.addLayout(part)
        else:
            layout.addStretch()
    return layout
