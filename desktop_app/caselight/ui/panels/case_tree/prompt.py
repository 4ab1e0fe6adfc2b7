"""Under the tree: what the selected structure still needs from the reader, with a way to do it."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QFrame, QMenu

from caselight.contours.structure import Structure
from caselight.review.following import unassessed_lesions
from caselight.review.structuring import joinable_lesions, unconfirmed_lesions
from caselight.ui.panels.case_tree.menus import fill_join_menu
from caselight.ui.tools.operations import Operations
from caselight.ui.widgets import button, column, empty, label, row
from caselight.ui.workbench import Workbench

Answers = dict[str, Callable[[], object]]


class Prompt(QFrame):
    def __init__(self, workbench: Workbench) -> None:
        super().__init__()
        self._workbench, self._operations = workbench, Operations(workbench, self)
        self._titles: list[str] = []
        self.message, self._answers = label(wrap=True), row(spacing=12)
        self.setProperty("role", "notice")
        self.setLayout(column(self.message, self._answers, margin=6, spacing=2))
        self.hide()

    def refresh(self) -> None:
        structure = self._operations.selected
        text, answers = self._question(structure) if structure else ("", {})
        self.message.setText(text)
        self.setVisible(bool(text))
        if list(answers) != self._titles:
            self._titles = list(answers)
            empty(self._answers)
            for title, run in answers.items():
                self._answers.addWidget(button(title, run, "link"))
            self._answers.addStretch()

    def _question(self, structure: Structure) -> tuple[str, Answers]:
        case, point, operations = self._workbench.case, self._workbench.time_point, self._operations
        name = structure.name
        if structure.propagated:
            return (
                f"{name} is a copy from another scan, however it is trimmed. Models of shape need "
                "it drawn afresh: redraw it, or click the lesion with the threshold.",
                {} if structure.locked else {"Clear and redraw": operations.redraw},
            )
        if point and structure.lesion_id in unconfirmed_lesions(case, point):
            answers: Answers = {"Confirm as new": partial(operations.toggle, "confirmed_new")}
            if joinable_lesions(case, structure):
                answers["Same lesion as…"] = self._offer_lesions
            return f"{name} is on no earlier scan.", answers
        if point and structure.lesion_id in {s.lesion_id for s in unassessed_lesions(case, point)}:
            answers = {"Mark it resolved": partial(operations.toggle, "resolved")}
            return f"{name} is not assessed at {point.name}. Draw it, or:", answers
        return "", {}

    def _offer_lesions(self) -> None:
        if structure := self._operations.selected:
            menu = QMenu(self)
            fill_join_menu(menu, self._workbench, structure)
            menu.aboutToHide.connect(menu.deleteLater)
            menu.popup(self.mapToGlobal(self.rect().center()))
