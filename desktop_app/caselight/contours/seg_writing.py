"""Structures as a binary DICOM Segmentation. Reached through ``exchange.write_seg``."""

from collections.abc import Sequence
from copy import deepcopy

import numpy as np
from numpy.typing import ArrayLike
from pydicom import Dataset
from pydicom.tag import Tag
from pydicom.uid import SegmentationStorage, generate_uid
from skimage.color import rgb2lab

from caselight.contours.dicom_export import (
    instance_references,
    item,
    long_string,
    new_instance,
    slice_references,
)
from caselight.contours.filling import slice_spacing_mm
from caselight.contours.importing import ROLE_PREFIX
from caselight.contours.seg_reading import LAB_OFFSET, LAB_SCALE
from caselight.contours.structure import Role, Structure
from caselight.imaging.geometry import Grid
from caselight.runtime.arrays import Array
from caselight.runtime.progress import Progress

_TISSUE = ("85756007", "SCT", "Tissue")
_ANATOMY = ("91723000", "SCT", "Anatomical Structure")
_ABNORMAL = ("49755003", "SCT", "Morphologically Abnormal Structure")
_CATEGORY_AND_TYPE = {
    Role.PRIMARY: (_ABNORMAL, ("86049000", "SCT", "Neoplasm, Primary")),
    Role.NODE: (_ANATOMY, ("59441001", "SCT", "Lymph node")),
    Role.METASTASIS: (_ABNORMAL, ("14799000", "SCT", "Neoplasm, Secondary")),
    Role.PROSTATE: (_ANATOMY, ("41216001", "SCT", "Prostate")),
}
_DIMENSIONS = {
    "ReferencedSegmentNumber": "SegmentIdentificationSequence",
    "ImagePositionPatient": "PlanePositionSequence",
}


def seg_dataset(
    structures: Sequence[Structure], grid: Grid, headers: Sequence[Dataset], progress: Progress
) -> Dataset:
    dataset = new_instance(headers, grid, SegmentationStorage, "SEG")
    frames = [
        (number, int(level))
        for number, structure in enumerate(structures, 1)
        for level in (np.flatnonzero(structure.region.mask.any((1, 2))) + structure.region.start[0])
    ] or [(1, 0)]
    organisation = generate_uid(None)
    references = slice_references(headers, grid)
    ranks = {level: rank for rank, level in enumerate(sorted({level for _, level in frames}), 1)}
    dataset.update(
        item(
            ImageType=["DERIVED", "PRIMARY"],
            ContentDate=dataset.InstanceCreationDate,
            ContentTime=dataset.InstanceCreationTime,
            ContentLabel="CASELIGHT",
            ContentDescription="",
            ContentCreatorName="",
            SegmentationType="BINARY",
            SegmentsOverlap="UNDEFINED" if len(structures) > 1 else "NO",
            SegmentSequence=[_segment(n, structure) for n, structure in enumerate(structures, 1)],
            SamplesPerPixel=1,
            PhotometricInterpretation="MONOCHROME2",
            PixelRepresentation=0,
            BitsAllocated=1,
            BitsStored=1,
            HighBit=0,
            LossyImageCompression="00",
            Rows=grid.shape[1],
            Columns=grid.shape[2],
            NumberOfFrames=len(frames),
            DimensionOrganizationSequence=[item(DimensionOrganizationUID=organisation)],
            DimensionIndexSequence=[
                item(
                    DimensionOrganizationUID=organisation,
                    DimensionIndexPointer=Tag(attribute),
                    FunctionalGroupPointer=Tag(group),
                )
                for attribute, group in _DIMENSIONS.items()
            ],
            ReferencedSeriesSequence=[
                item(
                    SeriesInstanceUID=headers[0].SeriesInstanceUID,
                    ReferencedInstanceSequence=instance_references(headers),
                )
            ],
            SharedFunctionalGroupsSequence=[_shared_groups(grid)],
            PerFrameFunctionalGroupsSequence=[
                _frame_groups(number, ranks[z], grid.to_patient((z, 0, 0)), references.get(z))
                for number, z in frames
            ],
        )
    )
    dataset.add_new("PixelData", "OB", _packed(structures, frames, grid, progress))
    return dataset


def _code(value: str, scheme: str, meaning: str) -> list[Dataset]:
    return [item(CodeValue=value, CodingSchemeDesignator=scheme, CodeMeaning=meaning)]


def _decimals(values: ArrayLike) -> list[str]:
    return [f"{value:.9g}" for value in np.ravel(values).round(12)]


def _segment(number: int, structure: Structure) -> Dataset:
    category, kind = _CATEGORY_AND_TYPE.get(structure.role, (_TISSUE, _TISSUE))
    lab = (rgb2lab(np.divide(structure.colour, 255)) - LAB_OFFSET) / LAB_SCALE
    return item(
        SegmentNumber=number,
        SegmentLabel=long_string(structure.name) or str(number),
        SegmentDescription=f"{ROLE_PREFIX}{structure.role}",
        SegmentAlgorithmType="MANUAL",
        RecommendedDisplayCIELabValue=np.clip(lab.round(), 0, 0xFFFF).astype(int).tolist(),
        SegmentedPropertyCategoryCodeSequence=_code(*category),
        SegmentedPropertyTypeCodeSequence=_code(*kind),
    )


def _shared_groups(grid: Grid) -> Dataset:
    _, down, across = grid.axes
    slice_mm = _decimals(slice_spacing_mm(grid, np.cross(across, down)))
    measures = item(
        PixelSpacing=_decimals(grid.spacing_mm[1:]),
        SliceThickness=slice_mm,
        SpacingBetweenSlices=slice_mm,
    )
    orientation = item(ImageOrientationPatient=_decimals([across, down]))
    return item(PixelMeasuresSequence=[measures], PlaneOrientationSequence=[orientation])


def _frame_groups(number: int, rank: int, origin_mm: Array, source: Dataset | None) -> Dataset:
    groups = item(
        FrameContentSequence=[item(DimensionIndexValues=[number, rank])],
        PlanePositionSequence=[item(ImagePositionPatient=_decimals(origin_mm))],
        SegmentIdentificationSequence=[item(ReferencedSegmentNumber=number)],
        DerivationImageSequence=[],
    )
    if source is not None:
        source = deepcopy(source)
        source.PurposeOfReferenceCodeSequence = _code(
            "121322", "DCM", "Source image for image processing operation"
        )
        derivation = _code("113076", "DCM", "Segmentation")
        groups.DerivationImageSequence = [
            item(SourceImageSequence=[source], DerivationCodeSequence=derivation)
        ]
    return groups


def _packed(
    structures: Sequence[Structure], frames: list[tuple[int, int]], grid: Grid, progress: Progress
) -> bytes:
    """Frames run on without padding, and any eight of them end on a byte boundary."""
    chunks = []
    for first in range(0, len(frames), 8):
        progress.update(first / len(frames), "Packing segments")
        planes = [
            structures[number - 1].region.within((level, 0, 0), (1, *grid.shape[1:]))
            for number, level in frames[first : first + 8]
        ]
        chunks.append(np.packbits(planes, bitorder="little").tobytes())
    data = b"".join(chunks)
    return data + b"\0" * (len(data) % 2)
