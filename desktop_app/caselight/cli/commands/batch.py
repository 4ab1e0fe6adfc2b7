import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from caselight.cli import recipes
from caselight.cli.options import AsJson, OutFolder
from caselight.cli.output import print_json, print_table, terminal_progress

NOTHING_SUCCEEDED = 1


def command(
    study: Annotated[Path, Argument(help="A folder with a sub-folder, ZIP or case per patient.")],
    out: OutFolder,
    workers: Annotated[
        int | None, Option(min=1, help="Local workers, one core each. By default, every core.")
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="A Dask cluster that sees the same folders.")
    ] = None,
    settings: recipes.ClinicalValues = None,
    names: recipes.TimePointNames = "",
    primary: recipes.PrimaryNames = "",
    units: recipes.FileUnits = None,
    mpp: recipes.SlideScale = None,
    specimen: recipes.Specimen = "Biopsy",
    register: recipes.Register = True,
    radiomics: Annotated[bool, Option(help="Put the tumour's radiomics in the table.")] = True,
    as_json: AsJson = False,
) -> None:
    """Turn a folder of patients into cases and one table. Run it again to resume.

    Example: caselight batch exports --out study --set diagnosis=anal --names Pre,Mid,Post
    """
    from caselight.review.batch import BatchOptions, run_batch
    from caselight.review.case_row import RowSettings

    recipe = recipes.recipe_of(settings, names, units, mpp, specimen, register, primary)
    options = BatchOptions(recipe, RowSettings(radiomics=radiomics), workers, scheduler)
    with terminal_progress("Running the study") as progress:
        batch = run_batch(study, out, options, progress)
    if as_json:
        print_json(asdict(batch))
    else:
        for note in batch.notes:
            print(f"{note.case}: {note.reason}", file=sys.stderr)
        if batch.failed:
            print_table(["Case", "Reason"], [(f.case, f.reason) for f in batch.failed], "Failed")
        print(f"{batch.done} done ({batch.unchanged} unchanged), {len(batch.failed)} failed.")
        if batch.table:
            print(f"The table is {batch.table}")
    if not batch.done:
        raise Exit(NOTHING_SUCCEEDED)
