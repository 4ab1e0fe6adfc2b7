"""Finding a start with no help from the headers' origins.

Every shift is scored at once by masked correlation in the Fourier domain (Padfield, IEEE Trans
Image Process 2012;21:2706). The best few are refined, and the one whose edges agree is kept.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy import fft, ndimage

from caselight.imaging.geometry import Box
from caselight.registration.agreement import detail_match
from caselight.registration.metrics import FEWEST_PAIRS
from caselight.registration.pyramid import Level, Scan, mapped
from caselight.registration.result import Metric
from caselight.registration.rigid import refine_rigid
from caselight.registration.samples import Sampler
from caselight.registration.transforms import Rigid, grid_over
from caselight.runtime.arrays import Array
from caselight.runtime.progress import Progress

SEARCH_VOXELS = 150_000
PEAKS = 4
RIVAL_SHARE = 0.6
CONVINCING = 0.4
# Tried only when the upright search does not convince: a roll, as on a tilted or lateral couch,
# and the half turns of a header that states the wrong patient position.
OTHER_TURNS_DEGREES = (
    *((0, 0, roll) for roll in (30, -30, 180, 90, -90)),
    *((0, 180, 0), (180, 0, 0), (25, 0, 0), (-25, 0, 0), (0, 25, 0), (0, -25, 0)),
)


@dataclass(frozen=True, order=True)
class _Candidate:
    merit: float
    match: float
    rigid: Rigid = field(compare=False)


def find_start(sampler: Sampler, moving: Scan, metric: Metric, progress: Progress) -> Rigid:
    fixed, pool = sampler.scan, sampler.draw(24_000)

    def refined(rigid: Rigid) -> _Candidate:
        progress.check()
        seen = pool[np.isfinite(moving.level(2).sample(pool, rigid.matrix)[0])]
        if len(seen) < FEWEST_PAIRS:
            return _Candidate(0, 0, rigid)
        points = seen[:: 1 + len(seen) // 1500]
        for index, steps in ((3, 6), (2, 10)):
            pair = fixed.level(index), moving.level(index)
            rigid = refine_rigid(*pair, points, rigid, metric, steps)
        stride = 1 + len(seen) // 4000
        match, share = detail_match(fixed, moving, pool[::stride], rigid, level=2)
        # A small overlap agrees by chance more easily.
        return _Candidate(match * share**0.3, match, rigid)

    starts = _best_shifts(fixed, moving, Rigid(), metric, PEAKS)
    upright = max(map(refined, starts), default=_Candidate(-1, 0, Rigid()))
    if upright.match < CONVINCING:
        upright = max(upright, refined(Rigid()))
    best = upright
    for degrees in OTHER_TURNS_DEGREES:
        if best.match >= CONVINCING:
            break
        turn = Rigid.about((0, 0, 0), np.radians(degrees))
        for other in map(refined, _best_shifts(fixed, moving, turn, metric, 2)):
            if other.match >= CONVINCING and other.merit > max(best.merit, 1.3 * upright.merit):
                best = other
    return best.rigid


def _best_shifts(fixed: Scan, moving: Scan, turn: Rigid, metric: Metric, count: int) -> list[Rigid]:
    boxes = fixed.body_box, Box.around(turn.inverse.apply(moving.body_box.corners_mm))
    span = sum(np.subtract(box.high_mm, box.low_mm) for box in boxes)
    spacing = max(6 * fixed.unit_mm, float(np.prod(span) / SEARCH_VOXELS) ** (1 / 3))
    first = _features(fixed, Rigid(), boxes[0], spacing, metric)
    second = _features(moving, turn, boxes[1], spacing, metric)
    scores = _scores(first.voxels, second.voxels)
    shifts, worth_trying = [], max(scores.max() * RIVAL_SHARE, 0)
    for _ in range(count):
        peak = np.array(np.unravel_index(scores.argmax(), scores.shape))
        if scores[tuple(peak)] <= worth_trying:
            break
        scores[tuple(slice(max(n - 2, 0), n + 3) for n in peak)] = 0
        corner = second.grid.to_patient(peak - first.grid.shape + 1)
        shifts.append(turn.after(Rigid.shift(corner - first.grid.origin_mm)))
    return shifts


def _features(scan: Scan, turn: Rigid, box: Box, spacing_mm: float, metric: Metric) -> Level:
    """Local contrast on a lattice along the LPS axes; NaN away from the body."""
    grid = grid_over(box, spacing_mm)
    shape = grid.shape
    points = mapped(grid.affine, np.indices(shape).reshape(3, -1).T)
    level = scan.level(2 if spacing_mm < 14 * scan.unit_mm else 3)
    values = level.sample(points, turn.matrix)[0].reshape(shape)
    body = scan.body.sample(points, turn.matrix)[0].reshape(shape) > 0.1
    known = np.isfinite(values)
    values = np.where(known & body, values, 0)
    weight = ndimage.gaussian_filter(known.astype(np.float32), 1.2, truncate=2.5) + 1e-6
    contrast = values - ndimage.gaussian_filter(values, 1.2, truncate=2.5) / weight
    # Without the limit the skin would decide, and one stretch of skin is much like another.
    usual = np.median(np.abs(contrast[body])) if body.any() else 0
    contrast = np.tanh(contrast / (2 * usual + 1e-3))
    if metric == Metric.MUTUAL_INFORMATION:
        contrast = np.abs(contrast)
    return Level(np.where(known & ndimage.binary_dilation(body), contrast, np.nan), grid)


def _scores(fixed: Array, moving: Array) -> Array:
    """For each shift, the correlation of what overlaps, discounted where that is little."""
    full = np.add(fixed.shape, moving.shape) - 1
    padded = [fft.next_fast_len(int(n), real=True) for n in full]

    def spectra(values: Array) -> list[Array]:
        known = np.isfinite(values)
        values = np.where(known, values, 0).astype(np.float32)
        return [fft.rfftn(v, padded) for v in (known.astype(np.float32), values, values**2)]

    first, second = spectra(np.flip(fixed)), spectra(moving)

    def total(fixed_power: int, moving_power: int) -> Array:
        sums = fft.irfftn(first[fixed_power] * second[moving_power], padded)
        return np.asarray(sums[tuple(map(slice, full))])

    count = np.maximum(total(0, 0), 1)
    f, m = total(1, 0), total(0, 1)
    spread = np.maximum(total(2, 0) - f * f / count, 0) * np.maximum(total(0, 2) - m * m / count, 0)
    ncc = (total(1, 1) - f * m / count) / np.sqrt(spread + 1e-3 * count**2)
    return np.where(count > 0.05 * count.max(), ncc * count**0.3, 0)
