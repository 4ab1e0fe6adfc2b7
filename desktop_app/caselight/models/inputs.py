"""Declaring a model's inputs, and reading and showing their values."""

import math
import re
from collections.abc import Iterable, Sequence, Sized
from typing import Any

from caselight.models.contract import Input, RiskModel
from caselight.models.field_kinds import Field
from caselight.models.fields import FIELDS
from caselight.models.markers import PSA
from caselight.models.sources import Clinical, Marker, ScoreOf
from caselight.models.wording import percent
from caselight.pathology.bag import Bag

PSA_HISTORY = Input("psa_history", "PSA history", Marker(PSA))


def clinical(
    name: str,
    valid: tuple[float, float] | None = None,
    choices: Sequence[str] = (),
    optional: bool = False,
) -> Input:
    """An input from the clinical record, narrowed to what the model covers."""
    field = FIELDS[name]
    covered = tuple(choices) or field.choices
    return Input(
        name, field.label, Clinical(name), field.unit, valid or field.valid, covered, optional
    )


def field_of(entry: Input) -> Field:
    """How to read the input from text. Whatever is not in the record is typed as a number."""
    name = entry.source.field if isinstance(entry.source, Clinical) else ""
    return FIELDS.get(name) or Field.free(
        name or entry.name, entry.label, entry.unit, entry.choices
    )


def shown(entry: Input, value: object) -> str:
    """The value with its unit."""
    if isinstance(value, Bag):
        return f"{len(value.tiles):,} patches"
    if not isinstance(value, int | float | str):
        return f"{len(value)} values" if isinstance(value, Sized) else ""
    if isinstance(entry.source, ScoreOf) and entry.source.value == "risk":
        return percent(float(value))
    measured = isinstance(value, float) and not isinstance(entry.source, Clinical)
    text = f"{float(f'{value:.3g}'):g}" if measured else field_of(entry).show(value)
    return f"{text} {entry.unit}".strip()


def covered(entry: Input) -> str:
    """The choices or the range that the model takes, in words."""
    if entry.valid:
        return f"{entry.valid[0]:g} to {entry.valid[1]:g} {entry.unit}".strip()
    return ", ".join(entry.choices or field_of(entry).options) or entry.unit


def out_of_range(entry: Input, value: Any) -> str | None:
    low, high = entry.valid or (-math.inf, math.inf)
    outside = isinstance(value, int | float) and not low <= value <= high
    if outside or (isinstance(value, str) and entry.choices and value not in entry.choices):
        return f"{entry.label} is {shown(entry, value)}; this model covers {covered(entry)}."
    return None


def record_fields(models: Iterable[RiskModel]) -> tuple[Field, ...]:
    """The standard fields, then those that only these models ask of the record."""
    named = {
        entry.source.field: field_of(entry)
        for model in models
        for entry in model.inputs
        if isinstance(entry.source, Clinical)
    }
    return tuple((FIELDS | named).values())


def input_name(heading: str) -> str:
    """A column's heading as a name that can stand in a term and after ``--set``."""
    return re.sub(r"\W+", "_", heading.casefold()).strip("_")
