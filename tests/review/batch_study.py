"""A study of tiny patients whose numbers are known."""

import numpy as np

from caselight.contours.exchange import write_rtstruct
from caselight.contours.region import Region
from caselight.contours.structure import Role, Structure
from caselight.imaging.geometry import Grid
from caselight.imaging.loading import slice_headers
from caselight.imaging.volume import Volume
from caselight.imaging.volume_files import write_volume
from caselight.review.findings import survey
from tests.ui.studies import HOT_MM, STEP_MM, write_study

NAME = "Mustermann^Erika"
TUMOUR_ML = 27 * STEP_MM**3 / 1000


def write_scan(folder, stem, suv, slices=8):
    """``stem`` + ct, pet and mask, as NIfTI. The mask holds ``suv``, and ten times it in HU."""
    folder.mkdir(parents=True, exist_ok=True)
    mask = np.zeros((slices, 12, 12), np.uint8)
    mask[2:5, 4:8, 4:8] = 1
    around = np.random.default_rng(0).random(mask.shape, np.float32)
    ct, pet = np.where(mask, 10 * suv, -100 * around), np.where(mask, suv, around)
    for name, voxels in {"ct": ct, "pet": pet, "mask": mask}.items():
        volume = Volume(voxels, Grid(mask.shape, (4.0, 4.0, 4.0)))
        write_volume(volume, folder / f"{stem}{name}.nii.gz")


def write_patient(folder, patient_id, days=("20240301",)):
    """On each day, a PET/CT and an RTSTRUCT whose GTVp is the 3 × 3 × 3 hot voxels."""
    for day in days:
        write_study(folder / day, day, PatientID=patient_id, PatientName=NAME)
        (ct,) = survey([folder / day / "ct"]).series
        centres = ct.grid.to_patient(np.moveaxis(np.indices(ct.grid.shape), 0, -1))
        region = Region.from_mask(ct.grid, np.abs(centres - HOT_MM).max(-1) <= STEP_MM)
        tumour = Structure("GTVp", region, Role.PRIMARY)
        write_rtstruct(folder / day / "rs.dcm", [tumour], ct.grid, slice_headers(ct))
    return folder
