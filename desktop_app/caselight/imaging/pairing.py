"""Sorting series into studies: each corrected PET with the CT that it was scanned with."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import numpy as np

from caselight.imaging.series import Patient, Series
from caselight.imaging.volume import Units

# PETs that start closer together than this are reconstructions of one scan.
_SAME_SCAN = timedelta(minutes=10)
_SAME_VISIT = timedelta(hours=12)


@dataclass(frozen=True)
class PairedStudy:
    """``ct`` is the anatomical image: a CT or, where there is none, an MR."""

    patient: Patient
    acquired: datetime | None
    ct: Series | None
    pet: Series | None
    others: tuple[Series, ...] = ()


def pair_studies(series: Iterable[Series]) -> list[PairedStudy]:
    """In date order. A series that leads no study, and belongs to none, is left out."""
    studies = [study for own in by_patient(series) for study in _studies_of(own)]
    return sorted(studies, key=lambda study: study.acquired or datetime.max)


def by_patient(series: Iterable[Series]) -> list[list[Series]]:
    groups: list[list[Series]] = []
    for each in series:
        for group in groups:
            if all(each.patient.is_same_person(other.patient) for other in group):
                group.append(each)
                break
        else:
            groups.append([each])
    return groups


def _studies_of(series: Sequence[Series]) -> list[PairedStudy]:
    usable = sorted((each for each in series if each.grid), key=_merit, reverse=True)
    anatomy = [s for s in usable if s.modality == "MR" or s.units == Units.HU]
    studies: list[PairedStudy] = []
    for pet in (s for s in usable if s.modality == "PT" and s.attenuation_corrected):
        if not any(study.pet and _is_same_scan(pet, study.pet) for study in studies):
            partners = [each for each in anatomy if _is_same_visit(pet, each)]
            ct = max(partners, key=lambda each: _fit(pet, each), default=None)
            studies.append(PairedStudy(pet.patient, pet.acquired, ct, pet))
    for image in anatomy + [s for s in usable if not s.modality]:
        if not any(
            image is lead or (image.is_dicom and _is_same_visit(image, lead))
            for study in studies
            for lead in _leads(study)
        ):
            studies.append(PairedStudy(image.patient, image.acquired, image, None))
    leading = {id(lead) for study in studies for lead in _leads(study)}
    for each in (s for s in series if id(s) not in leading):
        if (home := _home(each, studies)) is not None:
            studies[home] = replace(studies[home], others=(*studies[home].others, each))
    return studies


def _leads(study: PairedStudy) -> list[Series]:
    return [each for each in (study.pet, study.ct) if each]


def _home(series: Series, studies: Sequence[PairedStudy]) -> int | None:
    ranked = [
        (not _is_same_visit(series, lead), _apart(series, lead), number)
        for number, study in enumerate(studies)
        for lead in _leads(study)
        if _is_same_visit(series, lead) or series.study_uid == lead.study_uid
    ]
    return min(ranked)[2] if ranked else None


def _merit(series: Series) -> tuple[object, ...]:
    """Quantitative before not, CT before MR, a volume before a view, original before derived."""
    slices = series.grid.shape[0] if series.grid else 0
    is_quantitative = series.units in (Units.SUV, Units.HU)
    is_calibrated = series.units == Units.BQ_PER_ML
    return is_quantitative, is_calibrated, slices > 2, not series.derived, slices


def _fit(pet: Series, image: Series) -> tuple[object, ...]:
    """CT before MR, then the most of the PET covered, the original, the nearest in time."""
    minutes = _apart(pet, image) // timedelta(minutes=20)
    coverage = round(_coverage(pet, image), 1)
    return image.modality == "CT", coverage, not image.derived, -minutes, _merit(image)


def _coverage(pet: Series, image: Series) -> float:
    if pet.grid is None or image.grid is None:
        return 0.0
    ours, theirs = pet.grid.box, image.grid.box
    shared = np.minimum(ours.high_mm, theirs.high_mm) - np.maximum(ours.low_mm, theirs.low_mm)
    return float(np.prod(np.maximum(shared, 0) / np.subtract(ours.high_mm, ours.low_mm)))


def _is_same_scan(pet: Series, chosen: Series) -> bool:
    if not (pet.is_dicom and _is_same_visit(pet, chosen)):
        return False
    is_lesser = chosen.units == Units.SUV and pet.units not in (Units.SUV, Units.BQ_PER_ML)
    is_part = pet.uid.partition("#")[0] == chosen.uid.partition("#")[0]
    return is_lesser or is_part or _apart(pet, chosen) < _SAME_SCAN


def _is_same_visit(one: Series, other: Series) -> bool:
    """Whether the two share patient space. Files that state no frame must share a folder."""
    if one.grid is None or other.grid is None:
        return False
    if one.grid.frame_of_reference != other.grid.frame_of_reference:
        return False
    if one.grid.frame_of_reference:
        # A follow-up resampled onto its baseline keeps the frame, but is another visit.
        dated = one.acquired and other.acquired
        return _apart(one, other) < _SAME_VISIT if dated else one.study_uid == other.study_uid
    if one.is_dicom or other.is_dicom:
        return one.study_uid == other.study_uid and _apart(one, other) < _SAME_VISIT
    return one.paths[0].parent == other.paths[0].parent and _coverage(one, other) > 0


def _apart(one: Series, other: Series) -> timedelta:
    return abs(one.acquired - other.acquired) if one.acquired and other.acquired else timedelta()
