"""Training attention on a class, a grade or time to event, validated on unseen patients."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from caselight.pathology.bag import Bag
from caselight.pathology.mil import AttentionModel, Task, alike, attend
from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError
from caselight.runtime.progress import SILENT, Progress
from caselight.stats.accuracy import auc
from caselight.stats.concordance import harrell_c
from caselight.stats.estimates import Estimate
from caselight.stats.outcome import Outcome
from caselight.stats.roster import Roster

Weights: TypeAlias = dict[str, Tensor]

FOLDS = 5
_HIDDEN = 16
_BAGS_PER_STEP, _TILES_PER_BAG = 32, 256
_EPOCHS, _LEAST_STEPS = 20, 120


@dataclass(frozen=True, slots=True, eq=False)
class LabelledBag:
    """``label`` is 0 or 1 for a class, a number for a grade, and 1 for an event at ``time``."""

    patient: str
    bag: Bag
    label: float
    time: float | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Trained:
    """``model`` is fitted on everyone; each ``held_out`` score is from a fit without its fold."""

    model: AttentionModel
    held_out: Array
    fold: Array
    patients: int
    roster: Roster
    slides: Roster
    metric: str
    validation: Estimate


def train(
    cohort: Sequence[LabelledBag], task: Task, seed: int = 0, progress: Progress = SILENT
) -> Trained:
    """The settings are fixed, so nothing is tuned on the folds that are reported."""
    _check(cohort, task)
    random = np.random.default_rng(seed)
    labels = np.array([one.label for one in cohort], float)
    fold = assign_folds([one.patient for one in cohort], labels.tolist(), random)
    held_out = np.empty(len(cohort))
    for index in range(FOLDS + 1):
        step = progress.part(index / (FOLDS + 1), (index + 1) / (FOLDS + 1))
        # The last round leaves nobody out.
        model = _fit(
            [cohort[row] for row in np.flatnonzero(fold != index).tolist()], task, random, step
        )
        for row in np.flatnonzero(fold == index).tolist():
            held_out[row] = model.pool(cohort[row].bag).score
    patients, whose = np.unique([one.patient for one in cohort], return_inverse=True)
    roster = Roster.of(patients.tolist(), np.bincount(whose, held_out) / np.bincount(whose))
    slides = Roster.of(sorted({tile.slide for one in cohort for tile in one.bag.tiles}))
    return Trained(
        model, held_out, fold, len(patients), roster, slides, *_validation(cohort, task, held_out)
    )


def assign_folds(
    groups: Sequence[str], strata: Sequence[float] | Sequence[str], random: np.random.Generator
) -> Array:
    """A fold for each row. A group stays together, and each stratum is dealt round the folds."""
    stratum_of: dict[str, Any] = dict(sorted(zip(groups, strata, strict=True)))
    names = sorted(random.permutation(list(stratum_of)).tolist(), key=stratum_of.__getitem__)
    fold_of = {name: place % FOLDS for place, name in enumerate(names)}
    return np.array([fold_of[group] for group in groups])


def initial_weights(sample: Array, random: np.random.Generator) -> dict[str, Array]:
    """Standardisation from a sample of tiles, and attention that starts out even."""
    width = sample.shape[1]
    spread = sample.std(0)
    weights = {
        "centre": sample.mean(0),
        "scale": np.where(spread > 1e-6, spread, 1),
        "head": np.zeros((width, 1)),
        "bias": np.zeros(1),
        "tanh": random.normal(0, width**-0.5, (width, _HIDDEN)),
        "gate": random.normal(0, width**-0.5, (width, _HIDDEN)),
        "weigh": np.zeros(_HIDDEN),
        "lean": np.ones(1),
    }
    return {name: value.astype(np.float32) for name, value in weights.items()}


def descend(
    start: dict[str, Array],
    loss: Callable[[Weights], Tensor],
    steps: int,
    progress: Progress = SILENT,
) -> dict[str, Array]:
    """AdamW on a loss that draws its own batch, with a rate that falls to zero."""
    weights = {name: torch.tensor(value) for name, value in start.items()}
    wide = [weights[name].requires_grad_() for name in ("head", "tanh", "gate")]
    narrow = [weights[name].requires_grad_() for name in ("bias", "weigh", "lean")]
    # Adam moves every weight alike, so a step's effect would grow with the number of features.
    wide_rate = min(0.02, 1 / len(weights["head"]))
    optimiser = torch.optim.AdamW(wide, lr=wide_rate, weight_decay=0.02 / wide_rate)
    optimiser.add_param_group({"params": narrow, "lr": 0.02, "weight_decay": 0})
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for step in range(steps):
        progress.update(step / steps, "Training")
        optimiser.zero_grad()
        torch.autograd.backward(loss(weights))
        optimiser.step()
        schedule.step()
    return {name: value.detach().numpy() for name, value in weights.items()}


def cox_loss(log_hazard: Tensor, time: Tensor, event: Tensor) -> Tensor:
    """Minus the log partial likelihood per event, with Breslow's ties."""
    at_risk = log_hazard.expand(len(time), -1).masked_fill(time < time[:, None], -torch.inf)
    return ((at_risk.logsumexp(1) - log_hazard) * event).sum() / event.sum().clamp(min=1)


