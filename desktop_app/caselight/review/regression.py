"""From a table to a regression with its checks, for the command and the workspace alike."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import reduce

import numpy as np

from caselight.rendering.cohort_plots import forest_plot, linearity_plot
from caselight.review import columns
from caselight.review.columns import OutcomeColumns, Sample
from caselight.review.exhibits import Exhibits, with_interval
from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError
from caselight.stats import design
from caselight.stats.cox import Proportionality, fit_cox, schoenfeld_test
from caselight.stats.design import Term
from caselight.stats.effects import RATIO_NAMES, Method, fit_terms, linearity
from caselight.stats.estimates import Estimate
from caselight.stats.fits import HazardFit, LogisticFit
from caselight.stats.partial_likelihood import Ties
from caselight.tables.table import Table

MAX_PARAMETERS = 200
_FEW_EVENTS_PER_PARAMETER = 10
_HIGH_INFLATION = 10
_CALL = re.compile(r"(log|log2|spline|category)\((.+)\)", re.IGNORECASE)
_STRATA = "strata "


@dataclass(frozen=True, slots=True)
class RegressionRequest:
    """A covariate is a column, or log(a), log2(a), spline(a), category(a) or a:b of columns."""

    method: Method
    outcome: OutcomeColumns
    covariates: tuple[str, ...]
    references: Mapping[str, str] = field(default_factory=dict)
    """By column, the level that the others are compared with. It makes the column a category."""
    per_sd: bool = False
    strata: str | None = None
    ties: Ties = "efron"

    def __post_init__(self) -> None:
        if not self.covariates:
            raise InputError("Name at least one covariate.")
        if self.method != "logistic" and not self.outcome.time:
            raise InputError(f"A {self.method} regression needs a column of follow-up times.")
        if self.method == "logistic" and self.outcome.time:
            raise InputError("Logistic regression takes no follow-up time. Use cox or fine-gray.")
        if self.method != "cox" and (self.strata or self.outcome.start):
            raise InputError("Only Cox regression takes strata and start times.")


@dataclass(frozen=True, slots=True, eq=False)
class RegressionResult:
    request: RegressionRequest
    sample: Sample
    terms: tuple[Term, ...]
    fit: LogisticFit | HazardFit
    inflation: Mapping[str, float]
    proportionality: Proportionality | None

    @property
    def notes(self) -> list[str]:
        notes = list(self.sample.notes)
        if isinstance(self.fit, LogisticFit) and self.fit.firth:
            notes.append("The outcomes are separated, so these are Firth's penalised estimates.")
        if self.request.method == "cox" and self.sample.outcome.has_competing:
            notes.append("Competing events were censored, so the hazards are cause-specific.")
        # A spline's or a product's columns overlap by construction.
        single = [t.name for t in self.terms if len(t.columns) == 1]
        inflated = [name for name in single if self.inflation[name] > _HIGH_INFLATION]
        if inflated and not any(":" in term.name for term in self.terms):
            notes.append(f"Nearly collinear, so unstable (VIF over 10): {', '.join(inflated)}.")
        if (support := self.fit.events_per_parameter) < _FEW_EVENTS_PER_PARAMETER:
            notes.append(f"With {support:.1f} events per parameter the model may be overfitted.")
        return notes

    def records(self) -> list[dict[str, object]]:
        """A row per coefficient, in the order asked for, without the intercept."""
        shifts = self.proportionality.terms if self.proportionality else {}
        return [
            {
                "name": name,
                **_coefficient(self.fit.term(name)),
                "reference": term.reference or None,
                "term_p": self.fit.wald(term.columns).p,
                "vif": self.inflation[term.name],
                "schoenfeld_p": shifts[name].p if shifts else None,
            }
            for term in self.terms
            for name in term.columns
        ]

    def document(self) -> dict[str, object]:
        logistic = self.fit if isinstance(self.fit, LogisticFit) else None
        return {
            "method": self.request.method,
            "n": self.fit.n,
            "events": self.fit.events,
            "dropped": self.sample.dropped,
            "missing": self.sample.missing,
            "terms": self.records(),
            "intercept": logistic and _coefficient(logistic.term("intercept")),
            "firth": bool(logistic and logistic.firth),
            "log_likelihood": self.fit.log_likelihood,
            "null_log_likelihood": self.fit.null_log_likelihood,
            "aic": self.fit.aic,
            "events_per_parameter": self.fit.events_per_parameter,
            "schoenfeld_p": self.proportionality and self.proportionality.overall.p,
            "notes": self.notes,
        }

    def exhibits(self) -> Exhibits:
        """The table, its forest plot, and a linearity plot of each continuous term."""
        method, ratio = self.request.method, RATIO_NAMES[self.request.method]
        rows: list[tuple[str, Estimate | str]] = []
        figures = {}
        for term in self.terms:
            if term.reference:
                rows.append((f"{term.name}={term.reference}", "reference"))
            rows += [(name, self.fit.term(name).exp()) for name in term.columns]
            if len(np.unique(term.x[:, 0])) >= 10 and ":" not in term.name:
                others = [other for other in self.terms if other is not term]
                strata = self.sample.values.get(f"{_STRATA}{self.request.strata}")
                # A spline may not fit where the straight line did; the result stands without it.
                with suppress(InputError):
                    shape = linearity(
                        term.name, term.x[:, 0], self.sample.outcome, others, method, strata
                    )
                    slug = re.sub(r"\W+", "-", term.name).strip("-")[:60]
                    figures[f"linearity-{slug}"] = linearity_plot(shape, ratio)
        title = f"{self.fit.n:,} rows, {self.fit.events:,} events"
        records = self.records()
        if isinstance(self.fit, LogisticFit):
            records.append({"name": "intercept", **_coefficient(self.fit.term("intercept"))})
        figures["forest"] = forest_plot(rows, ratio, title)
        return Exhibits({"regression": records}, figures, self.notes)


def regress(table: Table, request: RegressionRequest) -> RegressionResult:
    with columns.naming(table):
        factors = [_factors(table, covariate) for covariate in request.covariates]
        references = {table.name(name): level for name, level in request.references.items()}
        values = {name: _values(table, name, references) for names in factors for name in names}
        if request.strata:
            values[f"{_STRATA}{request.strata}"] = columns.labels(table, request.strata)
        sample = columns.complete_rows(table, request.outcome, values)
        sample.outcome.require_events()

        def term(name: str) -> Term:
            function, column = _call(table, name)
            found = sample.values[name]
            if function == "spline":
                return design.spline(column, found)
            if found.dtype.kind == "f":
                return design.numeric(name, found, request.per_sd)
            return design.categorical(column, found, references.get(table.name(column), ""))

        terms = tuple(reduce(design.interaction, map(term, names)) for names in factors)
        return _fitted(request, sample, terms)


def _fitted(request: RegressionRequest, sample: Sample, terms: Sequence[Term]) -> RegressionResult:
    x, names = design.matrix(terms)
    if len(names) > MAX_PARAMETERS:
        raise InputError(f"The model has {len(names)} parameters; it may have {MAX_PARAMETERS}.")
    if "intercept" in names:
        raise InputError('The intercept is always fitted, so no covariate may be "intercept".')
    strata = sample.values.get(f"{_STRATA}{request.strata}")
    fit: LogisticFit | HazardFit
    if request.method == "cox":
        fit = fit_cox(x, sample.outcome, names, strata=strata, ties=request.ties)
    else:
        fit = fit_terms(terms, sample.outcome, request.method)
    shifts = None
    if isinstance(fit, HazardFit):
        shifts = schoenfeld_test(fit, x, sample.outcome, strata=strata, ties=request.ties)
    inflation = design.variance_inflation(terms)
    return RegressionResult(request, sample, tuple(terms), fit, inflation, shifts)


def _coefficient(found: Estimate) -> dict[str, object]:
    return with_interval("ratio", found.exp()) | {"p": found.p, "coef": found.value, "se": found.se}


def _factors(table: Table, covariate: str) -> list[str]:
    return [covariate] if covariate in table else [part.strip() for part in covariate.split(":")]


def _call(table: Table, name: str) -> tuple[str, str]:
    match = None if name in table else _CALL.fullmatch(name)
    return (match[1].lower(), match[2].strip()) if match else ("", name)


def _values(table: Table, name: str, references: Mapping[str, str]) -> Array:
    function, column = _call(table, name)
    if function == "category" or (not function and table.name(column) in references):
        return columns.labels(table, column)
    if not function:
        return columns.variable(table, column)
    numbers = table.numbers(column)
    if function == "spline":
        return numbers
    columns.refuse(table, column, numbers <= 0, "has no logarithm.")
    return np.asarray(np.log2(numbers) if function == "log2" else np.log(numbers))
