"""What a column seems to hold, so that each list offers the columns that suit it."""

from contextlib import suppress
from enum import Enum, auto

import numpy as np

from caselight.runtime.errors import InputError
from caselight.tables import cells
from caselight.tables.joined import JoinedTable

MOST_LEVELS = 12
_ROWS_SAMPLED = 400


class Kind(Enum):
    STATUS = auto()
    """Yes or no, or 0, 1 and 2."""
    GRADE = auto()
    """A few whole numbers, which serve as numbers or as groups."""
    NUMBER = auto()
    CATEGORY = auto()
    DATE = auto()
    TEXT = auto()


NUMERIC = (Kind.NUMBER, Kind.GRADE, Kind.STATUS)
GROUPING = (Kind.STATUS, Kind.GRADE, Kind.CATEGORY)


def kinds_of(table: JoinedTable, names: list[str]) -> dict[str, Kind]:
    """From rows spread over the table. An analysis reads every cell, and names a wrong one."""
    sample = table.rows(np.arange(0, len(table), max(1, len(table) // _ROWS_SAMPLED)))
    found = {name: _kind(sample, name) for name in names}
    return {name: kind or _kind(table, name) or Kind.TEXT for name, kind in found.items()}


def _kind(table: JoinedTable, name: str) -> Kind | None:
    with suppress(InputError):
        numbers = table.numbers(name)
        if not len(levels := np.unique(numbers[~np.isnan(numbers)])):
            return None
        if np.isin(levels, (0, 1, 2)).all():
            return Kind.STATUS
        if all(cells.date_readings(f"{level:.0f}") for level in levels):
            return Kind.DATE
        is_few = len(levels) <= MOST_LEVELS and 2 * len(levels) <= len(table)
        return Kind.GRADE if is_few and (levels % 1 == 0).all() else Kind.NUMBER
    with suppress(InputError):
        table.yes_no(name)
        return Kind.STATUS
    texts = set(filter(None, table.labels(name)))
    some = sorted(texts)[:: max(1, len(texts) // 40)]
    if 2 * sum(bool(cells.date_readings(text)) for text in some) > len(some):
        return Kind.DATE
    numeric = sum(bool(cells.number_readings(cells.split_bound(text)[1])) for text in some)
    if 2 * numeric > len(some) and len(texts) > MOST_LEVELS:
        return Kind.NUMBER
    return Kind.CATEGORY if len(texts) <= 2 * MOST_LEVELS else Kind.TEXT
