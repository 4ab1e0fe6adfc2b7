from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from caselight.cli.options import AsJson
from caselight.cli.output import print_json, print_table, terminal_progress
from caselight.runtime.errors import InputError


def command(
    table: Annotated[Path, Argument(help="A CSV, TSV or Excel table.")],
    method: Annotated[Literal["logistic", "cox", "fine-gray"], Option(case_sensitive=False)],
    outcome: Annotated[
        str, Option(metavar="COL", help="0 none or censored, 1 event, 2 competing.")
    ],
    covariates: Annotated[
        list[str],
        Option(metavar="A,B", help="Columns, or log(a), log2(a), spline(a), category(a), a:b."),
    ],
    time: Annotated[str | None, Option(metavar="COL", help="Follow-up time.")] = None,
    start: Annotated[
        str | None, Option(metavar="COL", help="Cox: when each row's interval begins.")
    ] = None,
    strata: Annotated[str | None, Option(metavar="COL", help="Cox: a baseline each.")] = None,
    ties: Annotated[Literal["efron", "breslow"], Option(help="For Cox.")] = "efron",
    reference: Annotated[
        list[str] | None, Option(metavar="COL=LEVEL", help="A category's reference level.")
    ] = None,
    per_sd: Annotated[bool, Option("--per-sd", help="Effects per standard deviation.")] = False,
    sheet: Annotated[str | None, Option(metavar="NAME", help="A workbook's sheet.")] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Save figures and tables.")] = None,
    as_json: AsJson = False,
) -> None:
    """Fit a logistic, Cox or Fine–Gray regression.

    Example: caselight regress men.csv --method cox --time months --outcome bcr --covariates age,psa
    """
    from caselight.review.columns import OutcomeColumns
    from caselight.review.exhibits import save_exhibits
    from caselight.review.regression import RegressionRequest, regress
    from caselight.stats.effects import RATIO_NAMES
    from caselight.stats.estimates import format_p
    from caselight.tables.reading import read_table

    endpoint = OutcomeColumns(outcome, time, start)
    rows = read_table(table, sheet, endpoint.names)
    names = tuple(
        name.strip()
        for given in covariates
        for name in ([given] if given in rows else given.split(","))
        if name.strip()
    )
    levels = [given.partition("=") for given in reference or ()]
    if not all(level for _, _, level in levels):
        raise InputError("Write --reference as COLUMN=LEVEL.")
    references = {column: level for column, _, level in levels}
    request = RegressionRequest(method, endpoint, names, references, per_sd, strata, ties)
    result = regress(rows, request)
    if out:
        with terminal_progress("Saving") as progress:
            save_exhibits(result.exhibits(), out, [table], progress)
    if as_json:
        print_json(result.document())
        return
    fit, shifts = result.fit, result.proportionality
    against = {c: f" vs {t.reference}" for t in result.terms for c in t.columns if t.reference}
    inflation = {c: f"{result.inflation[t.name]:.2f}" for t in result.terms for c in t.columns}
    header = ["Term", "Coefficient", "SE", f"{RATIO_NAMES[method]} (95 % CI)", "p", "VIF"]
    lines = []
    for name in fit.names:
        term = fit.term(name)
        line = [name + against.get(name, ""), term.value, term.se, f"{term.exp():.4g}"]
        line += [format_p(term.p), inflation.get(name)]
        lines.append([*line, format_p(shifts.terms[name].p)] if shifts else line)
    title = f"{fit.n} rows, {fit.events} events"
    print_table([*header, "Schoenfeld p"] if shifts else header, lines, title)
    for note in result.notes:
        print(note)
