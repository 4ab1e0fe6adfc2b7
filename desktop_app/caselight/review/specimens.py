"""A case's slides as bags: one specimen's confirmed H&E slides, and never a mixture."""

from caselight.cases.case import Case
from caselight.cases.records import HAEMATOXYLIN_EOSIN, CaseSlide
from caselight.models.sources import SlideBag
from caselight.pathology.bag import Bag
from caselight.review.results import Results, Task
from caselight.runtime.errors import MissingError
from caselight.runtime.progress import Progress


def specimen_slides(case: Case, specimen: str | None = None) -> tuple[CaseSlide, ...]:
    """With no specimen named, the case must have only one."""
    if not case.slides:
        raise MissingError("Add an H&E slide.")
    usable = [s for s in case.slides if s.confirmed and s.stain == HAEMATOXYLIN_EOSIN]
    usable = [slide for slide in usable if specimen in (None, slide.specimen)]
    if not usable:
        raise MissingError("Confirm an H&E slide's patient and specimen, under Slides.")
    if len(specimens := sorted({slide.specimen for slide in usable})) > 1:
        raise MissingError(f"The slides are of several specimens: {', '.join(specimens)}.")
    return tuple(usable)


def bag_task(slides: tuple[CaseSlide, ...], source: SlideBag) -> Task[Bag]:
    files = [slide.file for slide in slides]

    def encode(progress: Progress) -> Bag:
        from caselight.pathology.features import encode_slides

        return encode_slides(files, source.encoder, source.tiling, progress)

    return Task("Reading the slides", ("bag", files, source), encode)


def specimen_bag(case: Case, results: Results, source: SlideBag) -> Bag:
    return results.get(bag_task(specimen_slides(case), source))
