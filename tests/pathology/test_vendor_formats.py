import json

import numpy as np
import pytest
from PIL import Image

from caselight.pathology.bag import Attention
from caselight.pathology.features import encode_slides
from caselight.pathology.slides import find_slides, open_slide, probe_slide
from caselight.rendering.heatmap_export import export_review
from caselight.runtime.errors import InputError
from tests.pathology.made_slides import TILING, tissue
from tests.pathology.vendor_slides import MPP, ORIGIN, PHOTOGRAPH, SIZE, write_mrxs, write_scn

PIXELS = tissue(64, 128).repeat(4, 0).repeat(4, 1)


@pytest.fixture(params=["mrxs", "scn"])
def file(request, tmp_path):
    write = {"mrxs": write_mrxs, "scn": write_scn}[request.param]
    return probe_slide(write(tmp_path / f"a.{request.param}", PIXELS))


@pytest.mark.parametrize("downsample", [1, 2])
def test_the_scan_lies_at_its_place_on_white_glass(file, downsample):
    expected = Image.new("RGB", SIZE, "white")
    expected.paste(Image.fromarray(PIXELS), ORIGIN)
    assert ((file.width, file.height), file.mpp) == (SIZE, MPP)
    with open_slide(file) as slide:
        assert (slide.scanned_origin, slide.downsamples) == (ORIGIN, (1, 2))
        assert np.array_equal(slide.read(0, 0, *SIZE, downsample), expected.reduce(downsample))


def test_photographs_of_the_glass_are_there_only_when_asked_for(file):
    with open_slide(file) as slide:
        assert "macro" in slide.associated_names
        for name in slide.associated_names:
            assert np.abs(slide.associated_image(name) - PHOTOGRAPH.astype(int)).max() <= 2


def test_a_folder_yields_the_one_slide(file):
    assert find_slides(p for p in file.path.parent.rglob("*") if p.is_file()) == ((file,), ())


def test_exported_outlines_count_from_the_scanned_corner(file, tiny, tmp_path):
    tiles = encode_slides([file], tiny, TILING).tiles
    assert {(tile.x, tile.y) for tile in tiles} >= {(224, 224), (448, 224)}
    even = np.full(len(tiles), 1 / len(tiles))
    export_review(Attention(tiles, even, even, 0.5), [file], tmp_path / "out", 1)
    outlines = json.loads((tmp_path / "out" / f"{file.name}.patches.geojson").read_bytes())
    corner = np.min(outlines["features"][0]["geometry"]["coordinates"][0], axis=0)
    assert (corner + ORIGIN).tolist() == [tiles[0].x, tiles[0].y]


def test_a_slide_that_was_cut_short_is_noticed(file):
    cut = file.path if file.path.suffix == ".scn" else file.path.with_suffix("") / "Data0000.dat"
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size * 9 // 10])
    with pytest.raises(InputError, match="cut short"):
        probe_slide(file.path)


def test_a_fluorescence_scan_is_refused_as_one(tmp_path):
    with pytest.raises(InputError, match="only fluorescence"):
        probe_slide(write_scn(tmp_path / "a.scn", PIXELS, light="fluorescence"))
