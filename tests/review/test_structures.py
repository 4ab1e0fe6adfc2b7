"""The rules behind the contouring tools, without a window."""

from dataclasses import replace
from math import isnan

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from caselight.cases.case import Case
from caselight.cases.records import Alignment
from caselight.contours.brush import stroke
from caselight.contours.edits import subtract, union
from caselight.contours.mapping import onto_grid
from caselight.contours.structure import Role
from caselight.imaging.geometry import Grid
from caselight.radiomics.settings import settings_for
from caselight.registration.result import Registration
from caselight.review.findings import survey_for_case
from caselight.review.following import burden_course, change, lesion_course
from caselight.review.importing import imported_contours, with_contours
from caselight.review.measuring import features_task
from caselight.review.opening import with_findings
from caselight.review.results import Immediate
from caselight.review.structure_export import Format, export_structures
from caselight.review.structuring import lesion_here, new_structure, refined
from caselight.review.surfaces import surface_task
from caselight.review.thresholding import candidates_task, with_lesion_grown, with_lesions_found
from caselight.runtime.errors import InputError
from caselight.uptake.measurements import QUANTITIES
from tests.ui.contouring import BLADDER, NODE, TUMOUR, write_balls

FINE = Grid((40, 80, 80), (2.0, 1.0, 1.0))
COARSE = Grid((20, 30, 30), (4.0, 4.0, 4.0), (1.5, 1.5, 1.0))
places = st.tuples(*3 * [st.integers(10, 70)])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("balls")
    write_balls(root / "a")
    write_balls(root / "b", "20240601")
    return root


@pytest.fixture(scope="module")
def case(folder):
    return with_findings(Case(), survey_for_case([folder]))


def ball(grid, centre_mm, radius_mm=6):
    return stroke(grid, centre_mm, centre_mm, radius_mm)


def drawn(case, scan, centre_mm, lesion_id=""):
    point = case.timeline[scan]
    structure = lesion_here(case, point, lesion_id) or new_structure(case, point)
    return replace(structure, region=ball(structure.region.grid, centre_mm))


@given(st.lists(places, min_size=1, max_size=4), places)
def test_a_threshold_that_only_adds_loses_no_voxel(case, centres, seed):
    own = union(*(ball(FINE, centre) for centre in centres))
    structure = replace(new_structure(case, case.timeline[0]), region=own, propagated=True)
    grown = with_lesion_grown(structure, ball(COARSE, seed), only_add=True)
    assert subtract(own, grown.region).is_empty and grown.region.holds(seed) and grown.propagated


def test_a_copy_stays_marked_while_any_part_of_it_is_left(case):
    near, far = (20, 20, 20), (60, 60, 60)
    copy = replace(drawn(case, 0, near), region=ball(FINE, near), propagated=True)
    assert not with_lesion_grown(copy, ball(COARSE, near)).propagated
    in_two = replace(copy, region=union(copy.region, ball(FINE, far)))
    kept = with_lesion_grown(in_two, ball(COARSE, near))
    assert kept.propagated and subtract(ball(FINE, far), kept.region).is_empty


@pytest.mark.parametrize("image", ["ct", "pet"])
@pytest.mark.parametrize("scan", [0, 1])
def test_touching_a_thresholded_lesion_leaves_its_volume_and_roundness(case, image, scan):
    first, later = case.timeline
    case = case.put(Alignment(later.id, first.id, ("", ""), Registration()))
    point = case.timeline[scan]
    coarse = ball(case.pet(point).grid, (1, 2, 3), 19)
    fine = refined(coarse, case.anatomy(point).grid)
    touched = union(fine, ball(fine.grid, (20, 2, 2), 2))
    settings, roundness = settings_for("itk_roundness", "itk"), []
    for region in (coarse, touched):
        structure = replace(new_structure(case, point), region=region)
        task = features_task(case.put(structure), structure, image, settings, in_first_frame=True)
        roundness.append(Immediate().get(task).values["itk_roundness"])
    assert touched.volume_ml == approx(coarse.volume_ml, rel=0.002)
    assert roundness[1] == approx(roundness[0], abs=0.02)


