"""Names the structure that the tool in hand changes, and offers the others."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QIcon, QPixmap
from PySide6.QtWidgets import QMenu, QToolButton

from caselight.contours.structure import Role, Structure
from caselight.review.structuring import new_structure, structure_in_hand
from caselight.ui.theme import icon
from caselight.ui.widgets import literal, plain_tip
from caselight.ui.workbench import Workbench

NAME_PIXELS = 72


class TargetButton(QToolButton):
    def __init__(self, workbench: Workbench) -> None:
        super().__init__()
        self._workbench = workbench
        self._shown: object = None
        self.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setMenu(menu := QMenu(self))
        menu.aboutToShow.connect(partial(self._list, menu))

    def refresh(self) -> None:
        workbench = self._workbench
        if not (self.isVisible() and (point := workbench.time_point)):
            return
        target = structure_in_hand(workbench.case, point, workbench.selection.lesion_id)
        if (state := (target.name, target.colour, target.locked)) != self._shown:
            self._shown = state
            name = self.fontMetrics().elidedText(
                target.name, Qt.TextElideMode.ElideMiddle, NAME_PIXELS
            )
            self.setText(literal(name))
            self.setIcon(swatch(target))
            self.setToolTip(plain_tip(f"The tool changes {target.name}."))

    def _list(self, menu: QMenu) -> None:
        menu.clear()
        for key, structure in {s.lesion_id: s for s in self._workbench.case.structures}.items():
            select = partial(self._workbench.select, lesion_id=key)
            menu.addAction(swatch(structure), literal(structure.name), select)
        menu.addSeparator()
        for role in Role:
            title = "New structure" if role == Role.OTHER else f"New {role}"
            menu.addAction(title, partial(add_structure, self._workbench, role))


def add_structure(workbench: Workbench, role: Role) -> None:
    if point := workbench.time_point:
        structure = new_structure(workbench.case, point, role)
        workbench.edit(f"adding {structure.name}", workbench.case.put(structure))
        workbench.reveal_requested.emit(structure)


def swatch(structure: Structure) -> QIcon:
    if structure.locked:
        return icon("lock")
    square = QPixmap(10, 10)
    square.fill(QColor(*structure.colour))
    made = QIcon(square)
    made.addPixmap(square, QIcon.Mode.Selected)
    return made
