from pathlib import Path
from typing import Annotated

from typer import Argument

from caselight.cli.options import AsJson
from caselight.cli.output import print_json, print_table, terminal_progress
from caselight.runtime.errors import InputError


def command(
    paths: Annotated[list[Path], Argument(help="Folders, ZIP files or files.")],
    as_json: AsJson = False,
) -> None:
    """List the series, contours and slides that are there, and what was skipped.

    Example: caselight scan exports/patient-17
    """
    from caselight.review.findings import survey

    with terminal_progress("Scanning") as progress:
        found = survey(paths, progress)
    usable = [(series, series.grid) for series in found.series if series.grid]
    if not (usable or found.slides or found.structure_files):
        raise InputError(found.why_empty(paths))
    skipped = [(series.root, series.problem) for series in found.series if series.problem]
    skipped += [(each.path, each.reason) for each in found.skipped]
    document: dict[str, list[dict[str, object]]] = {
        "series": [
            {
                "uid": series.uid,
                "modality": series.modality,
                "description": series.description,
                "date": series.acquired.date() if series.acquired else None,
                "shape": grid.shape,
                "spacing_mm": grid.spacing_mm,
                "units": series.units,
                "tracer": series.tracer,
                "notes": [*series.notes, *filter(None, [series.no_suv_reason])],
            }
            for series, grid in usable
        ],
        "contours": [{"path": f.path, "modality": f.modality} for f in found.structure_files],
        "slides": [
            {"path": slide.path, "width": slide.width, "height": slide.height, "mpp": slide.mpp}
            for slide in found.slides
        ],
        "skipped": [{"path": path, "reason": reason} for path, reason in skipped],
    }
    if as_json:
        print_json(document)
        return
    for title, entries in document.items():
        if rows := [[_cell(value) for value in entry.values()] for entry in entries]:
            print_table(list(entries[0]), rows, title.capitalize())


def _cell(value: object) -> object:
    if isinstance(value, tuple):
        return " × ".join(f"{number:.4g}" for number in value)
    return " ".join(value) if isinstance(value, list) else value
