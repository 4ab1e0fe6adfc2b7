"""From a study's folder and spreadsheet to its table."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.dtypes import StringDType

from caselight.cases.study import Study
from caselight.models.patients import patient_key
from caselight.review.case_row import ID_COLUMN, Group, Value
from caselight.review.score_columns import SCAN_DATE
from caselight.review.study.endpoints import day_numbers, endpoints
from caselight.review.study.joining import Joined, join
from caselight.review.study.kinds import Kind, kinds_of
from caselight.review.study.members import Block, Member, file_stamp, read_members
from caselight.review.study.table import (
    ENDPOINTS,
    SPLIT_COLUMN,
    SPREADSHEET,
    TEST,
    TRAINING,
    StudyTable,
)
from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError
from caselight.runtime.progress import SILENT, Progress
from caselight.tables.joined import JoinedTable
from caselight.tables.table import Table

PUBLISH_EVERY_S = 3.0
MISSING_PARTS = "Parts of cases that are missing"
UNNAMED_SCANS = "Cases with scans that are not named Pre, Mid or Post, which models need"


@dataclass
class StudyReader:
    """Keeps what it has read, so that a second reading costs only what has changed."""

    members: dict[Path, Member] = field(default_factory=dict)
    _sheet: tuple[object, Table] | None = None
    _last: tuple[object, StudyTable] | None = None

    def read(self, study: Study, progress: Progress = SILENT) -> StudyTable:
        """While cases are being measured, it publishes the table so far."""
        findings: dict[str, list[str]] = {}
        sheet = None
        with _listing(findings, "The spreadsheet cannot be read"):
            sheet = self._spreadsheet(study, progress)
        members: list[Member] = []
        due = time.monotonic() + PUBLISH_EVERY_S if self._last else 0.0
        for members in read_members(study.folder, self.members, progress):
            if sum(not member.is_measured for member in members) > 1 and time.monotonic() > due:
                progress.publish(assemble(replace(study, scores=()), members, sheet, findings))
                due = time.monotonic() + PUBLISH_EVERY_S * (1 + len(members) / 500)
        if not members and sheet is None:
            empty = [f"{study.folder} has no cases and no spreadsheet."]
            raise InputError(next(iter(findings.values()), empty)[0])
        reads = replace(study, blinded=False, measurements=()), members, sheet
        if (last := self._last) is None or last[0] != reads:
            last = reads, assemble(study, members, sheet, findings, progress.part(1, 1))
        found = last[1] if last[1].study == study else replace(last[1], study=study)
        self._last = reads, found
        return found

    def _spreadsheet(self, study: Study, progress: Progress) -> Table | None:
        from caselight.tables.reading import read_table

        if (path := study.spreadsheet) is None:
            return None
        key = path, study.worksheet, file_stamp(path)
        if (kept := self._sheet) is None or kept[0] != key:
            progress.update(0, f"Reading {path.name}")
            kept = self._sheet = key, read_table(path, study.worksheet or None)
        return kept[1]


def assemble(
    study: Study,
    members: Sequence[Member],
    sheet: Table | None,
    found_before: Mapping[str, list[str]] | None = None,
    progress: Progress = SILENT,
) -> StudyTable:
    """A step that fails is listed among the findings, and costs only its own columns."""
    findings = dict(found_before or {})
    id_column = study.id_column if sheet and study.id_column in sheet else ""
    joined = join(members, sheet, id_column)
    rows, cases = joined.rows, tuple(row.member for row in joined.rows)
    findings |= {heading: list(lines) for heading, lines in joined.findings.items()}
    table = JoinedTable.of(sheet, np.array([row.sheet_row for row in rows], int), study.folder.name)
    labels = _labels(rows, table.row_numbers)
    if joined.id_column or members:
        ids = np.array([row.patient_id for row in rows], StringDType())
        table = table.without(joined.id_column).with_columns({ID_COLUMN: ids})
        table = replace(table, key_column=ID_COLUMN)
    groups = {name: SPREADSHEET for name in table.columns if name not in table.computed}
    scan_days: dict[str, list[tuple[Array, Array]]] = {}
    added = {}
    for name, group, values, days in _case_columns(cases):
        name = f"case_{name}" if name in table else name
        added[name], groups[name], scan_days[name] = values, group, days
    if study.split:
        tested = set(map(patient_key, study.split.patients))
        parts = [TEST if patient_key(row.patient_id) in tested else TRAINING for row in rows]
        added[SPLIT_COLUMN], groups[SPLIT_COLUMN] = np.array(parts, StringDType()), ENDPOINTS
    table = table.with_columns(added)
    result = StudyTable(study, table, labels, cases, joined.id_column, groups, {}, scan_days)
    with _listing(findings, "The endpoints cannot be built"):
        result = _with_endpoints(result, findings)
    for model_id in study.scores:
        from caselight.review.study.scores import with_score

        with _listing(findings, "Scores that cannot be added"):
            result = with_score(result, model_id, findings, progress)
    findings[MISSING_PARTS] = [
        f"{member.patient_id}: {problem}"
        for member in cases
        if member
        for problem in member.problems
    ]
    findings[UNNAMED_SCANS] = [
        member.patient_id
        for member in cases
        if member and any(name.startswith(f"{SCAN_DATE}scan") for name in member.clinical)
    ]
    findings["Rows that are not data"] = list(table.skipped)
    return replace(
        result,
        kinds=_kinds(result),
        findings={heading: lines for heading, lines in findings.items() if lines},
    )


def _labels(rows: Sequence[Joined], row_numbers: Array) -> tuple[str, ...]:
    counts = Counter(row.patient_id for row in rows)
    return tuple(
        patient if patient and counts[patient] == 1 else f"{patient} (row {number})".lstrip()
        for patient, number in zip((row.patient_id for row in rows), row_numbers, strict=True)
    )


def _case_columns(
    cases: Sequence[Member | None],
) -> Iterator[tuple[str, str, Array, list[tuple[Array, Array]]]]:
    """Each column's name, group, values and scan days. One that no case fills is left out."""
    records = [member.clinical if member else {} for member in cases]
    for name in dict.fromkeys(name for record in records for name in record):
        yield name, Group.CLINICAL, _clinical([record.get(name) for record in records]), []
    alike: dict[tuple[str, ...], dict[int, Block]] = defaultdict(dict)
    for row, member in enumerate(cases):
        for block in member.blocks if member else ():
            alike[block.columns][row] = block
    columns: dict[str, tuple[str, Array, list[tuple[Array, Array]]]] = {}
    for names, blocks in alike.items():
        rows, group = np.array(list(blocks)), next(iter(blocks.values())).group
        days = rows, day_numbers([block.scanned for block in blocks.values()])
        matrix = np.array([block.values for block in blocks.values()])
        for name, values in zip(names, matrix.T, strict=True):
            if name not in columns:
                columns[name] = group, np.full(len(cases), np.nan), []
            columns[name][1][rows] = values
            columns[name][2].append(days)
    yield from ((name, *found) for name, found in columns.items() if not np.isnan(found[1]).all())


