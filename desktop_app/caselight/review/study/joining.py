"""Joining cases to a spreadsheet by patient ID. What is ambiguous joins nothing, and is listed."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from caselight.models.patients import ID_COLUMNS, patient_key
from caselight.review.study.members import Member
from caselight.tables.table import Table

_ID_WORDS = re.compile(r"(?<![a-z])(id|mrn|pid|patid|patientid)(?![a-z])|patient (no|nr|number)")


@dataclass(frozen=True, slots=True)
class Joined:
    patient_id: str
    sheet_row: int = -1
    member: Member | None = None


@dataclass(frozen=True, slots=True)
class Join:
    """The spreadsheet's rows in their order, then the cases that it lacks."""

    rows: tuple[Joined, ...]
    id_column: str
    findings: Mapping[str, Sequence[str]]
    """Under each heading, a line for each patient or row."""


def join(members: Sequence[Member], sheet: Table | None, id_column: str = "") -> Join:
    findings: dict[str, list[str]] = defaultdict(list)
    cases = _one_for_each_patient(members, findings)
    if sheet is None:
        return Join(tuple(Joined(m.patient_id, -1, m) for m in cases.values()), "", findings)
    id_column = sheet.name(id_column) if id_column else _id_column(sheet)
    ids = sheet.text(id_column) if id_column else [None] * len(sheet)
    places: dict[str, list[int]] = defaultdict(list)
    for row, patient in enumerate(ids):
        if patient:
            places[patient_key(patient)].append(row)
        elif id_column:
            findings["Rows with no ID"].append(f"row {sheet.row_numbers[row]}")
    repeated = {key: own for key, own in places.items() if len(own) > 1}
    for own in repeated.values():
        heading = "IDs in several rows" + (", which are left out" if members else "")
        findings[heading].append(f"{ids[own[0]]}: rows {_listed(sheet.row_numbers[own].tolist())}")
    if not members:
        return Join(tuple(Joined(p or "", row) for row, p in enumerate(ids)), id_column, findings)
    if not id_column:
        findings["The spreadsheet is not joined"].append("Choose its column of patient IDs.")
    rows = []
    for key, (row, *others) in places.items():
        if not others:
            member = cases.pop(key, None)
            rows.append(Joined(member.patient_id if member else str(ids[row]), row, member))
            if member is None:
                findings["Rows with no case"].append(f"{ids[row]}: row {sheet.row_numbers[row]}")
    for key, member in cases.items():
        rows.append(Joined(member.patient_id, -1, member))
        if id_column and key not in repeated:
            findings["Cases with no row"].append(member.patient_id)
    return Join(tuple(rows), id_column, findings)


def _one_for_each_patient(
    members: Sequence[Member], findings: dict[str, list[str]]
) -> dict[str, Member]:
    by_patient: dict[str, list[Member]] = defaultdict(list)
    for member in members:
        if member.patient_id:
            by_patient[patient_key(member.patient_id)].append(member)
        else:
            findings["Cases that cannot be read"] += member.problems
    for own in by_patient.values():
        if len(own) > 1:
            findings["IDs in several cases, which are left out"].append(
                f"{own[0].patient_id}: {_listed([member.path for member in own])}"
            )
    return {key: own[0] for key, own in by_patient.items() if len(own) == 1}


def _id_column(sheet: Table) -> str:
    """By its heading alone: a column of ages can look just like one of numbered patients."""
    likely = [name for name in sheet.columns if _ID_WORDS.search(name.casefold())]
    return sheet.find(*ID_COLUMNS) or (likely[0] if len(likely) == 1 else "")


def _listed(items: Sequence[object], most: int = 8) -> str:
    return ", ".join(map(str, items[:most])) + (", …" if len(items) > most else "")
