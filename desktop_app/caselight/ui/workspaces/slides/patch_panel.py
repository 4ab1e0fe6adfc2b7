"""The reader's call on the chosen patch, how readers agree, and the reader's own grade."""

import math
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QGridLayout, QLineEdit, QPushButton, QSizePolicy

from caselight.cases.case import Case
from caselight.pathology.bag import Tile
from caselight.pathology.tags import agreement
from caselight.review.results import Results
from caselight.review.slide_work import tags_by, with_tag
from caselight.review.wording import number_text
from caselight.ui.panel import Panel
from caselight.ui.widgets import button, column, label, literal, plain_tip, row, scrolling
from caselight.ui.workbench import Workbench
from caselight.ui.workspaces.slides.grades import Grades
from caselight.ui.workspaces.slides.shelves import describe
from caselight.ui.workspaces.slides.verdicts import TAG_KEYS, Verdicts
from caselight.ui.workspaces.slides.view import slide_view

COLUMNS = 3


class PatchPanel(Panel):
    title = "Patch"
    workspaces = ("Slides",)

    def __init__(self, workbench: Workbench) -> None:
        super().__init__(workbench)
        self._view, self._verdicts = slide_view(workbench), Verdicts(workbench, self)
        self._noted: tuple[Tile, str] | None = None
        self._buttons: list[QPushButton] = []
        self._grid = QGridLayout()
        self._grid.setSpacing(3)
        self.about, self.agreement = label("", "muted", wrap=True), label(wrap=True)
        self.note = QLineEdit(placeholderText="Note (N)")
        self.reader = QComboBox(editable=True, minimumContentsLength=6)
        self.reader.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.reader.setCompleter(None)  # type: ignore[arg-type]
        self.grades = Grades(workbench)
        self.grade = self.grades.field
        self._similar = button("Find similar", self._verdicts.find_similar)
        self._exclude = button("Exclude…", self._verdicts.exclude)
        edit_tags = button("Edit tags…", self._verdicts.edit_tags, "link")
        reader = row(label("Reader"), self.reader, self.grades.caption, self.grade)
        reader.setStretch(1, 1)
        actions = row(self._similar, self._exclude, None, edit_tags)
        parts = (
            self.about,
            self._grid,
            self.note,
            actions,
            reader,
            self.grades,
            self.agreement,
            None,
        )
        self.setLayout(column(scrolling(column(*parts, margin=6, spacing=5))))
        self.note.editingFinished.connect(self._keep_note)
        self.reader.activated.connect(self._change_reader)
        if name := self.reader.lineEdit():
            name.editingFinished.connect(self._change_reader)
            for field in (name, self.note, self.grade):
                field.returnPressed.connect(self._hand_back_the_keys)
        self._view.changed.connect(self.refresh_soon)
        self._view.reviewed.connect(self.refresh_soon)
        self._view.note_wanted.connect(self._begin_note)
        workbench.switched.connect(partial(setattr, self, "_noted", None))

    def refresh(self, case: Case, results: Results) -> None:
        look, patch = self._view.look, self._verdicts.patch
        if (noted := (patch, look.reader) if patch else None) != self._noted:
            self._keep_note()
            self._noted, case = noted, self.workbench.case
        mine = tags_by(case, look.reader).get(patch) if patch else None
        if not self.note.isModified():
            self.note.setText(mine.note if mine else "")
        self.note.setEnabled(patch is not None)
        self.about.setText(self._about(case, patch))
        self._show_tags(mine.tag if mine else "", patch is not None)
        self._similar.setEnabled(self._verdicts.can_search())
        self._exclude.setEnabled(patch is not None and self._verdicts.excludable is not None)
        self._show_readers(case)
        self.grades.show_case(case)

    def _about(self, case: Case, patch: Tile | None) -> str:
        review = self._view.review
        if patch is None:
            return "Click a patch, or step through them with ← and →."
        if reasons := [one.reason for one in case.exclusions if one.area == patch]:
            return f"Excluded: {reasons[0]}"
        if self._view.look.is_blinded:
            return "Blinded: no rank is shown."
        middle = patch.x + patch.size / 2, patch.y + patch.size / 2
        scored = review.patch_at(patch.slide, *middle) if review else None
        return describe(scored) if scored else "This patch is not among those scored."

    def _show_tags(self, given: str, is_enabled: bool) -> None:
        tags = self._view.look.tags
        while (place := len(self._buttons)) < len(tags):
            made = button("", partial(self._verdicts.tag, place))
            made.setCheckable(True)
            made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            made.setStyleSheet("text-align: left; padding: 3px 6px")
            made.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            self._grid.addWidget(made, *divmod(place, COLUMNS))
            self._buttons.append(made)
        for place, made in enumerate(self._buttons):
            made.setVisible(place < len(tags))
            if place < len(tags):
                made.setText(
                    literal(f"{place + 1}  {tags[place]}" if place < TAG_KEYS else tags[place])
                )
                made.setToolTip(plain_tip(tags[place]))
                made.setChecked(tags[place] == given)
                made.setEnabled(is_enabled)

    def _show_readers(self, case: Case) -> None:
        reader = self._view.look.reader
        if not self.reader.hasFocus():
            self.reader.clear()
            self.reader.addItems(
                list(dict.fromkeys([reader, *(t.reader for t in case.patch_tags)]))
            )
        lines = [
            f"{' and '.join(one.readers)} agree on {one.agreed} of {one.patches}"
            + (f": κ {number_text(one.kappa, 2)}" if math.isfinite(one.kappa) else "")
            for one in agreement(case.patch_tags)
        ]
        # Watching the agreement move would tell a blinded reader what the other one said.
        self.agreement.setText("" if self._view.look.is_blinded else "\n".join(lines))

    def _begin_note(self) -> None:
        self.workbench.panel_requested.emit(self.title)
        self.refresh_now()
        self.note.setFocus()

    def _keep_note(self) -> None:
        """To the patch and reader that it was typed for, whatever has been chosen since."""
        is_modified, case = self.note.isModified(), self.workbench.case
        self.note.setModified(False)
        if is_modified and self._noted and case.slide(self._noted[0].slide):
            self.workbench.edit("the note", with_tag(case, *self._noted, note=self.note.text()))

    def _hand_back_the_keys(self) -> None:
        if field := self.focusWidget():
            field.clearFocus()

    def _change_reader(self) -> None:
        self._view.set_reader(self.reader.currentText())
        self.refresh_soon()
