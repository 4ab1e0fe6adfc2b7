"""A PET/CT scanner: paints the parts as tissue labels, then adds the couch, blur and noise."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache

import numpy as np
from PIL import Image, ImageDraw

from caselight.contours.region import Region
from caselight.imaging.geometry import Grid, Vector, as_vector
from caselight.review.synthetic.curves import inset
from caselight.review.synthetic.posture import Posture
from caselight.review.synthetic.shapes import Beads, Loft, Part
from caselight.review.synthetic.texture import smooth_noise
from caselight.review.synthetic.tissues import LABELS, TISSUES
from caselight.runtime.arrays import Array

SLICE_MM = 3.0
HEIGHTS_MM = np.arange(-114, 336, SLICE_MM)
CT_STEP, PET_STEP = 2, 5
"""Painted pixels to a side of one scanned pixel."""

_PIXEL_MM = 0.625
_WIDTH, _HEIGHT = 640, 420
"""The painted band, which is as wide as the square field of view and only as deep as the body."""
_CENTRE = np.array([_WIDTH, _HEIGHT]) / 2
_CT_NOISE_HU = 12.0
_PET_NOISE = 0.6


def scan_grid(step: int, centre_mm: Vector, frame_of_reference: str) -> Grid:
    """``centre_mm`` is where the scanner's coordinates put the middle of the slice at height 0."""
    size, pixel_mm = _WIDTH // step, _PIXEL_MM * step
    corner = -(size - 1) / 2 * pixel_mm
    origin = as_vector(np.add(centre_mm, (corner, corner, HEIGHTS_MM[0])))
    grid = Grid((len(HEIGHTS_MM), size, size), (SLICE_MM, pixel_mm, pixel_mm), origin)
    return replace(grid, frame_of_reference=frame_of_reference)


