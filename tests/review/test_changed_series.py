"""What a case keeps when its series are dropped again, changed or swapped."""

from dataclasses import replace

import numpy as np
import pydicom
import pytest

from caselight.cases.case import Case
from caselight.cases.records import Alignment
from caselight.imaging.loading import load_series
from caselight.imaging.series import SuvCorrections, corrected, with_units
from caselight.imaging.sources import SourceMissingError
from caselight.imaging.volume_files import write_volume
from caselight.registration.result import Registration
from caselight.review.findings import survey
from caselight.review.opening import with_findings, with_sources
from caselight.runtime.errors import InputError
from tests.ui.studies import write_study


@pytest.fixture
def case(tmp_path):
    write_study(tmp_path / "pre", "20240101")
    write_study(tmp_path / "post", "20240601")
    case = with_findings(Case(), survey([tmp_path]))
    pre, post = case.timeline
    return case.put(Alignment(post.id, pre.id, (pre.anatomy_uid, post.anatomy_uid), Registration()))


def test_a_few_slices_dropped_again_do_not_replace_their_series(case, tmp_path):
    some = sorted((tmp_path / "post" / "pet").iterdir())[:4]
    assert with_findings(case, survey(some)) == case


def test_a_registration_ends_with_the_contents_that_it_matched(case, tmp_path):
    assert with_findings(case, survey([tmp_path])).alignments
    changed = tmp_path / "post" / "ct" / "IM0003"
    changed.write_bytes(changed.read_bytes()[:-2] + b"\x07\x00")
    found = survey([tmp_path])
    assert not with_findings(case, found).alignments
    with pytest.raises(InputError, match="other contents"):
        with_sources(case, survey([changed.parent]))
    assert not with_sources(case, found, accept_changes=True).alignments


def test_a_moved_series_is_found_again_with_its_corrections(case, tmp_path):
    case = case.put(pet := corrected(case.pet(case.timeline[0]), SuvCorrections(80)))
    before = load_series(pet).voxels
    (tmp_path / "pre").rename(tmp_path / "new")
    (tmp_path / "new" / "pet" / "IM0001").rename(tmp_path / "new" / "pet" / "renamed")
    with pytest.raises(SourceMissingError):
        load_series(pet)
    moved = with_sources(case, survey([tmp_path])).series_with(pet.uid)
    assert moved.fingerprint == pet.fingerprint
    assert np.array_equal(load_series(moved).voxels, before)
    write_study(tmp_path / "another", "20250101")
    with pytest.raises(InputError, match="none of this case's images"):
        with_sources(case, survey([tmp_path / "another"]))


def test_a_renamed_file_keeps_its_stated_units(case, tmp_path):
    write_volume(load_series(case.pet(case.timeline[0])), path := tmp_path / "pet.nrrd")
    stated = with_units(survey([path]).series[0], "SUVbw")
    path.rename(path := tmp_path / "renamed.nrrd")
    (moved,) = with_sources(Case(series=(stated,)), survey([path])).series
    assert (moved.paths, load_series(moved).units) == ([path], "SUVbw")


def test_another_patients_images_never_take_the_place_of_the_cases(case, tmp_path):
    for path in (tmp_path / "pre" / "ct").iterdir():
        header = pydicom.dcmread(path)
        header.PatientID = "someone else"
        header.save_as(path)
    with pytest.raises(InputError, match="another patient"):
        with_sources(case, survey([tmp_path / "pre"]), accept_changes=True)


@pytest.mark.parametrize("swapped", [0, 1])
def test_a_registration_is_not_used_while_a_matched_series_is_set_aside(case, swapped):
    point = case.timeline[swapped]
    other = replace(case.anatomy(point), uid="1.2.3")
    changed = case.put(other, point.using(other))
    assert changed.alignment(changed.timeline[1]) is None
    back = changed.put(changed.timeline[swapped].using(case.anatomy(point)))
    assert back.alignment(back.timeline[1])
