"""A made-up cohort with the summaries of NRG/RTOG 9601 and 0534, and known effects."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from caselight.models.cohort import Cohort
from caselight.models.contract import Input, Situation
from caselight.models.linear import design
from caselight.models.scoring import Absent
from caselight.models.sources import SlideBag
from caselight.pathology.bag import Bag, Tile
from caselight.runtime.progress import Progress
from caselight.stats.outcome import COMPETING, EVENT, Outcome

TRUTH = {
    "age": 0.0,
    "log(psa_before_salvage)": 0.4,
    "path_stage>=T3a": 0.25,
    "path_stage>=T3b": 0.55,
    "path_grade_group": 0.42,
    "margin_positive": -0.25,
    "salvage_adt": -0.55,
}
"""Set so that 14 % have metastases and the AUC is about 0.70, or 0.74 with the slides."""
IMAGE_EFFECT = 2.6
"""The log hazard ratio of a specimen that is all crowded tiles against one with none."""
_BASELINE_PER_YEAR, _DEATHS_PER_YEAR = 0.0035, 0.017
_TILES_PER_BAG = 24


@dataclass(frozen=True, slots=True)
class _Slides:
    bags: Sequence[Bag]

    def situation(self, patient: str) -> Situation | None:
        return None

    def values(self, patient: str, inputs: Sequence[Input], progress: Progress) -> Sequence[Any]:
        bag = self.bags[int(patient)]
        return [bag if isinstance(entry.source, SlideBag) else Absent() for entry in inputs]


def simulated_cohort(
    count: int, pools: tuple[Bag, Bag] | None = None, image_effect: float = IMAGE_EFFECT
) -> Cohort:
    """``pools`` are the quiet and the crowded tiles. Without them there is no image effect."""
    random = np.random.default_rng(0)
    stage = random.choice(["T2", "T3a", "T3b"], count, p=[0.47, 0.36, 0.17])
    columns = {
        "age": random.normal(64, 7.4, count).clip(40, 88).round(),
        "psa_before_salvage": random.lognormal(np.log(0.45), 0.72, count).clip(0.1, 4).round(2),
        "path_stage": stage,
        "path_grade_group": random.choice([1, 2, 3, 4, 5], count, p=[0.19, 0.4, 0.24, 0.1, 0.07]),
        "margin_positive": random.random(count) < 0.5,
        "salvage_adt": random.random(count) < 0.6,
    }
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    crowded_share = random.beta(1.2, 2.4, count) if pools else np.full(count, 1 / 3)
    log_ratio = design(list(TRUTH), rows) @ list(TRUTH.values()) + image_effect * crowded_share
    spread = random.exponential(1 / (_BASELINE_PER_YEAR * np.exp(log_ratio)))
    death, last_seen = (
        random.exponential(1 / _DEATHS_PER_YEAR, count),
        random.normal(9.6, 3.3, count),
    )
    years = np.minimum.reduce([spread, death, last_seen.clip(0.5, 18)])
    outcome = Outcome(np.select([years == spread, years == death], [EVENT, COMPETING]), years)
    columns |= {"ece": stage != "T2", "svi": stage == "T3b", "salvage_dose": np.full(count, 64.8)}
    slides = pools and _Slides(
        [_bag(n, share, pools, random) for n, share in enumerate(crowded_share)]
    )
    table = {"patient_id": np.arange(count), **columns}
    return Cohort.of(table, outcome, endpoint="Distant metastasis", cases=slides, synthetic=True)


def tile_pools(paths: Sequence[Path]) -> tuple[Bag, Bag]:
    """The slides' tiles, with the darkest third apart: fused glands are crowded with nuclei."""
    from caselight.pathology.encoders import DEFAULT_ENCODER, find_encoder
    from caselight.pathology.features import encode_slides
    from caselight.pathology.slides import open_slide, probe_slide

    files = [probe_slide(path) for path in paths]
    bag = encode_slides(files, DEFAULT_ENCODER, find_encoder(DEFAULT_ENCODER).tiling)
    nuclei = []
    for file in files:
        with open_slide(file) as slide:
            tiles = (tile for tile in bag.tiles if tile.slide == file.id)
            pictures = (slide.read(tile.x, tile.y, tile.size, tile.size, 4) for tile in tiles)
            nuclei += [(picture[..., 0] < 160).mean() for picture in pictures]
    is_crowded = np.array(nuclei) > np.quantile(nuclei, 2 / 3)
    return replace(bag, features=bag.features[~is_crowded]), replace(
        bag, features=bag.features[is_crowded]
    )


def _bag(
    patient: int, crowded_share: float, pools: tuple[Bag, Bag], random: np.random.Generator
) -> Bag:
    crowded = round(crowded_share * _TILES_PER_BAG)
    counts = _TILES_PER_BAG - crowded, crowded
    drawn = [random.choice(pool.features, count) for pool, count in zip(pools, counts, strict=True)]
    tiles = tuple(Tile(f"simulated {patient}", index, 0, 1) for index in range(_TILES_PER_BAG))
    return Bag(tiles, np.concatenate(drawn), pools[0].encoder, pools[0].tiling)
