"""The PSA trajectory's sampler against JAGS, on the same model, data and starting values.

python benchmarks/psa_sampler.py [MEN [JAGS_SWEEPS]]

Caselight's time includes its warm-up. JAGS's leaves out compiling and adapting.
"""

import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from stopwatch import timed

from caselight.models.marker_cohort import hormone_starts
from caselight_plugins.psa_trajectory import sampler
from caselight_plugins.psa_trajectory.path import NOISE_LEVELS, WEAK_PRIOR
from caselight_plugins.psa_trajectory.simulation import simulate

CHAINS, ADAPTING = 2, 1500
MODEL = """model {
  for (i in 1:men) {
    effects[i, 1:4] ~ dmnorm(mu, precision)
    fall[i] <- exp(effects[i, 2])
    rise[i] <- exp(effects[i, 3])
    turn[i] <- exp(effects[i, 4])
  }
  for (j in 1:visits) {
    since[j] <- years[j] - turn[man[j]]
    level[j] <- effects[man[j], 1] + max(rise[man[j]] * since[j], -fall[man[j]] * since[j])
    tau[j] <- exp(-2 * (noise[1] + noise[2] * min(max(level[j], ends[1]), ends[2])))
  }
  for (j in 1:measured) { y[j] ~ dnorm(level[j], tau[j]) }
  for (j in (measured + 1):visits) { below[j] ~ dbern(pnorm(y[j], level[j], tau[j])) }
  mu ~ dmnorm(prior_mean, prior_precision)
  precision ~ dwish(scale, degrees)
  for (k in 1:2) { noise[k] ~ dnorm(noise_mean[k], pow(noise_sd[k], -2)) }
}"""


def r_dump(values):
    lines = []
    for name, value in values.items():
        array = np.asarray(value, dtype=float)
        cells = f"c({', '.join(map(repr, array.ravel('F').tolist()))})"
        shaped = f"structure({cells}, .Dim = c{array.shape})" if array.ndim == 2 else cells
        lines.append(f'"{name}" <- {shaped}')
    return "\n".join(lines) + "\n"


def write_inputs(folder, men):
    visits = sampler.Visits.of(men)
    order = np.argsort(visits.rows[:, 2], kind="stable")
    years, y, below = visits.rows[order].T
    data = {
        "men": len(men),
        "visits": len(y),
        "measured": (below == 0).sum(),
        "man": np.repeat(np.arange(len(men)) + 1, np.diff(visits.starts))[order],
        "years": years,
        "y": y,
        "below": below,
        "ends": NOISE_LEVELS,
        "prior_mean": WEAK_PRIOR.mean,
        "prior_precision": np.eye(4) / sampler.MEAN_PRIOR_SD**2,
        "scale": sampler.WISHART_SCALE * np.eye(4),
        "degrees": sampler.WISHART_DEGREES,
        "noise_mean": sampler.NOISE_PRIOR_MEAN,
        "noise_sd": sampler.NOISE_PRIOR_SD,
    }
    (folder / "model.bug").write_text(MODEL)
    (folder / "data.R").write_text(r_dump(data))
    for number in range(1, CHAINS + 1):
        chain = sampler.Chain(visits, np.random.default_rng(number))
        start = {"effects": chain.effects, "mu": chain.mean, "noise": chain.noise}
        seeded = f'".RNG.name" <- "base::Mersenne-Twister"\n".RNG.seed" <- {number}\n'
        (folder / f"start{number}.R").write_text(r_dump(start) + seeded)


def run_jags(folder, sweeps):
    """The trace, and the CPU seconds of the sweeps that it holds."""
    script = [
        *("model in model.bug", "data in data.R", f"compile, nchains({CHAINS})"),
        *(f"parameters in start{n}.R, chain({n})" for n in range(1, CHAINS + 1)),
        *("initialize", f"adapt {ADAPTING}", "monitor mu", "monitor precision", "monitor noise"),
        *(f"update {sweeps}", "coda *", "exit"),
    ]
    (folder / "script").write_text("\n".join(script) + "\n")
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    subprocess.run(["jags", "script"], cwd=folder, check=True, capture_output=True)
    spent = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before
    names = [line.split()[0] for line in (folder / "CODAindex.txt").read_text().splitlines()]
    columns = [np.char.startswith(names, node) for node in ("mu", "precision", "noise")]
    trace = []
    for number in range(1, CHAINS + 1):
        draws = np.loadtxt(folder / f"CODAchain{number}.txt")[:, 1].reshape(len(names), -1).T
        means, precisions, noises = (draws[:, own] for own in columns)
        covariances = np.linalg.inv(precisions.reshape(-1, 4, 4))
        trace.append(list(map(sampler.parameters_of, means, covariances, noises)))
    return np.array(trace), spent * sweeps / (sweeps + ADAPTING)


def main(count=100, sweeps=4000):
    men = simulate(count).men
    men = [man.between(0, start) for man, start in zip(men, hormone_starts(men), strict=True)]
    sampler.sample(men[:10], max_sweeps=10)
    fits = []
    took = timed(lambda: fits.append(sampler.sample(men)))
    runs = {"Caselight": (fits[0].trace, took.cpu_s)}
    if shutil.which("jags"):
        with tempfile.TemporaryDirectory() as folder:
            write_inputs(Path(folder), men)
            runs["JAGS"] = run_jags(Path(folder), sweeps)
    else:
        print("JAGS is not installed (Debian: jags).")
    print(f"| {count} men | CPU s | Worst R-hat | Least ESS | Least ESS/s | Median ESS/s |")
    print("|---|---|---|---|---|---|")
    summaries = []
    for name, (trace, seconds) in runs.items():
        r_hat, ess = sampler.diagnose(trace)
        rates = f"{ess.min() / seconds:.3g} | {np.median(ess) / seconds:.3g}"
        print(f"| {name} | {seconds:.3g} | {r_hat.max():.3f} | {ess.min():.0f} | {rates} |")
        summaries.append((trace.mean(axis=(0, 1)), trace.std(axis=(0, 1)), ess))
    if len(summaries) == 2:
        (ours, our_sd, our_ess), (theirs, their_sd, their_ess) = summaries
        apart, ratio = np.abs(ours - theirs), our_sd / their_sd
        error = np.sqrt(our_sd**2 / our_ess + their_sd**2 / their_ess)
        print(
            f"\nPosterior means differ by at most {(apart / their_sd).max():.2f} posterior SD "
            f"({(apart / error).max():.1f} Monte Carlo errors). SDs are {ratio.min():.2f} to "
            f"{ratio.max():.2f} times JAGS's."
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