def _fit(
    cohort: Sequence[LabelledBag], task: Task, random: np.random.Generator, progress: Progress
) -> AttentionModel:
    bags = [one.bag for one in cohort]
    labels = torch.tensor([float(one.label) for one in cohort])
    times = torch.tensor([one.time or 0.0 for one in cohort])
    if task == "grade":
        labels = (labels - labels.min()) / (labels.max() - labels.min()).clamp(min=1e-9)
    tile_count = min(_TILES_PER_BAG, max(len(bag.tiles) for bag in bags))
    batches = _batches(len(bags), random)

    def loss(weights: Weights) -> Tensor:
        rows = next(batches)
        features = np.stack([_drawn(bags[row], tile_count, random) for row in rows])
        outputs = attend(weights, torch.from_numpy(features), torch)[0]
        if task == "survival":
            return cox_loss(outputs, times[rows], labels[rows])
        return functional.binary_cross_entropy_with_logits(outputs, labels[rows])

    start = initial_weights(np.concatenate([_drawn(bag, 32, random) for bag in bags]), random)
    steps = max(_LEAST_STEPS, _EPOCHS * len(bags) // _BAGS_PER_STEP)
    weights = descend(start, loss, steps, progress)
    if task == "survival":
        # The Cox loss leaves the level free.
        weights["bias"] -= np.median([attend(weights, bag.features)[0] for bag in bags])
    return AttentionModel(bags[0].encoder, bags[0].tiling, weights, task)


def _batches(count: int, random: np.random.Generator) -> Iterator[Array]:
    while True:
        yield from np.array_split(random.permutation(count), -(-count // _BAGS_PER_STEP))


def _drawn(bag: Bag, count: int, random: np.random.Generator) -> Array:
    """A small bag is repeated, which leaves its weighted mean as it was."""
    rows = random.choice(len(bag.tiles), min(count, len(bag.tiles)), replace=False)
    return np.asarray(bag.features[np.resize(rows, count)], np.float32)


def _validation(cohort: Sequence[LabelledBag], task: Task, scores: Array) -> tuple[str, Estimate]:
    """A patient counts once for each outcome they have, with the mean of their bags' scores."""
    grouped: dict[tuple[str, float, float], list[float]] = {}
    for one, score in zip(cohort, scores, strict=True):
        grouped.setdefault((one.patient, one.label, one.time or 0.0), []).append(score)
    labels, times = np.array([key[1:] for key in grouped]).T
    means = np.array([np.mean(values) for values in grouped.values()])
    if task == "class":
        return "AUC", auc(means, Outcome(labels))
    if task == "grade":
        return "Concordance", harrell_c(
            means, Outcome(np.ones(len(means)), labels.max() - labels)
        ).c
    return "Harrell's C", harrell_c(means, Outcome(labels, times)).c


def _check(cohort: Sequence[LabelledBag], task: Task) -> None:
    owners: dict[str, str] = {}
    for one in cohort:
        bag = one.bag
        if not bag.tiles or not bag.complete:
            raise InputError(f"Patient {one.patient} has no finished tiles to train on.")
        if not alike(bag, cohort[0].bag):
            raise InputError(
                f"Patients {cohort[0].patient} and {one.patient} have features from different "
                "encoders or scales."
            )
        for slide in {tile.slide for tile in bag.tiles}:
            if owners.setdefault(slide, one.patient) != one.patient:
                raise InputError(f"Patients {owners[slide]} and {one.patient} share a slide.")
        if not np.isfinite(one.label) or (task != "grade" and one.label not in (0, 1)):
            raise InputError(f"Patient {one.patient} has the outcome {one.label:g}, not 0 or 1.")
        if task == "survival" and not (one.time is not None and 0 <= one.time < np.inf):
            raise InputError(f"Patient {one.patient} needs a follow-up time of 0 or more.")
    lowest = 0 if task == "survival" else min((one.label for one in cohort), default=0)
    above = {one.patient for one in cohort if one.label > lowest}
    others = {one.patient for one in cohort if one.label == lowest or task != "class"}
    if min(len(above), len(others)) < FOLDS:
        needed = {"class": "of each class", "grade": "above the lowest grade"}.get(
            task, "with events"
        )
        raise InputError(f"Training needs at least {FOLDS} patients {needed}.")
