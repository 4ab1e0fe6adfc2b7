"""Measuring a finished registration, and saying when it has failed."""

import numpy as np

from caselight.registration.agreement import detail_match
from caselight.registration.lattice import cell_jacobians
from caselight.registration.metrics import correlation
from caselight.registration.pyramid import Scan
from caselight.registration.result import Quality, Registration
from caselight.registration.samples import Sampler
from caselight.runtime.arrays import Array

LEAST_OVERLAP = 0.2
LEAST_DETAIL_MATCH = 0.25


def measure(registration: Registration, sampler: Sampler, moving: Scan) -> Quality:
    fixed, rigid, spline = sampler.scan, registration.rigid, registration.spline
    points = sampler.draw(8000, seed=99)
    bent = spline.apply(points) if spline else points
    least, greatest = (
        cell_jacobians(spline.coefficients_mm, spline.spacing_mm, 2) if spline else np.ones((2, 1))
    )
    some = points[::8]
    returned = registration.to_fixed(registration.to_moving(some))
    return Quality(
        ncc=correlation(
            fixed.level(1).sample(points)[0], moving.level(1).sample(bent, rigid.matrix)[0]
        ),
        detail_match=detail_match(fixed, moving, points, rigid, 1 if spline else 2, bent)[0],
        overlap=_overlap(registration, sampler, moving),
        min_jacobian=float(least.min()),
        max_jacobian=float(greatest.max()),
        inverse_consistency_mm=float(np.linalg.norm(returned - some, axis=1).max()),
        max_deformation_mm=float(np.linalg.norm(bent - points, axis=1).max()),
    )


def reason_for_failure(quality: Quality) -> str:
    """Empty for a registration that may be used."""
    if quality.overlap < LEAST_OVERLAP:
        return (
            f"The scans overlap too little: {quality.overlap:.0%} of the body in the cuboid, "
            f"where {LEAST_OVERLAP:.0%} is needed. Move the cuboid to a part that both show."
        )
    if quality.min_jacobian <= 0:
        return "The deformation folds over itself. Try a smaller cuboid, or rigid alone."
    if quality.detail_match < LEAST_DETAIL_MATCH:
        return (
            f"The anatomy matches poorly: {quality.detail_match:.2f}, where "
            f"{LEAST_DETAIL_MATCH:.2f} is needed. Check that the scans show the same part of the "
            "same patient, then nudge the start or move the cuboid."
        )
    return ""


def _overlap(registration: Registration, sampler: Sampler, moving: Scan) -> float:
    fixed, rigid = sampler.scan, registration.rigid
    inside = fixed.body_points_mm[sampler.box.contains(fixed.body_points_mm)]
    shared = _seen(moving, inside, rigid.matrix)
    if registration.settings.box:
        return shared
    return max(shared, _seen(fixed, moving.body_points_mm, rigid.inverse.matrix))


def _seen(scan: Scan, points_mm: Array, matrix: Array) -> float:
    known = np.isfinite(scan.level(1).sample(points_mm, matrix)[0])
    return float(known.sum() / max(len(known), 1))
