"""Writes a synthetic examination as the CT and PET series that a scanner would export."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from pydicom import DataElement, Dataset, uid
from pydicom.datadict import dictionary_VR
from pydicom.filebase import DicomBytesIO
from pydicom.filewriter import write_data_element

from caselight.contours.dicom_export import item
from caselight.imaging.geometry import Grid
from caselight.review.synthetic.examination import MAKER, Code, Examination
from caselight.runtime.arrays import Array

_FILE_META_GROUP = 2


def write_ct(folder: Path, exam: Examination, hu: Array, grid: Grid) -> None:
    header = {
        "ImageType": ["ORIGINAL", "PRIMARY", "AXIAL"],
        "Modality": "CT",
        "SeriesNumber": 2,
        "SeriesDescription": "Synthetic CT",
        "PatientPosition": "HFS",
        "KVP": 120,
        "AcquisitionNumber": 1,
        "RescaleSlope": 1,
        "RescaleType": "HU",
        "WindowCenter": 40,
        "WindowWidth": 400,
    }
    _write_series(folder, exam, uid.CTImageStorage, header, hu, grid)


def write_pet(folder: Path, exam: Examination, suv: Array, grid: Grid) -> None:
    """Stored as Bq/ml, decay-corrected to the start of the scan."""
    tracer = exam.tracer
    injection = item(
        Radiopharmaceutical=tracer.name,
        RadiopharmaceuticalStartTime=f"{exam.injected:%H%M%S}",
        RadiopharmaceuticalStartDateTime=f"{exam.injected:%Y%m%d%H%M%S}",
        RadionuclideTotalDose=exam.dose_bq,
        RadionuclideHalfLife=tracer.half_life_s,
        RadionuclidePositronFraction=tracer.positron_fraction,
        RadionuclideCodeSequence=[_coded(tracer.nuclide)],
        RadiopharmaceuticalCodeSequence=[_coded(tracer.code)],
    )
    supine = [_coded(("40199007", "SCT", "supine"))]
    lying = _coded(("102538003", "SCT", "recumbent"), PatientOrientationModifierCodeSequence=supine)
    bq_per_ml = suv * exam.bq_per_ml_at_suv_1
    slope = round(float(bq_per_ml.max()) / 32000, 4)
    header = {
        "ImageType": ["ORIGINAL", "PRIMARY"],
        "Modality": "PT",
        "SeriesNumber": 3,
        "SeriesDescription": f"Synthetic {tracer.name} PET AC",
        "Units": "BQML",
        "CountsSource": "EMISSION",
        "SeriesType": ["WHOLE BODY", "IMAGE"],
        "NumberOfSlices": len(suv),
        "CorrectedImage": ["DECY", "ATTN", "SCAT", "DTIM", "RAN", "NORM", "DCAL"],
        "DecayCorrection": "START",
        "CollimatorType": "NONE",
        "ActualFrameDuration": 180_000,
        "FrameReferenceTime": 90_000,
        "DecayFactor": round(2 ** (90 / tracer.half_life_s), 5),
        "RadiopharmaceuticalInformationSequence": [injection],
        "PatientOrientationCodeSequence": [lying],
        "PatientGantryRelationshipCodeSequence": [_coded(("102540008", "SCT", "headfirst"))],
        "RescaleSlope": slope,
    }
    storage = uid.PositronEmissionTomographyImageStorage
    _write_series(folder, exam, storage, header, np.rint(bq_per_ml / slope), grid)


def _write_series(
    folder: Path, exam: Examination, storage: str, header: dict[str, Any], stored: Array, grid: Grid
) -> None:
    modality = header["Modality"]
    # What all slices share is encoded once: a whole Dataset per slice takes five times as long.
    shared = _encoded(_common_header(exam, storage, modality, grid) | header)
    folder.mkdir(parents=True, exist_ok=True)
    for number, pixels in enumerate(stored.astype("<i2", copy=False), 1):
        instance = exam.uid(f"{modality}/{number}")
        own = {
            "MediaStorageSOPInstanceUID": instance,
            "SOPInstanceUID": instance,
            "InstanceNumber": number,
            "ImagePositionPatient": grid.to_patient((number - 1, 0, 0)).round(4).tolist(),
            "PixelData": pixels.tobytes(),
        }
        if modality == "PT":
            own["ImageIndex"] = number
        elements = shared | _encoded(own)
        meta_bytes = sum(
            len(data) for tag, data in elements.items() if tag >> 16 == _FILE_META_GROUP
        )
        elements |= _encoded({"FileMetaInformationGroupLength": meta_bytes})
        content = b"".join([bytes(128), b"DICM", *map(elements.__getitem__, sorted(elements))])
        (folder / f"{modality}{number:04}.dcm").write_bytes(content)


def _common_header(exam: Examination, storage: str, modality: str, grid: Grid) -> dict[str, Any]:
    events = ("Study", "Series", "Acquisition", "Content")
    return {
        "FileMetaInformationVersion": b"\0\1",
        "MediaStorageSOPClassUID": storage,
        "TransferSyntaxUID": uid.ExplicitVRLittleEndian,
        "ImplementationClassUID": uid.PYDICOM_IMPLEMENTATION_UID,
        "SOPClassUID": storage,
        "Manufacturer": MAKER,
        "PatientName": f"Synthetic^{exam.patient}",
        "PatientID": f"SYNTHETIC-{exam.patient.upper()}",
        "PatientBirthDate": f"{exam.born:%Y%m%d}",
        "PatientSex": "M",
        "PatientAge": f"{exam.age_years:03}Y",
        "PatientSize": exam.height_m,
        "PatientWeight": exam.weight_kg,
        **{f"{event}Date": f"{exam.started:%Y%m%d}" for event in events},
        **{f"{event}Time": f"{exam.started:%H%M%S}" for event in events},
        "StudyInstanceUID": exam.uid("study"),
        "StudyID": f"{exam.started:%y%m%d}",
        "StudyDescription": exam.description,
        "AccessionNumber": "",
        "ReferringPhysicianName": "",
        "SeriesInstanceUID": exam.uid(modality),
        "BodyPartExamined": "ABDOMENPELVIS",
        "FrameOfReferenceUID": grid.frame_of_reference,
        "PositionReferenceIndicator": "",
        "ImageOrientationPatient": [*grid.axes[2], *grid.axes[1]],
        "SliceThickness": grid.spacing_mm[0],
        "PixelSpacing": list(grid.spacing_mm[1:]),
        "Rows": grid.shape[1],
        "Columns": grid.shape[2],
        "SamplesPerPixel": 1,
        "PhotometricInterpretation": "MONOCHROME2",
        "BitsAllocated": 16,
        "BitsStored": 16,
        "HighBit": 15,
        "PixelRepresentation": 1,
        "RescaleIntercept": 0,
    }


def _encoded(values: Mapping[str, Any]) -> dict[int, bytes]:
    """Each attribute in explicit little-endian bytes, by its tag."""
    encoded = {}
    for keyword, value in values.items():
        buffer = DicomBytesIO()
        buffer.is_little_endian, buffer.is_implicit_VR = True, False
        vr = "OW" if keyword == "PixelData" else dictionary_VR(keyword)
        element = DataElement(keyword, vr, value)
        write_data_element(buffer, element)
        encoded[int(element.tag)] = buffer.getvalue()
    return encoded


def _coded(code: Code, **more: Any) -> Dataset:
    return item(CodeValue=code[0], CodingSchemeDesignator=code[1], CodeMeaning=code[2], **more)
