"""Changes a structure's shape in the background, without overwriting what was drawn meanwhile."""

from collections.abc import Callable
from dataclasses import replace

from caselight.contours.structure import Structure
from caselight.review.results import Immediate, Results
from caselight.review.structuring import reshaped, structure_to_draw
from caselight.ui.workbench import Workbench


def commit(workbench: Workbench, label: str, structure: Structure) -> None:
    workbench.edit(label, workbench.case.put(structure))
    workbench.select(lesion_id=structure.lesion_id)


def reshape(
    workbench: Workbench,
    label: str,
    structure: Structure,
    change: Callable[[Structure, Results], Structure],
    on_done: Callable[[Structure], object] = lambda _: None,
) -> None:
    """``structure`` may be one that the case does not hold yet."""
    known = workbench.live.known()
    was_known = any(s.lesion_id == structure.lesion_id for s in workbench.case.structures)

    def store(changed: Structure) -> None:
        case = workbench.case
        if (point := case.time_point(structure.time_point_id)) is None:
            return
        now = structure_to_draw(case, point, structure.lesion_id)
        if was_known and now.lesion_id != structure.lesion_id:
            return
        if now.region != structure.region and not (
            now.region.is_empty and structure.region.is_empty
        ):
            reshape(workbench, label, now, change, on_done)
        elif (changed.region, changed.propagated) == (now.region, now.propagated):
            workbench.tell(f"{now.name} is unchanged by {label}.")
        else:
            now = replace(reshaped(now, changed.region), propagated=changed.propagated)
            workbench.edit(label, case.put(now))
            if not any(s.lesion_id == workbench.selection.lesion_id for s in case.structures):
                workbench.select(lesion_id=now.lesion_id)
            on_done(now)

    title = f"Changing {structure.name}"
    workbench.run(title, lambda progress: change(structure, Immediate(progress, known)), store)
