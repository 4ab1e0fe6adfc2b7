"""Small slides and bags with a known content."""

import numpy as np
import pytest
import tifffile
from PIL import Image

from caselight.pathology.bag import Bag, Tile, Tiling
from caselight.pathology.encoder_files import fetch_encoder
from caselight.pathology.encoders import find_encoder
from caselight.runtime.errors import UnavailableError

GLASS, EOSIN, HAEMATOXYLIN = (243, 243, 243), (225, 140, 190), (90, 50, 140)
TILING = Tiling(56.0, 56)


def tissue(rows, columns, seed=0, strength=1.0):
    """Nuclei four pixels wide on pink."""
    nuclei = np.random.default_rng(seed).random((rows // 4 + 1, columns // 4 + 1)) < 0.3
    nuclei = nuclei.repeat(4, 0).repeat(4, 1)[:rows, :columns, None]
    stained = np.where(nuclei, HAEMATOXYLIN, EOSIN)
    return (GLASS + strength * (stained - GLASS)).astype(np.uint8)


def glass(rows, columns):
    return np.full((rows, columns, 3), GLASS, np.uint8)


def write_slide(path, pixels, mpp=1.0, reductions=(4,), **options):
    options = {"tile": (64, 64), "photometric": "rgb", "metadata": None} | options
    with tifffile.TiffWriter(path) as tiff:
        for factor in (1, *reductions):
            scale = {"resolution": (1e4 / mpp / factor,) * 2, "resolutionunit": 3} if mpp else {}
            level = np.asarray(Image.fromarray(pixels).reduce(factor))
            tiff.write(level, subfiletype=int(factor > 1), **scale, **options)
    return path


def bag_of(features, slide="s", encoder="made", columns=10):
    tiles = (Tile(slide, i % columns * 100, i // columns * 100, 100) for i in range(len(features)))
    return Bag(tuple(tiles), np.asarray(features, np.float32), encoder, TILING)


def real_encoder_folder():
    try:
        return fetch_encoder(find_encoder("dinov2-small"))
    except UnavailableError as error:
        pytest.skip(str(error))
