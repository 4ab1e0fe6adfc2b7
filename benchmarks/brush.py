"""The brush against napari's: a stroke by real mouse events, with ten structures on the scan.

Also how its cost follows the scan's size, and how soon the measurements follow a stroke.
"""

import tempfile
import time
from dataclasses import asdict, astuple, replace
from itertools import count
from pathlib import Path

import numpy as np
from apart import apart, run_script
from stopwatch import Timing, report, timed
from viewer import CT_MM, PET_MM, napari_window, our_window, scans

MOVES, STROKES = 30, 7
LENGTH_MM, DIAMETER_MM = 60, 10
START_MM = (60, 60, 46)
SLICE_COUNTS = (30, 300, 900)


def stroke(widget, place, number, on_release=lambda: None):
    """``place(x_mm, y_mm)`` is the widget's pixel. Each event is painted before the next."""
    from PySide6.QtCore import Qt
    from PySide6.QtTest import QTest
    from PySide6.QtWidgets import QApplication

    window, (x, y, _) = widget.window(), START_MM
    along = (place(x + LENGTH_MM * n / MOVES, y + 8 * number) for n in range(MOVES + 1))
    first, *rest = (widget.mapTo(window, point.toPoint()) for point in along)
    handle, keys = window.windowHandle(), (Qt.MouseButton.LeftButton, Qt.KeyboardModifier(0))
    QTest.mousePress(handle, *keys, first)
    for position in rest:
        QTest.mouseMove(handle, position)
        QApplication.processEvents()
    on_release()
    QTest.mouseRelease(handle, *keys, rest[-1])
    for _ in range(2):
        QApplication.processEvents()


def write_case_of(folder, slices):
    from caselight.cases.file import write_case
    from caselight.contours.brush import stroke as swept
    from caselight.contours.structure import Role, Structure
    from caselight.imaging.volume import Volume
    from caselight.imaging.volume_files import write_volume
    from caselight.review.building import Recipe, build_case

    for name, whole in zip(("ct.nii", "pet.nii"), scans(), strict=True):
        shape = slices, *whole.grid.shape[1:]
        voxels = np.resize(whole.voxels, shape)
        write_volume(Volume(voxels, replace(whole.grid, shape=shape)), folder / name)
    recipe = Recipe(units={"ct.nii": "HU", "pet.nii": "SUVbw"}, register=False)
    case = build_case([folder], recipe).case
    (point,), grid = case.timeline, case.anatomy(case.timeline[0]).grid
    for number, centre in enumerate(centres_mm()):
        role = Role.NODE if number else Role.PRIMARY
        region = swept(grid, centre, centre, 20)
        case = case.put(Structure(f"S{number}", region, role, time_point_id=point.id))
    write_case(case, folder / "case.caselight")
    return folder / "case.caselight"


def centres_mm():
    """Ten balls 40 mm across, all on the slice that is drawn on. The strokes cross the first."""
    return [(90 + 36 * number, 80 + 36 * number, START_MM[2]) for number in range(10)]


def ours(slices):
    with tempfile.TemporaryDirectory() as folder:
        application, user = our_window()
        user.drop(write_case_of(Path(folder), int(slices)))
        user.settle()
        user.press("F6", "B")
        panel, pane, numbers = user.panel("Measurements"), user.pane(), count()
        user.settle()
        released = []

        def place(x_mm, y_mm):
            return pane.screen_position((x_mm, y_mm, START_MM[2]))

        def measured_stroke():
            before = panel.course.visits[0].values
            cost = timed(lambda: stroke(pane, place, next(numbers), lambda: released.append(now())))
            while panel.course.visits[0].values in (None, before):
                time.sleep(0.002)
                application.processEvents()
            application.processEvents()
            latency = np.subtract(now(), released[-1])
            user.settle()
            return astuple(cost), latency

        runs = [measured_stroke() for _ in range(STROKES + 1)][1:]
        assert len(user.workbench.document.past) == STROKES + 1
        return np.median(runs, axis=0).tolist()


def now():
    return time.perf_counter(), time.process_time()


def napari():
    from PySide6.QtCore import QPointF

    from caselight.contours.brush import stroke as swept

    application, viewer = napari_window()
    ct, pet = scans()
    viewer.add_image(ct.voxels, scale=CT_MM, contrast_limits=(-160, 240))
    viewer.add_image(pet.voxels, scale=PET_MM, colormap="hot", opacity=0.5, contrast_limits=(0, 5))
    for centre in reversed(centres_mm()):
        mask = swept(ct.grid, centre, centre, 20).dense().view("uint8")
        layer = viewer.add_labels(mask, scale=CT_MM)
        layer.contour = 1
    viewer.dims.set_point(0, START_MM[2])
    layer.mode, layer.brush_size = "paint", DIAMETER_MM
    canvas, camera, numbers = viewer.window._qt_viewer.canvas.native, viewer.scene.camera, count()
    application.processEvents()

    def place(x_mm, y_mm):
        offset = QPointF(x_mm - camera.center[2], y_mm - camera.center[1]) * camera.zoom
        return QPointF(canvas.rect().center()) + offset

    stroke(canvas, place, next(numbers))
    before = int(layer.data.sum())
    cost = timed(lambda: stroke(canvas, place, next(numbers)), 3)
    assert layer.data.sum() > before + 300
    return asdict(cost)


def main():
    from tests.display import ensure_display

    ensure_display()
    # Xvfb ends with its last client, so one stays connected.
    _kept = our_window()
    peer = Timing(**apart(napari))
    print("| Job | Caselight wall / CPU | Peer | Ratio |\n|---|---|---|---|")
    runs = {slices: apart(ours, slices) for slices in SLICE_COUNTS}
    for slices, (cost, _) in runs.items():
        job = f"A stroke of {MOVES} moves, saved, on {slices} × 512²"
        report(job, Timing(*cost), "napari on 300 × 512²,", peer)
    for slices, (_, (wall_s, cpu_s)) in runs.items():
        times = f"{1000 * wall_s:.0f} / {1000 * cpu_s:.0f} ms"
        print(f"| From its end to new measurements, {slices} × 512² | {times} | | |", flush=True)


if __name__ == "__main__":
    run_script(main)
