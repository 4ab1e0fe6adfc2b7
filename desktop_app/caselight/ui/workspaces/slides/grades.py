"""The reader's own grade, beside those of other readers and of the clinical record."""

from PySide6.QtWidgets import QLineEdit, QWidget

from caselight.cases.case import Case
from caselight.models.fields import FIELDS
from caselight.review.grading import (
    differing_record,
    grade_by,
    grade_field,
    with_grade,
    with_recorded,
)
from caselight.runtime.errors import InputError
from caselight.ui.widgets import button, label, plain_tip, row
from caselight.ui.workbench import Workbench
from caselight.ui.workspaces.slides.view import slide_view


class Grades(QWidget):
    """``caption`` and ``field`` are for the panel to place."""

    def __init__(self, workbench: Workbench) -> None:
        super().__init__()
        self._workbench, self._view = workbench, slide_view(workbench)
        self._whose: tuple[str, str] | None = None
        """The specimen and the reader."""
        self.caption, self.field = label("Your grade"), QLineEdit(placeholderText="Gleason")
        self.field.setFixedWidth(70)
        self.others = label(wrap=True)
        self._record = button("Record mine", self._record_mine)
        layout = row(self.others, self._record)
        layout.setStretch(0, 1)
        self.setLayout(layout)
        self.field.editingFinished.connect(self._keep)
        workbench.switched.connect(lambda: self.field.setText(""))

    def show_case(self, case: Case) -> None:
        slide, look = self._workbench.slide, self._view.look
        is_graded = slide and slide.confirmed and case.clinical.diagnosis in ("", "prostate")
        whose = (slide.specimen, look.reader) if slide and is_graded else None
        if whose != self._whose:
            self._keep()
            self._whose, case = whose, self._workbench.case
        for widget in (self.caption, self.field):
            widget.setVisible(whose is not None)
        mine = grade_by(case, *whose) if whose else None
        if not self.field.isModified():
            self.field.setText(mine.grade if mine else "")
        said, recorded = [], ""
        if whose and not look.is_blinded:
            others = (g for g in case.reader_grades if g.specimen == whose[0] and g is not mine)
            said = [f"{one.reader} gave {one.grade}." for one in others]
            if recorded := differing_record(case, mine) if mine else "":
                said.append(f"The clinical record has {recorded}.")
        self.others.setText(" ".join(said))
        self._record.setVisible(bool(recorded))
        self.setVisible(bool(said))
        self.field.setToolTip(plain_tip(_destination(whose[0]) if whose else ""))

    def _keep(self) -> None:
        """For the specimen and reader that it was typed for, whatever has been chosen since."""
        is_modified = self.field.isModified()
        self.field.setModified(False)
        if is_modified and self._whose:
            try:
                case = with_grade(self._workbench.case, *self._whose, self.field.text())
            except InputError as error:
                self._workbench.complain(str(error))
                self.show_case(self._workbench.case)
            else:
                self._workbench.edit("grading", case)

    def _record_mine(self) -> None:
        case = self._workbench.case
        if self._whose and (mine := grade_by(case, *self._whose)):
            self._workbench.edit("recording the grade", with_recorded(case, mine))


def _destination(specimen: str) -> str:
    if field := grade_field(specimen):
        return f"It fills “{FIELDS[field].label}” in the clinical record, if that is empty."
    return "Only a specimen named as a biopsy or a prostatectomy fills the clinical record."
