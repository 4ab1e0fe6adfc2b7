"""Tile features in and out of the window, and the encoders that make them."""

import shutil

import h5py
import numpy as np
from PySide6.QtWidgets import QComboBox, QSpinBox
from safetensors.numpy import save_file

from caselight.cases.file import read_case
from caselight.models.attention import KIND, FittedSlideModel, slides_input
from caselight.models.discovery import add_model, find_model
from caselight.models.saved import SavedModel
from caselight.models.sources import SlideBag
from caselight.pathology.bag import Tiling
from caselight.pathology.encoders import find_encoder
from caselight.runtime.files import own_folder
from tests.ui.cohort_user import pick, run, scroll_to, select, step
from tests.ui.slide_reading import (
    SIZE,
    Darkness,
    answer_with,
    install_from,
    made_slide,
    set_diagnosis,
    tile_at,
)
from tests.ui.test_cohort_slides import study  # noqa: F401

MENU = "Slide", "Tile features"


def import_from(user, path):
    answer_with(user, path)
    user.choose(*MENU, "Import from CLAM or TRIDENT…")
    user.settle()


def confirmed(user, *paths):
    user.drop(*paths)
    user.settle()
    set_diagnosis(user, "prostate")
    user.click_button(f"Confirm all {len(paths)}" if paths[1:] else "Confirm")
    user.settle()
    return user.panel("Slides")


def test_features_go_out_and_come_back_in_place_of_encoding(user, tmp_path, monkeypatch):
    Darkness(monkeypatch)
    slides = confirmed(user, *(made_slide(tmp_path / f"{n}.tif", {}, seed=n) for n in (21, 22)))

    def accept_then_name_the_folder(dialog):
        assert "DINOv2-small (Apache-2.0)" in dialog.findChild(QComboBox).currentText()
        dialog.accepted.connect(lambda: answer_with(user, tmp_path))
        user.screenshot("slides-export-features")
        user.press("Return")

    user.when_asked(accept_then_name_the_folder)
    user.choose(*MENU, "Export for CLAM and TRIDENT…")
    user.settle()
    first, second = (tmp_path / "Tile features" / f"{n}.h5" for n in (21, 22))
    with h5py.File(second, "r+") as file:
        assert file["coords"].shape == (20, 2)
        row = file["coords"][()].tolist().index([3 * SIZE, 2 * SIZE])
        file["features"][row] = 200

    import_from(user, shutil.copy(first, tmp_path / "another patient.h5"))
    assert "not named after one slide" in user.notice
    import_from(user, second)
    assert "once every slide" in user.notice
    darkened = tile_at(user.case.slides[1], 3, 2)
    assert slides.bar.gallery.entries[0].tile != darkened
    user.drop(first)
    user.settle()
    assert slides.bar.gallery.entries[0].tile == darkened
    headline = user.panel("Risk").scores["morphology"].prediction.headline
    assert slides.bar.score.text() == f"Morphology score: {headline} · imported features"
    assert read_case(user.workbench.document.path) == user.case

    with h5py.File(first, "r+") as file:
        file["features"][0] = 0
    user.workbench.live.clear()
    user.workbench.changed.emit()
    user.settle()
    assert "has moved or changed" in slides.bar.message.text()
    user.click_button("Stop using imported features")
    user.settle()
    assert slides.bar.gallery.entries[0].tile != darkened


def test_another_encoders_features_are_read_only_by_its_own_model(user, tmp_path, monkeypatch):
    Darkness(monkeypatch)
    slides = confirmed(user, made_slide(tmp_path / "core.tif", {}, seed=23))
    with h5py.File(clam := tmp_path / "core.h5", "w") as file:
        file["features"], file["coords"] = np.array([[60.0], [120.0]]), [[0, 0], [256, 512]]

    def import_as_uni():
        def state(dialog):
            assert "does not state its encoder or its tile size" in user.text_in(dialog)
            user.type("uni")
            user.click(dialog.findChild(QSpinBox))
            user.press("Ctrl+A")
            user.type("256")
            user.screenshot("slides-import-features")
            user.press("Return")

        def name_the_file(dialog):
            dialog.accepted.connect(lambda: user.when_asked(state))
            user.type(str(clam))
            user.press("Return")

        user.when_asked(name_the_file)
        user.choose(*MENU, "Import from CLAM or TRIDENT…")
        user.settle()

    import_as_uni()
    assert "Morphology score refuses them" in user.notice
    assert "dinov2-small" in user.notice and "from uni" in user.notice
    assert user.case.imported_features == ()

    ours = find_model("morphology")
    inputs = (slides_input(SlideBag("uni", Tiling(256, 256))),)
    weights = ours.network.weight_bytes()
    add_model(
        FittedSlideModel(SavedModel(KIND, ours.card, inputs, {"task": "class"}, weights=weights))
    )
    user.workbench.changed.emit()
    user.settle()
    user.click(slides.controls.model)
    user.press("Down", "Return")
    user.focus()
    user.settle()
    assert "from uni, an encoder that is not on this computer" in slides.bar.message.text()
    user.screenshot("slides-unknown-encoder")
    import_as_uni()
    tiles = [entry.tile for entry in slides.bar.gallery.entries]
    assert [(tile.x, tile.y, tile.size) for tile in tiles] == [(256, 512, 256), (0, 0, 256)]


def test_a_model_is_trained_with_the_encoder_that_was_chosen(user, study, tmp_path):  # noqa: F811
    (folder := tmp_path / "Ours").mkdir()
    (folder / "config.json").write_text("{}")
    (folder / "README.md").write_text("license: cc-by-4.0")
    save_file({"weight": np.zeros(1)}, folder / "model.safetensors")
    user.drop(*study)
    user.settle()
    page = step(user, "Fit a model")
    select(user, page.model, "Slide attention, on a grade")
    pick(user, page.outcome, "isup")
    picker = page.options["encoder"]
    assert picker.findText("Phikon (Owkin non-commercial licence)") > 0
    scroll_to(user, picker)
    user.click(picker)
    user.screenshot("slides-encoder-choice")
    user.press("End", "Return")
    try:
        assert install_from(user, folder) == "Ours is installed."
        assert picker.currentText() == "Ours (cc-by-4.0)"
        run(user, page)
        assert "over Ours features" in page.report.fit.model.card.source
        source = page.report.fit.model.inputs[0].source
        assert (find_encoder(source.encoder).title, source.tiling) == ("Ours", Tiling(112, 224))
    finally:
        shutil.rmtree(own_folder("data", "encoders") / picker.currentData(), ignore_errors=True)
