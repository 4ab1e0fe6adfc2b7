"""What the window does with whatever is dropped on it."""

import logging
import shutil
from dataclasses import replace

import pytest
import SimpleITK as sitk
from PySide6.QtWidgets import QDialog, QFileDialog, QListWidget

from caselight.cases.file import read_case
from caselight.ui.application import NamelessFormatter
from caselight.ui.dialogs.series_details import SuvEditor
from tests.ui.studies import HOT_MM, write_study
from tests.ui.test_viewing import open_study


def readout_at_the_hot_spot(user):
    user.settle()
    pane = user.pane()
    user.wheel(pane, round((HOT_MM[2] - pane.plane.depth_mm) / pane.plane.thickness_mm))
    user.settle()
    user.hover(pane, pane.screen_position(HOT_MM))
    return user.window.status.readout.text()


def test_bad_input_is_named_and_leaves_the_open_case_untouched(user, tmp_path):
    assert "Drop a folder here" in user.text_in(user.window)
    open_study(user, write_study(tmp_path / "good"))
    assert user.window.windowTitle() == "P1 – Caselight"
    case, path = user.case, user.workbench.document.path
    stored = path.read_bytes()
    (tmp_path / "empty").mkdir()
    (tmp_path / "letter.txt").write_text("Dear colleague, " * 40)
    (tmp_path / "broken.caselight").write_bytes(stored[:3000])
    whole = next(write_study(tmp_path / "other", "20240505").glob("ct/*")).read_bytes()
    (tmp_path / "cut.dcm").write_bytes(whole[:-400])
    for name, cause in {
        "empty": "empty",
        "letter.txt": "not a",
        "cut.dcm": "truncated",
        "broken.caselight": "damaged",
        "absent": "does not exist",
    }.items():
        user.drop(tmp_path / name)
        user.settle()
        assert name in user.notice and cause in user.notice
        assert user.case is case and path.read_bytes() == stored
    user.screenshot("bad-input")


def test_another_patient_is_never_merged_unasked(user, tmp_path):
    open_study(user, write_study(tmp_path / "one"))
    first = user.workbench.document.path
    write_study(tmp_path / "two", "20240601", PatientID="P2", PatientName="<b>Two</b>^&Co")
    user.when_asked(lambda dialog: user.click_button("Open as a new case", dialog))
    user.drop(tmp_path / "two")
    user.wait_until(lambda: user.case.patient.id == "P2")
    user.settle()
    assert user.window.header.identity.text().startswith("<b>Two</b>, &Co")
    assert len(user.case.time_points) == len(read_case(first).time_points) == 1

    user.press("Ctrl+W")
    offered = []

    def pick_the_first(dialog):
        choices = dialog.findChild(QListWidget)
        offered.extend(choices.item(line).text() for line in range(choices.count()))
        user.press("Return")

    user.when_asked(pick_the_first)
    user.drop(tmp_path)
    user.wait_until(lambda: user.case.time_points)
    assert len(offered) == 2 and "ID P1" in offered[0]
    assert user.workbench.document.path == first


def test_a_pet_with_no_weight_is_not_suv_until_the_user_supplies_it(user, tmp_path):
    open_study(user, write_study(tmp_path, pet={"PatientWeight": None}))
    assert readout_at_the_hot_spot(user).endswith("20000 Bq/ml")
    user.press("T")
    user.click(user.pane(), user.pane().screen_position(HOT_MM))
    assert "weight" in user.notice and not user.case.structures

    def type_the_weight(dialog):
        editor = dialog.findChild(SuvEditor)
        user.click(editor.fields["weight_kg"])
        user.type("87,5")
        assert "5.00000e-04" in editor.outcome.text()
        user.screenshot("series-details")
        user.press("Return")

    panel = user.panel("Case")
    user.when_asked(type_the_weight)
    row = panel.tree.visualItemRect(panel.items[user.case.timeline[0].pet_uid])
    user.double_click(panel.tree.viewport(), row.center())
    assert readout_at_the_hot_spot(user).endswith("SUV 10.00")
    user.focus()
    user.press("Ctrl+Z")
    assert "Bq/ml" in readout_at_the_hot_spot(user)


def test_a_moved_folder_is_found_again_and_a_changed_file_is_noticed(user, tmp_path, monkeypatch):
    open_study(user, write_study(tmp_path / "here"))
    path = user.workbench.document.path
    user.press("Ctrl+W")
    shutil.move(tmp_path / "here", tmp_path / "there")
    user.click_button("P1")
    user.settle()
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(tmp_path / "there"))
    user.click_button("Find the folder…")
    assert readout_at_the_hot_spot(user).endswith("900 HU  ·  SUV 8.00")

    user.press("Ctrl+W")
    changed = tmp_path / "there" / "ct" / "IM0003"
    changed.write_bytes(changed.read_bytes()[:-2] + b"\x07\x00")
    user.drop(path)
    user.settle()
    assert "IM0003 has changed" in user.notice
    assert "HU" not in readout_at_the_hot_spot(user)


