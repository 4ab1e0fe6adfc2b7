"""Making structures in a case, and changing their shapes."""

from dataclasses import replace

from caselight.cases.case import Case
from caselight.cases.records import TimePoint
from caselight.contours.naming import default_colour, next_name
from caselight.contours.region import Region
from caselight.contours.structure import Role, Structure
from caselight.review.aligning import contouring_grid
from caselight.runtime.errors import InputError
from caselight.runtime.identity import new_id


def new_structure(case: Case, point: TimePoint, role: Role | None = None) -> Structure:
    """An empty structure for a new lesion: the primary tumour if there is none yet, else a node."""
    if role is None:
        role = Role.NODE if any(s.role == Role.PRIMARY for s in case.structures) else Role.PRIMARY
    name = next_name(role, (structure.name for structure in case.structures))
    colour = default_colour(len({structure.lesion_id for structure in case.structures}))
    return Structure(name, Region.empty(contouring_grid(case, point)), role, colour, point.id)


def structure_to_draw(case: Case, point: TimePoint, lesion_id: str) -> Structure:
    """Where a drawing tool's work goes: the selected lesion at this time point.

    With none selected it is the primary tumour, so that the first stroke needs no preparation.
    """
    lesions = [s for s in case.structures if s.lesion_id == lesion_id]
    lesions = lesions or [s for s in case.structures if s.role == Role.PRIMARY]
    if not lesions:
        return new_structure(case, point)
    model = lesions[0]
    structure = case.lesion_at(model.lesion_id, point) or Structure(
        model.name,
        Region.empty(contouring_grid(case, point)),
        model.role,
        model.colour,
        point.id,
        new_id(),
        model.lesion_id,
    )
    if structure.locked:
        raise InputError(f"{structure.name} is locked. Unlock it in the Case panel to change it.")
    return structure


def reshaped(structure: Structure, region: Region) -> Structure:
    """A changed contour needs approving again. It stays propagated until it is drawn afresh."""
    is_copy = structure.propagated and not region.is_empty
    return replace(
        structure, region=region, approved=False, resolved=False, visible=True, propagated=is_copy
    )


def redrawn(structure: Structure, region: Region) -> Structure:
    """With a shape that owes nothing to the one before."""
    return replace(reshaped(structure, region), propagated=False)


def with_lesion_changed(case: Case, lesion_id: str, **changes: object) -> Case:
    """A lesion has one name, role and colour at every time point."""
    same = (structure for structure in case.structures if structure.lesion_id == lesion_id)
    return case.put(*(replace(structure, **changes) for structure in same))  # type: ignore[arg-type]
