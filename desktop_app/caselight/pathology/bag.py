"""Tiles, their features, and what attention makes of them. Slide space is level-0 pixels."""

from dataclasses import dataclass, field
from typing import Literal

from caselight.runtime.arrays import Array
from caselight.runtime.identity import new_id

FEATURE_SUFFIXES = (".h5", ".hdf5")
"""Of the files that hold a bag."""


@dataclass(frozen=True, slots=True)
class Tiling:
    """Square tiles of a physical size, shown to the encoder at a size in pixels."""

    tile_um: float
    tile_px: int


@dataclass(frozen=True, slots=True)
class Tile:
    """A square by its top left corner, on the slide with this ID."""

    slide: str
    x: int
    y: int
    size: int


@dataclass(frozen=True, slots=True)
class Rectangle:
    """A rectangle by its top left corner, on the slide with this ID."""

    slide: str
    x: int
    y: int
    width: int
    height: int


@dataclass(frozen=True, slots=True)
class LeftOut:
    """A tile that is not glass, but that tissue detection kept from the bag."""

    tile: Tile
    reason: Literal["pen", "blur"]


@dataclass(frozen=True, slots=True, eq=False)
class Bag:
    """One specimen's tiles, with a row of ``features`` each. Provisional until complete."""

    tiles: tuple[Tile, ...]
    features: Array
    encoder: str
    tiling: Tiling
    complete: bool = True
    left_out: tuple[LeftOut, ...] = ()
    pending: tuple[Tile, ...] = ()
    """Tissue that is still to be encoded."""
    serial: str = field(default_factory=new_id, init=False)
    """Stands for this one bag in a result's key: its features are too many megabytes to hash."""


@dataclass(frozen=True, slots=True, eq=False)
class Attention:
    """A bag's score with the tiles that made it, so that map, gallery and score always agree.

    ``attention`` sums to one over the tiles. ``evidence`` is each tile's own score from 0 to 1.
    """

    tiles: tuple[Tile, ...]
    attention: Array
    evidence: Array
    score: float
    complete: bool = True
    pending: tuple[Tile, ...] = ()
