"""What the Slides workspace asks, refuses and withholds, and the work of two readers."""

import numpy as np
import pytest

from caselight.review.slide_work import with_tag
from caselight.runtime.errors import UnavailableError
from tests.pathology.made_slides import tissue, write_slide
from tests.ui.cohort_user import scroll_to
from tests.ui.slide_reading import (
    SIZE,
    Darkness,
    answer_with,
    click_patch,
    install_from,
    made_slide,
    on_screen,
    set_diagnosis,
    tile_at,
)


@pytest.fixture
def encoder(monkeypatch, user):
    stand_in = Darkness(monkeypatch)
    yield stand_in
    stand_in.may_go_on.set()


def retype(user, field, text):
    user.click(field)
    user.press("Ctrl+A")
    user.type(text)


def test_specimens_and_stains_never_mix_and_a_scale_is_never_guessed(user, tmp_path, encoder):
    biopsy = made_slide(tmp_path / "1 biopsy.tif", {(1, 1): 1}, seed=1, mpp=None)
    gland = made_slide(tmp_path / "2 gland.tif", {(2, 2): 1}, seed=2)
    immunostain = made_slide(tmp_path / "3 p63.tif", {}, seed=3, mpp=None)
    user.drop(biopsy, gland, immunostain)
    user.settle()
    slides = user.panel("Slides")
    form, bar = slides.confirmation, slides.bar
    assert slides.stage.active.magnification is None

    for typed, refusal in (("", "does not state its scale"), ("353", "not a microscope's")):
        retype(user, form.mpp, typed)
        user.click_button("Confirm")
        assert refusal in form.question.text()
    assert not any(slide.confirmed for slide in user.case.slides)
    user.screenshot("slides-scale")
    retype(user, form.mpp, "1,0")
    user.press("Return", "PgDown")
    retype(user, form.specimen, "prostatectomy")
    user.click_button("Confirm")
    user.press("PgDown")
    retype(user, form.stain, "p63")
    user.click_button("Confirm")
    user.settle()
    assert not form.isVisible()
    assert not bar.gallery.isVisible()
    assert "Which one" in bar.message.text()

    user.click_button("Prostatectomy", within=bar)
    user.settle()
    first, second, _ = user.case.slides
    assert slides.stage.active.slide == second
    assert {tile.slide for tile in slides.reading.review.attention.tiles} == {second.id}
    user.press("PgUp")
    user.settle()
    assert slides.stage.active.heat is None
    user.screenshot("slides-specimens")
    user.click_button("Score Biopsy instead")
    set_diagnosis(user, "anal")
    user.settle()
    assert {tile.slide for tile in slides.reading.review.attention.tiles} == {first.id}
    assert bar.gallery.entries[0].tile == tile_at(first, 1, 1)
    assert bar.score.text() == "Morphology score, Biopsy not shown. It is for prostate cancer."


def test_correcting_a_refusal_goes_to_the_slide_that_was_refused(user, tmp_path, encoder):
    dark = write_slide(tmp_path / "b.tif", tissue(400, 400) * np.uint8([0, 0, 1]))
    user.drop(made_slide(tmp_path / "a.tif", {}, seed=21), dark)
    user.settle()
    slides = user.panel("Slides")
    user.click_button("Confirm all 2")
    user.settle()
    user.click_button("Correct the stain or scale…")
    user.settle()
    retype(user, slides.confirmation.stain, "DAPI")
    user.click_button("Confirm")
    user.settle()
    assert [slide.stain for slide in user.case.slides] == ["H&E", "DAPI"]
    assert len(slides.reading.review.attention.tiles) == 20


