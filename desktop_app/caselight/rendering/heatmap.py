"""Attention and evidence as a small RGBA raster to lay over a slide, with its legend."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from caselight.pathology.bag import Attention, LeftOut, Tile
from caselight.runtime.arrays import Array

MapKind: TypeAlias = Literal["attention", "evidence"]
Colour: TypeAlias = tuple[int, int, int]

LEFT_OUT_COLOURS: dict[str, Colour] = {"pen": (0, 158, 115), "blur": (86, 180, 233)}
_CELLS_PER_OFF_GRID_TILE = 8
_LONGEST_SIDE_CELLS = 1024
_PENDING_ALPHA = 140


@dataclass(frozen=True, slots=True)
class Legend:
    title: str
    low: str
    high: str
    note: str
    colours: tuple[Colour, ...]
    """Evenly spaced from low to high. Lightness rises throughout, so hue is never needed."""


LEGENDS: dict[MapKind, Legend] = {
    "attention": Legend(
        "Attention",
        "Lowest",
        "Highest",
        "Relative weight within this specimen, not a probability of cancer. "
        "Even a benign slide has a highest patch.",
        ((68, 1, 84), (59, 82, 139), (33, 145, 140), (94, 201, 98), (253, 231, 37)),
    ),
    "evidence": Legend(
        "Evidence",
        "0",
        "1",
        "Each patch's own score, on the same scale for every slide.",
        ((0, 34, 78), (67, 78, 108), (125, 124, 120), (188, 174, 108), (254, 232, 56)),
    ),
}


@dataclass(frozen=True, slots=True, eq=False)
class Heatmap:
    """Pixel ``[row, column]`` covers ``cell`` level-0 pixels from ``(x + column * cell,
    y + row * cell)``, its top left corner."""

    rgba: Array
    x: float
    y: float
    cell: float


def heatmap(
    attention: Attention, slide: str, kind: MapKind = "attention", threshold: float = 0.0
) -> Heatmap:
    """Cells below ``threshold``, a place on the legend from 0 to 1, are transparent.

    Tissue that is still to be encoded faintly takes the colour of the nearest encoded tile.
    """
    here = [index for index, tile in enumerate(attention.tiles) if tile.slide == slide]
    tiles = [attention.tiles[index] for index in here]
    pending = [tile for tile in attention.pending if tile.slide == slide] if here else []
    grid = _Grid([*tiles, *pending])
    values = grid.mean(tiles, legend_positions(attention, kind)[here])
    alpha = np.where(np.isnan(values), 0, 255)
    if pending:
        from scipy.ndimage import distance_transform_edt

        nearest = distance_transform_edt(alpha == 0, return_distances=False, return_indices=True)
        waiting = ~np.isnan(grid.mean(pending, np.ones(len(pending))))
        values, alpha = values[tuple(nearest)], np.maximum(alpha, waiting * _PENDING_ALPHA)
    rgba = np.dstack([colours_of(np.nan_to_num(values), kind), alpha * (values >= threshold)])
    return Heatmap(rgba.astype(np.uint8), grid.x, grid.y, grid.cell)


def left_out_map(left_out: Sequence[LeftOut], slide: str) -> Heatmap:
    """The tiles that tissue detection left out, in ``LEFT_OUT_COLOURS``."""
    here = [one for one in left_out if one.tile.slide == slide]
    grid = _Grid([one.tile for one in here])
    rgba = np.zeros((*grid.shape, 4), np.uint8)
    for reason, colour in LEFT_OUT_COLOURS.items():
        tiles = [one.tile for one in here if one.reason == reason]
        rgba[~np.isnan(grid.mean(tiles, np.ones(len(tiles))))] = (*colour, 255)
    return Heatmap(rgba, grid.x, grid.y, grid.cell)


def legend_positions(attention: Attention, kind: MapKind) -> Array:
    """Each tile's place from 0 to 1. Attention spans decades, so its scale is logarithmic."""
    if kind == "evidence" or not attention.tiles:
        return np.asarray(attention.evidence)
    logarithm = np.log(np.maximum(attention.attention, 1e-30))
    low, high = np.percentile(logarithm, [2, 100])
    if high == low:
        return np.full(len(logarithm), 0.5)
    return np.asarray(np.clip((logarithm - low) / (high - low), 0, 1))


def colours_of(positions: Array, kind: MapKind) -> Array:
    stops = np.array(LEGENDS[kind].colours)
    places = np.linspace(0, 1, len(stops))
    channels = [np.interp(positions, places, channel) for channel in stops.T]
    return np.rint(np.stack(channels, axis=-1)).astype(np.uint8)


class _Grid:
    """One cell a tile; finer where tiles overlap or lie off a common grid."""

    def __init__(self, tiles: Sequence[Tile]) -> None:
        boxes = _boxes(tiles) if tiles else np.array([[0, 0, 1, 1]])
        self.x, self.y = (float(start) for start in boxes[:, :2].min(0))
        edges = boxes - boxes[:, :2].min(0)[[0, 1, 0, 1]]
        size = int((boxes[:, 2] - boxes[:, 0]).min())
        most_cells = max(1, _LONGEST_SIDE_CELLS * size // int(edges.max()))
        exact_cells = size // math.gcd(size, int(np.gcd.reduce(edges.ravel())))
        self.cell = size / min(exact_cells, _CELLS_PER_OFF_GRID_TILE, most_cells)
        self.shape = tuple(int(end) for end in np.rint(edges.max(0)[:1:-1] / self.cell))

    def mean(self, tiles: Sequence[Tile], values: Array) -> Array:
        """The mean of the tiles over each cell, and NaN where there is none."""
        cells = np.rint((_boxes(tiles) - (self.x, self.y) * 2) / self.cell).astype(int)
        left, top, right, bottom = cells.T
        # Whole numbers keep the running sums exact.
        amounts = np.stack([np.rint(values * 2**20), np.ones(len(tiles))], axis=1).astype(np.int64)
        steps = np.zeros((self.shape[0] + 1, self.shape[1] + 1, 2), np.int64)
        for rows, columns, sign in (
            (top, left, 1),
            (top, right, -1),
            (bottom, left, -1),
            (bottom, right, 1),
        ):
            np.add.at(steps, (rows, columns), sign * amounts)
        total, count = np.moveaxis(steps.cumsum(0).cumsum(1)[:-1, :-1], 2, 0)
        return np.where(count > 0, total / np.maximum(count, 1) / 2**20, np.nan)


def _boxes(tiles: Sequence[Tile]) -> Array:
    corners = [(tile.x, tile.y, tile.x + tile.size, tile.y + tile.size) for tile in tiles]
    return np.array(corners, np.int64).reshape(-1, 4)
