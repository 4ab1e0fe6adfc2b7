"""Whether two aligned scans show the same anatomy."""

import numpy as np

from caselight.registration.metrics import FEWEST_PAIRS
from caselight.registration.pyramid import Scan
from caselight.registration.transforms import Rigid
from caselight.runtime.arrays import Array

NOISE_MARGIN = 10
FAINTEST_EDGE = 1e-3


def detail_match(
    fixed: Scan,
    moving: Scan,
    points_mm: Array,
    rigid: Rigid,
    level: int,
    bent_mm: Array | None = None,
) -> tuple[float, float]:
    """How parallel the edges inside the body are, and the share of the points that were judged.

    Any two people correlate well as a body in air, so intensities cannot tell a poor match. The
    squared cosine between gradients can, whatever the modalities. It is scaled so that edges at
    random angles give 0 and parallel ones 1. ``bent_mm`` are the points after the B-spline.
    """
    first = fixed.level(level).sample(points_mm)
    second = moving.level(level).sample(points_mm if bent_mm is None else bent_mm, rigid.matrix)
    judged = np.isfinite(first[0] + second[0]) & (fixed.core.sample(points_mm)[0] > 0.5)
    if np.count_nonzero(judged) < FEWEST_PAIRS:
        return 0.0, 0.0
    a, b = first[1:, judged], second[1:, judged]
    squares = [(g * g).sum(0) for g in (a, b)]
    # The faintest fifth of the gradients shows the noise; edges count as they rise above it.
    floors = [
        NOISE_MARGIN * np.quantile(s, 0.2) + (FAINTEST_EDGE / fixed.unit_mm) ** 2 for s in squares
    ]
    a, b = (g / np.sqrt(s + floor) for g, s, floor in zip((a, b), squares, floors, strict=True))
    first_tensor, second_tensor = np.einsum("in,jn->ij", a, a), np.einsum("in,jn->ij", b, b)
    parallel = (np.einsum("in,in->n", a, b) ** 2).sum()
    # Edges mostly run along the body, so chance is measured from the scans' own directions.
    chance = (first_tensor * second_tensor).sum() / a.shape[1]
    best = np.sqrt(((a * a).sum(0) ** 2).sum() * ((b * b).sum(0) ** 2).sum())
    return float((parallel - chance) / (best - chance + 1e-9)), float(judged.mean())
