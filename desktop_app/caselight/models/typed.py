"""Scoring values that are typed, with no case."""

from collections.abc import Iterable, Mapping
from typing import Any

from caselight.models.contract import Input, RiskModel
from caselight.models.field_kinds import Field, is_blank
from caselight.models.fields import FIELDS, with_typed
from caselight.models.inputs import field_of, record_fields
from caselight.models.marker_tables import History
from caselight.models.record import ClinicalRecord
from caselight.models.scoring import Absent, Score, Status, score_model, wrong_diagnosis
from caselight.models.sources import Clinical, Marker, SlideBag
from caselight.models.typed_course import COURSE_SETTINGS, TypedCourse
from caselight.runtime.errors import InputError
from caselight.tables import cells


def score_values(model: RiskModel, values: Mapping[str, Any]) -> Score:
    """Score inputs given by name, as text (``"cT2b"``, ``"4+3"``) or as they are."""
    read = _read(model, values)
    if reason := wrong_diagnosis(model, read.get("diagnosis", "")):
        return Score(model, Status.NOT_APPLICABLE, reason=reason, fits=False)

    def resolve(entry: Input) -> Any:
        also = entry.source.field if isinstance(entry.source, Clinical) else entry.name
        return read.get(entry.name, read.get(also, Absent()))

    return score_model(model, None, resolve)


def with_settings(
    record: ClinicalRecord, settings: Mapping[str, str], models: Iterable[RiskModel]
) -> ClinicalRecord:
    """The record with these typed in, the fields that only the models name included."""
    own = {field.name: field for field in record_fields(models) if field.name not in FIELDS}
    for name, text in settings.items():
        if name in own:
            record = record.with_value(name, None if is_blank(text) else _one(own[name], text))
        elif name not in COURSE_SETTINGS:
            record = with_typed(record, name, text)
    return TypedCourse.of({k: v for k, v in settings.items() if k not in own}).record(record)


def with_course(
    model: RiskModel, typed: Mapping[str, str], history: History | None
) -> dict[str, Any]:
    """The values, with the history and the treatment that it follows joined as one input."""
    names = [entry.name for entry in model.inputs if isinstance(entry.source, Marker)]
    if history and not names:
        raise InputError(f"{model.id} takes no PSA history.")
    values: dict[str, Any] = {
        k: v for k, v in typed.items() if not (names and k in COURSE_SETTINGS)
    }
    return values | ({names[0]: TypedCourse.of(typed).series(history)} if history else {})


def _read(model: RiskModel, values: Mapping[str, Any]) -> dict[str, Any]:
    inputs = {entry.name: entry for entry in model.inputs}
    read: dict[str, Any] = {}
    for name, value in values.items():
        if name not in inputs and name not in FIELDS:
            raise InputError(
                f"{model.id} has no input {cells.quoted(name)}. It takes {', '.join(inputs)}."
            )
        if name in inputs and isinstance(inputs[name].source, SlideBag | Marker):
            if isinstance(value, str):
                raise InputError(f"{inputs[name].label} ({name}) cannot be typed as one value.")
            read[name] = value
        elif not is_blank(text := str(value)):
            read[name] = _one(field_of(inputs[name]) if name in inputs else FIELDS[name], text)
    # A Gleason score typed in either of the biopsy's fields fills the other.
    for typed, other in (_BIOPSY, _BIOPSY[::-1]):
        if "+" in (text := str(values.get(typed, ""))):
            read.setdefault(other, FIELDS[other].read(text))
    return read


_BIOPSY = ("biopsy_gleason", "biopsy_grade_group")


def _one(field: Field, text: str) -> Any:
    try:
        return field.read(text)
    except InputError as error:
        raise InputError(f"{field.label} ({field.name}): {error}") from None
