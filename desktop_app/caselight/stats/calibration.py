"""Whether predicted risks come true, for a binary outcome or at a horizon."""

import math
from dataclasses import dataclass

import numpy as np

from caselight.runtime.arrays import Array
from caselight.stats.accuracy import require_probabilities
from caselight.stats.curves import observed_risk
from caselight.stats.estimates import Estimate, Significance, normal_p
from caselight.stats.horizon import AtHorizon
from caselight.stats.logistic import fit_logistic
from caselight.stats.outcome import Outcome

_UNDEFINED = Estimate(math.nan)


@dataclass(frozen=True, slots=True, eq=False)
class Calibration:
    observed: float
    expected: float
    in_the_large: Estimate
    """The intercept with the slope held at 1."""
    intercept: Estimate
    """The intercept fitted together with the slope."""
    slope: Estimate
    spiegelhalter: Significance
    nagelkerke_r2: float
    risks: Array
    """Every prediction, sorted. ``smoothed`` is the observed risk at each."""
    smoothed: Array
    group_risks: Array
    group_observed: tuple[Estimate, ...]

    @property
    def observed_over_expected(self) -> float:
        return self.observed / self.expected if self.expected else math.nan

    @property
    def errors(self) -> tuple[float, float, float]:
        """The mean (ICI), 90th percentile and largest distance from the smoothed curve."""
        distance = np.abs(self.risks - self.smoothed)
        return float(distance.mean()), float(np.quantile(distance, 0.9)), float(distance.max())


def calibration(risk: Array, outcome: Outcome, horizon: float | None = None) -> Calibration:
    """Risks of exactly 0 or 1 have no log odds, and are left out of the intercepts and slope."""
    risk, seen = require_probabilities(risk), AtHorizon(outcome, horizon)
    usable = (risk > 0) & (risk < 1) & (seen.weights > 0)
    log_odds, y = np.log(risk[usable] / (1 - risk[usable])), seen.cases[usable]
    weights = None if seen.binary else seen.weights[usable]
    in_the_large = intercept = slope = _UNDEFINED
    r2 = math.nan
    if y.any() and not y.all():
        level = fit_logistic(np.empty((len(y), 0)), y, offset=log_odds, weights=weights)
        in_the_large = level.term("intercept")
        if np.ptp(log_odds) > 1e-9:
            line = fit_logistic(log_odds, y, ["slope"], weights=weights)
            intercept, slope = line.term("intercept"), line.term("slope")
        if seen.binary:
            gain = -np.logaddexp(0, np.where(y, -log_odds, log_odds)).sum()
            null = level.null_log_likelihood
            r2 = float(np.expm1(2 * (null - gain) / len(y)) / np.expm1(2 * null / len(y)))
    order = np.argsort(risk, kind="stable")
    groups = _risk_groups(risk, int(seen.cases.sum()))
    return Calibration(
        observed=float(seen.weights[seen.cases].sum() / len(risk)),
        expected=float(risk.mean()),
        in_the_large=in_the_large,
        intercept=intercept,
        slope=slope,
        spiegelhalter=_spiegelhalter(risk, seen),
        nagelkerke_r2=r2,
        risks=risk[order],
        smoothed=_smoothed(risk[order], seen.cases[order], seen.weights[order]),
        group_risks=np.array([risk[rows].mean() for rows in groups]),
        group_observed=tuple(observed_risk(outcome[rows], horizon) for rows in groups),
    )


def _spiegelhalter(risk: Array, seen: AtHorizon) -> Significance:
    variance = float(((1 - 2 * risk) ** 2 * risk * (1 - risk)).sum())
    if not seen.binary or not variance:
        return Significance(math.nan, math.nan)
    z = float((seen.cases - risk) @ (1 - 2 * risk)) / math.sqrt(variance)
    return Significance(z, normal_p(z))


def _smoothed(risk: Array, cases: Array, weights: Array) -> Array:
    """Cleveland's local lines over two thirds of the data, as in Harrell's ``val.prob``.

    statsmodels' takes no case weights, and misreads a score with many ties, such as a nomogram's.
    """
    span, skip = max(2, int(2 * len(risk) / 3 + 1e-7)), 0.01 * np.ptp(risk)
    levels = np.unique(risk)
    anchors = [0]
    while anchors[-1] < len(levels) - 1:
        reach = int(np.searchsorted(levels, levels[anchors[-1]] + skip, side="right")) - 1
        anchors.append(max(reach, anchors[-1] + 1))
    fitted = []
    for centre in levels[anchors]:
        distance = np.abs(risk - centre)
        radius = np.partition(distance, span - 1)[span - 1]
        near = np.minimum(distance, radius) / radius if radius else 1.0 * (distance > 0)
        mass = weights * np.where(near <= 0.001, 1, (near <= 0.999) * (1 - near**3) ** 3)
        mass = mass / mass.sum() if mass.any() else weights / weights.sum()
        offset = risk - mass @ risk
        spread = mass @ offset**2
        if math.sqrt(spread) > 0.001 * np.ptp(risk) > 0:
            mass = mass * (1 + (centre - mass @ risk) * offset / spread)
        fitted.append(mass @ cases)
    return np.asarray(np.interp(risk, levels[anchors], fitted))


def _risk_groups(risk: Array, events: int) -> list[Array]:
    """Quantile groups: about ten events each, between three and ten of them."""
    cuts = np.quantile(risk, np.linspace(0, 1, int(np.clip(events // 10, 3, 10)) + 1)[1:-1])
    group = np.searchsorted(cuts, risk)
    return [np.flatnonzero(group == each) for each in np.unique(group)]