def test_the_brush_does_not_cut_off_what_lies_beyond_the_ct():
    inside, astride = ball(COARSE, (40, 40, 40), 10), ball(COARSE, (78, 40, 40), 10)
    assert refined(inside, FINE).grid == FINE
    assert refined(astride, FINE) == astride


def test_found_lesions_rejoin_earlier_ones_only_through_a_registration(case):
    first, later = case.timeline
    case = case.put(node := drawn(case, 0, NODE[0]))
    found = [c.region for c in Immediate().get(candidates_task(case, later, 4, 0.5))]
    assert np.array([r.centroid_mm for r in found]) == approx(
        np.array([BLADDER[0], TUMOUR[0], NODE[0]])
    )
    assert not with_lesions_found(case, later, found, Role.NODE).lesion_at(node.lesion_id, later)
    case = case.put(Alignment(later.id, first.id, ("", ""), Registration()))
    joined = with_lesions_found(case, later, found, Role.NODE)
    assert joined.lesion_at(node.lesion_id, later).region == found[2]
    assert len({s.name for s in joined.structures}) == 3


def test_uptake_of_different_tracers_is_not_compared_and_a_stated_one_is_kept(case, folder):
    case = case.put(tumour := drawn(case, 0, TUMOUR[0]))
    case = case.put(drawn(case, 1, TUMOUR[0], tumour.lesion_id))
    case = case.put(replace(case.pet(case.timeline[1]), tracer="F-18 PSMA-1007"))
    case = with_findings(case, survey_for_case([folder]))
    fdg, psma = lesion_course(case, Immediate(), tumour.lesion_id).compared()
    assert change(QUANTITIES["volume_ml"], fdg, psma) == (0, 0)
    assert all(map(isnan, change(QUANTITIES["suv_max"], fdg, psma)))
    assert isnan(fdg.value(QUANTITIES["total_psma"])) and psma.value(QUANTITIES["total_psma"]) > 0


def test_the_whole_body_has_not_resolved_while_a_lesion_is_unassessed(case):
    case = case.put(tumour := drawn(case, 0, TUMOUR[0]))
    case = case.put(node := drawn(case, 0, NODE[0]))
    states = []
    for lesion in (tumour, node):
        case = case.put(
            replace(lesion_here(case, case.timeline[1], lesion.lesion_id), resolved=True)
        )
        states.append(burden_course(case, Immediate()).visits[1].presence)
    assert states == ["not assessed", "resolved"]


@pytest.mark.parametrize("kind", Format)
def test_an_export_comes_back_to_its_scan_and_never_replaces_a_file(case, kind, tmp_path):
    later = case.timeline[1]
    tumour, ct = drawn(case, 1, TUMOUR[0]), case.anatomy(later)
    path, _ = export_structures([tumour], ct, kind, tmp_path / "out")
    assert path.name == f"out{kind.suffix}"
    found = survey_for_case([path])
    (back,) = with_contours(case, imported_contours(case, found, onto=later)).structures
    assert (back.time_point_id, back.propagated) == (later.id, False)
    assert onto_grid(back.region, ct.grid) == tumour.region
    before = path.read_bytes()
    with pytest.raises(InputError, match="never replace"):
        export_structures([drawn(case, 1, NODE[0])], ct, kind, path)
    assert path.read_bytes() == before


def test_contours_of_an_unknown_frame_are_refused_naming_both(case, tmp_path):
    other = with_findings(Case(), survey_for_case([write_balls(tmp_path / "c", "20250101")]))
    ct = other.anatomy(other.timeline[0])
    path, _ = export_structures([drawn(other, 0, NODE[0])], ct, Format.RTSTRUCT, tmp_path / "rs")
    imported = imported_contours(case, survey_for_case([path]))
    assert not imported.structures
    assert "1.2.4.20250101" in imported.notes[0] and "1.2.4.20240301" in imported.notes[0]


def test_a_large_structure_is_meshed_coarsely_in_the_same_place():
    grid = Grid((180, 180, 180), (1.0, 1.0, 1.0))
    vertices = Immediate().get(surface_task(ball(grid, (90, 90, 90), 80))).vertices_mm
    assert np.linalg.norm(vertices - 90, axis=1) == approx(80, abs=1.5)
    assert len(vertices) < 4 * np.pi * 80**2  # On its own voxels it would have half as many again.
