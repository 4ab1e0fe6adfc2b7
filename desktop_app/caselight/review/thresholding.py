"""Growing lesions on a case's PET. They grow on the PET's own voxels, whatever it is fused with."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from caselight.cases.case import Case
from caselight.cases.records import TimePoint
from caselight.contours.edits import intersect, union
from caselight.contours.region import Region
from caselight.contours.structure import Role, Structure
from caselight.imaging.geometry import Box, Vector
from caselight.imaging.volume import Volume
from caselight.review.aligning import (
    carried,
    contouring_grid,
    linked_point,
    registration_of,
    usable_grid,
)
from caselight.review.following import unassessed_lesions
from caselight.review.fusing import FusedPet, fused_pet
from caselight.review.images import volume_task
from caselight.review.responding import suv_series
from caselight.review.results import Task
from caselight.review.structuring import (
    lesion_here,
    new_structure,
    redrawn,
    refined,
    reshaped,
)
from caselight.runtime.errors import InputError, MissingError
from caselight.runtime.progress import Progress
from caselight.uptake.threshold import Threshold, find_lesions, grow_lesion

Limit = Box | Region | None
MOST_CANDIDATES = 300


@dataclass(frozen=True, slots=True)
class Candidate:
    """A hot spot, and the name of the structure that already covers part of it, if any."""

    region: Region
    drawn_as: str = ""


def lesion_task(
    case: Case, point: TimePoint, seed_mm: Vector, threshold: Threshold, inside: Limit = None
) -> Task[Region]:
    """The seed, the limit and the result are in the frame of ``point``."""
    pet = _pet_of(case, point)
    grid = usable_grid(pet.series)
    if (voxel := grid.voxel_at(pet.passage(np.array(seed_mm)) if pet.passage else seed_mm)) is None:
        raise InputError("That point lies outside the PET.")

    def grow(_: Progress, volume: Volume, limit: Limit) -> Region:
        lesion = grow_lesion(volume, grid.to_patient(voxel), threshold, limit)
        return carried(case, lesion, pet.time_point, point) if pet.passage else lesion

    reads = "lesion", voxel, threshold, pet.passage, contouring_grid(case, point)
    needs = volume_task(pet.series), _limit_task(case, point, pet, inside)
    return Task("Growing the lesion", reads, grow, needs, interactive=True)


def with_lesion_grown(structure: Structure, lesion: Region, only_add: bool = False) -> Structure:
    """The lesion takes the place of the parts that it touches. The other parts stay."""
    from caselight.contours.cleanup import parts

    if lesion.is_empty:
        raise InputError("Nothing there reaches the threshold.")
    own = structure.region
    kept = [part for part in parts(own) if only_add or intersect(part, lesion).is_empty]
    if not kept:
        return redrawn(structure, lesion)
    coarse, fine = sorted((union(*kept), lesion), key=lambda region: -region.grid.voxel_ml)
    if coarse.grid != fine.grid:
        coarse = refined(coarse, fine.grid)
    return reshaped(structure, union(coarse, fine))


def candidates_task(
    case: Case, point: TimePoint, suv: float, min_volume_ml: float, inside: Limit = None
) -> Task[tuple[Candidate, ...]]:
    """Everything at or above an SUV, hottest first. Bladder and brain are among them."""
    pet = _pet_of(case, point)
    drawn = [(s.name, s.region) for s in case.structures_at(point) if s.role.is_lesion]

    def find(progress: Progress, volume: Volume, limit: Limit) -> tuple[Candidate, ...]:
        found = find_lesions(volume, suv, min_volume_ml, limit, progress)
        if len(found) > MOST_CANDIDATES:
            raise InputError(f"{len(found)} spots: raise the SUV or the volume.")
        candidates = []
        for lesion in found:
            progress.check()
            region = carried(case, lesion, pet.time_point, point) if pet.passage else lesion
            covering = (name for name, other in drawn if _overlap(other, region))
            candidates += [] if region.is_empty else [Candidate(region, next(covering, ""))]
        return tuple(candidates)

    reads = "candidates", suv, min_volume_ml, drawn, pet.passage, contouring_grid(case, point)
    needs = volume_task(pet.series), _limit_task(case, point, pet, inside)
    return Task("Finding lesions", reads, find, needs)


def with_lesions_found(case: Case, point: TimePoint, regions: Sequence[Region], role: Role) -> Case:
    """A structure for each. One that holds an earlier lesion's registered centre is that lesion."""
    expected = _expected_places(case, point)
    for region in regions:
        held = [key for key, place in expected.items() if region.holds(place)]
        known = lesion_here(case, point, held[0]) if len(held) == 1 else None
        if known and not known.locked:
            del expected[known.lesion_id]
        else:
            known = new_structure(case, point, role)
        case = case.put(replace(known, region=region))
    return case


def _expected_places(case: Case, point: TimePoint) -> dict[str, Vector]:
    places = {}
    for lesion in unassessed_lesions(case, point):
        source = case.time_point(lesion.time_point_id)
        if source and not lesion.region.is_empty:
            with suppress(MissingError):
                registration_of(case, source), registration_of(case, point)
                centre_mm = lesion.region.centroid_mm
                places[lesion.lesion_id] = linked_point(case, centre_mm, source, point)
    return places


def _pet_of(case: Case, point: TimePoint) -> FusedPet:
    if (pet := fused_pet(case, point)) is None:
        raise InputError(
            f"{point.name} has no PET. To fuse another scan's, right-click it in the Case panel."
        )
    suv_series(case, pet.time_point)
    return pet


def _limit_task(case: Case, point: TimePoint, pet: FusedPet, inside: Limit) -> Task[Limit]:
    """The limit in the PET's frame."""

    def move(_: Progress) -> Limit:
        if inside is None or pet.passage is None:
            return inside
        if isinstance(inside, Box):
            return Box.around(pet.passage(inside.corners_mm))
        return carried(case, inside, point, pet.time_point)

    return Task("Growing the lesion", ("limit", inside, pet.passage), move, interactive=True)


def _overlap(first: Region, second: Region) -> bool:
    if first.is_empty or second.is_empty:
        return False
    one, other = first.mask_grid.box, second.mask_grid.box
    apart = np.greater(one.low_mm, other.high_mm) | np.greater(other.low_mm, one.high_mm)
    return not apart.any() and not intersect(first, second).is_empty
