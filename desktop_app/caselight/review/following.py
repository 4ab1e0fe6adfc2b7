"""One lesion's measurements, or the whole body's, followed across the time points."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from math import isfinite, nan

from caselight.cases.case import Case
from caselight.cases.records import TimePoint
from caselight.contours.structure import Presence, Structure
from caselight.imaging.volume import Units, Volume
from caselight.review.images import volume_task
from caselight.review.measuring import quantities_task
from caselight.review.results import PendingError, Results, Task
from caselight.runtime.errors import CaselightError
from caselight.runtime.progress import Progress
from caselight.uptake.burden import BURDEN_QUANTITIES, burden_of
from caselight.uptake.measurements import QUANTITIES, Quantity

_MOST_WANTED = (
    *("volume_ml", "suv_max", "suv_peak", "suv_mean", "psma_volume_ml", "total_psma"),
    *("metabolic_volume_ml", "total_lesion_glycolysis", "sul_peak"),
)
_TRACER_OF = {"psma_volume_ml": "PSMA", "total_psma": "PSMA", "total_lesion_glycolysis": "FDG"}


@dataclass(frozen=True, slots=True)
class Visit:
    """One time point's numbers. ``values`` is None while they are being computed."""

    time_point: TimePoint
    presence: Presence
    tracer: str | None
    """None without a PET in SUV, and empty where the PET names no tracer."""
    values: Mapping[str, float] | None = field(default_factory=dict)
    remark: str = ""
    is_complete: bool = True
    """False for a sum from which a lesion is missing, which would read as a response."""

    def value(self, quantity: Quantity) -> float:
        suits = _TRACER_OF.get(quantity.name, "") in (self.tracer or "")
        return self.values.get(quantity.name, nan) if self.values and suits else nan


@dataclass(frozen=True, slots=True)
class Course:
    subject: str
    quantities: tuple[Quantity, ...]
    visits: tuple[Visit, ...]
    frame: str = "native"

    def compared(self, later_id: str = "") -> tuple[Visit, Visit] | None:
        """The first visit with the one named, or else with the last. PETs go before a lone CT."""
        assessed = [visit for visit in self.visits if visit.presence != Presence.NOT_ASSESSED]
        with_pet = [visit for visit in assessed if visit.tracer is not None]
        if len(assessed) < 2:
            return None
        first, *later = with_pet if len(with_pet) > 1 else assessed
        return first, next((v for v in later if v.time_point.id == later_id), later[-1])

    def as_rows(self) -> list[list[object]]:
        """For a spreadsheet: full precision, and each later time point's change from the first."""
        pairs = {
            f"{pair[1].time_point.name} − {pair[0].time_point.name}": pair
            for visit in self.visits
            if (pair := self.compared(visit.time_point.id)) and pair[1] is visit
        }
        names = (visit.time_point.name for visit in self.visits)
        changes = (text for title in pairs for text in (title, f"{title} (%)"))
        rows: list[list[object]] = [[f"{self.subject} ({self.frame})", "Unit", *names, *changes]]
        for quantity in self.quantities:
            cells: list[float | str] = [
                visit.value(quantity) if visit.presence == Presence.PRESENT else visit.presence
                for visit in self.visits
            ]
            cells += [number for pair in pairs.values() for number in change(quantity, *pair)]
            known = (c if isinstance(c, str) or isfinite(c) else None for c in cells)
            rows.append([quantity.label, quantity.unit, *known])
        return rows


def change(quantity: Quantity, before: Visit, after: Visit) -> tuple[float, float]:
    """Absolute and in percent; NaN where the two do not compare. HU have no true zero."""
    differ = quantity.needs == Units.SUV and before.tracer != after.tracer
    if differ or not (before.is_complete and after.is_complete):
        return nan, nan
    start, end = before.value(quantity), after.value(quantity)
    has_ratio = start > 0 and quantity.needs != Units.HU
    return end - start, 100 * (end / start - 1) if has_ratio else nan


def lesion_course(
    case: Case, results: Results, lesion_id: str, in_first_frame: bool = False
) -> Course | None:
    lesion = next((s for s in case.structures if s.lesion_id == lesion_id), None)
    if lesion is None:
        return None
    visits = tuple(
        _lesion_visit(case, results, point, case.lesion_at(lesion_id, point), in_first_frame)
        for point in case.timeline
    )
    ordered = [QUANTITIES[name] for name in dict.fromkeys((*_MOST_WANTED, *QUANTITIES))]
    frame = f"warped to {case.timeline[0].name}" if in_first_frame else "native"
    return Course(lesion.name, _useful(case, visits, ordered), visits, frame)


