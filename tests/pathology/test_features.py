from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageFilter

from caselight.pathology import network
from caselight.pathology.bag import Rectangle, Tile, Tiling
from caselight.pathology.feature_cache import trim_cache
from caselight.pathology.features import encode_slides, without
from caselight.pathology.regions import SlideRegion
from caselight.pathology.slides import probe_slide
from caselight.runtime.errors import CancelledError, InputError
from caselight.runtime.files import own_folder
from caselight.runtime.progress import Progress
from tests.pathology.made_slides import EOSIN, TILING, bag_of, glass, tissue, write_slide

SIDE = 56


@pytest.fixture(autouse=True)
def _empty_cache():
    trim_cache(0)


@pytest.fixture
def encoded(monkeypatch):
    """Counts the tiles that go through the network."""
    counts, call = [], network.Network.__call__
    monkeypatch.setattr(
        network.Network, "__call__", lambda self, x: counts.append(len(x)) or call(self, x)
    )
    return counts


def slide_of(tmp_path, pixels, mpp=1.0, name="a.tif"):
    return probe_slide(write_slide(tmp_path / name, pixels, mpp))


@pytest.fixture
def patchwork(tmp_path):
    """Squares of one tile each, two tiles apart."""
    fat = glass(SIDE, SIDE)
    fat[:, ::27], fat[::27], fat[:, 1::27], fat[1::27] = (EOSIN,) * 4
    squares = {
        "tissue": tissue(SIDE, SIDE),
        "pale": tissue(SIDE, SIDE, strength=0.2),
        "fat": fat,
        "blurred": Image.fromarray(tissue(SIDE, SIDE)).filter(ImageFilter.GaussianBlur(3)),
        "green": (40, 140, 90),
        "blue": (40, 70, 190),
        "black": (35, 35, 40),
        "red": (220, 50, 60),
        "blue on tissue": tissue(SIDE, SIDE) * np.array([0.3, 0.55, 0.95]),
    }
    pixels = glass(3 * SIDE, (3 * len(squares) + 1) * SIDE)
    names = {}
    for index, (name, content) in enumerate(squares.items()):
        left = (3 * index + 1) * SIDE
        pixels[SIDE : 2 * SIDE, left : left + SIDE] = np.asarray(content)
        names[left, SIDE] = name
    return slide_of(tmp_path, pixels), names


def test_pale_and_fatty_tissue_stay_and_ink_and_blur_go(patchwork, tiny):
    slide, names = patchwork
    bag = encode_slides([slide], tiny, TILING)
    assert [names[tile.x, tile.y] for tile in bag.tiles] == ["tissue", "pale", "fat"]
    reasons = {names.get((one.tile.x, one.tile.y)): one.reason for one in bag.left_out}
    reasons.pop(None, None)
    inks = ["green", "blue", "black", "red", "blue on tissue"]
    assert reasons == {"blurred": "blur"} | dict.fromkeys(inks, "pen")


def test_the_user_can_bring_back_what_was_left_out(patchwork, tiny):
    slide, names = patchwork
    before = encode_slides([slide], tiny, TILING)
    area = Rectangle(slide.id, 10 * SIDE, SIDE, SIDE, SIDE)
    after = encode_slides([slide], tiny, TILING, included=[area])
    assert [names[tile.x, tile.y] for tile in after.tiles] == ["tissue", "pale", "fat", "blurred"]
    assert encode_slides([slide], tiny, TILING).tiles == before.tiles


def test_tiles_cover_the_same_microns_at_any_scan_resolution(tmp_path, tiny):
    pixels = tissue(2 * SIDE, 3 * SIDE)
    coarse = encode_slides([slide_of(tmp_path, pixels)], tiny, TILING)
    doubled = slide_of(tmp_path, pixels.repeat(2, 0).repeat(2, 1), 0.5, "b.tif")
    fine = encode_slides([doubled], tiny, TILING)
    assert [(t.x, t.y, t.size) for t in fine.tiles] == [
        (2 * t.x, 2 * t.y, 2 * SIDE) for t in coarse.tiles
    ]
    assert len(fine.tiles) == 6


