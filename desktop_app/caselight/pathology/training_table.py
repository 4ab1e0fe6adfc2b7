"""Training from a table that has a row for each slide, with its patient and outcome."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import pandas as pd

from caselight.pathology.mil import MODEL_FILE_NAME, Task
from caselight.pathology.mil_training import LabelledBag, Trained
from caselight.pathology.specimen import specimen_files
from caselight.runtime.errors import InputError
from caselight.runtime.progress import SILENT, Progress
from caselight.tables.reading import read_table
from caselight.tables.writing import write_table

HELD_OUT_FILE = "held-out.csv"


@dataclass(frozen=True, slots=True)
class Specimen:
    patient: str
    name: str
    files: tuple[Path, ...]
    label: float
    time: float | None


def read_specimens(
    path: Path, task: Task, outcome: str, time: str | None = None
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

    specimens: dict[tuple[str, str], Specimen] = {}
    dropped = 0
    for row, (who, file) in enumerate(zip(patients, files, strict=True)):
        if not who or not file:
            raise InputError(f"{table.where(row, slide if who else patient)} is empty.")
        if math.isnan(labels[row]) or math.isnan(times[row] or 0):
            dropped += 1
            continue
        key = who, names[row] or ""
        earlier = specimens.get(key, Specimen(*key, (), labels[row], times[row]))
        if (earlier.label, earlier.time) != (labels[row], times[row]):
            raise InputError(
                f"{table.where(row, outcome)}: patient {who} has another outcome in an earlier "
                "row. Add a specimen column if these are different specimens."
            )
        together = (*earlier.files, path.parent / file)
        specimens[key] = Specimen(*key, together, float(labels[row]), times[row])
    return list(specimens.values()), dropped


def labelled_bags(
    specimens: Sequence[Specimen],
    encoder: str = "",
    mpp: float | None = None,
    tile_size_px: int | None = None,
    progress: Progress = SILENT,
) -> list[LabelledBag]:
    """Every file is checked before the first is encoded, which may take hours."""
    files = [specimen_files(specimen.files, mpp) for specimen in specimens]
    cohort = []
    for index, (specimen, found) in enumerate(zip(specimens, files, strict=True)):
        step = progress.part(index / len(files), (index + 1) / len(files))
        bag = found.bag(encoder, None, step, tile_size_px)
        cohort.append(LabelledBag(specimen.patient, bag, specimen.label, specimen.time))
    return cohort


def write_training(
    trained: Trained, specimens: Sequence[Specimen], folder: Path
) -> dict[str, object]:
    """Write the model and ``held-out.csv``, and return what the model file says of the fit."""
    about: dict[str, object] = {
        "n": len({specimen.patient for specimen in specimens}),
        "validation": {"metric": trained.metric, **_defined(asdict(trained.validation))},
    }
    rows = [(one.patient, one.name, one.label, one.time) for one in specimens]
    table = pd.DataFrame(rows, columns=["patient", "specimen", "outcome", "time"])
    write_table(table.assign(fold=trained.fold + 1, score=trained.held_out), folder / HELD_OUT_FILE)
    trained.model.save(folder / MODEL_FILE_NAME, about)
    return about


def _defined(estimate: dict[str, float]) -> dict[str, float]:
    return {
        name: estimate[name] for name in ("value", "low", "high") if not math.isnan(estimate[name])
    }
