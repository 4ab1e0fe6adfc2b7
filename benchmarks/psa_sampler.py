"""The PSA trajectory's sampler against JAGS, on the same model and data.

python benchmarks/psa_sampler.py [MEN [JAGS_SWEEPS]]

Caselight's time includes its warm-up. JAGS starts from warmed-up chains, and its time leaves out
compiling and adapting. For a close comparison of the posteriors give it 100 men and 25000 sweeps.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import psutil
from stopwatch import timed

from caselight.runtime.progress import SILENT
from caselight_plugins.psa_trajectory import chain, dropout, sampler
from caselight_plugins.psa_trajectory.path import NOISE_LEVELS, WEAK_PRIOR
from caselight_plugins.psa_trajectory.simulation import simulate

CHAINS = 2
MODEL = Path(__file__).with_suffix(".bug")
NODES = ("mu", "precision", "b", "noise", "coef")
BELOW_DIAGONAL = np.tril_indices(4, -1)


def r_dump(values):
    lines = []
    for name, value in values.items():
        array = np.asarray(value, dtype=float)
        cells = f"c({', '.join(map(repr, array.ravel('F').tolist()))})"
        shaped = f"structure({cells}, .Dim = c{array.shape})" if array.ndim == 2 else cells
        lines.append(f'"{name}" <- {shaped}')
    return "\n".join(lines) + "\n"


def data_of(visits, rows):
    order = np.argsort(visits.rows[:, 2], kind="stable")
    years, y, below = visits.rows[order].T
    counts, failed = np.diff(visits.starts), np.flatnonzero(rows.failed)
    periods = len(rows.failures)
    return {
        "men": len(counts),
        "visits": len(y),
        "measured": (below == 0).sum(),
        "man": np.repeat(np.arange(len(counts)) + 1, counts)[order],
        "years": years,
        "y": y,
        "below": below,
        "ends": NOISE_LEVELS,
        "prior_mean": WEAK_PRIOR.mean,
        "mean_sd": chain.MEAN_PRIOR_SD,
        "scale": chain.WISHART_SCALE,
        "degrees": chain.WISHART_DEGREES,
        "later": BELOW_DIAGONAL[0] + 1,
        "noise_mean": chain.NOISE_PRIOR_MEAN,
        "noise_sd": chain.NOISE_PRIOR_SD,
        "terms": 4 + rows.covariates.shape[1],
        "coef_sd": dropout.COEF_PRIOR_SD,
        "periods": periods,
        "rate_prior": dropout.RATE_PRIOR,
        "spells": len(rows.men),
        "whose": rows.men + 1,
        "covariates": rows.covariates,
        "at_risk": rows.years,
        "none": np.zeros(len(rows.men)),
        "failures": len(failed),
        "spell": failed + 1,
        "period": periods - (rows.years[failed, ::-1] > 0).argmax(axis=1),
        "instant": np.full(len(failed), 1e-12),
    }


def start_of(visits, rows, number):
    warmed = chain.Chain(visits, rows, np.random.default_rng([1, number]))
    warmed.warm_up(SILENT)
    root = np.linalg.cholesky(np.linalg.inv(warmed.precision))
    start = {
        "e": warmed.effects,
        "mu": warmed.mean,
        "precision": np.diag(root) ** -2,
        "b": -np.linalg.inv(root / np.diag(root))[BELOW_DIAGONAL],
        "noise": warmed.noise,
        "coef": warmed.dropout.coef,
        "rate": rows.failures / rows.years.sum(axis=0),
    }
    return r_dump(start) + f'".RNG.name" <- "base::Mersenne-Twister"\n".RNG.seed" <- {number}\n'


def parameters_of(mean, precision, slopes, noise, coef):
    regressions = np.eye(4)
    regressions[BELOW_DIAGONAL] = -slopes
    covariance = np.linalg.inv(regressions.T * precision @ regressions)
    return chain.parameters_of(mean, covariance, noise, coef[:4])


def run_jags(folder, men, sweeps):
    """The trace, and the CPU seconds of the sweeps that it holds."""
    visits, rows = chain.Visits.of(men.series), dropout.FollowUp.of(men)
    numbers = range(1, CHAINS + 1)
    shutil.copy(MODEL, folder / "model.bug")
    (folder / "data.R").write_text(r_dump(data_of(visits, rows)))
    for number in numbers:
        (folder / f"start{number}.R").write_text(start_of(visits, rows, number))
    script = [
        *("model in model.bug", "data in data.R", f"compile, nchains({CHAINS})"),
        *(f"parameters in start{n}.R, chain({n})" for n in numbers),
        *("initialize", f"adapt {max(sweeps // 10, 55)}", *(f"monitor {node}" for node in NODES)),
        *(f"update {sweeps}", "coda *", "exit"),
    ]
    (folder / "script").write_text("\n".join(script) + "\n")
    own = psutil.Process()
    before = own.cpu_times().children_user
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with psutil.Popen(["jags", "script"], cwd=folder, **pipes) as jags:
        next(line for line in jags.stdout if line.startswith("Updating"))
        before += jags.cpu_times().user
        jags.communicate()
    spent = own.cpu_times().children_user - before
    names = [line.partition("[")[0] for line in (folder / "CODAindex.txt").read_text().splitlines()]
    trace = []
    for number in numbers:
        draws = np.loadtxt(folder / f"CODAchain{number}.txt")[:, 1].reshape(len(names), -1).T
        nodes = (draws[:, np.array(names) == node] for node in NODES)
        trace.append(list(map(parameters_of, *nodes)))
    return np.array(trace), spent


def compare(ours, theirs):
    from arviz_stats.base import array_stats

    print()
    for name, summary in {"mean": np.mean, "sd": np.std}.items():
        apart = np.abs(summary(ours, (0, 1)) - summary(theirs, (0, 1)))
        errors = [array_stats.mcse(trace, 0, 1, method=name) for trace in (ours, theirs)]
        z = apart / np.hypot(*errors)
        print(
            f"Posterior {name}s differ by at most {(apart / theirs.std((0, 1))).max():.2f} "
            f"posterior SD. In Monte Carlo errors: {np.sqrt(np.mean(z**2)):.1f} root mean square, "
            f"at most {z.max():.1f} ({chain.PARAMETERS[z.argmax()]})."
        )


def main(count=100, sweeps=6000):
    men = simulate(count).to_fit()
    sampler.diagnose(sampler.sample(simulate(50).to_fit(), most_sweeps=10).trace)
    fits = []
    took = timed(lambda: fits.append(sampler.sample(men, goal=(1.01, max(400, sweeps // 10)))))
    runs = {"Caselight": (fits[0].trace, took.cpu_s)}
    if shutil.which("jags"):
        with tempfile.TemporaryDirectory() as folder:
            runs["JAGS"] = run_jags(Path(folder), men, sweeps)
    else:
        print("JAGS is not installed (Debian: jags).")
    print(f"| {count} men | CPU s | Worst R-hat | Least ESS | Least ESS/s | Median ESS/s |")
    print("|---|---|---|---|---|---|")
    for name, (trace, seconds) in runs.items():
        r_hat, ess = sampler.diagnose(trace)
        rates = f"{ess.min() / seconds:.3g} | {np.median(ess) / seconds:.3g}"
        print(f"| {name} | {seconds:.3g} | {r_hat.max():.3f} | {ess.min():.0f} | {rates} |")
    if len(runs) == 2:
        compare(*(trace for trace, _ in runs.values()))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
