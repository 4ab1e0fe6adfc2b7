"""A cohort's genomic scores, and its patients as they stood at each landmark."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from caselight.models.cohort import Cohort
from caselight.models.contract import Input
from caselight.models.fields import FIELDS, GENOMIC
from caselight.models.inputs import clinical, input_name
from caselight.models.marker_cohort import since_landmark
from caselight.models.markers import MarkerSeries
from caselight.models.sources import Clinical
from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError
from caselight.stats.outcome import Outcome
from caselight.tables.cells import parse_number, quoted
from caselight_plugins.deep_survival.histories import (
    HORIZONS_YEARS,
    LEAST_VALUES,
    Histories,
    had_salvage_hormones,
    known_at,
)
from caselight_plugins.deep_survival.training import Stack

LEAST_MEN, LEAST_EVENTS = 50, 15
_LAST_LANDMARK_YEARS = 8
_EVENTS_AT_A_LANDMARK = 5


def score_inputs(cohort: Cohort, named: str) -> list[Input]:
    """The standard scores, and those named as ``name:lowest:highest``, with commas between."""
    inputs = {
        f.name: clinical(f.name, optional=True) for f in FIELDS.values() if f.group == GENOMIC
    }
    for text in filter(None, map(str.strip, named.split(","))):
        if not (match := re.fullmatch(r"([^:]+):([^:]+):([^:]+)", text)):
            raise InputError(f"{quoted(text)} is not a score with its range, such as pam50:0:100.")
        low, high, name = parse_number(match[2]), parse_number(match[3]), input_name(match[1])
        if not low < high:
            raise InputError(f"The range of {match[1]}, {low:g} to {high:g}, is empty.")
        inputs[name] = Input(name, match[1].strip(), Clinical(name), "", (low, high), (), True)
        if not (cohort.column(inputs[name]) or cohort.cases):
            raise InputError(f"{cohort.table.source} has no column for the score {match[1]}.")
    return list(inputs.values())


@dataclass(frozen=True, slots=True, eq=False)
class Followed:
    series: Sequence[MarkerSeries]
    scores: Array
    """As shares of their ranges, NaN where absent."""
    outcome: Outcome

    def stack(self, landmarks: Sequence[float]) -> Stack:
        """Scores are not yet centred: each training set has its own medians."""
        rows = [
            (man, landmark, known)
            for landmark in landmarks
            for man, series in enumerate(self.series)
            if self.outcome.times[man] > landmark and not had_salvage_hormones(series, landmark)
            if len(known := known_at(series, landmark)) >= LEAST_VALUES
        ]
        if not rows:
            raise InputError(
                f"Nobody is event-free with {LEAST_VALUES} values at {landmarks[0]:g} years. "
                "Choose another landmark with --option landmark=YEARS."
            )
        men, times, histories = zip(*rows, strict=True)
        patients = np.array(men)
        outcome = since_landmark(self.outcome[patients], np.array(times), max(HORIZONS_YEARS))
        return Stack(Histories.of(histories, times, self.scores[patients]), outcome, patients)

    def training_stack(self, judged_years: float) -> Stack:
        """At the landmark that is judged, and at each whole year that enough events follow."""
        stack = self.stack([*dict.fromkeys([judged_years, *range(1, _LAST_LANDMARK_YEARS + 1)])])
        place = np.unique(stack.histories.landmarks, return_inverse=True)[1]
        events = np.bincount(place, stack.outcome.happened)
        at_landmark = stack.histories.landmarks == np.float32(judged_years)
        men, seen = int(at_landmark.sum()), int(stack.outcome.happened[at_landmark].sum())
        if men < LEAST_MEN or seen < LEAST_EVENTS:
            raise InputError(
                f"{men} patients are event-free with {LEAST_VALUES} values at {judged_years:g} "
                f"years, and {seen} have the event within 5 more. The model needs {LEAST_MEN} and "
                f"{LEAST_EVENTS}; try another landmark with --option landmark=YEARS."
            )
        return stack[np.flatnonzero(events[place] >= _EVENTS_AT_A_LANDMARK)]
