"""The slide viewer on a generated 80,000 × 60,000 JPEG pyramid, against stock napari.

Run: python benchmarks/slide_viewer.py

Each viewer runs in a process of its own, with a canvas of the same size. A pan frame is the move
and the redraw; its CPU time includes the threads that read tiles. Where OpenGL is emulated, the
window paints slides with Qt, and its napari canvas is timed as well. That is timed once
more, with stock napari, while Mesa's emulator skips filling pixels: the part that a graphics card
would take off the processor.
"""

import os
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from subprocess import CalledProcessError

import imagecodecs
import numpy as np
import psutil
import tifffile
from apart import apart, run_script
from PIL import Image

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from tests.display import ensure_display

WIDTH, HEIGHT, MPP = 80_000, 60_000, 0.25
TILE, PERIOD = 256, 1024
GLASS = 243
PAN_FRAMES, PAN_STEP_PX = 40, 24
PAN_ZOOMS = (1.0, 0.3)
BROWSE_SECONDS = 12


def write_slide(folder):
    """An oval of the demo's tissue, repeated, with levels at 1, 4, 16 and 64."""
    from caselight.review.synthetic.biopsy import write_biopsies
    from caselight.runtime.progress import SILENT

    write_biopsies(folder, SILENT)
    core = tifffile.imread(min(folder.glob("*.tiff")))
    row, column = (side // 2 - PERIOD // 4 for side in core.shape[:2])
    piece = Image.fromarray(core[row : row + PERIOD // 2, column : column + PERIOD // 2])
    piece = piece.resize((PERIOD, PERIOD), Image.Resampling.BICUBIC)
    y, x = np.mgrid[0:HEIGHT:PERIOD, 0:WIDTH:PERIOD]
    is_tissue = np.hypot(x / WIDTH - 0.5, y / HEIGHT - 0.5) < 0.35

    def tiles(factor):
        small, span, encoded = np.asarray(piece.reduce(factor)), TILE * factor, {}
        for top in range(0, HEIGHT, span):
            for left in range(0, WIDTH, span):
                rows, columns = (start + np.arange(TILE) * factor for start in (top, left))
                cells = np.s_[
                    top // PERIOD : rows[-1] // PERIOD + 1,
                    left // PERIOD : columns[-1] // PERIOD + 1,
                ]
                key = (
                    top % PERIOD,
                    left % PERIOD,
                    is_tissue[cells].shape,
                    is_tissue[cells].tobytes(),
                )
                if key not in encoded:
                    mask = is_tissue.take(rows // PERIOD, 0, mode="clip")
                    mask = mask.take(columns // PERIOD, 1, mode="clip")
                    pixels = small[np.ix_(rows % PERIOD // factor, columns % PERIOD // factor)]
                    pixels = np.where(mask[..., None], pixels, np.uint8(GLASS))
                    encoded[key] = imagecodecs.jpeg8_encode(pixels, 75)
                yield encoded[key]

    path = folder / "large.tif"
    with tifffile.TiffWriter(path, bigtiff=True) as tiff:
        for factor in (1, 4, 16, 64):
            tiff.write(
                tiles(factor),
                shape=(HEIGHT // factor, WIDTH // factor, 3),
                dtype=np.uint8,
                tile=(TILE, TILE),
                compression="jpeg",
                subfiletype=int(factor > 1),
                resolution=(1e4 / MPP / factor,) * 2,
                resolutionunit="CENTIMETER",
                metadata=None,
            )
    return path


def pan_frames(move, surface):
    """Milliseconds a frame, wall and CPU, for a diagonal pan over unseen tissue at each zoom."""
    from PySide6.QtCore import QEvent, QObject
    from PySide6.QtWidgets import QApplication

    class PaintCounter(QObject):
        def eventFilter(self, watched, event):
            if event.type() == QEvent.Type.Paint:
                drawn.append(True)
            return False

    frames, drawn = [], []
    surface.installEventFilter(PaintCounter(surface))
    for zoom in PAN_ZOOMS:
        for step in range(-3, PAN_FRAMES):
            if step == 0:
                wall, cpu = time.perf_counter(), time.process_time()
            drawn.clear()
            travelled = step * PAN_STEP_PX / zoom
            move(WIDTH * (0.4 + zoom / 10) + travelled, HEIGHT * 0.4 + travelled / 2, zoom)
            while not drawn:
                QApplication.processEvents()
        spent = time.perf_counter() - wall, time.process_time() - cpu
        frames.append([1000 * seconds / PAN_FRAMES for seconds in spent])
    return frames


def caselight(path, canvas=""):
    """Told which canvas to use, it only pans."""
    os.environ["CASELIGHT_CANVAS"] = canvas
    from PySide6.QtCore import QPointF

    from caselight.ui.application import prepare_application
    from caselight.ui.canvas.napari_view import PRELOAD, NapariView
    from tests.user import User

    ensure_display()
    prepare_application()
    user, figures = User(), {}
    user.workbench.compute(PRELOAD, lambda _: None)
    user.settle()
    slides = next(one for one in user.window.workspaces if one.title == "Slides")
    stage, wall, cpu = slides.stage, time.perf_counter(), time.process_time()

    def note(name):
        figures.setdefault(name, (time.perf_counter() - wall, time.process_time() - cpu))

    stage.glimpsed.connect(lambda: note("first picture"))
    user.drop(path)
    pane = user.wait_until(lambda: stage.active)
    note("ready to pan")
    user.settle()
    figures["size"] = pane.size().toTuple()
    figures["pan"] = pan_frames(
        lambda x, y, zoom: pane.look_at(QPointF(x, y), zoom), pane._drawer.surface
    )
    figures["canvas"] = "napari" if isinstance(pane._drawer, NapariView) else "Qt"
    if canvas:
        return figures
    pane.fit_slide()
    user.settle()
    wall, cpu = time.perf_counter(), time.process_time()
    user.click_button("Confirm")
    user.wait_until(lambda: pane.heat or slides.reading.error)
    if pane.heat:
        note("first heatmap")
    random, memory, end = np.random.default_rng(0), [], time.monotonic() + BROWSE_SECONDS
    while time.monotonic() < end or slides.feed.cache.nbytes < 0.99 * slides.feed.cache.most_bytes:
        x, y = random.uniform(0.2, 0.8, 2) * (WIDTH, HEIGHT)
        pane.look_at(QPointF(x, y), 2 ** random.uniform(-4, 0))
        user.wait_until(lambda: not slides.feed.is_reading)
        memory.append(psutil.Process().memory_info().rss / 1e9)
    figures["memory"] = max(memory), len(memory)
    return figures


def stock_napari(path, width, height):
    import dask.array
    import napari
    import zarr
    from PySide6.QtWidgets import QApplication

    ensure_display()
    levels = zarr.open(tifffile.imread(path, aszarr=True), mode="r")
    viewer = napari.Viewer()
    pyramid = [dask.array.from_zarr(levels[name]) for name in sorted(levels.array_keys())]
    viewer.add_image(pyramid, rgb=True, multiscale=True)
    surface = viewer.window._qt_viewer.canvas.native
    surface.setFixedSize(int(width), int(height))
    for _ in range(20):
        QApplication.processEvents()
        time.sleep(0.02)

    def move(x, y, zoom):
        viewer.scene.camera.center, viewer.scene.camera.zoom = (0, y, x), zoom

    return {"pan": pan_frames(move, surface)}


def pan_rows(label, ours, peer):
    for place, zoom in enumerate(PAN_ZOOMS):
        (wall, cpu), against = ours["pan"][place], " | "
        if peer:
            their_wall, their_cpu = peer["pan"][place]
            against = f"{their_wall:.0f} / {their_cpu:.0f} ms | "
            against += f"{their_wall / wall:.1f}× / {their_cpu / cpu:.1f}×"
        job = "Pan frame at zoom {:g}, {} × {}, {}".format(zoom, *ours["size"], label)
        print(f"| {job} | {wall:.1f} / {cpu:.1f} ms | {against} |")


def peer_figures(path, size):
    with suppress(CalledProcessError):
        return apart(stock_napari, path, *size)


def main():
    with tempfile.TemporaryDirectory() as folder:
        path = write_slide(Path(folder))
        ours = apart(caselight, path)
        peer = peer_figures(path, ours["size"])
        pans = [(f"{ours['canvas']} canvas", ours, peer)]
        if ours["canvas"] != "napari":
            pans.append(("napari canvas", apart(caselight, path, "napari"), peer))
            os.environ["LP_NO_RAST"] = "1"
            unfilled = apart(caselight, path, "napari"), peer_figures(path, ours["size"])
            pans.append(("napari canvas, no pixels filled", *unfilled))
    print("| Measure | Caselight, wall / CPU | Stock napari | Speed-up |\n|---|---|---|---|")
    for name in ("first picture", "ready to pan", "first heatmap"):
        took = "{:.2f} / {:.2f} s".format(*ours[name]) if name in ours else "no encoder"
        print(f"| {name.capitalize()} | {took} | | |")
    for pan in pans:
        pan_rows(*pan)
    gigabytes, views = ours["memory"]
    print(
        f"| Most memory over {views} views, cache full, encoder running | {gigabytes:.2f} GB | | |"
    )


if __name__ == "__main__":
    run_script(main)
