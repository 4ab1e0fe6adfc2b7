"""The strip that asks whose slide this is, of what specimen, and in what stain."""

from collections.abc import Iterable
from dataclasses import replace

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QFrame, QLineEdit

from caselight.cases.case import Case
from caselight.cases.records import CaseSlide
from caselight.imaging.series import Patient
from caselight.review.slide_work import (
    SPECIMENS,
    STAINS,
    needs_details,
    with_confirmed,
    without_slide,
)
from caselight.review.wording import patient_text
from caselight.runtime.errors import InputError
from caselight.tables.cells import parse_number
from caselight.ui.widgets import button, column, label, row, set_role
from caselight.ui.workbench import Workbench


class Confirmation(QFrame):
    answered = Signal()

    def __init__(self, workbench: Workbench) -> None:
        super().__init__()
        self._workbench = workbench
        self._slide: CaseSlide | None = None
        self._reopened: CaseSlide | None = None
        self.question = label(wrap=True)
        self.patient = QLineEdit(placeholderText="Patient ID")
        self.specimen, self.stain = _choice("Specimen"), _choice("Stain")
        self.mpp = QLineEdit(placeholderText="µm per pixel")
        self.mpp.setFixedWidth(95)
        self._one = button("Confirm", lambda: self._confirm(False), "primary")
        self._all = button("", lambda: self._confirm(True))
        self._remove = button("Not this patient's", self._remove_slide)
        self._cancel = button("Cancel", self._close)
        fields = (self.patient, self.specimen, self.stain, self.mpp)
        answers = row(*fields, self._one, self._all, None, self._remove, self._cancel)
        self.setLayout(column(self.question, answers, margin=6, spacing=4))
        for field in (self.patient, self.mpp):
            field.setAccessibleName(field.placeholderText())
            field.returnPressed.connect(self._one.click)
        set_role(self, "question")
        workbench.switched.connect(self._start_afresh)
        self.hide()

    def reopen(self) -> None:
        self._reopened, self._slide = self._workbench.slide, None
        self.show_slide(self._workbench.case, self._reopened)

    def show_slide(self, case: Case, slide: CaseSlide | None) -> None:
        is_asked = slide is not None and (needs_details(slide) or slide is self._reopened)
        self.setVisible(is_asked)
        if slide is None or not is_asked:
            self._slide = self._reopened = None
            return
        waiting = [other for other in case.slides if not other.confirmed]
        is_new = not slide.confirmed
        self._all.setText(f"Confirm all {len(waiting)}")
        self._all.setVisible(is_new and len(waiting) > 1)
        self._remove.setVisible(is_new and case.patient is not None)
        self._cancel.setVisible(slide is self._reopened)
        self.patient.setVisible(case.patient is None)
        self.mpp.setVisible(not is_new or any(other.file.mpp is None for other in waiting))
        if slide != self._slide:
            self._slide = slide
            self._ask(case, slide)

    def _ask(self, case: Case, slide: CaseSlide) -> None:
        if slide.confirmed:
            question = f"The specimen, stain and microns per pixel of {slide.file.name}:"
            self.mpp.setText(f"{slide.file.mpp:g}" if slide.file.mpp else "")
        elif case.patient:
            question = (
                f"Is this slide from {patient_text(case.patient)}? Confirm its specimen and stain."
            )
        else:
            question = "Confirm this slide's patient, specimen and stain to start the analysis."
        if slide.file.mpp is None:
            question += " It states no scale: give its microns per pixel."
        self._say(question)
        _fill(self.specimen, (slide.specimen, *(s.specimen for s in case.slides), *SPECIMENS))
        _fill(self.stain, (slide.stain, *STAINS, *(other.stain for other in case.slides)))

    def _confirm(self, is_for_all: bool) -> None:
        case, slide = self._workbench.case, self._slide
        if slide is None:
            return
        slides = [other for other in case.slides if not other.confirmed] if is_for_all else [slide]
        typed = self.mpp.text().strip() if self.mpp.isVisible() else ""
        try:
            mpp = parse_number(typed, "," if "," in typed else None, "µm") if typed else None
            if slide.confirmed and mpp and typed != f"{slide.file.mpp or 0:g}":
                slides = [replace(slide, file=replace(slide.file, mpp=mpp))]
            details = self.specimen.currentText(), self.stain.currentText()
            case = with_confirmed(case, slides, *details, mpp)
        except InputError as error:
            self._say(str(error), is_problem=True)
            return
        if case.patient is None and (patient_id := self.patient.text().strip()):
            case = replace(case, patient=Patient(patient_id))
        self._close()
        self.answered.emit()
        self._workbench.edit(f"confirming the slide{'s' * is_for_all}", case)

    def _remove_slide(self) -> None:
        if self._slide:
            rest = without_slide(self._workbench.case, self._slide)
            self._workbench.edit("removing the slide", rest)

    def _say(self, text: str, is_problem: bool = False) -> None:
        self.question.setText(text)
        set_role(self, "problem-notice" if is_problem else "question")

    def _close(self) -> None:
        self._slide = self._reopened = None
        self.mpp.clear()
        self.hide()

    def _start_afresh(self) -> None:
        self.patient.clear()
        self._close()


def _choice(name: str) -> QComboBox:
    box = QComboBox(editable=True, minimumContentsLength=11)
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    box.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
    box.setToolTip(f"{name}: choose one, or type another")
    box.setAccessibleName(name)
    return box


def _fill(box: QComboBox, names: Iterable[str]) -> None:
    box.clear()
    box.addItems(list(dict.fromkeys(names)))
