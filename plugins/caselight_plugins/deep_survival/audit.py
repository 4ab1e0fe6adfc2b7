"""What the attributions say across a cohort, and whether they can be believed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from captum.attr import ShapleyValueSampling

from caselight.runtime.arrays import Array
from caselight_plugins.deep_survival.gradients import Attributed, attribute, risk
from caselight_plugins.deep_survival.histories import Histories
from caselight_plugins.deep_survival.network import Network, tensors

WINDOW_MONTHS = (0, 6, 12, 18, 24, 36, 60, 600)
_SHAPLEY_PATIENTS, _SHAPLEY_ORDERS = 100, 25


@dataclass(frozen=True, slots=True, eq=False)
class Audit:
    """Attributions of the risk at one horizon, from zero PSA and median scores."""

    network: Network
    histories: Histories
    hazard: float
    found: Attributed

    @classmethod
    def of(cls, network: Network, histories: Histories, hazard: float) -> "Audit":
        start, hazards = np.zeros_like(histories.values), np.full(len(histories), hazard)
        return cls(network, histories, hazard, attribute(network, histories, start, hazards))

    def by_window(
        self, scores: Sequence[str], subgroups: Mapping[str, Array]
    ) -> list[dict[str, Any]]:
        """For each subgroup, the mean of what a patient's values in each window add together."""
        histories, steps = self.histories, self.histories.values.shape[1]
        months, sources = 12 * histories.years, {}
        for first, last in pairwise(WINDOW_MONTHS):
            inside = (histories.seen > 0) & (months <= last) & ((months > first) | (first == 0))
            total = (self.found.amounts[:, :steps] * inside).sum(axis=1)
            name = f"PSA, months {first} to {last}" if last < 600 else f"PSA, after month {first}"
            sources[name] = total, inside.any(axis=1)
        for place, name in enumerate(scores):
            sources[name] = self.found.amounts[:, steps + place], histories.absent[:, place] == 0
        return [
            {"subgroup": subgroup, "input": name, "patients": len(own)}
            | {"mean": float(own.mean()), "mean_absolute": float(np.abs(own).mean())}
            for subgroup, members in {"all": np.ones(len(months), bool), **subgroups}.items()
            for name, (amounts, has) in sources.items()
            if len(own := amounts[members & has])
        ]

    def faithfulness(self, seed: int) -> dict[str, float]:
        """How far the risk moves when one input is set to its baseline."""
        sizes = np.where(self._present, np.abs(self.found.amounts), np.nan)
        by_lot = np.where(self._present, np.random.default_rng(seed).random(sizes.shape), np.nan)
        picks = np.nanargmax(sizes, 1), np.nanargmax(by_lot, 1), np.nanargmin(sizes, 1)
        most, any_one, least = (np.abs(self._without(pick) - self.found.risks) for pick in picks)
        return {
            "masking_the_largest": float(most.mean()),
            "masking_at_random": float(any_one.mean()),
            "masking_the_smallest": float(least.mean()),
            "largest_moves_more_than_smallest": float(np.mean(most > least)),
        }

    def shap_agreement(self, seed: int) -> dict[str, float]:
        """With Shapley values sampled over the same inputs and baseline, patient by patient."""
        from scipy.stats import rankdata

        inputs, context = self._inputs[:_SHAPLEY_PATIENTS], self._context(_SHAPLEY_PATIENTS)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            shapley = ShapleyValueSampling(self._risk).attribute(
                inputs, 0.0, additional_forward_args=context, n_samples=_SHAPLEY_ORDERS
            )
        pairs = [
            np.array([ours[has], theirs[has]])
            for ours, theirs, has in zip(
                self.found.amounts, shapley.numpy(), self._present, strict=False
            )
        ]
        with np.errstate(invalid="ignore"):
            linear = [np.corrcoef(pair)[0, 1] for pair in pairs]
            ranked = [np.corrcoef(rankdata(pair, axis=1))[0, 1] for pair in pairs]
        return {
            "patients": len(pairs),
            "median_pearson": float(np.nanmedian(linear)),
            "median_spearman": float(np.nanmedian(ranked)),
            "same_largest": float(np.mean([np.ptp(np.abs(p).argmax(1)) == 0 for p in pairs])),
        }

    @property
    def _present(self) -> Array:
        return np.asarray(np.c_[self.histories.seen > 0, self.histories.absent == 0])

    @property
    def _inputs(self) -> torch.Tensor:
        return torch.cat(tensors(self.histories)[:2], 1)

    def _context(self, count: int | None = None) -> tuple[torch.Tensor, ...]:
        return tuple(part[:count] for part in tensors(self.histories)[2:])

    def _risk(self, inputs: torch.Tensor, *known: torch.Tensor) -> torch.Tensor:
        values, scores = inputs.tensor_split([self.histories.values.shape[1]], 1)
        return risk(self.network, values, scores, torch.tensor(self.hazard), *known)

    def _without(self, columns: Array) -> Array:
        masked = self._inputs.scatter(1, torch.from_numpy(columns[:, None]), 0.0)
        return self._risk(masked, *self._context()).numpy()
