"""The models that are not on show, and the user's own: added from a file, typed, or removed."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QFileDialog, QMenu, QWidget

from caselight.models.contract import RiskModel
from caselight.models.discovery import add_model, is_own, read_model, remove_model
from caselight.models.saved import FittedModel, write_model
from caselight.models.scoring import Score
from caselight.runtime.errors import CaselightError
from caselight.ui.commands import Command
from caselight.ui.panel import Panel
from caselight.ui.panels.risk.cards import CardDialog
from caselight.ui.panels.risk.coefficients import CoefficientsDialog
from caselight.ui.widgets import button, literal, plain_tip

_FILES = "Caselight models (*.json)"


class ModelLibrary:
    def __init__(self, panel: Panel) -> None:
        self._panel, self._workbench = panel, panel.workbench

    def commands(self) -> list[Command]:
        return [
            Command("Add a model file…", self._pick_file, "File/Risk models"),
            Command("Type a model's coefficients…", self.type_model, "File/Risk models"),
        ]

    def offer(self, under: QWidget, scores: Mapping[str, Score]) -> None:
        menu = QMenu(under)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for command in self.commands():
            menu.addAction(literal(command.title), command.run)
        if unfit := [score for score in scores.values() if not score.fits]:
            others = menu.addMenu("Not for this case")
            others.setToolTipsVisible(True)
            for score in unfit:
                show = partial(self.show_card, score.model, score.reason)
                action = others.addAction(literal(score.model.card.title), show)
                action.setToolTip(plain_tip(score.reason))
        menu.popup(under.mapToGlobal(QPoint(0, under.height())))

    def show_card(self, model: RiskModel, why_not: str = "") -> None:
        buttons = []
        if isinstance(model, FittedModel) and is_own(model):
            buttons = [
                button("Save as a file…", partial(self._export, model)),
                button("Remove", partial(self._remove, model)),
            ]
        dialog = CardDialog(self._panel, model, why_not, buttons)
        for each in buttons:
            each.clicked.connect(dialog.accept)
        dialog.show()

    def type_model(self) -> None:
        dialog = CoefficientsDialog(self._panel)
        dialog.defined.connect(self._add)
        dialog.show()

    def add_file(self, path: Path) -> None:
        self._workbench.run("Reading the model", lambda _: read_model(path), self._add)

    def _pick_file(self) -> None:
        if path := QFileDialog.getOpenFileName(self._panel, "Add a model", "", _FILES)[0]:
            self.add_file(Path(path))

    def _add(self, model: FittedModel) -> None:
        try:
            add_model(model)
        except CaselightError as error:
            self._workbench.complain(str(error))
        else:
            self._workbench.tell(f"{model.card.title} is now scored for each case that it fits.")
            self._workbench.changed.emit()

    def _remove(self, model: FittedModel) -> None:
        remove_model(model)
        self._workbench.tell(f"Removed {model.card.title}.", {"Undo": partial(self._add, model)})
        self._workbench.changed.emit()

    def _export(self, model: FittedModel) -> None:
        name = f"{model.id}.json"
        if path := QFileDialog.getSaveFileName(self._panel, "Save the model", name, _FILES)[0]:
            self._workbench.run(
                "Saving the model",
                lambda _: write_model(model.saved, Path(path)),
                outlives_case=True,
            )
