"""Registering, checking and judging in the window, on the demo's first and last scans."""

import numpy as np
import SimpleITK as sitk
from PySide6.QtWidgets import QFileDialog
from pytest import approx

from caselight.cases.file import read_case, write_case
from caselight.review.opening import without_time_point
from caselight.tables.reading import read_table
from caselight.ui.panels.registration.setup import DRAGGED
from caselight.ui.workspaces.petct.view import Warp
from tests.ui.contouring import name_file
from tests.ui.test_viewing import pixels_of


def pick(user, box, text):
    user.click(box)
    user.press("Home", *["Down"] * box.findText(text), "Return")
    user.focus()
    user.settle()


def test_register_in_a_dragged_box_check_it_and_judge_it(user, demo_copy, tmp_path, monkeypatch):
    case = read_case(path := demo_copy("anal"))
    write_case(without_time_point(case, case.timeline[1]), path)
    user.drop(path)
    user.settle()
    (pre, post), look = user.case.timeline, lambda: user.window.workspace.view.look
    panel, risk = user.panel("Registration"), user.panel("Risk")
    assert risk.scores["serial-pet"].reason == "Register Post to Pre."

    pick(user, panel.setup.region, DRAGGED)
    box, axial = look().box, user.pane()
    edge = np.array([box.high_mm[0], *axial.content.crosshair_mm[1:]])
    user.drag(axial, [axial.screen_position(at) for at in (edge, np.add(edge, (40, 0, 0)))])
    assert look().box.low_mm == box.low_mm
    assert look().box.high_mm == approx(np.add(box.high_mm, (40, 0, 0)), abs=2)
    user.click_button("Register")
    user.settle()
    registration = user.case.alignment(post).registration
    assert registration.settings.box == look().box and risk.scores["serial-pet"].values

    pictures = set()
    for warp in Warp:
        pick(user, panel.warp, warp)
        pictures.add(pixels_of(user.pane())[60:].tobytes())
        user.screenshot(f"registration-{warp.name.lower()}")
    assert len(pictures) == len(Warp)

    user.click_button("Click landmark pairs")
    user.settle()
    first, later = user.pane(column=0), user.pane(column=1)
    user.click(first, first.screen_position(first.content.crosshair_mm))
    user.click(later, later.screen_position(np.add(later.content.crosshair_mm, (20, 0, 0))))
    user.settle()
    error = next(check for check in panel.figures.checks if "landmark" in check.name.lower())
    assert error.value == approx(20, abs=3) and error.passed is False

    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(tmp_path))
    user.click_button("Export the transform and warped scan…")
    user.settle()
    transform = sitk.ReadTransform(str(tmp_path / "Post on Pre" / "transform.h5"))
    centre = user.case.structures_at(pre)[0].region.centroid_mm
    assert transform.TransformPoint(centre) == approx(registration.to_moving(centre), abs=0.01)

    radiomics = user.panel("Radiomics")
    user.settle()
    name_file(user, tmp_path / "features.csv")
    next(a for a in radiomics.options.menu().actions() if a.text() == "Export…").trigger()
    user.settle()
    table = read_table(tmp_path / "features.csv")
    row = list(table.text("feature")).index("morph_vol_approx")
    drawn_ml = [user.case.structures_at(point)[0].region.volume_ml for point in (pre, post)]
    assert table.numbers("Post − Pre")[row] == approx(1000 * np.diff(drawn_ml)[0], rel=0.02)

    user.focus()
    user.click_button("Reject")
    user.settle()
    assert not risk.scores["serial-pet"].values and "rejected" in risk.scores["serial-pet"].reason
    user.click_button("Approve")
    user.settle()
    assert risk.scores["serial-pet"].values and read_case(path).alignments[0].verdict == "approved"
