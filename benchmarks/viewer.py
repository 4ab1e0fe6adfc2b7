"""The PET/CT workspace against stock napari: scrolling, launch and memory.

Each measurement runs in a process of its own, in a window of the same size on the same data.
"""

import os
import sys
import tempfile
import time
from dataclasses import asdict, replace
from itertools import cycle
from pathlib import Path

from apart import apart, run_script
from stopwatch import Timing, report, timed

sys.path.append(str(Path(__file__).parents[1]))

WINDOW = (1366, 768)
CT_SHAPE, CT_MM = (300, 512, 512), (3.0, 1.0, 1.0)
PET_SHAPE, PET_MM = (300, 128, 128), (3.0, 4.0, 4.0)
FRAMES = 60
STRUCTURE_COUNTS = (1, 10, 100)


def scans():
    import numpy as np

    from caselight.imaging.geometry import Grid
    from caselight.imaging.volume import Volume

    random = np.random.default_rng(0)
    ct = random.integers(-200, 300, CT_SHAPE, np.int16)
    pet = 5 * random.random(PET_SHAPE, np.float32)
    return Volume(ct, Grid(CT_SHAPE, CT_MM)), Volume(pet, Grid(PET_SHAPE, PET_MM, (1.5, 1.5, 0)))


def balls(grid, count):
    """40 mm across, scattered over the middle third, through which the benchmark scrolls."""
    import numpy as np

    from caselight.contours.brush import stroke

    centres = np.random.default_rng(1).uniform((100, 100, 300), (400, 400, 600), (count, 3))
    return [stroke(grid, centre, centre, 20) for centre in centres]


def make_cases(folder):
    from caselight.cases.file import write_case
    from caselight.contours.structure import Structure
    from caselight.imaging.volume_files import write_volume
    from caselight.review.building import Recipe, build_case

    ct, pet = scans()
    for visit in range(3):
        write_volume(replace(ct, voxels=ct.voxels + visit), folder / f"{visit}" / "ct.nii")
        write_volume(replace(pet, voxels=pet.voxels + visit), folder / f"{visit}" / "pet.nii")
    recipe = Recipe(units={"ct.nii": "HU", "pet.nii": "SUVbw"}, register=False)
    write_case(build_case([folder], recipe).case, folder / "three.caselight")
    case = build_case([folder / "0"], recipe).case
    for count in STRUCTURE_COUNTS:
        drawn = (
            Structure(f"S{number}", region, time_point_id=case.timeline[0].id)
            for number, region in enumerate(balls(ct.grid, count))
        )
        write_case(case.put(*drawn), folder / f"{count}.caselight")
    return ct.voxels.nbytes + pet.voxels.nbytes


def our_window():
    from caselight.ui.application import prepare_application
    from tests.user import User

    return prepare_application(), User(WINDOW)


def our_scrolling(path, canvas=""):
    os.environ["CASELIGHT_CANVAS"] = canvas
    application, user = our_window()
    user.drop(path)
    user.settle()
    pane, steps = user.pane(), cycle([1] * (FRAMES // 2) + [-1] * (FRAMES // 2))

    def frame():
        pane.step(next(steps))
        user.window.workspace.refresh_now()
        application.processEvents()
        application.processEvents()

    timed(frame, 5)
    return asdict(timed(frame, FRAMES))


def napari_window():
    import napari
    from qtpy.QtWidgets import QApplication

    viewer = napari.Viewer()
    viewer.window.resize(*WINDOW)
    QApplication.processEvents()
    return QApplication.instance(), viewer


def napari_scrolling(count):
    application, viewer = napari_window()
    ct, pet = scans()
    viewer.add_image(ct.voxels, scale=CT_MM, contrast_limits=(-160, 240))
    viewer.add_image(pet.voxels, scale=PET_MM, colormap="hot", opacity=0.5, contrast_limits=(0, 5))
    # One Labels layer cannot hold structures that overlap, so each has its own.
    for region in balls(ct.grid, int(count)):
        viewer.add_labels(region.dense().view("uint8"), scale=CT_MM).contour = 1
    slices = cycle([*range(150, 150 + FRAMES // 2), *range(150 + FRAMES // 2, 150, -1)])

    def frame():
        viewer.dims.set_current_step(0, next(slices))
        application.processEvents()
        application.processEvents()

    timed(frame, 5)
    return asdict(timed(frame, FRAMES))


def launch(which):
    {"ours": our_window, "napari": napari_window}[which]()
    return {"at": time.time(), "cpu_s": time.process_time()}


def our_memory(small, large):
    """What the scans add to a window that already shows its panes."""
    import psutil

    _, user = our_window()
    sizes = []
    for path in (small, large):
        user.drop(path)
        user.settle()
        user.press("F7")
        user.settle()
        sizes.append(psutil.Process().memory_info().rss)
    return sizes


def launch_time(which):
    started = time.time()
    ended = apart(launch, which)
    return Timing(ended["at"] - started, ended["cpu_s"])


def main():
    from tests.display import ensure_display
    from tests.ui.studies import write_study

    ensure_display()
    # Xvfb ends with its last client, so one stays connected.
    _kept = our_window()
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryDirectory() as small:
        folder = Path(scratch)
        scan_bytes = make_cases(folder)
        print("| Job | Caselight wall / CPU | Peer | Ratio |\n|---|---|---|---|")
        peer = Timing(**apart(napari_scrolling, 10))
        # Rounds in turn, so that a slow spell of the machine falls on every count alike.
        rounds = [
            [Timing(**apart(our_scrolling, folder / f"{n}.caselight")) for n in STRUCTURE_COUNTS]
            for _ in range(5)
        ]
        for count, runs in zip(STRUCTURE_COUNTS, zip(*rounds, strict=True), strict=True):
            ours = sorted(runs, key=lambda run: run.wall_s)[2]
            report(f"Scrolling, {count} structures", ours, "napari, 10 structures", peer)
        ours = Timing(**apart(our_scrolling, folder / "10.caselight", "napari"))
        report("Scrolling, 10 structures, napari's canvas", ours, "napari, 10 structures", peer)
        starts = ([launch_time(which) for _ in range(3)] for which in ("ours", "napari"))
        ours, peer = (sorted(runs, key=lambda run: run.wall_s)[1] for runs in starts)
        report("Launch to a usable window", ours, "napari", peer)
        for day in ("20240101", "20240201", "20240301"):
            write_study(Path(small, day), day)
        before, after = apart(our_memory, small, folder / "three.caselight")
        ratio = (after - before) / (3 * scan_bytes)
        print(
            f"| Three time points open | {before / 1e6:.0f} MB, then {after / 1e6:.0f} MB "
            f"| raw voxels {3 * scan_bytes / 1e6:.0f} MB | {ratio:.2f}× the voxels |"
        )
    sys.stdout.flush()


if __name__ == "__main__":
    run_script(main)
