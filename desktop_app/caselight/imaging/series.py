"""A series as a case keeps it: what it is, where it lies and how to read it, without voxels."""

from dataclasses import dataclass, fields, replace
from datetime import date, datetime
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from caselight.imaging.geometry import Grid
from caselight.imaging.suv import own_units, suv_details
from caselight.imaging.suv_inputs import PetHeader, SuvCorrections
from caselight.imaging.volume import Units
from caselight.runtime.errors import InputError
from caselight.runtime.fingerprint import fingerprint

__all__ = [
    "Encoding",
    "Patient",
    "Plane",
    "Series",
    "SourceFile",
    "SuvCorrections",
    "corrected",
    "with_units",
]

SYNTHETIC_MANUFACTURER = "Caselight synthetic"
_MODALITY_OF_UNITS = {Units.HU: "CT", Units.SUV: "PT", Units.BQ_PER_ML: "PT", Units.UNKNOWN: ""}


@dataclass(frozen=True)
class Patient:
    """``name`` is as DICOM writes it, Family^Given. ``sex`` is M, F, O or empty."""

    id: str = ""
    name: str = ""
    sex: str = ""
    birth_date: date | None = None

    def is_same_person(self, other: "Patient") -> bool:
        """The IDs agree, and neither the name nor the birth date says otherwise."""
        names = {" ".join(p.name.replace("^", " ").casefold().split()) for p in (self, other)}
        return (
            self.id == other.id
            and len(names - {""} if self.id else names) <= 1
            and len({self.birth_date, other.birth_date} - {None}) <= 1
        )


class Encoding(NamedTuple):
    """How a DICOM file stores its pixels."""

    transfer_syntax: str
    bits_allocated: int
    bits_stored: int
    kind: str  # NumPy's letter: u, i or f
    frames: int


class SourceFile(NamedTuple):
    """``name`` is relative to the series' root; ``encoding`` indexes the series' encodings."""

    name: str
    size: int
    crc32: int
    pixel_start: int = 0
    encoding: int = 0


class Plane(NamedTuple):
    """One acquired slice. ``position`` is its z index on the grid, whole unless it lies between."""

    file: int
    frame: int
    position: float
    slope: float
    intercept: float


@dataclass(frozen=True)
class Series:
    """``problem`` says why it cannot be opened; ``grid`` is then None.

    ``notes`` tell the reader what to know about one that can, such as a missing slice.
    ``units`` are those of the loaded volume, and ``no_suv_reason`` says why a PET's are not SUV.
    """

    uid: str
    root: Path
    modality: str = ""
    description: str = ""
    patient: Patient = Patient()
    study_uid: str = ""
    acquired: datetime | None = None
    grid: Grid | None = None
    units: str = Units.UNKNOWN.value
    tracer: str = ""
    attenuation_corrected: bool = True
    scanner: str = ""
    synthetic: bool = False
    derived: bool = False
    pet: PetHeader | None = None
    corrections: SuvCorrections = SuvCorrections()  # noqa: RUF009
    notes: tuple[str, ...] = ()
    problem: str = ""
    no_suv_reason: str = ""
    files: tuple[SourceFile, ...] = ()
    encodings: tuple[Encoding, ...] = ()
    planes: tuple[Plane, ...] = ()
    empty_slices: tuple[int, ...] = ()

    @property
    def is_psma(self) -> bool:
        return "PSMA" in self.tracer

    @property
    def is_dicom(self) -> bool:
        return bool(self.encodings)

    @property
    def paths(self) -> list[Path]:
        """Its files. A path that passes through a ZIP file names a member of it."""
        return [self.root / file.name for file in self.files]

    @property
    def label(self) -> str:
        """Names it in a message, without naming the patient."""
        if not self.is_dicom:
            return self.description or self.root.name
        name = f"“{self.description}”" if self.description else f"…{self.uid[-8:]}"
        day = f" of {self.acquired.date()}" if self.acquired else ""
        return f"{'PET' if self.modality == 'PT' else self.modality} series {name}{day}"

    @cached_property
    def content_hash(self) -> str:
        """Stands for the bytes of its files, whatever they are called and wherever they lie."""
        return fingerprint(repr([(file.size, file.crc32) for file in self.files]))

    @cached_property
    def fingerprint(self) -> str:
        # Through text, so that 70 and 70.0, or a unit and its name, are the same after a reload.
        values = [getattr(self.corrections, field.name) for field in fields(self.corrections)]
        corrections = [str(float(v) if isinstance(v, int) else v) for v in values]
        return fingerprint(self.uid, self.content_hash, str(self.units), corrections)


def corrected(series: Series, corrections: SuvCorrections) -> Series:
    """The series with these corrections in place of its earlier ones, and the units that follow."""
    series = replace(series, corrections=corrections)
    if series.pet is None:
        return series
    reason = suv_details(series).no_suv_reason
    units = own_units(series.pet) if reason else Units.SUV.value
    return replace(series, units=units, no_suv_reason=reason)


def with_units(series: Series, units: str) -> Series:
    """State the units of a file that carries none."""
    known = {unit.casefold(): unit for unit in Units}
    if (stated := known.get(units.casefold())) is None:
        raise InputError(f"The units must be HU, SUVbw or Bq/ml, not {units!r}.")
    if series.is_dicom:
        if stated in (series.units, Units.UNKNOWN):
            return series
        raise InputError(
            f"{series.label} states its own units, {series.units}, so it cannot be read as "
            f"{stated}. {series.no_suv_reason}".strip()
        )
    dicom_units = {Units.SUV: "GML", Units.BQ_PER_ML: "BQML"}.get(stated)
    series = replace(
        series,
        units=stated.value,
        modality=_MODALITY_OF_UNITS[stated],
        pet=PetHeader(dicom_units) if dicom_units else None,
        no_suv_reason="",
    )
    return corrected(series, series.corrections)
