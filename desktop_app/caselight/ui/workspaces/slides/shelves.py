"""Which patches each gallery holds, and what it says of them."""

from caselight.cases.case import Case
from caselight.pathology.bag import Tile
from caselight.pathology.gallery import Patch, blinded
from caselight.review.attending import SpecimenReview, similar_task
from caselight.review.results import PendingError, Results
from caselight.review.slide_work import tags_by
from caselight.runtime.errors import InputError
from caselight.runtime.fingerprint import fingerprint
from caselight.ui.workspaces.slides.gallery import Entry
from caselight.ui.workspaces.slides.view import Look, Shelf

BLINDED_FROM_EACH_END = 10


def entries_for(
    case: Case, results: Results, look: Look, review: SpecimenReview | None
) -> list[Entry]:
    tags, entries = tags_by(case, look.reader), []
    patches = {patch.tile: patch for patch in _patches(results, look, review)}
    tiles: tuple[Tile, ...] = tuple(tags if look.shelf is Shelf.TAGGED else patches)
    if look.shelf is Shelf.SHUFFLED:
        tiles = blinded(patches.values(), int(fingerprint(look.reader), 16))
    for tile in tiles:
        if slide := case.slide(tile.slide):
            patch, tag = None if look.is_blinded else patches.get(tile), tags.get(tile)
            tip = [
                slide.name,
                describe(patch) if patch else "",
                *((tag.tag, tag.note) if tag else ()),
            ]
            words = (tag.tag or "Note") if tag else ""
            caption = str(patch.rank) if patch else ""
            entries.append(Entry(tile, slide.file, caption, words, "\n".join(filter(None, tip))))
    return entries


def describe(patch: Patch) -> str:
    share = f"{100 * patch.attention:.2f} %"
    return f"Rank {patch.rank:,} · attention {share} · evidence {patch.evidence:.2f}"


def _patches(results: Results, look: Look, review: SpecimenReview | None) -> tuple[Patch, ...]:
    if review is None:
        return ()
    match look.shelf:
        case Shelf.HIGHEST:
            return review.highest
        case Shelf.LOWEST:
            return review.lowest
        case Shelf.SHUFFLED:
            return review.highest[:BLINDED_FROM_EACH_END] + review.lowest[:BLINDED_FROM_EACH_END]
        case Shelf.SIMILAR if look.similar_to:
            try:
                return results.get(similar_task(review, look.similar_to))
            except (PendingError, InputError):
                return ()
    return ()
