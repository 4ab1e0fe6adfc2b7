"""A stored registration's figures, set beside the TG-132 tolerances, and its export."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from caselight.cases.case import Case
from caselight.cases.records import Alignment, TimePoint
from caselight.contours.structure import Presence, Structure
from caselight.imaging.geometry import Grid
from caselight.imaging.volume import Volume
from caselight.registration.result import Registration
from caselight.review.aligning import (
    contouring_grid,
    first_grid,
    matching_series,
    registration_of,
    usable_grid,
    warped_region_task,
    warped_volume_task,
)
from caselight.review.images import volume_task
from caselight.review.results import Results, Task
from caselight.runtime.errors import MissingError
from caselight.runtime.files import atomic_path, free_path
from caselight.runtime.progress import Progress

if TYPE_CHECKING:
    from caselight.registration.checks import Check


def checks_task(
    case: Case, point: TimePoint, alignment: Alignment, lesion_id: str = ""
) -> "Task[list[Check]]":
    """Those of the transform, of the clicked landmarks, and of a structure drawn on both scans."""
    registration, landmarks = alignment.registration, case.landmarks_of(point)
    grids = [usable_grid(series) for series in matching_series(case, point)]
    pair = [case.lesion_at(lesion_id, each) for each in (case.timeline[0], point)]
    # A propagated contour matches by construction, so it proves nothing.
    drawn = [s for s in pair if s and s.presence == Presence.PRESENT and not s.propagated]

    def check(_: Progress) -> "list[Check]":
        from caselight.registration import checks

        tolerance_mm = checks.voxel_tolerance_mm(*grids)
        found = checks.transform_checks(registration, tolerance_mm)
        if landmarks:
            fixed, moving = [m.fixed_mm for m in landmarks], [m.moving_mm for m in landmarks]
            found += checks.landmark_checks(registration, fixed, moving, tolerance_mm)
        if len(drawn) == 2:
            overlap = checks.contour_checks(
                registration, drawn[0].region, drawn[1].region, tolerance_mm
            )
            for each in overlap:
                # A lesion really changes between scans, so its overlap passes no judgement.
                judged = (
                    replace(each, passed=None, tolerance="") if drawn[0].role.is_lesion else each
                )
                found.append(replace(judged, name=f"{drawn[0].name}: {each.name}"))
        return found

    reads = "checks", registration, registration.quality, grids, landmarks, drawn
    return Task("Checking the registration", reads, check)


def jacobian_task(registration: Registration, grid: Grid) -> Task[Volume]:
    def compute(_: Progress) -> Volume:
        from caselight.registration.checks import jacobian_map

        return jacobian_map(registration, grid.box)

    return Task("Mapping the Jacobian", ("jacobian", registration, grid), compute)


def export_warped(case: Case, point: TimePoint, results: Results, parent: Path) -> Path:
    """Write the transform, and the warped images and contours, to a new folder."""
    from caselight.contours.exchange import write_label_map
    from caselight.imaging.volume_files import write_volume
    from caselight.registration.checks import write_transform
    from caselight.registration.warping import as_stored

    first, registration = case.timeline[0], registration_of(case, point)
    if registration is None:
        raise MissingError(f"{point.name} is the first scan, to which the others are registered.")
    grid = contouring_grid(case, first)
    structures: list[Structure] = [
        replace(s, region=results.get(warped_region_task(s.region, registration, grid)))
        for s in case.structures_at(point)
        if s.presence == Presence.PRESENT
    ]
    target = free_path(parent, f"{point.name} on {first.name}")
    with atomic_path(target) as folder:
        folder.mkdir()
        write_transform(registration, folder / "transform.h5")
        for name, pick in (("anatomy", case.anatomy), ("pet", case.pet)):
            if series := pick(point):
                like = first_grid(case, point, series)
                volume = results.get(warped_volume_task(series, registration, like))
                volume = as_stored(volume, results.get(volume_task(series)))
                write_volume(volume, folder / f"warped-{name}.nii.gz")
        if structures:
            write_label_map(folder / "warped-contours.seg.nrrd", structures, grid)
    return target
