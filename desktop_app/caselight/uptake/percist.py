"""PERCIST 1.0 (Wahl, J Nucl Med 2009;50:122S; O, Radiology 2016;280:576)."""

from collections.abc import Iterable
from dataclasses import replace
from math import nan

from caselight.uptake.comparison import (
    Category,
    Check,
    Comparison,
    Figure,
    Response,
    names,
    withheld,
)
from caselight.uptake.scan import Lesion, Scan

NAME = "PERCIST 1.0"
RELATIVE_LIMIT = 0.30
ABSOLUTE_LIMIT_SUL = 0.8
GLYCOLYSIS_LIMIT = 0.75


def percist(comparison: Comparison) -> Response:
    scans = comparison.scans
    if all(scan.tracer not in ("FDG", "") for scan in scans):
        return Response(NAME, None, "PERCIST is for FDG.", applies=False)
    target = Figure("SULpeak of the hottest lesion", "g/mL", *map(_scan_peak, scans))
    glycolysis = Figure(
        "Total lesion glycolysis, by lean mass",
        "g",
        *(scan.burden.total_lesion_glycolysis * _lean(scan) for scan in scans),
    )
    liver = Figure("Liver SULmean", "g/mL", *(_liver_sul(scan)[0] for scan in scans))
    noise = Figure("Liver SD", "g/mL", *(_liver_sul(scan)[1] for scan in scans))
    checks = (
        *comparison.checks(),
        *_protocol_checks(comparison),
        *_liver_checks(comparison, target, liver, noise),
    )
    if not comparison.baseline.present:
        glycolysis = replace(glycolysis, baseline=nan, follow_up=nan)  # Unknown, not zero.
    figures = target, glycolysis, liver, noise
    if reason := withheld(checks):
        return Response(NAME, None, reason, figures, checks)
    category, reason = _classify(comparison, target, glycolysis)
    if comparison.follow_up.present and target.follow_up < liver.follow_up:
        reason += (
            " What remains is below the liver: mark it resolved if it is like its surroundings."
        )
    return Response(NAME, category, reason, figures, checks)


def _classify(comparison: Comparison, target: Figure, glycolysis: Figure) -> tuple[Category, str]:
    if new := comparison.new_lesions:
        return Category.PMD, f"New: {names(new)}."
    if not comparison.follow_up.present:
        return Category.CMR, "Every lesion has resolved."
    change = f"SULpeak changed by {target.percent_text} ({target.change:+z.2f})".replace("-", "−")
    if _moved(target, +1):
        return Category.PMD, f"{change}: a rise of at least 30 % and 0.8."
    if glycolysis.relative_change >= GLYCOLYSIS_LIMIT:
        return Category.PMD, f"Glycolysis changed by {glycolysis.percent_text}: at least +75 %."
    if not _moved(target, -1):
        return Category.SMD, f"{change}: short of 30 % and 0.8."
    rising = [
        lesion
        for lesion in comparison.baseline.present
        if _moved(Figure("", "", lesion.uptake.sul_peak, _peak(comparison.later(lesion))), +1)
    ]
    if rising:
        return Category.SMD, f"{change}, but {names(rising)} rose by at least 30 % and 0.8."
    return Category.PMR, f"{change}: a fall of at least 30 % and 0.8."


def _moved(peak: Figure, sign: int) -> bool:
    return (
        sign * peak.relative_change >= RELATIVE_LIMIT and sign * peak.change >= ABSOLUTE_LIMIT_SUL
    )


def _protocol_checks(comparison: Comparison) -> list[Check]:
    details = [scan.details for scan in comparison.scans]
    agree = comparison.uptake_times_agree(required=True)
    minutes = [each.uptake_minutes for each in details if each.uptake_minutes is not None]
    doses = [each.dose_mbq for each in details if each.dose_mbq]
    timed, dosed = len(minutes) == 2, len(doses) == 2
    no_lean_mass = [each.no_lean_mass_reason for each in details if not each.lean_mass_factor]
    return [
        Check("Lean body mass known", not no_lean_mass, " ".join(no_lean_mass) or "On both scans."),
        agree,
        Check(
            "Uptake times of 50 min or more", min(minutes) >= 50 if timed else None, agree.detail
        ),
        Check(
            "Uptake times of 70 min or less",
            max(minutes) <= 70 if timed else None,
            agree.detail,
            required=False,
        ),
        Check(
            "Injected activity within 20 %",
            abs(doses[1] - doses[0]) <= 0.2 * doses[0] if dosed else None,
            f"{doses[0]:.0f} and {doses[1]:.0f} MBq." if dosed else "An activity is not stated.",
            required=False,
        ),
    ]


def _liver_checks(
    comparison: Comparison, target: Figure, liver: Figure, noise: Figure
) -> list[Check]:
    if not all(scan.liver for scan in comparison.scans):
        return [Check("Liver sphere placed", False, "Place a liver sphere on each scan.")]
    placed = Check("Liver sphere placed", True, "On both scans.")
    if not (comparison.baseline.present and all(_lean(scan) > 0 for scan in comparison.scans)):
        return [placed]
    allowed = min(0.3, round(0.2 * max(liver.baseline, liver.follow_up), 9))
    floor = 1.5 * liver.baseline + 2 * noise.baseline
    return [
        placed,
        Check(
            "Liver within 20 % and 0.3 SUL",
            abs(liver.change) <= allowed,
            f"The liver's SULmean is {liver.baseline:.2f} and {liver.follow_up:.2f}; "
            f"they may differ by {allowed:.2f}.",
        ),
        Check(
            "Measurable at baseline",
            target.baseline >= floor,
            f"The baseline SULpeak is {target.baseline:.2f}; "
            f"1.5 × liver mean + 2 SD is {floor:.2f}.",
        ),
    ]


def _lean(scan: Scan) -> float:
    return scan.details.lean_mass_factor or nan


def _liver_sul(scan: Scan) -> tuple[float, float]:
    if scan.liver is None:
        return nan, nan
    return scan.liver.suv_mean * _lean(scan), scan.liver.suv_sd * _lean(scan)


def _peak(lesions: Iterable[Lesion]) -> float:
    return max((lesion.uptake.sul_peak for lesion in lesions), default=nan)


def _scan_peak(scan: Scan) -> float:
    return _peak(scan.present)