def test_cancelled_work_resumes_and_finished_work_is_not_redone(tmp_path, tiny, encoded):
    slide = slide_of(tmp_path, tissue(12 * SIDE, 12 * SIDE))
    progress = Progress(lambda done, _: done > 0.4 and progress.cancelled.set())
    with pytest.raises(CancelledError):
        encode_slides([slide], tiny, TILING, progress)
    encoded.clear()
    resumed = encode_slides([slide], tiny, TILING)
    assert 0 < sum(encoded) <= 0.6 * 144
    encoded.clear()
    assert np.array_equal(encode_slides([slide], tiny, TILING).features, resumed.features)
    assert not encoded
    for file in own_folder("cache", "tiles").iterdir():
        file.write_bytes(b"damaged" * 999)
    afresh = encode_slides([slide], tiny, TILING)
    assert afresh.tiles == resumed.tiles
    assert np.allclose(afresh.features, resumed.features, atol=0.05)


def test_a_chosen_precision_never_reads_features_made_in_another(tmp_path, tiny, monkeypatch):
    slides = [slide_of(tmp_path, tissue(SIDE, 2 * SIDE))]

    def features_in(precision):
        monkeypatch.setenv("CASELIGHT_PRECISION", precision)
        return encode_slides(slides, tiny, TILING).features

    exact = features_in("float32")
    trim_cache(0)
    assert not np.array_equal(features_in("bfloat16"), exact)
    assert np.array_equal(features_in("float32"), exact)


def test_large_tiles_are_shrunk_to_the_encoders_size_as_in_trident(tmp_path, tiny):
    slides = [slide_of(tmp_path, tissue(64, 128))]
    bag = encode_slides(slides, tiny, Tiling(64, 64))
    trim_cache(0)
    assert bag.tiling == Tiling(64, 64)
    assert np.array_equal(bag.features, encode_slides(slides, tiny, Tiling(64, SIDE)).features)


def test_early_bags_are_spread_over_every_slide(tmp_path, tiny, monkeypatch):
    monkeypatch.setattr("caselight.pathology.features._PUBLISH_EVERY_S", 0)
    monkeypatch.setattr("caselight.pathology.features._WORK_PER_PUBLISHING", 0)
    slides = [slide_of(tmp_path, tissue(8 * SIDE, 16 * SIDE, n), name=f"{n}.tif") for n in (1, 2)]
    published, shares = [], []
    progress = Progress(lambda done, _: shares.append(done), published.append)
    assert len(encode_slides(slides, tiny, TILING, progress).tiles) == 256
    assert shares == sorted(shares) and not any(bag.complete for bag in published)
    quarter = next(bag for bag in published if len(bag.tiles) >= 64)
    assert len({(t.slide, t.x // (2 * SIDE), t.y // (2 * SIDE)) for t in quarter.tiles}) == 64
    assert len(quarter.pending) == 192


@pytest.mark.parametrize(
    ("pixels", "mpp", "cause"),
    [
        (glass(200, 200), 1, "No H&E-stained tissue"),
        (tissue(200, 200) * np.uint8([0, 0, 1]), 1, "fluorescence"),
        (tissue(200, 200), None, "does not state its scale"),
        (tissue(200, 200), 353, "not a microscope's scale"),
        (tissue(200, 200), float("nan"), "not a microscope's scale"),
        (tissue(200, 200), 8, "too coarse"),
    ],
)
def test_what_cannot_be_analysed_is_refused_with_the_reason(tmp_path, tiny, pixels, mpp, cause):
    with pytest.raises(InputError, match=cause):
        encode_slides([replace(slide_of(tmp_path, pixels), mpp=mpp)], tiny, TILING)


def test_a_real_fluorescence_slide_is_not_analysed(shared, tiny):
    slide = probe_slide(shared("data/pathology/slide_formats/test3-DAPI.ndpi"))
    with pytest.raises(InputError, match="fluorescence"):
        encode_slides([slide], tiny, TILING)


@pytest.mark.parametrize(
    ("area", "gone"),
    [
        (Tile("s", 100, 100, 100), {11}),
        (Tile("other", 100, 100, 100), set()),
        (Rectangle("s", 95, 0, 210, 100), {1, 2}),
        (Rectangle("s", 420, 120, 5, 5), {14}),
        (SlideRegion("s", "area", (((0, 0), (200, 0), (0, 200)),)), {0, 1, 10}),
        (SlideRegion("s", "line", (((50, 50), (250, 60)),)), {0, 1, 2}),
    ],
)
def test_an_exclusion_removes_the_tiles_under_it(area, gone):
    kept = without(bag_of(np.arange(30)[:, None]), [area])
    assert set(range(30)) - set(kept.features[:, 0]) == gone
    assert [tile.y // 10 + tile.x // 100 for tile in kept.tiles] == kept.features[:, 0].tolist()
