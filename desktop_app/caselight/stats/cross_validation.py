"""Predictions for patients that a model has not seen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError
from caselight.runtime.progress import SILENT, Progress
from caselight.stats.accuracy import auc
from caselight.stats.estimates import Estimate
from caselight.stats.outcome import Outcome
from caselight.stats.splits import Split

Predictor = Callable[[Array], Array]
Learner = Callable[[Array, Outcome], Predictor]
"""Does all the learning (selection, scaling, fitting, thresholds) from the rows it is given."""


@dataclass(frozen=True, slots=True, eq=False)
class HeldOut:
    predictions: Array
    """By repeat, then row, then any further axis of the predictor's. NaN if never held out."""
    predictors: tuple[Predictor, ...]

    @property
    def mean(self) -> Array:
        return np.asarray(self.predictions.mean(axis=0))

    def measure(self, of: Callable[[Array], Estimate]) -> Estimate:
        """The mean over repeats, with the mean interval: repeats add no patients."""
        found = [of(predictions) for predictions in self.predictions]
        return Estimate(*np.mean([(e.value, e.se, e.low, e.high) for e in found], axis=0).tolist())

    def auc(self, outcome: Outcome, horizon: float | None = None) -> Estimate:
        def of(predictions: Array) -> Estimate:
            held = ~np.isnan(predictions)
            # Folds that learned the same constant must tie, whatever their rounding.
            return auc(predictions[held].astype(np.float32), outcome[held], horizon)

        return self.measure(of)


def cross_validate(
    learn: Learner, x: Array, outcome: Outcome, splits: Sequence[Split], progress: Progress = SILENT
) -> HeldOut:
    """Where the inputs are not one array, let ``x`` be row numbers and look them up."""
    predictors, results = [], []
    for done, split in enumerate(splits):
        progress.update(done / len(splits), "Cross-validating")
        try:
            predictors.append(learn(x[split.train], outcome[split.train]))
        except InputError as error:
            raise InputError(f"In fold {done + 1} of {len(splits)}: {error}") from error
        results.append(predictors[-1](x[split.test]))
    repeats = max(split.repeat for split in splits) + 1
    predictions = np.full((repeats, len(outcome), *results[0].shape[1:]), np.nan)
    for split, result in zip(splits, results, strict=True):
        predictions[split.repeat, split.test] = result
    return HeldOut(predictions, tuple(predictors))
