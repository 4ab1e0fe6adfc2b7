"""One value as a person types it. Forms, ``--set`` and tables all parse through here.

Each parser raises ``InputError`` quoting the text. The caller adds where it was typed.
"""

import math
import re
from dataclasses import dataclass
from datetime import date
from typing import Literal

from caselight.runtime.errors import InputError

DecimalMark = Literal[".", ","]

MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "nat", "null", "<na>", "#n/a", "unknown", "missing"}
    | {"not available", "[not available]", "-", "--", "–", "—", ".", "?"}
    | {"#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!", "#nv"}
)
_YES = {"1", "1.0", "1,0", "y", "yes", "t", "true", "✓", "+", "pos", "positive", "present"}
_YES |= {"ja", "j", "wahr", "oui", "vrai", "si", "sí"}
_NO = {"0", "0.0", "0,0", "n", "no", "f", "false", "neg", "negative", "absent", "none"}
_NO |= {"-", "nein", "falsch", "non", "faux"}
_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)

_PLAIN = r"[+-]?(?:\d+{0}?\d*|{0}\d+)(?:e[+-]?\d+)?"
_GROUPED = r"[+-]?[1-9]\d{{0,2}}(?:[{1} ']\d{{3}})+(?:{0}\d*)?"
_NUMBER: dict[DecimalMark, re.Pattern[str]] = {
    ".": re.compile(f"{_PLAIN}|{_GROUPED}".format(r"\.", ",")),
    ",": re.compile(f"{_PLAIN}|{_GROUPED}".format(",", ".")),
}
_LONGEST_NUMBER = 400
_TYPOGRAPHY = str.maketrans("−–\u00a0\u202f\u2009’", "--   '")
_TYPOGRAPHY |= {code + 0xFEE0: code for code in range(0x21, 0x7F)}  # Full-width forms.
_TIME_OF_DAY = re.compile(r"(?:,? |t)\d{1,2}:\d\d[\d:.]* ?(?:[ap]m|z|utc|[+-][\d:]+)?$")


@dataclass(frozen=True, slots=True)
class Censored:
    """A measurement, or the limit of the assay that it lay beyond."""

    value: float
    bound: Literal["", "<", ">"] = ""

    def __str__(self) -> str:
        return f"{self.bound}{self.value:g}"


@dataclass(frozen=True, slots=True)
class TStage:
    """A T category such as ``T3a``, and whether the text called it clinical or pathological."""

    category: str
    basis: Literal["", "c", "p"] = ""


@dataclass(frozen=True, slots=True)
class Gleason:
    primary: int
    secondary: int

    @property
    def total(self) -> int:
        return self.primary + self.secondary

    @property
    def grade_group(self) -> int:
        """ISUP 2014."""
        if self.total == 7:
            return 2 if self.primary < self.secondary else 3
        return {8: 4, 9: 5, 10: 5}.get(self.total, 1)


def is_missing(text: str) -> bool:
    return _tidy(text) in MISSING


def number_readings(text: str, unit: str = "") -> dict[DecimalMark, float]:
    """What the text means under each decimal mark that it fits. Empty if it is no number."""
    digits = _tidy(text).removesuffix(_tidy(unit)).rstrip()
    exponent = "e-2" if digits.endswith("%") and "e" not in digits else ""
    digits = digits[:-1].rstrip() if exponent else digits
    readings: dict[DecimalMark, float] = {}
    for mark, pattern in _NUMBER.items():
        if len(digits) < _LONGEST_NUMBER and pattern.fullmatch(digits):
            value = float(re.sub(rf"[^\de+\-{mark}]", "", digits).replace(",", ".") + exponent)
            if math.isfinite(value):
                readings[mark] = value
    return readings


def parse_number(text: str, decimal: DecimalMark | None = None, unit: str = "") -> float:
    """``4.5``, ``4,5``, ``1 234,5`` or ``4.5 ng/mL``. ``17%`` is 0.17 unless the unit is ``%``.

    ``decimal`` settles ``1,234``, which is otherwise refused. ``1.234`` alone has a decimal point.
    """
    readings = number_readings(text, unit)
    if not readings:
        limit = text.lstrip().startswith(("<", ">", "≤", "≥"))
        raise InputError(f"{quoted(text)} is {'a limit, not' if limit else 'not'} a number.")
    if decimal in readings:
        return readings[decimal]
    if len(set(readings.values())) > 1 and "," in text:
        raise InputError(ambiguous_number(text, unit))
    return next(iter(readings.values()))


def ambiguous_number(text: str, unit: str = "") -> str:
    small, large = sorted(number_readings(text, unit).values(), key=abs)
    return (
        f"{quoted(text)} could be {small:g} or {large:g}. "
        "Write it with no thousands separator, or add a zero to its decimals."
    )


def split_bound(text: str) -> tuple[Literal["", "<", ">"], str]:
    match = re.match(r"\s*(?:(<=?|≤)|(>=?|≥))", text)
    return ("", text) if not match else ("<" if match[1] else ">", text[match.end() :])


