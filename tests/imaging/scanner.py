"""Small DICOM series with known contents, written by pydicom."""

import copy

import numpy as np
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset

AXIAL = (1, 0, 0, 0, 1, 0)
CLASSES = {
    "CT": uid.CTImageStorage,
    "MR": uid.MRImageStorage,
    "PT": uid.PositronEmissionTomographyImageStorage,
}
# One half-life passes between injection and scan, which leaves 175 MBq in 70 kg.
PLAIN_FACTOR = 70_000 / 175e6


def dataset(**tags):
    """A value of None leaves the element out."""
    item = Dataset()
    for keyword, value in tags.items():
        if value is not None:
            setattr(item, keyword, value)
    return item


def ramp(slices=4, rows=6, columns=8):
    return np.arange(slices * rows * columns, dtype=np.int16).reshape(slices, rows, columns)


def make_slices(voxels=None, *, positions=None, modality="CT", orientation=AXIAL, **tags):
    voxels = ramp() if voxels is None else voxels
    if positions is None:
        positions = [(0, 0, 2 * z) for z in range(len(voxels))]
    shared = {
        "SOPClassUID": CLASSES[modality],
        "Modality": modality,
        "ImageType": ["ORIGINAL", "PRIMARY", "AXIAL"],
        "PatientID": "P1",
        "PatientName": "Phantom^One",
        "StudyInstanceUID": "1.2.3",
        "SeriesInstanceUID": uid.generate_uid(),
        "FrameOfReferenceUID": "1.2.4",
        "SeriesDate": "20240301",
        "SeriesTime": "110000",
        "ImageOrientationPatient": [f"{cosine:.7f}" for cosine in orientation],
        "PixelSpacing": [1.5, 1.0],
        "SliceThickness": 2,
        "Rows": voxels.shape[1],
        "Columns": voxels.shape[2],
        "SamplesPerPixel": 1,
        "PhotometricInterpretation": "MONOCHROME2",
        "BitsAllocated": 16,
        "BitsStored": 16,
        "HighBit": 15,
        "PixelRepresentation": int(voxels.dtype.kind == "i"),
        "RescaleSlope": 1,
        "RescaleIntercept": 0,
    } | tags
    slices = []
    for number, (pixels, position) in enumerate(zip(voxels, positions, strict=True), 1):
        item = dataset(**{"SOPInstanceUID": uid.generate_uid(), "InstanceNumber": number} | shared)
        item.ImagePositionPatient = [f"{at:.5f}" for at in position]
        item.PixelData = pixels.tobytes()
        item.file_meta = FileMetaDataset()
        item.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
        slices.append(item)
    return slices


def make_pet(voxels=None, *, drug=None, **tags):
    drug = {
        "Radiopharmaceutical": "FDG",
        "RadiopharmaceuticalStartTime": "100000",
        "RadionuclideTotalDose": 350e6,
        "RadionuclideHalfLife": 3600,
    } | (drug or {})
    plain = {
        "Units": "BQML",
        "DecayCorrection": "START",
        "CorrectedImage": ["ATTN", "DECY"],
        "PatientWeight": 70,
        "PatientSize": 1.75,
        "PatientSex": "M",
        "AcquisitionDate": "20240301",
        "AcquisitionTime": "110000",
        "ActualFrameDuration": 120_000,
        "RadiopharmaceuticalInformationSequence": [dataset(**drug)],
    }
    return make_slices(voxels, modality="PT", **plain | tags)


def make_enhanced(slices, sop_class, **shared_groups):
    """One multi-frame file, with geometry and rescaling in functional groups only."""
    whole = copy.deepcopy(slices[0])
    whole.SOPClassUID, whole.NumberOfFrames = sop_class, len(slices)
    whole.PixelData = b"".join(each.PixelData for each in slices)
    whole.SharedFunctionalGroupsSequence = [
        dataset(
            PlaneOrientationSequence=[
                dataset(ImageOrientationPatient=whole.ImageOrientationPatient)
            ],
            PixelMeasuresSequence=[dataset(PixelSpacing=whole.PixelSpacing)],
            **shared_groups,
        )
    ]
    whole.PerFrameFunctionalGroupsSequence = [
        dataset(
            PlanePositionSequence=[dataset(ImagePositionPatient=each.ImagePositionPatient)],
            PixelValueTransformationSequence=[
                dataset(RescaleSlope=each.RescaleSlope, RescaleIntercept=each.RescaleIntercept)
            ],
        )
        for each in slices
    ]
    del whole.ImagePositionPatient, whole.ImageOrientationPatient, whole.PixelSpacing
    del whole.RescaleSlope, whole.RescaleIntercept
    return whole


def save(slices, folder, prefix="IM"):
    folder.mkdir(parents=True, exist_ok=True)
    for number, item in enumerate(slices):
        item.save_as(folder / f"{prefix}{number:04d}", enforce_file_format=True)
    return folder
