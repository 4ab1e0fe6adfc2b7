"""The one way a model is scored: does it apply, are its inputs there and in range, what says it."""

import logging
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, TypeAlias

from caselight.models.contract import (
    Explanation,
    Input,
    NeedsInputError,
    OutOfScopeError,
    Prediction,
    Provenance,
    RiskModel,
    Situation,
    Values,
)
from caselight.models.discovery import find_model
from caselight.models.fields import FIELDS
from caselight.models.inputs import out_of_range
from caselight.models.sources import ScoreOf
from caselight.runtime.errors import CancelledError, CaselightError

_COURSE_LABELS = {"treatment": "The treatment", "treatment_date": "Date of surgery or radiotherapy"}


class Status(StrEnum):
    SCORED = "scored"
    PENDING = "pending"
    MISSING = "missing"
    NOT_APPLICABLE = "not_applicable"
    FAILED = "failed"


@dataclass(frozen=True, slots=True)
class Absent:
    """Why an input has no value. A pending one may offer a ``partial`` value meanwhile."""

    status: Status = Status.MISSING
    reason: str = ""
    partial: Any = None
    names: tuple[str, ...] = ()
    """What is missing, where that is another model's inputs."""


@dataclass(frozen=True, slots=True)
class Score:
    """A pending score has a ``prediction`` only where it is a provisional one."""

    model: RiskModel
    status: Status
    prediction: Prediction | None = None
    explanation: Explanation = field(default_factory=Explanation)
    reason: str = ""
    missing: tuple[str, ...] = ()
    inputs: Values = field(default_factory=dict)
    """The values that were found, whether or not they were enough."""
    absent: Mapping[str, Absent] = field(default_factory=dict)
    fits: bool = True
    """False where the model is not for this kind of case at all."""
    apparent: bool = False
    """The model was trained on this patient, so the score flatters it."""

    @property
    def values(self) -> Mapping[str, float]:
        return self.prediction.values if self.prediction and self.status is Status.SCORED else {}


Resolve: TypeAlias = Callable[[Input], Any]
"""An input's value, or ``Absent``."""
Evaluate: TypeAlias = Callable[[RiskModel, Values], Score]


def evaluate(model: RiskModel, values: Values) -> Score:
    """Call the model on checked values. Whatever goes wrong in it stays in its own score."""
    try:
        prediction = model.predict(values)
        if not all(map(math.isfinite, prediction.values.values())):
            return Score(model, Status.FAILED, reason="The model gave no finite number.")
        explanation = model.explain(values)
        if not (isinstance(prediction.headline, str) and isinstance(explanation, Explanation)):
            raise TypeError("predict must give a headline as text, and explain an Explanation")
        return Score(model, Status.SCORED, prediction, explanation)
    except OutOfScopeError as error:
        return Score(model, Status.NOT_APPLICABLE, reason=str(error))
    except NeedsInputError as error:
        return _missing(model, dict.fromkeys(error.args, Absent()))
    except CancelledError:
        raise
    except Exception as error:
        return _failure(model, error)


def score_model(
    model: RiskModel, situation: Situation | None, resolve: Resolve, run: Evaluate = evaluate
) -> Score:
    """Score one model. ``situation`` is None for values that are typed and belong to no case."""
    try:
        return _refusal(model, situation) or _scored(model, situation, resolve, run)
    except CancelledError:
        raise
    except Exception as error:
        return _failure(model, error)


def _refusal(model: RiskModel, situation: Situation | None) -> Score | None:
    reason: str | None
    if model.card.provenance is Provenance.SIMULATED and not (situation and situation.synthetic):
        reason = "It was fitted on simulated data, so it scores only the synthetic demo cases."
    elif situation is None:
        return None
    elif model.diagnoses and not situation.diagnosis:
        return Score(model, Status.MISSING, reason="Needs: Diagnosis.", missing=("diagnosis",))
    else:
        reason = wrong_diagnosis(model, situation.diagnosis) or model.why_not(situation)
    return Score(model, Status.NOT_APPLICABLE, reason=reason, fits=False) if reason else None


def wrong_diagnosis(model: RiskModel, diagnosis: str) -> str | None:
    if model.diagnoses and diagnosis and diagnosis not in model.diagnoses:
        return f"It is for {' or '.join(model.diagnoses)} cancer."
    return None


def _scored(
    model: RiskModel, situation: Situation | None, resolve: Resolve, run: Evaluate
) -> Score:
    values: dict[str, Any] = {}
    absent: dict[str, Absent] = {}
    for entry in model.inputs:
        found = resolve(entry)
        if isinstance(found, Absent) and isinstance(entry.source, ScoreOf):
            other = score_model(find_model(entry.source.model), situation, resolve, run)
            found = _value_from(other, entry.source.value)
        if isinstance(found, Absent):
            absent[entry.name] = found
            found = found.partial
        if found is not None:
            values[entry.name] = found
    score = _obstacle(model, values, absent) or run(model, values)
    waiting = [why.reason for why in absent.values() if why.status is Status.PENDING]
    if waiting and score.status in (Status.SCORED, Status.MISSING) and not score.missing:
        score = replace(score, status=Status.PENDING, reason=waiting[0])
    apparent = model.has_seen(values) or bool(
        situation and situation.patient_id and model.was_trained_on(situation.patient_id)
    )
    return replace(score, inputs=values, absent=absent, apparent=apparent)


def _obstacle(model: RiskModel, values: Values, absent: Mapping[str, Absent]) -> Score | None:
    """What most needs saying: no further input helps a value that is out of range."""
    for entry in model.inputs:
        if entry.name in values and (reason := out_of_range(entry, values[entry.name])):
            return Score(model, Status.NOT_APPLICABLE, reason=reason)
    required = [entry.name for entry in model.inputs if not entry.optional]
    lacking = {name: absent[name] for name in required if name not in values}
    for status in (Status.NOT_APPLICABLE, Status.MISSING, Status.FAILED, Status.PENDING):
        if causes := {name: why for name, why in lacking.items() if why.status is status}:
            if status is Status.MISSING:
                return _missing(model, causes)
            return Score(model, status, reason=next(iter(causes.values())).reason)
    return None


def _missing(model: RiskModel, causes: Mapping[str, Absent]) -> Score:
    """Fields of the record are listed together, whichever model asks for them."""
    labels = _COURSE_LABELS | {name: entry.label for name, entry in FIELDS.items()}
    labels |= {entry.name: entry.label for entry in model.inputs}
    names: list[str] = []
    listed, reasons = [], []
    for name, why in causes.items():
        names += why.names or [name]
        if not why.reason or (why.names and FIELDS.keys() >= set(why.names)):
            listed += [labels.get(each, each) for each in why.names or [name]]
        else:
            reasons.append(why.reason)
    said = [f"Needs: {', '.join(dict.fromkeys(listed))}."] * bool(listed) + reasons
    reason = " ".join(dict.fromkeys(said))
    return Score(model, Status.MISSING, reason=reason, missing=tuple(dict.fromkeys(names)))


def _value_from(other: Score, name: str) -> float | Absent:
    if other.status is Status.SCORED:
        return other.values[name]
    partial = other.prediction.values[name] if other.prediction else None
    return Absent(other.status, other.reason, partial, other.missing)


def _failure(model: RiskModel, error: Exception) -> Score:
    logging.getLogger(__name__).debug("Model %s failed", model.id, exc_info=error)
    plain = isinstance(error, CaselightError)
    reason = str(error) if plain else f"The model failed: {type(error).__name__}: {error}"
    return Score(model, Status.FAILED, reason=reason)
