"""From a PET's header to SUV, by the OncoRay manual and the QIBA recipe. No pixel is read."""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from typing import TYPE_CHECKING, TypeVar

from caselight.imaging import body_size
from caselight.imaging.suv_inputs import PetHeader
from caselight.imaging.volume import Units

if TYPE_CHECKING:
    from caselight.imaging.series import Series

Value = TypeVar("Value")

# After this many half-lives a thousandth of the dose is left: the times are wrong, not the scan.
MAX_HALF_LIVES = 10
# A dynamic scan starts shortly before its injection.
MAX_LEAD_S = 600


@dataclass(frozen=True)
class SuvDetails:
    """The values in force, corrections included.

    ``factor`` turns the scanner's rescaled values into SUVbw; ``slice_factors`` replaces it where
    each slice has its own decay. The other factors turn SUVbw into SUL (James with 128, as in
    PERCIST, or Janmahasatian, as in the EANM guideline) or into SUVbsa in cm²/ml.
    """

    weight_kg: float | None = None
    height_cm: float | None = None
    sex: str | None = None
    dose_mbq: float | None = None
    half_life_s: float | None = None
    injected_at: datetime | None = None
    reference_at: datetime | None = None
    uptake_minutes: float | None = None
    factor: float | None = None
    slice_factors: tuple[float, ...] = ()
    rule: str = ""
    no_suv_reason: str = ""
    lean_mass_factor: float | None = None
    janmahasatian_factor: float | None = None
    no_lean_mass_reason: str = ""
    surface_area_factor: float | None = None
    no_surface_area_reason: str = ""


class _NoSuvError(Exception):
    pass


def suv_details(series: Series) -> SuvDetails:
    if series.pet is None:
        reason = f"{series.label} is not a PET."
        return SuvDetails(
            no_suv_reason=reason, no_lean_mass_reason=reason, no_surface_area_reason=reason
        )
    given = {name: value for name, value in asdict(series.corrections).items() if value}
    if series.corrections.injected_at:  # Scanners write local time.
        given["injected_at"] = series.corrections.injected_at.replace(tzinfo=None)
    pet = replace(series.pet, **given)
    elapsed_s = _elapsed_s(pet)
    details = SuvDetails(
        pet.weight_kg,
        pet.height_cm,
        pet.sex,
        pet.dose_mbq,
        pet.half_life_s,
        pet.injected_at,
        pet.reference_at,
        uptake_minutes=None if elapsed_s is None else elapsed_s / 60,
    )
    try:
        factors, rule = _factors(series, series.pet, pet)
    except _NoSuvError as cause:
        reason = f"{series.label} has no SUV: {cause}."
        return replace(
            details, no_suv_reason=reason, no_lean_mass_reason=reason, no_surface_area_reason=reason
        )
    per_slice = tuple(factors) if len(factors) > 1 else ()
    return _with_body_size(replace(details, factor=factors[0], slice_factors=per_slice, rule=rule))


def own_units(pet: PetHeader) -> str:
    """The name of the scanner's units, for a PET with no valid SUVbw."""
    if pet.units == "GML":
        return f"g/ml ({pet.suv_type or 'BW'})"
    names = {"BQML": Units.BQ_PER_ML.value, "CM2ML": "cm²/ml", "": Units.UNKNOWN.value}
    return names.get(pet.units, pet.units)


def mean_count_time_s(duration_s: float, half_life_s: float) -> float:
    """How long after a frame's start the count rate equals the frame's average."""
    rate = math.log(2) / half_life_s
    decays = rate * duration_s
    return math.log(decays / -math.expm1(-decays)) / rate if decays > 0 else 0.0


def _factors(series: Series, header: PetHeader, pet: PetHeader) -> tuple[list[float], str]:
    if not series.attenuation_corrected:
        raise _NoSuvError("it is not corrected for attenuation")
    if pet.has_intercept:
        raise _NoSuvError("its rescale intercept is not zero, which PET does not allow")
    if pet.units == "CNTS" and pet.philips_suv_factor:
        return [pet.philips_suv_factor * _correction(header, pet)], "Philips SUV scale factor"
    if pet.units in ("GML", "CM2ML"):
        factor, rule = _from_stored_suv(header, pet)
        return [factor * _correction(header, pet)], rule
    if not series.is_dicom:
        raise _NoSuvError("its file does not say to what time the activity is decay-corrected")
    if pet.units == "BQML":
        return _from_activity(pet)
    if pet.units == "CNTS" and pet.philips_activity_factor:
        factors, rule = _from_activity(pet)
        scaled = [factor * pet.philips_activity_factor for factor in factors]
        return scaled, f"Philips activity scale factor, then {rule}"
    raise _NoSuvError(f"its units ({pet.units or 'not stated'}) are not calibrated to activity")


def _from_activity(pet: PetHeader) -> tuple[list[float], str]:
    weight_kg = _need(pet.weight_kg, "patient weight")
    dose_mbq = _need(pet.dose_mbq, "injected dose")
    if dose_mbq < 1 and weight_kg > 2:
        raise _NoSuvError(f"a dose of {dose_mbq:g} MBq cannot be right. Correct it in its details")
    shares, rule = _shares_left(pet)
    return [weight_kg / (1000 * dose_mbq * share) for share in shares], f"Bq/ml, {rule}"


