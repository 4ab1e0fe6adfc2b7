"""What can be done to the selected structure: the Contour menu, and its row's own menu."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QWidget

from caselight.contours.edits import intersect, subtract, union
from caselight.contours.margins import expand
from caselight.contours.region import Region
from caselight.contours.structure import Presence, Structure
from caselight.review.aligning import contouring_grid
from caselight.review.results import Results
from caselight.review.structuring import (
    cleared,
    derived_structure,
    lesion_here,
    refined,
    reshaped,
)
from caselight.ui.commands import Command
from caselight.ui.dialogs.derivation import Combination, ask_combination, ask_margins
from caselight.ui.tools.brush import Brush
from caselight.ui.tools.editing import commit, reshape
from caselight.ui.workbench import Workbench
from caselight.ui.workspaces.petct.view import View, Warp

_COMBINE: dict[Combination, Callable[[Region, Region], Region]] = {
    Combination.UNION: union,
    Combination.INTERSECTION: intersect,
    Combination.SUBTRACTION: subtract,
}


class Operations:
    def __init__(self, workbench: Workbench, parent: QWidget) -> None:
        self._workbench, self._parent, self._view = workbench, parent, View.of(workbench)

    @property
    def selected(self) -> Structure | None:
        """Where the selected lesion is not drawn at this time point, it is an empty structure."""
        workbench = self._workbench
        point = workbench.time_point
        return lesion_here(workbench.case, point, workbench.selection.lesion_id) if point else None

    def shape_commands(self) -> list[Command]:
        changeable = self._when(lambda s: not (s.region.is_empty or s.locked))
        drawn = self._when(lambda s: not s.region.is_empty)
        tidying = (
            ("Interpolate between slices", "interpolating", "I", _interpolated),
            ("Fill holes in each slice", "filling holes", "", self._slices_filled),
            ("Fill cavities", "filling cavities", "", _cavities_filled),
            ("Smooth", "smoothing", "", _smoothed),
            ("Keep the largest part", "keeping the largest part", "", _largest_part),
        )
        return [
            *(
                Command(
                    title,
                    partial(self._change, label, how),
                    "Contour",
                    key,
                    enabled=changeable,
                    starts_group=how is _interpolated,
                )
                for title, label, key, how in tidying
            ),
            Command("Margin…", self._add_margin, "Contour", enabled=drawn, starts_group=True),
            Command("Combine…", self._combine, "Contour", enabled=drawn),
            Command(
                "Clear and redraw",
                self.redraw,
                "Contour",
                "D",
                enabled=changeable,
                starts_group=True,
            ),
            Command("Clear", self._clear, "Contour", enabled=changeable),
        ]

    def reading_commands(self) -> list[Command]:
        def flag(title: str, name: str, allowed: Callable[[Structure], object]) -> Command:
            run, is_set = partial(self.toggle, name), self._when(lambda s: getattr(s, name))
            return Command(
                title,
                run,
                "Contour",
                enabled=self._when(allowed),
                checked=is_set,
                starts_group=name == "approved",
            )

        def may_be_new(s: Structure) -> bool:
            is_later = s.time_point_id != self._workbench.case.timeline[0].id
            return s.confirmed_new or (is_later and s.role.is_lesion and not s.region.is_empty)

        return [
            flag("Approved", "approved", lambda s: s.presence == Presence.PRESENT),
            flag("Locked", "locked", lambda s: s.locked or s.presence != Presence.NOT_ASSESSED),
            flag("Resolved", "resolved", lambda s: s.role.is_lesion and not s.locked),
            flag("Confirmed as a new lesion", "confirmed_new", may_be_new),
        ]

    def toggle(self, flag: str) -> None:
        """A lesion that has resolved has no contour."""
        if structure := self.selected:
            holds = not getattr(structure, flag)
            structure = cleared(structure) if flag == "resolved" else structure
            change = f"{'marking' if holds else 'unmarking'} {structure.name} as {flag}"
            commit(self._workbench, change.replace("_", " "), replace(structure, **{flag: holds}))  # type: ignore[arg-type]

    def redraw(self) -> None:
        """The old outline stays on screen as a guide, but none of its voxels do."""
        if guide := self.selected:
            self._clear()
            self._view.change(guide=guide, warp=Warp.NATIVE)
            self._view.tool_requested.emit(Brush)

    def _clear(self) -> None:
        if structure := self.selected:
            commit(self._workbench, f"clearing {structure.name}", cleared(structure))

    def _when(self, holds: Callable[[Structure], object]) -> Callable[[], bool]:
        return lambda: bool((structure := self.selected) and holds(structure))

    def _slices_filled(self, region: Region) -> Region:
        from caselight.contours.cleanup import fill_holes

        return fill_holes(region, self._view.look.drawn_normal)

    def _change(self, label: str, how: Callable[[Region], Region], is_copy: bool = False) -> None:
        def changed(structure: Structure, _: Results) -> Structure:
            marked = replace(structure, propagated=structure.propagated or is_copy)
            return reshaped(marked, how(structure.region))

        if structure := self.selected:
            reshape(self._workbench, label, structure, changed)

    def _add_margin(self) -> None:
        structure = self.selected
        if structure and (asked := ask_margins(self._parent, self._workbench.case, structure)):
            margins, name = asked
            self._derive("the margin", name, lambda region: expand(region, margins))

    def _combine(self) -> None:
        case, structure = self._workbench.case, self.selected
        if structure is None:
            return
        here = (s for s in case.structures if s.time_point_id == structure.time_point_id)
        others = [s for s in here if s.id != structure.id and not s.region.is_empty]
        if not others:
            self._workbench.complain(f"Draw another structure to combine {structure.name} with.")
        elif asked := ask_combination(self._parent, case, structure, others):
            kind, other, name = asked
            is_copy = other.propagated and kind != Combination.SUBTRACTION

            def combined(own: Region) -> Region:
                return _COMBINE[kind](own, refined(other.region, own.grid))

            self._derive("combining", name, combined, is_copy)

    def _derive(
        self, label: str, name: str, how: Callable[[Region], Region], is_copy: bool = False
    ) -> None:
        """On the contouring image's voxels. With no name, the result replaces the structure."""
        workbench, source, point = self._workbench, self.selected, self._workbench.time_point
        if not (source and point):
            return
        grid = contouring_grid(workbench.case, point)

        def shape(region: Region) -> Region:
            made = how(fine := refined(region, grid))
            return region if made == fine else made

        def store(region: Region) -> None:
            if region.is_empty:
                workbench.complain(f"Nothing is left for {name}, so it was not made.")
            elif workbench.case.time_point(point.id):
                new = derived_structure(workbench.case, point, name)
                is_marked = source.propagated or is_copy
                commit(workbench, label, replace(new, region=region, propagated=is_marked))

        if name:
            workbench.run(f"Making {name}", lambda _: shape(source.region), store)
        else:
            self._change(label, shape, is_copy)


# SciPy loads with these, inside the job.
def _interpolated(region: Region) -> Region:
    from caselight.contours.interpolation import interpolate_slices

    return interpolate_slices(region)


def _cavities_filled(region: Region) -> Region:
    from caselight.contours.cleanup import fill_holes

    return fill_holes(region)


def _smoothed(region: Region) -> Region:
    from caselight.contours.cleanup import smooth

    return smooth(region)


def _largest_part(region: Region) -> Region:
    from caselight.contours.cleanup import largest_part

    return largest_part(region)
