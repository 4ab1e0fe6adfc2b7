"""The case: the only state. It never changes; an edit makes a new one that shares the rest."""

from dataclasses import dataclass, field, fields, replace
from datetime import datetime
from functools import cached_property
from typing import Any, get_args, get_origin

from caselight.cases.judgements import JudgedScore
from caselight.cases.records import Alignment, CaseSlide, Landmark, TimePoint
from caselight.cases.slide_records import (
    Exclusion,
    ImportedFeatures,
    Inclusion,
    ReaderGrade,
    ReaderTag,
)
from caselight.contours.structure import Structure
from caselight.imaging.series import Patient, Series
from caselight.models.record import ClinicalRecord
from caselight.pathology.regions import SlideRegion


@dataclass(frozen=True)
class Case:
    """Each tuple holds records of one type, and is stored in the case file under its name."""

    patient: Patient | None = None
    clinical: ClinicalRecord = field(default_factory=ClinicalRecord)
    series: tuple[Series, ...] = ()
    time_points: tuple[TimePoint, ...] = ()
    structures: tuple[Structure, ...] = ()
    alignments: tuple[Alignment, ...] = ()
    landmarks: tuple[Landmark, ...] = ()
    slides: tuple[CaseSlide, ...] = ()
    scored_specimen: str = ""
    """Where the slides are of several specimens, the one that models read."""
    slide_regions: tuple[SlideRegion, ...] = ()
    patch_tags: tuple[ReaderTag, ...] = ()
    exclusions: tuple[Exclusion, ...] = ()
    inclusions: tuple[Inclusion, ...] = ()
    judged_scores: tuple[JudgedScore, ...] = ()
    reader_grades: tuple[ReaderGrade, ...] = ()
    imported_features: tuple[ImportedFeatures, ...] = ()

    def put(self, *records: object) -> "Case":
        """With each record added, or in the place of the one that has its ID."""
        case = self
        for record in records:
            kind = _kind_of(type(record))
            held = {record_id(other): other for other in getattr(case, kind)}
            case = _with_records(case, kind, (held | {record_id(record): record}).values())
        return case

    def remove(self, *records: object) -> "Case":
        case = self
        for record in records:
            kind = _kind_of(type(record))
            kept = (other for other in getattr(case, kind) if record_id(other) != record_id(record))
            case = _with_records(case, kind, kept)
        return case

    @cached_property
    def timeline(self) -> tuple[TimePoint, ...]:
        """The time points in date order; undated ones follow in the order they were added."""
        return tuple(sorted(self.time_points, key=lambda point: point.acquired or datetime.max))

    @property
    def is_synthetic(self) -> bool:
        """One real image makes it a real case."""
        marks = [series.synthetic for series in self.series]
        marks += [slide.file.synthetic for slide in self.slides]
        return bool(marks) and all(marks)

    def time_point(self, time_point_id: str) -> TimePoint | None:
        return next((point for point in self.time_points if point.id == time_point_id), None)

    def structure(self, structure_id: str) -> Structure | None:
        return next((found for found in self.structures if found.id == structure_id), None)

    def slide(self, slide_id: str) -> CaseSlide | None:
        return next((slide for slide in self.slides if slide.id == slide_id), None)

    def series_with(self, uid: str) -> Series | None:
        return next((series for series in self.series if series.uid == uid), None)

    def anatomy(self, point: TimePoint) -> Series | None:
        return self.series_with(point.anatomy_uid)

    def pet(self, point: TimePoint) -> Series | None:
        return self.series_with(point.pet_uid)

    def contouring_series(self, point: TimePoint) -> Series:
        """The anatomy, or the PET where it came alone."""
        return next(filter(None, map(self.series_with, point.series_uids)))

    def structures_at(self, point: TimePoint) -> tuple[Structure, ...]:
        return tuple(found for found in self.structures if found.time_point_id == point.id)

    def lesion_at(self, lesion_id: str, point: TimePoint) -> Structure | None:
        return next((s for s in self.structures_at(point) if s.lesion_id == lesion_id), None)

    def landmarks_of(self, point: TimePoint) -> tuple[Landmark, ...]:
        wanted = point.id, self.timeline[0].id
        return tuple(mark for mark in self.landmarks if (mark.moving_id, mark.fixed_id) == wanted)

    def alignment(self, point: TimePoint) -> Alignment | None:
        """The time point's registration to the first.

        None if an earlier scan has come since, or a series that was matched has been set aside.
        """
        first = self.timeline[0]
        wanted, set_aside = (point.id, first.id), {*first.other_uids, *point.other_uids}
        joining = (a for a in self.alignments if (a.moving_id, a.fixed_id) == wanted)
        return next((a for a in joining if set_aside.isdisjoint(a.series_uids)), None)


def record_id(record: Any) -> str:
    return str(record.uid if isinstance(record, Series) else record.id)


def _kind_of(record_type: type) -> str:
    tuples = (part for part in fields(Case) if get_origin(part.type) is tuple)
    return next(part.name for part in tuples if get_args(part.type)[0] is record_type)


def _with_records(case: Case, kind: str, records: Any) -> Case:
    change: dict[str, Any] = {kind: tuple(records)}
    return replace(case, **change)
