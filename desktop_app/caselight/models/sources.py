"""Where a model's input comes from. Only ``review`` resolves a source against a case."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal, TypeAlias

from caselight.contours.structure import Role
from caselight.pathology.bag import Tiling


class Phase(StrEnum):
    """A time point's place in the course of treatment."""

    PRE = "Pre"
    MID = "Mid"
    POST = "Post"


@dataclass(frozen=True, slots=True)
class Clinical:
    """A field of the clinical record."""

    field: str


@dataclass(frozen=True, slots=True)
class Marker:
    """A dated series of values, such as PSA."""

    name: str


@dataclass(frozen=True, slots=True)
class Measured:
    """A number measured in the structure that has a role, at a phase.

    ``quantity`` is a feature of the radiomics ``preset`` or, with no preset, a PET measurement.
    """

    role: Role
    phase: Phase
    quantity: str
    image: Literal["ct", "pet"] = "pet"
    preset: str = ""
    in_first_frame: bool = False
    """Measure after warping to the Pre scan."""
    drawn_independently: bool = False
    """Refuse a contour that was propagated from another time point."""


@dataclass(frozen=True, slots=True)
class MeasuredChange(Measured):
    """The number at ``phase`` less that at ``since``."""

    since: Phase = Phase.PRE
    in_percent: bool = False


@dataclass(frozen=True, slots=True)
class SlideBag:
    """The tile features of one specimen's H&E slides."""

    encoder: str
    tiling: Tiling
    specimen: str = ""
    """Such as "Prostatectomy". Empty takes the case's only specimen."""


@dataclass(frozen=True, slots=True)
class ScoreOf:
    """One of another model's values."""

    model: str
    value: str = "risk"


Source: TypeAlias = Clinical | Marker | Measured | SlideBag | ScoreOf
