"""The picture of part of a slide, made at once from the best tiles that are already in memory."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from caselight.pathology.slide_file import SlideFile
from caselight.rendering.picture import Picture
from caselight.rendering.tile_cache import Square, TileCache, opaque
from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError
from caselight.runtime.progress import SILENT, Progress

TILE_PX = 256
OVERVIEW_PX = 1024
_OVERVIEW_REDUCTIONS = (1, 2, 4, 8)
_MOST_STRETCH = 1.25
"""The most screen pixels that a picture's pixel may cover while a finer level exists."""
_PREVIEW_FACTOR = 4


@dataclass(frozen=True, slots=True, eq=False)
class Overview:
    """The whole slide, each picture half the size of the one before."""

    slide: SlideFile
    pictures: tuple[Picture, ...]

    @property
    def downsample(self) -> int:
        return int(self.pictures[0].pixel[0])

    @property
    def nbytes(self) -> int:
        return sum(picture.rgba.nbytes for picture in self.pictures)

    def at(self, downsample: float) -> Picture:
        fine_enough = [picture for picture in self.pictures if picture.pixel[0] <= downsample]
        return fine_enough[-1] if fine_enough else self.pictures[0]


def read_overview(file: SlideFile, progress: Progress = SILENT) -> Overview:
    from PIL import Image

    from caselight.pathology.slides import open_slide

    step = 2 ** max(0, math.ceil(math.log2(max(file.width, file.height) / OVERVIEW_PX)))
    width, height = (math.ceil(side / step) * step for side in (file.width, file.height))
    with open_slide(file) as slide:
        whole = Image.fromarray(slide.read(0, 0, width, height, step, progress=progress))
    pictures = (
        Picture(opaque(np.asarray(whole.reduce(factor))), (0, 0), (step * factor,) * 2)
        for factor in _OVERVIEW_REDUCTIONS
    )
    return Overview(file, tuple(pictures))


def read_thumbnails(
    files: Sequence[SlideFile], longest_px: int, progress: Progress = SILENT
) -> dict[str, Array]:
    """RGBA by slide ID, published as they come. A slide that cannot be read has none."""
    from caselight.pathology.slides import open_slide

    thumbnails: dict[str, Array] = {}
    for done, file in enumerate(files):
        progress.update(done / len(files))
        with suppress(InputError), open_slide(file) as slide:
            thumbnails[file.id] = opaque(slide.thumbnail(longest_px, progress))
            progress.publish(dict(thumbnails))
    return thumbnails


@dataclass(frozen=True, slots=True)
class Block:
    """A block of tiles at a downsample that is a power of two."""

    slide: SlideFile
    downsample: int
    columns: range
    rows: range

    @classmethod
    def covering(
        cls, slide: SlideFile, view: tuple[float, float, float, float], zoom: float
    ) -> "Block":
        """For a view (left, top, width, height) at ``zoom`` device pixels to a level-0 pixel.

        It keeps its shape through a pan, which spares the canvas a new texture.
        """
        downsample = 2 ** max(0, math.floor(math.log2(_MOST_STRETCH / zoom)))
        span = TILE_PX * downsample

        def across(start: float, length: float, limit: int) -> range:
            total = math.ceil(limit / span)
            count = min(math.ceil(length / span) + 1, total)
            first = min(max(math.floor(start / span), 0), total - count)
            return range(first, first + count)

        left, top, width, height = view
        columns, rows = across(left, width, slide.width), across(top, height, slide.height)
        return cls(slide, downsample, columns, rows)

    def squares(self, margin: int = 0) -> list[Square]:
        """From the middle outwards."""
        span, columns, rows = TILE_PX * self.downsample, self.columns, self.rows
        middle = (columns[0] + columns[-1]) / 2, (rows[0] + rows[-1]) / 2
        places = [
            (column, row)
            for row in range(max(rows.start - margin, 0), rows.stop + margin)
            for column in range(max(columns.start - margin, 0), columns.stop + margin)
            if column * span < self.slide.width and row * span < self.slide.height
        ]
        places.sort(key=lambda place: math.dist(place, middle))
        return [Square(self.slide, x * span, y * span, span, TILE_PX) for x, y in places]


