"""A whole study: each patient becomes a case and a row of one table. It resumes where it was."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from importlib.metadata import version
from itertools import chain
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from caselight.models.patients import patient_key
from caselight.review.batch_case import (
    PatientJob,
    Row,
    digest_of,
    read_record,
    run_patient,
    write_record,
)
from caselight.review.batch_patients import RECORDS, find_patients
from caselight.review.building import Recipe, clinical_record
from caselight.review.case_row import ID_COLUMN, RowSettings
from caselight.runtime.errors import InputError
from caselight.runtime.files import numbered_paths
from caselight.runtime.progress import SILENT, Progress
from caselight.tables.writing import write_table

TABLE_NAME = "results"
PROBLEMS_COLUMN = "problems"


@dataclass(frozen=True, slots=True)
class BatchOptions:
    """``recipe`` builds the cases that do not exist yet. ``scheduler`` is a Dask address."""

    recipe: Recipe = field(default_factory=Recipe)
    row: RowSettings = field(default_factory=RowSettings)
    workers: int | None = None
    scheduler: str | None = None


@dataclass(frozen=True, slots=True)
class Remark:
    """``case`` is the name of the patient's folder or file."""

    case: str
    reason: str


@dataclass(frozen=True, slots=True)
class Batch:
    done: int
    """The patients in the table, ``unchanged`` of them from an earlier run."""
    unchanged: int
    failed: tuple[Remark, ...]
    notes: tuple[Remark, ...]
    table: Path | None


def run_batch(
    folder: Path, out: Path, options: BatchOptions | None = None, progress: Progress = SILENT
) -> Batch:
    """Write each patient's case, and the table, to ``out``."""
    options, out = options or BatchOptions(), out.resolve()
    if options.scheduler and options.workers:
        raise InputError("Give a number of local workers or a scheduler, not both.")
    clinical_record(options.recipe)  # A mistyped value would otherwise fail every patient.
    patients = find_patients(folder.resolve(), out, progress.part(0, 0))
    jobs = [PatientJob(files, options.recipe, options.row) for files in patients]
    with _claimed(out):
        waiting = [job for job in jobs if not _is_unchanged(job, progress)]
        failures = dict(_compute(waiting, len(jobs), options, progress))
        done = [job for job in jobs if job.files.target not in failures]
        progress.update(1, "Writing the table")
        table = _write_results(done, out)
    failed = [
        Remark(files.name, failures[files.target]) for files in patients if files.target in failures
    ]
    return Batch(len(done), len(jobs) - len(waiting), tuple(failed), _notes(done), table)


@contextmanager
def _claimed(out: Path) -> Iterator[None]:
    lock = FileLock(out / RECORDS / "lock", timeout=0)
    try:
        (out / RECORDS).mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(f"Another batch is writing to {out}.") from None
    except OSError as error:
        raise InputError(f"{out} cannot be written: {error.strerror}.") from error
    try:
        yield
    finally:
        lock.release()


def _is_unchanged(job: PatientJob, progress: Progress) -> bool:
    progress.update(0, "Looking for changes")
    try:
        key = read_record(job.files.record("row")).get("key")
        return bool(key) and key == job.row_key(job.build_key(), digest_of(job.files.target))
    except OSError:
        return False  # Its worker will say what is wrong.


def _compute(
    jobs: Sequence[PatientJob], total: int, options: BatchOptions, progress: Progress
) -> Iterator[tuple[Path, str]]:
    """Keeps each row as it arrives, and gives the reason for each patient that has none."""
    if not jobs:
        return
    from caselight.review.batch_cluster import cluster_at, each_result, local_workers

    ended = total - len(jobs)

    def tell(step: str = "") -> None:
        # Of the workers' many steps, only the use of the network has to be announced.
        if step.startswith(("Downloading", "Waiting")):
            progress.update(ended / total, step)
        elif not step:
            progress.check()

    progress.update(ended / total, "Starting the workers")
    with (
        cluster_at(options.scheduler)
        if options.scheduler
        else local_workers(options.workers, len(jobs))
    ) as client:
        progress.update(ended / total, f"{ended} of {total} patients")
        heard = replace(progress, on_update=lambda _, step: tell(step))
        for job, row in each_result(client, run_patient, jobs, heard):
            if isinstance(row, Row):
                write_record(asdict(row), job.files.record("row"))
            else:
                yield job.files.target, row
            ended += 1
            progress.update(ended / total, f"{ended} of {total} patients")


def _rows(jobs: Sequence[PatientJob]) -> Iterator[Row]:
    return (Row(**read_record(job.files.record("row"))) for job in jobs)


def _write_results(jobs: Sequence[PatientJob], out: Path) -> Path | None:
    """A table that no batch wrote, or that was changed since, keeps its name and its contents."""
    from pandas import DataFrame

    record = out / RECORDS / "table.json"
    ours = ("", *read_record(record).values())
    path = next(p for p in numbered_paths(out, TABLE_NAME, ".csv") if digest_of(p) in ours)
    if not jobs:
        return None
    # Radiomics and slide features run to thousands of columns, so each kind stays together.
    names: dict[str, dict[str, None]] = {}
    for row in _rows(jobs):
        for group, values in row.groups.items():
            names.setdefault(group, {}).update(dict.fromkeys(values))
    header = dict.fromkeys([ID_COLUMN, *chain(*names.values()), PROBLEMS_COLUMN])
    columns = {name: place for place, name in enumerate(header)}
    cells = np.full((len(jobs), len(columns)), None)
    for line, row in zip(cells, _rows(jobs), strict=True):
        for name, value in chain(*(values.items() for values in row.groups.values())):
            line[columns[name]] = value
        line[0], line[-1] = row.patient_id, " ".join(row.problems)
    notes = {"Caselight": version("caselight"), "Use": "Research use only"}
    write_table(DataFrame(cells, columns=list(columns)), path, notes)
    write_record({"digest": digest_of(path)}, record)
    return path


def _notes(jobs: Sequence[PatientJob]) -> tuple[Remark, ...]:
    notes, keys = [], []
    for job, row in zip(jobs, _rows(jobs), strict=True):
        notes += [Remark(job.files.name, note) for note in (*row.notes, *row.problems)]
        keys.append(patient_key(row.patient_id))
    counts = Counter(keys)
    twice = "Another row has the same patient ID. Put one patient's files in one folder."
    repeats = (job for job, key in zip(jobs, keys, strict=True) if counts[key] > 1)
    return (*notes, *(Remark(job.files.name, twice) for job in repeats))
