"""Lesions across time points: measurements, response, the planning scan, and exchange."""

from dataclasses import replace

import numpy as np
import pydicom
from PySide6.QtGui import QGuiApplication
from pytest import approx

from caselight.contours.exchange import read_structures
from caselight.contours.margins import expand
from caselight.contours.structure import Presence
from caselight.ui.panels.case_tree.menus import rename_subject
from caselight.ui.panels.clinical.editor import ValueEditor
from tests.ui.contouring import (
    BALLS,
    BLADDER,
    BONE,
    LIVER,
    NODE,
    TUMOUR,
    ball_ml,
    cells,
    click_at,
    click_row,
    drag_along,
    enter,
    export,
    go_to,
    menu,
    name_file,
    named,
    opened,
    options,
    pick,
    verdicts,
    write_balls,
)

SMALLER_TUMOUR = TUMOUR[0], 8, 60, 5
NEW_LESION = (-2, 38, 2), 8, 60, 4
SHIFT_MM = np.array((9, -6, 14))


def threshold(user, point_mm, role=""):
    if role:
        user.click(user.panel("Case").add)
        menu(user, role)
    go_to(user, point_mm)
    user.press("T")
    click_at(user, point_mm)


def test_measurements_and_response_follow_what_the_reader_says(user, tmp_path):
    later = SMALLER_TUMOUR, NEW_LESION, BLADDER, BONE, LIVER
    opened(user, write_balls(tmp_path / "a"), write_balls(tmp_path / "b", "20240601", later))
    user.click_button("Name Pre, Post")
    pre, post = user.case.timeline
    panel = user.panel("Measurements")
    threshold(user, TUMOUR[0])
    threshold(user, NODE[0], "Node")
    assert cells(user, "SUVmax") == ["6.00", "–"]
    assert panel.subject.text() == "GTVn1 · not assessed at Post"
    assert not any("PSMA" in quantity.label for quantity in panel.table.rows)

    click_row(user, post, "GTVp")
    threshold(user, TUMOUR[0])
    assert cells(user, "SUVmax") == ["10.00", "5.00", "-50"]
    volumes = [float(cell) for cell in cells(user, "Volume")[:2]]
    assert volumes == approx([ball_ml(12), ball_ml(8)], rel=0.1)

    # Between an edit and its result there is no number, least of all the old one.
    own = named(user, "GTVp")
    user.workbench.edit("", user.case.put(replace(own, region=expand(own.region, 4))))
    panel.refresh_now()
    volume_row = next(iter(panel.table.rows.values()))
    assert [volume_row.text(place) for place in (2, 3)] == ["…", "…"]
    user.press("Ctrl+Z")

    user.click_button("Whole body")
    assert float(cells(user, "Largest distance between lesions")[0]) == approx(52, abs=0.5)
    assert cells(user, "Whole-body volume")[2] == "–" and "GTVn1" in panel.subject.text()
    assert verdicts(user) == {"PERCIST": None, "EORTC": None}

    click_row(user, post, "GTVn1")
    user.screenshot("contouring-not-assessed")
    user.click_button("Mark it resolved")
    assert verdicts(user) == {"PERCIST": None, "EORTC": "PMR"}
    for point in (pre, post):
        user.click_button(f"Place the liver sphere on {point.name}")
        user.settle()
        pane = user.pane()
        if slices := round((LIVER[0][2] - pane.content.crosshair_mm[2]) / 2):
            user.wheel(pane, slices)
            user.settle()
        click_at(user, LIVER[0])
    assert verdicts(user) == {"PERCIST": "PMR", "EORTC": "PMR"}

    threshold(user, NEW_LESION[0], "Metastasis")
    assert verdicts(user) == {"PERCIST": None, "EORTC": None}
    user.screenshot("contouring-new-lesion")
    user.click_button("Confirm as new")
    assert verdicts(user) == {"PERCIST": "PMD", "EORTC": "PMD"}
    user.press("Ctrl+Z")
    click_row(user, post, "GTVn1", "Resolved")
    click_row(user, post, "GTV1", "Same lesion as", "GTVn1")
    assert named(user, "GTVn1").region.holds(NEW_LESION[0]) and len(user.case.structures) == 6
    assert verdicts(user) == {"PERCIST": "PMR", "EORTC": "PMR"}

    click_row(user, post, "GTVn1", "Resolved")
    assert named(user, "GTVn1").presence == Presence.RESOLVED
    rename_subject(user.workbench, named(user, "GTVn1"), "=1+1")
    user.click_button("Lesion")
    assert cells(user, "Volume")[1:] == ["0.00", "-100"]
    assert panel.table.headerItem().text(2) == "Post\nresolved"
    user.screenshot("contouring-resolved")
    menu(user, "Edit", "Copy the measurements")
    head, volume, *_ = (line.split("\t") for line in QGuiApplication.clipboard().text().split("\n"))
    assert head[:4] == ["'=1+1 (native)", "Unit", "Pre", "Post"]
    assert volume[:2] == ["Volume", "mL"] and volume[3::2] == ["resolved", "-100.0"]


