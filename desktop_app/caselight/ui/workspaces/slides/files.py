"""The Slide menu's dealings with files."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import cast

from PySide6.QtCore import Qt
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QDialog, QFileDialog, QWidget

from caselight.cases.case import Case
from caselight.pathology.regions import SlideRegion
from caselight.rendering.tile_cache import opaque
from caselight.review.slide_exchange import (
    export_slide_work,
    read_annotations,
    slide_named_by,
    write_annotations,
)
from caselight.review.slide_work import tags_by, with_regions
from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError
from caselight.runtime.progress import Progress
from caselight.ui.canvas.drawing import image_of
from caselight.ui.dialogs.choices import show_list
from caselight.ui.dialogs.saving import ask_export_path
from caselight.ui.widgets import column, label, row
from caselight.ui.workbench import Workbench
from caselight.ui.workspaces.slides.view import slide_view

PHOTOGRAPH_PX = 480


def choose_annotations(parent: QWidget, workbench: Workbench) -> None:
    kinds = "QuPath GeoJSON or ASAP XML (*.geojson *.json *.xml)"
    if names := QFileDialog.getOpenFileNames(parent, "Import annotations", filter=kinds)[0]:
        import_annotations(workbench, [Path(name) for name in names])


def import_annotations(workbench: Workbench, paths: Sequence[Path]) -> None:
    """A file that cannot be used is named, and the others go on."""
    if (on_show := workbench.slide) is None:
        workbench.complain("These are annotations. Open the slide that they were drawn on first.")
        return
    homes = {path: slide_named_by(path, workbench.case) or on_show for path in paths}
    problems: list[str] = []

    def read(progress: Progress) -> list[SlideRegion]:
        regions: list[SlideRegion] = []
        for done, (path, slide) in enumerate(homes.items()):
            progress.update(done / len(homes))
            try:
                regions += read_annotations(path, slide.file)
            except InputError as error:
                problems.append(str(error))
        return regions

    def add(regions: list[SlideRegion]) -> None:
        before = workbench.case
        slides = [slide for slide in before.slides if any(r.slide == slide.id for r in regions)]
        case = with_regions(before, (region for region in regions if before.slide(region.slide)))
        workbench.edit("importing annotations", case)
        lines, choices = problems[:1], {}
        if problems[1:]:
            lines.append(f"And {len(problems) - 1} more failed.")
            window = cast(QWidget, workbench.parent())
            choices["Show the list"] = partial(show_list, window, "Not imported", problems)
        if slides:
            workbench.reveal_requested.emit(slides[0])
            workbench.panel_requested.emit("Regions")
            count = len(case.slide_regions) - len(before.slide_regions)
            where = slides[0].name if len(slides) == 1 else f"{len(slides)} slides"
            lines.insert(0, f"Added {count:,} new region{'s' * (count != 1)} to {where}.")
        (workbench.complain if problems else workbench.tell)(" ".join(lines), choices)

    workbench.run("Reading annotations", read, add)


def export_annotations(parent: QWidget, workbench: Workbench) -> None:
    if (slide := workbench.slide) is None:
        return
    (case, mark), name = _exportable(workbench), f"{slide.name}.geojson"
    if path := ask_export_path(parent, "Export regions for QuPath", name, {"GeoJSON": ".geojson"}):
        workbench.run(
            "Exporting regions",
            lambda _: write_annotations(case, slide.file, path),
            lambda _: workbench.tell(f"Exported to {path}.{mark}"),
            outlives_case=True,
        )


def export_everything(parent: QWidget, workbench: Workbench) -> None:
    if folder := QFileDialog.getExistingDirectory(parent, "Export the review into"):
        (case, mark), view, attention = _exportable(workbench), slide_view(workbench), None
        if view.review and not view.look.is_blinded:
            attention = view.review.attention
            mark = "" if attention.complete else " The maps are provisional."
        elif not mark:
            mark = " No map was ready, so none is among the files."
        workbench.run(
            "Exporting the review",
            partial(export_slide_work, case, attention, Path(folder)),
            lambda written: workbench.tell(f"Exported to {written}.{mark}"),
            outlives_case=True,
        )


def _exportable(workbench: Workbench) -> tuple[Case, str]:
    """The case as this reader may see it, and what to say about that."""
    case, look = workbench.case, slide_view(workbench).look
    if not look.is_blinded:
        return case, ""
    exclusions = tuple(replace(one, score_before=None) for one in case.exclusions)
    case = replace(case, exclusions=exclusions, patch_tags=(*tags_by(case, look.reader).values(),))
    return case, " While you are blinded, maps, scores and other readers' tags are left out."


def show_photographs(parent: QWidget, workbench: Workbench) -> None:
    """The label and macro images, which can name the patient and so show only when asked for."""
    if (slide := workbench.slide) is None:
        return

    def read(_: Progress) -> dict[str, Array]:
        from caselight.pathology.slides import open_slide

        with open_slide(slide.file) as opened:
            return {name: opaque(opened.associated_image(name)) for name in opened.associated_names}

    def show(photographs: dict[str, Array]) -> None:
        if not photographs:
            workbench.tell(f"{slide.file.name} holds no label or macro image.")
            return
        dialog, layout = QDialog(parent), row(margin=10, spacing=10)
        how = Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
        for name, rgba in photographs.items():
            picture = label()
            image = image_of(rgba).scaled(PHOTOGRAPH_PX, PHOTOGRAPH_PX, *how)
            picture.setPixmap(QPixmap.fromImage(image))
            layout.addLayout(column(label(name.capitalize(), "heading"), picture, None))
        dialog.setWindowTitle(slide.file.name)
        dialog.setLayout(layout)
        dialog.finished.connect(dialog.deleteLater)
        workbench.switched.connect(dialog.reject)
        dialog.show()

    workbench.run("Reading the label", read, show)
