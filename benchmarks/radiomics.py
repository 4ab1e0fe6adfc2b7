"""Radiomics against pictologics: the same 163 features at 64 bins, a new region on every call.

pictologics needs Python 3.12 and an environment of its own. Set PICTOLOGICS_PYTHON to that
environment's interpreter, and import pictologics there once, which takes minutes.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import astuple, replace

import numpy as np
from stopwatch import Timing, report, timed

SHAPE = (150, 256, 256)
SIZES = (2_000, 50_000, 500_000)
REPEATS = 15
THREAD_VARIABLES = ("CASELIGHT_THREADS", "NUMBA_NUM_THREADS", "OMP_NUM_THREADS")
Job = Callable[[], int]


def caselight_job(image: np.ndarray, mask: np.ndarray) -> Job:
    from caselight.contours.region import Region
    from caselight.imaging.geometry import Grid
    from caselight.imaging.volume import Volume
    from caselight.radiomics.definitions import Family
    from caselight.radiomics.extraction import extract
    from caselight.radiomics.settings import PRESETS

    preset = PRESETS["generic"]
    families = [f for f in preset.families if f not in (Family.LOCAL_INTENSITY, Family.IVH)]
    settings = replace(preset, families=tuple(families), aggregations=("3D_comb",))
    volume = Volume(image, Grid(image.shape))

    def job() -> int:
        # The peer must find the region in a whole mask, so that is timed here too.
        features = extract(volume, Region.from_mask(volume.grid, mask), settings)
        return len(features.values) - len(features.reasons)

    return job


def pictologics_job(image: np.ndarray, mask: np.ndarray) -> Job:
    from pictologics import Image, RadiomicsPipeline

    families = ["morphology", "intensity", "histogram", "texture"]
    pipeline = RadiomicsPipeline(load_standard=False)
    pipeline.add_config(
        "all",
        [
            {"step": "discretise", "params": {"method": "FBN", "n_bins": 64}},
            {"step": "extract_features", "params": {"families": families}},
        ],
    )
    arrays = image.T.astype(float, order="C"), mask.T.astype(np.uint8, order="C")
    inputs = [Image(array, spacing=(1.0,) * 3, origin=(0.0,) * 3) for array in arrays]
    return lambda: int(pipeline.run(*inputs, config_names=["all"])["all"].notna().sum())


def time_here(make_job: Callable[[np.ndarray, np.ndarray], Job]) -> list[tuple[float, ...]]:
    from scipy.ndimage import gaussian_filter

    random = np.random.default_rng(0)
    texture = gaussian_filter(random.standard_normal(SHAPE, np.float32), 1.5)
    noise = random.standard_normal(SHAPE, np.float32)
    image = np.rint(40 + 60 * texture / texture.std() + 15 * noise)
    medians = []
    for size in SIZES:
        radii = np.array([0.8, 1, 1.25]) * (3 * size / (4 * np.pi)) ** (1 / 3)
        timings = []
        for turn in range(1 + REPEATS):
            centre = np.array(SHAPE) / 2 + random.uniform(-9, 9, 3)
            axes = zip(np.ogrid[tuple(map(slice, SHAPE))], centre, radii, strict=True)
            job = make_job(image, sum(((at - mid) / r) ** 2 for at, mid, r in axes) <= 1)
            if turn:
                timings.append(astuple(timed(job)))
            elif job() != 163:
                sys.exit("The two programs no longer compute the same features.")
        medians.append(tuple(np.median(timings, axis=0)))
    return medians


def run(python: str, *arguments: str, **variables: str) -> str:
    environment = os.environ | {"PICTOLOGICS_DISABLE_WARMUP": "1"} | variables
    done = subprocess.run([python, *arguments], env=environment, stdout=subprocess.PIPE, check=True)
    return done.stdout.decode()


def time_apart(python: str, program: str, threads: int) -> list[Timing]:
    variables = dict.fromkeys(THREAD_VARIABLES, str(threads))
    output = run(python, __file__, program, str(threads), **variables)
    return [Timing(*pair) for pair in json.loads(output)]


def hold_to_cores(count: int) -> None:
    """pictologics builds the convex hull on an extra thread, whatever the variables say."""
    if sys.platform == "linux":
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-count:])
    else:
        print("Only Linux holds each program to its cores: compare CPU times.", file=sys.stderr)


def time_first_results() -> None:
    with tempfile.TemporaryDirectory() as cache:
        for name in ("a new install", "a later process"):
            seconds = timed(
                lambda: run(sys.executable, __file__, "first", NUMBA_CACHE_DIR=cache)
            ).wall_s
            print(f"| First result in {name}, with imports | {seconds:.2f} s | | |")


def main() -> None:
    peer = os.environ.get("PICTOLOGICS_PYTHON")
    if not peer:
        print("pictologics is not installed (PICTOLOGICS_PYTHON is unset): Caselight alone.\n")
    print("| Job | Caselight, wall / CPU | Peer, wall / CPU | Speed-up |\n|---|---|---|---|")
    for threads in (1, 2):
        ours = time_apart(sys.executable, "caselight", threads)
        theirs = time_apart(peer, "pictologics", threads) if peer else [None] * len(SIZES)
        for size, one, other in zip(SIZES, ours, theirs, strict=True):
            job = f"{size:,} voxels, {threads} thread{'s' * (threads > 1)}"
            if other:
                report(job, one, "pictologics", other)
            else:
                print(f"| {job} | {one.wall_s:.3g} / {one.cpu_s:.3g} s | | |")
    time_first_results()


if __name__ == "__main__":
    if sys.argv[1:] == ["first"]:
        image = np.random.default_rng(0).standard_normal((20, 50, 50), np.float32)
        caselight_job(image, image > -1)()
    elif len(sys.argv) > 1:
        hold_to_cores(int(sys.argv[2]))
        jobs = {"caselight": caselight_job, "pictologics": pictologics_job}
        print(json.dumps(time_here(jobs[sys.argv[1]])))
    else:
        main()
