from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from caselight.cli.options import AsJson
from caselight.cli.output import print_json, print_table, terminal_progress
from caselight.runtime.errors import InputError

_COLUMNS = {"id": "ID", "title": "Encoder", "licence": "Licence", "path": "Installed in"}


def command(
    folder: Annotated[
        Path | None, Argument(help="A folder with config.json and model.safetensors, to install.")
    ] = None,
    name: Annotated[
        str, Option("--id", metavar="ID", help="Which published encoder the folder is, or gets.")
    ] = "",
    export: Annotated[
        Path | None,
        Option(metavar="DIR", help="Copy an encoder here, downloading it if need be."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List the tile encoders, or carry one to a computer with no internet.

    Example, on a computer with internet: caselight encoder --export stick/dinov2-small

    Example, on the other: caselight encoder stick/dinov2-small
    """
    from caselight.pathology.encoder_files import install_encoder, installed_folder
    from caselight.pathology.encoders import DEFAULT_ENCODER, find_encoder, known_encoders

    if folder and export:
        raise InputError("Give a folder to install, or --export, not both.")
    if export:
        name = find_encoder(name or DEFAULT_ENCODER).id
        _export(name, export)
    elif folder:
        name = install_encoder(folder, name).id
    records = [
        {"id": one.id, "title": one.title, "licence": one.licence, "path": installed_folder(one)}
        for one in ([find_encoder(name)] if name else known_encoders())
    ]
    if as_json:
        print_json({"encoders": records, "exported_to": export})
        return
    print_table(list(_COLUMNS.values()), ([record[key] for key in _COLUMNS] for record in records))
    if export:
        which = "" if name == DEFAULT_ENCODER else f" --id {name}"
        print(f"Copied to {export}. On the other computer, run: caselight encoder FOLDER{which}")


def _export(name: str, target: Path) -> None:
    import shutil

    from caselight.pathology.encoder_files import CONFIG, WEIGHTS, fetch_encoder
    from caselight.pathology.encoders import find_encoder
    from caselight.runtime.files import atomic_path

    encoder = find_encoder(name)
    if not encoder.repository:
        raise InputError(f"{name} is not a published encoder. Copy the folder that it came from.")
    for file in (CONFIG, WEIGHTS):
        if (target / file).exists():
            raise InputError(f"{target} already has a {file}. Choose an empty folder.")
    with terminal_progress("Fetching the encoder") as progress:
        source = fetch_encoder(encoder, progress)
    for file in (WEIGHTS, CONFIG):
        with atomic_path(target / file) as scratch:
            shutil.copyfile(source / file, scratch)
