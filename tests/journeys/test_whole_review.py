"""The whole review in the real window, on a real PET/CT and a real biopsy."""

import numpy as np
import pytest
import tifffile
from PySide6.QtCore import QPoint, QPointF
from pytest import approx

from caselight.contours.structure import Role
from caselight.imaging.geometry import as_vector
from caselight.rendering.planes import Orientation
from tests.journeys.follow_ups import FollowUp
from tests.pathology.made_slides import real_encoder_folder

TUMOUR_MM = (-39.8, -25.8, -98.6)
CENTRE_MM = (-39, -15, -117)
MID = FollowUp(40, (12, -8, 160), (4, -3, 3), CENTRE_MM, lesion_size=0.85, lesion_uptake=0.6)
POST = FollowUp(150, (-15, 10, -240), (-4, 4, -5), CENTRE_MM, lesion_size=0.7, lesion_uptake=0.3)
SLIDE = "data/pathology/panda_slide/006f6aa35a78965c92fffd1fbd53a058"


@pytest.fixture
def export(shared, tmp_path):
    baseline = shared("data/petct/acrin-nsclc-petct/study.tar.xz")
    ct, pet = (next(baseline.rglob(name)) for name in ("CT_CT_IMAGES", "PT_PET_AC"))
    POST.write(ct, pet, tmp_path / "export" / "a")
    MID.write(ct, pet, tmp_path / "export" / "b")
    return baseline, tmp_path / "export"


def test_the_whole_review(user, export, shared, caselight):
    real_encoder_folder()
    open_the_export(user, export)
    contour_the_baseline(user)
    close_and_reopen(user)
    register_and_carry(user)
    read_the_changes(user)
    place_among_the_anal_cancer_patients(user, caselight)
    review_the_slide(user, shared)
    type_the_nomogram(user)


def open_the_export(user, export):
    user.drop(*export)
    user.wait_until(lambda: len(user.case.timeline) == 3)
    user.settle()
    case = user.case
    days = [(point.acquired - case.timeline[0].acquired).days for point in case.timeline]
    assert days == [0, MID.days_later, POST.days_later]
    assert all(case.pet(p).attenuation_corrected and case.anatomy(p) for p in case.timeline)
    assert user.window.windowTitle() == f"{case.patient.id} – Caselight"
    user.click_button("Name Pre, Mid, Post")
    assert [point.phase for point in user.case.timeline] == ["Pre", "Mid", "Post"]
    user.screenshot("review-1-opened")


def contour_the_baseline(user):
    # The segmentations that came with the scan are not clinical contours.
    tree = user.panel("Case")
    for imported in user.case.structures:
        row = tree.tree.visualItemRect(tree.items[imported.id])
        user.click(tree.tree.viewport(), QPoint(row.left() + 9, row.center().y()))
        user.settle()
    assert not any(structure.visible for structure in user.case.structures)
    user.click(tree.add)
    user.choose("Primary tumour")
    user.focus()
    threshold_at(user, TUMOUR_MM)
    assert user.workbench.structure.role == Role.PRIMARY
    assert measured(user, "SUVmax")[0] == "42.22"
    assert float(measured(user, "Volume")[0]) == approx(13.7, abs=0.05)
    user.screenshot("review-2-threshold")

    thresholded, axial = user.workbench.structure.region, user.pane()
    user.press("B")
    start = axial.screen_position(TUMOUR_MM)
    user.drag(axial, [start, start + QPointF(15, 0), start + QPointF(30, 12)])
    assert float(measured(user, "Volume")[0]) > 14.2
    user.screenshot("review-2-brush")
    user.press("Ctrl+Z")
    assert user.workbench.structure.region == thresholded


def close_and_reopen(user):
    before, name = user.case, user.workbench.document.name
    user.press("Ctrl+W")
    assert user.window.windowTitle() == "Caselight"
    user.click_button(name)
    user.settle()
    assert user.case == before


def register_and_carry(user):
    panel = user.panel("Registration")
    user.click_button("Register all")
    user.settle()
    near = np.random.default_rng(0).uniform(-30, 30, (200, 3)) + TUMOUR_MM
    for point, truth in zip(user.case.timeline[1:], (MID, POST), strict=True):
        registration, there = user.case.alignment(point).registration, near + truth.shift_mm
        errors = np.linalg.norm(registration.to_fixed(there) - truth.to_baseline(there), axis=1)
        assert not registration.failed and registration.spline and errors.mean() < 1

    for point, truth in zip(user.case.timeline[1:], (MID, POST), strict=True):
        user.click(user.pane(), user.pane().screen_position(user.pane().content.crosshair_mm))
        user.press(".")
        registration = user.case.alignment(point).registration
        threshold_at(user, as_vector(registration.to_moving(truth.shrunk(TUMOUR_MM))))
    user.press("W")
    user.settle()
    content = user.pane().content
    (carried,) = content.structures
    assert content.frame.name == "Pre" and content.time_point.name == "Post"
    assert carried.region.dense()[carried.region.grid.voxel_at(POST.shrunk(TUMOUR_MM))]
    assert content.measured.pet.value_at(POST.shrunk(TUMOUR_MM)) > 0.5 * 42.2 * POST.lesion_uptake
    assert all(check.passed is not False for check in panel.figures.checks)
    user.screenshot("review-3-warped")
    user.press("W", "F7")
    user.settle()


