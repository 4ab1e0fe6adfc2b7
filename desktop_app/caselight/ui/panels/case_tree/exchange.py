"""Importing and exporting contours from the File menu."""

import re
from datetime import datetime
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from caselight.review.findings import survey_for_case
from caselight.review.importing import Imported, imported_contours, with_contours
from caselight.review.structure_export import export_structures
from caselight.runtime.progress import Progress
from caselight.ui.commands import Command
from caselight.ui.dialogs.saving import ask_export_path
from caselight.ui.dialogs.structure_export import ask_export
from caselight.ui.workbench import Workbench


def exchange_commands(workbench: Workbench, parent: QWidget) -> list[Command]:
    def import_title() -> str:
        point = workbench.time_point
        return f"Import contours onto {point.name}…" if point else "Import contours…"

    return [
        Command(
            "Import contours…",
            partial(_import, workbench, parent),
            "File",
            enabled=lambda: workbench.time_point,
            current_title=import_title,
        ),
        Command(
            "Export contours…",
            partial(_export, workbench, parent),
            "File",
            "Ctrl+E",
            enabled=lambda: any(not s.region.is_empty for s in workbench.case.structures),
        ),
    ]


def _import(workbench: Workbench, parent: QWidget) -> None:
    names, _ = QFileDialog.getOpenFileNames(parent, "RTSTRUCT, SEG or label maps")
    case, point, paths = workbench.case, workbench.time_point, [Path(name) for name in names]

    def read(progress: Progress) -> Imported:
        found = survey_for_case(paths, progress.part(0, 0.2))
        return imported_contours(case, found, progress.part(0.2, 1), onto=point)

    def store(imported: Imported) -> None:
        added = with_contours(workbench.case, imported)
        is_new = added is not workbench.case
        workbench.edit("importing contours", added)
        if imported.notes:
            workbench.complain(" ".join(imported.notes[:3]) + " …" * (len(imported.notes) > 3))
        elif not is_new:
            workbench.tell("These files hold no contours that the case does not have.")

    if paths:
        workbench.run("Reading contours", read, store)


def _export(workbench: Workbench, parent: QWidget) -> None:
    point = workbench.time_point
    if not (point and (asked := ask_export(parent, workbench.case, point))):
        return
    if not asked.structures:
        workbench.complain("No structure was ticked, so nothing was exported.")
        return

    def report(written: tuple[Path, list[str]]) -> None:
        path, notes = written
        (workbench.complain if notes else workbench.tell)(
            " ".join([f"Exported to {path}.", *notes])
        )

    kind, scan = asked.kind, re.sub(r"\W+", "-", asked.time_point.name)
    name = f"contours-{scan}-{datetime.now():%Y%m%d-%H%M%S}{kind.suffix}"
    if path := ask_export_path(parent, "Export contours", name, {kind.label: kind.suffix}):
        write = partial(export_structures, asked.structures, asked.series, kind, path)
        workbench.run("Exporting contours", write, report, outlives_case=True)