def parse_censored(text: str, decimal: DecimalMark | None = None, unit: str = "") -> Censored:
    """``0.3``, ``<0.1`` or ``> 100``."""
    bound, number = split_bound(text)
    return Censored(parse_number(number, decimal, unit), bound)


def parse_yes_no(text: str) -> bool:
    if (word := _tidy(text)) in _YES or word in _NO:
        return word in _YES
    raise InputError(f"{quoted(text)} is not yes or no. Use yes/no, Y/N, true/false or 1/0.")


def date_readings(text: str) -> dict[bool, date]:
    """What the text means with the day first (True) and the month first. Empty if no date."""
    words = _TIME_OF_DAY.sub("", _tidy(text))
    if re.fullmatch(r"(19|20)\d{6}", words):
        words = f"{words[:4]}-{words[4:6]}-{words[6:]}"
    parts = re.split(r"[-/., ]+", re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", words).strip("."))
    if len(parts) != 3:
        return {}
    first, second, third = parts
    if len(first) == 4 and first.isdecimal():
        day_first = month_first = (first, second, third)
    elif second.isalpha() or re.fullmatch(r"\d+\. ?\d+\. ?\d+\.?", words):
        # No country writes a dotted date with the month first.
        day_first = month_first = (third, second, first)
    elif first.isalpha():
        day_first = month_first = (third, first, second)
    else:
        day_first, month_first = (third, second, first), (third, first, second)
    found = {True: _calendar_date(*day_first), False: _calendar_date(*month_first)}
    return {order: day for order, day in found.items() if day}


def parse_date(text: str, day_first: bool | None = None) -> date:
    """``2024-03-01``, ``1.3.2024``, ``1 Mar 2024``. ``01/03/2024`` needs ``day_first``."""
    readings = date_readings(text)
    if re.fullmatch(r"[1-5]\d{4}", text.strip()):
        raise InputError(f"{quoted(text)} is a spreadsheet's day count. Format the cell as a date.")
    if not readings:
        raise InputError(f"{quoted(text)} is not a date. Write it as YYYY-MM-DD.")
    if day_first in readings:
        return readings[day_first]
    if len(set(readings.values())) > 1:
        raise InputError(
            f"{quoted(text)} could be {readings[True]:%d %B %Y} or {readings[False]:%d %B %Y}. "
            "Write it as YYYY-MM-DD."
        )
    return next(iter(readings.values()))


def parse_t_stage(text: str) -> TStage:
    """``pT3a``, ``cT1c``, ``t2``, ``3b`` or ``ypT3aN0M0``."""
    match = re.fullmatch(
        r"y?([cp]?)t?([0-4][a-d]?|(?<=t)(?:x|is))(?:,?[cp]?n[0-3x+].*|,?[cp]?m[01x].*)?",
        _tidy(text).replace(" ", ""),
    )
    if not match:
        raise InputError(f"{quoted(text)} is not a T stage such as T2, cT1c or pT3a.")
    basis: Literal["", "c", "p"] = "c" if match[1] == "c" else "p" if match[1] else ""
    return TStage(f"T{match[2]}", basis)


def parse_gleason(text: str) -> Gleason:
    """``3+4``, ``3 + 4 = 7``, ``7 (3+4)``, ``7a`` or ``Gleason 4+3``."""
    words = re.sub(r"^(gleason|gs)(score)?:?", "", _tidy(text).replace(" ", ""))
    words = {"7a": "3+4", "7b": "4+3"}.get(words, words)
    match = re.fullmatch(r"(?:(\d\d?)[ab]?[(=])?([1-5])\+([1-5])\)?(?:[=(](\d\d?)[ab]?\)?)?", words)
    if not match:
        raise InputError(f"{quoted(text)} is not a Gleason score with both patterns, such as 3+4.")
    score = Gleason(int(match[2]), int(match[3]))
    if int(match[1] or match[4] or score.total) != score.total:
        raise InputError(f"The patterns in {quoted(text)} add up to {score.total}.")
    return score


def quoted(text: str) -> str:
    text = " ".join(text.split())
    return f'"{text}"' if len(text) <= 60 else f'"{text[:57]}…"'


def _tidy(text: str) -> str:
    return text.translate(_TYPOGRAPHY).strip().lower()


def _calendar_date(year: str, month: str, day: str) -> date | None:
    if len(month) >= 3:
        month = next((str(n) for n, name in enumerate(_MONTHS, 1) if name.startswith(month)), "")
    if not re.fullmatch(r"(\d\d|[12]\d{3}) \d\d? \d\d?", f"{year} {month} {day}"):
        return None
    full_year = int(year)
    if len(year) == 2:
        # Clinical dates lie in the past, or at most a visit ahead.
        full_year += 2000 if 2000 + full_year <= date.today().year + 1 else 1900
    try:
        return date(full_year, int(month), int(day))
    except ValueError:
        return None
