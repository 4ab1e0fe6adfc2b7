"""Making structures in a case, changing their shapes, and joining them across time points."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from itertools import product

from caselight.cases.case import Case
from caselight.cases.records import TimePoint
from caselight.contours.mapping import onto_grid, require_same_frame
from caselight.contours.naming import least_used_colour, next_name, suggests_tumour
from caselight.contours.region import Region
from caselight.contours.structure import Presence, Role, Structure
from caselight.imaging.geometry import Grid
from caselight.registration.result import Registration
from caselight.review.aligning import contouring_grid
from caselight.review.results import Task
from caselight.runtime.errors import InputError
from caselight.runtime.identity import new_id

_COARSER = 1.5
_NEXT_TARGET = {"GTV": "CTV", "CTV": "PTV", "ITV": "PTV"}


def new_structure(case: Case, point: TimePoint, role: Role | None = None) -> Structure:
    """An empty structure for a new lesion: the primary tumour if there is none yet, else a node."""
    if role is None:
        role = Role.NODE if any(s.role == Role.PRIMARY for s in case.structures) else Role.PRIMARY
    name = next_name(role, (structure.name for structure in case.structures))
    colour = least_used_colour({s.lesion_id: s.colour for s in case.structures}.values())
    return Structure(name, Region.empty(contouring_grid(case, point)), role, colour, point.id)


def foremost(structures: Iterable[Structure]) -> Structure:
    """The one to look at first: the primary tumour, a lesion or one so named, before any organ."""
    return max(
        structures,
        key=lambda s: (s.role == Role.PRIMARY, s.role.is_lesion, suggests_tumour(s.name)),
    )


def lesion_here(case: Case, point: TimePoint, lesion_id: str) -> Structure | None:
    """The lesion's structure at a time point: where it has none, an empty one not yet stored."""
    model = next((s for s in case.structures if s.lesion_id == lesion_id), None)
    stored = case.lesion_at(lesion_id, point)
    if stored or model is None:
        return stored
    empty = Region.empty(contouring_grid(case, point))
    return Structure(model.name, empty, model.role, model.colour, point.id, new_id(), lesion_id)


def structure_in_hand(case: Case, point: TimePoint, lesion_id: str) -> Structure:
    """Where a drawing tool's work goes: the selected lesion at this time point.

    With none selected it is the primary tumour, so that the first stroke needs no preparation.
    """
    primary = next((s.lesion_id for s in case.structures if s.role == Role.PRIMARY), "")
    found = lesion_here(case, point, lesion_id) or lesion_here(case, point, primary)
    return found or new_structure(case, point)


def structure_to_draw(case: Case, point: TimePoint, lesion_id: str) -> Structure:
    structure = structure_in_hand(case, point, lesion_id)
    if structure.locked:
        raise InputError(f"{structure.name} is locked. Unlock it in the Case panel to change it.")
    return structure


def working_grid(region: Region, contouring: Grid) -> Grid:
    """The hand works on the anatomy's fine voxels, unless that would cut the region short."""
    if region.is_empty or region.grid == contouring:
        return contouring
    own = region.mask_grid
    centres = own.to_patient(list(product(*((0, size - 1) for size in own.shape))))
    fits = all(contouring.voxel_at(centre) is not None for centre in centres)
    return contouring if fits else region.grid


def refined(region: Region, contouring: Grid) -> Region:
    """On the working grid. A coarse voxel's corners are not copied: they would pass for shape."""
    grid = working_grid(region, contouring)
    is_coarse = region.grid.voxel_ml > _COARSER * grid.voxel_ml and not region.is_empty
    return _smoothly_onto(region, grid) if is_coarse else onto_grid(region, grid)


def refining_task(region: Region, contouring: Grid) -> Task[Region]:
    """Run ahead of a stroke, it leaves ``refined`` nothing to load or compute."""
    reads = "refined", region, contouring
    return Task("Preparing the contour", reads, lambda _: refined(region, contouring))


@lru_cache(4)
def _smoothly_onto(region: Region, grid: Grid) -> Region:
    from caselight.registration.warping import region_to_fixed

    require_same_frame(region.grid.frame_of_reference, grid.frame_of_reference)
    return region_to_fixed(region, Registration(), grid)


def reshaped(structure: Structure, region: Region) -> Structure:
    """A changed contour needs approving again. It stays propagated until it is drawn afresh."""
    is_copy = structure.propagated and not region.is_empty
    return replace(
        structure, region=region, approved=False, resolved=False, visible=True, propagated=is_copy
    )


