"""One lesion's radiomics across the time points, with changes and contouring noise."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from math import nan
from typing import TYPE_CHECKING

from caselight.cases.case import Case
from caselight.cases.records import TimePoint
from caselight.contours.structure import Presence
from caselight.radiomics.changes import Change, change
from caselight.radiomics.definitions import describe
from caselight.radiomics.features import Features
from caselight.radiomics.settings import RadiomicsSettings
from caselight.review.measuring import Image, features_task, noise_task, series_of
from caselight.review.results import PendingError, Results
from caselight.runtime.errors import CaselightError, MissingError

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, slots=True)
class Request:
    lesion_id: str
    image: Image
    settings: RadiomicsSettings
    in_first_frame: bool = False
    with_noise: bool = False


@dataclass(frozen=True, slots=True)
class Column:
    """With no ``features``, it is either pending or ``problem`` says why."""

    time_point: TimePoint
    features: Features | None = None
    noise: Mapping[str, float] | None = None
    problem: str = ""
    tracer: str = ""

    @property
    def is_pending(self) -> bool:
        return self.features is None and not self.problem

    def value(self, name: str) -> float:
        return self.features.values.get(name, nan) if self.features else nan

    def noise_of(self, name: str) -> float:
        return self.noise.get(name, nan) if self.noise else nan

    def reason(self, name: str) -> str:
        return self.features.reasons.get(name, "") if self.features else self.problem


@dataclass(frozen=True)
class FeatureSeries:
    request: Request
    columns: tuple[Column, ...]
    units: str
    structure_name: str = ""

    @cached_property
    def names(self) -> tuple[str, ...]:
        return next((tuple(c.features.values) for c in self.columns if c.features), ())

    @property
    def intervals(self) -> dict[str, tuple[int, int]]:
        """Each later time point less each earlier one, the longest span first."""
        count = len(self.columns)
        pairs = [(a, a + span) for span in range(count - 1, 0, -1) for a in range(count - span)]
        names = [column.time_point.name for column in self.columns]
        return {f"{names[b]} − {names[a]}": (a, b) for a, b in pairs}

    def change_of(self, name: str, interval: tuple[int, int]) -> Change:
        before, after = (self.columns[place] for place in interval)
        if before.tracer != after.tracer:
            return change(nan, nan)
        return change(
            before.value(name), after.value(name), before.noise_of(name), after.noise_of(name)
        )

    def as_table(self) -> "DataFrame":
        from pandas import DataFrame

        from caselight.radiomics.table import provenance

        table = DataFrame([self._row(name) for name in self.names])
        frame = "warped to the first scan" if self.request.in_first_frame else "native"
        table.attrs = provenance(self.request.settings)
        table.attrs |= {"structure": self.structure_name, "image": self.units, "frame": frame}
        return table

    def _row(self, name: str) -> dict[str, object]:
        about = describe(name, self.units)
        row: dict[str, object] = {
            "feature": name,
            "label": about.label,
            "family": about.family,
            "unit": about.unit,
            "ibsi_id": about.ibsi_id,
        }
        for column in self.columns:
            row[column.time_point.name] = column.value(name)
            if self.request.with_noise:
                row[f"{column.time_point.name} noise"] = column.noise_of(name)
        for title, interval in self.intervals.items():
            found = self.change_of(name, interval)
            row |= {title: found.absolute, f"{title} (%)": 100 * found.relative}
        reasons = (f"{c.time_point.name}: {c.reason(name)}" for c in self.columns if c.reason(name))
        return row | {"undefined because": " ".join(reasons)}


def feature_series(case: Case, results: Results, request: Request) -> FeatureSeries:
    images = (case.anatomy(p) if request.image == "ct" else case.pet(p) for p in case.timeline)
    units = next((series.units for series in images if series), "")
    columns = tuple(_column(case, results, request, point, units) for point in case.timeline)
    name = next((s.name for s in case.structures if s.lesion_id == request.lesion_id), "")
    return FeatureSeries(request, columns, units, name)


def _column(case: Case, results: Results, request: Request, point: TimePoint, units: str) -> Column:
    structure, features = case.lesion_at(request.lesion_id, point), None
    pet = case.pet(point)
    tracer = pet.tracer if pet and request.image == "pet" else ""
    try:
        if structure is None or structure.presence != Presence.PRESENT:
            state = structure.presence if structure else Presence.NOT_ASSESSED
            raise MissingError(f"It is {state} at {point.name}.")
        if (own := series_of(case, point, request.image).units) != units:
            raise MissingError(f"{point.name} is in {own}, which does not compare with {units}.")
        how = case, structure, request.image, request.settings, request.in_first_frame
        features = results.get(features_task(*how))
        noise = results.get(noise_task(*how)) if request.with_noise else None
        return Column(point, features, noise, tracer=tracer)
    except PendingError:
        return Column(point, features, tracer=tracer)
    except CaselightError as error:
        return Column(point, problem=str(error))