def _shares_left(pet: PetHeader) -> tuple[list[float], str]:
    """The share of the dose left at the time that the pixels stand for."""
    if pet.decay_correction == "ADMIN":
        return [1.0], "decay-corrected to the injection"
    if pet.decay_correction not in ("START", "NONE"):
        raise _NoSuvError("it does not say how it is corrected for decay")
    half_life_s = _need(pet.half_life_s, "half-life")
    injected_at = _need(pet.injected_at, "injection time")
    if (elapsed_s := _elapsed_s(pet)) is None:
        raise _NoSuvError("it does not say when it was acquired")
    if not -MAX_LEAD_S <= elapsed_s <= MAX_HALF_LIVES * half_life_s:
        raise _NoSuvError(
            f"an injection at {injected_at:%Y-%m-%d %H:%M} does not fit a scan at "
            f"{pet.reference_at:%Y-%m-%d %H:%M}. Correct the injection time in its details"
        )
    if pet.decay_correction == "START":
        return [0.5 ** (elapsed_s / half_life_s)], f"decay-corrected to {pet.reference_source}"
    if not pet.frames_s:
        raise _NoSuvError("it is not corrected for decay, and its slices' timing is not stated")
    times_s = [start + mean_count_time_s(length, half_life_s) for start, length in pet.frames_s]
    return [0.5 ** ((elapsed_s + t) / half_life_s) for t in times_s], "decayed slice by slice"


def _from_stored_suv(header: PetHeader, pet: PetHeader) -> tuple[float, str]:
    """Undo the scanner's normalisation, with the body size that the scanner used."""
    suv_type = "BSA" if pet.units == "CM2ML" else pet.suv_type or "BW"
    if suv_type == "BW":
        return 1.0, "stored as SUVbw"
    if suv_type != "BSA" and suv_type not in body_size.MASS_FORMULAS:
        raise _NoSuvError(f"its SUV type, {suv_type}, is not one that DICOM defines")
    weight_kg = _need(header.weight_kg or pet.weight_kg, "patient weight")
    height_cm = _need(header.height_cm or pet.height_cm, "patient height")
    if suv_type == "BSA":
        size = 10 * body_size.surface_area_m2(weight_kg, height_cm)
    else:
        sex = _need(header.sex or pet.sex, "patient sex")
        size = body_size.mass_kg(suv_type, weight_kg, height_cm, sex)
    if size <= 0:
        raise _NoSuvError(f"{weight_kg:g} kg and {height_cm:g} cm give no {suv_type} mass")
    return weight_kg / size, f"stored as SUV by {suv_type}"


def _correction(header: PetHeader, pet: PetHeader) -> float:
    """How an SUV that the scanner computed changes with the user's corrections."""
    ratio = 1.0
    if header.weight_kg and pet.weight_kg:
        ratio *= pet.weight_kg / header.weight_kg
    if header.dose_mbq and pet.dose_mbq:
        ratio *= header.dose_mbq / pet.dose_mbq
    retimed = (header.injected_at, header.half_life_s) != (pet.injected_at, pet.half_life_s)
    if retimed and header.injected_at and header.half_life_s:
        # Whatever time the pixels were corrected to, the scanner's SUV holds this decay.
        before, after = (
            _shares_left(replace(each, decay_correction="START"))[0][0] for each in (header, pet)
        )
        ratio *= before / after
    return ratio


def _with_body_size(details: SuvDetails) -> SuvDetails:
    weight_kg, height_cm, sex = details.weight_kg, details.height_cm, details.sex
    if not (weight_kg and height_cm):
        reason = f"The patient's {'height' if weight_kg else 'weight'} is not known."
        return replace(details, no_lean_mass_reason=reason, no_surface_area_reason=reason)
    area_m2 = body_size.surface_area_m2(weight_kg, height_cm)
    details = replace(details, surface_area_factor=10 * area_m2 / weight_kg)
    if not sex:
        return replace(details, no_lean_mass_reason="The patient's sex is not known.")
    james, janmahasatian = (
        body_size.mass_kg(formula, weight_kg, height_cm, sex) / weight_kg
        for formula in ("LBMJAMES128", "LBMJANMA")
    )
    details = replace(details, janmahasatian_factor=janmahasatian)
    if (bmi := body_size.body_mass_index(weight_kg, height_cm)) > body_size.JAMES_BMI_LIMIT[sex]:
        reason = f"James' lean mass does not hold at a body mass index of {bmi:.0f}."
        return replace(details, no_lean_mass_reason=reason)
    return replace(details, lean_mass_factor=james)


def _elapsed_s(pet: PetHeader) -> float | None:
    if pet.reference_at and pet.injected_at:
        return (pet.reference_at - pet.injected_at).total_seconds()
    return None


def _need(value: Value | None, name: str) -> Value:
    if not value:
        raise _NoSuvError(f"the {name} is missing. Enter it in the series' details")
    return value
