"""Slide to score, against a plain OpenSlide and transformers float32 loop over the same tiles.

Run: python benchmarks/slide_scoring.py [SLIDE...]

The first slide is timed, and all are compared. One that states no scale is taken as 20×.
On a CPU with AVX-512 it runs a second time with the libraries held to AVX2, without VNNI.
"""

import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np
import openslide
import torch
from PIL import Image
from scipy.special import logit
from stopwatch import SHARED, report, timed

from caselight.pathology.bag import Bag
from caselight.pathology.encoder_files import fetch_encoder
from caselight.pathology.encoders import DEFAULT_ENCODER, find_encoder
from caselight.pathology.feature_cache import trim_cache
from caselight.pathology.features import encode_slides
from caselight.pathology.gallery import highest
from caselight.pathology.network import best_precision, pool_tokens
from caselight.pathology.slides import open_slide, probe_slide
from caselight.pathology.tissue import read_tile
from caselight.runtime.errors import UnavailableError
from caselight_plugins.morphology import models

SLIDES = [
    SHARED / "data/pathology/panda_slide/006f6aa35a78965c92fffd1fbd53a058.tiff",
    SHARED / "data/pathology/slide_formats/CMU-1-Small-Region.svs",
    SHARED / "data/pathology/slide_formats/tcga-cr-7395-01a-01-ts1.svs",
]
TOP, TURNS = 10, 7
AVX2_ONLY = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}
ENCODER, MODEL = find_encoder(DEFAULT_ENCODER), models()[0]


@cache
def plain_network():
    from transformers import AutoModel

    return AutoModel.from_pretrained(fetch_encoder(ENCODER))


def openslide_pictures(path, tiles):
    slide, size = openslide.OpenSlide(path), (ENCODER.tiling.tile_px,) * 2
    level = slide.get_best_level_for_downsample(tiles[0].size / size[0])
    side = round(tiles[0].size / slide.level_downsamples[level])
    for tile in tiles:
        picture = slide.read_region((tile.x, tile.y), level, (side, side)).convert("RGB")
        yield picture.resize(size, Image.Resampling.BILINEAR)


def our_pictures(path, tiles):
    with open_slide(probe_slide(path)) as slide:
        yield from (read_tile(slide, tile, ENCODER.tiling.tile_px) for tile in tiles)


def plain_loop(path, tiles, network, reader=openslide_pictures):
    rows, unread = [], reader(path, tiles)
    while pictures := list(islice(unread, 16)):
        pixels = torch.from_numpy(np.stack(pictures)) / 255
        pixels = (pixels - torch.tensor(ENCODER.mean)) / torch.tensor(ENCODER.std)
        with torch.inference_mode():
            output = network(pixels.permute(0, 3, 1, 2), output_hidden_states=True)
            rows.append(pool_tokens(output.hidden_states[ENCODER.depth], ENCODER).numpy())
    return Bag(tiles, np.concatenate(rows), ENCODER.id, ENCODER.tiling)


def our_bag(path):
    trim_cache(0)
    slide = probe_slide(path)
    return encode_slides([replace(slide, mpp=slide.mpp or 0.5)], ENCODER.id, ENCODER.tiling)


def attention_of(bag):
    return MODEL.explain({"slides": bag}).attention


def _speed_up(turn):
    return turn[1].wall_s / turn[0].wall_s


def print_times(path, cpu):
    """Only Caselight's time includes finding the tissue. A first call also loads the network."""
    found = []

    def ours():
        found.append(attention_of(our_bag(path)))

    def theirs():
        attention_of(plain_loop(path, found[0].tiles, plain_network()))

    rows = {"first call": (timed(ours), timed(theirs))}
    # In turns, since a virtual machine's speed drifts.
    turns = [(timed(ours), timed(theirs)) for _ in range(TURNS)]
    our_time, _ = rows["loaded"] = sorted(turns, key=_speed_up)[TURNS // 2]
    del plain_network().encoder.layer[ENCODER.depth :]
    rows[f"loaded, the loop cut to {ENCODER.depth} blocks"] = our_time, timed(theirs)
    print("| CPU | Caselight, wall / CPU | Plain loop | Speed-up |\n|---|---|---|---|")
    for name, (our_time, their_time) in rows.items():
        report(f"{cpu}: {name}", our_time, "", their_time)


def agreement(path, bag, reader):
    their_bag = plain_loop(path, bag.tiles, plain_network(), reader)
    ours, theirs = attention_of(bag), attention_of(their_bag)
    cosine = torch.cosine_similarity(torch.tensor(bag.features), torch.tensor(their_bag.features))
    our_top, their_top = ({p.tile for p in highest(one, TOP)} for one in (ours, theirs))
    swapped = (
        f"{'in' if patch.tile in our_top else 'out'}: rank {patch.rank}, {patch.attention:.3%}"
        for patch in highest(theirs, len(bag.tiles))
        if patch.tile in our_top ^ their_top
    )
    shift = logit(ours.evidence) - logit(theirs.evidence)
    return (
        f"| {path.name[:12]}, {reader.__name__} | {len(bag.tiles)} | {cosine.min():.4f} "
        f"| {np.sqrt(np.mean(shift**2)):.3f} | {abs(ours.score - theirs.score):.4f} "
        f"| {len(our_top & their_top)} | {'; '.join(swapped)} |"
    )


def print_agreement(paths, cpu):
    print(
        f"\n| {cpu} | Tiles | Least cosine | Log odds differ, RMS | Scores differ "
        f"| Same of top {TOP} | Swapped, with the loop's rank and attention |\n{'|---' * 7}|"
    )
    for path in paths:
        bag = our_bag(path)
        # With our pictures, only the arithmetic differs.
        for reader in (openslide_pictures, our_pictures):
            print(agreement(path, bag, reader), flush=True)


def main():
    paths = [Path(name) for name in sys.argv[1:]] or SLIDES
    if absent := [path for path in paths if not path.exists()]:
        print(f"{absent[0]} is absent: name a slide to time.")
        return
    capability = torch.backends.cpu.get_cpu_capability()
    cpu = f"{capability}, {best_precision()}"
    with tempfile.TemporaryDirectory() as home:
        os.environ["CASELIGHT_HOME"] = home
        try:
            print_times(paths[0], cpu)
        except UnavailableError as error:
            print(error)
            return
        print_agreement(paths, cpu)
    if capability == "AVX512":
        subprocess.run([sys.executable, __file__, *paths], env=os.environ | AVX2_ONLY, check=True)


if __name__ == "__main__":
    main()
