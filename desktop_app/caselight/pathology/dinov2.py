"""DINOv2's forward pass for one tile size, with everything constant worked out beforehand.

It gives the hidden states of ``transformers.Dinov2Model`` without the seconds that importing
transformers takes. Pixel scaling and layer scales are folded into the weights, and the three
attention projections are one product.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Literal, TypeAlias

import torch
from torch import Tensor
from torch.nn import functional

from caselight.pathology.linear import Int8Linear, Linear

Precision: TypeAlias = Literal["bfloat16", "float32", "int8"]
_Layer: TypeAlias = Callable[[Tensor], Tensor]
_LAYERS: dict[Precision, Callable[[Tensor, Tensor], _Layer]] = {
    "bfloat16": partial(Linear, dtype=torch.bfloat16),
    "float32": Linear,
    "int8": Int8Linear,
}


class _Block:
    def __init__(
        self,
        weights: Mapping[str, Tensor],
        config: Mapping[str, Any],
        precision: Precision,
        is_first: bool,
    ) -> None:
        def after_norm(norm: str, *names: str) -> _Layer:
            weight = torch.cat([weights[f"{name}.weight"] for name in names])
            bias = torch.cat([weights[f"{name}.bias"] for name in names])
            shifted = bias + weight @ weights[f"{norm}.bias"]
            return _LAYERS[precision](weight * weights[f"{norm}.weight"], shifted)

        def scaled(name: str, scale_name: str, precision: Precision) -> _Layer:
            scale = weights[f"{scale_name}.lambda1"]
            weight, bias = weights[f"{name}.weight"], weights[f"{name}.bias"]
            return _LAYERS[precision](weight * scale[:, None], bias * scale)

        projections = (f"attention.attention.{name}" for name in ("query", "key", "value"))
        self.project = after_norm("norm1", *projections)
        self.merge = scaled("attention.output.dense", "layer_scale1", precision)
        self.widen = after_norm("norm2", "mlp.fc1")
        # In int8, this one layer of the first block would add a third to the squared error.
        is_delicate = is_first and precision == "int8"
        self.narrow = scaled("mlp.fc2", "layer_scale2", "float32" if is_delicate else precision)
        self.heads, self.eps = config["num_attention_heads"], config["layer_norm_eps"]

    def __call__(self, tokens: Tensor) -> Tensor:
        # The running sum stays in float32, so that rounding does not build up over the blocks.
        count, length, width = tokens.shape
        projected = self.project(functional.layer_norm(tokens, (width,), eps=self.eps))
        query, key, value = projected.view(count, length, 3, self.heads, -1).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(query, key, value)
        tokens = tokens + self.merge(attended.transpose(1, 2).reshape(count, length, width))
        wide = self.widen(functional.layer_norm(tokens, (width,), eps=self.eps))
        return tokens.add_(self.narrow(torch.ops.aten.gelu_(wide)))


class Dinov2:
    """Takes ``(count, size, size, 3)`` bytes. ``mean`` and ``std`` are on a 0–1 scale."""

    def __init__(
        self,
        weights: Mapping[str, Tensor],
        config: Mapping[str, Any],
        tile_px: int,
        mean: Tensor,
        std: Tensor,
        precision: Precision,
        depth: int,
    ) -> None:
        self.patch_px = config["patch_size"]
        self.side = tile_px // self.patch_px
        kernel = weights["embeddings.patch_embeddings.projection.weight"].permute(0, 2, 3, 1)
        bias = weights["embeddings.patch_embeddings.projection.bias"]
        self.embed = Linear(
            (kernel / (255 * std)).flatten(1), bias - (kernel * mean / std).sum((1, 2, 3))
        )
        positions = weights["embeddings.position_embeddings"]
        self.first = weights["embeddings.cls_token"] + positions[:, :1]
        self.positions = _resized(positions[0, 1:], self.side)
        self.blocks = [
            _Block(_under(f"encoder.layer.{index}.", weights), config, precision, index == 0)
            for index in range(depth)
        ]

    def __call__(self, pixels: Tensor) -> Tensor:
        """The tokens after ``depth`` blocks, class token first."""
        count, side, patch = len(pixels), self.side, self.patch_px
        patches = pixels[:, : side * patch, : side * patch].reshape(count, side, patch, side, -1)
        tokens = self.embed(patches.transpose(2, 3).reshape(count, side * side, -1))
        tokens = torch.cat([self.first.expand(count, -1, -1), tokens + self.positions], 1)
        for block in self.blocks:
            tokens = block(tokens)
        return tokens


def _under(prefix: str, weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {key.removeprefix(prefix): weights[key] for key in weights if key.startswith(prefix)}


def _resized(positions: Tensor, side: int) -> Tensor:
    trained = round(len(positions) ** 0.5)
    grid = positions.T.reshape(1, -1, trained, trained)
    grid = functional.interpolate(grid, (side, side), mode="bicubic", align_corners=False)
    return grid.flatten(2)[0].T.contiguous()
