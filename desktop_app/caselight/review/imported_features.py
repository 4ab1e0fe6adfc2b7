"""Tile features that CLAM or TRIDENT made, read in place of encoding a specimen's slides."""

from collections.abc import Sequence

from caselight.cases.case import Case
from caselight.cases.records import CaseSlide
from caselight.cases.slide_records import ImportedFeatures
from caselight.models.sources import SlideBag
from caselight.pathology.bag import Bag
from caselight.pathology.mil import joined
from caselight.pathology.slide_file import SlideFile
from caselight.runtime.errors import InputError
from caselight.runtime.progress import Progress


def imports_for(
    case: Case, slides: Sequence[CaseSlide], source: SlideBag
) -> tuple[ImportedFeatures, ...]:
    """One for each slide, or none at all: two tools' tiles never share a bag."""
    wanted = source.encoder, source.tiling
    held = {one.slide: one for one in case.imported_features if (one.encoder, one.tiling) == wanted}
    is_whole = all(slide.id in held for slide in slides)
    return tuple(held[slide.id] for slide in slides) if is_whole else ()


def read_imported(
    imports: Sequence[ImportedFeatures], files: Sequence[SlideFile], progress: Progress
) -> Bag:
    from caselight.pathology.feature_files import read_features
    from caselight.pathology.formats.detection import content_id

    bags = {}
    for done, (one, file) in enumerate(zip(imports, files, strict=True)):
        progress.update(done / len(imports), "Reading imported features")
        if not one.path.is_file() or content_id(one.path) != one.content_id:
            raise InputError(f"{one.path} has moved or changed since it was imported.")
        bags[one.path] = read_features(
            one.path, file, encoder=one.encoder, tile_size_px=one.tile_size_px
        )
    return joined(bags)
