"""One PET, reduced to what the response criteria ask about."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from caselight.contours.diameters import diameters
from caselight.contours.structure import Presence, Structure
from caselight.imaging.series import Series
from caselight.imaging.suv import SuvDetails, suv_details
from caselight.imaging.volume import Volume
from caselight.runtime.progress import SILENT, Progress
from caselight.uptake.burden import Burden, burden_of
from caselight.uptake.liver import LiverReference, liver_reference
from caselight.uptake.measurements import Uptake, uptake_in
from caselight.uptake.threshold import require_suv


@dataclass(frozen=True, slots=True)
class Lesion:
    lesion_id: str
    name: str
    presence: Presence
    uptake: Uptake
    longest_diameter_mm: float = 0.0
    confirmed_new: bool = False
    approved: bool = False
    propagated: bool = False


@dataclass(frozen=True, slots=True)
class Scan:
    tracer: str
    details: SuvDetails
    lesions: tuple[Lesion, ...]
    burden: Burden
    liver: LiverReference | None = None
    scanner: str = ""
    acquired: datetime | None = None

    @property
    def present(self) -> list[Lesion]:
        return [lesion for lesion in self.lesions if lesion.presence is Presence.PRESENT]


def measure_scan(
    series: Series, pet: Volume, structures: Sequence[Structure], progress: Progress = SILENT
) -> Scan:
    """``pet`` is the series loaded, and the structures are those of its time point."""
    require_suv(pet)
    details = suv_details(series)
    drawn = [structure for structure in structures if structure.role.is_lesion]
    lesions = []
    for done, each in enumerate(drawn):
        progress.update(done / len(drawn), "Measuring lesions")
        uptake = uptake_in(each.region, pet)
        length_mm = 0.0 if each.region.is_empty else diameters(each.region).longest_diameter_mm
        reading = each.confirmed_new, each.approved, each.propagated
        lesions.append(
            Lesion(each.lesion_id, each.name, each.presence, uptake, length_mm, *reading)
        )
    return Scan(
        series.tracer,
        details,
        tuple(lesions),
        burden_of([each.region for each in drawn], pet, [lesion.uptake for lesion in lesions]),
        liver_reference(structures, pet),
        series.scanner,
        series.acquired,
    )
