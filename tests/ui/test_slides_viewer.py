"""The slide viewer: what is on the screen, and what is drawn on it."""

import json
import threading

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms
from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDialog
from pytest import approx

from caselight.pathology.bag import Attention, Tile
from caselight.rendering.heatmap import heatmap
from caselight.rendering.picture import Picture
from caselight.rendering.tile_cache import TileCache
from tests.pathology.made_slides import tissue, write_slide
from tests.pathology.vendor_slides import write_mrxs, write_scn
from tests.ui.slide_reading import SIZE, made_slide, on_screen, seen

SIDE, STORED = 100_352, 1024
SPOT = Tile("", 98_880, 99_200, 320)


def write_huge_slide(path):
    """Glass, stored as missing tiles, with one red square near the far corner."""

    def tiles(factor):
        for top in range(0, SIDE // factor, STORED):
            for left in range(0, SIDE // factor, STORED):
                x, y, size = SPOT.x // factor - left, SPOT.y // factor - top, SPOT.size // factor
                pixels = None
                if left == top == 0 or (-size < x < STORED and -size < y < STORED):
                    pixels = np.full((STORED, STORED, 3), 255, np.uint8)
                    pixels[max(y, 0) : y + size, max(x, 0) : x + size] = 255, 0, 0
                yield pixels

    with tifffile.TiffWriter(path) as tiff:
        for factor in (1, 4, 16, 64):
            tiff.write(
                tiles(factor),
                shape=(SIDE // factor, SIDE // factor, 3),
                dtype=np.uint8,
                tile=(STORED, STORED),
                compression="zlib",
                photometric="rgb",
                subfiletype=int(factor > 1),
                metadata=None,
            )
    return path


def middle_of(mask):
    rows, columns = np.nonzero(mask)
    return columns.mean() + 0.5, rows.mean() + 0.5


@pytest.mark.parametrize("canvas", ["napari", "qt"], indirect=True)
def test_slide_and_map_stay_aligned_in_the_far_corner(user, tmp_path):
    user.drop(write_huge_slide(tmp_path / "huge.tif"))
    user.settle()
    slides = user.panel("Slides")
    pane = slides.stage.active
    tiles = Tile("", 0, 0, SPOT.size), SPOT
    drawn = heatmap(Attention(tiles, np.array([0.9, 0.1]), np.zeros(2), 0.5), "")
    heat = Picture(drawn.rgba, (drawn.x, drawn.y), (drawn.cell,) * 2)
    x, y = SPOT.x + SPOT.size / 2, SPOT.y + SPOT.size / 2
    inner = np.s_[40:-40, 40:-170]

    for zoom, degrees in ((0.06, 0), (0.3, 90), (0.55, 30), (0.8, 0)):
        pane.turn_to(degrees)
        pane.look_at(QPointF(x + 40 / zoom, y - 20 / zoom), zoom)
        user.settle()
        pane.heat = None
        pane.reload()
        plain = seen(user, pane)[inner]
        pane.heat = heat
        pane.reload()
        tinted = np.abs(seen(user, pane)[inner] - plain).max(2) > 8
        red = (plain[..., 0] > 200) & (plain[..., 1] < 128)
        expected = (on_screen(pane, x, y) - QPointF(40, 40)).toTuple()
        for shown in (red, tinted):
            assert middle_of(shown) == approx(expected, abs=1)
            assert np.sqrt(shown.sum()) == approx(SPOT.size * zoom, abs=1.5)


def test_panning_never_waits_for_a_tile(user, tmp_path, monkeypatch):
    path = made_slide(tmp_path / "slide.tif", {}, seed=11)
    user.drop(path)
    user.settle()
    pane = user.panel("Slides").stage.active
    disk_answers, load = threading.Event(), TileCache.load
    monkeypatch.setattr(TileCache, "load", lambda *how: disk_answers.wait(60) and load(*how))
    try:
        user.click_button("10×")
        start = pane.centre
        user.drag(pane, [QPointF(300, 200), QPointF(280, 190), QPointF(250, 180)])
        assert (pane.centre - start).toTuple() == approx((50, 20))
        pane.look_at(QPointF(pane.width() / 2 + 100, pane.height() / 2 + 100))
        coarse = seen(user, pane)[100:300, 100:400]
    finally:
        disk_answers.set()
    user.settle()
    sharp, truth = seen(user, pane)[100:300, 100:400], tifffile.imread(path)[200:400, 200:500]
    assert 2 < np.abs(coarse - truth).mean() < 15
    assert np.abs(sharp - truth).mean() < 0.5


def test_measuring_drawing_and_comparing(user, tmp_path):
    user.drop(*(made_slide(tmp_path / f"{n}.tif", {}, seed=n, mpp=2.0) for n in (12, 13)))
    user.settle()
    slides = user.panel("Slides")
    pane = slides.stage.active

    def drag_through(*points):
        user.drag(pane, [on_screen(pane, *point) for point in points])

    def size_shown(place):
        user.settle()
        return float(user.panel("Regions").tree.topLevelItem(place).text(1).split()[0])

    keys = [a.command.shortcut for a in user.window.commands if a.is_available()]
    assert [key for key in keys if key and keys.count(key) > 1] == []
    user.press("]", "R")
    drag_through((200, 200), (560, 680))
    assert size_shown(0) == approx(1.2, abs=0.02), "600 pixels of 2 µm, in mm"
    user.press("P")
    for corner in ((300, 300), (800, 300), (800, 800), (300, 300)):
        user.click(pane, on_screen(pane, *corner))
    assert size_shown(1) == approx(0.5, abs=0.02), "half of 1 mm²"
    user.click_button("Rename")
    user.type("Tumour <b>1")
    user.press("Return")
    assert user.case.slide_regions[1].name == "Tumour <b>1"
    drag_through((900, 200), (1100, 200), (1100, 400), (900, 400))
    assert size_shown(2) == approx(0.16, abs=0.01), "drawn freehand"
    user.press("Del", "Esc")
    assert len(user.case.slide_regions) == 2

    marked = seen(user, pane)
    QTest.keyPress(user.window.windowHandle(), Qt.Key.Key_H)
    user.settle()
    assert (seen(user, pane) != marked).any()
    QTest.keyRelease(user.window.windowHandle(), Qt.Key.Key_H)
    user.settle()
    assert (seen(user, pane) == marked).all()

    user.click(slides.controls.beside)
    user.press("Down", "Return")
    user.settle()
    user.focus()
    left, right = slides.stage.shown
    assert (left.slide.name, right.slide.name) == ("12", "13")
    start, zoom = right.centre, right.zoom
    user.drag(left, [QPointF(150, 200), QPointF(120, 200)])
    assert (right.centre - start).toTuple() == approx((30 / zoom, 0))
    zoom = left.zoom
    user.wheel(left, 2)
    assert right.zoom == approx(zoom * 1.44)
    user.screenshot("slides-side-by-side")
    user.press("L")
    user.wheel(left, 2)
    assert right.zoom == approx(zoom * 1.44)


def test_dropped_annotations_reach_the_slide_on_show(user, tmp_path):
    def annotation(name, x):
        ring = [[x, 0], [x + SIZE, 0], [x + SIZE, SIZE], [x, 0]]
        (tmp_path / name).write_text(json.dumps({"type": "Polygon", "coordinates": [ring]}))
        return tmp_path / name

    user.drop(annotation("near.geojson", 100))
    assert "Open the slide" in user.notice
    user.drop(*(made_slide(tmp_path / f"{n}.tif", {}, seed=n) for n in (14, 15)))
    user.settle()
    user.press("PgDown")
    (tmp_path / "broken.xml").write_text("<ASAP_Annotations>")
    for path, notice in (
        (tmp_path / "near.geojson", "Added 1 new region to 15."),
        (tmp_path / "near.geojson", "Added 0 new regions"),
        (annotation("far.geojson", 50_000), "It is of another slide."),
        (tmp_path / "broken.xml", "is not GeoJSON or ASAP XML"),
    ):
        user.drop(path)
        user.settle()
        assert notice in user.notice
        assert [region.slide for region in user.case.slide_regions] == [user.case.slides[1].id]


def test_every_sample_format_shows_and_a_label_only_when_asked(user, shared):
    user.drop(shared("data/pathology/slide_formats"))
    user.settle()
    slides = user.panel("Slides")
    assert len(user.case.slides) >= 6
    for slide in user.case.slides:
        user.workbench.reveal_requested.emit(slide)
        user.settle()
        assert slides.stage.active.slide == slide
        assert seen(user, slides.stage.active)[60:-60].std() > 10
    assert not slides.feed.failures
    assert not slides.findChildren(QDialog)

    aperio = next(slide for slide in user.case.slides if slide.name.startswith("CMU"))
    user.workbench.reveal_requested.emit(aperio)
    user.drop(*sorted(shared("data/pathology/annotations").glob("[aq]*")))
    user.settle()
    user.screenshot("slides-formats")
    user.choose("Slide", "Show the label and macro images")
    user.settle()
    assert user.text_in(slides.findChild(QDialog)).split() == ["Label", "Macro"]


def test_vendors_slides_and_plain_pictures_show_in_their_profiles_colours(user, tmp_path):
    pixels = (tissue(256, 512, seed=16) * (1, 1, 0.9)).astype(np.uint8)
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"----").replace(b"bXYZ", b"rXYZ").replace(b"----", b"bXYZ")
    write_slide(tmp_path / "profiled.tif", pixels[..., ::-1], iccprofile=swapped)
    write_mrxs(tmp_path / "mirax.mrxs", pixels)
    write_scn(tmp_path / "leica.scn", pixels)
    for name in ("field.png", "camera.jpg"):
        Image.fromarray(pixels).save(tmp_path / name)
    user.drop(tmp_path)
    user.settle()
    assert len(user.case.slides) == 5
    for slide in user.case.slides:
        user.workbench.reveal_requested.emit(slide)
        user.settle()
        shown = seen(user, user.panel("Slides").stage.active)
        stained = shown[shown[..., 0] > shown[..., 1] + 20]
        assert stained.mean(0) == approx(pixels.mean((0, 1)), abs=8), slide.name
