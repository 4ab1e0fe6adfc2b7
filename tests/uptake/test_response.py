"""Expected categories are read off the published criteria."""

from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pytest
from pytest import approx

from caselight.contours.region import Region
from caselight.contours.structure import Presence, Role, Structure
from caselight.imaging.geometry import Grid
from caselight.imaging.loading import load_series
from caselight.imaging.suv import SuvDetails
from caselight.uptake.burden import Burden
from caselight.uptake.comparison import Category
from caselight.uptake.liver import LIVER_SPHERE_NAME, LiverReference, liver_sphere
from caselight.uptake.measurements import Uptake
from caselight.uptake.response import assess
from caselight.uptake.scan import Lesion, Scan, measure_scan
from tests.contours.shapes import ball, series_on
from tests.imaging.scanner import PLAIN_FACTOR, make_pet

PERCIST, EORTC, RECIP = range(3)
PSMA = "Ga-68 PSMA-11"


def lesion(suv=10.0, name="GTVp", ml=10.0, mm=30.0, **reading):
    uptake = Uptake(ml, suv, suv, suv, suv, ml, ml * suv, ml, ml * suv)
    return Lesion(name, name, Presence.PRESENT, uptake, mm, **reading)


def absent(presence=Presence.RESOLVED, name="GTVp"):
    return Lesion(name, name, presence, Uptake())


def scan(day, *lesions, tracer="FDG", liver=(2.0, 0.2), **details):
    usual = SuvDetails(
        dose_mbq=300,
        injected_at=datetime(2024, 1, 1) + timedelta(days=day),
        uptake_minutes=60,
        lean_mass_factor=1.0,
        surface_area_factor=0.25,
    )
    ml = sum(each.uptake.volume_ml for each in lesions)
    total = sum(each.uptake.total_psma for each in lesions)
    burden = Burden(len(lesions), ml, 0, ml, total, ml, total)
    return Scan(
        tracer, replace(usual, **details), lesions, burden, liver and LiverReference(*liver)
    )


def answer(criteria, before, after, tracer=None, **options):
    tracer = tracer or (PSMA if criteria == RECIP else "FDG")
    scans = scan(0, *before, tracer=tracer), scan(90, *after, tracer=tracer)
    return assess(*scans, **options)[criteria]


NEW = lesion(5, "GTVn1", ml=0.0001, confirmed_new=True)


@pytest.mark.parametrize(
    ("after", "category"),
    [
        ([lesion(7.0)], "PMR"),
        ([lesion(7.01)], "SMD"),
        ([lesion(12.99)], "SMD"),
        ([lesion(13.0)], "PMD"),
        ([lesion(10, ml=17.5)], "PMD"),
        ([lesion(1.5)], "PMR"),
        ([absent()], "CMR"),
        ([absent(), NEW], "PMD"),
    ],
)
def test_percist(after, category):
    assert answer(PERCIST, [lesion()], after).category == category


def test_percist_needs_a_change_of_0_8_as_well():
    before, after = (scan(*pair, liver=(1, 0.1)) for pair in ((0, lesion(2)), (90, lesion(1.3))))
    assert assess(before, after)[PERCIST].category == "SMD"


def test_percist_compares_the_hottest_of_each_scan_and_minds_the_others():
    before = [lesion(10), lesion(8, "GTVn1")]
    found = answer(PERCIST, before, [lesion(2), lesion(7.5, "GTVn1")])
    assert (found.category, found.figures[0].follow_up) == ("SMD", 7.5)
    mixed = answer(PERCIST, [lesion(10), lesion(3, "GTVn1")], [lesion(2), lesion(5, "GTVn1")])
    assert mixed.category == "SMD"
    assert "GTVn1 rose" in mixed.reason


@pytest.mark.parametrize(
    ("first", "second", "check"),
    [
        ({}, {"uptake_minutes": 76}, "Uptake times within 15 min"),
        ({}, {"uptake_minutes": None}, "Uptake times within 15 min"),
        ({}, {"uptake_minutes": 49}, "Uptake times of 50 min or more"),
        ({}, {"liver": None}, "Liver sphere placed"),
        ({}, {"liver": (2.31, 0.2)}, "Liver within 20 % and 0.3 SUL"),
        ({"liver": (1, 0.1)}, {"liver": (0.79, 0.1)}, "Liver within 20 % and 0.3 SUL"),
        ({"liver": (6, 0.51)}, {"liver": (6, 0.2)}, "Measurable at baseline"),
        (
            {},
            {"lean_mass_factor": None, "no_lean_mass_reason": "No height."},
            "Lean body mass known",
        ),
    ],
)
def test_a_failed_check_withholds_percist_but_not_eortc(first, second, check):
    found = assess(scan(0, lesion(), **first), scan(90, lesion(5), **second))
    failed = [each for each in found[PERCIST].checks if each.required and not each.passed]
    assert (found[PERCIST].category, failed[0].name) == (None, check)
    assert failed[0].detail in found[PERCIST].reason
    assert found[EORTC].category == "PMR"