def test_an_exclusion_holds_while_the_bag_is_provisional(user, tmp_path, encoder):
    encoder.may_go_on.clear()
    user.drop(made_slide(tmp_path / "slide.tif", {(2, 2): 1.1}, seed=4))
    user.settle()
    slides, risk = user.panel("Slides"), user.panel("Risk")
    set_diagnosis(user, "prostate")
    user.click_button("Confirm")
    user.wait_until(lambda: slides.bar.gallery.entries, seconds=60)
    dark = tile_at(user.case.slides[0], 2, 2)
    user.press("Right")
    assert slides.view.look.patch == dark
    answer_with(user, "Fold")
    user.press("X")

    def is_gone_from_both():
        theirs = risk.scores["morphology"].explanation.attention
        ours = slides.reading.review.attention
        return theirs and dark not in theirs.tiles and theirs.tiles == ours.tiles

    user.wait_until(is_gone_from_both, seconds=60)
    assert not slides.reading.review.attention.complete
    assert user.case.exclusions[0].score_before.provisional
    encoder.may_go_on.set()
    user.settle()
    assert is_gone_from_both()
    assert (len(slides.reading.review.attention.tiles), encoder.encoded) == (19, 20)

    # A drawn region is excluded like a patch, and one over glass is scored once it is included.
    pane = slides.stage.active
    user.press("F", "B")
    user.drag(pane, [on_screen(pane, SIZE, 3 * SIZE), on_screen(pane, 6 * SIZE, 5 * SIZE)])
    answer_with(user, "Foreign tissue")
    user.press("X")
    user.settle()
    assert len(slides.reading.review.attention.tiles) == 9
    user.drag(pane, [on_screen(pane, 20, SIZE + 20), on_screen(pane, SIZE - 20, 2 * SIZE - 20)])
    user.press("I")
    user.settle()
    assert tile_at(user.case.slides[0], 0, 1) in slides.reading.review.attention.tiles
    assert encoder.encoded == 21
    user.screenshot("slides-regions")


def test_a_second_reader_is_blinded_and_kept_apart(user, tmp_path, encoder):
    strengths = {(1, 1): 1.2, (5, 4): 1.1, (3, 2): 1.0, (2, 3): 0.9}
    user.drop(made_slide(tmp_path / "slide.tif", strengths, seed=5))
    user.settle()
    slides, patch = user.panel("Slides"), user.panel("Patch")
    gallery, pane = slides.bar.gallery, slides.stage.active
    user.click_button("Confirm")
    user.settle()
    top = [tile_at(user.case.slides[0], *place) for place in strengths]
    user.press("M")
    slides.controls.threshold.setValue(50)
    user.settle()
    assert "same scale for every slide" in slides.bar.legend.note.text()
    assert {tuple(cell + 1) for cell in np.argwhere(pane.heat.rgba[..., 3].T)} == set(strengths)
    click_patch(user, gallery, 0)
    user.press("S")
    user.settle()
    assert {entry.tile for entry in gallery.entries[:3]} == set(top[1:])
    answer_with(user, "Pen mark")
    user.press("X")
    user.settle()
    assert {entry.tile for entry in gallery.entries[:3]} == set(top[1:])
    user.press("Ctrl+Z")

    def read_as(reader, keys):
        retype(user, patch.reader, reader)
        user.press("Return", "F")
        for (column, row), key in zip(strengths, keys, strict=True):
            user.click(pane, on_screen(pane, (column + 0.5) * SIZE, (row + 0.5) * SIZE))
            user.press(key)

    read_as("First", "1122")
    retype(user, patch.grade, "4+3")
    user.press("Return")
    assert "Rank" in user.window.status.readout.text()
    user.click_button("Blinded")
    assert "Rank" not in user.window.status.readout.text()
    retype(user, patch.reader, "Second")
    user.press("Return")
    user.settle()
    assert pane.heat is None
    assert slides.bar.score.text() == ""
    assert not any(entry.caption or entry.tag or "Rank" in entry.tip for entry in gallery.entries)
    assert [entry.tile for entry in gallery.entries[:4]] != top
    read_as("Second", "1222")
    assert "Rank" not in user.text_in(patch) + user.window.status.readout.text()
    assert patch.grade.text() == ""
    retype(user, patch.grade, "3+4")
    user.press("Return")
    user.click_button("Tagged")
    user.settle()
    assert [entry.tag[-1] for entry in gallery.entries] == list("3444")
    assert not any(word in user.text_in(user.window) for word in ("agree", "4+3", "Morphology"))
    assert user.case.clinical.values["biopsy_gleason"] == "4+3"
    user.screenshot("slides-blinded")

    user.click_button("Blinded")
    user.settle()
    assert patch.grades.others.text() == "First gave 4+3. The clinical record has 4+3."
    # They agree on 3 of 4, where chance gives 2 of 4.
    assert patch.agreement.text() == "First and Second agree on 3 of 4: κ 0.50"
    user.screenshot("slides-readers")
    scroll_to(user, user.button("Record mine"))
    user.click_button("Record mine")
    assert user.case.clinical.values["biopsy_gleason"] == "3+4"


