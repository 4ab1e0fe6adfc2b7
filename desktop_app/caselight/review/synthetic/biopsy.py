"""Lays glands out along a needle core, and writes it as a pyramidal slide."""

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
import tifffile
from numpy.random import Generator
from PIL import Image, ImageDraw

from caselight.review.synthetic import glands
from caselight.review.synthetic.cells import GLASS
from caselight.review.synthetic.examination import MAKER
from caselight.review.synthetic.stroma import stroma
from caselight.review.synthetic.texture import smooth_noise
from caselight.runtime.arrays import Array
from caselight.runtime.files import atomic_path
from caselight.runtime.progress import Progress

Kind: TypeAlias = Callable[[Generator], Image.Image]

MICRONS_PER_PIXEL = 0.5
WIDTH, HEIGHT = 12288, 2560
_CORE_RADIUS = 690
_TILE = 256
_CELL = 12
"""The side of a square in the map of what is already taken."""

_DRAWINGS: dict[Kind, int] = {
    glands.benign: 14,
    glands.small: 22,
    glands.cribriform: 5,
    glands.fused: 16,
    glands.vessel: 6,
    glands.tear: 6,
    glands.lymphocytes: 4,
}
"""How many of each are drawn. Each is then used in its eight turns and mirror images."""


@dataclass(frozen=True, slots=True)
class Zone:
    """Where one kind of gland grows, as shares of the slide's width."""

    kind: Kind
    start: float
    stop: float
    tries: int
    """A gland is placed only where there is room, so more tries crowd the zone."""


def _lobules(*middles: float) -> tuple[Zone, ...]:
    return tuple(Zone(glands.benign, at - 0.045, at + 0.045, 260) for at in middles)


_UNDERNEATH = (Zone(glands.lymphocytes, 0, 1, 36), Zone(glands.tear, 0, 1, 60))
_BETWEEN = Zone(glands.vessel, 0, 1, 120)

CORES = {
    "A left mid": (
        Zone(glands.cribriform, 0.47, 0.62, 45),
        Zone(glands.fused, 0.42, 0.74, 5000),
        Zone(glands.small, 0.30, 0.44, 2200),
        Zone(glands.small, 0.73, 0.80, 500),
        *_lobules(0.08, 0.2, 0.9),
    ),
    "B left apex": (
        *_lobules(0.1, 0.25, 0.38, 0.9),
        Zone(glands.fused, 0.62, 0.68, 500),
        Zone(glands.small, 0.52, 0.77, 3600),
    ),
    "C right mid": _lobules(0.09, 0.2, 0.38, 0.49, 0.66, 0.8, 0.91),
}


@dataclass(frozen=True, slots=True, eq=False)
class _Stamp:
    picture: Image.Image
    footprint: Array
    rim: float
    """How many squares of the footprint may lie over another gland's."""


def write_biopsies(folder: Path, progress: Progress) -> None:
    """Three cores: Gleason 4 + 3, Gleason 3 + 4, and a benign one."""
    progress.update(0, "Making the synthetic biopsy slides")
    rng = np.random.default_rng(7)
    background = stroma(rng)
    stamps = {
        kind: [stamp for _ in range(count) for stamp in _turned(kind, rng)]
        for kind, count in _DRAWINGS.items()
    }
    for number, (name, zones) in enumerate(CORES.items(), 1):
        progress.update(number / (len(CORES) + 1))
        picture = _core((*_UNDERNEATH, *zones, _BETWEEN), background, stamps, rng)
        _write_pyramid(folder / f"Synthetic {name}.tiff", picture)


def _turned(kind: Kind, rng: Generator) -> Iterator[_Stamp]:
    picture = kind(rng)
    # A tear follows the fibres, so it is never stood on end.
    turns = [Image.Transpose.FLIP_TOP_BOTTOM] if kind is glands.tear else list(Image.Transpose)
    for each in (picture, *map(picture.transpose, turns)):
        footprint = np.asarray(each.getchannel("A").reduce(_CELL)) > 230
        yield _Stamp(each, footprint, 0.25 * footprint.sum() ** 0.5)


