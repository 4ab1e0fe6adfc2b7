"""What readers called each patch, and how well they agree."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

from caselight.pathology.bag import Tile
from caselight.pathology.regions import SlideRegion
from caselight.pathology.slide_file import SlideFile

DEFAULT_TAGS = (
    "Gleason 3",
    "Gleason 4",
    "Gleason 5",
    "Cribriform",
    "Solid",
    "Intraductal",
    "Benign",
    "Stroma",
    "Artefact",
)


@dataclass(frozen=True, slots=True)
class PatchTag:
    """One reader's call on a square of the slide. With an empty ``tag`` it is only a note."""

    tile: Tile
    reader: str
    tag: str
    note: str = ""

    def as_region(self) -> SlideRegion:
        x, y, size = self.tile.x, self.tile.y, self.tile.size
        corners = ((x, y), (x + size, y), (x + size, y + size), (x, y + size))
        name = ": ".join(filter(None, (self.reader, self.note)))
        return SlideRegion(self.tile.slide, "area", (corners,), name, self.tag)


@dataclass(frozen=True, slots=True)
class Agreement:
    """Over the patches that both tagged. ``kappa`` is Cohen's; NaN if both used one tag only."""

    readers: tuple[str, str]
    patches: int
    agreed: int
    kappa: float


def agreement(tags: Iterable[PatchTag]) -> tuple[Agreement, ...]:
    """For each pair of readers with a patch in common. A reader's last tag on a patch counts."""
    calls: dict[str, dict[Tile, str]] = {}
    for one in tags:
        calls.setdefault(one.reader, {})[one.tile] = one.tag
    found = []
    for readers in combinations(sorted(calls), 2):
        first, second = (calls[reader] for reader in readers)
        if pairs := [
            (tag, second[tile]) for tile, tag in first.items() if tag and second.get(tile)
        ]:
            count, agreed = len(pairs), sum(one == other for one, other in pairs)
            uses, other_uses = (Counter(side) for side in zip(*pairs, strict=True))
            chance = sum(uses[tag] * other_uses[tag] for tag in uses) / count
            kappa = (agreed - chance) / (count - chance) if chance < count else math.nan
            found.append(Agreement(readers, count, agreed, kappa))
    return tuple(found)


def write_tags(tags: Iterable[PatchTag], slides: Sequence[SlideFile], path: Path) -> None:
    """A row for each reader and patch, as CSV or Excel."""
    import pandas as pd

    from caselight.pathology.patch_export import slide_names, tile_row
    from caselight.tables.writing import write_table

    names = slide_names(slides)
    rows = [(*tile_row(one.tile, names).values(), one.reader, one.tag, one.note) for one in tags]
    columns = ["slide", "x", "y", "size", "reader", "tag", "note"]
    write_table(pd.DataFrame(rows, columns=columns), path)