class Mosaic:
    """Remembers its last picture, and makes another only when the view or the tiles call for it."""

    def __init__(self, overview: Overview, cache: TileCache) -> None:
        self.overview, self._cache = overview, cache
        self._made: tuple[Block, dict[Square, tuple[int, Array]], Picture] | None = None

    def wanted(self, block: Block) -> list[Square]:
        """What to read, in order: a coarse preview, the view itself, then what a pan would need."""
        if block.downsample >= self.overview.downsample:
            return []
        missing = [square for square in block.squares() if self._cache.get(square) is None]
        previews = [_ancestor(square, _PREVIEW_FACTOR) for square in missing]
        if block.downsample * _PREVIEW_FACTOR >= self.overview.downsample:
            previews = []
        return list(dict.fromkeys([*previews, *missing, *block.squares(margin=1)]))

    def picture(self, block: Block) -> Picture:
        if block.downsample >= self.overview.downsample:
            return self.overview.at(block.downsample)
        before = self._made[1] if self._made else {}
        if self._made and self._made[0] == block:
            coarse = ((square, had) for square, had in before.items() if had[0] > 1)
            if all(self._best(square, had) is had for square, had in coarse):
                return self._made[2]
        tiles = {square: self._best(square, before.get(square)) for square in block.squares()}
        self._made = block, tiles, _joined(block, {s: rgba for s, (_, rgba) in tiles.items()})
        return self._made[2]

    def _best(self, square: Square, had: tuple[int, Array] | None) -> tuple[int, Array]:
        """The square's pixels, with how many times they were enlarged."""
        factor, coarsest = 1, self.overview.downsample * TILE_PX // square.size
        while True:
            if had and had[0] <= factor:
                return had
            if factor == coarsest:
                return factor, _enlarged(self.overview.pictures[0], square)
            source = _ancestor(square, factor)
            if (rgba := self._cache.get(source)) is not None:
                tile = Picture(rgba, (source.x, source.y), (source.size / TILE_PX,) * 2)
                return factor, rgba if factor == 1 else _enlarged(tile, square)
            factor *= 2


def _ancestor(square: Square, factor: int) -> Square:
    size = square.size * factor
    return Square(square.slide, square.x // size * size, square.y // size * size, size, TILE_PX)


def _enlarged(source: Picture, square: Square) -> Array:
    from PIL import Image

    x, y = (
        (at - start) / source.pixel[0]
        for at, start in zip((square.x, square.y), source.origin, strict=True)
    )
    side = square.size / source.pixel[0]
    left, top = max(math.floor(x) - 1, 0), max(math.floor(y) - 1, 0)
    reach = math.ceil(side) + 3
    part = source.rgba[top : top + reach, left : left + reach, :3]
    part = np.pad(part, ((0, reach - part.shape[0]), (0, reach - part.shape[1]), (0, 0)), "edge")
    box = (x - left, y - top, x - left + side, y - top + side)
    larger = Image.fromarray(part).resize((TILE_PX, TILE_PX), Image.Resampling.BILINEAR, box)
    return np.asarray(larger.convert("RGBA"))


def _joined(block: Block, tiles: dict[Square, Array]) -> Picture:
    step = block.downsample
    left, top = (cells.start * TILE_PX * step for cells in (block.columns, block.rows))
    rgba = np.empty((len(block.rows) * TILE_PX, len(block.columns) * TILE_PX, 4), np.uint8)
    for square, pixels in tiles.items():
        row, column = (square.y - top) // step, (square.x - left) // step
        rgba[row : row + TILE_PX, column : column + TILE_PX] = pixels
    rgba[math.ceil((block.slide.height - top) / step) :, :, 3] = 0
    rgba[:, math.ceil((block.slide.width - left) / step) :, 3] = 0
    return Picture(rgba, (left, top), (step, step))
