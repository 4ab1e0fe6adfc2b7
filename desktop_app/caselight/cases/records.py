"""The records that a case holds beside its series, structures and clinical record."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum

from caselight.imaging.geometry import Vector
from caselight.imaging.series import Series
from caselight.models.sources import Phase
from caselight.pathology.slide_file import SlideFile
from caselight.registration.result import Registration
from caselight.runtime.identity import new_id

HAEMATOXYLIN_EOSIN = "H&E"


@dataclass(frozen=True, slots=True)
class TimePoint:
    """One visit to the scanner. Its series are named by UID, and share a frame of reference."""

    name: str
    acquired: datetime | None
    anatomy_uid: str = ""
    """The CT or MR on which contours are drawn."""
    pet_uid: str = ""
    other_uids: tuple[str, ...] = ()
    id: str = field(default_factory=new_id)
    fused_id: str = ""
    """For a planning CT or MR: the time point whose PET is shown over it, once registered."""

    @property
    def phase(self) -> Phase | None:
        """A time point has a phase by being named after it."""
        return next((phase for phase in Phase if phase.lower() == self.name.lower()), None)

    @property
    def series_uids(self) -> tuple[str, ...]:
        return tuple(uid for uid in (self.anatomy_uid, self.pet_uid, *self.other_uids) if uid)

    def using(self, series: Series) -> "TimePoint":
        """With one of its other series as its PET or its anatomy, whichever that series is."""
        is_pet = series.modality == "PT"
        anatomy, pet = (self.anatomy_uid, series.uid) if is_pet else (series.uid, self.pet_uid)
        others = tuple(uid for uid in self.series_uids if uid not in (anatomy, pet))
        return replace(self, anatomy_uid=anatomy, pet_uid=pet, other_uids=others)


class Verdict(StrEnum):
    UNREVIEWED = "not reviewed"
    APPROVED = "approved"
    REJECTED = "rejected"


@dataclass(frozen=True, slots=True)
class Alignment:
    """The registration of time point ``moving_id`` to ``fixed_id``, and the reader's verdict."""

    moving_id: str
    fixed_id: str
    series_uids: tuple[str, str]
    """The fixed and the moving series that were matched."""
    registration: Registration
    verdict: Verdict = Verdict.UNREVIEWED

    @property
    def id(self) -> str:
        return self.moving_id

    @property
    def is_usable(self) -> bool:
        return not self.registration.failed and self.verdict != Verdict.REJECTED


@dataclass(frozen=True, slots=True)
class Landmark:
    """One spot of the anatomy, clicked on both time points to check their registration."""

    moving_id: str
    fixed_id: str
    moving_mm: Vector
    fixed_mm: Vector
    id: str = field(default_factory=new_id)


@dataclass(frozen=True, slots=True)
class CaseSlide:
    """Slides rarely name their patient, so one feeds no model until the reader confirms it."""

    file: SlideFile
    specimen: str = "Biopsy"
    stain: str = HAEMATOXYLIN_EOSIN
    confirmed: bool = False

    @property
    def id(self) -> str:
        return self.file.id

    @property
    def name(self) -> str:
        return self.file.path.stem

    @property
    def is_scorable(self) -> bool:
        return self.confirmed and self.stain == HAEMATOXYLIN_EOSIN
