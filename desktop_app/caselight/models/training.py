"""What a model offers if it can be fitted on a cohort, or defined by its coefficients."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from caselight.models.contract import Card, Provenance
from caselight.models.saved import FittedModel, SavedModel
from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError
from caselight.runtime.progress import SILENT, Progress
from caselight.tables.cells import parse_number

if TYPE_CHECKING:
    from caselight.models.cohort import Cohort
    from caselight.models.sample import Sample


@dataclass(frozen=True, slots=True)
class Options:
    """The user's choices. What is left empty takes the model's own default."""

    seed: int = 0
    title: str = ""
    diagnosis: str = ""
    covariates: tuple[str, ...] = ()
    horizon_years: float | None = None
    threshold: float | None = None
    extra: Mapping[str, str] = field(default_factory=dict)
    """By the names in ``Trainable.choices``."""

    def __post_init__(self) -> None:
        if self.threshold is not None and not 0 < self.threshold < 1:
            raise InputError(f"The threshold {self.threshold:g} is not a risk. For 17 % give 0.17.")
        if self.horizon_years is not None and not 0 < self.horizon_years <= 100:
            raise InputError(f"The horizon {self.horizon_years:g} is not a number of years.")
        if self.seed < 0:
            raise InputError("The seed must be 0 or more.")


@dataclass(frozen=True, slots=True)
class Definition:
    """A model as an article prints it. ``models.linear`` describes the terms."""

    coefficients: Mapping[str, float]
    options: Options = field(default_factory=Options)
    source: str = ""
    endpoint: str = ""
    baseline_survival: float | None = None
    """A Cox model's survival at the horizon, where every term is zero."""

    def card(self, title: str, question: str, limits: str = "") -> Card:
        return Card(
            title,
            question,
            Provenance.PUBLISHED,
            source=f"Coefficients typed by the user from: {self.source or 'a source not stated'}",
            cohort="See the source.",
            endpoint=self.endpoint or "See the source.",
            performance="Not measured here.",
            licence="That of the source.",
            limits=f"Check it against a worked case of the source before use. {limits}".strip(),
        )


def typed_coefficients(lines: Iterable[tuple[str, str]]) -> dict[str, float]:
    """From each term and its coefficient as text."""
    coefficients: dict[str, float] = {}
    for term, text in lines:
        if term.strip() in coefficients:
            raise InputError(f"{term.strip()} is given twice.")
        if not text.strip():
            raise InputError(f"{term.strip()} has no coefficient.")
        try:
            coefficients[term.strip()] = parse_number(text)
        except InputError as error:
            raise InputError(f"The coefficient of {term.strip()}: {error}") from None
    return coefficients


@dataclass(frozen=True, slots=True, eq=False)
class HeldOutScore:
    """A value for each patient of the sample, from a model that had not seen them; else NaN."""

    name: str
    values: Array
    risk: Array | None = None
    """As a probability, by a mapping learned in training. None for a relative score."""
    cut: float | None = None
    """Where high risk starts."""


@dataclass(frozen=True, slots=True, eq=False)
class Fit:
    """A locked model, with what is needed to judge it. ``review.fitting`` writes the report."""

    model: FittedModel
    sample: "Sample"
    held_out: tuple[HeldOutScore, ...]
    """The model's own score comes first."""
    validation: Mapping[str, Any]
    """The method and the figures that only this model knows, as JSON can hold them."""
    horizon_years: float | None = None
    threshold: float | None = None
    treated: Array | None = None
    rival: HeldOutScore | None = None
    """A published model to compare with, among those whom it covers."""
    tables: Mapping[str, Sequence[Mapping[str, Any]]] = field(default_factory=dict)
    """Further rows for the report, by file name."""
    notes: tuple[str, ...] = ()


class Trainable(ABC):
    """A plugin returns these among its models. One that is also a ``RiskModel`` scores unfitted."""

    id: str
    outcome_columns: tuple[str, ...] = ()
    """What its outcome is usually called, for when the user does not say."""
    other_inputs: tuple[str, ...] = ()
    """What the fit reads of a cohort beyond the fitted model's inputs and the clinical fields."""
    is_timed: bool = False
    """It is fitted on time to event."""
    is_graded: bool = False
    """It is fitted on a grade, which it reads from ``Sample.grades``."""
    choices: Mapping[str, Sequence[str]] = {}
    """Its ``Options.extra`` with their values, the default first; empty for any text."""
    terms_to_type: tuple[str, ...] | None = None
    """The terms that ``define`` starts from; None where it cannot be defined by typing."""

    @abstractmethod
    def fit(
        self, cohort: "Cohort", options: Options | None = None, progress: Progress = SILENT
    ) -> Fit:
        """Anything learned from the data is learned apart from the patients it is judged on."""

    @abstractmethod
    def restore(self, saved: SavedModel) -> FittedModel: ...

    def define(self, definition: Definition) -> FittedModel:
        raise InputError(f"{self.id} cannot be defined by typing coefficients.")

    def chosen(self, options: Options) -> dict[str, str]:
        """Each of ``choices``, as the user set it or by default."""
        for name, value in options.extra.items():
            if name not in self.choices:
                known = ", ".join(self.choices) or "none"
                raise InputError(f'{self.id} has no option "{name}". Its options: {known}.')
            if self.choices[name] and value not in self.choices[name]:
                raise InputError(f"{name} must be one of {', '.join(self.choices[name])}.")
        defaults = {name: next(iter(values), "") for name, values in self.choices.items()}
        return defaults | dict(options.extra)
