"""The treatment that a PSA history follows, as it is typed after ``--set``."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import date
from typing import Any, Literal

from caselight.models.fields import HORMONE_THERAPY
from caselight.models.marker_tables import TREATMENT, History, counted_from
from caselight.models.markers import (
    DAYS_A_YEAR,
    LOCAL_TREATMENTS,
    MarkerSeries,
    Therapy,
    first_local_treatment,
    years_between,
)
from caselight.models.record import ClinicalRecord, Treatment
from caselight.runtime.errors import InputError
from caselight.tables import cells

COURSE_SETTINGS = ("treatment", "treatment_date", "hormone_therapy")


@dataclass(frozen=True, slots=True)
class TypedCourse:
    treatment: str | None = None
    treatment_date: date | None = None
    hormone_therapy: date | bool | Literal["planned"] | None = None
    """Its start; "planned" is with the treatment, and True at a time that is not known."""

    @classmethod
    def of(cls, settings: Mapping[str, str]) -> "TypedCourse":
        parsers: list[Callable[[str], Any]] = [TREATMENT.parse, cells.parse_date, _hormones]
        read = {}
        for name, parse in zip(COURSE_SETTINGS, parsers, strict=True):
            try:
                read[name] = parse(text) if (text := settings.get(name, "").strip()) else None
            except InputError as error:
                raise InputError(f"{name}: {error}") from None
        return cls(**read)

    def series(self, history: History) -> MarkerSeries:
        """Dated values with no ``treatment_date`` count from the first, as an undated course."""
        origin = self.treatment_date or history.readings[0].taken
        is_placed = self.treatment_date or not origin
        treatment = self.treatment if is_placed and self.treatment else ""
        series = MarkerSeries(counted_from(origin, history.readings), treatment, (), origin)
        last = series.readings[-1]
        if (day := series.date_at(last.years)) and day > date.today():
            raise InputError(f"{last.text} {last.when} falls on {day}, which is in the future.")
        therapies = [Therapy(self.treatment, 0)] if self.treatment else []
        if self.hormone_therapy:
            therapies.append(Therapy(HORMONE_THERAPY, self._hormones_years(origin, last.years)))
        return replace(series, therapies=tuple(therapies))

    def record(self, record: ClinicalRecord) -> ClinicalRecord:
        """Surgery or radiotherapy takes the place of the record's first. Any other is added."""
        treatments, first = list(record.treatments), first_local_treatment(record)
        if self.treatment or self.treatment_date:
            replaced = first if self.treatment in (None, *LOCAL_TREATMENTS) else None
            treatments = [each for each in treatments if each is not replaced]
            treatments.append(self._in_place_of(replaced))
        record = replace(record, treatments=tuple(dict.fromkeys(treatments)))
        return record if self.hormone_therapy is None else self._with_hormones(record)

    def _in_place_of(self, held: Treatment | None) -> Treatment:
        if held:
            kind, start = self.treatment or held.kind, self.treatment_date or held.start
            end = start + (held.end - held.start) if held.end and kind == held.kind else None
            return Treatment(kind, start, end)
        if not (self.treatment and self.treatment_date):
            raise InputError("To add a treatment to a case, set both treatment and treatment_date.")
        return Treatment(self.treatment, self.treatment_date)

    def _with_hormones(self, record: ClinicalRecord) -> ClinicalRecord:
        others = tuple(each for each in record.treatments if each.kind != HORMONE_THERAPY)
        start, first = self.hormone_therapy, first_local_treatment(record)
        if start is False:
            return replace(record, treatments=others)
        if start is True and others != record.treatments:
            return record
        if not isinstance(start := first.start if first and start == "planned" else start, date):
            raise InputError("A case needs the start of it: hormone_therapy=YYYY-MM-DD.")
        return replace(record, treatments=(*others, Treatment(HORMONE_THERAPY, start)))

    def _hormones_years(self, origin: date | None, last_years: float) -> float:
        if isinstance(self.hormone_therapy, date):
            if not origin:
                raise InputError("A date for hormone_therapy needs a treatment_date beside it.")
            return years_between(origin, self.hormone_therapy)
        # Of unknown start, it may be salvage, and may have lowered the last value.
        return 0 if self.hormone_therapy == "planned" else last_years - 1 / DAYS_A_YEAR


def _hormones(text: str) -> date | bool | Literal["planned"]:
    if text.lower() == "planned":
        return "planned"
    return cells.parse_date(text) if cells.date_readings(text) else cells.parse_yes_no(text)
