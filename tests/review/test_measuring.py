from pytest import approx

from caselight.cases.records import Alignment
from caselight.contours.brush import stroke
from caselight.contours.structure import Role, Structure
from caselight.imaging.geometry import Grid
from caselight.models.sources import Measured, Phase
from caselight.registration.result import Registration
from caselight.review.building import Recipe, build_case
from caselight.review.measuring import measured_value
from caselight.review.results import Immediate
from tests.ui.studies import write_study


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
    before, after = (
        measured_value(
            case, Immediate(), Measured(Role.PRIMARY, phase, "itk_roundness", "ct", "itk", True)
        )
        for phase in (Phase.PRE, Phase.POST)
    )
    assert before == approx(after) and before > 0.9
