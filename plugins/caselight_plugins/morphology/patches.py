"""The labelled patches that the morphology model learns from, and varied views of them."""

import csv
import io
from dataclasses import dataclass
from pathlib import Path
from zipfile import ZipFile

import numpy as np
from PIL import Image, ImageFilter

from caselight.pathology.bag import Tiling
from caselight.runtime.arrays import Array

ZURICH = "zurich"
_PANDA_MPP, _ZURICH_MPP = 0.97, 0.46
# Optical densities of haematoxylin and eosin (Ruifrok and Johnston 2001).
_HAEMATOXYLIN, _EOSIN = np.array([0.65, 0.70, 0.29]), np.array([0.07, 0.99, 0.11])
_STAINS = np.array([_HAEMATOXYLIN, _EOSIN, np.cross(_HAEMATOXYLIN, _EOSIN)])
_DENSITY = -np.log(np.maximum(np.arange(256), 4) / 255).astype(np.float32)


@dataclass(frozen=True, slots=True)
class LabelledPatch:
    jpeg: bytes
    mpp: float
    tumour: bool
    slide: str
    centre: str
    grade: str


def read_patches(data: Path) -> list[LabelledPatch]:
    """PANDA's patches, then Zurich's, which name no slide and so count as one."""
    panda = data / "panda_patch_bags"
    slides = {row["slide_id"]: row for row in _rows(panda / "slides.csv")}
    with ZipFile(panda / "patches.zip") as archive:
        patches = [
            LabelledPatch(
                archive.read(row["file"]),
                _PANDA_MPP,
                row["patch_label"] != "benign",
                row["slide_id"],
                slides[row["slide_id"]]["centre"],
                slides[row["slide_id"]]["isup_grade"],
            )
            for row in _rows(panda / "patches.csv")
        ]
    with ZipFile(data / "arvaniti_patches" / "patches.zip") as archive:
        return patches + [
            LabelledPatch(
                archive.read(name), _ZURICH_MPP, not name.startswith("Benign"), ZURICH, ZURICH, ""
            )
            for name in archive.namelist()
        ]


def plain_view(patch: LabelledPatch, tiling: Tiling) -> Array:
    """The one tile in the middle of the patch."""
    return np.asarray(_crop(patch, tiling.tile_um, (0.5, 0.5), tiling.tile_px))


def varied_view(patch: LabelledPatch, tiling: Tiling, random: np.random.Generator) -> Array:
    """A tile of the patch as another laboratory might have stained and scanned it."""
    tile_um = tiling.tile_um * np.exp(random.uniform(-0.12, 0.22))
    image = _crop(patch, tile_um, tuple(random.uniform(0, 1, 2)), tiling.tile_px)
    # PANDA's patches were shrunk by nearest neighbour, so they are harsher than a real tile.
    image = image.filter(ImageFilter.GaussianBlur(random.uniform(0, 0.6)))
    pixels = np.rot90(np.asarray(image), int(random.integers(4)))[:: random.choice([-1, 1])]
    amounts = np.exp(
        random.uniform([-0.3, -0.9, -0.5], [0.3, 0.3, 0.5]) + random.uniform(-0.3, 0.2)
    )
    hues = _STAINS + random.normal(0, 0.07, (3, 3))
    restain = (np.linalg.inv(_STAINS) * amounts @ hues).astype(np.float32)
    density = np.maximum(_DENSITY[pixels] @ restain + random.uniform(-0.04, 0.04, 3), 0)
    return np.asarray(np.rint(255 * np.exp(-density)), np.uint8)


def _crop(patch: LabelledPatch, um: float, place: tuple[float, ...], px: int) -> Image.Image:
    image = Image.open(io.BytesIO(patch.jpeg)).convert("RGB")
    side = min(um / patch.mpp, image.width)
    left, top = (share * (image.width - side) for share in place)
    return image.resize((px, px), Image.Resampling.BILINEAR, (left, top, left + side, top + side))


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))
