"""A cohort's features at each time point, and their changes, as one matrix."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, product
from pathlib import Path
from typing import Literal

import numpy as np

from caselight.contours.structure import Role
from caselight.models.cohort import Cohort
from caselight.models.contract import Input
from caselight.models.inputs import input_name
from caselight.models.patients import ID_COLUMNS
from caselight.models.sources import Clinical, Measured, Phase
from caselight.radiomics.definitions import describe, family_features
from caselight.radiomics.settings import preset_named
from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError
from caselight.runtime.progress import Progress
from caselight.tables import cells
from caselight.tables.table import Table
from caselight_plugins.serial_pet.classifier import Feature

_PHASE_COLUMNS = ("timepoint", "time_point", "phase", "scan", "visit")
_PHASE = "(pre|mid|post)(?:_(?:crt|rt|treatment))?"
_IMAGES: tuple[Literal["ct", "pet"], ...] = ("ct", "pet")


@dataclass(frozen=True, slots=True, eq=False)
class Measurement:
    """One quantity at one phase, with a value or NaN for each patient."""

    quantity: str
    phase: Phase
    input: Input
    values: Array


def measurements_of(
    cohort: Cohort, phases: Sequence[Phase], progress: Progress
) -> list[Measurement]:
    """Mapped columns, and the long tables if there are any, else the cases, else other columns."""
    mapped = {name: cohort.table.name(column) for name, column in cohort.columns.items()}
    if cohort.measurements:
        found = [each for table in cohort.measurements for each in _from_long_table(cohort, table)]
    elif cohort.cases:
        found = _from_cases(cohort, phases, progress)
    else:
        rest = (column for column in cohort.table.columns if column not in mapped.values())
        found = _from_columns(cohort, [(column, column) for column in rest])
    found += _from_columns(cohort, list(mapped.items()))
    if len({each.input.name for each in found}) < len(found):
        raise InputError("Two columns name the same feature at the same time point. Rename one.")
    found = [each for each in found if each.phase in phases and not np.isnan(each.values).all()]
    if not found:
        raise InputError(
            f"No feature was found at {' or '.join(phases)}. Give columns such as volume_pre and "
            "volume_post, a --measurements table with a timepoint column, or a --study of cases "
            "that are contoured and registered."
        )
    return found


def with_changes(found: Sequence[Measurement]) -> tuple[list[Feature], Array]:
    """Each value, then each later value minus each earlier one."""
    features = [Feature(each.input.label, each.input.name) for each in found]
    columns = [each.values for each in found]
    by_quantity: dict[str, dict[Phase, Measurement]] = {}
    for each in found:
        by_quantity.setdefault(each.quantity, {})[each.phase] = each
    for quantity, at in by_quantity.items():
        for early, late in combinations([at[phase] for phase in Phase if phase in at], 2):
            label = f"{quantity}, {late.phase} − {early.phase}"
            features.append(Feature(label, late.input.name, early.input.name))
            columns.append(late.values - early.values)
    return features, np.column_stack(columns)


def _typed(quantity: str, phase: Phase, values: Array) -> Measurement:
    """Another program measured it, so Caselight cannot, and it is typed into the record."""
    name = input_name(f"{quantity} {phase}")
    return Measurement(quantity, phase, Input(name, f"{quantity}, {phase}", Clinical(name)), values)


def _from_columns(cohort: Cohort, named: Sequence[tuple[str, str]]) -> list[Measurement]:
    """``named`` pairs a heading, such as volume_pre, with the column that holds it."""
    found = []
    for heading, column in named:
        name = input_name(heading)
        if column != cohort.endpoint and (match := re.search(f"(?:^|_){_PHASE}$|^{_PHASE}_", name)):
            quantity = name[: match.start()] + name[match.end() :] or "value"
            phase = Phase((match[1] or match[2]).capitalize())
            if _holds_numbers(cohort.table, column):
                found.append(_typed(quantity, phase, cohort.table.numbers(column)))
    return found


def _from_long_table(cohort: Cohort, table: Table) -> list[Measurement]:
    when = table.find(*_PHASE_COLUMNS) or _PHASE_COLUMNS[0]
    owners, phases = cohort.owners(table), table.parsed(when, _phase)
    rows: dict[Phase, dict[int, int]] = {}
    for row, (owner, phase) in enumerate(zip(owners.tolist(), phases, strict=True)):
        if owner >= 0 and phase and rows.setdefault(phase, {}).setdefault(owner, row) != row:
            raise InputError(f"{table.where(row, when)}: this patient has an earlier {phase} row.")
    # An outcome repeated in the long table would be the perfect feature.
    others = {when, table.find(*ID_COLUMNS), table.find(cohort.endpoint)}
    prefix = f"{Path(table.source).stem} " if len(cohort.measurements) > 1 else ""
    found = []
    for column in table.columns:
        if column not in others and _holds_numbers(table, column):
            numbers = table.numbers(column)
            for phase, row_of in rows.items():
                values = np.full(len(cohort.table), np.nan)
                values[list(row_of)] = numbers[list(row_of.values())]
                found.append(_typed(prefix + column, phase, values))
    return found


def _from_cases(cohort: Cohort, phases: Sequence[Phase], progress: Progress) -> list[Measurement]:
    """The paper's features: ITK's, on CT and SUV, in the frame of the Pre scan."""
    preset = preset_named("itk")
    tags = [
        tag for family in preset.families for tag in family_features(family, preset.aggregations)
    ]
    named = {}
    for phase, image, tag in product(phases, _IMAGES, tags):
        quantity = f"{image.upper()} {describe(tag).label}"
        source = Measured(Role.PRIMARY, phase, tag, image, "itk", True, drawn_independently=True)
        entry = Input(input_name(f"{image} {tag} {phase}"), f"{quantity}, {phase}", source)
        named[entry] = quantity, phase
    gathered = cohort.gather(list(named), progress)
    return [
        Measurement(*what, entry, np.array([_number(value) for value in gathered[entry.name]]))
        for entry, what in named.items()
    ]


def _number(value: object) -> float:
    return value if isinstance(value, float) else np.nan


def _holds_numbers(table: Table, column: str) -> bool:
    """Dates and notes are passed over. A stray word among numbers is reported on reading."""
    return any(cells.number_readings(text) for text in table.text(column)[:50] if text)


def _phase(text: str) -> Phase:
    if not (match := re.fullmatch(_PHASE, input_name(text))):
        raise InputError(f"{cells.quoted(text)} is not pre, mid or post.")
    return Phase(match[1].capitalize())
