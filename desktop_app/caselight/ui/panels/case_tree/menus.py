"""What can be done to a row of the Case panel."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from operator import methodcaller

from PySide6.QtGui import QColor
from PySide6.QtWidgets import QColorDialog, QMenu

from caselight.cases.case import Case
from caselight.cases.records import CaseSlide, TimePoint
from caselight.contours.structure import Role, Structure
from caselight.imaging.series import Series
from caselight.models.sources import Phase
from caselight.registration.result import RegistrationSettings
from caselight.review.aligning import contouring_grid, propagated
from caselight.review.opening import without_time_point
from caselight.review.responding import pet_time_points
from caselight.review.slide_work import without_slide
from caselight.review.structuring import (
    is_free,
    joinable_lesions,
    joined,
    namesake,
    separated,
    with_lesion_changed,
)
from caselight.ui.aligner import register_time_point
from caselight.ui.commands import CommandAction
from caselight.ui.dialogs.series_details import show_series_details
from caselight.ui.panels.case_tree.rows import Subject
from caselight.ui.tools.editing import commit
from caselight.ui.tools.operations import Operations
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
            remove = _edit(
                workbench, "removing the slide", lambda case: without_slide(case, subject)
            )
            menu.addAction("Remove from the case", remove)


def rename_subject(workbench: Workbench, subject: Subject, name: str) -> None:
    case, name = workbench.case, name.strip()
    if isinstance(subject, TimePoint) and name not in ("", subject.name):
        # Files may have been added to it while the name was being typed.
        if (now := case.time_point(subject.id)) is None:
            return
        renamed = replace(now, name=name)
        workbench.edit("renaming", case.put(replace(renamed, name=str(renamed.phase or name))))
    elif isinstance(subject, Structure) and name not in ("", subject.name):
        if namesake(case, subject.lesion_id, name):
            workbench.complain(f"Another structure is named {name}. Choose another name.")
        else:
            workbench.edit("renaming", with_lesion_changed(case, subject.lesion_id, name=name))


def _time_point_menu(
    menu: QMenu, workbench: Workbench, point: TimePoint, rename: Callable[[], None]
) -> None:
    case = workbench.case
    for phase in Phase:
        menu.addAction(f"Name it {phase}", partial(rename_subject, workbench, point, phase))
    menu.addAction("Rename…", rename)
    # In another frame of reference, it would not lie under the PET or the contours.
    frame = contouring_grid(case, point).frame_of_reference
    spare = filter(None, map(case.series_with, point.other_uids))
    others = [s for s in spare if s.grid and s.grid.frame_of_reference == frame]
    if others:
        swap = menu.addMenu("Use another series")
        for series in others:
            use = _edit(workbench, "changing series", methodcaller("put", point.using(series)))
            swap.addAction(literal(series.label), use)
    if not case.pet(point) and pet_time_points(case):
        fuse = menu.addMenu("Fuse the PET of")
        for source in (*pet_time_points(case), None):
            title = literal(source.name) if source else "None"
            action = fuse.addAction(title, partial(_fuse, workbench, point, source))
            action.setCheckable(True)
            action.setChecked(source == case.time_point(point.fused_id))
    if case.structures_at(point):
        menu.addSeparator()
        menu.addAction("Show every contour", _showing(workbench, point.id, lambda _: True))
        menu.addAction("Hide every contour", _showing(workbench, point.id, lambda _: False))
    if _approved(case, point) is not case:
        approve = _edit(workbench, "approving", partial(_approved, point=point))
        menu.addAction("Approve every contour", approve)
    menu.addSeparator()
    remove = _edit(
        workbench, f"removing {point.name}", lambda case: without_time_point(case, point)
    )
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
    alone = _showing(workbench, structure.time_point_id, lambda s: s.id == structure.id)
    menu.addAction("Show only this one", alone)
    operations = Operations(workbench, menu.parentWidget() or menu)
    for command in (*operations.shape_commands(), *operations.reading_commands()):
        if command.starts_group:
            menu.addSeparator()
        menu.addAction(action := CommandAction(command, menu))
        action.sync()
    menu.addSeparator()
    if not structure.region.is_empty:
        _add_lesion_entries(menu, workbench, structure)
    delete = _edit(workbench, f"deleting {structure.name}", lambda case: case.remove(structure))
    menu.addAction("Delete", delete).setEnabled(
        structure in case.structures and not structure.locked
    )


def _add_lesion_entries(menu: QMenu, workbench: Workbench, structure: Structure) -> None:
    case = workbench.case
    if free := [p for p in case.timeline if is_free(case.lesion_at(structure.lesion_id, p))]:
        copy = menu.addMenu("Copy through the registration to")
        for point in free:
            copy.addAction(literal(point.name), partial(_copy, workbench, structure, point))
    if joinable_lesions(case, structure):
        fill_join_menu(menu.addMenu("Same lesion as"), workbench, structure)
    if sum(s.lesion_id == structure.lesion_id for s in case.structures) > 1:
        apart = partial(
            commit, workbench, f"separating {structure.name}", separated(case, structure)
        )
        menu.addAction("Make it a lesion of its own", apart)
    menu.addSeparator()


def fill_join_menu(menu: QMenu, workbench: Workbench, structure: Structure) -> None:
    def join(other: Structure) -> None:
        workbench.edit(f"joining {other.name}", joined(workbench.case, structure.lesion_id, other))
        workbench.select(lesion_id=other.lesion_id)

    for other in joinable_lesions(workbench.case, structure):
        menu.addAction(literal(other.name), partial(join, other))


def _copy(workbench: Workbench, structure: Structure, point: TimePoint) -> None:
    case = workbench.case

    def store(copy: Structure) -> None:
        now = workbench.case
        if copy.region.is_empty:
            workbench.complain(f"{structure.name} lies outside {point.name}.")
        elif now.time_point(point.id) and is_free(there := now.lesion_at(copy.lesion_id, point)):
            workbench.edit(f"copying {copy.name}", now.remove(*filter(None, [there])).put(copy))
            workbench.reveal_requested.emit(copy)

    workbench.run(f"Copying {structure.name}", lambda _: propagated(case, structure, point), store)


def _fuse(workbench: Workbench, planning: TimePoint, source: TimePoint | None) -> None:
    """A missing registration is started: rigid, so that the uptake keeps its size and shape."""
    case, planning = workbench.case, replace(planning, fused_id=source.id if source else "")
    workbench.edit("fusing the PET", case.put(planning))
    workbench.reveal_requested.emit(planning)
    for point in (planning, source) if source else ():
        if point.id != case.timeline[0].id and case.alignment(point) is None:
            register_time_point(workbench, point, RegistrationSettings(rigid_only=True))


def _showing(
    workbench: Workbench, point_id: str, is_shown: Callable[[Structure], bool]
) -> Callable[[], None]:
    def change(case: Case) -> Case:
        here = (s for s in case.structures if s.time_point_id == point_id)
        wrong = (s for s in here if s.visible != is_shown(s))
        return case.put(*(replace(s, visible=not s.visible) for s in wrong))

    return _edit(workbench, "showing and hiding contours", change)


def _approved(case: Case, point: TimePoint) -> Case:
    waiting = (s for s in case.structures_at(point) if not (s.approved or s.region.is_empty))
    return case.put(*(replace(structure, approved=True) for structure in waiting))


def _edit(workbench: Workbench, label: str, change: Callable[[Case], Case]) -> Callable[[], None]:
    """Of the case as it is when the entry is chosen: a job may end while the menu is open."""
    return lambda: workbench.edit(label, change(workbench.case))
