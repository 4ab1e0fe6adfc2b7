"""Logistic and Cox models from a file: the user's own, and the regressions inside others."""

import math
from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from typing import Any

from caselight.models import wording
from caselight.models.contract import Explanation, Prediction, Values
from caselight.models.linear import Equation, logistic
from caselight.models.saved import FittedModel, SavedModel
from caselight.models.wording import percent


def equation_in(saved: SavedModel, key: str = "equation") -> Equation:
    """Checked now, so that a damaged file is refused when it is opened."""
    stated = saved.parameters[key]
    equation = Equation(
        {term: float(weight) for term, weight in stated["coefficients"].items()},
        {term: float(mean) for term, mean in stated["means"].items()},
        [[float(cell) for cell in row] for row in stated["covariance"]],
    )
    if unknown := set(equation.input_names) - {entry.name for entry in saved.inputs}:
        raise ValueError(f"{min(unknown)} is not among its inputs")
    return equation


def regression_parameters(equation: Equation, **others: Any) -> Mapping[str, Any]:
    return {"equation": asdict(equation), **others}


class _Regression(FittedModel):
    instant = True

    def __init__(self, saved: SavedModel) -> None:
        super().__init__(saved)
        self.equation = equation_in(saved)
        self.threshold: float | None = saved.parameters.get("threshold")

    def _as_risk(
        self, risk_at: Callable[[float], float], centre: float, margin: float | None, when: str
    ) -> Prediction:
        risk = risk_at(centre)
        numbers, said = {"risk": risk}, [when]
        if margin is not None:
            low, high = risk_at(centre - margin), risk_at(centre + margin)
            numbers |= {"risk_lower": low, "risk_upper": high}
            said.append(f"95 % interval {percent(low)} to {percent(high)}.")
        if self.threshold:
            said.append(wording.against(risk, self.threshold))
        return Prediction(numbers, percent(risk), " ".join(said).strip(), risk, self.threshold)

    def _explained(self, values: Values, scale: str) -> Explanation:
        against = "the cohort's average" if self.equation.means else "a value of zero"
        return Explanation(self.equation.contributions(values), f"{scale}, against {against}")


class LogisticModel(_Regression):
    def predict(self, values: Values) -> Prediction:
        equation = self.equation
        return self._as_risk(logistic, equation.predictor(values), equation.margin(values), "")

    def explain(self, values: Values) -> Explanation:
        return self._explained(values, "Log odds")


class CoxModel(_Regression):
    """With no baseline it gives a hazard ratio alone. Its interval ignores the baseline's error."""

    def __init__(self, saved: SavedModel) -> None:
        super().__init__(saved)
        self.horizon_years: float | None = saved.parameters["horizon_years"]
        self._hazard: float | None = saved.parameters["cumulative_hazard"]

    def predict(self, values: Values) -> Prediction:
        centre, margin = self.equation.relative(values), self.equation.margin(values, centred=True)
        ratio = {"hazard_ratio": math.exp(min(centre, 700))}
        if (hazard := self._hazard) is None:
            detail = "Hazard ratio, against a patient whose every term is zero."
            return Prediction(ratio, f"× {ratio['hazard_ratio']:.3g}", detail)

        def risk_at(log_ratio: float) -> float:
            return -math.expm1(-hazard * math.exp(min(log_ratio, 700)))

        risk = self._as_risk(risk_at, centre, margin, f"Within {self.horizon_years:g} years.")
        return replace(risk, values={**risk.values, **ratio})

    def explain(self, values: Values) -> Explanation:
        return self._explained(values, "Log hazard")
