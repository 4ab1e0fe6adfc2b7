"""Checks that an installed or bundled Caselight is complete, by using it from another folder.

python installer/try_out.py dist/caselight/caselight
"""

import json
import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

# One of each kind: a table of coefficients, network weights, a fitted file and compiled kernels.
SCORED_IN_THE_DEMO = {"mskcc-nodes", "morphology", "psma-nodes", "psa-trajectory"}


def main(program: Path) -> None:
    with TemporaryDirectory(prefix="caselight-trial-") as scratch:
        folder = Path(scratch)
        caselight = partial(run, program.resolve(), folder)
        models = caselight("models")
        require(not models["failures"], f"Models did not load: {models['failures']}")
        cases = caselight("demo", "--out", "demo")["cases"]
        scores = [score for case in cases for score in case["scores"]]
        unscored = SCORED_IN_THE_DEMO - {s["model"] for s in scores if s["status"] == "scored"}
        faults = [s["reason"] for s in scores if s["status"] == "failed" or s["model"] in unscored]
        require(not (unscored or faults), f"Not scored: {unscored} {faults}")
        require(all((folder / case["report"]).exists() for case in cases), "A report is missing.")
        shutil.copytree(folder / "demo/anal-images", folder / "patients/anal")
        batch = caselight("batch", "patients", "--out", "study", "--workers", "2", "--no-register")
        require(batch["done"] == 1, f"Dask's workers failed: {batch['failed']}")
    print(f"{program} works, with {len(models['models'])} models.")


def run(program: Path, folder: Path, *arguments: str) -> Any:
    print("caselight", *arguments, file=sys.stderr)
    environment = os.environ | {"CASELIGHT_HOME": str(folder / "home")}
    command = [str(program), *arguments, "--json"]
    done = subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.PIPE)
    require(done.returncode == 0, f"It ended with status {done.returncode}. {done.stdout!r}")
    return json.loads(done.stdout)


def require(holds: bool, otherwise: str) -> None:
    if not holds:
        sys.exit(otherwise)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
