"""What happened to each patient."""

from dataclasses import dataclass

import numpy as np

from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError

CENSORED, EVENT, COMPETING = 0, 1, 2


@dataclass(frozen=True, slots=True, eq=False)
class Outcome:
    """Status is 0 for no event or censored, 1 for the event and 2 for a competing event.

    With no ``time`` the outcome is binary. With ``start``, a row is at risk in (start, time].
    """

    status: Array
    time: Array | None = None
    start: Array | None = None

    def __post_init__(self) -> None:
        codes = (CENSORED, EVENT) if self.time is None else (CENSORED, EVENT, COMPETING)
        if not np.isin(self.status, codes).all():
            raise InputError(f"An outcome must be one of {', '.join(map(str, codes))}.")
        object.__setattr__(self, "status", np.asarray(self.status).astype(np.int8))
        for name in ("time", "start"):
            if getattr(self, name) is not None:
                values = np.asarray(getattr(self, name), dtype=float)
                if values.shape != self.status.shape or not np.isfinite(values).all():
                    raise InputError(f"Each outcome needs its {name}.")
                object.__setattr__(self, name, values)
        if self.start is not None and (self.start >= self.times).any():
            raise InputError("Each interval must end after it starts.")
        if self.start is None and self.time is not None and (self.time < 0).any():
            raise InputError("A follow-up time is negative.")

    def __len__(self) -> int:
        return len(self.status)

    def __getitem__(self, rows: Array) -> "Outcome":
        time, start = (None if part is None else part[rows] for part in (self.time, self.start))
        return Outcome(self.status[rows], time, start)

    @property
    def times(self) -> Array:
        if self.time is None:
            raise InputError("This analysis needs a follow-up time for each patient.")
        return self.time

    @property
    def happened(self) -> Array:
        return np.asarray(self.status == EVENT)

    @property
    def events(self) -> int:
        return int(self.happened.sum())

    @property
    def has_competing(self) -> bool:
        return bool((self.status == COMPETING).any())

    def require_events(self) -> None:
        if not self.events:
            raise InputError(f"There are no events among the {len(self)} rows analysed.")
        if self.time is None and self.events == len(self):
            raise InputError(f"All {len(self)} rows analysed have the event; some must not.")

    def require_whole_follow_up(self) -> None:
        if self.start is not None:
            raise InputError("This analysis needs one row per patient, not start and stop times.")

    def require_horizon(self, horizon: float | None) -> None:
        """Refuse a horizon at which cases and controls cannot both be seen."""
        self.require_events()
        self.require_whole_follow_up()
        if self.time is None:
            if horizon is not None:
                raise InputError("A horizon needs a follow-up time for each patient.")
            return
        if horizon is None or not horizon >= 0:
            raise InputError("An outcome with follow-up times needs a horizon of zero or more.")
        if horizon >= self.time.max():
            raise InputError(
                f"The horizon {horizon:g} is not within follow-up, which ends at "
                f"{self.time.max():g}. Choose an earlier one, in the unit of the times."
            )
        if (first := self.time[self.happened].min()) > horizon:
            raise InputError(
                f"There are no events by the horizon {horizon:g}: the first is at {first:g}. "
                "Choose a later one, in the unit of the times."
            )
