"""Response between two PETs by PERCIST, EORTC and RECIP. docs/contours.md gives the choices."""

from collections.abc import Sequence

from caselight.uptake.comparison import Category, Comparison, Figure, Response, names, withheld
from caselight.uptake.percist import percist
from caselight.uptake.scan import Scan

EORTC = "EORTC 1999"
RECIP = "RECIP 1.0"
_EORTC_TARGETS = 5


def assess(
    baseline: Scan, follow_up: Scan, between: Sequence[Scan] = (), after_one_cycle: bool = False
) -> list[Response]:
    """One answer for each set of criteria. Those that do not suit the tracer say so."""
    comparison = Comparison(baseline, follow_up, between)
    return [percist(comparison), eortc(comparison, after_one_cycle), recip(comparison)]


def eortc(comparison: Comparison, after_one_cycle: bool = False) -> Response:
    """Young, Eur J Cancer 1999;35:1773."""
    if all(scan.tracer not in ("FDG", "") for scan in comparison.scans):
        return Response(EORTC, None, "The EORTC criteria are for FDG.", applies=False)
    checks = (*comparison.checks(), comparison.uptake_times_agree(required=False))
    if reason := withheld(checks):
        return Response(EORTC, None, reason, checks=checks)
    suv, extent = _eortc_figures(comparison)
    if not suv.baseline > 0:
        return Response(EORTC, None, "The baseline lesions have no uptake.", checks=checks)
    change = f"SUV changed by {suv.percent_text}"
    if new := comparison.new_lesions:
        verdict = Category.PMD, f"New: {names(new)}."
    elif not comparison.follow_up.present:
        verdict = Category.CMR, "Every lesion has resolved."
    elif suv.relative_change > 0.25:
        verdict = Category.PMD, f"{change}: a rise of over 25 %."
    elif extent.relative_change > 0.20:
        verdict = Category.PMD, f"The extent changed by {extent.percent_text}: over +20 %."
    elif suv.relative_change < -0.25:
        verdict = Category.PMR, f"{change}: a fall of over 25 %."
    elif suv.relative_change > -0.15:
        verdict = Category.SMD, f"{change}: between −15 % and +25 %."
    elif after_one_cycle:
        verdict = Category.PMR, f"{change}: a fall of at least 15 % after one cycle."
    else:
        verdict = Category.SMD, f"{change}, which counts as a response only after a single cycle."
    return Response(EORTC, *verdict, (suv, extent), checks)


def recip(comparison: Comparison) -> Response:
    """Gafita, J Nucl Med 2022;63:1651. Progression needs both a new lesion and more volume."""
    if all(scan.tracer and "PSMA" not in scan.tracer for scan in comparison.scans):
        return Response(RECIP, None, "RECIP is for PSMA.", applies=False)
    checks = (*comparison.checks(), comparison.uptake_times_agree(required=False))
    if reason := withheld(checks):
        return Response(RECIP, None, reason, checks=checks)
    volumes_ml = (scan.burden.psma_volume_ml for scan in comparison.scans)
    volume, new = Figure("Whole-body PSMA volume", "mL", *volumes_ml), comparison.new_lesions
    figures = volume, Figure("Lesions", "", *(len(scan.present) for scan in comparison.scans))
    if not volume.baseline > 0:
        return Response(RECIP, None, "No baseline lesion reaches SUV 4.", figures, checks)
    if not comparison.follow_up.present:
        return Response(RECIP, Category.CR, "Every lesion has resolved.", figures, checks)
    category = Category.SD
    if volume.relative_change <= -0.30 and not new:
        category = Category.PR
    elif volume.relative_change >= 0.20 and new:
        category = Category.PD
    lesions = f"new: {names(new)}" if new else "no lesion is new"
    reason = f"The volume changed by {volume.percent_text}; {lesions}."
    return Response(RECIP, category, reason, figures, checks)


def _eortc_figures(comparison: Comparison) -> tuple[Figure, Figure]:
    """Sums over the baseline's hottest lesions, the same ones on both scans."""
    ranked = sorted(comparison.baseline.present, key=lambda lesion: -lesion.uptake.suv_max)
    targets = ranked[:_EORTC_TARGETS]
    later = [comparison.later(lesion) for lesion in targets]
    first, second = (scan.details.surface_area_factor for scan in comparison.scans)
    label, unit = "Sum of SUVmax, by surface area", "cm²/mL"
    if not (first and second):
        first, second, label, unit = 1, 1, "Sum of SUVmax, by weight (height unknown)", "g/mL"
    suv = Figure(
        label,
        unit,
        first * sum(lesion.uptake.suv_max for lesion in targets),
        second * sum(max((x.uptake.suv_max for x in parts), default=0) for parts in later),
    )
    extent = Figure(
        "Sum of longest diameters",
        "mm",
        sum(lesion.longest_diameter_mm for lesion in targets),
        sum(max((x.longest_diameter_mm for x in parts), default=0) for parts in later),
    )
    return suv, extent
