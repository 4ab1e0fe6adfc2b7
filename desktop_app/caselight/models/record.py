"""The clinical record: typed values, dated treatments and dated markers."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date


@dataclass(frozen=True, slots=True)
class Treatment:
    kind: str
    start: date
    end: date | None = None


@dataclass(frozen=True, slots=True)
class MarkerValue:
    name: str
    taken: date
    value: float
    below_limit: bool = False
    """Reported as "<value": the truth lies somewhere beneath it."""


@dataclass(frozen=True, slots=True)
class ClinicalRecord:
    values: Mapping[str, bool | float | str] = field(default_factory=dict)
    treatments: tuple[Treatment, ...] = ()
    markers: tuple[MarkerValue, ...] = ()

    @property
    def diagnosis(self) -> str:
        return str(self.values.get("diagnosis", ""))

    def with_value(self, name: str, value: bool | float | str | None) -> "ClinicalRecord":
        """None clears the field."""
        others = {key: kept for key, kept in self.values.items() if key != name}
        return replace(self, values=others if value is None else {**others, name: value})
