"""A pathologist's working day, and the attention review of a real biopsy."""

import csv
import json

import numpy as np
import tifffile
from pytest import approx

from caselight.cases.file import read_case
from tests.pathology.made_slides import real_encoder_folder
from tests.ui.slide_reading import (
    SIZE,
    Darkness,
    answer_with,
    click_patch,
    made_slide,
    set_diagnosis,
    tile_at,
)


def test_a_working_day(user, tmp_path, monkeypatch):
    encoder = Darkness(monkeypatch)
    folder = tmp_path / "slides"
    folder.mkdir()
    made_slide(folder / "A1.tif", {(2, 2): 0.9, (3, 3): 0.3}, seed=101)
    made_slide(folder / "B2.tif", {(4, 1): 1.2, (1, 4): 0.8}, seed=102)

    # The slides can be browsed at once, and nothing reads them before they are confirmed.
    user.drop(folder)
    user.settle()
    slides, risk = user.panel("Slides"), user.panel("Risk")
    gallery, (first, second) = slides.bar.gallery, user.case.slides
    pane = slides.stage.active
    user.press("PgDown")
    user.settle()
    assert pane.slide.name == "B2"
    assert encoder.encoded == 0
    set_diagnosis(user, "prostate")
    user.screenshot("pathologist-1-arrival")

    # The map and a provisional score appear while the rest is still being read.
    encoder.may_go_on.clear()
    user.click(slides.confirmation.patient)
    user.type("P-17")
    user.click_button("Confirm all 2")
    user.press("PgUp")
    user.wait_until(lambda: pane.heat)
    assert "Provisional" in slides.bar.score.text()
    assert "not a probability of cancer" in slides.bar.legend.note.text()
    user.screenshot("pathologist-2-provisional")
    encoder.may_go_on.set()
    user.settle()
    assert user.case.patient.id == "P-17"
    assert encoder.encoded == 40, "The workspace and the Risk panel share one pass."
    before = risk.scores["morphology"].prediction.headline
    assert slides.bar.score.text() == f"Morphology score: {before}"

    # The arrow keys go to each top patch, on whichever slide it is, and one key tags it.
    ranked = [tile_at(second, 4, 1), tile_at(first, 2, 2), tile_at(second, 1, 4)]
    for tile, key in zip(ranked, "921", strict=True):
        user.press("Right")
        user.settle()
        assert pane.slide.id == tile.slide
        assert pane.centre.toTuple() == (tile.x + SIZE / 2, tile.y + SIZE / 2)
        assert pane.zoom == 1
        user.press(key)
    user.press("N")
    user.type("well formed, 2 glands")
    user.press("Return")
    tags = [(tag.tile, tag.tag, tag.note) for tag in user.case.patch_tags]
    assert tags == [
        (ranked[0], "Artefact", ""),
        (ranked[1], "Gleason 4", ""),
        (ranked[2], "Gleason 3", "well formed, 2 glands"),
    ]

    # The top patch is a pen mark. Without it map, gallery and score all change, with no encoding.
    click_patch(user, gallery, 0)
    answer_with(user, "Pen mark")
    user.press("X")
    user.settle()
    after = risk.scores["morphology"].prediction.headline
    assert float(after) < float(before)
    assert slides.bar.score.text() == f"Morphology score: {after} ({before} before exclusions)"
    assert gallery.entries[0].tile == ranked[1]
    assert pane.heat.rgba[0, 3, 3] == 0
    assert user.case.exclusions[0].score_before.headline == before
    user.screenshot("pathologist-3-excluded")
    user.press("Ctrl+Z")
    user.settle()
    assert risk.scores["morphology"].prediction.headline == before
    assert (gallery.entries[0].tile, pane.heat.rgba[0, 3, 3]) == (ranked[0], 255)
    user.press("Ctrl+Shift+Z")
    user.settle()
    assert encoder.encoded == 40

    user.click_button("Lowest")
    user.settle()
    user.press("Right")
    user.settle()
    assert slides.view.look.patch == tile_at(first, 3, 3)

    patch = user.panel("Patch")
    user.click(patch.grade)
    user.type("4+3")
    user.press("Return")
    assert user.case.clinical.values["biopsy_grade_group"] == 3

    answer_with(user, tmp_path)
    user.choose("Slide", "Export patches, tags and regions…")
    user.settle()
    exported = tmp_path / "Slide review"
    with (exported / "tags.csv").open(encoding="utf-8-sig") as table:
        rows = [(row["slide"], row["x"], row["tag"]) for row in csv.DictReader(table)]
    assert rows[0] == ("B2.tif", str(4 * SIZE), "Artefact")
    features = json.loads((exported / "B2.tif.geojson").read_bytes())["features"]
    classes = {feature["properties"]["classification"]["name"] for feature in features}
    assert classes == {"Artefact", "Gleason 3", "Excluded"}
    assert "Pen mark" in (exported / "exclusions.csv").read_text(encoding="utf-8-sig")
    assert len(list(exported.glob("tagged/*.png"))) == 3
    assert (exported / "patches" / "top-01.png").exists()
    assert read_case(user.workbench.document.path) == user.case


def test_the_top_patches_of_a_real_biopsy_lie_in_its_tumour(user, shared):
    folder = shared("data/pathology/panda_slide")
    real_encoder_folder()
    tumour = tifffile.imread(next(folder.glob("*_mask.tiff")))[..., 0] >= 3
    user.drop(folder)
    user.settle()
    slides = user.panel("Slides")
    user.click_button("Confirm")
    user.settle()

    top = [entry.tile for entry in slides.bar.gallery.entries[:10]]
    shares = [tumour[t.y : t.y + t.size, t.x : t.x + t.size].mean() for t in top]
    assert np.sum(np.array(shares) > 0.25) >= 8, shares
    assert "Diagnosis" in slides.bar.score.text()
    set_diagnosis(user, "prostate")
    click_patch(user, slides.bar.gallery, 3)
    middle = top[3].x + top[3].size / 2, top[3].y + top[3].size / 2
    assert slides.stage.active.centre.toTuple() == approx(middle)
    assert float(slides.bar.score.text().rpartition(" ")[2]) > 0.5
    user.screenshot("pathologist-real-biopsy")
