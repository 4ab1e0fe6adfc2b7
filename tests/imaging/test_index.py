from dataclasses import replace
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter
from pydicom import uid
from pydicom.fileset import FileSet

from caselight.imaging import limits
from caselight.imaging.index import index_paths
from caselight.imaging.loading import find_series, load_image, load_series
from caselight.imaging.series import Series, SuvCorrections, corrected
from caselight.imaging.sources import SourceChangedError
from caselight.runtime.errors import CancelledError, InputError
from caselight.runtime.progress import Progress
from tests.imaging.scanner import dataset, make_pet, make_slices, ramp, save


def zipped(folder, archive, names=None):
    with ZipFile(archive, "w", ZIP_DEFLATED) as opened:
        for path in folder.rglob("*"):
            if path.is_file() and (names is None or path.name in names):
                opened.write(path, path.relative_to(folder.parent))
    return archive


def structure_set(series):
    (item,) = make_slices(ramp(1), SOPClassUID=uid.RTStructureSetStorage, Modality="RTSTRUCT")
    del item.PixelData, item.FrameOfReferenceUID
    study = dataset(RTReferencedSeriesSequence=[dataset(SeriesInstanceUID=series)])
    item.ReferencedFrameOfReferenceSequence = [
        dataset(FrameOfReferenceUID="1.2.4", RTReferencedStudySequence=[study])
    ]
    return item


def test_a_messy_export_gives_its_series_and_a_reason_for_the_rest(tmp_path):
    ct = make_slices(SeriesInstanceUID="1.9")
    save(ct, tmp_path / "a" / "deep")
    save(ct[:1], tmp_path / "b", "copy")
    save(make_pet(PatientID="P2"), tmp_path / "b")
    save(make_slices(ramp(1), ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"]), tmp_path, "scout")
    sideways = make_slices(ramp(1), orientation=(0, 1, 0, 0, 0, -1), SeriesInstanceUID="1.9")
    save(sideways, tmp_path, "view")
    (shot,) = make_slices(ramp(1), SOPClassUID=uid.SecondaryCaptureImageStorage)
    del shot.ImagePositionPatient
    save([shot], tmp_path, "shot")
    slide = make_slices(ramp(1), SOPClassUID=uid.VLWholeSlideMicroscopyImageStorage, Modality="SM")
    save(slide, tmp_path, "slide")
    (tmp_path / "notes.txt").write_text("Call the ward.")
    (tmp_path / "a" / "deep" / ".keep").touch()
    (tmp_path / "a" / "deep" / "._IM0000").write_bytes(b"\0\5\x16\7")
    (tmp_path / "a" / "loop").symlink_to(tmp_path)

    index = index_paths([tmp_path, tmp_path / "a"])

    found = {(each.patient.id, each.modality, each.grid.shape) for each in index.series}
    assert found == {("P1", "CT", (4, 6, 8)), ("P2", "PT", (4, 6, 8))}
    assert {path.name for path in index.others} == {"notes.txt", "slide0000"}
    reasons = {each.path.name: each.reason for each in index.skipped}
    expected = {
        "copy0000": "duplicate",
        "scout0000": "scout",
        "view0000": "single view",
        "shot0000": "screenshot",
        ".keep": "empty",
    }
    assert reasons.keys() == expected.keys()
    assert all(word in reasons[name] for name, word in expected.items())


def test_a_zip_is_read_in_place_with_its_contours(tmp_path):
    folder = save(make_slices(SeriesInstanceUID="1.9"), tmp_path / "study")
    save([structure_set("1.9")], folder, "RS")
    index = index_paths([zipped(folder, tmp_path / "study.zip")])
    (series,), (contours,) = index.series, index.structure_files
    assert series.root == tmp_path / "study.zip"
    assert series.fingerprint == find_series(folder).fingerprint
    assert np.array_equal(load_series(series).voxels, ramp())
    assert (contours.frame_of_reference, contours.referenced_series_uids) == ("1.2.4", ("1.9",))
    with contours.on_disk() as path:
        assert path.read_bytes() == (folder / "RS0000").read_bytes()


def test_a_series_split_over_two_zips_is_whole(tmp_path):
    folder = save(make_slices(), tmp_path / "study")
    parts = [zipped(folder, tmp_path / f"{n}.zip", {f"IM000{n}", f"IM000{n + 1}"}) for n in (0, 2)]
    (series,) = index_paths(parts).series
    assert np.array_equal(load_series(series).voxels, ramp())


def test_a_dicomdir_opens_what_it_lists(tmp_path):
    disc = FileSet()
    for item in make_slices(StudyDate="20240301", StudyTime="10", StudyID="1", SeriesNumber=1):
        disc.add(item)
    disc.write(tmp_path)
    assert np.array_equal(load_image(tmp_path / "DICOMDIR").voxels, ramp())


def test_echoes_of_one_series_become_separate_volumes(tmp_path):
    for echo in (1, 2):
        slices = make_slices(
            ramp() * echo, modality="MR", SeriesInstanceUID="1.9", EchoNumbers=echo
        )
        save(slices, tmp_path, f"echo{echo}-")
    volumes = [load_series(each).voxels for each in index_paths([tmp_path]).series]
    assert np.array_equal(sorted(volumes, key=np.sum), [ramp(), 2 * ramp()])


def test_slices_that_all_bear_one_uid_are_not_duplicates(tmp_path):
    save(make_slices(SOPInstanceUID="1.1"), tmp_path)
    assert np.array_equal(load_image(tmp_path).voxels, ramp())


@given(slice_number=st.sampled_from([0, 1, 3]), share=st.floats(0, 0.999))
def test_a_file_cut_anywhere_fails_its_own_series_only(tmp_path_factory, slice_number, share):
    folder = save(make_slices(), tmp_path_factory.mktemp("cut"), "CT")
    save(make_pet(), folder, "PT")
    path = folder / f"CT000{slice_number}"
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    index = index_paths([folder])
    by_modality = {each.modality: each for each in index.series}
    assert [each.path for each in index.skipped] == [path]
    assert load_series(by_modality["PT"]).grid.shape == (4, 6, 8)
    with pytest.raises(InputError, match=path.name):
        load_series(by_modality["CT"])


@given(st.lists(st.tuples(st.floats(0, 0.999), st.integers(0, 255)), min_size=1, max_size=8))
def test_corrupt_bytes_never_reach_another_series(tmp_path_factory, corruptions):
    folder = save(make_slices(), tmp_path_factory.mktemp("corrupt"), "CT")
    path = save(make_pet(), folder / "pet") / "IM0000"
    data = bytearray(path.read_bytes())
    for share, value in corruptions:
        data[132 + int(share * (len(data) - 132))] = value
    path.write_bytes(data)
    (ct,) = (each for each in index_paths([folder]).series if each.root == folder)
    assert np.array_equal(load_series(ct).voxels, ramp())


def test_a_damaged_copy_of_an_intact_slice_does_no_harm(tmp_path):
    save(make_slices(), tmp_path)
    (tmp_path / "IM0009").write_bytes((tmp_path / "IM0001").read_bytes()[:-20])
    assert np.array_equal(load_image(tmp_path).voxels, ramp())


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("", None, "is empty"),
        ("absent", None, "does not exist"),
        ("letter.txt", b"Dear colleague", "is not a DICOM"),
        ("study.zip", b"PK\3\4 cut", "truncated"),
        ("scan.nii.gz", b"not gzip", "not an image"),
    ],
)
def test_what_is_no_image_is_named_with_the_cause(tmp_path, name, content, cause):
    if content:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause) as refusal:
        load_image(tmp_path / name)
    assert str(tmp_path / name) in str(refusal.value)