def burden_course(case: Case, results: Results) -> Course:
    visits = tuple(_burden_visit(case, results, point) for point in case.timeline)
    return Course("Whole body", _useful(case, visits, list(BURDEN_QUANTITIES.values())), visits)


def burden_task(case: Case, point: TimePoint) -> Task[dict[str, float]]:
    regions = [s.region for s in case.structures_at(point) if s.role.is_lesion]

    def measure(_: Progress, *pet: Volume) -> dict[str, float]:
        return asdict(burden_of(regions, *pet[:1]))  # type: ignore[arg-type]

    pet = case.pet(point)
    needs = (volume_task(pet),) if pet and pet.units == Units.SUV else ()
    return Task("Measuring", ("burden", regions), measure, needs)


def unassessed_lesions(case: Case, point: TimePoint) -> list[Structure]:
    """Lesions drawn on an earlier scan that are neither drawn nor resolved on this one."""
    earlier = case.timeline[: case.timeline.index(point)]
    here = {s.lesion_id for s in case.structures_at(point) if s.presence != Presence.NOT_ASSESSED}
    latest = {s.lesion_id: s for before in earlier for s in case.structures_at(before)}
    drawn = {s.lesion_id for p in earlier for s in case.structures_at(p) if not s.region.is_empty}
    return [s for key, s in latest.items() if s.role.is_lesion and key in drawn - here]


def _lesion_visit(
    case: Case, results: Results, point: TimePoint, structure: Structure | None, warped: bool
) -> Visit:
    if structure is None or structure.presence != Presence.PRESENT:
        return _undrawn(case, point, bool(structure and structure.resolved), QUANTITIES)
    remark = "Carried over, not redrawn." if structure.propagated else ""
    return _measured(case, results, point, lambda: quantities_task(case, structure, warped), remark)


def _burden_visit(case: Case, results: Results, point: TimePoint) -> Visit:
    states = {s.presence for s in case.structures_at(point) if s.role.is_lesion}
    missing = ", ".join(lesion.name for lesion in unassessed_lesions(case, point))
    if Presence.PRESENT not in states:
        return _undrawn(case, point, Presence.RESOLVED in states and not missing, BURDEN_QUANTITIES)
    remark = missing and f"Not assessed: {missing}."
    return _measured(case, results, point, lambda: burden_task(case, point), remark, not missing)


def _undrawn(
    case: Case, point: TimePoint, is_resolved: bool, quantities: Mapping[str, Quantity]
) -> Visit:
    """What has resolved has no size, and no uptake to speak of."""
    if not is_resolved:
        return Visit(point, Presence.NOT_ASSESSED, _tracer(case, point))
    zeros = {name: 0.0 for name, q in quantities.items() if q.unit in ("", "mL", "g", "mm")}
    return Visit(point, Presence.RESOLVED, _tracer(case, point), zeros)


def _measured(
    case: Case,
    results: Results,
    point: TimePoint,
    task: Callable[[], Task[dict[str, float]]],
    remark: str,
    is_complete: bool = True,
) -> Visit:
    values: Mapping[str, float] | None
    try:
        values = results.get(task())
    except PendingError:
        values = None
    except CaselightError as error:
        values, remark = {}, str(error)
    return Visit(point, Presence.PRESENT, _tracer(case, point), values, remark, is_complete)


def _tracer(case: Case, point: TimePoint) -> str | None:
    pet = case.pet(point)
    return pet.tracer if pet and pet.units == Units.SUV else None


def _useful(
    case: Case, visits: Sequence[Visit], quantities: Sequence[Quantity]
) -> tuple[Quantity, ...]:
    """Those that an image allows, and that suit a tracer, of the scans where it is drawn."""
    points = [v.time_point for v in visits if v.presence == Presence.PRESENT] or case.timeline
    images = [s for point in points for s in (case.anatomy(point), case.pet(point)) if s]
    units, tracers = {"", *(s.units for s in images)}, " ".join(s.tracer for s in images)
    return tuple(
        q for q in quantities if q.needs in units and _TRACER_OF.get(q.name, "") in tracers
    )
