"""Volume, uptake and radiomics of a case's structures, natively or in the first scan's frame."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Literal

import numpy as np

from caselight.cases.case import Case
from caselight.cases.records import TimePoint
from caselight.contours.region import Region
from caselight.contours.structure import Presence, Structure
from caselight.imaging.series import Series
from caselight.imaging.volume import Units, Volume
from caselight.models.sources import Measured, MeasuredChange, Phase
from caselight.radiomics.definitions import Family
from caselight.radiomics.features import Features
from caselight.radiomics.settings import RadiomicsSettings, settings_for
from caselight.registration.result import Registration
from caselight.review.aligning import (
    contouring_grid,
    first_grid,
    is_small,
    registration_of,
    warped_region_task,
    warped_volume_task,
)
from caselight.review.images import volume_task
from caselight.review.results import Results, Task
from caselight.runtime.errors import MissingError
from caselight.runtime.progress import Progress

Image = Literal["ct", "pet"]
QUICK_VOXELS = 400_000
"""Radiomics of a larger region would hold up the interactive worker."""


def quantities_task(
    case: Case, structure: Structure, in_first_frame: bool = False
) -> Task[dict[str, float]]:
    """Those of ``uptake.measurements.QUANTITIES`` that the time point's images allow."""
    point = _time_point_of(case, structure)
    candidates = (case.anatomy(point), Units.HU), (case.pet(point), Units.SUV)
    images = [series for series, units in candidates if series and series.units == units]

    is_quick = is_small(structure.region)

    def measure(progress: Progress, region: Region, *volumes: Volume) -> dict[str, float]:
        from caselight.uptake.measurements import quantities_of

        by_units = {volume.units: volume for volume in volumes}
        return quantities_of(region, by_units.get(Units.HU), by_units.get(Units.SUV), progress)

    def measure_native(progress: Progress, *volumes: Volume) -> dict[str, float]:
        return measure(progress, structure.region, *volumes)

    if not in_first_frame:
        # One job rather than two, since the numbers follow every stroke.
        reads, needs = ("quantities", structure.region), tuple(map(volume_task, images))
        return Task("Measuring", reads, measure_native, needs, is_quick)
    warped = _region_task(case, structure, in_first_frame)
    needs = tuple(_warped_image_task(case, point, series, warped) for series in images)
    return Task("Measuring", ("quantities",), measure, (warped, *needs), is_quick)


def features_task(
    case: Case,
    structure: Structure,
    image: Image,
    settings: RadiomicsSettings,
    in_first_frame: bool = False,
) -> Task[Features]:
    def compute(progress: Progress, region: Region, volume: Volume) -> Features:
        from caselight.radiomics.extraction import extract

        return extract(volume, region, settings, progress)

    needs = _region_and_image(case, structure, image, settings, in_first_frame)
    is_quick = len(settings.families) == 1 and structure.region.voxel_count < QUICK_VOXELS
    return Task("Computing radiomics", ("features", settings), compute, needs, is_quick)


def noise_task(
    case: Case,
    structure: Structure,
    image: Image,
    settings: RadiomicsSettings,
    in_first_frame: bool = False,
) -> Task[Mapping[str, float]]:
    """How far each feature moves when the contour is shifted, grown or shrunk slightly."""

    def compute(progress: Progress, region: Region, volume: Volume) -> Mapping[str, float]:
        from caselight.radiomics.noise import contour_noise

        return contour_noise(volume, region, settings, progress)

    needs = _region_and_image(case, structure, image, settings, in_first_frame)
    return Task("Estimating contouring noise", ("noise", settings), compute, needs)


def series_of(case: Case, point: TimePoint, image: Image) -> Series:
    series = case.anatomy(point) if image == "ct" else case.pet(point)
    if series is None:
        raise MissingError(f"{point.name} has no {image.upper()}.")
    return series


def time_point_for(case: Case, phase: Phase) -> TimePoint:
    """The time point named after a phase. A case's only scan is Pre, unless named otherwise."""
    named = [point for point in case.timeline if point.phase == phase]
    if not named and phase == Phase.PRE and len(case.timeline) == 1:
        named = [point for point in case.timeline if point.phase is None]
    if len(named) > 1:
        raise MissingError(f"{len(named)} time points are named {phase}. Keep the name on one.")
    if not named:
        raise MissingError(f"Name a time point {phase}." if case.timeline else "Add a PET/CT.")
    return named[0]