@pytest.mark.parametrize("by", ["reader", "study"])
def test_no_score_shows_or_is_exported_while_blinded(user, tmp_path, encoder, by):
    user.drop(made_slide(tmp_path / "slide.tif", {(1, 1): 1.2}, seed=9))
    user.settle()
    slides, regions = user.panel("Slides"), user.panel("Regions")
    set_diagnosis(user, "prostate")
    user.click_button("Confirm")
    user.settle()
    before = slides.reading.review.score.prediction.headline
    user.press("Right")
    user.workbench.edit("tagging", with_tag(user.case, slides.view.look.patch, "Other", "Solid"))
    answer_with(user, "Fold")
    user.press("X")
    user.settle()

    def shown():
        user.panel("Regions")
        user.settle()
        return user.text_in(user.window) + regions.tree.topLevelItem(0).text(1)

    scores = before, slides.reading.review.score.prediction.headline
    assert all(shown().count(score) == 2 for score in scores), "in Risk or Regions, and the bar"
    if by == "reader":
        user.click_button("Blinded")
    else:
        user.workbench.is_blinded = True
        user.workbench.changed.emit()
    assert not any(score in shown() for score in scores)
    assert slides.stage.active.heat is None
    assert slides.bar.blinded.isEnabled() == (by == "reader")
    answer_with(user, tmp_path)
    user.choose("Slide", "Export patches, tags and regions…")
    user.settle()
    exported = tmp_path / "Slide review"
    assert {path.name for path in exported.iterdir()} == {"exclusions.csv", "slide.tif.geojson"}
    assert before not in (exported / "exclusions.csv").read_text()


def test_without_the_encoder_the_slide_shows_and_the_workspace_says_why(
    user, tmp_path, encoder, monkeypatch
):
    def unreachable(*_):
        raise UnavailableError(
            "The encoder must be downloaded once, but the hub cannot be reached."
        )

    with monkeypatch.context() as offline:
        offline.setattr("caselight.pathology.network.load_network", unreachable)
        user.drop(made_slide(tmp_path / "slide.tif", {}, seed=6))
        user.settle()
        slides = user.panel("Slides")
        user.click_button("Confirm")
        user.settle()
        assert slides.stage.active.isVisible()
        assert "cannot be reached" in user.text_in(slides.bar)
        user.click_button("Install the encoder…")
        assert "has no config.json" in install_from(user, tmp_path)

    def downloading(_encoder, _pixels, progress):
        progress.update(0.4, "Downloading the encoder")
        assert encoder.may_go_on.wait(120)
        return encoder

    monkeypatch.setattr("caselight.pathology.network.load_network", downloading)
    encoder.may_go_on.clear()
    user.click_button("Try again", within=slides.bar)
    user.wait_until(lambda: "Downloading" in user.text_in(slides.bar), seconds=60)
    assert (slides.bar.progress.isVisible(), slides.bar.progress.value()) == (True, 40)
    encoder.may_go_on.set()
    user.settle()
    assert len(slides.bar.gallery.entries) == 20


def test_nothing_of_the_last_patient_stays_and_a_moved_slide_is_found(user, tmp_path, encoder):
    user.drop(made_slide(tmp_path / "slide.tif", {}, seed=7))
    user.settle()
    slides = user.panel("Slides")
    user.click_button("Confirm")
    user.settle()
    click_patch(user, slides.bar.gallery, 0)
    user.press("N")
    user.type("half typed")
    path = user.workbench.document.path

    user.window.opener.close_case()
    user.drop(write_slide(tmp_path / "other.tif", tissue(400, 400, seed=8)))
    user.settle()
    assert slides.stage.active.slide.name == "other"
    assert (slides.stage.active.heat, slides.bar.gallery.entries) == (None, [])
    assert (user.panel("Patch").note.text(), user.case.patch_tags) == ("", ())

    (tmp_path / "archive").mkdir()
    (tmp_path / "slide.tif").rename(tmp_path / "archive" / "slide.tif")
    user.drop(path)
    user.settle()
    assert [tag.note for tag in user.case.patch_tags] == ["half typed"]
    assert "slide.tif" in user.notice
    answer_with(user, tmp_path / "archive")
    user.click_button("Find the folder…")
    user.settle()
    assert slides.stage.active.heat is not None
