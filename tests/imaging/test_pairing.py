from caselight.imaging.index import index_paths
from caselight.imaging.pairing import pair_studies
from tests.imaging.scanner import make_pet, make_slices, ramp, save

LATER = {"SeriesDate": "20240601", "AcquisitionDate": "20240601", "StudyInstanceUID": "1.5"}


def paired(folder, **named):
    for name, slices in named.items():
        for item in slices:
            item.SeriesDescription = name
        save(slices, folder, name)
    return [
        (
            study.ct and study.ct.description,
            study.pet and study.pet.description,
            {each.description for each in study.others},
        )
        for study in pair_studies(index_paths([folder]).series)
    ]


def test_the_corrected_pet_gets_the_ct_that_covers_it(tmp_path):
    thin = [(0, 0, z / 4) for z in range(9)]
    assert paired(
        tmp_path,
        raw=make_pet(ramp(6), CorrectedImage=["DECY"]),
        counts=make_pet(ramp(6), Units="PROPCNTS"),
        pet=make_pet(),
        lung=make_slices(ramp(9), positions=thin),
        body=make_slices(),
        elsewhere=make_slices(FrameOfReferenceUID="1.7"),
    ) == [("body", "pet", {"raw", "counts", "lung", "elsewhere"})]


def test_an_uncorrected_pet_is_never_chosen(tmp_path):
    studies = paired(tmp_path, raw=make_pet(CorrectedImage=["DECY"]), ct=make_slices())
    assert studies == [("ct", None, {"raw"})]


def test_visits_come_in_date_order_even_in_one_frame_of_reference(tmp_path):
    assert paired(
        tmp_path, a=make_pet(**LATER), b=make_slices(**LATER), c=make_pet(), d=make_slices()
    ) == [("d", "c", set()), ("b", "a", set())]


def test_pet_and_mr_may_stand_alone(tmp_path):
    mr = make_slices(modality="MR", FrameOfReferenceUID="1.7", **LATER)
    assert paired(tmp_path, pet=make_pet(), mr=mr) == [(None, "pet", set()), ("mr", None, set())]


def test_two_patients_are_not_merged_by_a_shared_frame_or_id(tmp_path):
    studies = paired(
        tmp_path,
        pet=make_pet(),
        other_id=make_slices(PatientID="P2"),
        other_name=make_slices(PatientName="Phantom^Two"),
    )
    assert len(studies) == 3
    assert (None, "pet", set()) in studies


def test_a_name_in_capitals_is_the_same_patient(tmp_path):
    ct = make_slices(PatientName="PHANTOM^ONE^^", PatientBirthDate="19500101")
    assert paired(tmp_path, pet=make_pet(), ct=ct) == [("ct", "pet", set())]
