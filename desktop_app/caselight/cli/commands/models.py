from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from caselight.cli.options import AsJson
from caselight.cli.output import print_json, print_table
from caselight.runtime.errors import InputError

if TYPE_CHECKING:
    from caselight.models.contract import RiskModel


def command(
    name: Annotated[
        str | None, Argument(metavar="[ID]", help="A model's ID, or the path of a model file.")
    ] = None,
    add: Annotated[
        bool, Option("--add", help="Keep this model file, so that every case is scored with it.")
    ] = False,
    remove: Annotated[bool, Option("--remove", help="Drop this model of your own.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the risk models, or show one model's card with its inputs.

    Example: caselight models mskcc-nodes
    """
    from dataclasses import asdict

    from caselight.models.discovery import add_model, catalogue, find_model, remove_model

    if (add or remove) and not name:
        raise InputError("Name the model: --add takes a model file, and --remove an ID.")
    if name and add:
        add_model(find_model(name))
    if name and remove:
        remove_model(find_model(name))
        name = None
    found = catalogue()
    models = [find_model(name)] if name else found.models
    if as_json:
        failures = [asdict(failure) for failure in found.failures]
        print_json({"models": [_described(model) for model in models], "failures": failures})
    elif name:
        _print_card(models[0])
    else:
        print_table(
            ("ID", "Title", "Question", "Provenance"),
            [(m.id, m.card.title, m.card.question, m.card.provenance.badge) for m in models],
        )
        for failure in found.failures:
            print(f"{failure.name} could not be loaded: {failure.reason}")


def _described(model: "RiskModel") -> dict[str, object]:
    from dataclasses import asdict

    from caselight.models.saved import input_document

    inputs = [input_document(entry) for entry in model.inputs]
    about = {"version": model.version, "diagnoses": model.diagnoses, "inputs": inputs}
    return {"id": model.id, **asdict(model.card), **about}


def _print_card(model: "RiskModel") -> None:
    from caselight.models.inputs import covered

    print_table((model.id, model.card.title), model.card.rows())
    print_table(
        ("Input", "Meaning", "Covers", "Needed"),
        [
            (entry.name, entry.label, covered(entry), "optional" if entry.optional else "always")
            for entry in model.inputs
        ],
    )
