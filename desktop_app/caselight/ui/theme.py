"""A dark, quiet look, and the icons."""

from functools import cache
from importlib.resources import files
from string import Template

from PySide6.QtGui import QColor, QIcon, QPalette
from PySide6.QtWidgets import QApplication

COLOURS = {
    "sunken": "#0e1116",
    "surface": "#171b22",
    "raised": "#222832",
    "line": "#343c49",
    "selected": "#1d3d55",
    "faint": "#5f6977",
    "muted": "#97a1ae",
    "text": "#e2e6eb",
    "accent": "#56b4e9",
    "warning": "#e6b450",
    "problem": "#ff8a7a",
    "good": "#5cc9a7",
}
_RESOURCES = files("caselight_resources")
_PALETTE = {
    "surface": ("Window",),
    "sunken": ("Base",),
    "raised": ("AlternateBase", "Button", "ToolTipBase"),
    "text": ("WindowText", "Text", "ButtonText", "ToolTipText", "HighlightedText"),
    "selected": ("Highlight",),
    "faint": ("PlaceholderText",),
    "accent": ("Link", "Accent"),
}


def colour(name: str) -> QColor:
    return QColor(COLOURS[name])


@cache
def icon(name: str) -> QIcon:
    return QIcon(str(_RESOURCES / "icons" / f"{name}.svg"))


def apply_theme(application: QApplication) -> None:
    application.setStyle("Fusion")
    palette = QPalette(colour("raised"), colour("surface"))
    for name, roles in _PALETTE.items():
        for role in roles:
            palette.setColor(QPalette.ColorRole[role], colour(name))
    for role in _PALETTE["text"]:
        palette.setColor(QPalette.ColorGroup.Disabled, QPalette.ColorRole[role], colour("faint"))
    application.setPalette(palette)
    icons = str(_RESOURCES / "icons").replace("\\", "/")
    sheet = Template((_RESOURCES / "window.qss").read_text(encoding="utf-8"))
    application.setStyleSheet(sheet.substitute(COLOURS, icons=icons))
    application.setWindowIcon(icon("caselight"))
