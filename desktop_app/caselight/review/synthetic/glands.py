"""Pictures of single prostate glands and of what lies between them, at 0.5 µm to a pixel."""

import numpy as np
from numpy.random import Generator
from PIL import Image

from caselight.review.synthetic.cells import GLASS, Sketch, spaced
from caselight.review.synthetic.curves import inset
from caselight.runtime.arrays import Array

_TUMOUR_CYTOPLASM = (212, 162, 196)
_TUMOUR_MEMBRANE = (200, 146, 184)
_SECRETION = (232, 150, 180)
_DARK_NUCLEUS = (106, 58, 118)


def benign(rng: Generator) -> Image.Image:
    """Large and folded, with crowded columnar cells standing on a layer of flat basal cells."""
    radius = rng.uniform(190, 380)
    loop = _loop(rng, radius, folds=int(radius / 30))
    sketch = Sketch(np.abs(loop).max(), rng)
    sketch.sheath(loop)
    sketch.fill(loop, (226, 190, 214))
    sketch.fill(inset(loop, 30), GLASS)
    if rng.random() < 0.2:
        _corpus_amylaceum(sketch, rng, 0.24 * radius)
    for depth, size in ((48, (6, 17)), (26, (6, 19))):
        points, turns = spaced(inset(loop, depth), 9)
        points += rng.normal(0, 3, points.shape)
        sketch.blobs(points, size, turns, (228, 194, 216), (204, 152, 188))
    # Small oval nuclei stand on end, at uneven heights, and overlap.
    for depth, step, colour in ((29, 16, (164, 114, 168)), (17, 7, (118, 68, 132))):
        points, turns = spaced(inset(loop, depth), step)
        points += rng.normal(0, 4, points.shape)
        sketch.blobs(points, (3.3, 7), turns + rng.normal(0, 0.3, len(turns)), colour)
    points, turns = spaced(inset(loop, 3), 12)
    sketch.blobs(points + rng.normal(0, 1.5, points.shape), (5.5, 2.8), turns, _DARK_NUCLEUS)
    return sketch.finished()


def small(rng: Generator) -> Image.Image:
    """Gleason pattern 3: a discrete gland with one layer of cells and a crisp lumen."""
    radius = rng.uniform(40, 74)
    loop = _loop(rng, radius)
    sketch = Sketch(np.abs(loop).max(), rng)
    sketch.sheath(loop)
    _tumour_nest(sketch, rng, loop)
    points, turns = spaced(inset(loop, 17), 14)
    sketch.blobs(points, (9, 16), turns, _TUMOUR_CYTOPLASM, _TUMOUR_MEMBRANE)
    _lumen(sketch, rng, loop * (1 - rng.uniform(27, 36) / radius))
    points, _ = spaced(inset(loop, 11), 15.5)
    sketch.tumour_nuclei(points + rng.normal(0, 3, points.shape))
    return sketch.finished()


def cribriform(rng: Generator) -> Image.Image:
    """Gleason pattern 4: a rounded sheet of cells with punched-out lumina and no stroma."""
    radius = rng.uniform(130, 240)
    loop = _loop(rng, radius)
    holes = _scattered(rng, inset(loop, 42), 62)
    return _sheet(rng, [loop], holes, rng.uniform(11, 25, len(holes)))


def fused(rng: Generator) -> Image.Image:
    """Gleason pattern 4: poorly formed glands that run together, with hardly a lumen."""
    headings = rng.uniform(0, 7) + rng.normal(0, 0.8, rng.integers(2, 10)).cumsum()
    centres = 58 * np.column_stack([np.cos(headings), np.sin(headings)]).cumsum(0)
    centres -= centres.mean(0)
    loops = [centre + _loop(rng, rng.uniform(30, 52)) for centre in centres]
    holes = centres[rng.random(len(centres)) < 0.6]
    return _sheet(rng, loops, holes, rng.uniform(5, 14, len(holes)))


def vessel(rng: Generator) -> Image.Image:
    """A small vessel, flattened by the needle and packed with red cells."""
    loop = _loop(rng, rng.uniform(16, 34)) * (1.5, 0.45)
    sketch = Sketch(np.abs(loop).max(), rng)
    sketch.sheath(loop)
    sketch.fill(loop, GLASS)
    cells = _scattered(rng, 0.8 * loop, 7)
    sketch.blobs(cells, (6, 4), rng.uniform(0, 3, len(cells)), (218, 76, 108))
    points, turns = spaced(loop, 32)
    sketch.blobs(points, (7, 2.6), turns, _DARK_NUCLEUS)
    return sketch.finished()


