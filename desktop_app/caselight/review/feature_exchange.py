"""A case's tile features in and out of the HDF5 files of CLAM and TRIDENT."""

from collections.abc import Sequence
from pathlib import Path

from caselight.cases.case import Case
from caselight.cases.records import HAEMATOXYLIN_EOSIN, CaseSlide
from caselight.cases.slide_records import ImportedFeatures
from caselight.models.contract import RiskModel
from caselight.models.scoring import evaluate
from caselight.models.sources import SlideBag
from caselight.pathology.mil import joined
from caselight.review.attending import attention_models, source_of
from caselight.review.results import Results
from caselight.review.slide_exchange import slide_named_by
from caselight.review.specimens import specimen_bag, specimen_slides
from caselight.runtime.errors import InputError
from caselight.runtime.files import free_path


def accepted_features(
    case: Case, paths: Sequence[Path], encoder: str = "", tile_size_px: int | None = None
) -> tuple[list[RiskModel], list[ImportedFeatures]]:
    """The models that can read these files, and the records that put the files before them.

    ``encoder`` and ``tile_size_px`` are for files that do not state them.
    """
    from caselight.pathology.feature_files import read_features
    from caselight.pathology.formats.detection import content_id

    slides = {path.resolve(): _slide_of(path, case) for path in paths}
    if len({slide.id for slide in slides.values()}) < len(slides):
        raise InputError("Two of these files are of one slide. Import one file for each.")
    bag = joined(
        {
            path: read_features(path, slide.file, encoder=encoder, tile_size_px=tile_size_px)
            for path, slide in slides.items()
        }
    )
    scores = [evaluate(model, {model.inputs[0].name: bag}) for model in attention_models()]
    if not (models := [score.model for score in scores if score.prediction]):
        refusals = (
            f"{score.model.card.title} refuses them. {score.reason}" for score in scores[:2]
        )
        raise InputError(" ".join(["No installed model reads these features.", *refusals]))
    records = [
        ImportedFeatures(slide.id, s.encoder, s.tiling, path, content_id(path), tile_size_px)
        for path, slide in slides.items()
        for s in map(source_of, models)
    ]
    return models, records


def export_features(case: Case, results: Results, source: SlideBag, parent: Path) -> Path:
    """The scored specimen's tiles, less the exclusions, into a new folder under ``parent``."""
    from caselight.pathology.feature_files import write_features
    from caselight.pathology.patch_export import slide_names

    slides = specimen_slides(case, source.specimen or None)
    bag, folder = specimen_bag(case, results, source), free_path(parent, "Tile features")
    names = {slide.id: slide.name for slide in slides}
    if len({name.casefold() for name in names.values()}) < len(slides):
        names = slide_names([slide.file for slide in slides])
    for slide in slides:
        write_features(bag, slide.file, folder / f"{names[slide.id]}.h5")
    return folder


def _slide_of(path: Path, case: Case) -> CaseSlide:
    """Only its name ties such a file to a slide, and a wrong tie would score another patient."""
    if (slide := slide_named_by(path, case)) is None:
        raise InputError(f"{path.name} is not named after one slide of this case.")
    if not slide.is_scorable:
        raise InputError(f"Confirm {slide.name} as an {HAEMATOXYLIN_EOSIN} slide first.")
    return slide
