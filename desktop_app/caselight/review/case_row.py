"""One case as one flat row of a study's table. It never holds the patient's name."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date
from enum import StrEnum
from functools import partial
from itertools import combinations
from typing import TypeAlias

from caselight.cases.case import Case
from caselight.cases.records import TimePoint
from caselight.contours.structure import Presence, Structure
from caselight.imaging.volume import Units
from caselight.models.contract import RiskModel
from caselight.models.discovery import catalogue
from caselight.models.inputs import input_name
from caselight.models.scoring import Status
from caselight.models.sources import Phase
from caselight.radiomics.changes import change
from caselight.radiomics.settings import preset_for, preset_named
from caselight.review import following
from caselight.review.attending import attention_models, source_of
from caselight.review.measuring import Image, features_task
from caselight.review.results import Results
from caselight.review.row_cache import Remembering, remembered
from caselight.review.row_subjects import row_subjects
from caselight.review.score_columns import SCAN_DATE, date_columns, score_columns
from caselight.review.scoring import score_case
from caselight.review.specimens import specimen_bag
from caselight.runtime.errors import CaselightError, MissingError
from caselight.runtime.fingerprint import fingerprint

Value: TypeAlias = bool | float | str | date
ID_COLUMN = "patient_id"


class Group(StrEnum):
    CLINICAL = "Clinical"
    MEASUREMENTS = "Measurements"
    SCORES = "Scores"
    RADIOMICS = "Radiomics"
    SLIDES = "Slide features"


@dataclass(frozen=True, slots=True)
class RowSettings:
    """What to compute beyond the clinical record. ``models`` are IDs; None is every one."""

    measurements: bool = True
    radiomics: bool = True
    slides: bool = True
    models: tuple[str, ...] | None = None


@dataclass(frozen=True, slots=True)
class Part:
    """Columns of one kind. ``scanned`` is the day of the latest scan or marker that they read."""

    group: Group
    values: Mapping[str, Value]
    scanned: date | None = None


@dataclass(frozen=True, slots=True)
class CaseRow:
    patient_id: str
    parts: tuple[Part, ...]
    problems: tuple[str, ...] = ()
    """A sentence for each part whose columns are missing."""

    @property
    def values(self) -> dict[str, Value]:
        """By column, the ID first. What is undefined is left out."""
        cells = {name: v for part in self.parts for name, v in part.values.items() if v == v}
        return {ID_COLUMN: self.patient_id} | cells


def case_row(case: Case, results: Results, settings: RowSettings | None = None) -> CaseRow:
    """``results`` computes at once. Numbers are kept on disk, so a second call loads no image."""
    settings, results = settings or RowSettings(), Remembering(results)
    problems: list[str] = []
    parts = [Part(Group.CLINICAL, _clinical(case))]
    subjects = row_subjects(case, problems) if settings.measurements or settings.radiomics else []
    for subject in subjects if settings.measurements else ():
        parts += _under(subject.prefix, _measurements(case, results, subject.drawn, problems))
    parts += _scores(case, results, settings, problems)
    for subject in subjects if settings.radiomics else ():
        parts += _under(subject.prefix, _radiomics(case, results, subject.drawn, problems))
    if settings.slides and case.slides:
        with _named(problems, Group.SLIDES):
            parts.append(Part(Group.SLIDES, _pooled(case, results)))
    patient_id = case.patient.id if case.patient else ""
    return CaseRow(patient_id, tuple(parts), tuple(dict.fromkeys(problems)))


def visit_name(case: Case, point: TimePoint) -> str:
    """Its phase, or else its place: names such as dates would differ between patients."""
    phases = [each.phase for each in case.timeline]
    if point.phase and phases.count(point.phase) == 1:
        return point.phase.lower()
    # Every patient's baseline shares a column, however many scans follow it.
    is_baseline = point == case.timeline[0] and not point.phase and Phase.PRE not in phases
    return "pre" if is_baseline else f"scan{case.timeline.index(point) + 1}"


def _clinical(case: Case) -> dict[str, Value]:
    values: dict[str, Value] = dict(case.clinical.values)
    if case.patient and case.patient.sex:
        values.setdefault("sex", case.patient.sex)
    for treatment in sorted(case.clinical.treatments, key=lambda each: each.start):
        values.setdefault(f"{input_name(treatment.kind)}_start", treatment.start)
    for marker in sorted(case.clinical.markers, key=lambda each: each.taken):
        values[f"last_{marker.name}_date"] = marker.taken
    dated = ((point, day) for point in case.timeline if (day := _day(point)))
    return values | {SCAN_DATE + visit_name(case, point): day for point, day in dated}


def _under(prefix: str, parts: Iterable[Part]) -> Iterator[Part]:
    return (replace(p, values={prefix + k: v for k, v in p.values.items()}) for p in parts)


def _measurements(
    case: Case, results: Results, tumours: Mapping[TimePoint, Structure], problems: list[str]
) -> Iterator[Part]:
    visits, quantities = {}, {}
    for point, tumour in tumours.items():
        if course := following.lesion_course(case, results, tumour.lesion_id):
            name, visit = visit_name(case, point), course.visits[case.timeline.index(point)]
            visits[name], quantities = visit, {q.name: q for q in course.quantities}
            problems += [f"{tumour.name} at {point.name}: {visit.remark}"] * bool(visit.remark)
            values = {f"{key}_{name}": visit.value(q) for key, q in quantities.items()}
            yield Part(Group.MEASUREMENTS, values, _day(point))
    for (early, before), (late, after) in combinations(visits.items(), 2):
        changes = {}
        for key, quantity in quantities.items():
            column = f"{key}_{late}_minus_{early}"
            changes[column], changes[f"{column}_pct"] = following.change(quantity, before, after)
        yield Part(Group.MEASUREMENTS, changes, _day(after.time_point))


def _radiomics(
    case: Case, results: Results, tumours: Mapping[TimePoint, Structure], problems: list[str]
) -> Iterator[Part]:
    """IBSI's features on each scan itself, and ITK's after warping to the first."""
    images: tuple[Image, ...] = ("ct", "pet")
    for image, warped in ((image, warped) for warped in (False, True) for image in images):
        found = {}
        for point, tumour in tumours.items():
            series = case.anatomy(point) if image == "ct" else case.pet(point)
            if series and tumour.presence == Presence.PRESENT:
                with _named(problems, Group.RADIOMICS):
                    if image == "pet" and series.units != Units.SUV:
                        raise MissingError(f"The PET of {point.name} is not in SUV.")
                    prefix = "mr" if image == "ct" and series.units != Units.HU else image
                    values = _features(case, results, tumour, image, series.units, warped)
                    found[point] = (prefix, series.tracer), values
        for point, ((prefix, _), values) in found.items():
            name = visit_name(case, point)
            columns = {f"{prefix}_{tag}_{name}": value for tag, value in values.items()}
            yield Part(Group.RADIOMICS, columns, _day(point))
        for (early, (kind, before)), (late, (other, after)) in combinations(found.items(), 2):
            if kind == other:
                span = f"{visit_name(case, late)}_minus_{visit_name(case, early)}"
                deltas = {
                    f"{kind[0]}_{tag}_{span}": change(before[tag], after[tag]).absolute
                    for tag in before
                }
                yield Part(Group.RADIOMICS, deltas, _day(late))


def _features(
    case: Case, results: Results, tumour: Structure, image: Image, units: str, warped: bool
) -> Mapping[str, float]:
    if not warped:
        return results.get(features_task(case, tumour, image, preset_for(units))).values
    if tumour.propagated:
        raise MissingError(f"{tumour.name} was carried over, so warped back it has its old shape.")
    # A family at a time, as models ask for them, so that fitting finds them in the cache.
    preset, values = preset_named("itk"), dict[str, float]()
    for family in preset.families:
        task = features_task(case, tumour, image, replace(preset, families=(family,)), True)
        values.update(results.get(task).values)
    return values


def _scores(
    case: Case, results: Results, settings: RowSettings, problems: list[str]
) -> Iterator[Part]:
    def score(model: RiskModel) -> dict[str, float]:
        (found,) = score_case(case, results, [model])
        if found.status is Status.FAILED:
            problems.append(f"{model.card.title}: {found.reason}")
        return dict(found.values)

    models = [m for m in catalogue().models if settings.models is None or m.id in settings.models]
    key, record = fingerprint(case) if models else "", _clinical(case)
    for model in models:
        mine = fingerprint(key, model.id, model.version)
        values = score(model) if model.instant else remembered(mine, partial(score, model))
        read = [
            day for name in date_columns(model.inputs) if isinstance(day := record.get(name), date)
        ]
        columns = score_columns(model, case.patient.id if case.patient else "", values.items())
        yield Part(Group.SCORES, columns, max(read, default=None))


def _pooled(case: Case, results: Results) -> dict[str, float]:
    """The mean over the scored specimen's tiles."""
    if not (models := attention_models()):
        raise MissingError("No slide model is installed.")
    source = replace(source_of(models[0]), specimen="")

    def pool() -> dict[str, float]:
        bag = specimen_bag(case, results, source)
        if not bag.tiles:
            raise MissingError("The slides hold no tissue.")
        means = bag.features.mean(axis=0).tolist()
        return {f"slide_feature_{number}": mean for number, mean in enumerate(means, 1)}

    reads = case.slides, case.scored_specimen, case.exclusions, case.inclusions
    return remembered(fingerprint("pooled", source, reads, case.imported_features), pool)


@contextmanager
def _named(problems: list[str], group: Group) -> Iterator[None]:
    try:
        yield
    except CaselightError as error:
        problems.append(f"{group}: {error}")


def _day(point: TimePoint) -> date | None:
    return point.acquired.date() if point.acquired else None
