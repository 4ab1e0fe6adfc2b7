from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from caselight.cli.options import AsJson
from caselight.cli.output import print_json
from caselight.runtime.errors import InputError


def command(
    kind: Annotated[str, Argument(help="logistic, cox or psma-nodes.")],
    term: Annotated[
        list[str], Option(metavar="TERM=COEFFICIENT", help="On the log scale; one for each term.")
    ],
    out: Annotated[Path, Option(metavar="F.json", help="The model file to write.")],
    title: Annotated[str, Option(help="The model's name in the Risk panel.")] = "",
    source: Annotated[str, Option(help="Where the coefficients come from.")] = "",
    endpoint: Annotated[str, Option(help="What it predicts.")] = "",
    diagnosis: Annotated[str, Option(help="The diagnosis that it is for.")] = "",
    threshold: Annotated[float | None, Option(metavar="P", help="Treat from this risk.")] = None,
    horizon: Annotated[float | None, Option(metavar="YEARS", help="For cox.")] = None,
    baseline_survival: Annotated[
        float | None, Option(metavar="S", help="For cox: at the horizon, every term at zero.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Make a model from the coefficients that an article prints.

    Example: caselight define logistic --title "Our nomogram" --term intercept=-4.2
    --term psa=0.05 --term "clinical_stage>=T3=1.1" --out ours.json
    """
    from caselight.models.discovery import find_trainable
    from caselight.models.saved import write_model
    from caselight.models.training import Definition, Options, typed_coefficients

    if out.suffix.lower() != ".json":
        raise InputError(f"{out} must end in .json.")
    if bare := [text for text in term if "=" not in text]:
        raise InputError(f'"{bare[0]}" is not of the form term=coefficient.')
    coefficients = typed_coefficients(text.rpartition("=")[::2] for text in term)
    options = Options(title=title, diagnosis=diagnosis, horizon_years=horizon, threshold=threshold)
    definition = Definition(coefficients, options, source, endpoint, baseline_survival)
    model = find_trainable(kind).define(definition)
    write_model(model.saved, out)
    if as_json:
        print_json({"model": model.id, "path": out})
    else:
        print(f"Wrote {out}. To use it: caselight models {out} --add")
