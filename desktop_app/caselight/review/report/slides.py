"""The scored specimen: attention over its slides, the top patches, and what readers said."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from caselight.cases.records import CaseSlide
from caselight.cases.slide_records import ReaderGrade, ReaderTag
from caselight.pathology.bag import Attention, Tile
from caselight.pathology.gallery import Patch
from caselight.pathology.slides import open_slide
from caselight.pathology.tags import agreement
from caselight.rendering.heatmap import LEGENDS, heatmap
from caselight.rendering.heatmap_export import overlay
from caselight.review.attending import attention_models, review_specimen, slides_read_by
from caselight.review.report.blocks import (
    Block,
    Facts,
    Heading,
    Legend,
    Panel,
    Pictures,
    Ramp,
    Table,
    Text,
)
from caselight.review.report.subject import Subject
from caselight.review.report.views import ruler
from caselight.review.wording import number_text
from caselight.runtime.errors import MissingError

TOP_PATCHES = 12
MOST_TAGGED = 12
"""Beyond the top patches."""
_MAP_PX, _PATCH_PX = 1400, 360


def slides(subject: Subject) -> Iterator[Block]:
    if not subject.case.slides:
        return
    yield Heading("Slides", 1)
    shown: list[Tile] = []
    yield from subject.attempt("No attention map", partial(_attention, subject, shown))
    yield from subject.attempt("Tagged patches", partial(_tags, subject, shown))
    if grades := subject.case.reader_grades:
        yield Heading("Readers' grades")
        yield Table((), [(g.specimen, g.reader, _grade_text(g)) for g in grades], "ttw")
    rows = [
        (
            subject.slide_name(slide),
            slide.specimen,
            slide.stain,
            f"{slide.file.mpp:.3g}" if slide.file.mpp else "not stated",
            "confirmed" if slide.confirmed else "not confirmed",
        )
        for slide in subject.case.slides
    ]
    yield Table(("Slide", "Specimen", "Stain", "µm per pixel", "Patient"), rows, "wtttt")


def _attention(subject: Subject, shown: list[Tile]) -> Iterator[Block]:
    case, models = subject.case, attention_models()
    if not models:
        raise MissingError("No slide model is installed.")
    scored = [s.model for s in subject.scores if s.prediction and s.model in models]
    model = (scored or models)[0]
    review, read = review_specimen(case, subject.results, model), slides_read_by(model, case)
    top, prediction = review.highest[:TOP_PATCHES], review.score.prediction
    yield Heading(f"{model.card.title}: {prediction.headline if prediction else 'no score'}")
    if prediction:
        yield Text(prediction.detail)
    else:
        doubt = "The map shows only where it would look."
        yield Text(f"The model gives this case no score. {review.score.reason} {doubt}", "warning")
    maps = [_map(subject, slide, review.attention, top) for slide in read]
    widest = min(panel.pixels.shape[1] / panel.pixels.shape[0] for panel in maps)
    yield Pictures(maps, 1 if widest > 3 else 2 if widest > 1.6 or len(maps) < 3 else 3)
    legend = LEGENDS["attention"]
    yield Legend([Ramp(legend.title, legend.low, legend.high, legend.colours)], note=legend.note)
    panels = [
        _patch(subject, p.tile, f"{n}. Evidence {p.evidence:.2f}" if prediction else f"{n}.")
        for n, p in enumerate(top, 1)
    ]
    yield Pictures(panels, 6, "Most attended patches")
    shown += [patch.tile for patch in top]
    if lost := len(review.bags.whole.tiles) - len(review.bags.kept.tiles):
        reasons = ", ".join(sorted({each.reason for each in case.exclusions} - {""}))
        before = review.before_exclusions
        yield Text(
            f"Tiles excluded by readers: {lost}{reasons and f' ({reasons})'}."
            + (f" With them the score is {before.headline}." if before else "")
        )


def _map(subject: Subject, slide: CaseSlide, attention: Attention, top: Sequence[Patch]) -> Panel:
    """Lying on its long side, with the top patches numbered."""
    file = slide.file
    with open_slide(file) as opened:
        thumbnail = opened.thumbnail(_MAP_PX, subject.progress)
    pixels = overlay(thumbnail, file, heatmap(attention, file.id))
    marks = [
        ((tile.x + tile.size / 2) / file.width, (tile.y + tile.size / 2) / file.height, str(n))
        for n, tile in enumerate((patch.tile for patch in top), 1)
        if tile.slide == file.id
    ]
    if is_turned := file.height > file.width:
        pixels, marks = np.rot90(pixels), [(y, 1 - x, text) for x, y, text in marks]
    caption = subject.slide_name(slide) + ", turned 90°" * is_turned
    scale = ruler(max(file.width, file.height) * file.known_mpp() / 1000)
    return Panel(pixels, caption, ruler=scale, is_light=True, marks=marks)


def _patch(subject: Subject, tile: Tile, caption: str) -> Panel:
    if (slide := subject.case.slide(tile.slide)) is None:
        raise MissingError("A patch's slide is no longer in the case.")
    with open_slide(slide.file) as opened:
        pixels = opened.read(tile.x, tile.y, tile.size, tile.size, max(tile.size / _PATCH_PX, 1))
    said = (_said(tag) for tag in subject.case.patch_tags if tag.tile == tile)
    scale = ruler(tile.size * slide.file.mpp / 1000) if slide.file.mpp else None
    return Panel(pixels, "\n".join(filter(None, (caption, *said))), ruler=scale, is_light=True)


def _tags(subject: Subject, shown: Sequence[Tile]) -> Iterator[Block]:
    tags = subject.case.patch_tags
    tiles = dict.fromkeys(tag.tile for tag in tags if tag.tag or tag.note)
    others = [tile for tile in tiles if tile not in shown]
    pairs = []
    for reader in dict.fromkeys(tag.reader for tag in tags):
        counts = Counter(tag.tag for tag in tags if tag.reader == reader and tag.tag)
        calls = ", ".join(f"{tag} × {count}" for tag, count in counts.most_common())
        pairs += [(reader or "Tags", calls)] * bool(calls)
    for pair in agreement(tags):
        kappa = number_text(pair.kappa, 2)
        pairs.append(
            (" and ".join(pair.readers), f"agree on {pair.agreed} of {pair.patches}, κ {kappa}")
        )
    if pairs:
        yield from (Heading("Readers' tags"), Facts(pairs))
    if others:
        some = f", the first {MOST_TAGGED} of {len(others)}" * (len(others) > MOST_TAGGED)
        panels = [_patch(subject, tile, "") for tile in others[:MOST_TAGGED]]
        yield Pictures(panels, 6, f"{'Other tagged' if shown else 'Tagged'} patches{some}")


def _grade_text(grade: ReaderGrade) -> str:
    return f"{'Gleason' if '+' in grade.grade else 'Grade group'} {grade.grade}"


def _said(tag: ReaderTag) -> str:
    words = ". ".join(filter(None, (tag.tag, tag.note)))
    return f"{words} ({tag.reader})" if words and tag.reader else words
