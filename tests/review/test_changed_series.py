"""What a case keeps when its series are dropped again, changed or swapped."""

from dataclasses import replace

import pytest

from caselight.cases.case import Case
from caselight.cases.records import Alignment
from caselight.registration.result import Registration
from caselight.review.findings import survey
from caselight.review.opening import with_findings, with_sources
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
    assert not with_sources(case, found, accept_changes=True).alignments


@pytest.mark.parametrize("swapped", [0, 1])
def test_a_registration_is_not_used_while_a_matched_series_is_set_aside(case, swapped):
    point = case.timeline[swapped]
    other = replace(case.anatomy(point), uid="1.2.3")
    changed = case.put(other, point.using(other))
    assert changed.alignment(changed.timeline[1]) is None
    back = changed.put(changed.timeline[swapped].using(case.anatomy(point)))
    assert back.alignment(back.timeline[1])