def _clinical(values: Sequence[Value | None]) -> Array:
    if all(value is None or type(value) in (int, float) for value in values):
        return np.array(values, float)
    words = {"None": "", "True": "yes", "False": "no"}
    return np.array([v if isinstance(v, str) else words.get(str(v), str(v)) for v in values], "T")


def _with_endpoints(found: StudyTable, findings: dict[str, list[str]]) -> StudyTable:
    if found.study.endpoints is None:
        return found
    built, lacking = endpoints(found.table, found.study.endpoints)
    findings["Patients who lack an endpoint"] = [
        f"{found.labels[row]}: {cause}" for cause, rows in lacking.items() for row in rows
    ]
    columns = {name: values for endpoint in built for name, values in endpoint.columns().items()}
    return replace(
        found,
        table=found.table.with_columns(columns),
        groups={**found.groups, **dict.fromkeys(columns, ENDPOINTS)},
        endpoints=tuple(built),
    )


def _kinds(found: StudyTable) -> dict[str, Kind]:
    measured = (Group.MEASUREMENTS, Group.RADIOMICS, Group.SLIDES, Group.SCORES)
    kinds = {name: Kind.NUMBER for name, group in found.groups.items() if group in measured}
    return kinds | kinds_of(found.table, [name for name in found.groups if name not in kinds])


@contextmanager
def _listing(findings: dict[str, list[str]], heading: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        findings.setdefault(heading, []).append(str(error))
