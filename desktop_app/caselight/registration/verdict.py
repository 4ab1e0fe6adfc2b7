"""Measuring a finished registration, and saying when it has failed."""

import numpy as np

from caselight.imaging.geometry import Box
from caselight.registration.agreement import detail_match
from caselight.registration.intensities import Kind
from caselight.registration.lattice import cell_jacobians
from caselight.registration.metrics import correlation
from caselight.registration.pyramid import Scan, mapped
from caselight.registration.result import Quality, Registration
from caselight.registration.samples import Sampler
from caselight.registration.transforms import Spline
from caselight.runtime.arrays import Array

LEAST_OVERLAP = 0.2
# Each lies between what one patient and what two patients give; docs/registration.md has both.
LEAST_DETAIL_MATCH = {frozenset([Kind.CT]): 0.48, frozenset([Kind.MR]): 0.4}
LEAST_OTHER_MATCH = 0.25
# Few patients lie so differently, and a free choice of turn finds more chance matches.
UNUSUAL_TURN_DEGREES = 35
LEAST_TURNED_MATCH = 0.48


def measure(registration: Registration, sampler: Sampler, moving: Scan) -> Quality:
    fixed, rigid, spline = sampler.scan, registration.rigid, registration.spline
    points = sampler.draw(8000, evenly=True)
    bent = spline.apply(points) if spline else points
    least, greatest = _jacobian_range(spline, sampler.box) if spline else (1.0, 1.0)
    some = points[::8]
    returned = registration.to_fixed(registration.to_moving(some))
    level = 2 if Kind.EMISSION in (fixed.kind, moving.kind) else 1
    return Quality(
        ncc=correlation(
            fixed.level(0).sample(points)[0], moving.level(0).sample(bent, rigid.matrix)[0]
        ),
        detail_match=detail_match(fixed, moving, points, rigid, level, bent)[0],
        overlap=_overlap(registration, fixed, moving),
        min_jacobian=least,
        max_jacobian=greatest,
        inverse_consistency_mm=float(np.linalg.norm(returned - some, axis=1).max()),
        max_deformation_mm=float(np.linalg.norm(bent - points, axis=1).max()),
    )


def reason_for_failure(registration: Registration, fixed: Scan, moving: Scan) -> str:
    """Empty for a registration that may be used."""
    quality = registration.quality
    if quality.overlap < LEAST_OVERLAP:
        return (
            f"The scans overlap too little: {quality.overlap:.0%} of the body, where "
            f"{LEAST_OVERLAP:.0%} is needed. Put the cuboid on a part that both scans show."
        )
    if quality.min_jacobian <= 0:
        return "The deformation folds over itself. Try a smaller cuboid, or rigid alone."
    needed = LEAST_DETAIL_MATCH.get(frozenset([fixed.kind, moving.kind]), LEAST_OTHER_MATCH)
    if registration.rigid.angle_degrees > UNUSUAL_TURN_DEGREES:
        needed = max(needed, LEAST_TURNED_MATCH)
    if quality.detail_match < needed:
        return (
            f"The anatomy matches poorly: {quality.detail_match:.2f}, where {needed:.2f} is "
            "needed. Check that the scans show the same part of the same patient, then nudge "
            "the start or move the cuboid."
        )
    return ""


def _jacobian_range(spline: Spline, box: Box) -> tuple[float, float]:
    low, high = (
        np.subtract([box.low_mm, box.high_mm], spline.origin_mm) / spline.spacing_mm
    ).astype(int)
    controls = spline.coefficients_mm[tuple(map(slice, low[::-1] - 1, high[::-1] + 3))]
    least, greatest = cell_jacobians(controls, spline.spacing_mm)
    return float(least.min()), float(greatest.max())


def _overlap(registration: Registration, fixed: Scan, moving: Scan) -> float:
    """The greater of the two bodies' shares, since one scan may well lie within the other."""
    rigid, box = registration.rigid, registration.settings.box or fixed.body_box
    ours = fixed.body_points_mm[box.contains(fixed.body_points_mm)]
    theirs = mapped(rigid.inverse.matrix, moving.body_points_mm)
    return max(
        _seen(moving, mapped(rigid.matrix, ours)) / max(len(ours), 1),
        _seen(fixed, theirs[box.contains(theirs)]) / len(theirs),
    )


def _seen(scan: Scan, points_mm: Array) -> int:
    return int(np.isfinite(scan.level(1).sample(points_mm)[0]).sum())
