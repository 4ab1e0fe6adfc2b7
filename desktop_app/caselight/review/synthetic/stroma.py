"""Fibromuscular stroma, as one square of picture that tiles without a seam."""

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw

from caselight.review.synthetic.cells import Colour
from caselight.review.synthetic.curves import ellipses
from caselight.review.synthetic.optics import photographed
from caselight.review.synthetic.texture import smooth_noise
from caselight.runtime.arrays import Array

_SIZE = 1536
_NUCLEI = 1500
_WEAVE = 512
"""The side of the straight fibres' picture, which is then bent into bundles."""

_DENSITIES = (-2.2, -1.0, 0.3, 2.5)
_COLLAGEN = ((246, 238, 243), (236, 200, 215), (229, 174, 198), (212, 138, 172))
_MUSCLE = ((244, 228, 236), (226, 168, 192), (221, 148, 176), (204, 120, 156))
"""Colours at those densities."""


def stroma(rng: np.random.Generator) -> Image.Image:
    """Bundles of smooth muscle that cross pale, wavy collagen."""
    y, x = np.ogrid[:_SIZE, :_SIZE]
    swirl, drift = 44 * _field(rng, 110), 22 * _field(rng, 70)
    collagen_rows = y + (swirl + drift + 2 * _field(rng, 8)).astype(int)
    muscle_rows = y + (drift - swirl).astype(int)
    collagen = _bent(_fibres(rng, _COLLAGEN, (1.0, 4.5)), collagen_rows, x)
    muscle = _bent(_fibres(rng, _MUSCLE, (1.6, 9)), muscle_rows, x)
    bundles = np.clip(110 + 330 * _field(rng, (13, 70)), 0, 255).astype(np.uint8)
    is_muscle = Image.fromarray(bundles[muscle_rows % _SIZE, x])
    picture = Image.composite(muscle, collagen, is_muscle).convert("RGB")
    _add_nuclei(picture, drift - swirl, rng)
    return photographed(picture.convert("RGBA")).convert("RGB")


def _fibres(rng: np.random.Generator, colours: tuple[Colour, ...], sigma: ArrayLike) -> Array:
    """Horizontal fibres, one uint32 to a pixel."""
    shape = (_WEAVE, _WEAVE)
    density = 0.8 * smooth_noise(rng, shape, sigma) + 0.5 * smooth_noise(rng, shape, (4, 11))
    rgba = np.full((*shape, 4), 255, np.uint8)
    for channel, levels in enumerate(np.transpose(colours)):
        rgba[..., channel] = np.interp(density, _DENSITIES, levels)
    return rgba.view(np.uint32)[..., 0]


def _add_nuclei(picture: Image.Image, bend: Array, rng: np.random.Generator) -> None:
    """Spindles that lie along the muscle. Those cut across look short and round."""
    x, y = rng.integers(10, _SIZE - 10, (2, _NUCLEI))
    turns = np.arctan((bend[y, x - 4] - bend[y, x + 4]) / 8) + rng.normal(0, 0.2, _NUCLEI)
    radii = np.column_stack([rng.uniform(3.5, 13, _NUCLEI), rng.uniform(1.3, 3, _NUCLEI)])
    pen = ImageDraw.Draw(picture, "RGBA")
    for outline in ellipses(np.column_stack([x, y]), radii, turns, 12):
        pen.polygon(outline.ravel().tolist(), (102, 52, 112, int(rng.integers(50, 235))))


def _field(rng: np.random.Generator, sigma: ArrayLike) -> Array:
    """Smooth noise over the square, made small and enlarged."""
    coarse = np.pad(smooth_noise(rng, (_SIZE // 8,) * 2, np.divide(sigma, 8)), 1, "wrap")
    inside = (1, 1, _SIZE // 8 + 1, _SIZE // 8 + 1)
    enlarged = Image.fromarray(coarse).resize((_SIZE, _SIZE), Image.Resampling.BILINEAR, inside)
    return np.asarray(enlarged)


def _bent(weave: Array, rows: Array, columns: Array) -> Image.Image:
    pixels = weave[rows % _WEAVE, columns % _WEAVE]
    return Image.fromarray(pixels.view(np.uint8).reshape(_SIZE, _SIZE, 4))
