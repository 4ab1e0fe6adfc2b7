"""A copy of a case that is safe to print: no names or free text, and every date shifted.

The report is made from the copy, so a sentence that a model or a check writes is safe too.
Text is kept only where it is one of Caselight's own words.
"""

import operator
import re
import secrets
from collections.abc import Callable, Collection, Mapping
from dataclasses import fields, is_dataclass, replace
from datetime import date, timedelta
from typing import Any, TypeVar, cast

from caselight.cases.case import Case
from caselight.cases.records import TimePoint
from caselight.contours.naming import standard_names, suggests_tumour
from caselight.contours.structure import Structure
from caselight.imaging.series import Patient, Series
from caselight.models.fields import TREATMENTS
from caselight.pathology.tags import DEFAULT_TAGS
from caselight.review.judging import judged_key
from caselight.review.slide_work import SPECIMENS, STAINS
from caselight.uptake.liver import LIVER_SPHERE_NAME, is_liver_sphere

Value = TypeVar("Value")

SHIFT_DAYS = range(366, 3653)
LEFT_OUT = "(left out)"
_TARGET_NAME = re.compile(r"[GCIP]TV[pnm]?\d{0,2}")
_ABOUT_SPACING = re.compile(r"(A|In all, \d+|\d+) slices? (is|are) missing|Its slices are uneven")


def anonymised(case: Case) -> Case:
    """The offset is drawn anew each time and kept nowhere.

    The patient's ID and the files' paths stay, for scoring and reading. They are never printed.
    """
    case = shifted(case, timedelta(-secrets.choice(SHIFT_DAYS)))
    specimen, stain = _aliases("Specimen", SPECIMENS), _aliases("Stain", STAINS)
    reader, tag = _aliases("Reader", ()), _aliases("Own tag", DEFAULT_TAGS)
    treatment, scanner = _aliases("other treatment", TREATMENTS), _aliases("Scanner", ())
    points = [_time_point(point, number) for number, point in enumerate(case.timeline, 1)]
    visits = {uid: point.name for point in points for uid in point.series_uids}
    treatments = tuple(replace(t, kind=treatment(t.kind)) for t in case.clinical.treatments)
    return replace(
        case,
        patient=case.patient and _patient(case.patient),
        clinical=replace(case.clinical, treatments=treatments),
        time_points=tuple(points),
        series=tuple(
            _series(series, visits.get(series.uid, "other"), scanner) for series in case.series
        ),
        structures=_structures(case.structures),
        slides=tuple(
            replace(s, specimen=specimen(s.specimen), stain=stain(s.stain)) for s in case.slides
        ),
        scored_specimen=specimen(case.scored_specimen),
        patch_tags=tuple(
            replace(t, reader=reader(t.reader), tag=tag(t.tag), note="") for t in case.patch_tags
        ),
        reader_grades=tuple(
            replace(g, specimen=specimen(g.specimen), reader=reader(g.reader))
            for g in case.reader_grades
        ),
        exclusions=tuple(replace(e, reason="", reader=reader(e.reader)) for e in case.exclusions),
        judged_scores=tuple(
            replace(
                judged,
                key=judged_key(judged.model, judged.version, _inputs(judged.inputs, treatment)),
                reader=reader(judged.reader),
                reason=LEFT_OUT,
            )
            for judged in case.judged_scores
        ),
    )


def shifted(value: Value, offset: timedelta) -> Value:
    """With every date in it moved, however deep. What holds none is returned as it is."""
    if isinstance(value, date):
        # An export that was already de-identified may use the year 1.
        fits = value.toordinal() + offset.days > 0
        return cast(Value, value + offset if fits else value)
    if is_dataclass(value) and not isinstance(value, type):
        old = {part.name: getattr(value, part.name) for part in fields(value) if part.init}
        new = shifted(old, offset)
        return value if new is old else cast(Value, replace(value, **new))
    if isinstance(value, dict):
        items = tuple(value.items())
        moved = shifted(items, offset)
        return value if moved is items else cast(Value, dict(moved))
    if isinstance(value, tuple) and not hasattr(value, "_fields"):
        parts = tuple(shifted(part, offset) for part in value)
        return cast(Value, value if all(map(operator.is_, value, parts)) else parts)
    return value


def _aliases(stem: str, kept: Collection[str]) -> Callable[[str], str]:
    given: dict[str, str] = {}
    return lambda text: (
        text if text in kept or not text else given.setdefault(text, f"{stem} {len(given) + 1}")
    )


def _patient(patient: Patient) -> Patient:
    return Patient(patient.id, sex=patient.sex)


def _time_point(point: TimePoint, number: int) -> TimePoint:
    return replace(point, name=str(point.phase or f"Scan {number}"))


def _series(series: Series, visit: str, scanner: Callable[[str], str]) -> Series:
    """Its notes and reasons were written when it was read, with true dates and file names."""
    notes = (n if _ABOUT_SPACING.match(n) else "A file of it is damaged." for n in series.notes)
    return replace(
        series,
        description=visit if series.is_dicom else f"The image of {visit}",
        patient=_patient(series.patient),
        scanner=scanner(series.scanner),
        notes=tuple(dict.fromkeys(notes)),
        no_suv_reason=series.no_suv_reason and "Its header does not allow SUV.",
    )


def _structures(structures: tuple[Structure, ...]) -> tuple[Structure, ...]:
    standard, numbers = set(standard_names()), dict[str, int]()

    def name(structure: Structure) -> str:
        if structure.name in standard or _TARGET_NAME.fullmatch(structure.name):
            return structure.name
        if is_liver_sphere(structure):
            return LIVER_SPHERE_NAME
        number = numbers.setdefault(structure.lesion_id, len(numbers) + 1)
        is_lesion = structure.role.is_lesion or suggests_tumour(structure.name)
        return f"{'Lesion' if is_lesion else 'Structure'} {number}"

    return tuple(replace(structure, name=name(structure)) for structure in structures)


def _inputs(inputs: Mapping[str, Any], treatment: Callable[[str], str]) -> dict[str, Any]:
    """As the copy gives them, so that an override still finds the score that it judged."""
    return {
        name: replace(
            value, therapies=tuple(replace(t, kind=treatment(t.kind)) for t in value.therapies)
        )
        if hasattr(value, "therapies")
        else value
        for name, value in inputs.items()
    }
