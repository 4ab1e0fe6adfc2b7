"""Training the network on patients stacked at several landmarks."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from caselight.runtime.arrays import Array
from caselight.runtime.progress import SILENT, Progress
from caselight.stats.cox import fit_cox
from caselight.stats.outcome import Outcome
from caselight.stats.splits import holdout
from caselight_plugins.deep_survival.histories import HORIZONS_YEARS, Histories
from caselight_plugins.deep_survival.network import OFFSET, Network, one_core, tensors

_BATCH, _MOST_EPOCHS, _PATIENCE = 512, 60, 6
_SCORE_DROPOUT = 0.1


@dataclass(frozen=True, slots=True, eq=False)
class Stack:
    """Each row's outcome counts from its landmark."""

    histories: Histories
    outcome: Outcome
    patients: Array

    def __getitem__(self, rows: Array) -> "Stack":
        return Stack(self.histories[rows], self.outcome[rows], self.patients[rows])


@dataclass(frozen=True, slots=True, eq=False)
class Trained:
    network: Network
    hazards: Mapping[float, float]
    """Breslow's cumulative hazard at each horizon, where the network gives zero."""
    epochs: int = 0

    def risks(self, histories: Histories) -> Array:
        """A column for each horizon."""
        ratios = np.exp(np.minimum(self.network.log_hazards(histories), 50))
        return np.asarray(-np.expm1(-np.outer(ratios, list(self.hazards.values()))))


def horizons_of(outcome: Outcome) -> tuple[float, ...]:
    return tuple(years for years in HORIZONS_YEARS if (outcome.times >= years).sum() >= 10)


@one_core()
def train(
    stack: Stack,
    encoder: str,
    horizons: tuple[float, ...],
    seed: int = 0,
    progress: Progress = SILENT,
) -> Trained:
    """A fifth of the patients say how many epochs help. Then it is trained on all for so many."""
    split = holdout(stack.outcome.status, 0.2, stack.patients, seed)
    watched = stack[split.test]
    losses: list[float] = []

    def has_peaked(network: Network) -> bool:
        progress.update(min(len(losses) / 30, 0.9), "Training the network")
        log_hazards = torch.from_numpy(network.log_hazards(watched.histories))
        losses.append(float(_cox_loss(log_hazards, watched.outcome)))
        return len(losses) - int(np.argmin(losses)) > _PATIENCE

    _descend(stack[split.train], encoder, _MOST_EPOCHS, seed, has_peaked)
    epochs = int(np.argmin(losses)) + 1
    network = _descend(stack, encoder, epochs, seed, lambda _: progress.cancelled.is_set())
    progress.check()

    # A last Cox fit on the output sets its scale, and gives the baseline hazard.
    fit = fit_cox(network.log_hazards(stack.histories), stack.outcome, ["network"], ridge=0.1)
    for layer in (network.linear, network.out):
        layer.weight.data *= float(fit.coef[0])
    at_zero = np.exp(-fit.means @ fit.coef)
    hazards = {years: float(fit.baselines[0].at(years) * at_zero) for years in horizons}
    return Trained(network.requires_grad_(False), hazards, epochs)


def varying(summaries: Array) -> Array:
    """The columns that a regression can use."""
    return np.flatnonzero(np.ptp(summaries, axis=0) > 1e-6)


def _descend(
    stack: Stack, encoder: str, epochs: int, seed: int, should_stop: Callable[[Network], bool]
) -> Network:
    random, network = np.random.default_rng(seed), _first_network(stack, encoder, seed)
    deep = [part for name, part in network.named_parameters() if name != "linear.weight"]
    groups: list[dict[str, Any]] = [
        {"params": deep},
        {"params": [network.linear.weight], "weight_decay": 0, "lr": 2e-3},
    ]
    optimiser = torch.optim.AdamW(groups, lr=1e-2, weight_decay=0.1)
    for _ in range(epochs):
        order = random.permutation(len(stack.outcome))
        for rows in np.array_split(order, len(order) // _BATCH + 1):
            batch = stack.histories[rows]
            # Any score may be absent later, even if this cohort always has it.
            lost = random.random(batch.scores.shape) < _SCORE_DROPOUT
            batch = replace(
                batch, scores=batch.scores * ~lost, absent=np.maximum(batch.absent, lost)
            )
            optimiser.zero_grad()
            torch.autograd.backward(_cox_loss(network(*tensors(batch)), stack.outcome[rows]))
            optimiser.step()
        if should_stop(network):
            break
    return network


def _first_network(stack: Stack, encoder: str, seed: int) -> Network:
    """It starts as the Cox model of its summaries, which a small cohort can already support."""
    histories = stack.histories
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        network = Network(encoder, histories.scores.shape[1])
    levels = np.log(histories.values[histories.seen > 0] + OFFSET)
    network.level.copy_(torch.tensor([levels.mean(), max(levels.std(), 0.1)]))
    if encoder != "none":
        summaries = network.summaries_of(histories)
        used = varying(summaries)
        coef = fit_cox(summaries[:, used], stack.outcome, ridge=5.0).coef
        network.linear.weight.data[0, used.tolist()] = torch.tensor(coef, dtype=torch.float32)
    return network


def _cox_loss(log_hazards: Tensor, outcome: Outcome) -> Tensor:
    """The negative partial log likelihood per event, with Breslow's ties."""
    order = np.argsort(-outcome.times)
    times, events = -outcome.times[order], np.flatnonzero(outcome.happened[order])
    ordered = log_hazards[torch.from_numpy(order)]
    last_at_risk = np.searchsorted(times, times[events], side="right") - 1
    at_risk = torch.logcumsumexp(ordered, 0)[torch.from_numpy(last_at_risk)]
    return (at_risk - ordered[torch.from_numpy(events)]).sum() / max(len(events), 1)
