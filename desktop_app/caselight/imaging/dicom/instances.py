"""What one DICOM file is: slices of an image, contours, a slide, damaged, or of no use here."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from pydicom.uid import UID, MediaStorageDirectoryStorage, VLWholeSlideMicroscopyImageStorage

from caselight.imaging.dicom.elements import PIXEL_DATA, UNDEFINED_LENGTH, Header, Skim, skim
from caselight.imaging.dicom.pixels import DECODABLE_SYNTAXES
from caselight.imaging.series import Encoding, Patient
from caselight.imaging.sources import checksum, on_disk

IMAGE_MODALITIES = ("CT", "PT", "MR", "RTDOSE")
_SECONDARY_CAPTURE = "1.2.840.10008.5.1.4.1.1.7"
_PER_FRAME_GROUPS = 0x52009230
# What tells apart the volumes of a series that visits each position more than once.
_PHASE_KEYS = (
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
class Skipped:
    path: Path
    reason: str


@dataclass(frozen=True, slots=True)
class StructureFile:
    """An RTSTRUCT or a SEG. ``path`` may pass through a ZIP, so read it within ``on_disk()``."""

    path: Path
    modality: str
    patient: Patient
    frame_of_reference: str
    referenced_series_uids: tuple[str, ...]
    uid: str = ""

    def on_disk(self) -> AbstractContextManager[Path]:
        return on_disk(self.path)


@dataclass(frozen=True, slots=True)
class Damaged:
    """A file that may have been a slice. The UIDs are empty if the damage comes before them."""

    path: Path
    reason: str
    series_uid: str = ""
    uid: str = ""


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
    position_mm: tuple[float, ...]
    orientation: tuple[float, ...]
    layout: tuple[float, ...]
    slope: float
    intercept: float
    phase: tuple[bytes, ...]
    pet: PetFrame | None


@dataclass(frozen=True, slots=True)
class Image:
    header: Header
    frames: list[Frame]


def is_slide(head: bytes) -> bool:
    return VLWholeSlideMicroscopyImageStorage.encode() in head


def read_instance(path: Path, data: bytes) -> Image | StructureFile | Damaged | Skipped:
    file = skim(data)
    header = file.header
    modality = header.code("Modality")
    sop_class = UID(header.code("SOPClassUID") or header.code("MediaStorageSOPClassUID"))
    if sop_class == MediaStorageDirectoryStorage:
        return Skipped(path, "It is a DICOMDIR; the files that it lists are read directly.")
    if sop_class.startswith(_SECONDARY_CAPTURE) and not header.raw("ImagePositionPatient"):
        return Skipped(path, "It is a screenshot or a scanned document.")
    if "LOCALIZER" in header.code("ImageType"):
        return Skipped(path, "It is a scout view.")
    if modality in IMAGE_MODALITIES and (file.pixel_tag or _may_be_image(sop_class)):
        return _read_image(path, file, data)
    if file.is_cut_short or not modality:
        if not modality and _may_be_image(sop_class):
            return _damaged(path, header)
        return Skipped(path, "It is truncated or damaged.")
    if modality in ("RTSTRUCT", "SEG"):
        return _read_structure_file(path, header)
    kind = sop_class.name.removesuffix(" Storage") if sop_class.keyword else modality
    return Skipped(path, f"It is not a CT, PET or MR image, but {kind}.")


def patient_of(header: Header) -> Patient:
    born = header.moment("PatientBirthDate")
    sex = header.code("PatientSex").upper()[:1]
    return Patient(
        header.text("PatientID"),
        header.text("PatientName").rstrip("^="),
        sex if sex in ("M", "F", "O") else "",
        born.date() if born else None,
    )


def _may_be_image(sop_class: UID) -> bool:
    return not sop_class or "Image" in sop_class.name


def _damaged(path: Path, header: Header, reason: str = "It is truncated or damaged.") -> Damaged:
    uid = header.code("SOPInstanceUID") or header.code("MediaStorageSOPInstanceUID")
    return Damaged(path, reason, header.code("SeriesInstanceUID"), uid)


def _read_image(path: Path, file: Skim, data: bytes) -> Image | Damaged | Skipped:
    header = file.header
    if file.is_cut_short or not file.pixel_tag:
        return _damaged(path, header)
    if (header.number("SamplesPerPixel") or 1) != 1 or "PALETTE" in header.code(
        "PhotometricInterpretation"
    ):
        return Skipped(path, "It is a colour picture, not measured values.")
    if file.transfer_syntax not in DECODABLE_SYNTAXES:
        name = UID(file.transfer_syntax).name
        return _damaged(path, header, f"It is compressed as {name}, which Caselight cannot read.")
    bits = int(header.number("BitsAllocated") or 0)
    kind = "i" if header.number("PixelRepresentation") else "u"
    encoding = Encoding(
        str(file.transfer_syntax),
        bits,
        min(bits, int(header.number("BitsStored") or bits)),
        kind if file.pixel_tag == PIXEL_DATA else "f",
        int(header.number("NumberOfFrames") or 1),
    )
    pixels = (header.number("Rows") or 0) * (header.number("Columns") or 0) * encoding.frames
    is_short = file.pixel_length != UNDEFINED_LENGTH and file.pixel_length < pixels * bits / 8
    if bits not in (8, 16, 32, 64) or pixels <= 0 or is_short:
        return _damaged(path, header, "Its pixels do not match the size that its header states.")
    uid = header.code("SOPInstanceUID")
    source = ImageFile(path, len(data), checksum(data), file.pixel_start, encoding, uid)
    headers = list(_frame_headers(header, encoding.frames))
    frames = [_read_frame(source, index, each) for index, each in enumerate(headers)]
    if len(frames) != encoding.frames or not all(
        (len(frame.position_mm), len(frame.orientation), len(frame.layout)) == (3, 6, 4)
        for frame in frames
    ):
        return Skipped(path, "It does not state its position, orientation and pixel spacing.")
    return Image(headers[0], frames)


def _frame_headers(header: Header, count: int) -> Iterator[Header]:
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


def _read_frame(file: ImageFile, index: int, header: Header) -> Frame:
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
        position,
        orientation,
        header.numbers("Rows") + header.numbers("Columns") + header.numbers("PixelSpacing"),
        1.0 if slope is None else slope,
        intercept or 0.0,
        tuple(map(header.raw, _PHASE_KEYS)),
        _read_pet_frame(header) if is_pet else None,
    )


def _read_pet_frame(header: Header) -> PetFrame:
    day = "AcquisitionDate" if header.code("AcquisitionDate") else "SeriesDate"
    started = header.moment("FrameAcquisitionDateTime") or (
        header.moment(day, "AcquisitionTime")
        if header.code("AcquisitionTime")
        else header.moment("AcquisitionDateTime")
    )
    duration_ms = header.number("ActualFrameDuration") or header.number("FrameAcquisitionDuration")
    reference_ms = header.number("FrameReferenceTime")
    return PetFrame(
        started,
        duration_ms / 1000 if duration_ms else None,
        None if reference_ms is None else reference_ms / 1000,
        header.number(0x70531000) or None,
        header.number(0x70531009) or None,
    )


def _read_structure_file(path: Path, header: Header) -> StructureFile:
    frames = header.items("ReferencedFrameOfReferenceSequence")
    series = header.items("ReferencedSeriesSequence") + [
        each
        for frame in frames
        for study in frame.items("RTReferencedStudySequence")
        for each in study.items("RTReferencedSeriesSequence")
    ]
    frame_uids = [
        header.item("StructureSetROISequence").code("ReferencedFrameOfReferenceUID"),
        *(each.code("FrameOfReferenceUID") for each in (*frames, header)),
    ]
    return StructureFile(
        path,
        header.code("Modality"),
        patient_of(header),
        next(filter(None, frame_uids), ""),
        tuple(dict.fromkeys(filter(None, (each.code("SeriesInstanceUID") for each in series)))),
        header.code("SOPInstanceUID"),
    )
