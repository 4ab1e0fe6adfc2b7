"""Scoring a case: the one place where a model's sources meet a case."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from caselight.cases.case import Case
from caselight.models.contract import Input, RiskModel, Scan, Situation, Values
from caselight.models.discovery import catalogue
from caselight.models.fields import PROSTATECTOMY
from caselight.models.markers import implies_prostatectomy, series_of
from caselight.models.scoring import Absent, Score, Status, evaluate, score_model
from caselight.models.sources import Clinical, Marker, Measured, MeasuredChange, SlideBag, Source
from caselight.pathology.bag import Bag
from caselight.review.judging import as_shown
from caselight.review.measuring import measured_change, measured_value
from caselight.review.results import PendingError, Results
from caselight.review.specimens import bag_step, specimen_bag
from caselight.runtime.errors import CaselightError, MissingError, UnavailableError


def score_case(
    case: Case,
    results: Results,
    models: Iterable[RiskModel] | None = None,
    instead: Mapping[Source, Any] | None = None,
) -> tuple[Score, ...]:
    """A score for each model, or for every installed one. ``instead`` asks "what if"."""
    return tuple(as_shown(case, s) for s in unjudged_scores(case, results, models, instead))


def unjudged_scores(
    case: Case,
    results: Results,
    models: Iterable[RiskModel] | None = None,
    instead: Mapping[Source, Any] | None = None,
) -> tuple[Score, ...]:
    """As the models give them, with no override and nothing withheld."""
    situation = situation_of(case)
    found: dict[Source, Any] = dict(instead or {})

    def value_of(entry: Input) -> Any:
        if entry.source not in found:
            found[entry.source] = resolve(case, results, entry)
        return found[entry.source]

    return tuple(
        score_model(model, situation, value_of, partial(_run, results))
        for model in (catalogue().models if models is None else models)
    )


def situation_of(case: Case) -> Situation:
    record = case.clinical
    dated = sorted(record.treatments, key=lambda treatment: treatment.start)
    kinds = {treatment.kind for treatment in dated}
    if implies_prostatectomy(record):
        kinds.add(PROSTATECTOMY)
    scans = tuple(
        Scan(
            point.phase or point.name,
            pet.tracer,
            frozenset(t.kind for t in dated if point.acquired and t.start < point.acquired.date()),
        )
        for point in case.timeline
        if (pet := case.pet(point))
    )
    return Situation(
        record.diagnosis,
        frozenset(kinds),
        frozenset(scan.tracer for scan in scans if scan.tracer),
        case.is_synthetic,
        tuple(treatment.kind for treatment in dated),
        scans,
        case.patient.id if case.patient else "",
    )


def resolve(case: Case, results: Results, entry: Input) -> Any:
    """The input's value in this case, or ``Absent`` with the reason."""
    try:
        value = _value(case, results, entry.source)
    except PendingError as pending:
        # Only a bag's partial result is of the kind that the model takes.
        so_far = pending.partial if isinstance(pending.partial, Bag) else None
        return Absent(Status.PENDING, f"{pending}…", so_far if so_far and so_far.tiles else None)
    except (MissingError, UnavailableError) as error:
        return Absent(Status.MISSING, str(error))
    except CaselightError as error:
        return Absent(Status.FAILED, str(error))
    return Absent() if value is None else value


def _value(case: Case, results: Results, source: Source) -> Any:
    match source:
        case Clinical(field):
            return case.clinical.values.get(field)
        case Marker(name):
            return series_of(case.clinical, name) or None
        case MeasuredChange():
            return measured_change(case, results, source)
        case Measured():
            return measured_value(case, results, source)
        case SlideBag():
            if source.specimen and all(s.specimen != source.specimen for s in case.slides):
                raise MissingError(f"Add an H&E slide of the {source.specimen.lower()} specimen.")
            return specimen_bag(case, results, source)
    return None


def _run(results: Results, model: RiskModel, values: Values) -> Score:
    if model.instant:
        return evaluate(model, values)
    keys = {name: v.serial if isinstance(v, Bag) else v for name, v in values.items()}
    task = bag_step(
        f"Scoring: {model.card.title}",
        ("score", model.id, model.version, keys),
        lambda _: evaluate(model, values),
        *(value for value in values.values() if isinstance(value, Bag)),
    )
    try:
        return results.get(task if model.is_loaded else replace(task, interactive=False))
    except PendingError:
        return Score(model, Status.PENDING, reason="Scoring…")
    except CaselightError as error:
        return Score(model, Status.FAILED, reason=str(error))
