"""A recurrence model that was fitted on a user's cohort."""

import math
from dataclasses import dataclass

import numpy as np

from caselight.models import wording
from caselight.models.contract import Contribution, Explanation, Placement, Prediction, Values
from caselight.models.linear import logistic
from caselight.models.saved import FittedModel, SavedModel
from caselight.runtime.arrays import Array
from caselight.stats.naive_bayes import KernelBayes

KIND = "serial-pet"
LEAST_EVENTS_FOR_A_RISK = 10


@dataclass(frozen=True, slots=True)
class Feature:
    """An input's value, less an earlier one's if that is named."""

    label: str
    later: str
    earlier: str = ""

    def value(self, values: Values) -> float:
        return float(values[self.later] - (values[self.earlier] if self.earlier else 0))


class Classifier(FittedModel):
    """Logistic where it has coefficients, and else kernel naive Bayes over its training values."""

    instant = True

    def __init__(self, saved: SavedModel) -> None:
        super().__init__(saved)
        stated = saved.parameters
        self.features = [Feature(**feature) for feature in stated["features"]]
        self._y = np.array(stated["recurred"], dtype=int)
        self._x = np.array(stated["values"], dtype=float).reshape(len(self._y), len(self.features))
        self._coefficients = np.array(stated["coefficients"], dtype=float)
        self.threshold: float | None = stated["threshold"]

    def predict(self, values: Values) -> Prediction:
        average, evidence = self._evidence(values)
        log_odds, events = average + float(evidence.sum()), int(self._y.sum())
        if min(events, len(self._y) - events) < LEAST_EVENTS_FOR_A_RISK:
            resembles = log_odds > math.log(events / (len(self._y) - events)) + 1e-9
            return Prediction(
                {"resembles_recurrence": float(resembles)},
                "Like recurrence" if resembles else "Unlike recurrence",
                f"{events} events in {len(self._y)} patients do not support a percentage.",
            )
        risk = logistic(log_odds)
        detail = wording.against(risk, self.threshold) if self.threshold else "Risk of recurrence."
        return Prediction({"risk": risk}, wording.percent(risk), detail, risk, self.threshold)

    def explain(self, values: Values) -> Explanation:
        if not self.features:
            return Explanation()
        amounts: dict[str, float] = {}
        for feature, amount in zip(self.features, self._evidence(values)[1].tolist(), strict=True):
            amounts[feature.later] = amounts.get(feature.later, 0) + amount
        first, column = self.features[0], self._x[:, 0]
        groups = {
            name: tuple(column[self._y == recurred].tolist())
            for recurred, name in enumerate(("No recurrence", "Recurrence"))
        }
        return Explanation(
            tuple(Contribution(*part) for part in amounts.items()),
            "Log odds, against the cohort's average; a change counts for its later scan",
            Placement(first.label, first.value(values), groups),
        )

    def _evidence(self, values: Values) -> tuple[float, Array]:
        """The log odds of an average patient, and what each feature adds."""
        row = np.array([feature.value(values) for feature in self.features])
        if not len(self._coefficients):
            bayes = KernelBayes(self._x, self._y)
            return bayes.prior_log_odds, bayes.evidence(row[None])[0]
        slopes, means = self._coefficients[1:], self._x.mean(axis=0)
        return float(self._coefficients[0] + slopes @ means), slopes * (row - means)
