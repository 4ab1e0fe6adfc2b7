"""Registering later time points to the first, and carrying things between them."""

from dataclasses import replace

import numpy as np

from caselight.cases.case import Case
from caselight.cases.records import Alignment, TimePoint
from caselight.contours.region import Region
from caselight.contours.structure import Role, Structure
from caselight.imaging.geometry import Box, Grid, Vector, as_vector
from caselight.imaging.series import Series
from caselight.imaging.volume import Volume
from caselight.registration.result import Registration, RegistrationSettings, default_box
from caselight.review.images import volume_task
from caselight.review.results import Task
from caselight.runtime.errors import InputError, MissingError
from caselight.runtime.identity import new_id
from caselight.runtime.progress import Progress


def matching_series(case: Case, point: TimePoint) -> tuple[Series, Series]:
    """The fixed and the moving series: anatomy where both time points have it, otherwise PET."""
    first = case.timeline[0]
    for pick in (case.anatomy, case.pet):
        if (fixed := pick(first)) and (moving := pick(point)):
            return fixed, moving
    return case.contouring_series(first), case.contouring_series(point)


def box_around_tumour(case: Case) -> Box | None:
    """The cuboid around the first time point's primary tumour, if that is drawn."""
    structures = case.structures_at(case.timeline[0])
    regions = [s.region for s in structures if s.role == Role.PRIMARY and not s.region.is_empty]
    return default_box(regions) if regions else None


def alignment_task(
    case: Case, point: TimePoint, settings: RegistrationSettings | None = None
) -> Task[Alignment]:
    """With no settings, rigid then B-spline around the tumour."""
    first, (fixed, moving) = case.timeline[0], matching_series(case, point)

    def align(progress: Progress, *volumes: Volume) -> Alignment:
        from caselight.registration.register import register

        chosen = settings or RegistrationSettings(box_around_tumour(case))
        registration = register(volumes[0], volumes[1], chosen, progress)
        return Alignment(point.id, first.id, (fixed.uid, moving.uid), registration)

    reads = "alignment", first.id, point.id, settings or case.structures_at(first)
    return Task(
        f"Registering {point.name}", reads, align, (volume_task(fixed), volume_task(moving))
    )


def registration_of(case: Case, point: TimePoint) -> Registration | None:
    """None for the first time point. A failed or rejected registration feeds nothing."""
    first, alignment = case.timeline[0], case.alignment(point)
    if point.id == first.id:
        return None
    if alignment is None:
        raise MissingError(f"Register {point.name} to {first.name}.")
    if not alignment.is_usable:
        state = "failed" if alignment.registration.failed else "was rejected"
        raise MissingError(f"The registration of {point.name} {state}. Register it again.")
    return alignment.registration


def linked_point(case: Case, point_mm: Vector, source: TimePoint, target: TimePoint) -> Vector:
    """The same place at another time point; without a registration, as far from the centre."""
    if source.id == target.id:
        return point_mm
    try:
        inward, outward = registration_of(case, source), registration_of(case, target)
    except MissingError:
        start, end = (contouring_grid(case, point).centre_mm for point in (source, target))
        return as_vector(np.subtract(point_mm, start) + end)
    in_first = inward.to_fixed(point_mm) if inward else point_mm
    return as_vector(outward.to_moving(in_first) if outward else in_first)


def contouring_grid(case: Case, point: TimePoint) -> Grid:
    return usable_grid(case.contouring_series(point))


def usable_grid(series: Series) -> Grid:
    if series.grid is None:
        raise InputError(f"{series.label} has no usable geometry.")
    return series.grid


def first_grid(case: Case, point: TimePoint, series: Series) -> Grid:
    """Warped, an image takes the grid of the first time point's image of its own kind."""
    first = case.timeline[0]
    like = case.pet(first) if series.uid == point.pet_uid else case.anatomy(first)
    return usable_grid(like or case.contouring_series(first))


def is_small(region: Region) -> bool:
    """Work on a larger one, such as the body, would hold up the interactive worker."""
    return region.mask.size < 4_000_000


def warped_region_task(region: Region, registration: Registration, grid: Grid) -> Task[Region]:
    """A later time point's region on a grid of the first."""

    def warp(_: Progress) -> Region:
        from caselight.registration.warping import region_to_fixed

        return region_to_fixed(region, registration, grid)

    reads = "warped region", region, registration, grid
    return Task("Warping a contour", reads, warp, interactive=is_small(region))


def warped_volume_task(series: Series, registration: Registration, grid: Grid) -> Task[Volume]:
    """A later time point's image on a grid of the first."""

    def warp(_: Progress, volume: Volume) -> Volume:
        from caselight.registration.warping import volume_to_fixed

        return volume_to_fixed(volume, registration, grid)

    reads = "warped volume", registration, grid
    return Task(f"Warping {series.label}", reads, warp, (volume_task(series),))


def carried(case: Case, region: Region, source: TimePoint | None, target: TimePoint) -> Region:
    """A region of one time point on another's contouring grid, by way of the first."""
    from caselight.registration.warping import region_to_fixed, region_to_moving

    if source and (inward := registration_of(case, source)):
        region = region_to_fixed(region, inward, contouring_grid(case, case.timeline[0]))
    if outward := registration_of(case, target):
        region = region_to_moving(region, outward, contouring_grid(case, target))
    return region


def propagated(case: Case, structure: Structure, target: TimePoint) -> Structure:
    """A copy of a structure at another time point, marked as such until it is redrawn."""
    region = carried(case, structure.region, case.time_point(structure.time_point_id), target)
    there = case.lesion_at(structure.lesion_id, target)
    return replace(
        structure,
        id=there.id if there else new_id(),
        region=region,
        time_point_id=target.id,
        propagated=True,
        approved=False,
        locked=False,
    )
