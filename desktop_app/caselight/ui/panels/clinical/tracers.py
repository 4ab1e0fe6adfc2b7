"""Each PET's tracer, which headers often leave vague and some models depend on."""

from dataclasses import replace

from PySide6.QtWidgets import QWidget

from caselight.cases.case import Case
from caselight.models.field_kinds import Field
from caselight.ui.panels.clinical.editor import ValueEditor
from caselight.ui.widgets import column, holding, label, row
from caselight.ui.workbench import Workbench

_USUAL = (
    *("FDG", "Ga-68 PSMA-11", "F-18 PSMA-1007", "F-18 DCFPyL (PSMA)", "F-18 rhPSMA-7.3"),
    *("F-18 fluciclovine", "other"),
)


class Tracers(QWidget):
    def __init__(self, workbench: Workbench) -> None:
        super().__init__()
        self._workbench = workbench
        self._shown: list[tuple[str, str, str]] = []
        self._rows: list[QWidget] = []
        self._list = column(spacing=3)
        self.setLayout(self._list)

    def show_case(self, case: Case) -> None:
        scans = [(p.name, pet.uid, pet.tracer) for p in case.timeline if (pet := case.pet(p))]
        if scans != self._shown:
            self._shown = scans
            for old in self._rows:
                old.hide()
                old.deleteLater()
            self._rows = [self._row(*scan) for scan in scans]
            for new in self._rows:
                self._list.addWidget(new)

    def _row(self, name: str, uid: str, tracer: str) -> QWidget:
        choices = tuple(dict.fromkeys(filter(None, (*_USUAL, tracer))))
        editor = ValueEditor(Field.free("tracer", f"Tracer at {name}", choices=choices))
        editor.show_value(tracer or None)
        editor.editingFinished.connect(lambda: self._store(uid, str(editor.value or "")))
        words = label(name, wrap=True)
        words.setFixedWidth(70)
        return holding(row(words, editor))

    def _store(self, uid: str, tracer: str) -> None:
        case = self._workbench.case
        if (series := case.series_with(uid)) and series.tracer != tracer:
            self._workbench.edit("setting the tracer", case.put(replace(series, tracer=tracer)))
