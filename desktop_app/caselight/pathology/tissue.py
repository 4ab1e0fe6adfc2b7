"""Where the tissue is, as tiles of a physical size, and which tiles are fit to look at."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from PIL import Image

from caselight.pathology.bag import Tile, Tiling
from caselight.pathology.slide_file import SlideFile
from caselight.pathology.slides import Slide
from caselight.pathology.stain import is_dark_field, is_ink, sharpness, stain_strength, texture
from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError
from caselight.runtime.progress import SILENT, Progress

Verdict: TypeAlias = Literal["tissue", "glass", "pen", "blur"]

_OVERVIEW_PX_PER_TILE = 10
_FAINTEST_STAIN = 4
_LEAST_TISSUE_SHARE = 0.3
_MOST_INK_SHARE = 0.08
_LEAST_SHARPNESS = 0.105
_MOST_ENLARGEMENT = 2.5
_MOST_GRID_TILES = 2_000_000


@dataclass(frozen=True, slots=True, eq=False)
class Survey:
    """Rows of ``(x, y)``: tiles that seem to be tissue, coarse to fine, and tiles under ink."""

    tissue: Array
    inked: Array


def tile_size_px(slide: SlideFile, tiling: Tiling) -> int:
    """A tile's side in level-0 pixels."""
    size = round(tiling.tile_um / slide.known_mpp())
    if size * _MOST_ENLARGEMENT < tiling.tile_px:
        raise InputError(
            f"{slide.name} is too coarse at {slide.mpp:g} microns per pixel: this analysis needs "
            f"{tiling.tile_um / tiling.tile_px * _MOST_ENLARGEMENT:.2g} or finer."
        )
    if slide.width * slide.height > _MOST_GRID_TILES * size**2:
        raise InputError(
            f"At {slide.mpp:g} microns per pixel, {slide.name} would be "
            f"{max(slide.width, slide.height) * slide.known_mpp() / 1e4:.0f} cm long. "
            "Check its scale."
        )
    return size


def tile_starts(length_px: int, size: int) -> Array:
    """A regular grid. A last tile that would hang over the edge moves in to meet it."""
    starts = np.arange(0, max(length_px - size // 4, 1), size)
    return np.minimum(starts, max(length_px - size, 0))


def survey(slide: Slide, size: int, progress: Progress = SILENT) -> Survey:
    from scipy import ndimage

    file, per_tile = slide.file, _OVERVIEW_PX_PER_TILE
    step = size / per_tile
    width, height = (np.ceil(max(side, size) / step) * step for side in (file.width, file.height))
    overview = slide.read(0, 0, width, height, step, for_display=False, progress=progress)
    if is_dark_field(overview[: max(1, int(file.height / step)), : max(1, int(file.width / step))]):
        raise InputError(
            f"{file.name} is bright on black, as a fluorescence image or a label mask is. "
            "It is not H&E, so it can be viewed but not analysed."
        )
    strength = stain_strength(overview)
    scanned = np.maximum(overview[..., 0], overview[..., 2]) > 8
    ink = is_ink(overview) & scanned
    stained = (strength - _glass_tint(overview, strength) >= _FAINTEST_STAIN) & scanned & ~ink
    # Fat and gland lumens are thin stained walls round clear spaces; closing fills those.
    reach = per_tile // 2 | 1
    tissue = ndimage.minimum_filter(ndimage.maximum_filter(stained, reach), reach)

    xs, ys = tile_starts(file.width, size), tile_starts(file.height, size)
    under = [
        np.rint(starts / step).astype(int)[:, None] + np.arange(per_tile) for starts in (ys, xs)
    ]

    def share(mask: Array) -> Array:
        by_row = mask.take(under[0], axis=0, mode="clip").mean(1, dtype=np.float32)
        return np.asarray(by_row.take(under[1], axis=1, mode="clip").mean(2))

    inked = share(ink) > _MOST_INK_SHARE
    rows, columns = np.nonzero((share(tissue) >= _LEAST_TISSUE_SHARE) & ~inked)
    order = _coarse_to_fine(rows, columns)
    ink_rows, ink_columns = np.nonzero(inked)
    return Survey(
        np.column_stack([xs[columns], ys[rows]])[order],
        np.column_stack([xs[ink_columns], ys[ink_rows]]),
    )


def read_tile(slide: Slide, tile: Tile, tile_px: int) -> Array:
    """What the encoder sees: the scanner's own colours."""
    return slide.read(tile.x, tile.y, tile.size, tile.size, tile.size / tile_px, for_display=False)


def judge(pixels: Array, scanned_px: int) -> Verdict:
    """The close look at a tile that the overview took for tissue."""
    if scanned_px < len(pixels):
        # An enlarged tile is soft however well it was focused.
        pixels = np.asarray(Image.fromarray(pixels).resize((scanned_px, scanned_px)))
    stained = stain_strength(pixels) > 10
    if stained.mean() < 0.02:
        return "glass"
    if texture(pixels, stained) < 2:
        # Red marker has the colour of eosin, but nothing inside it.
        red, green, blue = np.median(pixels[stained], axis=0)
        return "pen" if red - green > max(80, 4 * (blue - green)) else "blur"
    return "tissue" if sharpness(pixels) >= _LEAST_SHARPNESS else "blur"


def _glass_tint(overview: Array, strength: Array) -> float:
    """Some scanners leave glass slightly pink. Pure white is padding, not glass."""
    green = overview[..., 1].astype(np.int16)
    level = np.abs(np.diff(green, axis=1, append=0)) + np.abs(np.diff(green, axis=0, append=0)) <= 1
    glass = level & (green > 200) & (green < 254) & (strength < 12)
    return max(float(np.median(strength[glass])), 0) if glass.mean() > 0.05 else 0


def _coarse_to_fine(rows: Array, columns: Array) -> Array:
    """The order of an ordered dither: any first part of it is spread evenly over the grid."""
    rank = np.zeros(len(rows), np.int64)
    for bit in range(16):
        rank = rank << 2 | ((rows ^ columns) >> bit & 1) << 1 | (rows >> bit & 1)
    return np.argsort(rank)