def structure_for(case: Case, source: Measured) -> Structure:
    """The one drawn structure that has the source's role at its phase."""
    point = time_point_for(case, source.phase)
    with_role = [found for found in case.structures_at(point) if found.role == source.role]
    drawn = [found for found in with_role if found.presence == Presence.PRESENT]
    if len(drawn) > 1:
        names = ", ".join(found.name for found in drawn)
        raise MissingError(f"{names} are each the {source.role} at {point.name}. Keep one.")
    if not drawn and any(found.presence == Presence.RESOLVED for found in with_role):
        raise MissingError(f"The {source.role} has resolved at {point.name}: nothing to measure.")
    if not drawn:
        raise MissingError(f"Contour the {source.role} at {point.name}.")
    if source.drawn_independently and drawn[0].propagated:
        raise MissingError(
            f"{drawn[0].name} at {point.name} was carried over from another scan, so it only "
            "copies that shape. Clear it and draw it on this scan."
        )
    return drawn[0]


def measured_value(case: Case, results: Results, source: Measured) -> float:
    structure = structure_for(case, source)
    point = _time_point_of(case, structure)
    if source.in_first_frame and time_point_for(case, Phase.PRE) != case.timeline[0]:
        raise MissingError("Pre is not the earliest scan of this case.")
    if source.preset:
        settings = settings_for(source.quantity, source.preset)
        task = features_task(case, structure, source.image, settings, source.in_first_frame)
        features = results.get(task)
        value, reason = features.values[source.quantity], features.reasons.get(source.quantity)
    else:
        series = series_of(case, point, source.image)
        quantities = results.get(quantities_task(case, structure, source.in_first_frame))
        value = quantities.get(source.quantity, float("nan"))
        reason = None if source.quantity in quantities else f"{series.label} is in {series.units}"
    if value != value:
        raise MissingError(
            f"{source.quantity} of {structure.name} at {point.name} is undefined: "
            f"{(reason or 'it lies outside the image').rstrip('.')}."
        )
    return value


def measured_change(case: Case, results: Results, source: MeasuredChange) -> float:
    ends = replace(source, phase=source.since), source
    before, after = (measured_value(case, results, end) for end in ends)
    first, last = (series_of(case, time_point_for(case, end.phase), source.image) for end in ends)
    if (first.units, first.tracer) != (last.units, last.tracer):
        raise MissingError(f"{first.label} and {last.label} differ in tracer or units.")
    if source.in_percent and before <= 0:
        raise MissingError(f"{source.quantity} is {before:g} at {source.since}: it has no ratio.")
    return 100 * (after / before - 1) if source.in_percent else after - before


def _time_point_of(case: Case, structure: Structure) -> TimePoint:
    return next(point for point in case.time_points if point.id == structure.time_point_id)


def _region_and_image(
    case: Case,
    structure: Structure,
    image: Image,
    settings: RadiomicsSettings,
    in_first_frame: bool,
) -> tuple[Task[Region], Task[Volume]]:
    point = _time_point_of(case, structure)
    region, series = _region_task(case, structure, in_first_frame), series_of(case, point, image)
    if not in_first_frame:
        return region, volume_task(series)
    if tuple(settings.families) == (Family.ITK_SHAPE,):
        # Shape reads the image's grid alone, so it waits for no voxels.
        grid = first_grid(case, point, series)
        blank = Volume(np.broadcast_to(np.int16(0), grid.shape), grid, series.units)
        return region, Task("Measuring", ("blank", grid), lambda _: blank, interactive=True)
    reads_all = settings.filters or Family.IMAGE_DIAGNOSTICS in settings.families
    return region, _warped_image_task(case, point, series, None if reads_all else region)


def _region_task(case: Case, structure: Structure, in_first_frame: bool) -> Task[Region]:
    region, point = structure.region, _time_point_of(case, structure)
    if in_first_frame:
        # The first scan's own contour takes the same route, or one drawn on the coarse PET would
        # keep its corners while the warped ones lose theirs, and that would read as a change.
        registration = registration_of(case, point) or Registration()
        return warped_region_task(region, registration, contouring_grid(case, case.timeline[0]))
    return Task("Measuring", ("region", region), lambda _: region, interactive=True)


def _warped_image_task(
    case: Case, point: TimePoint, series: Series, near: Task[Region] | None
) -> Task[Volume]:
    """In the first scan's frame: all of it, or only what lies near a region."""
    if (registration := registration_of(case, point)) is None:
        return volume_task(series)
    grid = first_grid(case, point, series)
    if near is None:
        return warped_volume_task(series, registration, grid)

    def warp(_: Progress, volume: Volume, region: Region) -> Volume:
        from caselight.registration.warping import volume_near

        return volume_near(volume, registration, grid, region)

    reads, needs = ("warped near", registration, grid), (volume_task(series), near)
    return Task(f"Warping {series.label}", reads, warp, needs, is_passing=True)
