from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from caselight.cli.options import AsJson, OutFolder
from caselight.cli.output import print_json, print_table, terminal_progress


def command(
    name: Annotated[
        str, Argument(metavar="ID", help="A model that can be fitted, logistic or cox.")
    ],
    table: Annotated[Path, Argument(help="A CSV, TSV or Excel table, a row per patient.")],
    out: OutFolder,
    study: Annotated[
        Path | None, Option(metavar="DIR", help="Cases, for the inputs that the table lacks.")
    ] = None,
    measurements: Annotated[
        list[Path] | None, Option(metavar="TABLE", help="A long table: rows by patient and time.")
    ] = None,
    outcome: Annotated[
        str, Option(metavar="COL", help="0 none or censored, 1 event, 2 competing.")
    ] = "",
    time: Annotated[str, Option(metavar="COL", help="Follow-up time.")] = "",
    time_unit: Annotated[
        str, Option(metavar="years|months|weeks|days", help="Where its heading does not say.")
    ] = "",
    mapping: Annotated[
        list[str] | None, Option("--map", metavar="INPUT=COL", help="The column of an input.")
    ] = None,
    covariates: Annotated[str, Option(metavar="A,B", help="The terms of logistic or cox.")] = "",
    horizon: Annotated[float | None, Option(metavar="YEARS", help="When risk is judged.")] = None,
    threshold: Annotated[float | None, Option(metavar="P", help="Treat from this risk.")] = None,
    title: Annotated[str, Option(help="The model's name in the Risk panel.")] = "",
    diagnosis: Annotated[str, Option(help="The diagnosis that it is for.")] = "",
    option: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="A choice particular to the model.")
    ] = None,
    seed: Annotated[int, Option(metavar="N", min=0)] = 0,
    as_json: AsJson = False,
) -> None:
    """Train a model on a cohort, judge it on held-out patients, and write both.

    Example: caselight fit psma-nodes cohort.xlsx --outcome nodes --map psa_at_pet=PSA --out fit
    """
    from caselight.models.discovery import find_trainable
    from caselight.models.fields import listed, split_setting
    from caselight.models.training import Options
    from caselight.review.fitting import FitRequest, fit_table, save_report
    from caselight.tables.reading import read_table

    trainable = find_trainable(name)
    terms = tuple(listed(covariates))
    extra = dict(map(split_setting, option or ()))
    options = Options(seed, title, diagnosis, terms, horizon, threshold, extra)
    request = FitRequest(outcome, time, time_unit, dict(map(split_setting, mapping or ())), options)
    rows = read_table(table, having=[outcome] if outcome else [])
    long_tables = [read_table(path) for path in measurements or ()]
    with terminal_progress("Fitting") as progress:
        cases = None
        if study:
            from caselight.review.case_folder import CaseFolder

            cases = CaseFolder(study, progress.part(0, 0.05))
        report = fit_table(trainable, rows, request, long_tables, cases, progress.part(0.05, 0.9))
        path = save_report(report, out, [table, *(measurements or ())], progress.part(0.9, 1))
    if as_json:
        print_json({**report.document(), "path": path})
        return
    model = report.fit.model
    print_table((model.id, model.card.title), model.card.rows())
    print(*report.notes, sep="\n")
    print(f"The report is in {out}. To use the model: caselight models {path} --add")
