"""Response between two of a case's PETs, and the liver sphere that PERCIST needs."""

from dataclasses import replace

from caselight.cases.case import Case
from caselight.cases.records import TimePoint
from caselight.contours.structure import Role, Structure
from caselight.imaging.geometry import Vector
from caselight.imaging.series import Series
from caselight.imaging.volume import Units, Volume
from caselight.review.aligning import usable_grid
from caselight.review.images import volume_task
from caselight.review.results import Results, Task
from caselight.review.structuring import new_structure, redrawn, structure_to_draw
from caselight.runtime.errors import InputError, MissingError
from caselight.runtime.progress import Progress
from caselight.uptake.comparison import Response
from caselight.uptake.liver import LIVER_SPHERE_NAME, is_liver_sphere, liver_sphere
from caselight.uptake.response import assess
from caselight.uptake.scan import Scan, measure_scan


def pet_time_points(case: Case) -> list[TimePoint]:
    return [point for point in case.timeline if case.pet(point)]


def suv_series(case: Case, point: TimePoint) -> Series:
    pet = case.pet(point)
    if pet is None:
        raise MissingError(f"{point.name} has no PET.")
    if pet.units != Units.SUV:
        raise MissingError(f"{pet.label} is not in SUV. {pet.no_suv_reason}".strip())
    return pet


def scan_task(case: Case, point: TimePoint) -> Task[Scan]:
    series, structures = suv_series(case, point), case.structures_at(point)

    def measure(progress: Progress, pet: Volume) -> Scan:
        return measure_scan(series, pet, structures, progress)

    read = [replace(s, visible=True, locked=False, colour=(0, 0, 0)) for s in structures]
    return Task("Measuring", ("scan", series.tracer, read), measure, (volume_task(series),))


def responses(
    case: Case,
    results: Results,
    baseline: TimePoint,
    follow_up: TimePoint,
    after_one_cycle: bool = False,
) -> list[Response]:
    """By each set of criteria that suits the tracer."""
    scans = pet_time_points(case)
    between = scans[scans.index(baseline) + 1 : scans.index(follow_up)]
    usable = [p for p in between if (pet := case.pet(p)) and pet.units == Units.SUV]

    def judge(_: Progress, first: Scan, last: Scan, *others: Scan) -> list[Response]:
        return [found for found in assess(first, last, others, after_one_cycle) if found.applies]

    needs = tuple(scan_task(case, point) for point in (baseline, follow_up, *usable))
    return results.get(Task("Measuring", ("response", after_one_cycle), judge, needs, True))


def without_liver_sphere(case: Case, *points: TimePoint) -> list[TimePoint]:
    return [point for point in points if not any(map(is_liver_sphere, case.structures_at(point)))]


def placed_liver_sphere(case: Case, point: TimePoint, centre_mm: Vector) -> Structure:
    """The time point's sphere, moved here or newly made. It is one structure across the scans."""
    grid = usable_grid(suv_series(case, point))
    if grid.voxel_at(centre_mm) is None:
        raise InputError("That point lies outside the PET. Click the right lobe of the liver.")
    spheres = [s for s in case.structures if is_liver_sphere(s)]
    spheres.sort(key=lambda sphere: sphere.time_point_id == point.id)
    structure = (
        structure_to_draw(case, point, spheres[-1].lesion_id)
        if spheres
        else replace(new_structure(case, point, Role.REFERENCE), name=LIVER_SPHERE_NAME)
    )
    return redrawn(structure, liver_sphere(grid, centre_mm))
