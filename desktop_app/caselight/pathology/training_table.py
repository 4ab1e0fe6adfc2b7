"""Training from a table that has a row for each slide, with its patient and outcome."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from caselight.pathology.mil import Task
from caselight.pathology.mil_training import LabelledBag, Trained
from caselight.pathology.specimen import SpecimenFiles, specimen_files
from caselight.runtime.errors import InputError
from caselight.runtime.progress import SILENT, Progress
from caselight.tables.reading import read_table
from caselight.tables.writing import write_table


@dataclass(frozen=True, slots=True)
class Specimen:
    patient: str
    name: str
    files: SpecimenFiles
    label: float
    time: float | None


def read_specimens(
    path: Path, task: Task, outcome: str, time: str | None = None, mpp: float | None = None
) -> tuple[Sequence[Specimen], int]:
    """The specimens, and the number of rows dropped for want of an outcome.

    Slides are named relative to the table. A patient's slides make one bag, unless a ``specimen``
    column parts them. A competing event (2) censors, so the hazard is cause-specific.
    """
    table = read_table(path)
    patient = table.find("patient", "patient_id", "case_id") or "patient"
    slide = table.find("slide", "file", "path", "slide_id") or "slide"
    patients, files = table.labels(patient), table.text(slide)
    names = table.labels("specimen") if "specimen" in table else [""] * len(table)
    coded = task == "grade" or (task == "survival" and "2" in table.text(outcome))
    labels = table.numbers(outcome) if coded else table.yes_no(outcome)
    if task == "survival" and coded:
        if 0 not in labels:
            raise InputError(f"{path}: {outcome} must be 0 censored, 1 event or 2 competing event.")
        labels[labels == 2] = 0
    times = table.numbers(time).tolist() if time else [None] * len(table)

    outcomes: dict[tuple[str, str], tuple[float, float | None]] = {}
    paths: dict[tuple[str, str], list[Path]] = {}
    dropped = 0
    for row, (who, file) in enumerate(zip(patients, files, strict=True)):
        if not who or not file:
            raise InputError(f"{table.where(row, slide if who else patient)} is empty.")
        if math.isnan(labels[row]) or math.isnan(times[row] or 0):
            dropped += 1
            continue
        key, stated = (who, names[row] or ""), (float(labels[row]), times[row])
        if outcomes.setdefault(key, stated) != stated:
            raise InputError(
                f"{table.where(row, outcome)}: patient {who} has another outcome in an earlier "
                "row. Add a specimen column if these are different specimens."
            )
        paths.setdefault(key, []).append(path.parent / file)
    # Every slide is opened before the first is encoded, which may take hours.
    found = [Specimen(*key, specimen_files(paths[key], mpp), *outcomes[key]) for key in paths]
    return found, dropped


def labelled_bags(
    specimens: Sequence[Specimen],
    encoder: str = "",
    tile_size_px: int | None = None,
    progress: Progress = SILENT,
) -> list[LabelledBag]:
    cohort = []
    for index, specimen in enumerate(specimens):
        step = progress.part(index / len(specimens), (index + 1) / len(specimens))
        bag = specimen.files.bag(encoder, None, step, tile_size_px)
        cohort.append(LabelledBag(specimen.patient, bag, specimen.label, specimen.time))
    return cohort


def write_held_out(trained: Trained, specimens: Sequence[Specimen], path: Path) -> None:
    rows = [(one.patient, one.name, one.label, one.time) for one in specimens]
    table = pd.DataFrame(rows, columns=["patient", "specimen", "outcome", "time"])
    write_table(table.assign(fold=trained.fold + 1, score=trained.held_out), path)
