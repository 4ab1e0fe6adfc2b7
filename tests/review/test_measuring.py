import math

from pytest import approx

from caselight.cases.records import Alignment
from caselight.contours.brush import stroke
from caselight.contours.structure import Role, Structure
from caselight.imaging.geometry import Grid
from caselight.models.sources import Measured, Phase
from caselight.radiomics.settings import settings_for
from caselight.registration.result import Registration
from caselight.review.building import Recipe, build_case
from caselight.review.feature_series import Request, feature_series
from caselight.review.measuring import measured_value
from caselight.review.results import Immediate
from caselight.runtime.progress import Progress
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
