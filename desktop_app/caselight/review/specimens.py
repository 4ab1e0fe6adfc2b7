"""A case's slides as bags: one specimen's confirmed H&E slides, and never a mixture."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from caselight.cases.case import Case
from caselight.cases.records import HAEMATOXYLIN_EOSIN, CaseSlide
from caselight.models.sources import SlideBag
from caselight.pathology.bag import Bag
from caselight.pathology.encoders import known_encoders
from caselight.review.imported_features import imports_for, read_imported
from caselight.review.results import PendingError, Result, Results, Task
from caselight.runtime.errors import MissingError, UnavailableError
from caselight.runtime.fingerprint import fingerprint
from caselight.runtime.progress import Progress

ENCODING = "Reading the slides"
_QUICK_TILES = 3000


class UnknownEncoderError(UnavailableError):
    """Only imported features can feed the model."""


@dataclass(frozen=True, slots=True)
class SpecimenBags:
    """A specimen's tiles so far, before and after the reader's exclusions."""

    whole: Bag
    kept: Bag
    fingerprint: str


def specimens_of(case: Case) -> list[str]:
    """Those that have a slide that a model may read."""
    return sorted({slide.specimen for slide in case.slides if slide.is_scorable})


def specimen_slides(case: Case, specimen: str | None = None) -> tuple[CaseSlide, ...]:
    """With no specimen named, the case must have only one, or the reader must have chosen."""
    if not case.slides:
        raise MissingError("Add an H&E slide.")
    specimens = [name for name in specimens_of(case) if specimen in (None, name)]
    if not specimens:
        raise MissingError(
            f"Confirm an {HAEMATOXYLIN_EOSIN} slide's patient and specimen, under Slides."
        )
    if len(specimens) > 1 and case.scored_specimen not in specimens:
        raise MissingError(
            f"The slides are of several specimens: {', '.join(specimens)}. "
            "Choose the one to score, under Slides."
        )
    chosen = specimens[0] if len(specimens) == 1 else case.scored_specimen
    return tuple(slide for slide in case.slides if slide.is_scorable and slide.specimen == chosen)


def _bag_task(case: Case, slides: Sequence[CaseSlide], source: SlideBag) -> Task[Bag]:
    files, ids = [slide.file for slide in slides], {slide.id for slide in slides}
    if imports := imports_for(case, slides, source):
        reading = partial(read_imported, imports, files)
        return Task(ENCODING, ("imported bag", imports, files), reading)
    included = [record.area for record in case.inclusions if record.area.slide in ids]

    def encode(progress: Progress) -> Bag:
        from caselight.pathology.features import encode_slides

        if not any(source.encoder in (one.id, one.repository) for one in known_encoders()):
            raise UnknownEncoderError(
                f"This model reads features from {source.encoder}, an encoder that is not on this "
                "computer. Import each slide's features, or install the encoder."
            )
        return encode_slides(files, source.encoder, source.tiling, progress, included)

    return Task(ENCODING, ("bag", files, source.encoder, source.tiling, included), encode)


def bag_step(
    title: str, reads: tuple[object, ...], run: Callable[[Progress], Result], *bags: Bag
) -> Task[Result]:
    """Work on finished or provisional bags. A large one must not hold up the slide's tiles."""
    is_quick = all(len(bag.tiles) <= _QUICK_TILES for bag in bags)
    is_passing = not all(bag.complete for bag in bags)
    return Task(title, reads, run, interactive=is_quick, is_passing=is_passing)


def specimen_bags(case: Case, results: Results, source: SlideBag) -> SpecimenBags:
    """The latest bags, provisional or complete. Exclusions never cause encoding."""
    slides = specimen_slides(case, source.specimen or None)
    ids = {slide.id for slide in slides}
    excluded = [record.area for record in case.exclusions if record.area.slide in ids]
    encoding = _bag_task(case, slides, source)
    try:
        whole = results.get(encoding)
    except PendingError as pending:
        if not (whole := pending.partial) or not whole.tiles:
            raise
    key = fingerprint(encoding, whole.complete, len(whole.tiles), len(whole.pending), excluded)
    if not excluded:
        return SpecimenBags(whole, whole, key)

    def exclude(_: Progress) -> Bag:
        from caselight.pathology.features import without

        return without(whole, excluded)

    task = bag_step("Rescoring", ("without", key), exclude, whole)
    return SpecimenBags(whole, results.get(task), key)


def specimen_bag(case: Case, results: Results, source: SlideBag) -> Bag:
    """What a model reads. While it is provisional, it is the ``partial`` of a ``PendingError``."""
    bag = specimen_bags(case, results, source).kept
    if not bag.complete:
        raise PendingError(ENCODING, bag)
    return bag
