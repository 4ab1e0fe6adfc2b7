"""A study's cases, spreadsheet, endpoints and scores as one table."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from caselight.cases.study import Study
from caselight.review.case_row import ID_COLUMN, Group
from caselight.review.study.endpoints import Endpoint
from caselight.review.study.kinds import Kind
from caselight.review.study.members import Member
from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError
from caselight.runtime.identity import new_id
from caselight.tables.joined import JoinedTable

SPREADSHEET, ENDPOINTS = "Spreadsheet", "Endpoints"
SPLIT_COLUMN, TRAINING, TEST = "study_split", "training", "test"
GROUP_ORDER = (ENDPOINTS, SPREADSHEET, *Group)
_OUTCOME = re.compile(
    r"endpoint_.*|outcome|status|event|recurr.*|relapse|bcr|metastasis|died|death"
)
_TIME_WORDS = "years|months|weeks|days|time|followup|fu"
_REVEALING = (SPREADSHEET, ENDPOINTS, Group.SCORES)
"""Any column of the spreadsheet may be an outcome."""


@dataclass(frozen=True, eq=False)
class StudyTable:
    study: Study
    table: JoinedTable
    labels: tuple[str, ...]
    """What each row goes by: its patient ID, made unique where that repeats or is absent."""
    members: tuple[Member | None, ...]
    id_column: str
    """In the spreadsheet."""
    groups: Mapping[str, str]
    """Of every column but the ID."""
    kinds: Mapping[str, Kind]
    scan_days: Mapping[str, Sequence[tuple[Array, Array]]]
    """For a column that reads scans, some rows with the day of the latest scan in each."""
    endpoints: tuple[Endpoint, ...] = ()
    findings: Mapping[str, Sequence[str]] = field(default_factory=dict)
    fingerprint: str = field(default_factory=new_id)

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def row_of(self) -> dict[str, int]:
        return {label: row for row, label in enumerate(self.labels)}

    @cached_property
    def visible(self) -> tuple[str, ...]:
        """The columns by group, without outcomes and scores while the study is blinded."""
        shown = [g for g in GROUP_ORDER if not (self.study.blinded and g in _REVEALING)]
        return tuple(name for g in shown for name, own in self.groups.items() if own == g)

    @cached_property
    def unmeasured(self) -> int:
        return sum(not member.is_measured for member in self.members if member)

    @cached_property
    def likely_outcomes(self) -> list[str]:
        """The built endpoints, then the columns that are headed like an outcome."""
        statuses = self.columns([Kind.STATUS])
        return [name for name in statuses if _OUTCOME.fullmatch(name.casefold().replace(" ", "_"))]

    def columns(self, kinds: Collection[Kind] = tuple(Kind), group: str = "") -> list[str]:
        suited = (name for name in self.visible if self.kinds[name] in kinds)
        return [name for name in suited if group in ("", self.groups[name])]

    def time_of(self, outcome: str) -> str:
        """The follow-up time that is headed like this outcome, as ``bcr_months`` is for ``bcr``."""
        stem = re.sub(r"status|event|outcome|[\W_]", "", outcome.casefold())
        pattern = re.compile(f"(?:timeto)?{stem}(?:{_TIME_WORDS})+|(?:{_TIME_WORDS})+(?:to)?{stem}")
        names = self.columns([Kind.NUMBER, Kind.GRADE]) if outcome else []
        alike = [name for name in names if pattern.fullmatch(re.sub(r"[\W_]", "", name.casefold()))]
        built = [e.years_column for e in self.endpoints if e.status_column == outcome]
        return next(iter(built or (alike if len(alike) == 1 else ())), "")

    def in_split(self, part: str) -> Array:
        return np.flatnonzero(self.table.computed[SPLIT_COLUMN] == part)

    def agrees_with(self, earlier: "StudyTable") -> bool:
        """Every column of the earlier table is still as it was."""
        if (self.table.sheet, self.labels) != (earlier.table.sheet, earlier.labels):
            return False
        return self.fingerprint == earlier.fingerprint or all(
            name in self.table.computed and _same(values, self.table.computed[name])
            for name, values in earlier.table.computed.items()
        )

    def latest_scan_day(self, columns: Iterable[str]) -> Array:
        """For each patient, the day from which all of these columns could be known."""
        latest = np.full(len(self), np.nan)
        parts = {id(part): part for name in columns for part in self.scan_days.get(name, ())}
        for rows, days in parts.values():
            latest[rows] = np.fmax(latest[rows], days)
        return latest

    def for_analysis(
        self, outcome: str, predictors: Iterable[str]
    ) -> tuple[JoinedTable, list[str]]:
        """A built endpoint never starts before a predictor's scan.

        Otherwise the time until that scan would count as survived because of what it showed.
        """
        notes = [f"{self.unmeasured} cases were not yet measured."] * bool(self.unmeasured)
        endpoint = next((e for e in self.endpoints if e.status_column == outcome), None)
        if endpoint is None:
            return self.table, notes
        scanned = self.latest_scan_day(predictors)
        columns = endpoint.columns(scanned)
        if moved := int((scanned > endpoint.origin_day).sum()):
            early = np.isnan(columns[outcome]) & ~np.isnan(self.table.computed[outcome])
            notes.append(
                f"For {moved} patients, follow-up starts at the latest scan or test that a "
                f"predictor reads, which is after the origin. For {early.sum()} it had ended by "
                "then, and they are left out."
            )
        return self.table.with_columns(columns), notes

    def export(self, path: Path, columns: Sequence[str], rows: Array) -> None:
        from pandas import DataFrame

        from caselight.tables.writing import write_table

        if path.exists() and any(path.samefile(source) for source in self.study.sources):
            raise InputError(f"The export would replace {path}. Choose another name.")
        table = self.table.rows(rows)
        names = [ID_COLUMN] * (ID_COLUMN in table.computed) + list(columns)
        write_table(DataFrame({name: self._exported(table, name) for name in names}), path)

    def _exported(self, table: JoinedTable, name: str) -> Array | list[str | None]:
        """Measurements as numbers, whatever their decimal mark; codes and IDs as written."""
        try:
            is_number = table.holds_floats(name) or self.kinds.get(name) is Kind.NUMBER
            texts = () if table.holds_floats(name) else table.text(name)
            is_code = any(t and t[0] == "0" and t[1:2].isdecimal() for t in texts)
            if is_number and not is_code:
                return table.numbers(name)
            if self.kinds.get(name) in (Kind.STATUS, Kind.GRADE) and not is_code:
                return np.array([None if n != n else int(n) for n in table.numbers(name)], object)
        except InputError:
            pass  # A column with "<0.1" or a stray word is exported as it was typed.
        return table.text(name)


def _same(first: Array, second: Array) -> bool:
    if first.dtype.kind == second.dtype.kind == "f":
        return first.tobytes() == second.tobytes()
    return bool(first.tolist() == second.tolist())
