"""Structures as a DICOM RT Structure Set. Reached through ``exchange.write_rtstruct``."""

from collections.abc import Iterator, Sequence

import numpy as np
from pydicom import Dataset
from pydicom.dataelem import RawDataElement
from pydicom.tag import Tag
from pydicom.uid import RTStructureSetStorage

from caselight.contours.dicom_export import (
    instance_references,
    item,
    long_string,
    new_instance,
    slice_references,
)
from caselight.contours.importing import ROLE_PREFIX
from caselight.contours.outlines import trace_outlines
from caselight.contours.region import Region
from caselight.contours.structure import Role, Structure
from caselight.imaging.geometry import Grid
from caselight.runtime.progress import Progress

_DETACHED_STUDY_MANAGEMENT = "1.2.840.10008.3.1.2.3.1"


def rtstruct_dataset(
    structures: Sequence[Structure], grid: Grid, headers: Sequence[Dataset], progress: Progress
) -> Dataset:
    dataset = new_instance(headers, grid, RTStructureSetStorage, "RTSTRUCT")
    dataset.OperatorsName = ""
    dataset.StructureSetLabel = "Caselight"
    dataset.StructureSetDate = dataset.InstanceCreationDate
    dataset.StructureSetTime = dataset.InstanceCreationTime
    # Approval for treatment is given in the planning system, whatever the reader approved here.
    dataset.ApprovalStatus = "UNAPPROVED"
    dataset.ReferencedFrameOfReferenceSequence = [_referenced_frame(dataset, headers)]
    dataset.StructureSetROISequence = []
    dataset.ROIContourSequence = []
    dataset.RTROIObservationsSequence = []
    references = slice_references(headers, grid)
    for number, structure in enumerate(structures, 1):
        progress.update((number - 1) / len(structures), "Tracing contours")
        dataset.StructureSetROISequence.append(
            item(
                ROINumber=number,
                ReferencedFrameOfReferenceUID=dataset.FrameOfReferenceUID,
                ROIName=long_string(structure.name),
                ROIDescription=f"{ROLE_PREFIX}{structure.role}",
                ROIGenerationAlgorithm="",
            )
        )
        drawing = item(ReferencedROINumber=number, ROIDisplayColor=list(structure.colour))
        if contours := list(_contours(structure.region, references)):
            drawing.ContourSequence = contours
        dataset.ROIContourSequence.append(drawing)
        dataset.RTROIObservationsSequence.append(
            item(
                ObservationNumber=number,
                ReferencedROINumber=number,
                RTROIInterpretedType=_interpreted_type(structure),
                ROIInterpreter="",
            )
        )
    return dataset


def _referenced_frame(dataset: Dataset, headers: Sequence[Dataset]) -> Dataset:
    series = item(
        SeriesInstanceUID=headers[0].SeriesInstanceUID,
        ContourImageSequence=instance_references(headers),
    )
    study = item(
        ReferencedSOPClassUID=_DETACHED_STUDY_MANAGEMENT,
        ReferencedSOPInstanceUID=dataset.StudyInstanceUID,
        RTReferencedSeriesSequence=[series],
    )
    return item(FrameOfReferenceUID=dataset.FrameOfReferenceUID, RTReferencedStudySequence=[study])


def _contours(region: Region, references: dict[int, Dataset]) -> Iterator[Dataset]:
    for level, plane in enumerate(region.mask, region.start[0]):
        for outline in trace_outlines(plane):
            points = region.grid.to_patient(np.insert(outline + region.start[1:], 0, level, axis=1))
            contour = item(ContourGeometricType="CLOSED_PLANAR", NumberOfContourPoints=len(points))
            if level in references:
                contour.ContourImageSequence = [references[level]]
            _set_contour_data(contour, "\\".join(map(repr, points.round(4).ravel().tolist())))
            yield contour


def _set_contour_data(contour: Dataset, text: str) -> None:
    """Stored as raw bytes, since pydicom would build and check an object for every number."""
    tag, data = Tag("ContourData"), text.encode() + b" " * (len(text) % 2)
    contour[tag] = RawDataElement(tag, "DS", len(data), data, 0, True, True)
    contour.set_original_encoding(True, True, contour._character_set)


def _interpreted_type(structure: Structure) -> str:
    if structure.name[:3].upper() in ("GTV", "CTV", "PTV"):
        return structure.name[:3].upper()
    if structure.name.lower() in ("body", "external"):
        return "EXTERNAL"
    if structure.role.is_lesion:
        return "GTV"
    return "" if structure.role is Role.OTHER else "ORGAN"