def read_the_changes(user):
    *volumes, _ = map(float, numbers(measured(user, "Volume")))
    *maxima, fall = map(float, numbers(measured(user, "SUVmax")))
    # Resampling the 4.7 mm PET blurs a follow-up's peak, which lowers it and widens its 41 %.
    assert maxima[1:] == approx([42.2 * truth.lesion_uptake for truth in (MID, POST)], rel=0.3)
    assert volumes[0] > volumes[1] > volumes[2]
    assert fall == approx(100 * (maxima[2] / maxima[0] - 1), abs=1)
    user.screenshot("review-4-measurements")

    radiomics = user.panel("Radiomics")
    user.click(radiomics.search)
    user.type("stat_max")
    user.settle()
    row = radiomics.table.rows["stat_max"]
    assert not row.isHidden() and radiomics.table.rows["stat_min"].isHidden()
    assert [float(row.text(place)) for place in (1, 2, 3)] == approx(maxima, rel=0.15)
    user.click(radiomics.table.viewport(), radiomics.table.visualItemRect(row).center())
    user.settle()
    user.screenshot("review-4-radiomics")


def place_among_the_anal_cancer_patients(user, caselight):
    risk = user.panel("Risk")
    user.click(risk.diagnosis)
    user.choose("anal")
    user.focus()
    user.settle()
    before = risk.scores["serial-pet"].values
    printed = caselight("score", user.workbench.document.path, "--model", "serial-pet", "--json")
    assert printed.json["scores"][0]["values"] == before != {}
    user.screenshot("review-6-roundness")

    pane = user.pane(column=2)
    user.click(pane, pane.screen_position(pane.content.crosshair_mm))
    user.press("B")
    start = pane.screen_position(user.workbench.structure.region.centroid_mm)
    user.drag(pane, [start, start + QPointF(25, 0)])
    user.settle()
    assert risk.scores["serial-pet"].values["roundness_change"] < before["roundness_change"] - 0.02
    user.press("Ctrl+Z")
    user.settle()
    assert risk.scores["serial-pet"].values == before


def review_the_slide(user, shared):
    user.drop(shared(f"{SLIDE}.tiff"))
    user.wait_until(lambda: user.case.slides)
    user.settle()
    user.click_button("Confirm")
    user.settle()
    slides = user.window.workspace
    gallery = slides.bar.gallery
    labels = tifffile.imread(shared(f"{SLIDE}_mask.tiff"))[..., 0]
    top = [entry.tile for entry in gallery.entries[:10]]
    shares = [(labels[t.y : t.y + t.size, t.x : t.x + t.size] >= 3).mean() for t in top]
    assert sum(share > 0.25 for share in shares) >= 8
    user.screenshot("review-5-heatmap")

    user.click(gallery.viewport(), gallery.visualItemRect(gallery.item(1)).center())
    user.settle()
    pane, half = slides.stage.pane_of(top[1].slide), top[1].size / 2
    assert pane.centre.toTuple() == approx((top[1].x + half, top[1].y + half), abs=1)
    user.screenshot("review-5-patch")


def type_the_nomogram(user):
    form, risk = user.panel("Clinical"), user.panel("Risk")
    user.click(form.rows["diagnosis"].editor)
    user.choose("prostate")
    user.focus()
    user.settle()
    typed = {"age": "67", "psa": "12", "clinical_stage": "T2b", "biopsy_grade_group": "3"}
    for name, text in typed.items():
        user.click(form.rows[name].editor, QPoint(5, 8))
        user.press("Ctrl+A")
        user.type(text)
        user.press("Tab")
        user.settle()
    assert risk.scores["mskcc-nodes"].values["risk"] == approx(0.265710, abs=1e-6)
    assert risk.scores["morphology"].values["score"] > 0.5
    assert not risk.scores.get("serial-pet") or not risk.scores["serial-pet"].values
    user.screenshot("review-6-risk")


def threshold_at(user, point_mm):
    user.press("V")
    user.settle()
    for orientation in (Orientation.CORONAL, Orientation.AXIAL):
        pane = user.pane(orientation)
        user.click(pane, pane.screen_position(point_mm))
        user.settle()
    user.press("T")
    user.click(pane, pane.screen_position(point_mm))
    user.settle()
    user.press("V")


def measured(user, label):
    """The cells of a row of the Measurements panel."""
    table = user.panel("Measurements").table
    user.settle()
    row = next(item for quantity, item in table.rows.items() if quantity.label == label)
    return [row.text(place) for place in range(1, table.columnCount())]


def numbers(cells):
    return [cell.replace("−", "-") for cell in cells]
