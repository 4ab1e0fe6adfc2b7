"""Slide to score, against a plain OpenSlide and transformers float32 loop over the same tiles.

Run: python benchmarks/slide_scoring.py [SLIDE]

On a CPU with AVX-512 it runs a second time with the libraries held to AVX2, without VNNI.
"""

import os
import subprocess
import sys
import tempfile
from functools import cache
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
from caselight.pathology.slides import probe_slide
from caselight.runtime.errors import UnavailableError
from caselight_plugins.morphology import models

SLIDE = SHARED / "data/pathology/panda_slide/006f6aa35a78965c92fffd1fbd53a058.tiff"
AVX2_ONLY = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}
ENCODER = find_encoder(DEFAULT_ENCODER)


@cache
def plain_network():
    from transformers import AutoModel

    return AutoModel.from_pretrained(fetch_encoder(ENCODER))


def plain_loop(path, tiles, network):
    slide, size = openslide.OpenSlide(path), (ENCODER.tiling.tile_px,) * 2
    rows = []
    for start in range(0, len(tiles), 16):
        pictures = [
            slide.read_region((tile.x, tile.y), 0, (tile.size, tile.size))
            .convert("RGB")
            .resize(size, Image.Resampling.BILINEAR)
            for tile in tiles[start : start + 16]
        ]
        pixels = torch.from_numpy(np.stack(pictures)) / 255
        pixels = (pixels - torch.tensor(ENCODER.mean)) / torch.tensor(ENCODER.std)
        with torch.inference_mode():
            output = network(pixels.permute(0, 3, 1, 2), output_hidden_states=True)
            rows.append(pool_tokens(output.hidden_states[ENCODER.depth], ENCODER).numpy())
    return Bag(tiles, np.concatenate(rows), ENCODER.id, ENCODER.tiling)


def compare(path):
    """Only Caselight's time includes finding the tissue. A first call also loads the network."""
    model, results = models()[0], {}

    def score(name, bag):
        results[name] = bag, model.explain({"slides": bag}).attention

    def ours():
        trim_cache(0)
        score("ours", encode_slides([probe_slide(path)], ENCODER.id, ENCODER.tiling))

    def theirs():
        score("theirs", plain_loop(path, results["ours"][0].tiles, plain_network()))

    rows = {"first call": (timed(ours), timed(theirs))}
    our_time = timed(ours, repeats=3)
    rows["loaded"] = our_time, timed(theirs, repeats=3)
    del plain_network().encoder.layer[ENCODER.depth :]
    rows[f"loaded, the loop cut to {ENCODER.depth} blocks"] = our_time, timed(theirs)
    cpu = f"{torch.backends.cpu.get_cpu_capability()}, {best_precision()}"
    for name, (our_time, their_time) in rows.items():
        report(f"{cpu}: {name}", our_time, "", their_time)
    return f"| {cpu} {agreement(*results['ours'], *results['theirs'])}"


def agreement(bag, attention, their_bag, their_attention):
    cosine = torch.cosine_similarity(torch.tensor(bag.features), torch.tensor(their_bag.features))
    tops = [{patch.tile for patch in highest(one, 10)} for one in (attention, their_attention)]
    shift = logit(attention.evidence) - logit(their_attention.evidence)
    return (
        f"| {len(bag.tiles)} | {cosine.min():.4f} | {len(tops[0] & tops[1])} "
        f"| {np.sqrt(np.mean(shift**2)):.3f} | {abs(attention.score - their_attention.score):.4f} |"
    )


def main():
    path = Path(sys.argv[1]) if len(sys.argv) > 1 else SLIDE
    if not path.exists():
        print(f"{path} is absent: name a slide to time.")
        return
    print("| CPU | Caselight, wall / CPU | Plain loop | Speed-up |\n|---|---|---|---|", flush=True)
    with tempfile.TemporaryDirectory() as home:
        os.environ["CASELIGHT_HOME"] = home
        try:
            agreed = compare(path)
        except UnavailableError as error:
            print(error)
            return
    print(
        "\n| CPU | Tiles | Least cosine | Same of top 10 | Log odds differ, RMS | Scores differ |"
        f"\n|---|---|---|---|---|---|\n{agreed}\n",
        flush=True,
    )
    if torch.backends.cpu.get_cpu_capability() == "AVX512":
        subprocess.run([sys.executable, __file__, path], env=os.environ | AVX2_ONLY, check=True)


if __name__ == "__main__":
    main()
