"""Declaring a model's inputs, and reading and showing their values."""

import math
from collections.abc import Sequence
from typing import Any

from caselight.models.contract import Input
from caselight.models.fields import FIELDS, Field
from caselight.models.sources import Clinical
from caselight.pathology.bag import Bag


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
    if isinstance(entry.source, Clinical) and entry.source.field in FIELDS:
        return FIELDS[entry.source.field]
    return Field.free(entry.name, entry.label, entry.unit, entry.choices)


def shown(entry: Input, value: object) -> str:
    """The value with its unit."""
    if isinstance(value, Bag):
        return f"{len(value.tiles):,} patches"
    if not isinstance(value, int | float | str):
        return f"{len(value)} values" if isinstance(value, Sequence) else ""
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
    if outside or (entry.choices and value not in entry.choices):
        return f"{entry.label} is {shown(entry, value)}; this model covers {covered(entry)}."
    return None
