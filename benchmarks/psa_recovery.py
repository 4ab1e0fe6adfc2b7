"""Whether the PSA models recover the truth of simulated men, and how soon they answer.

python benchmarks/psa_recovery.py [COHORTS]
"""

import sys
from dataclasses import replace

import numpy as np
from stopwatch import timed

from caselight.models.discovery import find_model
from caselight.models.scoring import evaluate
from caselight.stats.cox import fit_cox
from caselight.stats.estimates import Z95
from caselight_plugins.psa_trajectory import failure, sampler
from caselight_plugins.psa_trajectory.chain import PARAMETERS, parameters_of
from caselight_plugins.psa_trajectory.simulation import LOG_HAZARD_RATIOS, POPULATION, simulate

MEN = 2384
NOISE = np.array([POPULATION.log_noise, POPULATION.noise_slope])
COEF = list(LOG_HAZARD_RATIOS.values())
TRUTH = np.r_[
    parameters_of(POPULATION.mean, POPULATION.covariance, NOISE, COEF[:4]), COEF, COEF[-1]
]
NAMES = (
    *PARAMETERS,
    *(f"Cox: {name}" for name in LOG_HAZARD_RATIOS),
    "Naive Cox: hormones",
)


def one_cohort(seed):
    """The estimates, whether each interval holds the truth, and the same for the men's own."""
    cohort = simulate(MEN, seed)
    men = cohort.to_fit()
    first, spells = sampler.sample(men, seed), men.spells()
    second = failure.fit_stage_two(first.effects, spells)
    naive = fit_cox(spells.covariates, spells.outcome)
    coef = np.r_[second.coef, naive.coef[1]]
    margin = Z95 * np.r_[np.sqrt(np.diag(second.covariance)), naive.se[1]]
    low, high = np.c_[
        np.percentile(first.trace, [2.5, 97.5], (0, 1)), [coef - margin, coef + margin]
    ]
    own_low, own_high = np.percentile(first.effects, [2.5, 97.5], axis=0, method="weibull")
    own = np.mean((own_low < cohort.effects) & (cohort.effects < own_high))
    estimates = np.r_[first.trace.mean(axis=(0, 1)), coef]
    return estimates, (low < TRUTH) & (high > TRUTH), own, first.r_hat.max(), first.ess.min()


def recovery(cohorts):
    estimates, covered, own, r_hat, ess = map(
        np.array, zip(*map(one_cohort, range(cohorts)), strict=True)
    )
    print("| Parameter | Truth | Mean estimate | 95 % intervals that cover |\n|---|---|---|---|")
    for name, truth, found, count in zip(
        NAMES, TRUTH, estimates.mean(0), covered.sum(0), strict=True
    ):
        print(f"| {name} | {truth:.3f} | {found:.3f} | {count} of {cohorts} |")
    print(
        f"\nCoverage: stage 1 {covered[:, : len(PARAMETERS)].mean():.1%}, "
        f"stage 2 {covered[:, len(PARAMETERS) : -1].mean():.1%}, "
        f"each man's effects {own.mean():.1%}. Worst R-hat {r_hat.max():.3f}, ESS {ess.min():.0f}."
    )


def update_time():
    man = next(man for man in simulate(50).men if len(man) > 18 and man.hormones_years is None)
    models = find_model("psa-trajectory"), find_model("deep-survival")
    print("\n| A new value updates the path and the attributions | Wall / CPU |\n|---|---|")
    for count in (10, 18):
        steps = iter(range(100))

        def update(count=count, steps=steps):
            *earlier, last = man.readings[:count]
            readings = (*earlier, replace(last, value=last.value + next(steps) / 100))
            values = {"psa_history": replace(man, readings=readings), "decipher": 0.6}
            assert all(evaluate(model, values).prediction for model in models)

        update()
        took = timed(update, repeats=7)
        print(f"| {count} values | {1000 * took.wall_s:.0f} / {1000 * took.cpu_s:.0f} ms |")


if __name__ == "__main__":
    if count := int(sys.argv[1]) if sys.argv[1:] else 3:
        recovery(count)
    update_time()
