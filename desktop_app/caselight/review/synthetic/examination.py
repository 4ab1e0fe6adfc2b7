"""Who was scanned, when, and with which tracer."""

import uuid
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import TypeAlias

from caselight.imaging.series import SYNTHETIC_MANUFACTURER

MAKER = SYNTHETIC_MANUFACTURER

Code: TypeAlias = tuple[str, str, str]
"""A DICOM code: its value, scheme and meaning."""


@dataclass(frozen=True, slots=True)
class Tracer:
    """A radiopharmaceutical, coded as in DICOM's context groups 4021 and 4020."""

    name: str
    code: Code
    nuclide: Code
    half_life_s: float
    positron_fraction: float
    dose_mbq_per_kg: float


FDG = Tracer(
    "FDG",
    ("35321007", "SCT", "Fluorodeoxyglucose F^18^"),
    ("77004003", "SCT", "^18^Fluorine"),
    half_life_s=6586.2,
    positron_fraction=0.97,
    dose_mbq_per_kg=3.7,
)
PSMA = Tracer(
    "Ga-68 PSMA-11",
    ("C118961", "NCIt", "PSMA-11 Ga^68^"),
    ("35337001", "SCT", "^68^Gallium"),
    half_life_s=4062.6,
    positron_fraction=0.89,
    dose_mbq_per_kg=2.0,
)


@dataclass(frozen=True, slots=True)
class Examination:
    patient: str
    born: date
    height_m: float
    weight_kg: float
    started: datetime
    uptake_minutes: int
    tracer: Tracer
    description: str

    @property
    def injected(self) -> datetime:
        return self.started - timedelta(minutes=self.uptake_minutes)

    @property
    def dose_bq(self) -> int:
        return round(self.tracer.dose_mbq_per_kg * self.weight_kg) * 1_000_000

    @property
    def bq_per_ml_at_suv_1(self) -> float:
        """The concentration at the start of the scan, had the dose spread evenly."""
        remaining: float = 0.5 ** (60 * self.uptake_minutes / self.tracer.half_life_s)
        return self.dose_bq * remaining / (1000 * self.weight_kg)

    @property
    def age_years(self) -> int:
        return int((self.started.date() - self.born).days / 365.25)

    def uid(self, of: str) -> str:
        """The same UID on every run."""
        name = f"{MAKER}/{self.patient}/{self.started:%Y%m%d}/{of}"
        return f"2.25.{uuid.uuid5(uuid.NAMESPACE_OID, name).int}"