class Phantom:
    """One day's body, as an image of tissue labels per slice."""

    def __init__(self, parts: Iterable[Part], posture: Posture) -> None:
        self._posture = posture
        self._heights_mm = posture.atlas_heights(HEIGHTS_MM)
        self._slices = [Image.new("L", (_WIDTH, _HEIGHT)) for _ in HEIGHTS_MM]
        self._pens = [ImageDraw.Draw(image) for image in self._slices]
        for part in parts:
            if part.wall:
                self._paint(part, LABELS[part.wall], 0)
            self._paint(part, LABELS[part.tissue], part.wall_mm)
        self._tissues = [np.flatnonzero(image.histogram()) for image in self._slices]

    def ct(self, rng: np.random.Generator) -> Array:
        """Hounsfield units, as int16."""
        hu = self._scanned([tissue.hu for tissue in TISSUES.values()], CT_STEP)
        mottle_hu = np.array([tissue.mottle_hu for tissue in TISSUES.values()], np.float32)
        size, band = _WIDTH // CT_STEP, _band(CT_STEP)
        noise = smooth_noise(rng, (2 * size, 2 * size), 0.55) * _CT_NOISE_HU
        mottle = np.tile(smooth_noise(rng, (32, 70, 80), (0.6, 1.1, 1.1)), (1, 3, 4))
        voxels = np.empty((len(hu), size, size), np.int16)
        for z, (y, x) in enumerate(rng.integers(size, size=(len(hu), 2))):
            labels = np.asarray(self._slices[z].resize(hu.shape[:0:-1], Image.Resampling.NEAREST))
            body = 0.7 * hu[z] + 0.15 * (hu[max(z - 1, 0)] + hu[min(z + 1, len(hu) - 1)])
            image = _couch() + noise[y : y + size, x : x + size]
            image[band] += body + 1000 + mottle_hu.take(labels) * mottle[z % len(mottle)]
            voxels[z] = np.maximum(image, -1024)
        return voxels

    def pet(self, suv_by_tissue: Mapping[str, float], rng: np.random.Generator) -> Array:
        """SUV, with counting noise and a resolution of about 7 mm."""
        body = _blurred(self._scanned([suv_by_tissue[name] for name in TISSUES], PET_STEP))
        body += _PET_NOISE * np.sqrt(body) * rng.standard_normal(body.shape, np.float32)
        suv = np.zeros((len(body), _WIDTH // PET_STEP, _WIDTH // PET_STEP), np.float32)
        suv[:, _band(PET_STEP)] = np.maximum(_blurred(body), 0)
        return suv

    def region(self, tissues: Iterable[str], ct_grid: Grid) -> Region:
        """The CT voxels that these tissues fill by half or more."""
        labels = [LABELS[name] for name in tissues]
        table = [255 * (label in labels) for label in range(256)]
        mask = np.zeros((len(self._slices), _HEIGHT // CT_STEP, _WIDTH // CT_STEP), bool)
        for z, image in enumerate(self._slices):
            if not set(labels).isdisjoint(self._tissues[z]):
                mask[z] = np.asarray(image.point(table).reduce(CT_STEP)) >= 127
        return Region.from_mask(ct_grid, mask, (0, _band(CT_STEP).start, 0))

    def _scanned(self, by_label: list[float], step: int) -> Array:
        table = by_label + [0.0] * (256 - len(by_label))
        return np.stack([np.asarray(im.point(table, "F").reduce(step)) for im in self._slices])

    def _paint(self, part: Part, label: int, inset_mm: float) -> None:
        for shape in part.shapes:
            if isinstance(shape, Loft):
                self._paint_loft(shape, label, inset_mm)
            else:
                self._paint_beads(shape, label, inset_mm)

    def _paint_loft(self, loft: Loft, label: int, inset_mm: float) -> None:
        cut, outlines = loft.sections(self._heights_mm, inset_mm)
        # Pillow also fills the pixels that an outline merely touches.
        outlines = inset(outlines, _PIXEL_MM / 2)
        pixels = self._pixels(outlines, self._heights_mm[cut, None])
        for z, outline in zip(cut, pixels, strict=True):
            self._pens[z].polygon(outline.ravel().tolist(), label)

    def _paint_beads(self, beads: Beads, label: int, inset_mm: float) -> None:
        cut, centres, radii_mm = beads.sections(self._heights_mm, inset_mm)
        pixels = self._pixels(centres, self._heights_mm[cut])
        reach = np.maximum(radii_mm[:, None] / _PIXEL_MM - 0.5, 0)
        boxes = np.hstack([pixels - reach, pixels + reach])
        for z, box in zip(cut.tolist(), boxes.tolist(), strict=True):
            self._pens[z].ellipse(box, label)

    def _pixels(self, points_mm: Array, heights_mm: Array) -> Array:
        return np.asarray(self._posture.move(points_mm, heights_mm) / _PIXEL_MM + _CENTRE)


def _band(step: int) -> slice:
    return slice((_WIDTH - _HEIGHT) // 2 // step, (_WIDTH + _HEIGHT) // 2 // step)


def _blurred(voxels: Array) -> Array:
    for axis in range(3):
        along = np.moveaxis(voxels, axis, 0)
        blurred = 0.5 * along
        blurred[1:] += 0.25 * along[:-1]
        blurred[:-1] += 0.25 * along[1:]
        blurred[[0, -1]] += 0.25 * along[[0, -1]]
        voxels = np.moveaxis(blurred, 0, axis)
    return voxels


@cache
def _couch() -> Array:
    """An empty slice in HU: a foam pad on a carbon shell."""
    size = _WIDTH // CT_STEP
    y, x = (np.indices((size, size)) - size / 2) * _PIXEL_MM * CT_STEP
    top, underside = 133 - x**2 / 3600, 170 - x**2 / 800
    depth = np.minimum(y - top, underside - y)
    shell = 1100 * np.exp(-((depth / 1.3) ** 2)) + 70 * (depth > 0)
    pad = 45 * ((y > top - 14) & (y < top) & (np.abs(x) < 185))
    return np.asarray(shell + pad - 1000, np.float32)
