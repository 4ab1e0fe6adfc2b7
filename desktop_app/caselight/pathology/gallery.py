"""The patches worth looking at: most attended, least attended, and alike."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from caselight.pathology.bag import Attention, Bag, Tile
from caselight.pathology.regions import covered
from caselight.runtime.errors import InputError

_MOST_OVERLAP = 0.3
_SAME_PICTURE = 1e-4


@dataclass(frozen=True, slots=True)
class Patch:
    tile: Tile
    attention: float
    evidence: float
    rank: int
    """1 for the most attended tile of the bag."""


def highest(attention: Attention, count: int) -> tuple[Patch, ...]:
    return _distinct(attention, np.argsort(-attention.attention, kind="stable"), count)


def lowest(attention: Attention, count: int) -> tuple[Patch, ...]:
    return _distinct(attention, np.argsort(-attention.attention, kind="stable")[::-1], count)


def similar(bag: Bag, attention: Attention, tile: Tile, count: int) -> tuple[Patch, ...]:
    """The patches most like this one, by the cosine of features standardised over the bag."""
    if bag.tiles != attention.tiles:
        raise ValueError("The attention is of another bag.")
    itself = covered(bag.tiles, [tile])
    if not itself.any():
        raise InputError("That patch is not among the tiles that were scored.")
    standard = (bag.features - bag.features.mean(0)) / (bag.features.std(0) + 1e-6)
    standard /= np.linalg.norm(standard, axis=1, keepdims=True) + 1e-12
    query = standard[bag.tiles.index(tile)] if tile in bag.tiles else standard[itself].mean(0)
    order = np.argsort(-(standard @ query), kind="stable")
    return _distinct(attention, order[~itself[order]], count)


def blinded(patches: Iterable[Patch], seed: int) -> tuple[Tile, ...]:
    """The bare tiles, each once, in an order that says nothing of their ranks."""
    tiles = sorted({patch.tile for patch in patches}, key=lambda t: (t.slide, t.y, t.x))
    return tuple(tiles[index] for index in np.random.default_rng(seed).permutation(len(tiles)))


def _distinct(attention: Attention, order: Iterable[int], count: int) -> tuple[Patch, ...]:
    """The first in this order, passing over near-duplicates unless too few would remain."""
    ranks = np.argsort(np.argsort(-attention.attention, kind="stable")) + 1
    chosen: dict[int, Patch] = {}
    passed_over: dict[int, Patch] = {}
    for place, index in enumerate(order):
        if len(chosen) >= count:
            break
        weight, evidence = float(attention.attention[index]), float(attention.evidence[index])
        patch = Patch(attention.tiles[index], weight, evidence, int(ranks[index]))
        repeats = any(_near_duplicates(patch, earlier) for earlier in chosen.values())
        (passed_over if repeats else chosen)[place] = patch
    chosen |= dict(list(passed_over.items())[: count - len(chosen)])
    return tuple(chosen[place] for place in sorted(chosen))


def _near_duplicates(one: Patch, other: Patch) -> bool:
    """Overlapping tiles, or the same pixels on a slide that was added twice in two formats."""
    a, b = one.tile, other.tile
    if a.slide != b.slide:
        same_place = (a.x, a.y, a.size) == (b.x, b.y, b.size)
        return same_place and abs(one.attention - other.attention) <= _SAME_PICTURE * one.attention
    width = min(a.x + a.size, b.x + b.size) - max(a.x, b.x)
    height = min(a.y + a.size, b.y + b.size) - max(a.y, b.y)
    return width > 0 and width * height > _MOST_OVERLAP * min(a.size, b.size) ** 2
