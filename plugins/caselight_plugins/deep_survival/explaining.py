"""One patient's attributions, at each horizon and from each baseline, with their stability."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import product

import numpy as np

from caselight.models.markers import Attribution
from caselight.models.wording import percent
from caselight.runtime.arrays import Array
from caselight_plugins.deep_survival.gradients import attribute
from caselight_plugins.deep_survival.histories import Histories
from caselight_plugins.deep_survival.network import Network

ZERO, MEDIAN_PATH = "zero PSA", "the median PSA path"
ASSAY_ERROR = 0.1


def attributions(
    network: Network,
    hazards: Mapping[float, float],
    history: Histories,
    median_path: Array,
    scores: Mapping[str, str],
) -> tuple[Attribution, ...]:
    """``scores`` names each score as a sentence would, such as "Decipher 0.65"; empty if absent."""
    (values,), (years,), (below_limit,) = history.values, history.years, history.below_limit
    baselines = {ZERO: np.zeros_like(values), MEDIAN_PATH: np.interp(years, *median_path)}
    # As measured, all up, all down, and zigzagging both ways.
    zigzag, ones = (-1.0) ** np.arange(len(values)), np.ones(len(values))
    errors = ASSAY_ERROR * np.array([0 * ones, ones, -ones, zigzag, -zigzag]) * (1 - below_limit)
    cases = list(product(baselines, hazards))
    shaken = np.tile(np.maximum(values + errors, 0), (len(cases), 1)).astype(np.float32)
    found = attribute(
        network,
        replace(history[np.zeros(len(shaken), int)], values=shaken),
        np.repeat([baselines[baseline] for baseline, _ in cases], len(errors), axis=0),
        np.repeat([hazards[horizon] for _, horizon in cases], len(errors)),
    )
    names = [
        f"PSA {'<' if unseen else ''}{value:.4g} at month {12 * when:.0f}"
        for value, when, unseen in zip(values, years, below_limit, strict=True)
    ]
    told = []
    for place, (baseline, horizon) in enumerate(cases):
        first = place * len(errors)
        amounts = found.amounts[first : first + len(errors)]
        own, genomic = amounts[:, : len(values)], amounts[0, len(values) :].tolist()
        given = {name: amount for name, amount in zip(scores, genomic, strict=True) if scores[name]}
        risk, start = float(found.risks[first]), float(found.baseline_risks[first])
        lead = int(np.abs(own[0]).argmax())
        named = {names[lead]: float(own[0, lead])}
        if given:
            strongest = max(given, key=lambda name: abs(given[name]))
            named[scores[strongest]] = given[strongest]
        rest = float(amounts[0].sum()) - sum(named.values())
        steps = ", ".join(f"{name} {_moves(amount)}" for name, amount in named.items())
        sentence = (
            f"From {percent(start)} at {baseline}{' and median scores' if given else ''}, {steps} "
            f"and the rest {_moves(rest)}, for a {horizon:g}-year risk of {percent(risk)}."
        )
        drawn = years, own[0], own.min(axis=0), own.max(axis=0)
        words = sentence, _stability(amounts)
        told.append(Attribution(baseline, horizon, risk, start, *drawn, given, *words))
    return tuple(told)


def _moves(amount: float) -> str:
    return f"{'adds' if amount >= 0 else 'takes off'} {_points(amount)}"


def _points(amount: float) -> str:
    return f"{100 * abs(amount):.{0 if abs(amount) >= 0.0995 else 1}f} points"


def _stability(amounts: Array) -> str:
    leaders = np.abs(amounts).argmax(axis=1)
    verdict = "stays first" if (leaders == leaders[0]).all() else "can change"
    return (
        f"With errors of ±{ASSAY_ERROR} ng/mL an attribution moves by at most "
        f"{_points(np.abs(amounts - amounts[0]).max())}, and the largest {verdict}."
    )
