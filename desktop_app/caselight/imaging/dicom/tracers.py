"""One name for each tracer, from the many ways in which sites and scanners write it."""

import re
from typing import NamedTuple

from caselight.imaging.dicom.elements import Header


class Nuclide(NamedTuple):
    name: str
    element: str
    half_life_s: float
    codes: tuple[str, ...]


# The codes are those of DICOM's context group 4020, in SNOMED RT and SNOMED CT.
NUCLIDES = (
    Nuclide("F-18", "fluor", 6586.2, ("C-111A1", "77004003")),
    Nuclide("Ga-68", "gallium", 4062.6, ("C-131A3", "35337001")),
    Nuclide("C-11", "carbon", 1221.8, ("C-105A1", "40565003")),
    Nuclide("N-13", "nitrogen", 597.9, ("C-107A1", "21576001")),
    Nuclide("O-15", "oxygen", 122.24, ("C-B1038", "129504001")),
    Nuclide("Rb-82", "rubidium", 75.45, ("C-159A2", "79197006")),
    Nuclide("Cu-64", "copper", 45724.0, ("C-127A2", "3932008")),
    Nuclide("Zr-89", "zirconium", 282276.0, ("C-168A4", "63360001")),
    Nuclide("I-124", "iodine", 360806.0, ("C-114A5", "40937006")),
    Nuclide("Y-90", "yttrium", 230580.0, ("C-162A7", "14691008")),
    Nuclide("Lu-177", "lutetium", 574300.0, ("C-101ED", "447553000")),
)

# Matched in order against the text in lower case, without spaces or punctuation.
_TRACERS = (
    ("psma1007", "F-18 PSMA-1007"),
    ("dcfpyl|piflufolastat|pylarify|pylclari", "F-18 DCFPyL (PSMA)"),
    ("rhpsma|flotufolastat|posluma", "F-18 rhPSMA-7.3"),
    ("psma11|hbed|gozetotide|illuccix|locametz", "{} PSMA-11"),
    ("dcfbc", "F-18 DCFBC (PSMA)"),
    ("psma617", "{} PSMA-617"),
    ("psma", "{} PSMA"),
    ("fluciclovine|facbc|axumin", "F-18 fluciclovine"),
    ("dotatate|netspot|detectnet", "{} DOTATATE"),
    ("dotatoc|edotreotide", "{} DOTATOC"),
    ("dotanoc", "{} DOTANOC"),
    ("fapi", "{} FAPI"),
    ("cholin", "{} choline"),
    ("sodiumfluoride|naf(18)?$", "F-18 NaF"),
    ("fmiso|misonidazole", "F-18 FMISO"),
    ("fluorothymidine|flt(f18)?$", "F-18 FLT"),
    ("fdg|deoxyglucose|desoxyglu[ck]ose|deoxydglucose|fludeoxy|^cb1031$|^35321007$", "FDG"),
)


def nuclide_of(drug: Header) -> Nuclide | None:
    """By the code, its meaning or the half-life, in an item of the radiopharmaceutical sequence."""
    code = drug.item("RadionuclideCodeSequence")
    meaning = _squeezed(code.code("CodeMeaning"))
    half_life_s = drug.number("RadionuclideHalfLife") or 0
    for nuclide in NUCLIDES:
        symbol, mass = nuclide.name.lower().split("-")
        is_named = mass in meaning and (
            nuclide.element in meaning or meaning.replace(mass, "") == symbol
        )
        if is_named or code.code("CodeValue") in nuclide.codes:
            return nuclide
    return next((n for n in NUCLIDES if abs(half_life_s / n.half_life_s - 1) < 0.01), None)


def tracer_of(header: Header) -> str:
    """Empty where the header names none that is known."""
    drug = header.item("RadiopharmaceuticalInformationSequence")
    code = drug.item("RadiopharmaceuticalCodeSequence")
    nuclide = nuclide_of(drug)
    texts = (
        drug.code("Radiopharmaceutical"),
        code.code("CodeMeaning"),
        code.code("CodeValue"),
        *map(header.code, ("SeriesDescription", "ProtocolName", "StudyDescription")),
    )
    for text in map(_squeezed, texts):
        name = next((name for pattern, name in _TRACERS if re.search(pattern, text)), "")
        # Consoles offer FDG by default, and it stays there when another nuclide is chosen.
        if name and not (name == "FDG" and nuclide and nuclide.name != "F-18"):
            usual = "Ga-68" if name == "{} PSMA-11" else ""
            return name.format(nuclide.name if nuclide else usual).strip()
    return ""


def _squeezed(text: str) -> str:
    return re.sub("[^a-z0-9]", "", text.lower())
