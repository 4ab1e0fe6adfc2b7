"""From slides to a bag of tile features: coarse to fine, cached, and resumable."""

import math
import time
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property, partial
from itertools import compress, pairwise
from typing import TYPE_CHECKING

import numpy as np

from caselight.pathology.bag import Bag, LeftOut, Tile, Tiling
from caselight.pathology.encoders import Encoder, chosen_precision, find_encoder
from caselight.pathology.feature_cache import Examined, FeatureCache, trim_cache
from caselight.pathology.regions import Area, covered
from caselight.pathology.slide_file import SlideFile
from caselight.pathology.slides import Slide, open_slide
from caselight.pathology.tissue import judge, read_tile, survey, tile_size_px, tile_starts
from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError
from caselight.runtime.fingerprint import fingerprint
from caselight.runtime.parallel import thread_count
from caselight.runtime.progress import SILENT, Progress

if TYPE_CHECKING:
    from caselight.pathology.network import Network

VERSION = 2
"""Raise it whenever the same slide would give other tiles or features."""
_FIRST_ROUND_TILES = 32
_PUBLISH_EVERY_S = 1.0
_WORK_PER_PUBLISHING = 50


def encode_slides(
    slide_files: Sequence[SlideFile],
    encoder: str,
    tiling: Tiling,
    progress: Progress = SILENT,
    included: Sequence[Area] = (),
) -> Bag:
    """Encode one specimen's tissue, and the ``included`` areas whatever they seem to hold.

    Each round visits every slide and takes four times as many tiles as the one before, so the
    provisional bags that are published on the way stand for the whole specimen.
    """
    chosen = find_encoder(encoder)
    distinct = {file.id: file for file in slide_files}.values()
    shown = chosen.as_shown(tiling)
    slides = [_SlideWork(file, chosen, shown, included) for file in distinct]
    progress.update(0, "Finding tissue")
    examiner = _Examiner(chosen, shown.tile_px, progress)
    quota, due = _FIRST_ROUND_TILES, 0.0
    trim_cache()
    while any(slide.share_done < 1 for slide in slides):
        for slide in slides:
            with closing(slide.advance(quota, examiner, progress)) as steps:
                for _ in steps:
                    done = sum(one.share_done for one in slides) / len(slides)
                    progress.update(done, "Encoding tiles")
                    if (began := time.monotonic()) >= due and slide.features:
                        slide.save()
                        progress.publish(_bag(slides, chosen.id, tiling, complete=False))
                        # A huge bag is slow to gather and to score, and must not starve this.
                        spent = time.monotonic() - began
                        due = began + max(_PUBLISH_EVERY_S, _WORK_PER_PUBLISHING * spent)
        quota *= 4
    bag = _bag(slides, chosen.id, tiling, complete=True)
    if not bag.tiles:
        raise InputError(_why_empty(slide_files, bag))
    return bag


def without(bag: Bag, excluded: Iterable[Area]) -> Bag:
    """The bag less the tiles in these rectangles, tiles or regions."""
    if not (areas := tuple(excluded)):
        return bag
    kept = ~covered(bag.tiles, areas)
    return replace(
        bag,
        tiles=tuple(compress(bag.tiles, kept)),
        features=bag.features[kept],
        pending=tuple(compress(bag.pending, ~covered(bag.pending, areas))),
    )


