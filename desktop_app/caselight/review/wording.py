"""How patients, dates and numbers read on screen and in the report."""

import math
from datetime import date

from caselight.imaging.series import Patient


def person_name(patient: Patient) -> str:
    family, *given = (part.strip() for part in patient.name.partition("=")[0].split("^"))
    return ", ".join(filter(None, (family, " ".join(filter(None, given)))))


def patient_text(patient: Patient) -> str:
    born = f"born {date_text(patient.birth_date)}" if patient.birth_date else ""
    name = person_name(patient) or "an unnamed patient"
    known_as = f"ID {patient.id}" if patient.id and patient.id != name else ""
    details = ", ".join(filter(None, (known_as, born)))
    return f"{name} ({details})" if details else name


def date_text(day: date | None) -> str:
    return f"{day.day} {day:%b %Y}" if day else ""


def number_text(value: float | None, decimals: int, signed: bool = False) -> str:
    """A dash where there is no number, and a true minus sign."""
    if value is None or not math.isfinite(value):
        return "–"
    sign = "+" if signed and round(value, decimals) else ""
    return f"{value:{sign}z.{decimals}f}".replace("-", "−")


def significant_text(value: float, digits: int = 3) -> str:
    """For numbers of any size, in at most about seven characters."""
    if not math.isfinite(value):
        return "–"
    text = f"{value:.0f}" if 10 ** (digits - 1) <= abs(value) < 1e6 else f"{value:.{digits}g}"
    return text.replace("e+0", "e").replace("e+", "e").replace("e-0", "e-").replace("-", "−")
