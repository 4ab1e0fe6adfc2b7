"""A model's scores from the joined table, for inputs that only the spreadsheet holds."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from caselight.models.cohort import Cohort
from caselight.models.contract import Input
from caselight.models.discovery import find_model
from caselight.models.scoring import score_model
from caselight.review.case_folder import CaseFolder
from caselight.review.case_row import ID_COLUMN, Group
from caselight.review.score_columns import date_columns, score_columns
from caselight.review.study.endpoints import day_numbers
from caselight.review.study.needs import all_inputs
from caselight.review.study.table import StudyTable
from caselight.runtime.arrays import Array
from caselight.runtime.progress import SILENT, Progress
from caselight.stats.outcome import Outcome


def with_score(
    found: StudyTable, model_id: str, findings: dict[str, list[str]], progress: Progress = SILENT
) -> StudyTable:
    model, table = find_model(model_id), found.table
    inputs = tuple(all_inputs(model.inputs))
    chosen = found.study.columns
    mapping = {e.name: chosen[e.name] for e in inputs if chosen.get(e.name) in found.groups}
    cohort = Cohort(table, Outcome(np.zeros(len(table))), columns=mapping, cases=cases_of(found))
    values = cohort.gather(model.inputs, progress)
    columns: dict[str, Array] = {}
    reasons: Counter[str] = Counter()
    for row, member in enumerate(found.members):
        progress.check()
        situation = member.situation if member else None
        if situation and not situation.diagnosis and model.diagnoses:
            situation = replace(situation, diagnosis=model.diagnoses[0])
        score = score_model(model, situation, partial(_value_at, values, row))
        reasons.update([] if score.values else [score.reason])
        patient = str(table.cell(row, ID_COLUMN)) if ID_COLUMN in table.computed else ""
        for name, value in score_columns(model, patient, score.values.items()).items():
            if name not in columns:
                columns[name] = np.full(len(table), np.nan)
            columns[name][row] = value
    findings[f"{reasons.total():,} patients have no score from “{model.card.title}”"] = [
        f"{reason} ({count:,})" for reason, count in reasons.most_common()
    ]
    days = [(np.arange(len(table)), scan_days_of(found, inputs))]
    return replace(
        found,
        table=table.with_columns(columns),
        groups={**found.groups, **dict.fromkeys(columns, Group.SCORES)},
        scan_days={**found.scan_days, **dict.fromkeys(columns, days)},
    )


def scan_days_of(found: StudyTable, inputs: Iterable[Input]) -> Array:
    """For each patient, the day of the latest scan or marker that these inputs read."""
    names = date_columns(inputs)
    days = [
        day_numbers([member and member.clinical.get(name) for member in found.members])
        for name in names
    ]
    return np.asarray(np.fmax.reduce([np.full(len(found), np.nan), *days]))


def cases_of(found: StudyTable) -> CaseFolder | None:
    members = [member for member in found.members if member]
    return CaseFolder.of((m.path, m.situation) for m in members) if members else None


def _value_at(values: Mapping[str, list[Any]], row: int, entry: Input) -> Any:
    return values[entry.name][row]
