"""The trajectory as a risk model: under weak priors, or with both stages fitted on a cohort."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import TYPE_CHECKING

import numpy as np

from caselight.models import wording
from caselight.models.contract import (
    Card,
    Explanation,
    NeedsInputError,
    Prediction,
    Provenance,
    RiskModel,
    Situation,
    Values,
)
from caselight.models.inputs import PSA_HISTORY
from caselight.models.linear import design
from caselight.models.marker_tables import COHORT_COLUMNS
from caselight.models.saved import FittedModel, SavedModel
from caselight.models.training import Fit, Options, Trainable
from caselight.runtime.progress import SILENT, Progress
from caselight_plugins.psa_trajectory import forecast
from caselight_plugins.psa_trajectory.failure import StageTwo
from caselight_plugins.psa_trajectory.one_man import Posterior
from caselight_plugins.psa_trajectory.path import WEAK_PRIOR, Population

if TYPE_CHECKING:
    from caselight.models.cohort import Cohort

KIND = "psa-trajectory"
MAX_R_HAT, MIN_ESS = 1.05, 100
FAILURE_YEARS = (1.0, 2.0, 5.0)
LEAST_VALUES_WITH_COHORT = 3


class _Trajectory(RiskModel):
    population: Population
    least_values, least_months = 6, 18

    def why_not(self, situation: Situation) -> str | None:
        return forecast.why_not_treated_so(situation.treatments)

    def predict(self, values: Values) -> Prediction:
        return forecast.prediction_of(self._posterior(values))

    def explain(self, values: Values) -> Explanation:
        posterior = self._posterior(values)
        until = posterior.series.readings[-1].years + max(forecast.FORECAST_YEARS)
        return Explanation(path=posterior.band(until))

    def _posterior(self, values: Values) -> Posterior:
        needs = self.least_values, self.least_months
        return forecast.posterior_for(values[PSA_HISTORY.name], self.population, *needs)


class PsaTrajectory(_Trajectory, Trainable):
    id = KIND
    diagnoses = ("prostate",)
    inputs = (PSA_HISTORY,)
    population = WEAK_PRIOR
    card = Card(
        "PSA failure after radiotherapy",
        wording.FOLLOW_UP,
        Provenance.DERIVED,
        source="Log PSA falls along a line to a changepoint, then rises along another. No cohort "
        "is used. The log-normal priors are Caselight's own and wide; their medians and 95 % "
        "ranges are: nadir 0.7 ng/mL (0.04 to 13) at 2 years (0.4 to 10), fall 1.5 a year (0.2 to "
        "11), rise 0.25 a year (0.02 to 2.9), noise at 1 ng/mL 0.2 (0.08 to 0.5).",
        cohort="None: at least six of the man's own values, over 18 months.",
        endpoint="A six-monthly PSA test reading 2 ng/mL or more above the lowest before it.",
        performance="Checked on simulated men only. Intervals are 95 % credible intervals.",
        licence="Apache-2.0.",
        limits="Not for use after prostatectomy or hormone therapy. A benign bounce is flagged but "
        "not modelled, and can raise the forecast. The risk of clinical failure needs the model "
        "to be fitted on a cohort.",
    )
    is_timed = True
    outcome_columns = ("failure", "clinical_failure")
    other_inputs = COHORT_COLUMNS
    choices: Mapping[str, Sequence[str]] = MappingProxyType({"landmark": ()})

    def fit(
        self, cohort: "Cohort", options: Options | None = None, progress: Progress = SILENT
    ) -> Fit:
        from caselight_plugins.psa_trajectory.fitting import fit_two_stages

        options = options or Options()
        return fit_two_stages(cohort, options, self.chosen(options), progress)

    def restore(self, saved: SavedModel) -> FittedModel:
        return TwoStage(saved)


class TwoStage(FittedModel, _Trajectory):
    least_values, least_months = LEAST_VALUES_WITH_COHORT, 6

    def __init__(self, saved: SavedModel) -> None:
        super().__init__(saved)
        stated = saved.parameters
        if not (stated["r_hat"] <= MAX_R_HAT and stated["ess"] >= MIN_ESS):
            raise ValueError("its sampler had not converged")
        first, second = stated["stage_one"], stated["stage_two"]
        mean, covariance = (np.array(first[key], dtype=float) for key in ("mean", "covariance"))
        noise = float(first["log_noise"]), float(first["noise_slope"])
        self.population = Population(mean.reshape(4), covariance.reshape(4, 4), *noise)
        arrays = {
            key: np.array(part, dtype=float) for key, part in second.items() if key != "names"
        }
        self.stage_two = StageTwo(tuple(second["names"]), **arrays)
        self.terms = tuple(map(str, stated["terms"]))

    def predict(self, values: Values) -> Prediction:
        if (series := values[PSA_HISTORY.name]).therapies and not series.treatment:
            raise NeedsInputError("treatment_date")  # The baseline hazard runs from that day.
        posterior, cox = self._posterior(values), self.stage_two
        path, now = forecast.prediction_of(posterior), posterior.series.readings[-1].years
        covariates = design(self.terms, [values]) if self.terms else np.zeros((1, 0))
        risks = {
            years: float(cox.risk(posterior.effects, covariates, now, years))
            for years in FAILURE_YEARS
            if now + years <= cox.years[-1]
        }
        told = ", ".join(f"{wording.percent(r)} within {y:g}" for y, r in risks.items())
        said = f"Clinical failure, without hormone therapy: {told} years." if risks else ""
        if len(risks) < len(FAILURE_YEARS):
            said += f" The cohort's follow-up ends at {cox.years[-1]:.3g} years."
        return replace(
            path,
            values={**path.values, **{f"failure_risk_{y:g}y": r for y, r in risks.items()}},
            detail=f"{path.detail} {said.strip()}",
        )
