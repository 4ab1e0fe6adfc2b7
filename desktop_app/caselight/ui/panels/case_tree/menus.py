"""What can be done to a row of the Case panel."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtGui import QColor
from PySide6.QtWidgets import QColorDialog, QMenu

from caselight.cases.records import CaseSlide, TimePoint
from caselight.contours.structure import Role, Structure
from caselight.imaging.series import Series
from caselight.models.sources import Phase
from caselight.review.opening import without_time_point
from caselight.review.slide_work import without_slide
from caselight.review.structuring import with_lesion_changed
from caselight.ui.dialogs.series_details import show_series_details
from caselight.ui.panels.case_tree.rows import Subject
from caselight.ui.widgets import literal
from caselight.ui.workbench import Workbench


def fill_menu(
    menu: QMenu, workbench: Workbench, subject: Subject, rename: Callable[[], None]
) -> None:
    match subject:
        case TimePoint():
            _time_point_menu(menu, workbench, subject, rename)
        case Series():
            menu.addAction(
                "Details…",
                partial(show_series_details, menu.parentWidget() or menu, workbench, subject),
            )
        case Structure():
            _structure_menu(menu, workbench, subject, rename)
        case CaseSlide():
            rest = without_slide(workbench.case, subject)
            remove = partial(workbench.edit, "removing the slide", rest)
            menu.addAction("Remove from the case", remove)


def rename_subject(workbench: Workbench, subject: Subject, name: str) -> None:
    case, name = workbench.case, name.strip()
    if isinstance(subject, TimePoint) and name not in ("", subject.name):
        renamed = replace(subject, name=name)
        workbench.edit("renaming", case.put(replace(renamed, name=str(renamed.phase or name))))
    elif isinstance(subject, Structure) and name not in ("", subject.name):
        workbench.edit("renaming", with_lesion_changed(case, subject.lesion_id, name=name))


def _time_point_menu(
    menu: QMenu, workbench: Workbench, point: TimePoint, rename: Callable[[], None]
) -> None:
    case = workbench.case
    for phase in Phase:
        menu.addAction(f"Name it {phase}", partial(rename_subject, workbench, point, phase))
    menu.addAction("Rename…", rename)
    others = [s for s in map(case.series_with, point.other_uids) if s and s.grid]
    if others:
        swap = menu.addMenu("Use another series")
        for series in others:
            chosen = case.put(point.using(series))
            swap.addAction(
                literal(series.label), partial(workbench.edit, "changing series", chosen)
            )
    menu.addSeparator()
    remove = partial(workbench.edit, f"removing {point.name}", without_time_point(case, point))
    menu.addAction("Remove from the case", remove)


def _structure_menu(
    menu: QMenu, workbench: Workbench, structure: Structure, rename: Callable[[], None]
) -> None:
    case = workbench.case

    def change_lesion(**changes: object) -> None:
        label = f"the change of {next(iter(changes))}"
        workbench.edit(label, with_lesion_changed(workbench.case, structure.lesion_id, **changes))

    def pick_colour() -> None:
        if (
            shade := QColorDialog.getColor(QColor(*structure.colour), menu.parentWidget())
        ).isValid():
            change_lesion(colour=(shade.red(), shade.green(), shade.blue()))

    menu.addAction("Rename…", rename)
    roles = menu.addMenu("Role")
    for role in Role:
        action = roles.addAction(role.capitalize(), partial(change_lesion, role=role))
        action.setCheckable(True)
        action.setChecked(role == structure.role)
    menu.addAction("Colour…", pick_colour)
    menu.addSeparator()
    delete = partial(workbench.edit, f"deleting {structure.name}", case.remove(structure))
    menu.addAction("Delete", delete).setEnabled(not structure.locked)