def test_several_series_need_a_uid(tmp_path):
    save(make_slices(SeriesInstanceUID="1.8"), tmp_path / "ct")
    save(make_pet(SeriesInstanceUID="1.9"), tmp_path / "pet")
    with pytest.raises(InputError, match=r"(?s)2 series.*1\.8.*1\.9"):
        load_image(tmp_path)
    assert load_image(tmp_path, "1.9").units == "SUVbw"


@pytest.mark.parametrize(
    ("limit", "cause"),
    [("MAX_FILES", "more than 3 files"), ("MAX_VOXELS", "limit"), ("MAX_UNZIPPED_BYTES", "unzips")],
)
def test_input_past_a_limit_is_refused(tmp_path, monkeypatch, limit, cause):
    archive = zipped(save(make_slices(), tmp_path / "study"), tmp_path / "study.zip")
    monkeypatch.setattr(limits, limit, 3)
    with pytest.raises(InputError, match=cause):
        load_image(archive)


def test_whole_series_are_offered_before_a_long_index_ends(tmp_path):
    save(make_slices(), tmp_path / "a")
    for number in range(320):
        (tmp_path / "a" / f"note{number}.txt").write_text("x")
    offers = []
    progress = Progress(on_partial=lambda index: (offers.append(index), progress.cancelled.set()))
    with pytest.raises(CancelledError):
        index_paths([tmp_path], progress)
    assert np.array_equal(load_series(offers[0].series[0]).voxels, ramp())


def test_a_stored_series_keeps_its_corrections_and_its_fingerprint_wherever_it_lies(tmp_path):
    series = corrected(find_series(save(make_pet(), tmp_path / "old")), SuvCorrections(80))
    stored = TypeAdapter(Series).validate_json(TypeAdapter(Series).dump_json(series))
    assert (stored, stored.fingerprint) == (series, series.fingerprint)
    assert replace(series, root=tmp_path / "new").fingerprint == series.fingerprint


def test_one_changed_pixel_is_noticed(tmp_path):
    series = find_series(save(make_slices(), tmp_path))
    path = tmp_path / "IM0002"
    path.write_bytes(path.read_bytes()[:-1] + b"\1")
    with pytest.raises(SourceChangedError, match="IM0002 has changed"):
        load_series(series)
