"""Gathering the slices that share a series UID into the volumes that they make."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from pathlib import Path

import numpy as np

from caselight.imaging.dicom.elements import UNDATED, Header
from caselight.imaging.dicom.frames import Frame
from caselight.imaging.dicom.instances import Skipped, patient_of
from caselight.imaging.dicom.pet import is_attenuation_corrected, read_pet_header
from caselight.imaging.dicom.stacking import SAME_POSITION_MM, normal_of, stack_slices
from caselight.imaging.dicom.tracers import tracer_of
from caselight.imaging.series import (
    SYNTHETIC_MANUFACTURER,
    Plane,
    Series,
    SourceFile,
    SuvCorrections,
    corrected,
)
from caselight.imaging.sources import archive_of
from caselight.imaging.volume import Units
from caselight.runtime.errors import InputError


@dataclass
class Gathering:
    """The frames found so far, with the header of the first for what they share."""

    header: Header
    frames: list[Frame] = field(default_factory=list)

    @property
    def is_numbered_without_gaps(self) -> bool:
        numbers = {frame.number for frame in self.frames}
        return len(self.frames) > 2 and max(numbers) - min(numbers) == len(numbers) - 1


def assemble(gathering: Gathering) -> tuple[list[Series], list[Skipped]]:
    """One series for each volume, the largest first. Those after the first get #2, #3…"""
    volumes = [volume for stack in _by_layout(gathering.frames) for volume in _by_phase(stack)]
    is_lone = len(gathering.frames) == 1
    strays = [volume[0] for volume in volumes if len(volume) == 1 and not is_lone]
    volumes = [volume for volume in volumes if len(volume) > 1 or is_lone]
    found = [_series(gathering.header, frames) for frames in volumes]
    if len(found) > 1:
        found = [
            replace(
                series,
                uid=series.uid if number == 1 else f"{series.uid}#{number}",
                description=f"{series.description} ({number} of {len(found)})".strip(),
            )
            for number, series in enumerate(found, 1)
        ]
    reason = "It is a single view that does not stack with the rest of its series."
    skipped = [Skipped(path, reason) for path in dict.fromkeys(f.file.path for f in strays)]
    return [corrected(series, SuvCorrections()) for series in found], skipped


def unusable(series: Series, cause: str) -> Series:
    problem = f"{series.label} cannot be opened: {cause.rstrip('.')}."
    return replace(series, grid=None, problem=problem)


def _by_layout(frames: Sequence[Frame]) -> list[list[Frame]]:
    exact: dict[tuple[float, ...], list[Frame]] = defaultdict(list)
    for frame in frames:
        exact[frame.layout + frame.orientation].append(frame)
    # Slices of one stack may differ in the last digits that their headers print.
    layouts = np.array(list(exact))
    stacks: dict[int, list[Frame]] = defaultdict(list)
    for layout, alike in zip(layouts, exact.values(), strict=True):
        stacks[int((np.abs(layouts - layout).max(1) < 1e-3).argmax())] += alike
    return sorted(stacks.values(), key=len, reverse=True)


def _by_phase(frames: Sequence[Frame]) -> list[list[Frame]]:
    """Volumes in slice order: several where positions repeat, as with echoes or time frames."""
    depths = np.array([frame.position_mm for frame in frames]) @ normal_of(frames[0].orientation)
    order = np.argsort(depths, kind="stable")
    levels = np.cumsum(np.diff(depths[order], prepend=-np.inf) > SAME_POSITION_MM).tolist()
    ordered = [frames[index] for index in order]
    if levels[-1] == len(frames):
        return [ordered]
    for key in range(len(frames[0].phase)):
        labels = [frame.phase[key] for frame in ordered]
        counts = Counter(labels)
        is_distinct = len(set(zip(labels, levels, strict=True))) == len(frames)
        if is_distinct and min(counts.values()) > levels[-1] / 2:
            volumes = [[f for f in ordered if f.phase[key] == label] for label in counts]
            return sorted(volumes, key=lambda volume: min(map(_acquisition_order, volume)))
    visits: dict[int, list[Frame]] = defaultdict(list)
    for level, frame in zip(levels, ordered, strict=True):
        visits[level].append(frame)
    rounds: dict[int, list[Frame]] = defaultdict(list)
    for repeats in visits.values():
        for visit, frame in enumerate(sorted(repeats, key=_acquisition_order)):
            rounds[visit].append(frame)
    return list(rounds.values())


def _acquisition_order(frame: Frame) -> tuple[float, str, int]:
    return frame.number, frame.file.uid, frame.index


