import math
from dataclasses import replace

import pytest
from pytest import approx

from caselight.cases.records import Alignment
from caselight.contours.brush import stroke
from caselight.contours.structure import Role, Structure
from caselight.imaging.geometry import Grid
from caselight.models.sources import Measured, Phase
from caselight.radiomics.definitions import Family
from caselight.radiomics.extraction import extract
from caselight.radiomics.settings import preset_named, settings_for
from caselight.registration.result import Registration
from caselight.registration.transforms import Rigid
from caselight.review.aligning import warped_region_task, warped_volume_task
from caselight.review.building import Recipe, build_case
from caselight.review.feature_series import Request, feature_series
from caselight.review.measuring import features_task, measured_value, quantities_task
from caselight.review.results import Immediate
from caselight.runtime.progress import Progress
from caselight.uptake.measurements import quantities_of
from tests.ui.contouring import TUMOUR, write_balls
from tests.ui.studies import HOT_MM, HOT_SUV, write_study


def test_a_lesion_drawn_alike_on_two_coarse_pets_has_not_changed_in_roundness(tmp_path):
    for day in ("20240301", "20240601"):
        write_study(tmp_path / day, day)
    case = build_case([tmp_path], Recipe(time_point_names=("Pre", "Post"), register=False)).case
    pre, post = case.timeline
    case = case.put(Alignment(post.id, pre.id, (pre.anatomy_uid, post.anatomy_uid), Registration()))
    coarse = Grid((8, 8, 8), (11, 11, 11), (-38.5, -38.5, -38.5))
    ball = stroke(coarse, (0, 0, 0), (0, 0, 0), radius_mm=30)
    case = case.put(
        *(Structure("GTVp", ball, Role.PRIMARY, time_point_id=p.id) for p in (pre, post))
    )
    steps = []
    results = Immediate(Progress(lambda _, step: steps.append(step)))
    before, after = (
        measured_value(
            case, results, Measured(Role.PRIMARY, phase, "itk_roundness", "ct", "itk", True)
        )
        for phase in (Phase.PRE, Phase.POST)
    )
    assert before == approx(after) and before > 0.9
    assert not [step for step in steps if "CT series" in step], "A shape waits for no image."


@pytest.mark.parametrize("preset", ["ct", "ibsi-e"])
def test_warping_only_near_a_structure_changes_none_of_its_numbers(tmp_path, preset):
    for day in ("20240301", "20240601"):
        write_balls(tmp_path / day, day)
    case = build_case([tmp_path], Recipe(register=False)).case
    pre, post = case.timeline
    turned = Registration(Rigid.about((0, 0, 0), (0.05, 0, 0.1), (1.3, -2.1, 0.7)))
    case = case.put(Alignment(post.id, pre.id, (pre.anatomy_uid, post.anatomy_uid), turned))
    grid, results = case.anatomy(pre).grid, Immediate()
    drawn = Structure("GTVp", stroke(grid, TUMOUR[0], TUMOUR[0], 13), time_point_id=post.id)
    region = results.get(warped_region_task(drawn.region, turned, grid))
    ct, pet = (
        results.get(warped_volume_task(image(post), turned, image(pre).grid))
        for image in (case.anatomy, case.pet)
    )
    families = Family.STATISTICS, Family.LOCAL_INTENSITY
    settings = replace(preset_named(preset), families=families)
    near = results.get(features_task(case, drawn, "ct", settings, True))
    assert near.values == approx(extract(ct, region, settings).values, nan_ok=True)
    settings = replace(settings, families=(Family.IMAGE_DIAGNOSTICS,))
    whole = results.get(features_task(case, drawn, "ct", settings, True))
    assert whole.values == approx(extract(ct, region, settings).values, nan_ok=True)
    near = results.get(quantities_task(case, drawn, True))
    assert near == approx(quantities_of(region, ct, pet), nan_ok=True)


def test_radiomics_of_different_tracers_have_no_change(tmp_path):
    for day, drug in (("20240301", "FDG"), ("20240601", "FDG"), ("20240901", "Ga-68 PSMA-11")):
        write_study(tmp_path / day, day, pet={"drug": {"Radiopharmaceutical": drug}})
    case = build_case([tmp_path], Recipe(register=False)).case
    for point in case.timeline:
        ball = stroke(case.pet(point).grid, HOT_MM, HOT_MM, radius_mm=12)
        case = case.put(Structure("GTVp", ball, time_point_id=point.id, lesion_id="one"))
    series = feature_series(
        case, Immediate(), Request("one", "pet", settings_for("stat_max", "generic"))
    )
    assert [column.value("stat_max") for column in series.columns] == approx([HOT_SUV] * 3)
    assert series.change_of("stat_max", (0, 1)).absolute == 0
    assert math.isnan(series.change_of("stat_max", (0, 2)).absolute)
