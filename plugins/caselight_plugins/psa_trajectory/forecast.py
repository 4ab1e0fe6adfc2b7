"""From one man's posterior to what a clinician reads."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from caselight.models.contract import NeedsInputError, OutOfScopeError, Part, Prediction
from caselight.models.fields import HORMONE_THERAPY, PROSTATECTOMY, RADIOTHERAPY
from caselight.models.kinetics import kinetics_of
from caselight.models.markers import MarkerSeries
from caselight.models.wording import percent
from caselight_plugins.psa_trajectory.one_man import Posterior, posterior_of
from caselight_plugins.psa_trajectory.path import Population

FORECAST_YEARS = (1, 2)
_SHOWN = {
    "nadir_psa": "Nadir, ng/mL",
    "nadir_years": "Nadir, years",
    "slope_before": "Log slope before",
    "slope_after": "Log slope after",
}
# Tests "18 months apart" are seldom 548 days apart.
_LEEWAY_YEARS = 0.02
_FALL_YEARS, _FALLEN_TO = 0.4, 0.85


def why_not_treated_so(kinds: frozenset[str]) -> str | None:
    if others := kinds & {PROSTATECTOMY, HORMONE_THERAPY}:
        return f"It does not apply after {' or '.join(sorted(others))}."
    if RADIOTHERAPY not in kinds:
        return "It is for men who have had radiotherapy, and none is recorded."
    if others := kinds - {RADIOTHERAPY}:
        return f"It is for radiotherapy alone, and does not apply after {min(others)}."
    return None


@lru_cache(maxsize=8)
def posterior_for(
    series: MarkerSeries, population: Population, least_values: int, least_months: int
) -> Posterior:
    if not series.therapies:
        raise NeedsInputError("treatment")
    if reason := why_not_treated_so(frozenset(therapy.kind for therapy in series.therapies)):
        raise OutOfScopeError(reason)
    since = series.between(0)
    span = float(np.ptp(since.years)) if since else 0.0
    if len(since) < least_values or span + _LEEWAY_YEARS < least_months / 12:
        raise OutOfScopeError(
            f"It needs at least {least_values} PSA values over {least_months} months since "
            f"radiotherapy began, and has {len(since)} over {12 * span:.0f} months."
        )
    if not (series.treatment or _opens_with_the_fall(since)):
        raise NeedsInputError("treatment_date")
    return posterior_of(since, population)


def _opens_with_the_fall(series: MarkerSeries) -> bool:
    """Then the path is the same whenever radiotherapy began. Otherwise values may precede it."""
    later = series.between(_FALL_YEARS).readings[0]
    return later.value <= _FALLEN_TO * series.readings[0].value


def prediction_of(posterior: Posterior) -> Prediction:
    series, (nadir, fall, rise, years) = posterior.series, np.exp(posterior.effects.T)
    values: dict[str, float] = {}
    for name, draws in {
        "nadir_psa": nadir,
        "nadir_years": years,
        "slope_before": -fall,
        "slope_after": rise,
        "doubling_months": 12 * np.log(2) / rise,
    }.items():
        names = name, f"{name}_lower", f"{name}_upper"
        values |= zip(names, np.percentile(draws, [50, 2.5, 97.5]).tolist(), strict=True)
    soon, later = posterior.phoenix_risks(FORECAST_YEARS)
    kinetics, now = kinetics_of(replace(series, treatment=RADIOTHERAPY)), series.readings[-1]
    values |= {
        "phoenix_risk_1y": soon,
        "phoenix_risk_2y": later,
        "phoenix_met": float(kinetics.failure is not None),
        "nadir_passed": float(np.mean(years < now.years)),
        "possible_bounce": float(kinetics.bounce is not None),
    }

    def told(name: str) -> str:
        middle, low, high = (_figure(values[name + end]) for end in ("", "_lower", "_upper"))
        return f"{middle} ({low} to {high})"

    said = [f"Chance of nadir + 2 within 2 years of the last PSA; {percent(soon)} within 1."]
    if posterior.has_passed:
        said = [f"{now.text} {now.when} is already past nadir + 2."]
    elif failure := kinetics.failure:
        said.append(f"{failure.text} {failure.when} was past it.")
    if values["nadir_passed"] < 0.8:
        said.append("The nadir may be still to come, so it and the rise lean on the prior.")
    if kinetics.bounce:
        said.append(kinetics.bounce.sentence)
    parts = [Part(label, told(name)) for name, label in _SHOWN.items()]
    if not series.treatment:
        said.append(f"With no treatment date, nadir_years counts from {series.origin}.")
        days = (series.date_at(values[f"nadir_years{end}"]) for end in ("", "_lower", "_upper"))
        parts[1] = Part("Nadir, date", "{:%b %Y} ({:%b %Y} to {:%b %Y})".format(*days))
    headline = "passed" if posterior.has_passed else percent(later)
    return Prediction(values, headline, " ".join(said), later, parts=tuple(parts))


def _figure(value: float) -> str:
    return f"{float(f'{value:.2g}'):g}".replace("-", "−")