def redrawn(structure: Structure, region: Region) -> Structure:
    """With a shape that owes nothing to the one before."""
    return replace(reshaped(structure, region), propagated=False)


def cleared(structure: Structure) -> Structure:
    return redrawn(structure, Region.empty(structure.region.grid))


def with_lesion_changed(case: Case, lesion_id: str, **changes: object) -> Case:
    """A lesion has one name, role and colour at every time point."""
    same = (structure for structure in case.structures if structure.lesion_id == lesion_id)
    return case.put(*(replace(structure, **changes) for structure in same))  # type: ignore[arg-type]


def namesake(case: Case, lesion_id: str, name: str) -> bool:
    """Whether another structure has this name on a scan that the lesion is on."""
    scans = {s.time_point_id for s in case.structures if s.lesion_id == lesion_id}
    others = (s for s in case.structures if s.time_point_id in scans and s.lesion_id != lesion_id)
    return any(s.name.casefold() == name.casefold() for s in others)


def derived_name(case: Case, source: Structure, ending: str) -> str:
    """The next kind of target, GTVp → CTVp, or else a name that is free at this time point."""
    taken = {s.name.casefold() for s in case.structures if s.time_point_id == source.time_point_id}
    next_target = re.sub("^[GCI]TV", lambda kind: _NEXT_TARGET[kind[0]], source.name)
    numbered = (f"{source.name}^{ending}{number or ''}" for number in range(len(taken) + 1))
    return next(name for name in (next_target, *numbered) if name.casefold() not in taken)


def derived_structure(case: Case, point: TimePoint, name: str) -> Structure:
    """An empty structure for a margin or a combination. It is no lesion, so it feeds no score."""
    if any(s.name.casefold() == name.casefold() for s in case.structures_at(point)):
        raise InputError(f"{point.name} already has a structure named {name}. Choose another name.")
    return joined_by_name(case, replace(new_structure(case, point, Role.OTHER), name=name))


def joined_by_name(case: Case, new: Structure) -> Structure:
    """A namesake at another time point, or an empty one at this, is the same lesion."""
    here = {s.lesion_id: s for s in case.structures if s.time_point_id == new.time_point_id}
    for twin in (s for s in case.structures if s.name.casefold() == new.name.casefold()):
        if is_free(there := here.get(twin.lesion_id)):
            return replace(_as_lesion(new, twin), id=there.id if there else new.id)
    return new


def joinable_lesions(case: Case, structure: Structure) -> list[Structure]:
    """One structure of each lesion that is drawn elsewhere and not assessed at this time point."""
    here = {s.lesion_id: s for s in case.structures if s.time_point_id == structure.time_point_id}
    drawn = {s.lesion_id: s for s in case.structures if not s.region.is_empty}
    return [s for key, s in drawn.items() if key != structure.lesion_id and is_free(here.get(key))]


def joined(case: Case, lesion_id: str, other: Structure) -> Case:
    """The lesion becomes the other one, at every time point where that is not assessed."""
    for point in case.timeline:
        own, there = case.lesion_at(lesion_id, point), case.lesion_at(other.lesion_id, point)
        if own and is_free(there):
            case = case.remove(*filter(None, [there])).put(_as_lesion(own, other))
    return case


def separated(case: Case, structure: Structure) -> Structure:
    """As a lesion of its own."""
    point = next(point for point in case.time_points if point.id == structure.time_point_id)
    return _as_lesion(structure, new_structure(case, point, structure.role))


def unconfirmed_lesions(case: Case, point: TimePoint) -> set[str]:
    """The IDs of those that no earlier PET shows, and that nobody has called new."""
    earlier = {p.id for p in case.timeline[: case.timeline.index(point)] if case.pet(p)}
    drawn = [s for s in case.structures if s.role.is_lesion and not s.region.is_empty]
    known = {s.lesion_id for s in drawn if s.time_point_id in earlier}
    here = {s.lesion_id for s in drawn if s.time_point_id == point.id and not s.confirmed_new}
    return here - known if known and case.pet(point) else set()


def is_free(structure: Structure | None) -> bool:
    """Whether a contour could take its place without undoing anything that the reader said."""
    return not structure or (structure.presence == Presence.NOT_ASSESSED and not structure.locked)


def _as_lesion(structure: Structure, model: Structure) -> Structure:
    return replace(
        structure,
        name=model.name,
        lesion_id=model.lesion_id,
        role=model.role,
        colour=model.colour,
        confirmed_new=False,
    )
