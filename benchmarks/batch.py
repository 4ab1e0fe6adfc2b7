"""`caselight batch`: two workers against one, and peak memory from 20 to 200 patients.

Each run is the whole command, start-up included, with empty caches. A worker has one core. A
usual patient has two PET/CTs with contours, and is registered. A tiny one has a single PET/CT of
24³ voxels, so that the time which Dask itself takes counts in full.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import inputs
import psutil
from pydicom.uid import PYDICOM_ROOT_UID

from tests.review import batch_study

FEW, MANY = 20, 200
USUAL, USUAL_SHAPE = 40, (150, 320, 320)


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
    words += ["--set", "diagnosis=anal", "--names", "Pre,Post"]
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


def main(folder: Path) -> None:
    tiny = batch_study.write_patient(folder / "tiny", "ID-000")
    usual = inputs.write_patient(folder / "usual", USUAL_SHAPE)
    run(write_study(usual, folder / "compiling", 1), folder / "compiled", 1)
    print("| Run | Wall | CPU | Peak memory, all processes |\n|---|---|---|---|")

    def row(template: Path, count: int, workers: int, remark: str = "") -> Run:
        if not (study := folder / f"{template.name}-{count}").exists():
            write_study(template, study, count)
            os.sync()
        done = run(study, folder / f"{study.name}-out-{workers}", workers)
        title = f"{count} {template.name} patients, --workers {workers}{remark}"
        print(f"| {title} | {done.wall_s:.1f} s | {done.cpu_s:.1f} s | {done.peak_mb:.0f} MB |")
        return done

    pairs = {
        template.name: [row(template, count, workers) for workers in (1, 2)]
        for template, count in ((usual, USUAL), (tiny, MANY))
    }
    few = row(tiny, FEW, 2)
    row(tiny, MANY, 2, ", unchanged")
    print()
    for kind, (one, two) in pairs.items():
        print(f"On {kind} patients, two workers are {one.wall_s / two.wall_s:.2f}× as fast as one.")
    print(
        f"{MANY} patients take {pairs['tiny'][1].peak_mb / few.peak_mb:.2f}× the memory of {FEW}."
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["CASELIGHT_HOME"] = scratch
        main(Path(scratch))
