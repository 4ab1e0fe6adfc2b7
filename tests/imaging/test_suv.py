from datetime import datetime

import numpy as np
import pytest
from pydicom import uid
from pytest import approx

from caselight.imaging.loading import find_series, load_image, load_series
from caselight.imaging.series import SuvCorrections, corrected
from caselight.imaging.suv import suv_details
from caselight.runtime.errors import InputError
from tests.imaging.scanner import PLAIN_FACTOR, dataset, make_enhanced, make_pet, ramp, save

START, START_DATE = "RadiopharmaceuticalStartTime", "RadiopharmaceuticalStartDateTime"
# The mean count rate of a 120 s frame falls 0.1155 s before its middle: λT²/24.
MEAN_COUNT_TIME_S = 59.8845


@pytest.fixture
def pet(tmp_path):
    def write(private=(), **tags):
        slices = make_pet(np.ones((2, 2, 2), np.int16), **tags)
        for item in slices:
            for element in private:
                item.add_new(*element)
        return find_series(save(slices, tmp_path))

    return write


def suv(series):
    volume = load_series(series)
    assert volume.units == "SUVbw", series.no_suv_reason
    return volume.voxels.max()


SAME_AS_PLAIN = {
    "plain": {},
    "weight in grams": {"PatientWeight": 70_000},
    "dose in MBq": {"drug": {"RadionuclideTotalDose": 350}},
    "date-time before time": {"drug": {START_DATE: "20240301100000", START: "080000"}},
    "injection date shifted": {"drug": {START_DATE: "20190807100000"}},
    "injection in another zone": {
        "drug": {START_DATE: "20240301090000+0000"},
        "TimezoneOffsetFromUTC": "+0100",
    },
    "across midnight": {"drug": {START: "2330"}, "SeriesTime": "0030", "AcquisitionTime": "0030"},
    "bed after midnight with no date": {
        "drug": {START: "2255"},
        "SeriesTime": "2355",
        "AcquisitionTime": "0005",
        "AcquisitionDate": None,
    },
    "no dates": {"SeriesDate": "", "AcquisitionDate": ""},
    "series date shifted": {"SeriesDate": "20230101", "AcquisitionTime": "112000"},
    "later bed": {"AcquisitionTime": "112000"},
    "series time reset": {"SeriesTime": "150000"},
    "series time reset, cropped": {
        "SeriesTime": "150000",
        "AcquisitionTime": "111000",
        "FrameReferenceTime": 1000 * (600 + MEAN_COUNT_TIME_S),
    },
    "GE time on a shifted date": {
        "SeriesTime": "113000",
        "AcquisitionTime": "113000",
        "private": [(0x0009100D, "DT", "19991224110000.00")],
    },
    "another vendor's private time": {
        "private": [(0x00090010, "LO", "OTHER"), (0x0009100D, "DT", "20240301103000")]
    },
    "corrected to injection": {"DecayCorrection": "ADMIN", "drug": {"RadionuclideTotalDose": 175}},
}


@pytest.mark.parametrize("case", SAME_AS_PLAIN)
def test_one_scan_gives_one_suv_however_its_header_is_written(pet, case):
    assert suv(pet(**SAME_AS_PLAIN[case])) == approx(PLAIN_FACTOR, rel=1e-5)


def test_a_missing_half_life_comes_from_the_nuclide(pet):
    gallium = [dataset(CodeValue="C-131A3", CodingSchemeDesignator="SRT")]
    series = pet(drug={"RadionuclideHalfLife": None, "RadionuclideCodeSequence": gallium})
    assert suv_details(series).half_life_s == approx(67.71 * 60)


def test_a_dynamic_scan_may_start_just_before_its_injection(pet):
    assert suv(pet(drug={START: "110030"})) == approx(70 / 350e3 * 0.5 ** (30 / 3600))


def test_uncorrected_decay_and_slopes_are_taken_slice_by_slice(tmp_path):
    slices = make_pet(np.ones((2, 2, 2), np.int16), DecayCorrection="NONE")
    slices[0].AcquisitionTime, slices[0].RescaleSlope = "120000", 3
    first_frame = PLAIN_FACTOR * 2 ** (MEAN_COUNT_TIME_S / 3600)
    voxels = load_image(save(slices, tmp_path)).voxels
    assert voxels[:, 0, 0] == approx([6 * first_frame, first_frame], rel=1e-5)


@pytest.mark.parametrize(
    ("suv_type", "sex", "mass_kg"),
    [
        ("", "M", 80),
        ("LBM", "M", 64.30),
        ("LBMJAMES128", "M", 62.72),
        ("LBMJAMES128", "F", 56.37),
        ("LBMJAMES128", "O", 59.54),
        ("LBMJANMA", "M", 61.73),
        ("LBMJANMA", "F", 50.09),
        ("IBW", "M", 77.68),
        ("IBW", "F", 70.98),
    ],
)
def test_stored_suv_is_brought_back_to_body_weight(pet, suv_type, sex, mass_kg):
    series = pet(Units="GML", SUVType=suv_type, PatientSex=sex, PatientWeight=80, PatientSize=1.8)
    assert suv(series) == approx(80 / mass_kg, rel=2e-4)