def tear(rng: Generator) -> Image.Image:
    """A gap where the fibres parted as the section was cut."""
    loop = _loop(rng, rng.uniform(30, 80)) * (1.6, 0.12)
    loop[:, 1] += 9 * np.sin(loop[:, 0] / 37) + rng.normal(0, 0.4) * loop[:, 0]
    sketch = Sketch(np.abs(loop).max(), rng)
    sketch.fill(loop + rng.normal(0, 1, loop.shape), GLASS)
    return sketch.finished()


def lymphocytes(rng: Generator) -> Image.Image:
    centres = rng.normal(0, (48, 26), (rng.integers(10, 70), 2))
    sketch = Sketch(np.abs(centres).max(), rng)
    sketch.blobs(centres, (4.8, 4.3), rng.uniform(0, 3, len(centres)), (94, 48, 108))
    return sketch.finished()


def _sheet(rng: Generator, loops: list[Array], holes: Array, hole_radii: Array) -> Image.Image:
    sketch = Sketch(np.abs(loops).max(), rng)
    for loop in loops:
        sketch.sheath(loop)
    for loop in loops:
        _tumour_nest(sketch, rng, loop)
    cells = _thinned(np.vstack([_scattered(rng, inset(loop, 9), 19) for loop in loops]), 12)
    turns = rng.uniform(0, np.pi, len(cells))
    sketch.blobs(cells, (12, 10), turns, _TUMOUR_CYTOPLASM, _TUMOUR_MEMBRANE, variation=0.25)
    for centre, radius in zip(holes, hole_radii, strict=True):
        _lumen(sketch, rng, centre + _loop(rng, radius))
    is_clear = np.linalg.norm(cells[:, None] - holes, axis=2) > hole_radii + 9
    sketch.tumour_nuclei(cells[is_clear.all(1) & (rng.random(len(cells)) < 0.85)])
    return sketch.finished()


def _tumour_nest(sketch: Sketch, rng: Generator, loop: Array) -> None:
    # Carcinoma shrinks from its stroma in processing, and leaves a cleft on one side.
    sketch.fill(loop + rng.normal(0, 3, 2), (244, 230, 240))
    sketch.fill(loop, _TUMOUR_CYTOPLASM)


def _lumen(sketch: Sketch, rng: Generator, loop: Array) -> None:
    centre = loop.mean(0)
    sketch.fill(loop + rng.normal(0, 0.7, loop.shape), GLASS)
    if rng.random() < 0.3:
        clot = centre + rng.uniform(0.4, 0.7) * (loop - centre)
        sketch.fill(clot + rng.normal(0, 1.3, loop.shape), _SECRETION)


def _corpus_amylaceum(sketch: Sketch, rng: Generator, radius: float) -> None:
    loop = _loop(rng, radius)
    for ring, scale in enumerate((1, 0.86, 0.74, 0.56, 0.44, 0.2)):
        sketch.fill(scale * loop, (234, 160, 188) if ring % 2 else (222, 134, 170))


def _loop(rng: Generator, radius: float, folds: int = 0) -> Array:
    """An uneven oval, with papillae folded into it."""
    around = np.linspace(0, 2 * np.pi, 160 if folds else 40, endpoint=False)
    waves = np.arange(2, 6)[:, None]
    ripples = (
        rng.normal(0, 0.15, waves.shape)
        / waves
        * np.cos(waves * around + rng.uniform(0, 7, waves.shape))
    )
    reach = radius * (1 + ripples.sum(0))
    for place in (np.arange(folds) + rng.uniform(0, 0.7, folds)) * 2 * np.pi / max(folds, 1):
        away = np.angle(np.exp(1j * (around - place))) * radius
        reach *= 1 - rng.uniform(0.08, 0.36) * np.exp(-((away / rng.uniform(14, 26)) ** 2))
    stretch = rng.uniform(1, 1.35)
    oval = reach * (stretch * np.cos(around) + 1j * np.sin(around) / stretch)
    oval = oval * np.exp(1j * rng.uniform(0, np.pi))
    return np.column_stack([oval.real, oval.imag])


def _scattered(rng: Generator, loop: Array, step: float) -> Array:
    """Points about ``step`` apart that fill a loop, ring within ring."""
    centre = loop.mean(0)
    radius = np.linalg.norm(loop - centre, axis=1).mean()
    scales = np.arange(1, 0.3 * step / radius, -0.9 * step / radius)
    rings = [spaced(centre + scale * (loop - centre), step)[0] for scale in scales]
    points = np.vstack([*rings, centre])
    return _thinned(points + rng.normal(0, 0.15 * step, points.shape), 0.6 * step)


def _thinned(points: Array, gap: float) -> Array:
    """Drops each point that is within ``gap`` of an earlier one."""
    flat = (points @ np.array([1, 1j])).astype(np.complex64)
    return np.asarray(points[~np.tril(np.abs(flat[:, None] - flat) < gap, -1).any(1)])
