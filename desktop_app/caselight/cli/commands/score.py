import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from caselight.cli.options import AsJson
from caselight.cli.output import print_json, terminal_progress
from caselight.cli.scores import print_scores, score_document
from caselight.runtime.errors import InputError

if TYPE_CHECKING:
    from caselight.models.marker_tables import History
    from caselight.models.scoring import Score


def command(
    case: Annotated[Path | None, Argument(help="A .caselight file.")] = None,
    model: Annotated[
        str | None, Option(metavar="ID", help="One model, by its ID or the path of its file.")
    ] = None,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="An input. With a case, a what-if."),
    ] = None,
    psa_history: Annotated[
        Path | None, Option(metavar="TABLE", help="psa, and date or years since treatment.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Score a case with every model, or typed values with one.

    Example: caselight score --model mskcc-nodes --set age=67 --set psa=12
    --set biopsy_grade_group=3 --set clinical_stage=T2b
    """
    from caselight.models.discovery import find_model
    from caselight.models.fields import split_setting
    from caselight.models.typed import score_values, with_course

    typed = dict(map(split_setting, settings or ()))
    if case:
        scores = _score_case(case, model, typed, psa_history)
    elif model:
        found, history = find_model(model), _history(psa_history) if psa_history else None
        scores = (score_values(found, with_course(found, typed, history)),)
    else:
        raise InputError(
            "Give a case, or --model with --set values. `caselight models` lists them."
        )
    if as_json:
        print_json({"scores": [score_document(score) for score in scores]})
    else:
        print_scores([score for score in scores if score.fits or model])


def _history(path: Path, patient_id: str = "") -> "History":
    from caselight.models.marker_tables import read_history
    from caselight.tables.reading import read_table

    history = read_history(read_table(path, having=["psa"]), patient_id)
    for note in history.notes:
        print(note, file=sys.stderr)
    return history


def _score_case(
    path: Path, model: str | None, typed: dict[str, str], psa_history: Path | None
) -> tuple["Score", ...]:
    from dataclasses import replace

    from caselight.cases.file import read_case
    from caselight.models.discovery import catalogue, find_model
    from caselight.models.marker_tables import with_history
    from caselight.models.typed import with_settings
    from caselight.review.results import Immediate
    from caselight.review.scoring import score_case

    case = read_case(path)
    models = [find_model(model)] if model else catalogue().models
    case = replace(case, clinical=with_settings(case.clinical, typed, models))
    if psa_history:
        history = _history(psa_history, case.patient.id if case.patient else "")
        case = replace(case, clinical=with_history(case.clinical, history))
    with terminal_progress("Scoring") as progress:
        return score_case(case, Immediate(progress), models)
