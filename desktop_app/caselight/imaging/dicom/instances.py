"""What one DICOM file is: slices of an image, contours, a slide, damaged, or of no use here."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path

from pydicom import config
from pydicom.uid import UID, MediaStorageDirectoryStorage, VLWholeSlideMicroscopyImageStorage

from caselight.imaging.dicom.elements import (
    PIXEL_DATA,
    UNDEFINED_LENGTH,
    Header,
    Skim,
    skim,
)
from caselight.imaging.dicom.frames import Frame, ImageFile, frame_headers, read_frame
from caselight.imaging.dicom.pixels import DECODABLE_SYNTAXES
from caselight.imaging.series import Encoding, Patient
from caselight.imaging.sources import checksum, on_disk

TRUNCATED = "It is truncated or damaged."
IMAGE_MODALITIES = ("CT", "PT", "MR", "RTDOSE")
_SECONDARY_CAPTURE = "1.2.840.10008.5.1.4.1.1.7"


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
    """A file that may have been a slice. ``header`` holds what comes before the damage."""

    path: Path
    reason: str
    header: Header = field(default_factory=lambda: Header({}))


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
    sop_class = _uid(header.code("SOPClassUID") or header.code("MediaStorageSOPClassUID"))
    if sop_class == MediaStorageDirectoryStorage:
        return Skipped(path, "It is a DICOMDIR; the files that it lists are read directly.")
    if sop_class.startswith(_SECONDARY_CAPTURE) and not header.raw("ImagePositionPatient"):
        return Skipped(path, "It is a screenshot or a scanned document.")
    if "LOCALIZER" in header.code("ImageType"):
        return Skipped(path, "It is a scout view.")
    if "MOSAIC" in header.code("ImageType"):
        return Skipped(path, "It is an MR mosaic, with many slices tiled in one picture.")
    if modality in IMAGE_MODALITIES and (file.pixel_tag or _may_be_image(sop_class)):
        return _read_image(path, file, data)
    if file.is_cut_short or not modality:
        if not modality and _may_be_image(sop_class):
            return Damaged(path, TRUNCATED, header)
        return Skipped(path, TRUNCATED)
    if modality in ("RTSTRUCT", "SEG"):
        return _read_structure_file(path, header)
    kind = sop_class.name.removesuffix(" Storage") if sop_class.keyword else modality
    return Skipped(path, f"It is not a CT, PET or MR image, but {kind}.")


def patient_of(header: Header) -> Patient:
    born = header.moment("PatientBirthDate")
    sex = header.code("PatientSex").upper()[:1]
    return Patient(
        header.text("PatientID"),
        header.person("PatientName"),
        sex if sex in ("M", "F", "O") else "",
        born.date() if born else None,
    )


def _uid(text: str) -> UID:
    return UID(text, validation_mode=config.IGNORE)


def _may_be_image(sop_class: UID) -> bool:
    return not sop_class or "Image" in sop_class.name


def _read_image(path: Path, file: Skim, data: bytes) -> Image | Damaged | Skipped:
    header = file.header
    if file.is_cut_short or not file.pixel_tag:
        return Damaged(path, TRUNCATED, header)
    if (header.number("SamplesPerPixel") or 1) != 1 or "PALETTE" in header.code(
        "PhotometricInterpretation"
    ):
        return Skipped(path, "It is a colour picture, not measured values.")
    if file.transfer_syntax not in DECODABLE_SYNTAXES:
        name = _uid(file.transfer_syntax).name
        return Damaged(path, f"It is compressed as {name}, which Caselight cannot read.", header)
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
        return Damaged(path, "Its pixels do not match the size that its header states.", header)
    uid = header.code("SOPInstanceUID")
    source = ImageFile(path, len(data), checksum(data), file.pixel_start, encoding, uid)
    headers = list(frame_headers(header, encoding.frames))
    frames = [read_frame(source, index, each) for index, each in enumerate(headers)]
    if len(frames) != encoding.frames or not all(
        (len(frame.position_mm), len(frame.orientation), len(frame.layout)) == (3, 6, 4)
        for frame in frames
    ):
        return Skipped(path, "It does not state its position, orientation and pixel spacing.")
    return Image(headers[0], frames)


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
