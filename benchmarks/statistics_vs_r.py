"""Fine–Gray and bootstrapped time-dependent AUC against R's cmprsk and riskRegression.

cmprsk's time grows as n², so it runs at n = 4,000. With --full it runs at 20,000, which takes
over ten minutes.
The peers are Debian's r-cran-cmprsk and r-cran-riskregression.
"""

import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from stopwatch import Timing, report, timed

from caselight.stats.accuracy import bootstrap
from caselight.stats.fine_gray import fit_fine_gray

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from tests.stats.cohorts import competing_cohort, true_incidence

REPLICATES, PATIENTS = 1000, 533
CRR = """
fit <- crr(d[, 1], d[, 2], d[, -(1:2)], gtol = 1e-10)
result <- c(fit$coef, sqrt(diag(fit$var)))
"""
SCORE = """
frame <- data.frame(time = d[, 1], status = d[, 2], risk = d[, 3])
result <- apply(d[, -(1:3)], 2, function(rows) {
  drawn <- frame[rows, ]
  Score(list(drawn$risk), Hist(time, status) ~ 1, drawn, times = 1, cause = 1, metrics = "auc",
        null.model = FALSE, se.fit = FALSE, contrasts = FALSE)$AUC$score$AUC
})
"""


def in_r(package, code, columns):
    """R's time for the code, without starting or loading, and its result. None without R."""
    script = f"""
        if (!suppressMessages(require({package}))) quit(status = 3)
        library(survival)
        d <- as.matrix(read.csv("data.csv", header = FALSE))
        took <- system.time({{ {code} }})
        cat(sprintf("%.17g", c(took[3], took[1] + took[2], result)))
    """
    if shutil.which("Rscript"):
        with tempfile.TemporaryDirectory() as folder:
            np.savetxt(Path(folder, "data.csv"), np.column_stack(columns), "%.17g", ",")
            Path(folder, "run.R").write_text(script)
            done = subprocess.run(["Rscript", "run.R"], cwd=folder, capture_output=True, text=True)
        if done.returncode == 0:
            wall, cpu, *result = map(float, done.stdout.split())
            return Timing(wall, cpu), np.array(result)
        if done.returncode != 3:
            raise RuntimeError(done.stderr)
    return None


def alone(job, ours, why="–"):
    print(f"| {job} | {ours.wall_s:.3g} / {ours.cpu_s:.3g} s | {why} | – |", flush=True)


def compare(job, ours, result, package, peer):
    if peer is None:
        alone(job, ours, f"{package} is not installed")
    else:
        gap = np.abs(result - peer[1]).max()
        report(f"{job}; results differ by {gap:.0e}", ours, package, peer[0])


def main():
    print("| Job | Caselight wall / CPU | Peer wall / CPU | Speed-up |\n|---|---|---|---|")
    compared = (20_000,) if "--full" in sys.argv else (2_000, 4_000)
    for n in (2_000, 4_000, 20_000, 200_000):
        x, outcome = competing_cohort(n)
        job, fit = f"Fine–Gray with variance, 5 terms, n = {n:,}", fit_fine_gray(x, outcome)
        ours = timed(partial(fit_fine_gray, x, outcome), repeats=3)
        if n in compared:
            peer = in_r("cmprsk", CRR, [outcome.time, outcome.status, x])
            compare(job, ours, np.r_[fit.coef, fit.se], "cmprsk", peer)
        else:
            alone(job, ours)

    x, outcome = competing_cohort(PATIENTS)
    risk = true_incidence(x, 1.0)
    resample = partial(bootstrap, risk, outcome, 1.0, REPLICATES, seed=0)
    drawn = np.random.default_rng(0).integers(PATIENTS, size=(REPLICATES, PATIENTS))
    peer = in_r("riskRegression", SCORE, [outcome.time, outcome.status, risk, drawn.T + 1])
    job = f"{REPLICATES:,} bootstraps of time-dependent AUC, n = {PATIENTS}"
    compare(job, timed(resample, repeats=5), resample().auc[0], "riskRegression", peer)


if __name__ == "__main__":
    main()
