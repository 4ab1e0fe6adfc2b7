"""A case's slide work in and out of files: QuPath's regions, tags, exclusions and patches."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from caselight.cases.case import Case
from caselight.cases.records import CaseSlide
from caselight.cases.slide_records import Exclusion
from caselight.pathology.bag import Attention, Rectangle, Tile
from caselight.pathology.regions import SlideRegion, outline
from caselight.pathology.slide_file import SlideFile
from caselight.pathology.tags import PatchTag, write_tags
from caselight.runtime.errors import InputError
from caselight.runtime.files import free_path
from caselight.runtime.progress import SILENT, Progress

ANNOTATION_SUFFIXES = (".geojson", ".json", ".xml")
MOST_REGIONS = 10_000


def slide_named_by(path: Path, case: Case) -> CaseSlide | None:
    named = [slide for slide in case.slides if path.stem in (slide.name, slide.file.name)]
    return named[0] if len(named) == 1 else None


def read_annotations(path: Path, file: SlideFile) -> tuple[SlideRegion, ...]:
    """Nothing inside such a file names its slide, so one that lies off this slide is refused."""
    from caselight.pathology.annotation_files import read_regions

    if not (regions := read_regions(path, file.id, _scanned_origin(file))):
        raise InputError(f"{path.name} holds no annotations.")
    if len(regions) > MOST_REGIONS:
        raise InputError(
            f"{path.name} holds {len(regions):,} shapes, and at most {MOST_REGIONS:,} can be "
            "imported. Export the annotations without the detected cells."
        )
    whole = outline(Rectangle(file.id, 0, 0, file.width, file.height))
    if not any(region.shape().intersects(whole) for region in regions):
        raise InputError(
            f"Everything in {path.name} lies outside {file.name}. It is of another slide."
        )
    return regions


def as_region(area: Tile | SlideRegion) -> SlideRegion:
    return PatchTag(area, "", "").as_region() if isinstance(area, Tile) else area


def write_annotations(case: Case, file: SlideFile, path: Path) -> None:
    """One slide's regions, tagged patches, exclusions and inclusions, as GeoJSON for QuPath."""
    from caselight.pathology.annotation_files import write_geojson

    if any(path.resolve() == slide.file.path.resolve() for slide in case.slides):
        raise InputError(f"{path} is one of the slides. Choose another name.")
    regions = [
        *case.slide_regions,
        *(tag.as_region() for tag in case.patch_tags),
        *(
            replace(as_region(one.area), name=one.reason, classification="Excluded", id=one.id)
            for one in case.exclusions
        ),
        *(replace(one.area, classification="Included", id=one.id) for one in case.inclusions),
    ]
    write_geojson((one for one in regions if one.slide == file.id), path, _scanned_origin(file))


def export_slide_work(
    case: Case, attention: Attention | None, parent: Path, progress: Progress = SILENT
) -> Path:
    """Into a new folder under ``parent``, so that nothing is overwritten or left from before."""
    from caselight.pathology.patch_export import slide_names, write_patches
    from caselight.rendering.heatmap_export import export_review

    folder = free_path(parent, "Slide review")
    files = [slide.file for slide in case.slides]
    file_names = slide_names(files)
    if attention:
        scored = {tile.slide for tile in attention.tiles}
        mapped = [file for file in files if file.id in scored]
        export_review(attention, mapped, folder, progress=progress.part(0, 0.8))
    for file in files:
        write_annotations(case, file, folder / f"{file_names[file.id]}.geojson")
    if case.patch_tags:
        write_tags(case.patch_tags, files, folder / "tags.csv")
        tiles = {tag.tile for tag in case.patch_tags}
        tagged = {folder / "tagged" / f"{file_names[t.slide]}.{t.x}-{t.y}.png": t for t in tiles}
        write_patches(tagged, files, progress.part(0.8, 1))
    if case.exclusions:
        _write_exclusions(case.exclusions, file_names, folder / "exclusions.csv")
    return folder


def _write_exclusions(exclusions: Sequence[Exclusion], names: dict[str, str], path: Path) -> None:
    import pandas as pd

    from caselight.tables.writing import write_table

    def row(exclusion: Exclusion) -> dict[str, object]:
        left, top, right, bottom = map(round, outline(exclusion.area).bounds)
        seen = exclusion.score_before
        return {
            "slide": names[exclusion.area.slide],
            "x": left,
            "y": top,
            "width": right - left,
            "height": bottom - top,
            "reason": exclusion.reason,
            "reader": exclusion.reader,
            "score_before": seen and seen.headline,
            "score_was_provisional": seen and seen.provisional,
            "model": seen and f"{seen.model} {seen.version}",
        }

    write_table(pd.DataFrame(map(row, exclusions)), path)


def _scanned_origin(file: SlideFile) -> tuple[int, int]:
    from caselight.pathology.slides import open_slide

    with open_slide(file) as slide:
        return slide.scanned_origin
