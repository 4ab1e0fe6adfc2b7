"""The picture that a pane shows, and the cache beneath it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from caselight.pathology.slides import probe_slide
from caselight.rendering.slide_mosaic import TILE_PX, Block, Mosaic, read_overview
from caselight.rendering.tile_cache import Square, TileCache
from tests.pathology.made_slides import write_slide

WIDTH, HEIGHT = 4300, 1500
ONE_TILE = TILE_PX**2 * 4


@pytest.fixture(scope="module")
def overview(tmp_path_factory):
    """Red counts off x and green y, so that a pixel says where it came from."""
    y, x = np.ogrid[:HEIGHT, :WIDTH]
    pixels = np.dstack(np.broadcast_arrays(x * 255 // WIDTH, y * 255 // HEIGHT, 0)).astype(np.uint8)
    path = tmp_path_factory.mktemp("ramp") / "ramp.tif"
    return read_overview(probe_slide(write_slide(path, pixels, tile=(256, 256))))


@given(st.floats(0, WIDTH - 50), st.floats(0, HEIGHT - 50), st.floats(-4, 2), st.integers(0, 12))
def test_every_view_is_whole_and_in_place_whatever_has_been_read(overview, x, y, power, read):
    zoom, cache = 2**power, TileCache()
    width, height = 500 / zoom, 300 / zoom
    view = x - width / 2, y - height / 2, width, height
    mosaic, block = Mosaic(overview, cache), Block.covering(overview.slide, view, zoom)
    mosaic.picture(block)
    cache.load(mosaic.wanted(block)[:read], 60)
    picture = mosaic.picture(block)
    cache.clear()

    assert picture.pixel[0] * zoom <= 1.25 or picture.pixel[0] == 1
    for across in np.clip([view[0], x, view[0] + width - 0.01], 40, WIDTH - 40):
        for down in np.clip([view[1], y, view[1] + height - 0.01], 40, HEIGHT - 40):
            column, row = ((np.array([across, down]) - picture.origin) // picture.pixel).astype(int)
            if view[0] <= across < view[0] + width and view[1] <= down < view[1] + height:
                assert min(column, row) >= 0
                expected = across * 255 / WIDTH, down * 255 / HEIGHT, 0, 255
                assert picture.rgba[row, column] == pytest.approx(expected, abs=3)


def test_the_cache_keeps_the_latest_tiles_within_its_bytes(overview):
    cache = TileCache(3 * ONE_TILE)
    squares = [Square(overview.slide, 256 * place, 0, 256, TILE_PX) for place in range(8)]
    assert cache.load(squares, 60) == {}
    assert [cache.get(square) is not None for square in squares] == [False] * 5 + [True] * 3
    assert cache.nbytes == 3 * ONE_TILE
    cache.clear()


def test_a_damaged_tile_is_reported_and_the_rest_are_read(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 255, (256, 768, 3), np.uint8)
    path = write_slide(tmp_path / "a.tif", pixels, reductions=(), tile=(256, 256), compression=8)
    content = bytearray(path.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 100] = bytes(100)
    path.write_bytes(content)
    cache = TileCache()
    squares = [Square(probe_slide(path), 256 * place, 0, 256, TILE_PX) for place in range(3)]
    failures = cache.load(squares, 60)
    assert list(failures) == [squares[1]]
    assert "a.tif" in str(failures[squares[1]])
    assert (cache.get(squares[2])[..., :3] == pixels[:, 512:]).all()
    cache.clear()
