import ast
import subprocess
import sys
from pathlib import Path

import pytest

import caselight
from tests.ui.studies import HOT_SUV, write_study


@pytest.fixture
def study(tmp_path):
    return write_study(tmp_path / "study")


def hot_block(pet):
    return caselight.Structure("Hot", caselight.Region.from_mask(pet.grid, pet.voxels > 4))


def test_importing_the_package_loads_none_of_it():
    code = "import sys, caselight; print([m for m in sys.modules if m.startswith('caselight.')])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_a_type_checker_sees_the_names_that_exist():
    tree = ast.parse(Path(caselight.__file__).read_text("utf-8"))
    typed = next(node for node in tree.body if isinstance(node, ast.If)).body
    homes = {alias.name: line.module for line in typed for alias in line.names}
    assert homes == {name: getattr(caselight, name).__module__ for name in caselight.__all__}
    assert not hasattr(caselight, "load")


def test_images_are_measured_by_their_units_in_any_order(study):
    ct, pet = caselight.load_image(study / "ct"), caselight.load_image(str(study / "pet"))
    measured = caselight.measure(hot_block(pet), pet, ct)
    assert measured["hu_mean"] == pytest.approx(900)
    assert measured["suv_max"] == pytest.approx(HOT_SUV, rel=1e-3)
    lean_share = (1.1 * 70 - 128 * (70 / 175) ** 2) / 70  # James, for a man of 70 kg and 175 cm.
    assert measured["sul_peak"] == pytest.approx(lean_share * measured["suv_peak"])


def test_an_image_with_no_units_is_not_passed_over_in_silence(study):
    pet = caselight.load_image(study / "pet")
    with pytest.raises(caselight.InputError, match="units="):
        caselight.measure(hot_block(pet), caselight.Volume(pet.voxels, pet.grid))


def test_a_structure_beyond_the_image_warns(study):
    pet = caselight.load_image(study / "pet")
    lower = caselight.Volume(pet.voxels[:19], pet.grid.crop((0, 0, 0), (19, 24, 24)), pet.units)
    with pytest.warns(caselight.CaselightWarning, match="Only 33% of “Hot”"):
        caselight.measure(hot_block(pet), lower)


def test_a_missing_slice_warns_at_the_callers_line(study):
    sorted((study / "ct").iterdir())[10].unlink()
    with pytest.warns(caselight.CaselightWarning, match="slice") as heard:
        caselight.load_image(study / "ct")
    assert heard[0].filename == __file__


def test_no_file_is_replaced(study, tmp_path):
    ct, case = caselight.load_image(study / "ct"), caselight.build_case(study)
    for save, saved, name in (
        (caselight.save_image, ct, "a.nii"),
        (caselight.save_case, case, "a.caselight"),
    ):
        (tmp_path / name).write_text("work")
        with pytest.raises(caselight.InputError, match="exists"):
            save(saved, tmp_path / name)
        assert (tmp_path / name).read_text() == "work"


@pytest.mark.parametrize("absent", [None, float("nan")])
def test_an_empty_cell_of_a_data_frame_is_a_missing_input(absent):
    score = caselight.score(
        "mskcc-nodes", age=67.0, psa=absent, biopsy_grade_group=3.0, clinical_stage="T2b"
    )
    assert (score.status, score.missing) == ("missing", ("psa",))


def test_attention_needs_a_model_of_slides(study):
    with pytest.raises(caselight.InputError, match="does not score slides"):
        caselight.attend(caselight.build_case(study), "mskcc-nodes")