class _Examiner:
    """Judges and encodes tiles. The network loads only once a tile is missing from the cache."""

    def __init__(self, encoder: Encoder, tile_px: int, progress: Progress) -> None:
        self._encoder, self._tile_px, self._progress = encoder, tile_px, progress

    @cached_property
    def _network(self) -> "Network":
        from caselight.pathology.network import load_network

        return load_network(self._encoder, self._tile_px, self._progress)

    def examine(
        self, slide: Slide, tiles: Sequence[Tile], forced: set[Tile]
    ) -> Generator[list[Examined]]:
        from caselight.pathology.network import encoding_threads

        # As many batches for each thread, so that none is idle at the end of a round.
        count = thread_count() * math.ceil(len(tiles) / thread_count() / self._network.batch_size)
        ends = sorted({len(tiles) * number // count for number in range(count + 1)})
        batches = (tiles[start:stop] for start, stop in pairwise(ends))
        with encoding_threads() as threads:
            yield from threads.map(partial(self._examine, slide, forced), batches)

    def _examine(self, slide: Slide, forced: set[Tile], tiles: Sequence[Tile]) -> list[Examined]:
        self._progress.check()
        pixels = np.stack([read_tile(slide, tile, self._tile_px) for tile in tiles])
        verdicts = [judge(picture, tiles[0].size) for picture in pixels]
        wanted = [v == "tissue" or t in forced for t, v in zip(tiles, verdicts, strict=True)]
        features = iter(self._network(pixels[wanted]) if any(wanted) else ())
        return [
            Examined(tile.x, tile.y, verdict, next(features) if encoded else None)
            for tile, verdict, encoded in zip(tiles, verdicts, wanted, strict=True)
        ]


class _SlideWork:
    def __init__(
        self, file: SlideFile, encoder: Encoder, tiling: Tiling, included: Sequence[Area]
    ) -> None:
        self.file, self._size = file, tile_size_px(file, tiling)
        self.features: dict[Tile, Array] = {}
        self.left_out: list[LeftOut] = []
        self.pending: dict[Tile, None] = {}
        key = fingerprint(VERSION, file.id, self._size, encoder, tiling, chosen_precision())
        self._cache = FeatureCache(key)
        self._unsaved: list[Examined] = []
        self._planned: int | None = None
        self._forced: set[Tile] = set()
        if areas := [area for area in included if area.slide == file.id]:
            xs, ys = (tile_starts(side, self._size).tolist() for side in (file.width, file.height))
            grid = self._tiles((x, y) for y in ys for x in xs)
            self._forced = set(compress(grid, covered(grid, areas)))

    @property
    def share_done(self) -> float:
        return 0 if self._planned is None else 1 - len(self.pending) / max(self._planned, 1)

    def advance(self, quota: int, examiner: _Examiner, progress: Progress) -> Generator[None]:
        """Examine up to ``quota`` more tiles, pausing after each batch."""
        if self.share_done == 1:
            return
        with open_slide(self.file) as slide:
            if self._planned is None:
                self._plan(slide, progress)
            tiles = list(self.pending)[:quota]
            if quota > _FIRST_ROUND_TILES:
                # Row by row, neighbours share the stored tiles that were decoded for them.
                tiles.sort(key=_reading_order)
            if not tiles:
                return
            batches = examiner.examine(slide, tiles, self._forced)
            try:
                for batch in batches:
                    self._unsaved += batch
                    self._take(batch)
                    yield
            finally:
                batches.close()
                self.save()

    def save(self) -> None:
        if self._unsaved:
            self._cache.keep_tiles(self._unsaved)
            self._unsaved = []

    def _plan(self, slide: Slide, progress: Progress) -> None:
        found = self._cache.survey()
        if found is None:
            found = survey(slide, self._size, progress)
            self._cache.keep_survey(found)
        inked = self._tiles(found.inked.tolist())
        self.left_out = [LeftOut(tile, "pen") for tile in inked if tile not in self._forced]
        self.pending = dict.fromkeys([*self._tiles(found.tissue.tolist()), *self._forced])
        self._planned = len(self.pending)
        self._take(self._cache.tiles())

    def _take(self, examined: Iterable[Examined]) -> None:
        for one in examined:
            tile = Tile(self.file.id, one.x, one.y, self._size)
            wanted = one.verdict == "tissue" or tile in self._forced
            if tile not in self.pending or (wanted and one.features is None):
                continue
            del self.pending[tile]
            if wanted and one.features is not None:
                self.features[tile] = one.features
            elif one.verdict in ("pen", "blur"):
                self.left_out.append(LeftOut(tile, one.verdict))

    def _tiles(self, corners: Iterable[Sequence[int]]) -> list[Tile]:
        return [Tile(self.file.id, x, y, self._size) for x, y in corners]


def _bag(slides: Sequence[_SlideWork], encoder: str, tiling: Tiling, complete: bool) -> Bag:
    pairs = [
        (tile, slide.features[tile])
        for slide in slides
        for tile in sorted(slide.features, key=_reading_order)
    ]
    return Bag(
        tuple(tile for tile, _ in pairs),
        np.array([row for _, row in pairs], np.float32),
        encoder,
        tiling,
        complete,
        left_out=tuple(
            one
            for slide in slides
            for one in sorted(slide.left_out, key=lambda one: _reading_order(one.tile))
        ),
        pending=tuple(tile for slide in slides for tile in slide.pending),
    )


def _reading_order(tile: Tile) -> tuple[int, int]:
    return tile.y, tile.x


def _why_empty(slide_files: Sequence[SlideFile], bag: Bag) -> str:
    names = ", ".join(file.name for file in slide_files) or "an empty list of slides"
    found = (
        f"No H&E-stained tissue fills even a third of a {bag.tiling.tile_um:g} µm tile in {names}"
    )
    if bag.left_out:
        return f"{found}, apart from {len(bag.left_out)} blurred or under ink."
    return f"{found}."
