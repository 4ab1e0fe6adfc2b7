"""Gated attention pooling over a bag (Ilse, Tomczak and Welling 2018), and its files.

Each tile gets an output of its own and a weight, and the bag's output is their weighted mean. That
is the paper's model with a linear head, arranged so that every tile's part in the score is known.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from caselight.pathology.bag import Attention, Bag, Tiling
from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError
from caselight.runtime.files import atomic_path

Task: TypeAlias = Literal["class", "grade", "survival"]


def attend(weights: Mapping[str, Any], features: Any, library: Any = np) -> tuple[Any, Any, Any]:
    """The bags' outputs, the tiles' attention and the tiles' outputs.

    ``features`` is ``(…, tiles, width)``. With torch as the ``library``, this is what is trained.
    """

    def project(name: str) -> Any:
        # Standardising the weights instead of the features saves copying a large bag.
        scaled = weights[name] / weights["scale"][:, None]
        return features @ scaled - weights["centre"] @ scaled

    outputs = project("head")[..., 0] + weights["bias"]
    gated = library.tanh(project("tanh")) * logistic(project("gate"), library)
    # Leaning toward tiles with high outputs lets a small focus stand out from the first step.
    logits = gated @ weights["weigh"] + weights["lean"] * outputs
    attention = library.exp(logits - library.amax(logits, -1)[..., None])
    attention = attention / attention.sum(-1)[..., None]
    return (attention * outputs).sum(-1), attention, outputs


def logistic(values: Any, library: Any = np) -> Any:
    return 0.5 + 0.5 * library.tanh(values / 2)


@dataclass(frozen=True, slots=True, eq=False)
class AttentionModel:
    """Scores run from 0 to 1: a class's probability, a place on the grade scale, or the
    logistic of the log relative hazard, where 0.5 is the training cohort's median patient."""

    encoder: str
    tiling: Tiling
    weights: Mapping[str, Array]
    task: Task = "class"

    def pool(self, bag: Bag) -> Attention:
        width = len(self.weights["head"])
        if not bag.tiles:
            raise InputError("No tiles are left to score.")
        if (bag.encoder, bag.features.shape[1]) != (self.encoder, width):
            raise InputError(
                f"This model reads {width} features from the {self.encoder} encoder, "
                f"not {bag.features.shape[1]} from {bag.encoder}."
            )
        if not _same_scale(bag.tiling, self.tiling):
            raise InputError(
                f"This model reads {self.tiling.tile_um:g} µm tiles at {self.tiling.tile_px} px, "
                f"not {bag.tiling.tile_um:g} µm at {bag.tiling.tile_px} px."
            )
        output, attention, outputs = attend(self.weights, bag.features)
        score, evidence = float(logistic(float(output))), logistic(outputs.astype(float))
        attention = attention / attention.sum(dtype=float).reshape(1)
        return Attention(bag.tiles, attention, evidence, score, bag.complete, bag.pending)

    def weight_bytes(self) -> bytes:
        return save({name: np.ascontiguousarray(value) for name, value in self.weights.items()})

    def save(self, path: Path, about: Mapping[str, object] | None = None) -> None:
        """Write ``path`` as JSON, with ``about`` added, and the weights beside it."""
        with atomic_path(path.with_suffix(".safetensors")) as target:
            target.write_bytes(self.weight_bytes())
        tiling = {"tile_um": self.tiling.tile_um, "tile_px": self.tiling.tile_px}
        stated = {"encoder": self.encoder, "tiling": tiling, "task": self.task, **(about or {})}
        with atomic_path(path) as target:
            target.write_text(json.dumps(stated, indent=2) + "\n", encoding="utf-8")


def load_attention_model(path: Path) -> AttentionModel:
    """What ``AttentionModel.save`` wrote."""
    try:
        stated = json.loads(path.read_bytes())
        weights = checked_weights(path.with_suffix(".safetensors").read_bytes())
        return AttentionModel(
            stated["encoder"], Tiling(**stated["tiling"]), weights, stated["task"]
        )
    except (OSError, LookupError, TypeError, ValueError, SafetensorError) as error:
        raise InputError(f"{path} is not an attention model: {error}.") from error


def checked_weights(safetensors: bytes) -> dict[str, Array]:
    weights = load(safetensors)
    if not np.isfinite(attend(weights, weights["centre"][None])[0]):
        raise ValueError("its weights are not finite")
    return weights


def alike(one: Bag, other: Bag) -> bool:
    """Whether one model can read both."""
    same_features = (one.encoder, one.features.shape[1]) == (other.encoder, other.features.shape[1])
    return same_features and _same_scale(one.tiling, other.tiling)


def joined(bags: Mapping[Path, Bag]) -> Bag:
    """One bag from those of several feature files. A slide with no tissue has an empty one."""
    bags = {path: bag for path, bag in bags.items() if bag.tiles} or bags
    first_path, first = next(iter(bags.items()))
    for path, bag in bags.items():
        if not alike(bag, first):
            raise InputError(f"{path} and {first_path} are from different encoders or scales.")
    tiles = tuple(tile for bag in bags.values() for tile in bag.tiles)
    return replace(first, tiles=tiles, features=np.concatenate([b.features for b in bags.values()]))


def _same_scale(one: Tiling, other: Tiling) -> bool:
    """Scanners of one magnification differ by a few per cent, and so do tiles cut in pixels."""
    return one.tile_px == other.tile_px and abs(one.tile_um / other.tile_um - 1) <= 0.1
