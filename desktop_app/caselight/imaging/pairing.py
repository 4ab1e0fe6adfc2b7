"""Sorting series into studies: each corrected PET with the CT that it was scanned with."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import numpy as np

from caselight.imaging.file_names import likeness, visit_order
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
    """In date order, and volume files by name. Left out is what leads no study and is in none.

    That is an unusable series, an uncorrected PET, a dose, or a file whose units are not stated.
    """
    studies = [study for own in by_patient(series) for study in _studies_of(own)]
    return sorted(studies, key=_when)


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
    anatomy = [s for s in usable if s.modality in ("CT", "MR")]
    studies: list[PairedStudy] = []
    for pet in (s for s in usable if s.modality == "PT" and s.attenuation_corrected):
        if not any(study.pet and _is_same_scan(pet, study.pet) for study in studies):
            partners = [each for each in anatomy if _shares_space(pet, each)]
            ct = max(partners, key=lambda each: _fit(pet, each), default=None)
            studies.append(PairedStudy(pet.patient, pet.acquired, ct, pet))
    for image in anatomy:
        if not any(_belongs_to(image, study) for study in studies):
            studies.append(PairedStudy(image.patient, image.acquired, image, None))
    leading = {id(lead) for study in studies for lead in _leads(study)}
    for each in (s for s in series if id(s) not in leading):
        if (home := _home(each, studies)) is not None:
            studies[home] = replace(studies[home], others=(*studies[home].others, each))
    return studies


def _when(study: PairedStudy) -> tuple[object, ...]:
    lead = _leads(study)[-1]
    return study.acquired or datetime.max, () if lead.is_dicom else visit_order(lead)


def _leads(study: PairedStudy) -> list[Series]:
    return [each for each in (study.pet, study.ct) if each]


def _belongs_to(image: Series, study: PairedStudy) -> bool:
    """Whether a CT or MR is one more view of a visit that already has its anatomy."""
    if study.ct is None or not image.is_dicom:
        return image is study.ct
    is_same_exam = image.study_uid == study.ct.study_uid and _apart(image, study.ct) < _SAME_VISIT
    return _is_same_visit(image, study.ct) or (is_same_exam and study.pet is not None)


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
    """The same visit, in HU, named alike, covering most of the PET, the original, the nearest."""
    minutes = _apart(pet, image) // timedelta(minutes=20)
    coverage = round(_coverage(pet, image), 1)
    kinship = _is_same_visit(pet, image), image.units == Units.HU, likeness(pet, image)
    return *kinship, coverage, not image.derived, -minutes, _merit(image)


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
    # A follow-up resampled onto its baseline keeps the frame of reference, but is another visit.
    is_dated = one.acquired and other.acquired
    is_close = _apart(one, other) < _SAME_VISIT if is_dated else one.study_uid == other.study_uid
    return is_close and _shares_space(one, other)


def _shares_space(one: Series, other: Series) -> bool:
    """By frame of reference or, where neither states one, by study or by folder and overlap."""
    if not (one.grid and other.grid and one.is_dicom == other.is_dicom):
        return False
    if one.grid.frame_of_reference or other.grid.frame_of_reference:
        return one.grid.frame_of_reference == other.grid.frame_of_reference
    if one.is_dicom:
        return one.study_uid == other.study_uid
    return one.paths[0].parent == other.paths[0].parent and _coverage(one, other) > 0


def _apart(one: Series, other: Series) -> timedelta:
    return abs(one.acquired - other.acquired) if one.acquired and other.acquired else timedelta()
