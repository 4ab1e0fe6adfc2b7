"""Building, reading, scoring and reporting cases."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from caselight.api.arguments import AnyPath, as_names, as_path, new_path, warn_of
from caselight.cases.case import Case
from caselight.cases.file import SUFFIX, read_case, write_case
from caselight.models.discovery import find_model
from caselight.models.scoring import Score
from caselight.models.sources import SlideBag
from caselight.review import attending, building, scoring
from caselight.review.case_row import RowSettings, Value, case_row
from caselight.review.results import Immediate
from caselight.runtime.errors import InputError

if TYPE_CHECKING:
    from caselight.review.report.writing import Report


def build_case(
    *paths: AnyPath,
    clinical: Mapping[str, object] | None = None,
    names: Sequence[str] = (),
    primary: str | Sequence[str] = (),
    units: Mapping[str, str] | None = None,
    mpp: float | None = None,
    specimen: str = "Biopsy",
    register: bool = True,
) -> Case:
    """One patient's images, contours and slides, as ``caselight case`` puts them together.

    ``names`` are the time points', in date order, and ``primary`` names the primary tumour's
    contour. ``units`` (by file name) and ``mpp`` are for files that state none.
    """
    if not paths:
        raise InputError("Give the files or folders of one patient.")
    typed = {name: str(value) for name, value in (clinical or {}).items() if value is not None}
    recipe = building.Recipe(typed, names, units or {}, mpp, specimen, register, as_names(primary))
    built = building.build_case([as_path(path) for path in paths], recipe)
    warn_of(built.notes)
    return built.case


def open_case(path: AnyPath) -> Case:
    """The file is only read, so it may be open in the window."""
    return read_case(as_path(path))


def save_case(case: Case, path: AnyPath) -> None:
    """Write a new file. One that exists may hold work, and is never replaced."""
    if as_path(path).suffix != SUFFIX:
        raise InputError(f"{path} must end in {SUFFIX}.")
    write_case(case, new_path(path))


def case_values(case: Case, *, radiomics: bool = False, slides: bool = False) -> dict[str, Value]:
    """The case's row in a cohort table, without scores. The switches add those features."""
    row = case_row(case, Immediate(), RowSettings(True, radiomics, slides, models=()))
    warn_of(row.problems)
    return row.values


def score_case(case: Case, *models: AnyPath) -> dict[str, Score]:
    """By model ID: those models, each an ID or a file, or else every installed one."""
    chosen = [find_model(str(model)) for model in models] or None
    return {score.model.id: score for score in scoring.score_case(case, Immediate(), chosen)}


def attend(case: Case, model: AnyPath = "morphology") -> attending.SpecimenReview:
    """Attention over the case's slides, without the patches that its readers excluded."""
    found = find_model(str(model))
    if [type(entry.source) for entry in found.inputs] != [SlideBag]:
        raise InputError(f"{found.id} does not score slides alone. Use score_case.")
    return attending.review_specimen(case, Immediate(), found)


def write_report(case: Case, path: AnyPath, *, anonymous: bool = False) -> "Report":
    """Write a new PDF, computing what is missing. The case does not change."""
    from caselight.review.report import writing

    report = writing.write_report(case, new_path(path), anonymous)
    warn_of(report.warnings)
    return report
