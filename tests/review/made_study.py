"""A small study whose numbers are known: balls of uptake that fade by set amounts."""

from dataclasses import replace

import numpy as np

from caselight.cases.file import write_case
from caselight.contours.exchange import write_rtstruct
from caselight.contours.region import Region
from caselight.contours.structure import Role, Structure
from caselight.imaging.loading import slice_headers
from caselight.review.building import Recipe, build_case
from caselight.review.findings import survey
from tests.imaging.scanner import PLAIN_FACTOR, make_pet, make_slices, save

NAME = "Mustermann^Erika"
DAYS = "20240301", "20240701"
TUMOUR_MM, BLADDER_MM, RADIUS_MM = (14.0, 14.0, 2.0), (-18.0, -18.0, 2.0), 9.0
BLADDER_SUV = 20.0
_STEPS = np.arange(-46.0, 47, 4)
_POINTS = np.stack(np.meshgrid(_STEPS, _STEPS, _STEPS, indexing="ij")[::-1], -1)


def _ball(centre_mm, points=_POINTS, radius_mm=RADIUS_MM):
    return np.linalg.norm(points - centre_mm, axis=-1) <= radius_mm


def write_patient(folder, patient_id, suvs=(10.0, 4.0), takes_in_bladder=False):
    """A PET/CT and a contour for each SUV. The last contour can stray into the bladder."""
    for day, suv in zip(DAYS, suvs, strict=False):
        tags = {
            "positions": _POINTS[:, 0, 0],
            "PixelSpacing": [4, 4],
            "SeriesDate": day,
            "AcquisitionDate": day,
            "StudyInstanceUID": f"1.2.3.{day}",
            "FrameOfReferenceUID": f"1.2.4.{day}",
            "PatientID": patient_id,
            "PatientName": NAME,
        }
        parts = [_ball(TUMOUR_MM), _ball(BLADDER_MM), _ball(0, radius_mm=42)]
        save(
            make_slices(np.select(parts, [200, -90, 40], -1000).astype(np.int16), **tags),
            folder / day / "ct",
        )
        counts = np.select(parts, [suv, BLADDER_SUV, 0.5]) / PLAIN_FACTOR
        save(
            make_pet((counts / 2).round().astype(np.int16), RescaleSlope=2, **tags),
            folder / day / "pet",
        )
        (ct,) = survey([folder / day / "ct"]).series
        mask = _ball(TUMOUR_MM)
        if takes_in_bladder and day == DAYS[len(suvs) - 1]:
            mask |= _ball(BLADDER_MM, radius_mm=1)
        tumour = Structure("GTVp", Region.from_mask(ct.grid, mask), Role.PRIMARY)
        write_rtstruct(folder / day / "rs.dcm", [tumour], ct.grid, slice_headers(ct))
    return folder


def write_member(study, images, patient_id, suvs=(10.0, 4.0), **clinical):
    """The same as a case in the study's folder, unregistered."""
    folder = write_patient(images / patient_id, patient_id, suvs)
    recipe = Recipe(clinical, ("Pre", "Post")[: len(suvs)], register=False)
    write_case(build_case([folder], recipe).case, path := study / f"{patient_id}.caselight")
    return path


def with_id(case, patient_id):
    return replace(case, patient=replace(case.patient, id=patient_id))
