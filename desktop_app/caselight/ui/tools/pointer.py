"""Moves the crosshair."""

from PySide6.QtCore import Qt

from caselight.ui.tools.tool import Pointing, Tool
from caselight.ui.workspaces.petct.view import Crosshair


class Pointer(Tool):
    title, shortcut, icon = "Pointer", "V", "pointer"
    cursor = Qt.CursorShape.ArrowCursor

    def press(self, at: Pointing) -> None:
        self.view.change(crosshair=Crosshair(at.content.frame, at.point_mm))

    def drag(self, at: Pointing) -> None:
        self.press(at)