def test_a_nifti_file_has_its_units_stated_once_and_brings_its_labels(user, tmp_path):
    ramp = sitk.PhysicalPointSource(sitk.sitkVectorFloat32, (20, 20, 20))
    image = sitk.VectorMagnitude(ramp) - 5
    sitk.WriteImage(image, tmp_path / "scan.nii.gz")
    sitk.WriteImage(image < -3.9, tmp_path / "labels.nii.gz")
    user.when_asked(lambda _: user.press("Return"))
    open_study(user, tmp_path)
    assert [series.units for series in user.case.series] == ["HU"]
    assert [structure.region.voxel_count for structure in user.case.structures] == [4]
    case = user.case
    user.drop(tmp_path)
    user.settle()
    assert user.case == case


def test_two_scans_with_no_ct_open_with_their_contours(user, shared):
    open_study(user, shared("data/petct/lu177-two-timepoints/scans.tar.xz"))
    assert [(bool(p.anatomy_uid), bool(p.pet_uid)) for p in user.case.timeline] == [
        (False, True)
    ] * 2
    volumes = [
        sorted(s.region.volume_ml for s in user.case.structures_at(p)) for p in user.case.timeline
    ]
    assert volumes == [pytest.approx(pair, abs=0.06) for pair in ([2.9, 107.0], [2.9, 107.9])]
    assert len({structure.lesion_id for structure in user.case.structures}) == 2
    user.press("F7")
    user.settle()
    user.screenshot("pet-alone")


def test_images_that_name_nobody_join_a_case_only_when_asked(user, tmp_path):
    for number in (1, 2):
        (folder := tmp_path / f"patient{number}").mkdir()
        image = sitk.Image((8, 8, 8), sitk.sitkFloat32) - 100 * number
        sitk.WriteImage(image, folder / "scan.nii.gz")
    user.when_asked(lambda _: user.press("Return"))
    open_study(user, tmp_path / "patient1")
    first = user.workbench.document.path
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("caselight.ui.intake.ask_units", lambda *_: "HU")
        user.when_asked(lambda dialog: user.click_button("Open as a new case", dialog))
        user.drop(tmp_path / "patient2")
        user.wait_until(lambda: user.workbench.document.path != first)
    user.settle()
    assert len(user.case.series) == len(read_case(first).series) == 1


def test_a_folder_dropped_again_does_not_bring_back_an_edited_contour(user, tmp_path):
    image = sitk.VectorMagnitude(sitk.PhysicalPointSource(sitk.sitkVectorFloat32, (20, 20, 20))) - 5
    sitk.WriteImage(image, tmp_path / "scan.nii.gz")
    sitk.WriteImage(image < -3.9, tmp_path / "labels.nii.gz")
    user.when_asked(lambda _: user.press("Return"))
    open_study(user, tmp_path)
    user.workbench.edit("renaming", user.case.put(replace(user.case.structures[0], name="GTVp")))
    user.drop(tmp_path)
    user.settle()
    assert [structure.name for structure in user.case.structures] == ["GTVp"]
    user.click_button("Add them too")
    assert len(user.case.structures) == 2


def test_a_recent_case_comes_back_with_the_panels_at_their_size(user, tmp_path):
    open_study(user, write_study(tmp_path))
    size = user.panel("Measurements").size()
    one_cycle = user.panel("Measurements").one_cycle
    one_cycle.setChecked(True)
    for _ in range(2):
        user.press("Ctrl+W")
        user.choose("File", "Open a recent case", "P1")
        user.focus()
        user.settle()
        assert user.case.timeline and user.panel("Measurements").size() == size
    assert not one_cycle.isChecked(), "It would change the next patient's response."
    user.workbench.is_blinded = True
    user.press("Ctrl+P")
    assert "scores that are hidden" in user.notice
    user.press("?")
    assert "Interpolate between slices" in user.text_in(user.window.findChild(QDialog))


def test_the_log_says_where_an_error_arose_but_not_whose_file_it_was(tmp_path):
    path = tmp_path / "Doe Jane"
    with pytest.raises(OSError) as caught:
        path.read_bytes()
    record = logging.makeLogRecord({"exc_info": (caught.type, caught.value, caught.tb)})
    assert "Doe" in logging.Formatter().format(record)
    text = NamelessFormatter().format(record)
    assert "FileNotFoundError" in text and "read_bytes" in text and "Doe" not in text
