"""Shows the rows, and turns clicks into selections and edits."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import (
    QHeaderView,
    QMenu,
    QTreeWidget,
    QTreeWidgetItem,
)

from caselight.cases.case import Case
from caselight.cases.records import TimePoint
from caselight.contours.structure import Role, Structure
from caselight.imaging.series import Series
from caselight.models.sources import Phase
from caselight.review.responding import pet_time_points
from caselight.review.results import Results
from caselight.ui.dialogs.series_details import show_series_details
from caselight.ui.panel import Panel
from caselight.ui.panels.case_tree.exchange import exchange_commands
from caselight.ui.panels.case_tree.menus import fill_menu, rename_subject
from caselight.ui.panels.case_tree.name_editor import NameEditor
from caselight.ui.panels.case_tree.prompt import Prompt
from caselight.ui.panels.case_tree.rows import Row, Subject, rows_of, undrawn_key
from caselight.ui.theme import colour, icon
from caselight.ui.tools.target import add_structure, swatch
from caselight.ui.widgets import STRETCH, button, column, plain_tip, row
from caselight.ui.workbench import Workbench

_USUAL_NAMES = {2: (Phase.PRE, Phase.POST), 3: tuple(Phase)}


class CasePanel(Panel):
    title = "Case"
    workspaces = ("PET/CT", "Slides")

    def __init__(self, workbench: Workbench) -> None:
        super().__init__(workbench)
        self.items: dict[str, QTreeWidgetItem] = {}
        self._rows: dict[int, Row] = {}
        self._shape: list[list[str]] = []
        self.tree = tree = QTreeWidget(columnCount=2)
        tree.setHeaderHidden(True)
        tree.setIndentation(12)
        tree.header().setStretchLastSection(False)
        tree.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        tree.header().setSectionResizeMode(1, QHeaderView.ResizeMode.ResizeToContents)
        tree.setExpandsOnDoubleClick(False)
        tree.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        tree.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        tree.customContextMenuRequested.connect(self._show_menu)
        tree.itemClicked.connect(self._clicked)
        tree.itemDoubleClicked.connect(self._open)
        self.add = button("Structure", lambda: None)
        self.add.setIcon(icon("add"))
        self.add.setMenu(roles := QMenu(self))
        for role in Role:
            roles.addAction(role.capitalize(), partial(add_structure, workbench, role))
        self.name_all = button("", self._name_time_points, "link")
        self.prompt = Prompt(workbench)
        for command in exchange_commands(workbench, self):
            self.offer(command)
        self.setLayout(
            column(tree, self.prompt, row(self.add, STRETCH, self.name_all, margin=4), spacing=0)
        )

    def refresh(self, case: Case, results: Results) -> None:
        rows = rows_of(case)
        shape = [[top.key, *(child.key for child in top.children)] for top in rows]
        if shape != self._shape:
            self._rebuild(shape)
        for top in rows:
            for each in (top, *top.children):
                self._fill(self.items[each.key], each)
        self.tree.clearSelection()
        if point := self.workbench.time_point:
            stored, lesion_id = self.workbench.structure, self.workbench.selection.lesion_id
            key = stored.id if stored else undrawn_key(point, lesion_id)
            self.items.get(key, self.items[point.id]).setSelected(True)
        self.prompt.refresh()
        self.add.setEnabled(bool(case.time_points))
        names = list(_usual_names(case).values())
        self.name_all.setText(f"Name {', '.join(names)}")
        self.name_all.setVisible(bool(names) and not any(p.phase for p in case.timeline))

    def _rebuild(self, shape: list[list[str]]) -> None:
        collapsed = {key for key, item in self.items.items() if not item.isExpanded()}
        scrolled = self.tree.verticalScrollBar().value()
        self.tree.clear()
        self.items, self._rows, self._shape = {}, {}, shape
        for top, *children in shape:
            self.items[top] = QTreeWidgetItem(self.tree)
            self.items |= {key: QTreeWidgetItem(self.items[top]) for key in children}
            self.items[top].setExpanded(top not in collapsed)
        self.tree.verticalScrollBar().setValue(scrolled)

    def _fill(self, item: QTreeWidgetItem, shown: Row) -> None:
        if self._rows.get(id(item)) == shown:
            return
        self._rows[id(item)] = shown
        font = item.font(0)
        font.setBold(item.parent() is None)
        item.setFont(0, font)
        item.setTextAlignment(1, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        item.setForeground(1, colour("warning" if shown.is_warning else "muted"))
        for place, text in enumerate((shown.text, shown.detail)):
            item.setText(place, text)
            item.setToolTip(place, plain_tip(shown.tip))
        if isinstance(structure := shown.subject, Structure):
            item.setIcon(0, swatch(structure))
            item.setCheckState(0, _check_state(structure.visible))

    def _subject(self, item: QTreeWidgetItem) -> Subject:
        return self._rows[id(item)].subject

    def _clicked(self, item: QTreeWidgetItem) -> None:
        subject, workbench = self._subject(item), self.workbench
        if isinstance(subject, Structure) and item.checkState(0) != _check_state(subject.visible):
            toggled = replace(subject, visible=not subject.visible)
            workbench.edit(
                f"{'showing' if toggled.visible else 'hiding'} {subject.name}",
                workbench.case.put(toggled),
            )
        elif isinstance(subject, Series):
            workbench.reveal_requested.emit(self._subject(item.parent() or item))
        elif subject:
            workbench.reveal_requested.emit(subject)
        self.refresh_soon()

    def _open(self, item: QTreeWidgetItem) -> None:
        subject = self._subject(item)
        if isinstance(subject, Series):
            show_series_details(self, self.workbench, subject)
        elif isinstance(subject, TimePoint | Structure):
            self._edit_name(item, subject)

    def _edit_name(self, item: QTreeWidgetItem, subject: TimePoint | Structure) -> None:
        """A box over the row, which offers the usual names."""
        editor = NameEditor(
            self.tree.viewport(), subject.name, is_structure=isinstance(subject, Structure)
        )
        editor.setGeometry(self.tree.visualItemRect(item).adjusted(0, -2, 0, 2))
        editor.accepted.connect(partial(rename_subject, self.workbench, subject))
        editor.begin()

    def _show_menu(self, position: QPoint) -> None:
        if item := self.tree.itemAt(position):
            menu, key = QMenu(self), self._rows[id(item)].key
            if isinstance(subject := self._subject(item), Structure):
                self.workbench.select(
                    time_point_id=subject.time_point_id, lesion_id=subject.lesion_id
                )
            fill_menu(menu, self.workbench, subject, lambda: self._open(self.items[key]))
            menu.aboutToHide.connect(menu.deleteLater)
            menu.popup(self.tree.viewport().mapToGlobal(position))

    def _name_time_points(self) -> None:
        case = self.workbench.case
        named = (replace(point, name=str(phase)) for point, phase in _usual_names(case).items())
        self.workbench.edit("naming the time points", case.put(*named))


def _usual_names(case: Case) -> dict[TimePoint, Phase]:
    """A planning scan beside the PETs is no phase of the treatment."""
    scans = pet_time_points(case) or case.timeline
    return dict(zip(scans, _USUAL_NAMES.get(len(scans), ()), strict=False))


def _check_state(is_checked: bool) -> Qt.CheckState:
    return Qt.CheckState.Checked if is_checked else Qt.CheckState.Unchecked
