"""A study: a folder of cases, with a ``study.json`` for what the researcher has decided."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path

from pydantic import TypeAdapter

from caselight.cases.file import SUFFIX
from caselight.runtime.errors import InputError
from caselight.runtime.files import atomic_path, numbered_paths, own_folder
from caselight.runtime.fingerprint import fingerprint

STUDY_FILE = "study.json"
FORMAT_VERSION = 1
_CASES = f"[!.]*{SUFFIX}"


@dataclass(frozen=True, slots=True)
class EndpointColumns:
    """The columns of dates from which endpoints are built. An empty cell means "not so far"."""

    origin: str
    last_seen: str
    metastasis: str = ""
    death: str = ""
    died_of_cancer: str = ""
    """Yes or no."""


@dataclass(frozen=True, slots=True)
class HeldOut:
    """Who is in the test set. They are stored, so that no later change deals them again."""

    patients: tuple[str, ...]
    stratified_by: str


@dataclass(frozen=True, slots=True)
class Study:
    folder: Path
    spreadsheet: Path | None = None
    worksheet: str = ""
    """In a workbook; empty for its first."""
    id_column: str = ""
    """The spreadsheet's column of patient IDs; empty to find it by its heading."""
    measurements: tuple[Path, ...] = ()
    """Long tables for fitting, with several rows for a patient."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """The column of each model input that is not headed by the input's own name."""
    scores: tuple[str, ...] = ()
    """The IDs of models that score the joined table, and not only the cases."""
    endpoints: EndpointColumns | None = None
    split: HeldOut | None = None
    blinded: bool = False

    @property
    def sources(self) -> list[Path]:
        """The user's own files, which nothing may replace."""
        named = (self.spreadsheet, *self.measurements)
        return [path for path in named if path and path.exists()]


def case_paths(folder: Path) -> list[Path]:
    found = folder.rglob(_CASES)
    return sorted(p for p in found if not any(d[0] == "." for d in p.relative_to(folder).parts))


def is_study(folder: Path) -> bool:
    """One case beside its images is a patient's folder, so a study takes two."""
    near = chain(folder.glob(_CASES), folder.glob(f"*/{_CASES}"))
    return (folder / STUDY_FILE).is_file() or len(list(islice(near, 2))) == 2


def home_of(source: Path) -> Path:
    """Where a study made from a spreadsheet or from images is kept, apart from them."""
    name = next(numbered_paths(Path(), source.stem)).name
    return own_folder("documents", "Studies") / f"{name} {fingerprint(str(source.resolve()))[:6]}"


def read_study(folder: Path) -> Study:
    """A folder with no ``study.json`` is a study in which nothing has been decided."""
    folder = folder.resolve()
    if not (path := folder / STUDY_FILE).exists():
        return Study(folder)
    try:
        stored = json.loads(path.read_bytes())
        if (version := stored["format"]) > FORMAT_VERSION:
            raise InputError(
                f"{path} was saved by a newer Caselight (format {version}; this release reads up "
                f"to {FORMAT_VERSION}). Update Caselight to open it."
            )
        study = TypeAdapter(Study).validate_python(stored | {"folder": folder})
    except (OSError, ValueError, LookupError, TypeError, RecursionError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{path} is damaged or is not a Caselight study: {cause}.") from error
    return replace(
        study,
        spreadsheet=study.spreadsheet and (folder / study.spreadsheet).resolve(),
        measurements=tuple((folder / each).resolve() for each in study.measurements),
    )


def write_study(study: Study) -> None:
    def portable(path: Path) -> str:
        """What lies in or beside the folder moves with it."""
        is_near = path.is_relative_to(study.folder.parent)
        return Path(os.path.relpath(path, study.folder) if is_near else path).as_posix()

    stored = TypeAdapter(Study).dump_python(study, mode="json", exclude={"folder"})
    stored["spreadsheet"] = study.spreadsheet and portable(study.spreadsheet)
    stored["measurements"] = list(map(portable, study.measurements))
    with atomic_path(study.folder / STUDY_FILE) as scratch:
        scratch.write_text(json.dumps({"format": FORMAT_VERSION} | stored, indent=1) + "\n")