def _series(header: Header, frames: Sequence[Frame]) -> Series:
    sources = {id(frame.file): frame.file for frame in frames}
    encodings = tuple(dict.fromkeys(file.encoding for file in sources.values()))
    root = _root({os.path.dirname(file.path) for file in sources.values()})  # noqa: PTH120
    prefix = len(str(root).rstrip(os.sep)) + 1
    files = tuple(
        SourceFile(
            str(file.path)[prefix:].replace(os.sep, "/"),
            file.size,
            file.crc32,
            file.pixel_start,
            encodings.index(file.encoding),
        )
        for file in sources.values()
    )
    series = replace(_described(header, frames, root), files=files, encodings=encodings)
    # Some converters invent a frame of reference for each slice, which then means nothing.
    spaces = {frame.frame_of_reference for frame in frames}
    try:
        stack = stack_slices(
            np.array([frame.position_mm for frame in frames]),
            frames[0].orientation,
            frames[0].layout,
            abs(header.number("SliceThickness") or 1.0),
            spaces.pop() if len(spaces) == 1 else "",
        )
    except InputError as cause:
        return unusable(series, str(cause))
    numbers = {key: number for number, key in enumerate(sources)}
    planes = tuple(
        Plane(numbers[id(frame.file)], frame.index, position, slope, frame.intercept)
        for frame, position, slope in zip(
            frames, stack.positions, _slopes(series, frames), strict=True
        )
    )
    return replace(
        series, grid=stack.grid, planes=planes, empty_slices=stack.empty_slices, notes=stack.notes
    )


def _described(header: Header, frames: Sequence[Frame], root: Path) -> Series:
    maker = header.text("Manufacturer")
    series = Series(
        uid=header.code("SeriesInstanceUID") or frames[0].file.uid,
        root=root,
        modality=header.code("Modality"),
        description=header.text("SeriesDescription"),
        patient=patient_of(header),
        study_uid=header.code("StudyInstanceUID"),
        acquired=_acquired(header, frames),
        units=_units(header),
        scanner=f"{maker} {header.text('ManufacturerModelName')}".strip(),
        synthetic=maker == SYNTHETIC_MANUFACTURER,
        derived=header.code("ImageType").startswith("DERIVED"),
    )
    if series.modality != "PT":
        return series
    timing = [frame.pet for frame in frames if frame.pet]
    return replace(
        series,
        pet=read_pet_header(header, timing, any(frame.intercept for frame in frames)),
        tracer=tracer_of(header),
        attenuation_corrected=is_attenuation_corrected(header),
    )


def _slopes(series: Series, frames: Sequence[Frame]) -> list[float]:
    """Each slice's own slope, and its Philips factor relative to that of the first slice."""
    if series.pet is None or series.pet.units != "CNTS":
        return [frame.slope for frame in frames]
    name = "philips_suv_factor" if series.pet.philips_suv_factor else "philips_activity_factor"
    first = getattr(series.pet, name) or 1.0
    return [frame.slope * (getattr(frame.pet, name) or first) / first for frame in frames]


def _units(header: Header) -> str:
    if header.code("Modality") == "RTDOSE":
        return {"GY": "Gy"}.get(header.code("DoseUnits"), "relative dose")
    if header.code("Modality") != "CT":
        return Units.UNKNOWN.value
    # Converters write US, "unspecified", on ordinary CT. A map in other units says which.
    rescale_type = header.code("RescaleType")
    if rescale_type.upper() not in ("", "US") and not rescale_type.upper().startswith(
        ("HU", "HOU")
    ):
        return rescale_type
    coded = header.item("MeasurementUnitsCodeSequence").code("CodeValue")
    return coded if coded and "hnsf" not in coded and rescale_type == "US" else Units.HU.value


def _acquired(header: Header, frames: Sequence[Frame]) -> datetime | None:
    starts = [frame.pet.started for frame in frames if frame.pet and frame.pet.started]
    if starts and min(starts).date() != date.fromisoformat(UNDATED):
        return min(starts)
    stated = [
        header.moment(f"{level}Date", f"{level}Time") for level in ("Series", "Study", "Content")
    ]
    scanned = header.moment("AcquisitionDateTime") or header.moment(
        "AcquisitionDate", "AcquisitionTime"
    )
    # The series time is the same in every file, but a later reconstruction resets it.
    if scanned and not (stated[0] and stated[0].date() == scanned.date()):
        return scanned
    return next(filter(None, stated), None)


def _root(folders: set[str]) -> Path:
    common = Path(os.path.commonpath(list(folders)))
    return archive_of(common) or common
