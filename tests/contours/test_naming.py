import pytest

from caselight.contours.naming import (
    guess_role,
    next_name,
    standard_names,
    suggest_names,
    tg263_problem,
)
from caselight.contours.structure import Role


@pytest.mark.parametrize(
    ("name", "roi_type", "role"),
    [
        ("GTVp", "GTV", Role.PRIMARY),
        ("gtv_p", "", Role.PRIMARY),
        ("GTVp1_PT1", "", Role.PRIMARY),
        ("GTVn2", "", Role.NODE),
        ("PROSTATE", "ORGAN", Role.PROSTATE),
        ("Liver", "", Role.REFERENCE),
        ("GTV", "GTV", Role.OTHER),
        ("GTV_PET", "GTV", Role.OTHER),
        ("GTVpar", "", Role.OTHER),
        ("GTVp_5mm", "", Role.OTHER),
        ("GTVp + GTVn", "", Role.OTHER),
        ("GTVp", "PTV", Role.OTHER),
        ("CTVp", "", Role.OTHER),
        ("Prostate bed", "", Role.OTHER),
        ("lesion1 liver R lobe", "", Role.OTHER),
    ],
)
def test_a_role_is_guessed_only_where_there_is_no_doubt(name, roi_type, role):
    assert guess_role(name, roi_type) is role


def test_suggestions_match_words_and_leave_out_names_in_use():
    assert suggest_names("left lung") == ["Lung_L"]
    assert suggest_names("gtvn", ["GTVn", "gtvn1"]) == ["GTVn2"]
    assert next_name(Role.NODE, ["GTVn1"]) == "GTVn2"
    assert next_name(Role.PRIMARY) == "GTVp"


def test_the_standard_s_own_examples_pass():
    examples = ["GTVp1", "GTVp1_CT1PT1", "CTV_Prostate", "PTV_50.4Gy", "PTV_2000x3", "PTV!_Low-03"]
    assert [name for name in examples + standard_names() if tg263_problem(name)] == []


@pytest.mark.parametrize("name", ["Left lung", "GTV-primary", "Seventeen_letters", "rectum"])
def test_departures_are_pointed_out(name):
    assert tg263_problem(name, ["Rectum"])
