"""The unit of time that a column's heading names."""

import re

from caselight.models.markers import DAYS_A_YEAR

YEARS_PER = {"years": 1.0, "months": 1 / 12, "weeks": 7 / DAYS_A_YEAR, "days": 1 / DAYS_A_YEAR}
_SPELLINGS = {
    "years": "years?|yrs?|y",
    "months": "months?|mos?|mths?",
    "weeks": "weeks?|wks?",
    "days": "days?|d",
}


def unit_in(heading: str) -> str:
    """One of ``YEARS_PER``, or empty."""
    words = _words(heading)
    named = (u for w in words for u, spelt in _SPELLINGS.items() if re.fullmatch(spelt, w))
    return next(named, "")


def holds_dates(heading: str) -> bool:
    """Unlike "days since the start date"."""
    before, date, _ = " ".join(["", *_words(heading), ""]).partition(" date ")
    return bool(date) and not unit_in(before)


def _words(heading: str) -> list[str]:
    return re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).lower())
