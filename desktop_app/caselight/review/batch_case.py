"""One patient's share of a batch: the case and its row. It runs on a worker."""

import hashlib
import json
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from caselight.cases.case import Case
from caselight.cases.document import CaseDocument
from caselight.cases.file import read_case, write_case
from caselight.models.discovery import catalogue
from caselight.review.batch_patients import PatientFiles
from caselight.review.building import Recipe, build_case, registered
from caselight.review.case_row import Group, RowSettings, Value, case_row
from caselight.review.judging import is_silent
from caselight.review.opening import with_names
from caselight.review.redaction import name_words, redacted, source_paths, stand_in_id
from caselight.review.results import Immediate, Result, Results, Task
from caselight.runtime.errors import InputError, UnavailableError
from caselight.runtime.files import atomic_path
from caselight.runtime.fingerprint import fingerprint
from caselight.runtime.progress import Progress

KEPT = (
    "Its files or the options have changed, but its case has been worked on or is open, so it "
    "was kept as it is. Delete the case to have it built anew."
)


@dataclass(frozen=True, slots=True)
class PatientJob:
    files: PatientFiles
    recipe: Recipe
    settings: RowSettings

    def build_key(self) -> str:
        return fingerprint(self.files.stamp(), self.recipe)

    def row_key(self, build_key: str, case_digest: str) -> str:
        models = [(model.id, model.version) for model in catalogue().models]
        scoring = models, is_silent(), version("caselight")
        return fingerprint(build_key, case_digest, self.settings, scoring)


@dataclass(frozen=True, slots=True)
class Row:
    """``key`` is empty where something could not be had this time, so the next run tries again."""

    key: str
    patient_id: str
    groups: dict[str, dict[str, Value]]
    problems: list[str]
    notes: list[str]


def run_patient(job: PatientJob, progress: Progress) -> Row:
    files, results = job.files, _Watched(Immediate(progress))
    if not files.source.exists():
        raise InputError(f"{files.source} cannot be found. Every worker must see it at that path.")
    if len(files.cases) > 1:
        names = ", ".join(path.name for path in files.cases)
        raise InputError(f"It holds several cases ({names}). Keep one in the study.")
    key = job.build_key()
    notes = [] if files.cases == (files.target,) else _refresh_case(job, key, results, progress)
    digest, case = digest_of(files.target), read_case(files.target)
    if job.recipe.register:
        case = registered(case, results)
    row = case_row(case, results, job.settings)
    values, groups = row.values, {str(group): dict[str, Value]() for group in Group}
    for part in row.parts:
        groups[part.group] |= {name: values[name] for name in part.values if name in values}
    failures = [a.registration.reason for a in case.alignments if a.registration.failed]
    return Row(
        "" if results.lacked_something else job.row_key(key, digest),
        row.patient_id or stand_in_id(case, files.name),
        groups,
        _nameless([*failures, *row.problems], case, files),
        notes,
    )


def digest_of(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else ""


def read_record(path: Path) -> dict[str, Any]:
    """A record that is absent or damaged only means that nothing is known."""
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, TypeError, ValueError):
        return {}


def write_record(record: object, path: Path) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text(json.dumps(record, default=str), encoding="utf-8")


def _refresh_case(job: PatientJob, key: str, results: Results, progress: Progress) -> list[str]:
    """Write the case, unless it is up to date or someone's work. Gives the notes on it."""
    files = job.files
    # By the digest of each file that a batch wrote: its build key and notes.
    written, before = read_record(files.record("case")), digest_of(files.target)
    if before in written and written[before]["key"] == key:
        return list(written[before]["notes"])
    if before and before not in written:
        _check_same_patient(files)
        return [KEPT] if written and list(written.values())[-1]["key"] != key else []
    case, notes = _built(job, results, progress)
    # Beside the target, because a case finds its images by their relative paths.
    draft = files.target.with_name(f".{files.record('case').stem}.draft")
    with ExitStack() as stack:
        stack.callback(draft.unlink, missing_ok=True)
        write_case(case, draft)
        if files.target.exists():
            try:
                stack.enter_context(closing(CaseDocument.open(files.target)))
            except InputError:
                return [KEPT]
        if digest_of(files.target) != before:
            return [KEPT]
        # The record comes first and knows both files, so a crash in between confuses nothing.
        known = {before: written[before]} if before else {}
        write_record(known | {digest_of(draft): {"key": key, "notes": notes}}, files.record("case"))
        draft.replace(files.target)
    return notes


def _built(job: PatientJob, results: Results, progress: Progress) -> tuple[Case, list[str]]:
    notes: list[str] = []
    if job.files.cases:
        case = read_case(job.files.cases[0])
    else:
        plain = replace(job.recipe, time_point_names=(), register=False)
        built = build_case([job.files.source], plain, progress)
        case, notes = built.case, list(built.notes)
        if job.recipe.time_point_names and case.timeline:
            try:
                case = with_names(case, job.recipe.time_point_names)
            except InputError as error:
                notes.append(f"{error} Name them in the case.")
    if job.recipe.register:
        case = registered(case, results)
    return case, _nameless(notes, case, job.files)


def _check_same_patient(files: PatientFiles) -> None:
    """A case that only shares the folder's name must not give this patient's row."""
    case = read_case(files.target)
    theirs = source_paths(read_case(files.cases[0])) if files.cases else [files.source]
    ours = source_paths(case)
    shared = any(
        path.is_relative_to(source) or path.resolve().is_relative_to(source.resolve())
        for path in ours
        for source in theirs
    )
    if theirs and not shared:
        raise InputError(
            f"{files.target} exists and shows other files than these. It may hold work, so it "
            "was kept. Move it, or choose another folder for the results."
        )


def _nameless(sentences: list[str], case: Case, files: PatientFiles) -> list[str]:
    secrets = {*name_words(case), str(files.source), *map(str, source_paths(case))}
    return [redacted(sentence, secrets) for sentence in dict.fromkeys(sentences)]


class _Watched:
    """Notices a lack that can end with no change to the case: an encoder, a network drive."""

    def __init__(self, results: Results) -> None:
        self._results = results
        self.lacked_something = False

    def get(self, task: Task[Result]) -> Result:
        try:
            return self._results.get(task)
        except (InputError, UnavailableError):
            self.lacked_something = True
            raise
