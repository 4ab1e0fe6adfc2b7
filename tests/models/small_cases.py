"""Tiny PET/CT cases whose tumours are boxes, on voxels of 1 × 1.5 × 2 mm."""

from dataclasses import replace

import numpy as np

from caselight.cases.records import Alignment
from caselight.contours.region import Region
from caselight.contours.structure import Role, Structure
from caselight.registration.result import Registration
from caselight.review.building import Recipe, build_case
from caselight.runtime.progress import SILENT
from tests.imaging.scanner import make_pet, make_slices, save

SHAPE = (14, 20, 28)
VOXEL_ML = 0.003
CUBE, ROD = (6, 8, 12), (2, 4, 22)


def small_case(folder, tumours, tracer="Ga-68 PSMA-11", patient="P1", **clinical):
    """A time point for each box: SUV 6 within it, and contoured with a margin of background."""
    masks = []
    for month, size in enumerate(tumours, 3):
        mask = np.zeros(SHAPE, bool)
        mask[tuple(slice(2, 2 + length) for length in size)] = True
        day = f"20240{month}01"
        tags = {"PatientID": patient, "SeriesDate": day, "StudyInstanceUID": f"1.2.{month}"}
        tags |= {"FrameOfReferenceUID": f"1.3.{month}"}
        suv = np.where(mask, 6, 1).astype(np.int16)
        drug = {"Radiopharmaceutical": tracer}
        save(make_slices(40 * suv, **tags), folder / day / "CT")
        save(
            make_pet(suv, drug=drug, Units="GML", AcquisitionDate=day, **tags), folder / day / "PET"
        )
        masks.append(mask | np.roll(mask, 1, axis=2))
    names = ["Pre", "Post"][: len(tumours)]
    case = build_case([folder], Recipe(clinical, names, register=False), SILENT).case
    for point, mask in zip(case.timeline, masks, strict=True):
        region = Region.from_mask(case.anatomy(point).grid, mask)
        case = case.put(Structure("GTV", region, Role.PRIMARY, time_point_id=point.id))
    first, *later = case.timeline
    for point in later:
        uids = first.anatomy_uid, point.anatomy_uid
        case = case.put(Alignment(point.id, first.id, uids, Registration()))
    return case


def with_treatments(case, *treatments):
    return replace(case, clinical=replace(case.clinical, treatments=treatments))