def test_advice_is_shown_but_withholds_nothing():
    found = assess(scan(0, lesion()), scan(90, lesion(5), uptake_minutes=75, dose_mbq=400))[PERCIST]
    assert found.category.label == "Partial metabolic response"
    assert "Injected activity within 20 %" in [
        each.name for each in found.checks if not each.passed
    ]


@pytest.mark.parametrize(
    ("after", "one_cycle", "category"),
    [
        ([lesion(7.4)], False, "PMR"),
        ([lesion(7.5)], False, "SMD"),
        ([lesion(8.5)], True, "PMR"),
        ([lesion(8.6)], True, "SMD"),
        ([lesion(12.5)], False, "SMD"),
        ([lesion(12.6)], False, "PMD"),
        ([lesion(10, mm=36.1)], False, "PMD"),
        ([lesion(5), NEW], False, "PMD"),
        ([absent()], False, "CMR"),
    ],
)
def test_eortc(after, one_cycle, category):
    assert answer(EORTC, [lesion()], after, after_one_cycle=one_cycle).category == category


@pytest.mark.parametrize(
    ("ml", "without_new", "with_new"),
    [(6.9, "PR", "SD"), (7, "PR", "SD"), (7.1, "SD", "SD"), (11.9, "SD", "SD"), (12, "SD", "PD")],
)
def test_recip(ml, without_new, with_new):
    assert answer(RECIP, [lesion()], [lesion(ml=ml)]).category == without_new
    assert answer(RECIP, [lesion()], [lesion(ml=ml), NEW]).category == with_new


def test_recip_s_complete_response():
    assert answer(RECIP, [lesion()], [absent()]).category is Category.CR


@pytest.mark.parametrize("criteria", [PERCIST, EORTC, RECIP])
@pytest.mark.parametrize(
    ("after", "advice"),
    [
        ([], "Draw or mark as resolved"),
        ([absent(Presence.NOT_ASSESSED)], "Draw or mark as resolved"),
        ([lesion(5), lesion(5, "GTVn1")], "Confirm as new"),
        ([lesion(5, propagated=True)], "Redraw or approve"),
        ([lesion(ml=0)], "Outside the PET"),
    ],
)
def test_what_the_reader_has_not_settled_never_reads_as_a_response(criteria, after, advice):
    found = answer(criteria, [lesion()], after)
    assert found.category is None
    assert advice in found.reason


def test_a_lesion_confirmed_on_an_interim_scan_is_still_new_and_still_owed():
    interim = [scan(30, lesion(), NEW)]
    later = [lesion(5), lesion(5, "GTVn1")]
    assert answer(PERCIST, [lesion()], later, between=interim).category == "PMD"
    assert answer(PERCIST, [lesion()], [absent()], between=interim).category is None


@pytest.mark.parametrize(
    ("first", "second", "day"),
    [
        ("FDG", "FDG", 0),
        (PSMA, PSMA, 0),
        ("FDG", PSMA, 90),
        (PSMA, "F-18 PSMA-1007", 90),
        ("", "", 90),
        ("FDG", "FDG", -90),
    ],
)
def test_one_injection_other_tracers_or_reversed_dates_get_no_category(first, second, day):
    found = assess(scan(0, lesion(), tracer=first), scan(day, lesion(5), tracer=second))
    assert [each.category for each in found] == [None, None, None]


def test_each_set_of_criteria_keeps_to_its_tracer():
    for tracer, applies in [("FDG", [True, True, False]), (PSMA, [False, False, True])]:
        found = assess(scan(0, lesion(), tracer=tracer), scan(90, lesion(5), tracer=tracer))
        assert (
            [each.applies for each in found] == [bool(each.category) for each in found] == applies
        )


def test_from_dicom_to_a_category(tmp_path):
    grid = Grid((20, 20, 40), (4.0, 4.0, 4.0), (-40.0, -40.0, -40.0))

    def measured(day, suv, reference_mm=None):
        voxels = np.where(ball(grid, radius_mm=16).dense(), suv, 2) / PLAIN_FACTOR
        dates = {"SeriesDate": day, "AcquisitionDate": day}
        series, _ = series_on(
            grid, tmp_path / day, voxels.round().astype(np.int16), make=make_pet, **dates
        )
        liver = (
            ball(grid, (70, 0, 0), reference_mm) if reference_mm else liver_sphere(grid, (70, 0, 0))
        )
        structures = [
            Structure("GTVp", ball(grid, radius_mm=16), Role.PRIMARY, lesion_id="a"),
            Structure(LIVER_SPHERE_NAME, liver, Role.REFERENCE),
            Structure("Bladder", Region.empty(grid)),
        ]
        return measure_scan(series, load_series(series), structures)

    found = assess(measured("20240301", 10), measured("20240601", 6))[PERCIST]
    lean = (1.1 * 70 - 128 * (70 / 175) ** 2) / 70
    assert found.category == "PMR"
    assert (found.figures[0].baseline, found.figures[0].follow_up) == approx((10 * lean, 6 * lean))
    assert found.figures[2].baseline == approx(2 * lean)
    assert measured("20240901", 6, reference_mm=30).liver is None
