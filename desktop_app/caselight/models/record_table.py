"""Filling the clinical record from a patient's row in a table."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from caselight.models.field_kinds import Field, Kind, Value
from caselight.models.fields import with_parsed
from caselight.models.patients import ID_COLUMNS, patient_key
from caselight.models.record import ClinicalRecord
from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError
from caselight.tables.table import Table


@dataclass(frozen=True, slots=True)
class Imported:
    record: ClinicalRecord
    filled: tuple[Field, ...]
    unused_columns: tuple[str, ...]


def column_for(table: Table, field: Field) -> str | None:
    """A column is headed by the field's name or by its label."""
    return table.find(field.name, field.label)


def column_values(table: Table, column: str, field: Field) -> list[Value | None]:
    """Each cell's value, checked against what the field allows. Errors name the cell."""
    if field.kind is not Kind.NUMBER or field.words:
        return table.parsed(column, field.parse)
    # Only the whole column shows whether 1,234 has a decimal comma.
    numbers = table.numbers(column, field.unit).tolist()
    for row, number in enumerate(numbers):
        if field.valid and (number < field.valid[0] or number > field.valid[1]):
            raise InputError(
                f"{table.where(row, column)}: {number:g} is outside {field.range_text}."
            )
    return [None if number != number else number for number in numbers]


def import_record(
    record: ClinicalRecord, table: Table, patient_id: str, fields: Iterable[Field]
) -> Imported:
    """An empty cell leaves the record's value as it is."""
    columns = {field.name: (field, column_for(table, field)) for field in fields}
    used = {name: (field, column) for name, (field, column) in columns.items() if column}
    if not used:
        raise InputError(
            f"{table.source} has no column that is named after a clinical field, such as "
            "age, psa or clinical_stage."
        )
    row = table.rows(_row_of(table, patient_id))
    filled: list[tuple[Field, Value]] = []
    for name, (field, column) in used.items():
        if (value := column_values(row, column, field)[0]) is not None:
            record = with_parsed(record, name, value, row.text(column)[0] or "")
            filled.append((field, value))
    if any(record.values.get(field.name) != value for field, value in filled):
        raise InputError(f"{table.source}: this patient's Gleason score and grade group disagree.")
    known = {column for _, column in used.values()} | {table.find(*ID_COLUMNS)}
    unused = tuple(column for column in table.columns if column not in known)
    return Imported(record, tuple(field for field, _ in filled), unused)


def _row_of(table: Table, patient_id: str) -> Array:
    column = table.find(*ID_COLUMNS)
    if not (column and patient_id):
        if len(table) > 1:
            lack = "this case has no patient ID" if column else "it has no patient_id column"
            raise InputError(f"{table.source} has {len(table)} patients, and {lack} to pick by.")
        return np.array([0])
    keys = [patient_key(text or "") for text in table.text(column)]
    rows = np.flatnonzero(np.array(keys) == patient_key(patient_id))
    if len(rows) != 1:
        raise InputError(
            f"{table.source} has {len(rows) or 'no'} rows with this patient's ID in {column}."
        )
    return rows
