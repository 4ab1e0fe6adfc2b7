"""A named region, and what the reader has said about it."""

from dataclasses import dataclass, field
from enum import StrEnum

from caselight.contours.region import Region
from caselight.runtime.identity import new_id


class Role(StrEnum):
    """What a structure is. Models find their inputs by role, never by name."""

    PRIMARY = "primary tumour"
    NODE = "node"
    METASTASIS = "metastasis"
    PROSTATE = "prostate"
    REFERENCE = "reference organ"
    OTHER = "other"

    @property
    def is_lesion(self) -> bool:
        return self in (Role.PRIMARY, Role.NODE, Role.METASTASIS)


class Presence(StrEnum):
    PRESENT = "present"
    RESOLVED = "resolved"
    NOT_ASSESSED = "not assessed"


@dataclass(frozen=True, slots=True)
class Structure:
    """One lesion or organ at one time point. ``lesion_id`` joins it across time points."""

    name: str
    region: Region
    role: Role = Role.OTHER
    colour: tuple[int, int, int] = (86, 220, 255)
    time_point_id: str = ""
    id: str = field(default_factory=new_id)
    lesion_id: str = field(default_factory=new_id)
    visible: bool = True
    locked: bool = False
    approved: bool = False
    propagated: bool = False
    """Copied from another time point through a registration, rather than drawn on this one."""
    resolved: bool = False
    """The reader looked, and the lesion is gone."""
    confirmed_new: bool = False

    @property
    def presence(self) -> Presence:
        """An undrawn lesion is not assessed, so it never reads as a response."""
        if not self.region.is_empty:
            return Presence.PRESENT
        return Presence.RESOLVED if self.resolved else Presence.NOT_ASSESSED
