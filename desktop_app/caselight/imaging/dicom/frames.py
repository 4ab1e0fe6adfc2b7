"""What each slice's header says of its place, its scale and its timing."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from caselight.imaging.dicom.elements import Header, nearest_day
from caselight.imaging.series import Encoding

_PER_FRAME_GROUPS = 0x52009230
_PHILIPS_SUV_FACTOR, _PHILIPS_ACTIVITY_FACTOR = 0x70531000, 0x70531009
# What tells apart the volumes of a series that visits each position more than once.
_PHASE_KEYS = (
    "FrameOfReferenceUID",
    "StackID",
    "TemporalPositionIndex",
    "TemporalPositionIdentifier",
    "EchoNumbers",
    "EffectiveEchoTime",
    "DiffusionBValue",
    "ImageType",
    "AcquisitionNumber",
    "TriggerTime",
    "FrameReferenceTime",
)


@dataclass(frozen=True, slots=True)
class PetFrame:
    started: datetime | None
    duration_s: float | None
    reference_s: float | None
    philips_suv_factor: float | None
    philips_activity_factor: float | None


@dataclass(frozen=True, slots=True)
class ImageFile:
    path: Path
    size: int
    crc32: int
    pixel_start: int
    encoding: Encoding
    uid: str


@dataclass(frozen=True, slots=True)
class Frame:
    """One slice as its header describes it. ``layout`` is rows, columns and their spacings."""

    file: ImageFile
    index: int
    number: float
    frame_of_reference: str
    position_mm: tuple[float, ...]
    orientation: tuple[float, ...]
    layout: tuple[float, ...]
    slope: float
    intercept: float
    phase: tuple[bytes, ...]
    pet: PetFrame | None


def frame_headers(header: Header, count: int) -> Iterator[Header]:
    """Each frame's header, flattened so that it reads like that of a single slice."""
    if per_frame := header.items(_PER_FRAME_GROUPS):
        shared = {tag: value for tag, value in header.values.items() if tag != _PER_FRAME_GROUPS}
        shared |= _flattened(header.item("SharedFunctionalGroupsSequence")).values
        for groups in per_frame[:count]:
            yield Header(shared | _flattened(groups).values, header.byte_order)
    elif header.raw("GridFrameOffsetVector"):
        yield from [header] * min(count, len(header.numbers("GridFrameOffsetVector")))
    else:
        yield header


def _flattened(groups: Header) -> Header:
    # A vendor's private group may repeat public tags with other values.
    public = (groups.item(tag) for tag in groups.values if not tag & 0x10000)
    return Header({tag: value for group in public for tag, value in group.values.items()})


def read_frame(file: ImageFile, index: int, header: Header) -> Frame:
    position = header.numbers("ImagePositionPatient")
    orientation = header.numbers("ImageOrientationPatient")
    offsets = header.numbers("GridFrameOffsetVector")
    if offsets and len(position) == 3 and len(orientation) == 6:
        a, b, c, d, e, f = orientation
        normal = (b * f - c * e, c * d - a * f, a * e - b * d)
        depth = offsets[index] - offsets[0]
        position = tuple(at + depth * step for at, step in zip(position, normal, strict=True))
    slope = header.number("DoseGridScaling") or header.number("RescaleSlope")
    intercept = header.number("RescaleIntercept")
    is_pet = header.code("Modality") == "PT"
    if is_pet and header.raw("RealWorldValueSlope"):
        slope = header.number("RealWorldValueSlope")
        intercept = header.number("RealWorldValueIntercept")
    return Frame(
        file,
        index,
        header.number("InstanceNumber") or 0,
        header.code("FrameOfReferenceUID"),
        position,
        orientation,
        header.numbers("Rows") + header.numbers("Columns") + header.numbers("PixelSpacing"),
        1.0 if slope is None else slope,
        intercept or 0.0,
        tuple(map(header.raw, _PHASE_KEYS)),
        _read_pet_frame(header) if is_pet else None,
    )


def _read_pet_frame(header: Header) -> PetFrame:
    started = (
        header.moment("FrameAcquisitionDateTime")
        or header.scan_moment("AcquisitionDate", "AcquisitionTime")
        or header.moment("AcquisitionDateTime")
    )
    if started and not header.code("AcquisitionDate") and header.code("AcquisitionTime"):
        # With no date of its own, a bed scanned after midnight would seem to be the first.
        started = nearest_day(started, header.scan_moment("SeriesDate", "SeriesTime") or started)
    duration_ms = header.number("ActualFrameDuration") or header.number("FrameAcquisitionDuration")
    reference_ms = header.number("FrameReferenceTime")
    return PetFrame(
        started,
        duration_ms / 1000 if duration_ms else None,
        None if reference_ms is None else reference_ms / 1000,
        header.number(_PHILIPS_SUV_FACTOR) or None,
        header.number(_PHILIPS_ACTIVITY_FACTOR) or None,
    )
