"""What SUV is computed from: the scanner's header, and the user's corrections to it."""

from dataclasses import dataclass
from datetime import datetime

from caselight.runtime.errors import InputError


@dataclass(frozen=True)
class SuvCorrections:
    """Values that take the place of the header's. ``sex`` is M, F or O."""

    weight_kg: float | None = None
    height_cm: float | None = None
    sex: str | None = None
    dose_mbq: float | None = None
    injected_at: datetime | None = None
    half_life_s: float | None = None

    def __post_init__(self) -> None:
        for name, value, low, high, unit in (
            ("weight", self.weight_kg, 0.005, 700, "kg"),
            ("height", self.height_cm, 20, 280, "cm"),
            ("dose", self.dose_mbq, 0.1, 50_000, "MBq"),
            ("half-life", self.half_life_s, 10, 1e9, "s"),
        ):
            if value is not None and not low <= value <= high:
                raise InputError(
                    f"A {name} of {value:g} {unit} is outside {low:g} to {high:g} {unit}."
                )
        if self.sex not in (None, "M", "F", "O"):
            raise InputError(f"The sex for SUV must be M, F or O, not {self.sex!r}.")


@dataclass(frozen=True)
class PetHeader:
    """A PET's own statements, in Caselight's units. Terms in capitals are DICOM's.

    ``reference_at`` is the start of the scan, to which START images are decay-corrected.
    ``frames_s`` is filled only for images with no decay correction: each slice's start after
    ``reference_at``, and its duration.
    """

    units: str = ""
    suv_type: str = ""
    decay_correction: str = ""
    weight_kg: float | None = None
    height_cm: float | None = None
    sex: str | None = None
    dose_mbq: float | None = None
    half_life_s: float | None = None
    injected_at: datetime | None = None
    reference_at: datetime | None = None
    reference_source: str = ""
    philips_suv_factor: float | None = None
    philips_activity_factor: float | None = None
    has_intercept: bool = False
    frames_s: tuple[tuple[float, float], ...] = ()
