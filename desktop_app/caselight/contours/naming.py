"""What structures are called: TG-263 suggestions, roles read from names, and default colours."""

import re
from collections import Counter
from collections.abc import Iterable
from importlib.resources import files
from itertools import count

from caselight.contours.structure import Role

TG263_MAX_LENGTH = 16

# The cool ones first, since reds and yellows vanish on a fused PET.
_COLOURS = (
    (86, 220, 255),
    (120, 230, 120),
    (225, 130, 255),
    (110, 150, 255),
    (70, 225, 195),
    (255, 130, 185),
    (255, 99, 88),
    (255, 214, 64),
    (255, 160, 60),
    (200, 220, 130),
)
_COOL_COUNT = 5
_SEPARATOR = r"[ _-]?"
_SUFFIX = r"\d*([ _^].*)?"
_ROLE_NAMES = {
    Role.PRIMARY: rf"gtv{_SEPARATOR}(p|t|primary){_SUFFIX}",
    Role.NODE: rf"gtv{_SEPARATOR}(n|ln|nodes?){_SUFFIX}",
    Role.METASTASIS: rf"gtv{_SEPARATOR}(met|metastasis){_SUFFIX}",
    Role.PROSTATE: r"prostate",
    Role.REFERENCE: r"liver",
}
# A margin, a sum or an avoidance volume built on a lesion is not the lesion.
_DERIVED = r"\+|\d ?[mc]m|[ _](ptv|ctv|itv|prv|exp|ring|opt|eval|margin|minus|sum)"
_SERIAL_NAMES = {Role.PRIMARY: "GTVp", Role.NODE: "GTVn", Role.METASTASIS: "GTV"}
_TARGET = re.compile(
    r"(I?GTV|I?CTV|ITV|PTV!?)((p|n|sb|par|vas|v)?\d*)(_((CT|PT|MR|SP)\d*)+)?(_[A-Za-z]\w*?)?"
    r"(_(High|Mid|Low)\d*|_\d+(\.\d+)?(Gy)?(x\d+)?)?(-\d\d)?(\^\S+)?"
)


def default_colour(number: int) -> tuple[int, int, int]:
    return _COLOURS[number % len(_COLOURS)]


def least_used_colour(used: Iterable[tuple[int, int, int]]) -> tuple[int, int, int]:
    """Among those that show on hot uptake."""
    return min(_COLOURS[:_COOL_COUNT], key=Counter(used).__getitem__)


def guess_role(name: str, roi_type: str = "") -> Role:
    """Only where the name leaves no doubt. A bare "GTV" may be a primary or a node."""
    name = name.strip().lower()
    for role, pattern in _ROLE_NAMES.items():
        if re.fullmatch(pattern, name) and not re.search(_DERIVED, name):
            fitting = ("GTV",) if role.is_lesion else ("ORGAN", "OAR", "CTV", "AVOIDANCE")
            return role if roi_type in ("", "NONE", *fitting) else Role.OTHER
    return Role.OTHER


def suggests_tumour(name: str) -> bool:
    name = name.lower()
    return bool(re.search(r"gtv|tumou?r|lesion", name)) and not re.search(_DERIVED, name)


def standard_names() -> list[str]:
    listing = files("caselight_resources") / "structure_names.txt"
    lines = listing.read_text("utf-8").splitlines()
    return [name for line in lines if not line.startswith("#") for name in line.split()]


def suggest_names(typed: str = "", taken: Iterable[str] = ()) -> list[str]:
    """TG-263 names that hold every word typed, in any order: "left lung" finds Lung_L."""
    used = {name.casefold() for name in taken}
    words = re.findall(r"[a-z0-9]+", typed.lower())
    sides = {word[0].upper() for word in words if word in ("left", "right")}
    words = [word for word in words if word not in ("left", "right")]
    numbered = [_first_free(stem, used) for stem in ("GTVp", "GTVn")]
    found = [
        name
        for name in dict.fromkeys([*standard_names(), *numbered])
        if name.casefold() not in used
        and all(word in name.lower() for word in words)
        and all(name.endswith(f"_{side}") for side in sides)
    ]
    return sorted(found, key=lambda name: not name.lower().startswith(tuple(words[:1])))


def next_name(role: Role, taken: Iterable[str] = ()) -> str:
    """A name for a new structure that no other has, ignoring case."""
    used = {name.casefold() for name in taken}
    plain = {Role.PRIMARY: "GTVp", Role.PROSTATE: "Prostate", Role.REFERENCE: "Liver"}.get(role)
    if plain and plain.casefold() not in used:
        return plain
    return _first_free(_SERIAL_NAMES.get(role) or f"{plain or 'Structure'}^", used)


def tg263_problem(name: str, taken: Iterable[str] = ()) -> str | None:
    """Why a name departs from TG-263, as advice. Any name may still be used."""
    if name.casefold() in {other.casefold() for other in taken}:
        return "Another structure has this name."
    if len(name) > TG263_MAX_LENGTH:
        return f"TG-263 names have at most {TG263_MAX_LENGTH} characters."
    if " " in name:
        return "TG-263 names have no spaces."
    if re.match(r"I?[GC]TV|[IP]TV", name, re.IGNORECASE) and not _TARGET.fullmatch(name):
        return "TG-263 targets read like GTVp1, CTVn_High or PTV_5040."
    return None


def _first_free(stem: str, used: set[str]) -> str:
    return next(name for number in count(1) if (name := f"{stem}{number}").casefold() not in used)
