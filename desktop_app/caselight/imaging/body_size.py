"""The measures of body size by which uptake is normalised, named by DICOM's SUV types."""

from collections.abc import Callable
from statistics import fmean

_Formula = Callable[[float, float], float]


def body_mass_index(weight_kg: float, height_cm: float) -> float:
    return weight_kg / (height_cm / 100) ** 2


def _james(linear: float, square: float) -> _Formula:
    return lambda weight, height: linear * weight - square * (weight / height) ** 2


def _janmahasatian(constant: float, per_bmi: float) -> _Formula:
    return lambda w, height: 9270 * w / (constant + per_bmi * body_mass_index(w, height))


def _ideal(at_152_cm: float, per_cm: float) -> _Formula:
    return lambda _, height: at_152_cm + per_cm * (height - 152)


MASS_FORMULAS = {
    "LBM": {"M": _james(1.10, 120), "F": _james(1.07, 148)},
    "LBMJAMES128": {"M": _james(1.10, 128), "F": _james(1.07, 148)},
    "LBMJANMA": {"M": _janmahasatian(6680, 216), "F": _janmahasatian(8780, 244)},
    "IBW": {"M": _ideal(48.0, 1.06), "F": _ideal(45.5, 0.91)},
}

# Where the derivative of James' formula in weight is zero: past it, more weight gives less mass.
JAMES_BMI_LIMIT = {"M": 1.10e4 / (2 * 128), "F": 1.07e4 / (2 * 148), "O": 2.17e4 / (2 * 276)}


def mass_kg(suv_type: str, weight_kg: float, height_cm: float, sex: str) -> float:
    """Lean or ideal mass. Sex O takes the mean of the male and the female value."""
    by_sex = MASS_FORMULAS[suv_type]
    return fmean(by_sex[each](weight_kg, height_cm) for each in ("MF" if sex == "O" else sex))


def surface_area_m2(weight_kg: float, height_cm: float) -> float:
    """Du Bois' formula."""
    return float(0.007184 * height_cm**0.725 * weight_kg**0.425)
