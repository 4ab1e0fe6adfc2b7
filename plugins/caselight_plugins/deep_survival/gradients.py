"""Integrated Gradients of the risk, for each PSA value and each score."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from captum.attr import IntegratedGradients
from torch import Tensor

from caselight.runtime.arrays import Array
from caselight_plugins.deep_survival.histories import Histories
from caselight_plugins.deep_survival.network import Network, one_core, tensors

COMPLETENESS = 0.005
"""The amounts sum to the change in risk within this share of it."""
_STEPS = (24, 96, 384, 1536)
# What single precision leaves of a change in risk that is next to nothing.
_ROUNDING = 1e-6


@dataclass(frozen=True, slots=True, eq=False)
class Attributed:
    """A row for each history. ``amounts`` has its readings' columns, then its scores'."""

    amounts: Array
    risks: Array
    baseline_risks: Array


def risk(
    network: Network, values: Tensor, scores: Tensor, hazard: Tensor, *known: Tensor
) -> Tensor:
    return -torch.expm1(-hazard * torch.exp(network(values, scores, *known).clamp(max=50)))


@one_core()
def attribute(
    network: Network, histories: Histories, baselines: Array, hazards: Array
) -> Attributed:
    """From ``baselines`` and median scores. Each row has the cumulative hazard of its horizon."""
    values, scores, *known = tensors(histories)
    start = torch.from_numpy(baselines.astype(np.float32)), torch.zeros_like(scores)
    context = torch.from_numpy(hazards.astype(np.float32)), *known
    with torch.no_grad():
        risks, before = (risk(network, *end, *context).numpy() for end in ((values, scores), start))
    method = IntegratedGradients(partial(risk, network))
    amounts = np.zeros((len(histories), values.shape[1] + scores.shape[1]))
    rows, change = np.arange(len(histories)), risks - before
    for steps in _STEPS:
        for some in np.array_split(rows, len(rows) * steps // 8192 + 1):
            ends = [tuple(part[some] for part in end) for end in ((values, scores), start, context)]
            amounts[some] = _integrated(method, *ends, steps=steps)
        missed = np.abs(amounts.sum(axis=1) - change) > COMPLETENESS * np.abs(change) + _ROUNDING
        if not len(rows := np.flatnonzero(missed)):
            break
    return Attributed(amounts, risks.astype(float), before.astype(float))


def _integrated(method: IntegratedGradients, *ends: tuple[Tensor, ...], steps: int) -> Array:
    inputs, start, context = ends
    if not inputs[1].shape[1]:
        # Captum cannot take an input with no columns.
        found = method.attribute(inputs[:1], start[:1], None, (inputs[1], *context), steps)
    else:
        found = method.attribute(inputs, start, None, context, steps)
    return torch.cat(found, 1).detach().numpy()
