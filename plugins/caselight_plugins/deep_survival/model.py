"""The deep model as a risk model. Torch loads when it first scores."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING

import numpy as np
from safetensors.numpy import load

from caselight.models.contract import (
    Contribution,
    Explanation,
    NeedsInputError,
    OutOfScopeError,
    Part,
    Prediction,
    Values,
)
from caselight.models.inputs import PSA_HISTORY, clinical
from caselight.models.marker_tables import COHORT_COLUMNS
from caselight.models.markers import MarkerSeries
from caselight.models.saved import FittedModel, SavedModel
from caselight.models.training import Fit, Options, Trainable
from caselight.models.wording import percent
from caselight.runtime.progress import SILENT, Progress
from caselight_plugins.deep_survival.histories import (
    LEAST_VALUES,
    Histories,
    had_salvage_hormones,
    known_at,
)

if TYPE_CHECKING:
    from caselight.models.cohort import Cohort
    from caselight_plugins.deep_survival.training import Trained

KIND = "deep-survival"
LANDMARK = clinical("landmark_years", optional=True)
_USUAL_HORIZON_YEARS = 2.0


class DeepSurvival(FittedModel):
    is_rated = True
    is_loaded = False

    def __init__(self, saved: SavedModel, name: str = "") -> None:
        super().__init__(saved, name)
        stated = saved.parameters
        self.hazards = {float(years): float(hazard) for years, hazard in stated["hazards"]}
        self.scores = [entry for entry in self.inputs if entry.name in stated["scores"]]
        scales = [stated["scores"][entry.name] for entry in self.scores]
        self._medians, self._spans = np.array(scales, dtype=float).reshape(-1, 2).T
        self._median_path = np.array(stated["median_path"], dtype=float).reshape(2, -1)
        self._first, self._last = map(float, stated["covered_years"])
        self._treatments = tuple(map(str, stated["treatments"]))
        self._encoder, self._weights = str(stated["encoder"]), load(saved.weights)

    @cached_property
    def trained(self) -> "Trained":
        import torch

        from caselight_plugins.deep_survival.network import Network
        from caselight_plugins.deep_survival.training import Trained

        network = Network(self._encoder, len(self.scores))
        network.load_state_dict({name: torch.tensor(part) for name, part in self._weights.items()})
        return Trained(network.requires_grad_(False), self.hazards)

    def predict(self, values: Values) -> Prediction:
        history = self._history(values)
        risks = dict(zip(self.hazards, self.trained.risks(history)[0].tolist(), strict=True))
        landmark, horizon = float(history.landmarks[0]), self._headline_years
        return Prediction(
            {"risk": risks[horizon], **{f"risk_{years:g}y": r for years, r in risks.items()}}
            | {"landmark_years": landmark},
            percent(risks[horizon]),
            f"Within {horizon:g} years, if event-free {landmark:.1f} years after treatment.",
            risks[horizon],
            parts=tuple(
                Part(f"Within {y:g} y", percent(r), r) for y, r in risks.items() if y != horizon
            ),
        )

    def explain(self, values: Values) -> Explanation:
        history = self._history(values)
        from caselight_plugins.deep_survival.explaining import attributions

        names = {
            entry.name: f"{entry.label} {values[entry.name]:g}" if entry.name in values else ""
            for entry in self.scores
        }
        found = attributions(self.trained.network, self.hazards, history, self._median_path, names)
        self.is_loaded = True
        shown = next(each for each in found if each.horizon_years == self._headline_years)
        amounts = {PSA_HISTORY.name: float(shown.amounts.sum()), **shown.scores}
        return Explanation(
            tuple(Contribution(name, 100 * amount) for name, amount in amounts.items()),
            f"Percentage points, against {shown.baseline} and median scores",
            attributions=found,
        )

    @property
    def _headline_years(self) -> float:
        return min(self.hazards, key=lambda years: abs(years - _USUAL_HORIZON_YEARS))

    def _history(self, values: Values) -> Histories:
        series: MarkerSeries = values[PSA_HISTORY.name]
        if not series.treatment:
            raise NeedsInputError("treatment_date" if series.origin else "treatment")
        if self._treatments and series.treatment not in self._treatments:
            raise OutOfScopeError(f"It was fitted on men who had {' or '.join(self._treatments)}.")
        landmark = values.get(LANDMARK.name, series.readings[-1].years)
        if len(known := known_at(series, landmark)) < LEAST_VALUES:
            raise OutOfScopeError(
                f"It needs {LEAST_VALUES} PSA values since treatment, and has {len(known)}."
            )
        if not self._first <= landmark <= self._last:
            raise OutOfScopeError(
                f"It forecasts from {self._first:g} to {self._last:g} years after treatment, "
                f"not from {landmark:.1f}."
            )
        if had_salvage_hormones(series, landmark):
            raise OutOfScopeError("It does not apply after salvage hormone therapy.")
        scores = np.array([[values.get(entry.name, math.nan) for entry in self.scores]])
        return Histories.of([known], [landmark], (scores - self._medians) / self._spans)


class Bundled(DeepSurvival, Trainable):
    """Scores the demo with weights from simulation, and is what a cohort is fitted through."""

    is_timed = True
    outcome_columns = ("metastasis", "metastases", "mets")
    other_inputs = COHORT_COLUMNS
    choices: Mapping[str, Sequence[str]] = MappingProxyType(
        {"encoder": ("lstm", "transformer"), "landmark": (), "scores": (), "subgroup": ()}
    )

    def fit(
        self, cohort: "Cohort", options: Options | None = None, progress: Progress = SILENT
    ) -> Fit:
        from caselight_plugins.deep_survival.fitting import fit_network

        options = options or Options()
        return fit_network(cohort, options, self.chosen(options), progress)

    def restore(self, saved: SavedModel) -> FittedModel:
        return DeepSurvival(saved)