def _core(
    zones: tuple[Zone, ...],
    background: Image.Image,
    stamps: dict[Kind, list[_Stamp]],
    rng: Generator,
) -> Image.Image:
    picture = Image.new("RGB", (WIDTH, HEIGHT), None)
    for y in range(-int(rng.integers(background.height)), HEIGHT, background.height):
        for x in range(0, WIDTH, background.width):
            picture.paste(background, (x, y))
    top, bottom = _edges(rng)
    taken = np.zeros((HEIGHT // _CELL + 64, WIDTH // _CELL + 64), bool)
    for zone in zones:
        across = rng.random(zone.tries)
        # A tumour's front is never a straight cut across the core.
        front = 0.018 * np.sin(6 * across + 40 * zone.start) + rng.normal(0, 0.008, zone.tries)
        along = rng.uniform(zone.start, zone.stop, zone.tries) + front
        xs = np.clip(along * WIDTH, 0, WIDTH - 1).astype(int)
        ys = (top[xs] + across * (bottom - top)[xs]).astype(int)
        choices = rng.integers(len(stamps[zone.kind]), size=zone.tries)
        for x, y, choice in zip(xs.tolist(), ys.tolist(), choices.tolist(), strict=True):
            _place(stamps[zone.kind][choice], x, y, picture, taken)
    _cut_out(picture, top, bottom)
    return picture


def _place(stamp: _Stamp, x: int, y: int, picture: Image.Image, taken: Array) -> None:
    rows, columns = stamp.footprint.shape
    row, column = max(y // _CELL - rows // 2, 0), max(x // _CELL - columns // 2, 0)
    room = taken[row : row + rows, column : column + columns]
    # Sheaths may overlap, which lets glands stand back to back.
    if np.count_nonzero(room & stamp.footprint) <= stamp.rim:
        room |= stamp.footprint
        picture.paste(stamp.picture, (column * _CELL, row * _CELL), stamp.picture)


def _edges(rng: Generator) -> tuple[Array, Array]:
    """The core's upper and lower edge in every column. They meet beyond its torn ends."""
    x = np.arange(WIDTH)
    middle = HEIGHT / 2 + 330 * np.sin(x / rng.uniform(1700, 2600) + rng.uniform(0, 7))

    def half_width() -> Array:
        start, stop = rng.uniform(250, 1100, 2)
        taper = np.clip(np.minimum((x - 260) / start, (WIDTH - 260 - x) / stop), 0, 1)
        scales = ((500, 55), (90, 20), (16, 8), (3, 2.5))
        rough = sum(size * smooth_noise(rng, (WIDTH,), sigma) for sigma, size in scales)
        torn = 150 * np.sqrt(taper) * (1 - taper) * smooth_noise(rng, (WIDTH,), 70)
        return np.asarray(
            np.maximum(np.sqrt(taper * (2 - taper)) * (_CORE_RADIUS + rough) + torn, 0)
        )

    return middle - half_width(), middle + half_width()


def _cut_out(picture: Image.Image, top: Array, bottom: Array) -> None:
    pen = ImageDraw.Draw(picture)
    # In strips, because a polygon costs its corners times its rows.
    for left in range(0, WIDTH, 64):
        x = np.arange(left, min(left + 65, WIDTH), 1)
        for edge, far in ((top, 0), (bottom, HEIGHT)):
            corners = np.column_stack([x, edge[x]]).ravel().tolist()
            pen.polygon([*corners, int(x[-1]), far, left, far], GLASS)


def _write_pyramid(path: Path, picture: Image.Image) -> None:
    with atomic_path(path) as scratch, tifffile.TiffWriter(scratch) as tiff:
        for level in range(3):
            picture = picture.reduce(4) if level else picture
            per_cm = 10_000 / (MICRONS_PER_PIXEL * 4**level)
            tiff.write(
                _jpeg_tiles(picture),
                shape=(picture.height, picture.width, 3),
                dtype=np.uint8,
                tile=(_TILE, _TILE),
                compression="jpeg",
                photometric="ycbcr",
                subsampling=(2, 2),
                subfiletype=int(level > 0),
                resolution=(per_cm, per_cm),
                resolutionunit="centimeter",
                description=f"{MAKER} H&E prostate biopsy",
                metadata=None,
            )


def _jpeg_tiles(picture: Image.Image) -> Iterator[bytes]:
    for y in range(0, picture.height, _TILE):
        for x in range(0, picture.width, _TILE):
            encoded = io.BytesIO()
            picture.crop((x, y, x + _TILE, y + _TILE)).save(encoded, "JPEG", quality=85)
            yield encoded.getvalue()
