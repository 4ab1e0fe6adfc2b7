from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from caselight.cli.options import AsJson
from caselight.cli.output import print_json, print_table, terminal_progress
from caselight.runtime.errors import InputError

if TYPE_CHECKING:
    from caselight.review.validation import Validation

_MEASURES = {
    "auc": "AUC",
    "auc_bootstrap": "  by bootstrap",
    "auc_difference": "  minus the first score's",
    "harrell_c": "Harrell's C",
    "uno_c": "Uno's C",
    "ratio_per_sd": "{ratio} per SD",
    "adjusted_ratio_per_sd": "  adjusted for the first score",
    "brier": "Brier score",
    "ipa": "IPA",
    "ipa_bootstrap": "  by bootstrap",
}
_SINGLE_VALUES = {
    "calibration_in_the_large": "Calibration in the large",
    "calibration_slope": "Calibration slope",
    "observed_over_expected": "Observed / expected",
    "spiegelhalter_z": "Spiegelhalter's z",
    "threshold": "Threshold",
    "net_benefit": "  net benefit",
    "treat_all": "  net benefit of treating all",
    "spared": "  patients spared",
    "missed": "  events missed",
}
_GROUP_COLUMNS = {
    "group": "Risk group",
    "n": "Patients",
    "events": "Events",
    "risk": "Risk",
    "absolute_benefit": "Benefit of treatment",
    "number_needed_to_treat": "Number needed to treat",
    "interaction_p": "Interaction p",
}
_SUBGROUP_COLUMNS = {"subgroup": "Subgroup", "name": "Score", "n": "Patients", "auc": "AUC"}


def command(
    table: Annotated[Path, Argument(help="A CSV, TSV or Excel table, a row per patient.")],
    score: Annotated[list[str], Option(metavar="COL…", help="Higher means more risk.")],
    outcome: Annotated[
        str, Option(metavar="COL", help="0 none or censored, 1 event, 2 competing.")
    ],
    more_scores: Annotated[list[str] | None, Argument(hidden=True, metavar="")] = None,
    time: Annotated[str | None, Option(metavar="COL", help="Follow-up time.")] = None,
    horizon: Annotated[float | None, Option(metavar="T", help="In the unit of --time.")] = None,
    relative: Annotated[bool, Option("--relative", help="The scores are not risks.")] = False,
    threshold: Annotated[float | None, Option(metavar="P", help="Treat from this risk.")] = None,
    cut: Annotated[float | None, Option(metavar="X", help="High risk from this score.")] = None,
    by: Annotated[str | None, Option(metavar="COL", help="Repeat in each subgroup.")] = None,
    treatment: Annotated[str | None, Option(metavar="COL", help="Who was treated.")] = None,
    training: Annotated[
        Path | None,
        Option(metavar="TABLE", help="Other patients, to map relative scores to risks."),
    ] = None,
    bootstrap: Annotated[
        int, Option(metavar="N", min=0, max=100_000, help="Resamples, with --time.")
    ] = 1000,
    seed: Annotated[int, Option(metavar="N", min=0)] = 0,
    sheet: Annotated[str | None, Option(metavar="NAME", help="A workbook's sheet.")] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Save figures and tables.")] = None,
    as_json: AsJson = False,
) -> None:
    """Judge scores against outcomes: discrimination, calibration and net benefit.

    Example: caselight validate cohort.xlsx --score nomogram model --outcome nodes --threshold 0.17
    """
    from caselight.review import validation_exhibits
    from caselight.review.columns import OutcomeColumns
    from caselight.review.exhibits import save_exhibits
    from caselight.review.table_validation import ValidationRequest, validate_table
    from caselight.tables.reading import read_table

    if (time is None) != (horizon is None):
        raise InputError("Give --time and --horizon together.")
    endpoint = OutcomeColumns(outcome, time)
    rows = read_table(table, sheet, endpoint.names)
    names = tuple(
        name.strip()
        for given in (*score, *(more_scores or ()))
        for name in ([given] if given in rows else given.split(","))
    )
    request = ValidationRequest(
        names, endpoint, horizon, relative, threshold, cut, by, treatment, bootstrap, seed
    )
    others = read_table(training, having=endpoint.names) if training else None
    with terminal_progress("Validating") as progress:
        result = validate_table(rows, request, others, progress)
        if out:
            exhibits = validation_exhibits.exhibits(result, time or "")
            save_exhibits(exhibits, out, [table, training or table], progress)
    if as_json:
        print_json(validation_exhibits.document(result))
    else:
        _print(result)


def _print(result: "Validation") -> None:
    from caselight.review import validation_exhibits
    from caselight.stats.effects import RATIO_NAMES, method_for

    study, judgements = result.study, result.judgements
    title = f"{len(study.outcome)} patients, {study.outcome.events} events"
    if study.horizon is not None:
        title += f", {validation_exhibits.events_by_horizon(result)} by {study.horizon:g}"
    ratio = RATIO_NAMES[method_for(study.outcome)]
    rows: list[list[object]] = []
    for key, label in _MEASURES.items():
        found = [judged.measures.get(key) for judged in judgements]
        if any(found):
            rows.append([label.format(ratio=ratio), *(e and f"{e:.3f}" for e in found)])
    records = [validation_exhibits.score_record(judged) for judged in judgements]
    for key, label in _SINGLE_VALUES.items():
        values = [_shown(record, key) for record in records]
        if any(value is not None for value in values):
            rows.append([label, *values])
    print_table(["Estimate (95 % CI)", *(j.score.name for j in judgements)], rows, title)
    for columns, lines in (
        (_GROUP_COLUMNS, list(validation_exhibits.group_records(result))),
        (_SUBGROUP_COLUMNS, list(validation_exhibits.subgroup_records(result))),
    ):
        if keys := [key for key in columns if any(key in line for line in lines)]:
            print_table([columns[k] for k in keys], ([_shown(x, k) for k in keys] for x in lines))
    for note in result.notes:
        print(note)


def _shown(record: dict[str, object], key: str) -> object:
    value, interval = record.get(key), record.get(f"{key}_ci")
    if not isinstance(value, float):
        return value
    if value != value:
        return None
    if isinstance(interval, tuple):
        return "{:.3f} ({:.3f} to {:.3f})".format(value, *interval)
    return f"{value:.3f}".rstrip("0").rstrip(".")
