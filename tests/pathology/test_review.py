import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter
from pytest import approx
from skimage.color import rgb2lab
from sklearn.metrics import cohen_kappa_score

from caselight.pathology.bag import Attention, LeftOut, Tile
from caselight.pathology.gallery import blinded, highest, lowest, similar
from caselight.pathology.slide_file import SlideFile
from caselight.pathology.tags import DEFAULT_TAGS, PatchTag, agreement, write_tags
from caselight.rendering.heatmap import LEFT_OUT_COLOURS, LEGENDS, colours_of, heatmap, left_out_map
from caselight.rendering.heatmap_export import overlay
from tests.pathology.made_slides import bag_of

SLIDE = SlideFile("s", Path("a.svs"), 100_000, 100_000, 0.25)


def attention_on(tiles, weights, **more):
    weights = np.array(weights, float)
    return Attention(tuple(tiles), weights / weights.sum(), weights / weights.max(), 0.5, **more)


def colour_at(shown, x, y):
    return shown.rgba[int((y - shown.y) // shown.cell), int((x - shown.x) // shown.cell)].tolist()


def test_galleries_pass_over_overlapping_tiles_until_nothing_else_is_left():
    tiles = [Tile("s", x, 0, 100) for x in (0, 30, 100, 200)] + [Tile("t", 0, 0, 100)]
    attention = attention_on(tiles, [5, 4, 3, 1, 2])
    assert [patch.rank for patch in highest(attention, 3)] == [1, 3, 4]
    assert [patch.rank for patch in highest(attention, 9)] == [1, 2, 3, 4, 5]
    assert [patch.tile for patch in lowest(attention, 2)] == [tiles[3], tiles[4]]


def test_similar_patches_are_those_of_the_same_kind():
    random = np.random.default_rng(0)
    bag = bag_of(np.tile(random.normal(size=(5, 32)), (6, 1)) + random.normal(9, 0.1, (30, 32)))
    found = similar(bag, attention_on(bag.tiles, np.ones(30)), bag.tiles[2], 5)
    assert {patch.tile for patch in found} == set(bag.tiles[7::5])


def test_a_blinded_order_does_not_depend_on_rank():
    tiles = bag_of(np.zeros((20, 1))).tiles
    rising, falling = (attention_on(tiles, np.arange(1, 21)[::way]) for way in (1, -1))
    order = blinded(highest(rising, 20), seed=1)
    assert order == blinded(highest(falling, 20), seed=1) != tiles
    assert set(order) == set(tiles)


@given(st.integers(150, 900), st.booleans())
def test_the_map_lies_on_its_tiles_out_to_the_far_corner(size, moved_in):
    far = 100_000 - size if moved_in else 100_000 // size * size - size
    shown = heatmap(
        attention_on([Tile("s", size, 0, size), Tile("s", far, far, size)], [1, 9]), "s"
    )
    low, *_, high = LEGENDS["attention"].colours
    assert colour_at(shown, 1.5 * size, size / 2) == [*low, 255]
    assert colour_at(shown, far + size / 2, far + size / 2) == [*high, 255]
    assert colour_at(shown, far - size * 0.6, far + size / 2)[3] == 0
    right_edge = shown.x + shown.rgba.shape[1] * shown.cell
    assert right_edge == approx(far + size, abs=shown.cell / 2 if moved_in else 0)


def test_overlapping_tiles_are_averaged_and_the_threshold_hides_the_rest():
    attention = attention_on([Tile("s", 0, 0, 100), Tile("s", 50, 0, 100)], [0, 1])
    shown = heatmap(attention, "s", "evidence", threshold=0.4)
    assert shown.rgba[0, :, 3].tolist() == [0, 255, 255]
    assert colour_at(shown, 75, 50)[:3] == list(LEGENDS["evidence"].colours[2])
    assert not heatmap(attention, "another").rgba[..., 3].any()


def test_tissue_still_to_come_faintly_takes_the_nearest_colour():
    tiles = [Tile("s", x, 0, 100) for x in (0, 500, 100, 400)]
    shown = heatmap(attention_on(tiles[:2], [1, 9], complete=False, pending=tuple(tiles[2:])), "s")
    assert np.array_equal(shown.rgba[0, [1, 4], :3], shown.rgba[0, [0, 5], :3])
    assert shown.rgba[0, 2, 3] == 0 < shown.rgba[0, 1, 3] < 255


def test_what_was_left_out_is_shown_by_reason():
    left_out = [LeftOut(Tile("s", 0, 0, 10), "pen"), LeftOut(Tile("s", 20, 0, 10), "blur")]
    pen, blur = ([*LEFT_OUT_COLOURS[reason], 255] for reason in ("pen", "blur"))
    assert left_out_map(left_out, "s").rgba.tolist() == [[pen, [0, 0, 0, 0], blur]]


@pytest.mark.parametrize("kind", LEGENDS)
def test_lightness_alone_orders_the_colours(kind):
    assert (np.diff(rgb2lab(colours_of(np.linspace(0, 1, 20), kind))[:, 0]) > 0).all()


def test_an_exported_map_colours_only_its_tile():
    shown = heatmap(attention_on([Tile("s", 98_000, 97_000, 1000)], [1]), "s")
    rows, columns = np.nonzero(overlay(np.zeros((200, 200, 3), np.uint8), SLIDE, shown).any(2))
    assert (set(rows), set(columns)) == ({194, 195}, {196, 197})


def test_kappa_is_cohens_over_the_patches_both_read():
    tiles = bag_of(np.zeros((40, 1))).tiles
    first = np.random.default_rng(0).choice(DEFAULT_TAGS[:4], 40).tolist()
    second = first[:15] + first[:15]
    tags = [
        PatchTag(tile, reader, tag)
        for reader, calls in {"A": first, "B": second}.items()
        for tile, tag in zip(tiles, calls, strict=False)
    ]
    (found,) = agreement([replace(tags[0], tag="Changed later"), *tags])
    assert (found.readers, found.patches) == (("A", "B"), 30)
    assert found.kappa == approx(cohen_kappa_score(first[:30], second))


def test_tags_are_stored_and_exported_as_text(tmp_path):
    tag = PatchTag(Tile("s", 1, 2, 3), "A", "Gleason 4", "=1+1")
    for record in (tag, tag.as_region(), SLIDE):
        adapter = TypeAdapter(type(record))
        assert adapter.validate_json(adapter.dump_json(record)) == record
    write_tags([tag], [SLIDE], tmp_path / "tags.csv")
    rows = list(csv.reader((tmp_path / "tags.csv").read_text().splitlines()))
    assert rows[1] == ["a.svs", "1", "2", "3", "A", "Gleason 4", "'=1+1"]
