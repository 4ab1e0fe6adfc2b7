"""What a risk model offers. It sees its inputs, never a case."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, TypeAlias

from caselight.models.markers import Attribution, FittedPath
from caselight.models.sources import Source
from caselight.pathology.bag import Attention

Values: TypeAlias = Mapping[str, Any]
"""Inputs by name: a number or a choice, a ``Bag`` for slides, a series for a marker."""


class Provenance(StrEnum):
    PUBLISHED = "published"
    PUBLIC_DATA = "fitted on public data"
    YOUR_COHORT = "fitted on your cohort"
    DERIVED = "derived"
    SIMULATED = "simulated"

    @property
    def badge(self) -> str:
        return "derived, not validated" if self is Provenance.DERIVED else self.value


@dataclass(frozen=True, slots=True)
class Card:
    """Where a model's numbers come from and how far to trust them."""

    title: str
    question: str
    """The clinical question under which the Risk panel groups it."""
    provenance: Provenance
    source: str
    cohort: str
    endpoint: str
    performance: str
    licence: str
    limits: str

    def rows(self) -> tuple[tuple[str, str], ...]:
        """The card as it is shown: a heading and its text."""
        headings = ("Source", "Cohort", "Endpoint", "Performance", "Licence", "Limits")
        told = ((heading, getattr(self, heading.lower())) for heading in headings)
        return (("Provenance", self.provenance.badge), *told)


@dataclass(frozen=True, slots=True)
class Input:
    """Outside ``valid`` (inclusive) or ``choices``, the model gives a reason and no number."""

    name: str
    label: str
    source: Source
    unit: str = ""
    valid: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()
    optional: bool = False


@dataclass(frozen=True, slots=True)
class Scan:
    """A PET time point: its tracer, and the kinds of treatment begun before it."""

    phase: str
    tracer: str
    after: frozenset[str] = frozenset()


@dataclass(frozen=True, slots=True)
class Situation:
    """What decides whether a model applies. An empty value is not known."""

    diagnosis: str = ""
    treatments: frozenset[str] = frozenset()
    tracers: frozenset[str] = frozenset()
    synthetic: bool = False
    course: tuple[str, ...] = ()
    """The kinds of the dated treatments, earliest first."""
    scans: tuple[Scan, ...] = ()
    patient_id: str = ""


@dataclass(frozen=True, slots=True)
class Part:
    """One of several results that a prediction shows side by side."""

    label: str
    text: str
    fraction: float | None = None


@dataclass(frozen=True, slots=True)
class Prediction:
    values: Mapping[str, float]
    """The public numbers. Risks run from 0 to 1."""
    headline: str
    """The result as a clinician reads it, such as "27 %"."""
    detail: str = ""
    """A sentence with the horizon, threshold, group or interval."""
    fraction: float | None = None
    """The length of the bar, for a result on a 0–1 scale."""
    threshold: float | None = None
    """Where on the bar a decision usually turns."""
    parts: tuple[Part, ...] = ()


@dataclass(frozen=True, slots=True)
class Contribution:
    input: str
    amount: float


@dataclass(frozen=True, slots=True)
class Placement:
    """A patient's value among those of a reference cohort, by group."""

    label: str
    value: float
    groups: Mapping[str, tuple[float, ...]]


@dataclass(frozen=True, slots=True)
class Explanation:
    contributions: tuple[Contribution, ...] = ()
    scale: str = ""
    """What the contributions are measured in, and against whom."""
    placement: Placement | None = None
    attention: Attention | None = None
    path: FittedPath | None = None
    attributions: tuple[Attribution, ...] = ()


class OutOfScopeError(Exception):
    """Raised by ``predict`` for values that pass their ranges but that the model does not cover."""


class NeedsInputError(Exception):
    """Raised by ``predict`` with the names of optional inputs that these values call for."""


class RiskModel(ABC):
    """Importing and building a model is quick: weights and heavy libraries load on first use."""

    id: str
    card: Card
    inputs: tuple[Input, ...]
    diagnoses: tuple[str, ...] = ()
    """The diagnoses it is for; empty for any."""
    version: str = "1"
    """Changes whenever the same inputs could give another result."""
    instant: bool = False
    """It scores within a millisecond or so, so the window need not run it as a job."""
    is_loaded: bool = True
    """False while a first score has seconds of loading to do, which must delay no other job."""
    is_rated: bool = False
    """Clinicians rate its explanations and may override it, and silent mode withholds it."""

    def was_trained_on(self, patient_id: str) -> bool:
        return False

    def has_seen(self, values: Values) -> bool:
        """Whether these very inputs were trained on, whatever their patient is now called."""
        return False

    def why_not(self, situation: Situation) -> str | None:
        """A reason, beyond the diagnosis, that the model does not apply."""
        return None

    @abstractmethod
    def predict(self, values: Values) -> Prediction:
        """Score inputs that are all present, optional ones aside, and all in range."""

    def explain(self, values: Values) -> Explanation:
        return Explanation()