def test_philips_counts_use_the_suv_factor_before_the_activity_factor(pet):
    activity = (0x70531009, "DS", "4")
    assert suv(pet(Units="CNTS", private=[(0x70531000, "DS", "0.5"), activity])) == 0.5
    unset = (0x70531000, "DS", "0")
    assert suv(pet(Units="CNTS", private=[unset, activity])) == approx(4 * PLAIN_FACTOR)


def test_enhanced_pet_reads_its_coded_units_and_correction_time(tmp_path):
    slices = make_pet(
        drug={"RadionuclideTotalDose": 350, START: None, START_DATE: "20240301100000"},
        Units=None,
        DecayCorrection=None,
        CorrectedImage=None,
        SeriesTime="105000",
        DecayCorrected="YES",
        DecayCorrectionDateTime="20240301110000",
    )
    mapping = dataset(
        RealWorldValueSlope=2.0,
        RealWorldValueIntercept=0.0,
        MeasurementUnitsCodeSequence=[dataset(CodeValue="Bq/ml")],
    )
    whole = make_enhanced(
        slices, uid.EnhancedPETImageStorage, RealWorldValueMappingSequence=[mapping]
    )
    assert load_image(save([whole], tmp_path)).voxels == approx(2 * PLAIN_FACTOR * ramp())


@pytest.mark.parametrize(
    ("tags", "units", "cause"),
    [
        ({"PatientWeight": 0}, "Bq/ml", "weight"),
        ({"drug": {"RadionuclideTotalDose": None}}, "Bq/ml", "dose"),
        ({"drug": {"RadionuclideTotalDose": 350_000}}, "Bq/ml", "0.35 MBq"),
        ({"drug": {"RadionuclideHalfLife": None}}, "Bq/ml", "half-life"),
        ({"drug": {START: None}}, "Bq/ml", "injection time"),
        ({"drug": {START: "120000"}}, "Bq/ml", "does not fit"),
        ({"DecayCorrection": None}, "Bq/ml", "decay"),
        ({"RescaleIntercept": 5}, "Bq/ml", "intercept"),
        ({"CorrectedImage": ["DECY"]}, "Bq/ml", "attenuation"),
        ({"SeriesDescription": "WB_NAC"}, "Bq/ml", "attenuation"),
        ({"Units": "GML", "SUVType": "LBM", "PatientSize": None}, "g/ml (LBM)", "height"),
        *(({"Units": units}, units, units) for units in ("CNTS", "CPS", "PROPCNTS", "1CM")),
    ],
)
def test_without_a_valid_suv_the_image_keeps_its_own_units(pet, tags, units, cause):
    series = pet(**tags)
    volume = load_series(series)
    assert (volume.units, volume.voxels.max()) == (units, 1 + tags.get("RescaleIntercept", 0))
    assert cause in series.no_suv_reason
    assert suv_details(series).factor is None
    with pytest.raises(InputError, match="its own units"):
        load_image(series.root, units="SUVbw")


def test_a_supplied_weight_gives_suv_and_can_be_withdrawn(pet):
    series = pet(PatientWeight=None)
    weighed = corrected(series, SuvCorrections(weight_kg=70))
    assert suv(weighed) == approx(PLAIN_FACTOR)
    assert weighed.fingerprint != series.fingerprint
    assert corrected(weighed, SuvCorrections()) == series


@pytest.mark.parametrize("units", ["BQML", "GML"])
@pytest.mark.parametrize(
    "doubling",
    [
        {"weight_kg": 140},
        {"dose_mbq": 175},
        {"half_life_s": 1800},
        {"injected_at": datetime(2024, 3, 1, 9)},
    ],
)
def test_suv_follows_each_correction_even_when_the_scanner_computed_it(pet, units, doubling):
    series = pet(Units=units)
    assert suv(corrected(series, SuvCorrections(**doubling))) == approx(2 * suv(series))


def test_an_impossible_correction_is_refused():
    with pytest.raises(InputError, match=r"height of 1\.75 cm"):
        SuvCorrections(height_cm=1.75)


def test_lean_mass_is_withheld_where_its_formula_fails(pet):
    details = suv_details(pet(PatientWeight=80, PatientSize=180))
    assert (80 * details.lean_mass_factor, details.uptake_minutes) == approx((62.72, 60), abs=0.01)
    obese = suv_details(pet(PatientWeight=150))
    assert obese.lean_mass_factor is None
    assert "body mass index of 49" in obese.no_lean_mass_reason
    assert "height" in suv_details(pet(PatientSize=None)).no_surface_area_reason


@pytest.mark.parametrize(
    ("written", "half_life_s", "tracer"),
    [
        ("FDG -- fluorodeoxyglucose", 6588, "FDG"),
        ("Fluorodeoxyglucose F^18^", 6586.2, "FDG"),
        ("68Ga-PSMA-HBED-CC", 4057.7, "Ga-68 PSMA-11"),
        ("[18F]PSMA-1007", 6586.2, "F-18 PSMA-1007"),
        ("Pylarify", 6586.2, "F-18 DCFPyL (PSMA)"),
        ("PSMA", 4062, "Ga-68 PSMA"),
        ("Dotatate", 4062, "Ga-68 DOTATATE"),
        ("FDG", 4062, ""),
        ("Solution", 6586.2, ""),
    ],
)
def test_tracers_get_one_name(pet, written, half_life_s, tracer):
    series = pet(drug={"Radiopharmaceutical": written, "RadionuclideHalfLife": half_life_s})
    assert (series.tracer, series.is_psma) == (tracer, "PSMA" in tracer)
