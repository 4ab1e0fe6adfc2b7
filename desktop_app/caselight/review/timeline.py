"""A case's PSA course as the window and the report show it."""

from collections.abc import Iterable, Sequence

from caselight.cases.case import Case
from caselight.models.contract import RiskModel
from caselight.models.discovery import catalogue
from caselight.models.kinetics import AUA_LEVEL, PHOENIX, PHOENIX_RISE, Kinetics, kinetics_of
from caselight.models.markers import PSA, PSA_UNIT, series_of
from caselight.models.scoring import Score, Status
from caselight.models.sources import Marker
from caselight.models.wording import percent
from caselight.rendering.plots import Plot
from caselight.rendering.timeline_plots import psa_over_time


def follows_psa(case: Case) -> bool:
    record = case.clinical
    return record.diagnosis == "prostate" or any(value.name == PSA for value in record.markers)


def psa_models() -> list[RiskModel]:
    """The user's own come first, so that a model of their cohort is the one drawn."""
    models = reversed(catalogue().models)
    return [model for model in models if any(e.source == Marker(PSA) for e in model.inputs)]


def psa_plot(case: Case, scores: Iterable[Score] = (), log: bool = True) -> Plot | None:
    """With the path of the first of these scores that has one. None where there is no PSA."""
    if not (series := series_of(case.clinical)):
        return None
    scans = {point.id: point.acquired.date() for point in case.timeline if point.acquired}
    paths = (score.explanation.path for score in scores if score.status is Status.SCORED)
    return psa_over_time(series, scans, next(filter(None, paths), None), log)


def kinetics_rows(case: Case, scores: Iterable[Score] = ()) -> Sequence[tuple[str, str]]:
    """A heading and its text for each thing that the values, and any forecast, can tell."""
    if not (series := series_of(case.clinical)):
        return ()
    kinetics, rows = kinetics_of(series), []
    if nadir := kinetics.nadir:
        so_far = " so far" if nadir == series.readings[-1] else ""
        rows.append((f"Nadir{so_far}", f"{nadir.text} {nadir.when}"))
    if trend := kinetics.trend:
        velocity = f"{float(f'{trend.velocity_per_year:.2g}'):+zg}".replace("-", "−")
        rows.append(("Velocity", f"{velocity} {PSA_UNIT} a year"))
        months = f"{trend.doubling_months:.1f} months" if trend.doubling_months else "not rising"
        rows.append(("Doubling time", f"{months} ({len(trend.readings)} values)"))
    else:
        rows.append(("Doubling time", "needs 3 values over 3 months"))
    if kinetics.nadir:
        rows.append((f"{kinetics.criterion} failure", _failure(kinetics, kinetics.nadir.value)))
    elif not kinetics.criterion:
        rows.append(("Failure", "needs a dated treatment"))
    forecast = next((score.values for score in scores if "phoenix_risk_1y" in score.values), None)
    if forecast and not kinetics.failure:
        soon, later = (percent(forecast[f"phoenix_risk_{years}y"]) for years in (1, 2))
        rows.append(("Its chance", f"{soon} in 1 year, {later} in 2"))
    if bounce := kinetics.bounce:
        rows.append(("Bounce", f"possible ({bounce.peak.text} {bounce.peak.when})"))
    return rows


def _failure(kinetics: Kinetics, nadir: float) -> str:
    if failure := kinetics.failure:
        return f"yes, {failure.text} {failure.when}"
    if waiting := kinetics.unconfirmed:
        return f"{waiting.text} awaits a second value"
    level = nadir + PHOENIX_RISE if kinetics.criterion == PHOENIX else AUA_LEVEL
    return f"no (under {level:g})"
