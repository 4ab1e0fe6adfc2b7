"""Draws cells in haematoxylin and eosin. Lengths are slide pixels, from the picture's centre."""

from typing import TypeAlias

import numpy as np
from PIL import Image, ImageDraw

from caselight.review.synthetic.curves import ellipses, inset
from caselight.review.synthetic.optics import photographed
from caselight.runtime.arrays import Array

Colour: TypeAlias = tuple[int, int, int]

GLASS = (245, 243, 246)

_FINE = 2
"""Drawn this many times too large and then reduced, for soft edges."""


class Sketch:
    """A transparent square on which one gland is drawn."""

    def __init__(self, reach: float, rng: np.random.Generator) -> None:
        self._rng = rng
        self._half = int(reach) + 24
        self._picture = Image.new("RGBA", (2 * _FINE * self._half,) * 2)
        self._pen = ImageDraw.Draw(self._picture)

    def fill(self, loop: Array, colour: Colour) -> None:
        self._pen.polygon(self._flat(loop).tolist(), colour)

    def blobs(
        self,
        centres: Array,
        radii: Array | tuple[float, float],
        turns: Array,
        colour: Colour,
        rim: Colour | None = None,
        variation: float = 0.2,
    ) -> None:
        """Uneven ellipses, no two of the same size or depth of stain."""
        count, rng = len(centres), self._rng
        sizes = radii * rng.uniform(0.82, 1.18, (count, 1)) * rng.uniform(0.88, 1.12, (count, 2))
        outlines = ellipses(centres, sizes, turns, 10)
        outlines += rng.normal(0, 0.06, outlines.shape) * sizes.min(1)[:, None, None]
        # Stain absorbs, so its depth is an exponent.
        depths = np.exp(rng.normal(0, variation, (count, 1)))
        colours = (255 * (np.array(colour) / 255) ** depths).astype(int).tolist()
        for outline, each in zip(self._flat(outlines).tolist(), colours, strict=True):
            self._pen.polygon(outline, tuple(each), rim)

    def sheath(self, loop: Array) -> None:
        """Stroma that bends round a gland: fibres, and nuclei flattened between them."""
        for depth, colour in ((9, (232, 182, 204)), (3, (222, 156, 186))):
            points, turns = spaced(inset(loop, -depth), 15)
            points += self._rng.normal(0, 1.5, points.shape)
            kept = self._rng.random(len(points)) < 0.7
            self.blobs(points[kept], (17, 2.4), turns[kept], colour, variation=0.25)
            kept = self._rng.random(len(points)) < 0.07
            self.blobs(points[kept], (8, 2.4), turns[kept], (124, 70, 126))

    def tumour_nuclei(self, centres: Array) -> None:
        """Enlarged and open, with a dark rim and a nucleolus."""
        count, rng = len(centres), self._rng
        turns = rng.uniform(0, np.pi, count)
        # The blade only grazes some, and others have shrunk and darkened.
        fate = rng.random(count)
        grazed, shrunk, whole = fate < 0.2, fate > 0.85, (fate >= 0.2) & (fate <= 0.85)
        self.blobs(centres[grazed], (6.2, 5), turns[grazed], (176, 122, 170))
        self.blobs(centres[shrunk], (6, 4.2), turns[shrunk], (108, 56, 114))
        centres, turns = centres[whole], turns[whole]
        self.blobs(centres, (7.8, 6.4), turns, (142, 86, 144), (120, 66, 126))
        for radii, colour in (((3.8, 3), (164, 110, 162)), ((1.9, 1.7), (104, 46, 104))):
            self.blobs(centres + rng.normal(0, 1.3, centres.shape), radii, turns, colour)

    def finished(self) -> Image.Image:
        left, top, right, bottom = self._picture.getbbox() or (0, 0, 0, 0)
        drawn = self._picture.crop((left - 12, top - 12, right + 12, bottom + 12))
        return photographed(drawn.reduce(_FINE))

    def _flat(self, loops: Array) -> Array:
        return np.reshape((loops + self._half) * _FINE, (*loops.shape[:-2], 2 * loops.shape[-2]))


def spaced(loop: Array, step: float) -> tuple[Array, Array]:
    """Points about ``step`` apart round a closed curve, and its direction at each."""
    closed = np.r_[loop, loop[:1]] @ np.array([1, 1j])
    lengths = np.r_[0, np.abs(np.diff(closed)).cumsum()]
    at = np.linspace(0, lengths[-1], max(int(lengths[-1] / step), 4), endpoint=False)
    points = np.interp(at, lengths, closed)
    turns = np.angle(np.roll(points, -1) - np.roll(points, 1))
    return np.column_stack([points.real, points.imag]), turns
