import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from caselight.cli import recipes
from caselight.cli.options import AsJson
from caselight.cli.output import print_json, print_table, terminal_progress
from caselight.runtime.errors import InputError


def command(
    paths: Annotated[list[Path], Argument(help="One patient's images, contours and slides.")],
    out: Annotated[Path, Option(metavar="F.caselight", help="The new case file.")],
    settings: recipes.ClinicalValues = None,
    names: recipes.TimePointNames = "",
    primary: recipes.PrimaryNames = "",
    units: recipes.FileUnits = None,
    mpp: recipes.SlideScale = None,
    specimen: recipes.Specimen = "Biopsy",
    register: recipes.Register = True,
    as_json: AsJson = False,
) -> None:
    """Build a case from files, contours included.

    Example: caselight case exports/17 --out 17.caselight --set diagnosis=anal --names Pre,Post
    """
    from caselight.cases.file import SUFFIX, write_case
    from caselight.review.building import build_case

    if out.suffix != SUFFIX:
        raise InputError(f"{out} must end in {SUFFIX}.")
    if out.exists():
        raise InputError(f"{out} exists, and may hold work. Delete it or choose another name.")
    recipe = recipes.recipe_of(settings, names, units, mpp, specimen, register, primary)
    with terminal_progress("Building the case") as progress:
        built = build_case(paths, recipe, progress)
    case = built.case
    write_case(case, out)
    points = [
        {
            "name": point.name,
            "date": point.acquired.date() if point.acquired else None,
            "series": [s.label for s in (case.anatomy(point), case.pet(point)) if s],
            "structures": [structure.name for structure in case.structures_at(point)],
        }
        for point in case.timeline
    ]
    slides = [slide.file.name for slide in case.slides]
    if as_json:
        print_json({"path": out, "time_points": points, "slides": slides, "notes": built.notes})
        return
    print(*built.notes, sep="\n", file=sys.stderr)
    rows = [[", ".join(v) if isinstance(v, list) else v for v in p.values()] for p in points]
    rows += [["Slide", None, name, ""] for name in slides]
    print_table(["Time point", "Date", "Images", "Structures"], rows, str(out))
