"""Tile encoders as data. Each is a transformers folder: a configuration and safetensors."""

import json
import os
from dataclasses import dataclass, replace
from typing import Literal

from caselight.pathology.bag import Tiling
from caselight.runtime.errors import InputError
from caselight.runtime.files import own_folder

DEFAULT_ENCODER = "dinov2-small"
DESCRIPTION_FILE = "caselight.json"
IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_AT_20X = Tiling(112.0, 224)


@dataclass(frozen=True, slots=True)
class Encoder:
    id: str
    title: str
    licence: str
    repository: str = ""
    """Its name on the Hugging Face hub; empty for a user's own folder."""
    megabytes: int = 0
    tiling: Tiling = _AT_20X
    """The scale that suits it, for training a new model."""
    pooling: tuple[Literal["class", "mean", "spread"], ...] = ("class",)
    """The class token, and the mean and standard deviation of the patch tokens."""
    depth: int | None = None
    """Pool the tokens after this many blocks, each normalised, instead of the final output."""
    mean: tuple[float, ...] = IMAGENET_MEAN
    std: tuple[float, ...] = IMAGENET_STD
    weights_sha256: str = ""

    def as_shown(self, tiling: Tiling) -> Tiling:
        """CLAM and TRIDENT shrink their 256 px tiles to fit, and their models expect the same."""
        if self.depth:
            return tiling
        return replace(tiling, tile_px=min(tiling.tile_px, self.tiling.tile_px))


_OWKIN = "Owkin non-commercial licence"
PUBLISHED = (
    Encoder(
        DEFAULT_ENCODER,
        "DINOv2-small",
        "Apache-2.0",
        "facebook/dinov2-small",
        megabytes=88,
        tiling=Tiling(172.0, 168),
        # Its last three blocks specialise in everyday objects, and separate tumour no better.
        pooling=("class", "mean", "spread"),
        depth=9,
        weights_sha256="ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    ),
    Encoder("phikon", "Phikon", _OWKIN, "owkin/phikon", megabytes=350),
    Encoder("phikon-v2", "Phikon-v2", _OWKIN, "owkin/phikon-v2", megabytes=1200),
    Encoder(
        "midnight",
        "Midnight",
        "MIT",
        "kaiko-ai/midnight",
        megabytes=4600,
        pooling=("class", "mean"),
        mean=(0.5, 0.5, 0.5),
        std=(0.5, 0.5, 0.5),
    ),
)


def chosen_precision() -> str:
    """The arithmetic that the user insists on, if any."""
    return os.environ.get("CASELIGHT_PRECISION", "")


def known_encoders() -> tuple[Encoder, ...]:
    """The published encoders, then the folders that the user has added."""
    own = []
    for path in sorted(own_folder("data", "encoders").glob(f"folder-*/{DESCRIPTION_FILE}")):
        stated = json.loads(path.read_text(encoding="utf-8"))
        own.append(
            Encoder(
                path.parent.name,
                stated["title"],
                stated["licence"],
                tiling=Tiling(stated["image_px"] / 2, stated["image_px"]),
                mean=tuple(stated["mean"]),
                std=tuple(stated["std"]),
            )
        )
    return (*PUBLISHED, *own)


def find_encoder(name: str) -> Encoder:
    encoders = known_encoders()
    for encoder in encoders:
        if name and name in (encoder.id, encoder.repository):
            return encoder
    raise InputError(
        f"There is no encoder called {name!r} on this computer. "
        f"Choose {', '.join(encoder.id for encoder in encoders)}, add its folder, "
        "or give the HDF5 features that it made."
    )
