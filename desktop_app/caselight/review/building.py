"""A whole case from files in one go, for work without a window."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from caselight.cases.case import Case
from caselight.contours.structure import Role
from caselight.models.discovery import catalogue
from caselight.models.record import ClinicalRecord
from caselight.models.typed import with_settings
from caselight.review.aligning import alignment_task
from caselight.review.findings import survey_for_case
from caselight.review.importing import imported_contours, with_contours
from caselight.review.opening import with_findings, with_names
from caselight.review.results import Immediate, Results
from caselight.runtime.errors import InputError
from caselight.runtime.progress import SILENT, Progress


@dataclass(frozen=True, slots=True)
class Recipe:
    """The answers that the window would ask the user for."""

    clinical: Mapping[str, str] = field(default_factory=dict)
    time_point_names: Sequence[str] = ()
    units: Mapping[str, str] = field(default_factory=dict)
    """By file name, for images that state none. A * stands for any text, "" for any other file."""
    mpp: float | None = None
    specimen: str = "Biopsy"
    register: bool = True
    primary: Sequence[str] = ()
    """Names of the primary tumour's contour, the likeliest first. A * stands for any text."""


@dataclass(frozen=True, slots=True)
class Built:
    case: Case
    notes: tuple[str, ...]


def build_case(paths: Sequence[Path], recipe: Recipe, progress: Progress = SILENT) -> Built:
    """Naming slides together with a patient's files is what confirms them."""
    record = clinical_record(recipe)
    found = survey_for_case(paths, progress.part(0, 0.3))
    # A file whose units are given by name is an image, however few its values.
    named = tuple(each for each in found.label_maps if each.paths[0].name in recipe.units)
    masks = tuple(each for each in found.label_maps if each not in named)
    found = replace(found, series=found.series + named, label_maps=masks)
    for series in found.unstated:
        found = found.stating(series, _units_of(series.paths[0].name, recipe.units))
    if len(found.patients) > 1:
        ids = ", ".join(patient.id or "(no ID)" for patient in found.patients)
        raise InputError(f"These files are of several patients ({ids}). A case holds one.")
    case = with_findings(Case(clinical=record), found)
    if not (case.time_points or case.slides):
        raise InputError(f"{paths[0]} holds contours, but not the images they were drawn on.")
    if recipe.time_point_names:
        case = with_names(case, recipe.time_point_names)
    for slide in case.slides:
        file = replace(slide.file, mpp=slide.file.mpp or recipe.mpp)
        case = case.put(replace(slide, file=file, specimen=recipe.specimen, confirmed=True))
    imported = imported_contours(case, found, progress.part(0.3, 0.5))
    case, unmatched = _with_primary(with_contours(case, imported), recipe.primary)
    if recipe.register:
        case = registered(case, Immediate(progress.part(0.5, 1)))
    failures = [a.registration.reason for a in case.alignments if a.registration.failed]
    image_notes = [note for series in case.series for note in series.notes]
    notes = *found.left_out, *image_notes, *_order_notes(case), *imported.notes
    return Built(case, (*notes, *unmatched, *failures))


def _units_of(file_name: str, stated: Mapping[str, str]) -> str:
    fitting = {
        units.casefold(): units
        for name, units in stated.items()
        if name and (_fits(name, file_name) or _fits(f"{name}.*", file_name))
    }
    if len(fitting) > 1 and file_name not in stated:
        both = " and ".join(fitting.values())
        raise InputError(f"{file_name} fits the names given for {both}. Give narrower ones.")
    if units := stated.get(file_name) or next(iter(fitting.values()), stated.get("")):
        return units
    raise InputError(
        f"{file_name} does not state its units. Give them by file name, as in "
        "--units '*CT*=HU' --units '*PET*=SUVbw', or in the window under NIfTI files."
    )


def _fits(pattern: str, name: str) -> bool:
    return bool(re.fullmatch(".*".join(map(re.escape, pattern.split("*"))), name, re.IGNORECASE))


def _order_notes(case: Case) -> list[str]:
    leads = [case.contouring_series(point) for point in case.timeline]
    if len(paths := [series.paths[0] for series in leads if not series.is_dicom]) < 2:
        return []
    is_one_folder = len({path.parent for path in paths}) == 1
    names = (path.name if is_one_folder else f"{path.parent.name}/{path.name}" for path in paths)
    return [f"The scans state no date, so their names set their order: {', '.join(names)}."]


def _with_primary(case: Case, names: Sequence[str]) -> tuple[Case, list[str]]:
    """With a note where no contour has any of the names."""
    for name in names:
        if named := [s for s in case.structures if _fits(name, s.name)]:
            guessed = (s for s in case.structures if s.role == Role.PRIMARY)
            case = case.put(*(replace(s, role=Role.OTHER) for s in guessed))
            return case.put(*(replace(s, role=Role.PRIMARY) for s in named)), []
    return case, [f"No contour is named {' or '.join(names)}."] if names else []


def clinical_record(recipe: Recipe) -> ClinicalRecord:
    return with_settings(ClinicalRecord(), recipe.clinical, catalogue().models)


def registered(case: Case, results: Results) -> Case:
    """With each later time point that has no registration registered to the first."""
    waiting = [point for point in case.timeline[1:] if case.alignment(point) is None]
    return case.put(*(results.get(alignment_task(case, point)) for point in waiting))
