"""What an exported RTSTRUCT and SEG share: the patient, the study and the images referred to."""

import re
import warnings
from collections.abc import Sequence
from datetime import datetime
from importlib.metadata import version
from pathlib import Path

from pydicom import Dataset, FileMetaDataset, dcmwrite
from pydicom.datadict import dictionary_VR
from pydicom.uid import UID, generate_uid
from pydicom.valuerep import DA, TM

from caselight.imaging.geometry import Grid
from caselight.runtime.errors import InputError
from caselight.runtime.files import atomic_path

_COPIED_OR_EMPTY = (
    *("PatientName", "PatientID", "PatientBirthDate", "PatientSex", "StudyDate", "StudyTime"),
    *("ReferringPhysicianName", "StudyID", "AccessionNumber", "PositionReferenceIndicator"),
)
_COPIED_IF_PRESENT = ("IssuerOfPatientID", "StudyDescription")


def item(**attributes: object) -> Dataset:
    dataset = Dataset()
    for keyword, value in attributes.items():
        setattr(dataset, keyword, value)
    return dataset


def long_string(text: str, max_bytes: int = 64) -> str:
    """Text as DICOM's LO holds it: one short line, where a backslash would split it."""
    printable = "".join(char if char.isprintable() else " " for char in text).replace("\\", "/")
    return printable.encode()[:max_bytes].decode(errors="ignore").strip()


def new_instance(headers: Sequence[Dataset], grid: Grid, sop_class: UID, modality: str) -> Dataset:
    """A new series in the image's study. Only listed attributes are copied, never whole modules."""
    if not headers:
        raise InputError(f"{modality} refers to a DICOM series. Give one, or write a label map.")
    source, now = headers[0], datetime.now()
    dataset = item(
        SpecificCharacterSet="ISO_IR 192",
        SOPClassUID=sop_class,
        SOPInstanceUID=generate_uid(None),
        InstanceCreationDate=f"{now:%Y%m%d}",
        InstanceCreationTime=f"{now:%H%M%S}",
        InstanceNumber=1,
        StudyInstanceUID=source.get("StudyInstanceUID") or _stand_in_uid(source, "study"),
        SeriesInstanceUID=generate_uid(None),
        SeriesNumber=900,
        SeriesDescription="Caselight structures",
        Modality=modality,
        FrameOfReferenceUID=grid.frame_of_reference or _stand_in_uid(source, "frame"),
        Manufacturer="Caselight",
        ManufacturerModelName="Caselight",
        DeviceSerialNumber="0",
        SoftwareVersions=version("caselight"),
    )
    for keyword in (*_COPIED_OR_EMPTY, *filter(source.get, _COPIED_IF_PRESENT)):
        # As text, so that a name is encoded anew in this file's character set.
        with warnings.catch_warnings(action="ignore"):  # Of what is about to be repaired.
            text = str(source.get(keyword) or "")
        setattr(dataset, keyword, _repaired(dictionary_VR(keyword), text))
    if dataset.PatientSex not in ("M", "F", "O"):
        dataset.PatientSex = ""
    return dataset


def _stand_in_uid(source: Dataset, kind: str) -> UID:
    """For a required UID that an anonymiser removed. Every export of the series gets the same."""
    return generate_uid(entropy_srcs=[kind, str(source.SeriesInstanceUID)])


def _repaired(representation: str, text: str) -> str:
    """Anonymisers leave IDs too long and dates like 00000000, which would fail validation."""
    if representation in ("SH", "LO"):
        return long_string(text, 16 if representation == "SH" else 64)
    if representation in ("DA", "TM"):
        text = text.replace(":", "") if representation == "TM" else re.sub(r"\D", "", text)
        try:
            (DA if representation == "DA" else TM)(text)
        except ValueError:
            return ""
    return text


def image_reference(header: Dataset) -> Dataset:
    return item(
        ReferencedSOPClassUID=header.SOPClassUID, ReferencedSOPInstanceUID=header.SOPInstanceUID
    )


def instance_references(headers: Sequence[Dataset]) -> list[Dataset]:
    return [image_reference(h) for h in {h.SOPInstanceUID: h for h in headers}.values()]


def slice_references(headers: Sequence[Dataset], grid: Grid) -> dict[int, Dataset]:
    """The image, and the frame of a multi-frame image, that each slice of the grid came from."""
    references = {}
    for header in {h.SOPInstanceUID: h for h in headers}.values():
        frames = header.get("PerFrameFunctionalGroupsSequence")
        planes = [
            (frame.get("PlanePositionSequence") or [frame])[0] for frame in frames or [header]
        ]
        for number, plane in enumerate(planes, 1):
            if position := plane.get("ImagePositionPatient"):
                height = grid.to_index([float(value) for value in position])[0]
                if abs(height - round(height)) < 0.25:
                    references[round(height)] = reference = image_reference(header)
                    if frames:
                        reference.ReferencedFrameNumber = number
    return references


def save(dataset: Dataset, path: Path, transfer_syntax: UID) -> None:
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = transfer_syntax
    with atomic_path(path) as scratch:
        dcmwrite(scratch, dataset, enforce_file_format=True)
