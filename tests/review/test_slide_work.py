"""A reader's records on slides: kept in the case file, and exchanged with QuPath."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from caselight.cases.case import Case
from caselight.cases.file import read_case, write_case
from caselight.cases.records import CaseSlide
from caselight.cases.slide_records import Exclusion, Inclusion, ScoreSeen
from caselight.pathology.bag import Tile
from caselight.pathology.regions import SlideRegion
from caselight.pathology.slide_file import SlideFile
from caselight.pathology.slides import probe_slide
from caselight.review.slide_exchange import (
    export_slide_work,
    read_annotations,
    slide_named_by,
    write_annotations,
)
from caselight.review.slide_work import (
    short_names,
    tags_by,
    with_confirmed,
    with_tag,
    without_slide,
)
from caselight.review.specimens import specimens_of
from caselight.runtime.errors import InputError
from tests.pathology.made_slides import tissue, write_slide

TILES = st.builds(Tile, st.just("a"), st.integers(0, 2), st.integers(0, 1), st.just(10))
CALLS = st.lists(st.tuples(TILES, st.sampled_from(["Ann", "Bø/1"]), st.text(max_size=3)))
TRIANGLE = (((0.0, 0.0), (40.5, 0.0), (0.0, 30.0)),)


def slide(name, folder=Path("/slides")):
    return CaseSlide(SlideFile(name, folder / f"{name}.svs", 100, 100, 0.5))


@given(calls=CALLS)
def test_each_readers_last_call_survives_the_case_file(tmp_path_factory, calls):
    folder = tmp_path_factory.mktemp("case")
    region = SlideRegion("a", "area", TRIANGLE, "Tumour", colour=(1, 2, 3))
    seen = ScoreSeen("morphology", "1", "0.91", 40)
    case = Case(slides=(slide("a", folder),), scored_specimen="Biopsy").put(
        region, Exclusion(Tile("a", 1, 2, 3), "Fold", "Ann", seen), Exclusion(region, "Ink")
    )
    case = case.put(Inclusion(region))
    for tile, reader, tag in calls:
        case = with_tag(case, tile, reader, tag)
    write_case(case, folder / "case.caselight")
    reopened = read_case(folder / "case.caselight")

    assert reopened == case
    for reader in ("Ann", "Bø/1"):
        last = {tile: tag for tile, who, tag in calls if who == reader}
        kept = {tile: one.tag for tile, one in tags_by(reopened, reader).items()}
        assert kept == {tile: tag for tile, tag in last.items() if tag}
    assert without_slide(case, case.slides[0]) == Case(scored_specimen="Biopsy")


@pytest.mark.parametrize("stain", ["HE", "h & e", "H and E", "Hematoxylin and eosin", "H+E "])
def test_specimens_and_stains_may_be_typed_as_people_type_them(stain):
    case = Case(slides=(slide("a"), slide("b"), slide("c")))
    case = with_confirmed(case, case.slides[:1], "Left  base", stain)
    case = with_confirmed(case, case.slides[1:2], "left base ", "H&E")
    case = with_confirmed(case, case.slides[2:], "Apex", "HER2")
    assert specimens_of(case) == ["Left base"]
    assert [one.is_scorable for one in case.slides] == [True, True, False]


def test_short_names_drop_only_whole_shared_words():
    def shortened(*names):
        return list(short_names([slide(name) for name in names]).values())

    assert shortened("S24-1877_A1", "S24-1877_A2") == ["A1", "A2"]
    assert shortened("core", "core 2") == ["core", "core 2"]
    twins = [CaseSlide(SlideFile(block, Path(block, "HE.svs"), 9, 9, 0.5)) for block in "AB"]
    assert short_names(twins) == {"A": "HE", "B": "HE (2)"}


def test_exported_regions_come_back_to_their_own_slide_and_overwrite_nothing(tmp_path):
    files = [probe_slide(write_slide(tmp_path / f"{n}.tif", tissue(128, 128, n))) for n in (1, 2)]
    case = Case(slides=tuple(map(CaseSlide, files)))
    case = case.put(SlideRegion(files[1].id, "area", TRIANGLE, "=Tumour"))
    folders = [export_slide_work(case, None, tmp_path) for _ in range(2)]
    assert folders[0] != folders[1]

    path = folders[0] / "2.tif.geojson"
    assert slide_named_by(path, case) == case.slides[1]
    (region,) = read_annotations(path, files[1])
    assert (region.name, region.shape().area) == ("=Tumour", 40.5 * 30 / 2)
    with pytest.raises(InputError, match="is one of the slides"):
        write_annotations(case, files[1], files[0].path)
