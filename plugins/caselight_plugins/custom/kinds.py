"""The two kinds of regression that a user can fit or type."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from caselight.models.contract import Input
from caselight.models.fields import FIELDS
from caselight.models.inputs import field_of
from caselight.models.linear import Equation, parse_term
from caselight.models.regression import CoxModel, LogisticModel, regression_parameters
from caselight.models.saved import FittedModel, SavedModel
from caselight.models.training import Definition, Fit, Options, Trainable
from caselight.runtime.errors import InputError
from caselight.runtime.progress import SILENT, Progress
from caselight.stats.fits import INTERCEPT
from caselight_plugins.custom.terms import checked, cohort_terms, lowered, typed_inputs, with_levels

if TYPE_CHECKING:
    from caselight.models.cohort import Cohort

QUESTION = "Your own models"


class _Kind(Trainable):
    def fit(
        self, cohort: "Cohort", options: Options | None = None, progress: Progress = SILENT
    ) -> Fit:
        from caselight.models.regression_fit import fit_regression

        options = options or Options()
        if not options.covariates:
            raise InputError(f"Name the terms of the {self.id} model, as in --covariates age,psa.")
        named, inputs = cohort_terms(cohort, options.covariates)
        if cohort.endpoint in map(cohort.column, inputs):
            raise InputError(f"{cohort.endpoint} is the outcome, so it cannot be a covariate.")
        sample = cohort.sample(inputs, progress.part(0, 0.5))
        terms, inputs = with_levels(named, inputs, sample)
        fitted = fit_regression(sample, terms, options, progress.part(0.5, 1))
        card = sample.card(
            options.title or f"{cohort.endpoint} ({self.id})",
            QUESTION,
            f"{fitted.method} on {', '.join(terms)}, fitted in Caselight.",
            cohort.endpoint,
            fitted.performance,
            fitted.limits,
        )
        diagnoses = cohort.diagnoses(options.diagnosis) or _implied_diagnoses(inputs)
        roster = sample.roster(fitted.held_out)
        saved = SavedModel(
            self.id, card, sample.narrowed(inputs), fitted.parameters, diagnoses, roster
        )
        return fitted.as_fit(self.restore(saved), sample)

    def _defined(self, definition: Definition, **parameters: Any) -> FittedModel:
        options = definition.options
        named = {
            lowered(parse_term(text)): value for text, value in definition.coefficients.items()
        }
        inputs = typed_inputs(term for term in named if term.input != INTERCEPT)
        if not inputs:
            raise InputError("Give at least one term with its coefficient.")
        if not options.title:
            raise InputError("Give the model a title.")
        by_name = {entry.name: entry for entry in inputs}
        coefficients = {
            str(checked(term, by_name[term.input]) if term.input in by_name else term): value
            for term, value in named.items()
        }
        if len(coefficients) < len(definition.coefficients):
            raise InputError("Two of the terms mean the same.")
        stated = options.diagnosis and (str(FIELDS["diagnosis"].read(options.diagnosis)),)
        return self.restore(
            SavedModel(
                self.id,
                definition.card(options.title, QUESTION),
                inputs,
                regression_parameters(
                    Equation(coefficients), threshold=options.threshold, **parameters
                ),
                stated or _implied_diagnoses(inputs),
            )
        )


class Logistic(_Kind):
    id = "logistic"
    terms_to_type = (INTERCEPT,)

    def restore(self, saved: SavedModel) -> FittedModel:
        return LogisticModel(saved)

    def define(self, definition: Definition) -> FittedModel:
        if not _has_intercept(definition.coefficients):
            raise InputError("A logistic model needs its intercept: a risk cannot be had without.")
        return self._defined(definition)


class Cox(_Kind):
    id = "cox"
    is_timed = True
    terms_to_type = ()

    def restore(self, saved: SavedModel) -> FittedModel:
        return CoxModel(saved)

    def define(self, definition: Definition) -> FittedModel:
        survival, horizon = definition.baseline_survival, definition.options.horizon_years
        if _has_intercept(definition.coefficients):
            raise InputError("A Cox model has no intercept. Give its baseline survival instead.")
        if (survival is None) != (horizon is None):
            raise InputError("Give the baseline survival and its horizon together, or neither.")
        if survival is not None and not 0 < survival < 1:
            raise InputError(f"A baseline survival lies between 0 and 1, unlike {survival:g}.")
        hazard = None if survival is None else -math.log(survival)
        return self._defined(definition, horizon_years=horizon, cumulative_hazard=hazard)


def _has_intercept(coefficients: Mapping[str, float]) -> bool:
    return any(term.strip().lower() == INTERCEPT for term in coefficients)


def _implied_diagnoses(inputs: Sequence[Input]) -> tuple[str, ...]:
    return next(filter(None, (field_of(entry).diagnoses for entry in inputs)), ())
