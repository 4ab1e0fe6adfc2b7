"""Reading what SUV needs from a PET's headers, and settling which of their times to trust."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from statistics import median

from caselight.imaging.dicom.elements import Header, nearest_day, parse_moment
from caselight.imaging.dicom.frames import PetFrame
from caselight.imaging.dicom.instances import patient_of
from caselight.imaging.dicom.tracers import nuclide_of
from caselight.imaging.suv import MAX_HALF_LIVES, MAX_LEAD_S, mean_count_time_s
from caselight.imaging.suv_inputs import PetHeader

_GE_CREATOR, _GE_SCAN_TIME = 0x00090010, 0x0009100D
_DAY = timedelta(days=1)
# Series and acquisition times are rounded differently.
_ROUNDING = timedelta(seconds=1)
_UNCORRECTED = re.compile(
    r"(?<![a-z])(nac|non?[ _-]?ac|nasc|uncorr[a-z]*|no[nt]?[ _-]?(att[a-z]*|corr[a-z]*))(?![a-z])"
)
# Enhanced PET states its units as UCUM codes.
_CODED_UNITS = {
    "Bq/ml": ("BQML", ""),
    "g/ml{SUVbw}": ("GML", "BW"),
    "g/ml{SUVlbm}": ("GML", "LBM"),
    "g/ml{SUVlbm(James128)}": ("GML", "LBMJAMES128"),
    "g/ml{SUVlbm(Janma)}": ("GML", "LBMJANMA"),
    "g/ml{SUVibw}": ("GML", "IBW"),
    "cm2/ml{SUVbsa}": ("CM2ML", "BSA"),
}


def is_attenuation_corrected(header: Header) -> bool:
    """Some scanners list ATTN on the uncorrected image too, so any word against it decides."""
    corrections = header.code("CorrectedImage")
    return not (
        (corrections and "ATTN" not in corrections)
        or header.code("AttenuationCorrected") == "NO"
        or header.code("AttenuationCorrectionMethod").upper() == "NONE"
        or _UNCORRECTED.search(header.code("SeriesDescription").lower())
    )


def read_pet_header(header: Header, frames: Sequence[PetFrame], has_intercept: bool) -> PetHeader:
    drug = header.item("RadiopharmaceuticalInformationSequence")
    nuclide = nuclide_of(drug)
    half_life_s = _positive(drug, "RadionuclideHalfLife") or (nuclide and nuclide.half_life_s)
    decay = header.code("DecayCorrection") or {"YES": "START", "NO": "NONE"}.get(
        header.code("DecayCorrected"), ""
    )
    reference_at, source = _reference_time(header, frames, half_life_s, decay)
    units, suv_type = _units(header)
    weight, height = _positive(header, "PatientWeight"), _positive(header, "PatientSize")
    dose = _positive(drug, "RadionuclideTotalDose")
    # Grams for kilograms, centimetres for metres and MBq for Bq are told apart by size.
    return PetHeader(
        units,
        suv_type,
        decay,
        weight_kg=weight and (weight / 1000 if weight > 1000 else weight),
        height_cm=height and (height if height > 3 else height * 100),
        sex=patient_of(header).sex or None,
        dose_mbq=dose and (dose / 1e6 if dose > 50_000 else dose),
        half_life_s=half_life_s,
        injected_at=_injection_time(header, drug, reference_at, half_life_s),
        reference_at=reference_at,
        reference_source=source,
        philips_suv_factor=frames[0].philips_suv_factor,
        philips_activity_factor=frames[0].philips_activity_factor,
        has_intercept=has_intercept,
        frames_s=_frame_times(frames, reference_at) if decay == "NONE" else (),
    )


def _units(header: Header) -> tuple[str, str]:
    if units := header.code("Units"):
        return units.upper(), header.code("SUVType").upper()
    coded = header.item("MeasurementUnitsCodeSequence").code("CodeValue")
    return _CODED_UNITS.get(coded, (coded or header.code("RescaleType"), ""))


def _reference_time(
    header: Header, frames: Sequence[PetFrame], half_life_s: float | None, decay: str
) -> tuple[datetime | None, str]:
    earliest = min((frame.started for frame in frames if frame.started), default=None)
    series_at = header.scan_moment("SeriesDate", "SeriesTime")
    if decay == "NONE":
        return earliest, "the first acquisition time"
    if stated := header.moment("DecayCorrectionDateTime"):
        return stated, "the stated decay correction time"
    is_ge = header.code(_GE_CREATOR) in ("", "GEMS_PETD_01")
    if is_ge and (scan_at := header.moment(_GE_SCAN_TIME)):
        # De-identification shifts private and public dates differently.
        return nearest_day(scan_at, earliest or series_at or scan_at), "GE's scan time"
    if series_at and earliest and series_at < earliest:
        series_at = nearest_day(series_at, earliest)
    if series_at and (earliest is None or series_at <= earliest + _ROUNDING):
        return series_at, "the series time"
    timed = [(f.started, f.duration_s, f.reference_s) for f in frames]
    # A reference time of zero shows a scanner that counts to a frame's start, not its middle.
    to_middle = all(reference_s for _, _, reference_s in timed)
    starts_s = [
        (started - earliest).total_seconds()
        - reference_s
        + (mean_count_time_s(duration_s, half_life_s) if to_middle and half_life_s else 0)
        for started, duration_s, reference_s in timed
        if earliest and started and duration_s and reference_s is not None
    ]
    if earliest and starts_s:
        return earliest + timedelta(seconds=median(starts_s)), "the start given by frame timing"
    return earliest, "the first acquisition time"


def _injection_time(
    header: Header, drug: Header, scan_at: datetime | None, half_life_s: float | None
) -> datetime | None:
    text = drug.code("RadiopharmaceuticalStartDateTime")
    stated = parse_moment(text) if len(text) >= 12 else None
    if stated:
        stated += _zone_change(text, header.code("TimezoneOffsetFromUTC"))
    if scan_at is None:
        return stated
    longest_s = MAX_HALF_LIVES * half_life_s if half_life_s else _DAY.total_seconds()
    if stated and -MAX_LEAD_S <= (scan_at - stated).total_seconds() <= longest_s:
        return stated
    if stated:
        # Its date was shifted apart from the scan's. Only a short half-life tells the true day.
        return nearest_day(stated, scan_at) if longest_s <= _DAY.total_seconds() else stated
    if not (time := drug.code("RadiopharmaceuticalStartTime")):
        return None
    same_day = parse_moment(scan_at.date().isoformat().replace("-", ""), time)
    if same_day is None or same_day <= scan_at + _ROUNDING:
        return same_day
    day_before = same_day - _DAY
    return day_before if (scan_at - day_before).total_seconds() <= longest_s else same_day


def _zone_change(date_time: str, scan_zone: str) -> timedelta:
    """What moves a date-time that names its zone into the zone of the scan's times."""
    zones = [re.search(r"([+-])(\d\d)(\d\d)$", text) for text in (date_time, scan_zone)]
    minutes = [int(f"{z[1]}1") * (60 * int(z[2]) + int(z[3])) for z in zones if z]
    return timedelta(minutes=minutes[1] - minutes[0] if len(minutes) == 2 else 0)


def _frame_times(
    frames: Sequence[PetFrame], start: datetime | None
) -> tuple[tuple[float, float], ...]:
    times = tuple(
        ((frame.started - start).total_seconds(), frame.duration_s)
        for frame in frames
        if start and frame.started and frame.duration_s
    )
    return times if len(times) == len(frames) else ()


def _positive(header: Header, key: str) -> float | None:
    value = header.number(key)
    return value if value and value > 0 else None
