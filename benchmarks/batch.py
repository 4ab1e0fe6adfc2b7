"""`caselight batch`: two workers against one, and peak memory from 20 to 200 patients.

Each run is the whole command, start-up included, with empty caches. A patient is a small
PET/CT with a contour, so the time that Dask itself takes counts in full.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from pydicom.uid import PYDICOM_ROOT_UID

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from tests.review.batch_study import write_patient

FEW, MANY = 20, 200


@dataclass(frozen=True)
class Run:
    wall_s: float
    cpu_s: float
    peak_mb: float


def write_study(template: Path, folder: Path, count: int) -> Path:
    """Copies with their own IDs and UIDs, so that no patient finds another's cached numbers."""
    files = {p.relative_to(template): p.read_bytes() for p in template.rglob("*") if p.is_file()}
    root = PYDICOM_ROOT_UID.encode()
    for number in range(100, 100 + count):
        for name, content in files.items():
            path = folder / str(number) / name
            path.parent.mkdir(parents=True, exist_ok=True)
            own = content.replace(root, root[:-4] + b"%d." % number)
            path.write_bytes(own.replace(b"ID-000", b"ID-%d" % number))
    return folder


def run(study: Path, out: Path, workers: int) -> Run:
    words = [sys.executable, "-m", "caselight", "batch", study, "--out", out, "--workers", workers]
    environment = os.environ | {"CASELIGHT_HOME": f"{out}-home"}
    started, before, peak = time.perf_counter(), os.times(), 0
    with tempfile.TemporaryFile("w+") as said:
        process = psutil.Popen([*map(str, words)], env=environment, stdout=said, stderr=said)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = (process, *process.children(recursive=True))
                peak = max(peak, sum(member.memory_info().rss for member in family))
            with suppress(psutil.TimeoutExpired, subprocess.TimeoutExpired):
                process.wait(0.25)
        said.seek(0)
        if " 0 failed" not in (output := said.read()):
            sys.exit(output)
    cpu_s = sum(os.times()[2:4]) - sum(before[2:4])
    return Run(time.perf_counter() - started, cpu_s, peak / 1e6)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        template = write_patient(folder / "template", "ID-000")
        studies = {n: write_study(template, folder / str(n), n) for n in (1, FEW, MANY)}
        run(studies[1], folder / "compiling", 1)
        print("| Run | Wall | CPU | Peak memory, all processes |\n|---|---|---|---|")
        runs = []
        for title, count, workers in (
            (f"{FEW} patients, 2 workers", FEW, 2),
            (f"{MANY} patients, 1 worker", MANY, 1),
            (f"{MANY} patients, 2 workers", MANY, 2),
            (f"{MANY} patients, unchanged", MANY, 2),
        ):
            runs.append(done := run(studies[count], folder / f"out-{count}-{workers}", workers))
            print(
                f"| {title} | {done.wall_s:.1f} s | {done.cpu_s:.1f} s | {done.peak_mb:.0f} MB |",
                flush=True,
            )
        few, one, two, _ = runs
        print(f"\nTwo workers are {one.wall_s / two.wall_s:.2f}× as fast as one.")
        print(f"{MANY} patients take {two.peak_mb / few.peak_mb:.2f}× the memory of {FEW}.")


if __name__ == "__main__":
    main()
