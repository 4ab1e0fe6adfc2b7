"""An attention model's view of a specimen: score, galleries and maps, all from one bag."""

from dataclasses import dataclass, replace

import numpy as np

from caselight.cases.case import Case
from caselight.cases.records import CaseSlide
from caselight.cases.slide_records import ScoreSeen
from caselight.models.contract import Prediction, RiskModel
from caselight.models.discovery import catalogue
from caselight.models.scoring import Score, evaluate, score_model
from caselight.models.sources import SlideBag
from caselight.pathology.bag import Attention, Tile
from caselight.pathology.encoders import known_encoders
from caselight.pathology.gallery import Patch, highest, lowest, similar
from caselight.rendering.heatmap import MapKind, heatmap, left_out_map
from caselight.rendering.picture import Picture
from caselight.review.judging import WITHHELD, as_shown, is_silent
from caselight.review.results import Results, Task
from caselight.review.scoring import situation_of
from caselight.review.specimens import SpecimenBags, bag_step, specimen_bags, specimen_slides
from caselight.runtime.arrays import Array
from caselight.runtime.errors import MissingError
from caselight.runtime.fingerprint import fingerprint
from caselight.runtime.progress import Progress

GALLERY_SIZE = 20


@dataclass(frozen=True, slots=True, eq=False)
class SpecimenReview:
    """``score`` has a number only where the model applies to the case; the rest is always there."""

    bags: SpecimenBags
    attention: Attention
    highest: tuple[Patch, ...]
    lowest: tuple[Patch, ...]
    score: Score
    before_exclusions: Prediction | None
    squares: Array
    """The x, y and size of each tile, to find one by its place."""
    encoder: str
    """Its title and licence, where they are known."""
    fingerprint: str

    def patch_at(self, slide_id: str, x: float, y: float) -> Patch | None:
        left, top, size = self.squares.T
        tiles, weights = self.attention.tiles, self.attention.attention
        for index in np.flatnonzero(
            (left <= x) & (x < left + size) & (top <= y) & (y < top + size)
        ):
            if tiles[index].slide == slide_id:
                rank = 1 + int((weights > weights[index]).sum())
                evidence = float(self.attention.evidence[index])
                return Patch(tiles[index], float(weights[index]), evidence, rank)
        return None

    @property
    def seen(self) -> ScoreSeen | None:
        model, attention = self.score.model, self.attention
        if (prediction := self.score.prediction) is None:
            return None
        count = len(attention.tiles)
        return ScoreSeen(
            model.id, model.version, prediction.headline, count, not attention.complete
        )


def attention_models() -> list[RiskModel]:
    """The installed models that need nothing but slides."""
    return [model for model in catalogue().models if _reads_only_slides(model)]


def source_of(model: RiskModel) -> SlideBag:
    return next(entry.source for entry in model.inputs if isinstance(entry.source, SlideBag))


def slides_read_by(model: RiskModel, case: Case) -> tuple[CaseSlide, ...]:
    return specimen_slides(case, source_of(model).specimen or None)


def review_specimen(case: Case, results: Results, model: RiskModel) -> SpecimenReview:
    """Provisional while ``attention.complete`` is false. It reads the Risk panel's own bag."""
    if model.is_rated and is_silent():
        raise MissingError(WITHHELD)
    entry, bags = model.inputs[0], specimen_bags(case, results, source_of(model))
    key = fingerprint("attention", model.id, model.version, bags)

    def pool(_: Progress) -> SpecimenReview:
        score = evaluate(model, {entry.name: bags.kept})
        if (attention := score.explanation.attention) is None:
            raise MissingError(score.reason or f"{model.card.title} gives no attention map.")
        lost_tiles = len(bags.kept.tiles) < len(bags.whole.tiles)
        before = evaluate(model, {entry.name: bags.whole}).prediction if lost_tiles else None
        count = min(GALLERY_SIZE, len(attention.tiles))
        galleries = highest(attention, count), lowest(attention, count)
        squares = np.array([(tile.x, tile.y, tile.size) for tile in attention.tiles])
        encoder = _encoder_text(bags.kept.encoder)
        return SpecimenReview(bags, attention, *galleries, score, before, squares, encoder, key)

    pooled = results.get(bag_step("Scoring", (key,), pool, bags.whole))
    score = score_model(model, situation_of(case), lambda _: bags.kept, lambda *_: pooled.score)
    before = pooled.before_exclusions if score.prediction else None
    return replace(pooled, score=as_shown(case, score), before_exclusions=before)


def map_task(
    review: SpecimenReview, slide_id: str, kind: MapKind | None, threshold: float = 0.0
) -> Task[Picture]:
    """With no ``kind``, the map of what tissue detection left out."""

    def draw(_: Progress) -> Picture:
        if kind:
            drawn = heatmap(review.attention, slide_id, kind, threshold)
        else:
            drawn = left_out_map(review.bags.whole.left_out, slide_id)
        return Picture(drawn.rgba, (drawn.x, drawn.y), (drawn.cell, drawn.cell))

    reads = ("heatmap", review, slide_id, kind, threshold)
    return bag_step("Drawing the map", reads, draw, review.bags.whole)


def similar_task(review: SpecimenReview, tile: Tile) -> Task[tuple[Patch, ...]]:
    """An excluded patch can be the example too: it is how the other pen marks are found."""

    def find(_: Progress) -> tuple[Patch, ...]:
        whole, bag, attention = review.bags.whole, review.bags.kept, review.attention
        if tile in whole.tiles and tile not in bag.tiles:
            tiles, example = (*bag.tiles, tile), whole.features[whole.tiles.index(tile)]
            bag = replace(bag, tiles=tiles, features=np.vstack([bag.features, example]))
            weights, evidence = np.append(attention.attention, 0), np.append(attention.evidence, 0)
            attention = Attention(tiles, weights, evidence, attention.score)
        return similar(bag, attention, tile, GALLERY_SIZE)

    return bag_step("Finding similar patches", ("similar", review, tile), find, review.bags.whole)


def _reads_only_slides(model: RiskModel) -> bool:
    return len(model.inputs) == 1 and isinstance(model.inputs[0].source, SlideBag)


def _encoder_text(name: str) -> str:
    known = (f"{one.title} ({one.licence})" for one in known_encoders() if one.id == name)
    return next(known, name)