def test_a_tracer_that_the_files_lack_can_be_stated(user, tmp_path):
    later = SMALLER_TUMOUR, *BALLS[1:]
    folders = (
        write_balls(tmp_path / "a", tracer=""),
        write_balls(tmp_path / "b", "20240601", later, tracer=""),
    )
    opened(user, *folders)
    threshold(user, TUMOUR[0])
    user.press(".")
    threshold(user, TUMOUR[0])
    assert set(verdicts(user).values()) == {None}
    user.screenshot("contouring-tracer")
    page = user.panel("Measurements").response
    for place in range(2):
        editors = [e for e in page.findChildren(ValueEditor) if e.isVisible()]
        user.click(editors[place])
        menu(user, "Ga-68 PSMA-11")
    assert verdicts(user) == {"RECIP": "PR"}
    user.click_button("Lesion")
    assert cells(user, "PSMA volume (SUV ≥ 4)") == cells(user, "Volume")
    assert not any("glycolysis" in q.label for q in user.panel("Measurements").table.rows)


def test_contouring_on_a_planning_ct_and_exchanging_the_result(user, tmp_path):
    planning_folder = write_balls(tmp_path / "plan", "20240310", shift_mm=SHIFT_MM, tracer=None)
    opened(user, write_balls(tmp_path / "pet"), planning_folder)
    staging, planning = user.case.timeline
    grid, there = user.case.anatomy(planning).grid, TUMOUR[0] + SHIFT_MM
    threshold(user, NODE[0], "Node")
    export(user, tmp_path / "staging.dcm", f"{staging.name}: PET")
    user.press("Ctrl+Z", "Ctrl+Z")

    click_row(user, planning, planning.name)
    name_file(user, tmp_path / "staging.dcm")
    menu(user, "File", f"Import contours onto {planning.name}…")
    assert not user.case.structures
    assert "1.2.4.20240301" in user.notice and "1.2.4.20240310" in user.notice

    click_row(user, planning, planning.name, "Fuse the PET of", staging.name)
    assert f"PET of {staging.name}" in user.pane().content.caption
    assert user.pane().content.measured.pet.value_at(there) == approx(TUMOUR[3])
    threshold(user, there)
    user.screenshot("contouring-planning")
    tumour = named(user, "GTVp")
    assert tumour.region.grid == grid and not tumour.propagated
    assert tumour.region.centroid_mm == approx(there, abs=1)
    assert tumour.region.volume_ml == approx(ball_ml(TUMOUR[1]), rel=0.1)

    click_row(user, planning, "GTVp", "Copy through the registration to", staging.name)
    copy = named(user, "GTVp", staging)
    assert copy.propagated and copy.region.centroid_mm == approx(TUMOUR[0], abs=1)
    assert copy.region.volume_ml == approx(tumour.region.volume_ml, rel=0.01)
    user.press("Ctrl+Z")
    click_row(user, planning, "GTVp")

    user.press("E")
    settings = options(user)
    pick(user, settings.limit, "SUV range")
    for end, value in zip(settings.ranges["SUV range"], (11, 20), strict=True):
        enter(user, end, value)
    drag_along(user, [there, there + np.array((5, 0, 0))])
    assert named(user, "GTVp") == tumour
    enter(user, settings.ranges["SUV range"][0], 9)
    drag_along(user, [there, there + np.array((5, 0, 0))])
    assert not named(user, "GTVp").region.holds(there)
    user.press("Ctrl+Z")

    name_file(user, tmp_path / "staging.dcm")
    menu(user, "File", f"Import contours onto {planning.name}…")
    node = named(user, "GTVn1")
    assert node.propagated and node.region.centroid_mm == approx(NODE[0] + SHIFT_MM, abs=1)

    panel = user.panel("Measurements")
    click_row(user, planning, "GTVp", "Approved")
    assert "warped" not in panel.subject.text()
    user.click(panel.options)
    menu(user, "Measure in the first scan's frame")
    assert f"warped to {staging.name}" in panel.subject.text()
    assert float(cells(user, "Volume")[1]) == approx(tumour.region.volume_ml, rel=0.02)
    warning = export(user, tmp_path / "plan.dcm", planning.name)
    assert warning == "Not yet approved: GTVn1."
    series = user.case.anatomy(planning)
    study = pydicom.dcmread(tmp_path / "plan.dcm").ReferencedFrameOfReferenceSequence[0]
    assert (
        study.RTReferencedStudySequence[0].RTReferencedSeriesSequence[0].SeriesInstanceUID
        == series.uid
    )
    read = read_structures(tmp_path / "plan.dcm", grid, series.uid)
    assert [(s.name, s.region) for s in read] == [("GTVp", tumour.region), ("GTVn1", node.region)]
