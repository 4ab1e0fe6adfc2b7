"""Time-to-event endpoints from columns of dates."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from caselight.cases.study import EndpointColumns
from caselight.runtime.arrays import Array
from caselight.stats.outcome import CENSORED, COMPETING, EVENT
from caselight.tables.table import Table

DAYS_PER_YEAR = 365.25


@dataclass(frozen=True, slots=True, eq=False)
class Endpoint:
    """Days are counted from 1970, and NaN where they are not known."""

    name: str
    status: Array
    origin_day: Array
    end_day: Array

    @property
    def status_column(self) -> str:
        return f"endpoint_{self.name}"

    @property
    def years_column(self) -> str:
        return f"endpoint_{self.name}_years"

    def columns(self, not_before_day: Array | None = None) -> dict[str, Array]:
        """Status and years. Whose follow-up ends by the origin was never at risk, and has none."""
        origin = self.origin_day
        if not_before_day is not None:
            origin = np.where(not_before_day > origin, not_before_day, origin)
        years = (self.end_day - origin) / DAYS_PER_YEAR
        is_known = (years > 0) & ~np.isnan(self.status)
        return {
            self.status_column: np.where(is_known, self.status, np.nan),
            self.years_column: np.where(is_known, years, np.nan),
        }


def endpoints(table: Table, chosen: EndpointColumns) -> tuple[list[Endpoint], dict[str, Array]]:
    """Those that the columns allow and, by cause, the rows that lack one or more of them."""
    origin, seen, spread, died = (
        _days(table, column)
        for column in (chosen.origin, chosen.last_seen, chosen.metastasis, chosen.death)
    )
    has_spread, has_died = ~np.isnan(spread), ~np.isnan(died)
    by_cancer = (
        table.yes_no(chosen.died_of_cancer) if chosen.died_of_cancer else np.zeros(len(table))
    )
    impossible = spread > died
    undated_death = (by_cancer == 1) & ~has_died
    origin = np.where(impossible | undated_death, np.nan, origin)
    # A metastasis shows that the patient was alive that day, whatever the last visit says.
    last = np.where(has_died, died, np.fmax(seen, spread))
    first = np.where(has_spread, spread, last)

    def built() -> Iterator[Endpoint]:
        if chosen.metastasis:
            status = np.select([has_spread, has_died], [EVENT, COMPETING], CENSORED)
            yield Endpoint("metastasis", status.astype(float), origin, first)
        if chosen.metastasis and chosen.death:
            yield Endpoint("metastasis_free_survival", 1.0 * (has_spread | has_died), origin, first)
        if chosen.death and chosen.died_of_cancer:
            cause = np.select([by_cancer == 1, by_cancer == 0], [EVENT, COMPETING], np.nan)
            yield Endpoint("cancer_death", np.where(has_died, cause, CENSORED), origin, last)
        if chosen.death:
            yield Endpoint("overall_survival", 1.0 * has_died, origin, last)

    lacking = {
        "metastasis is dated after death": impossible,
        "died of cancer, but has no date of death": undated_death,
        "has no origin": np.isnan(origin) & ~impossible & ~undated_death,
        "has no event and no last follow-up": np.isnan(first),
        "an event or the last follow-up is not after the origin": first <= origin,
        "has no cause of death": has_died & np.isnan(by_cancer),
    }
    return list(built()), {cause: np.flatnonzero(rows) for cause, rows in lacking.items()}


def day_numbers(dates: object) -> Array:
    days = np.array(dates, "datetime64[D]")
    return np.where(np.isnat(days), np.nan, days.astype(np.int64))


def _days(table: Table, column: str) -> Array:
    return day_numbers(table.dates(column) if column else [None] * len(table))
