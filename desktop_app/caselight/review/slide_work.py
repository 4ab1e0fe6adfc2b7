"""A reader's edits to a case's slides."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import count

from caselight.cases.case import Case
from caselight.cases.records import HAEMATOXYLIN_EOSIN, CaseSlide
from caselight.cases.slide_records import ReaderTag
from caselight.pathology.bag import Tile
from caselight.pathology.regions import SlideRegion
from caselight.runtime.errors import InputError

SPECIMENS = ("Biopsy", "Prostatectomy", "Resection", "Lymph node")
STAINS = (HAEMATOXYLIN_EOSIN, "Immunostain", "Special stain", "Fluorescence")
_NAMES_OF_HAEMATOXYLIN_EOSIN = ("he", "hande", "haematoxylineosin", "hematoxylineosin")


def needs_details(slide: CaseSlide) -> bool:
    return not slide.confirmed or (slide.is_scorable and slide.file.mpp is None)


def short_names(slides: Sequence[CaseSlide]) -> dict[str, str]:
    """By ID, less the words that all the names start with, such as an accession number.

    Slides of one name are numbered, as they are in exports.
    """
    first = slides[0].name if slides else ""
    starts = (first[: gap.end()] for gap in re.finditer(r"[\W_]+", first))
    shared = max((s for s in starts if all(o.name.startswith(s) for o in slides)), default="")
    names, met = {}, Counter[str]()
    for slide in slides:
        name = slide.name.removeprefix(shared) or slide.name
        met[name] += 1
        names[slide.id] = name if met[name] == 1 else f"{name} ({met[name]})"
    return names


def with_confirmed(
    case: Case, slides: Sequence[CaseSlide], specimen: str, stain: str, mpp: float | None = None
) -> Case:
    """``mpp`` goes to the slides that have no scale. An H&E slide is not confirmed without one."""
    specimen = _as_spelt(specimen, (*(slide.specimen for slide in case.slides), *SPECIMENS))
    stain = _as_spelt(stain, STAINS)
    if not (specimen and stain):
        raise InputError("Name the specimen and the stain.")
    letters = "".join(filter(str.isalnum, stain.casefold())).replace("inandeo", "ineo")
    if letters in _NAMES_OF_HAEMATOXYLIN_EOSIN:
        stain = HAEMATOXYLIN_EOSIN
    for slide in slides:
        file = replace(slide.file, mpp=slide.file.mpp or mpp)
        if stain == HAEMATOXYLIN_EOSIN or file.mpp is not None:
            if file.mpp is None:
                raise InputError(
                    f"{file.name} does not state its scale. Give its microns per pixel: "
                    "about 0.5 for a 20× scan, 0.25 for 40×."
                )
            file.known_mpp()
        case = case.put(replace(slide, file=file, specimen=specimen, stain=stain, confirmed=True))
    return case


def without_slide(case: Case, slide: CaseSlide) -> Case:
    """Less the slide and all that was recorded on it."""
    case = case.remove(slide)
    specimens = {other.specimen for other in case.slides}
    return replace(
        case,
        slide_regions=tuple(one for one in case.slide_regions if one.slide != slide.id),
        patch_tags=tuple(one for one in case.patch_tags if one.tile.slide != slide.id),
        exclusions=tuple(one for one in case.exclusions if one.area.slide != slide.id),
        inclusions=tuple(one for one in case.inclusions if one.area.slide != slide.id),
        imported_features=tuple(one for one in case.imported_features if one.slide != slide.id),
        reader_grades=tuple(one for one in case.reader_grades if one.specimen in specimens),
    )


def tags_by(case: Case, reader: str) -> dict[Tile, ReaderTag]:
    return {one.tile: one for one in case.patch_tags if one.reader == reader}


def with_tag(
    case: Case, tile: Tile, reader: str, tag: str | None = None, note: str | None = None
) -> Case:
    """What is not given stays. A patch with neither tag nor note is forgotten."""
    old = tags_by(case, reader).get(tile) or ReaderTag(tile, reader, "")
    new = ReaderTag(
        tile, reader, old.tag if tag is None else tag, old.note if note is None else note.strip()
    )
    if new == old:
        return case
    return case.put(new) if new.tag or new.note else case.remove(old)


def with_regions(case: Case, regions: Iterable[SlideRegion]) -> Case:
    """Importing a file a second time adds nothing."""
    held = {replace(region, id="") for region in case.slide_regions}
    new = tuple(region for region in regions if replace(region, id="") not in held)
    return replace(case, slide_regions=case.slide_regions + new) if new else case


def next_region_name(case: Case, stem: str) -> str:
    taken = {region.name for region in case.slide_regions}
    return next(name for number in count(1) if (name := f"{stem} {number}") not in taken)


def region_size(region: SlideRegion, mpp: float | None) -> str:
    """Its area, length or count as a reader would say it; in pixels where there is no scale."""
    if region.kind == "points":
        points = sum(map(len, region.paths))
        return f"{points:,} point{'s' * (points != 1)}"
    if region.kind == "line":
        if mpp is None:
            return f"{region.shape().length:,.0f} px"
        length_mm = region.length_mm(mpp)
        return f"{length_mm:.2f} mm" if length_mm >= 1 else f"{length_mm * 1000:.1f} µm"
    if mpp is None:
        return f"{region.shape().area:,.0f} px²"
    area_mm2 = region.area_mm2(mpp)
    return f"{area_mm2:.3f} mm²" if area_mm2 >= 0.1 else f"{area_mm2 * 1e6:,.0f} µm²"


def _as_spelt(name: str, known: Iterable[str]) -> str:
    """So that "biopsy" does not start a second specimen beside "Biopsy"."""
    name = " ".join(name.split())
    return next((other for other in known if other.casefold() == name.casefold()), name)
