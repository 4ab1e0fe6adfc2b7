"""DINOv2's forward pass for one tile size, with everything constant worked out beforehand.

It gives the hidden states of ``transformers.Dinov2Model`` without the seconds that importing
transformers takes. Pixel scaling and layer scales are folded into the weights, and the three
attention projections are one product.
"""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

HAS_ONEDNN: bool = torch.backends.mkldnn.is_available()  # type: ignore[no-untyped-call]


class _Linear:
    def __init__(self, weight: Tensor, bias: Tensor, dtype: torch.dtype) -> None:
        self.weight, self.bias = weight.to(dtype).contiguous(), bias.to(dtype)
        self.packed = weight.is_cpu and HAS_ONEDNN
        if self.packed:
            # oneDNN otherwise rearranges the weights again for every batch.
            self.weight = torch.ops.mkldnn._reorder_linear_weight(self.weight, 1024)

    def __call__(self, tokens: Tensor, gelu: bool = False) -> Tensor:
        tokens = tokens.to(self.bias.dtype)
        if not self.packed:
            product = functional.linear(tokens, self.weight, self.bias)
            return functional.gelu(product) if gelu else product
        after: tuple[object, ...] = ("gelu", [], "none") if gelu else ("none", [], "")
        fused: Tensor = torch.ops.mkldnn._linear_pointwise(tokens, self.weight, self.bias, *after)
        return fused


class _Block:
    def __init__(
        self, weights: Mapping[str, Tensor], config: Mapping[str, Any], dtype: torch.dtype
    ) -> None:
        def after_norm(norm: str, *names: str) -> _Linear:
            weight = torch.cat([weights[f"{name}.weight"] for name in names])
            bias = torch.cat([weights[f"{name}.bias"] for name in names])
            shifted = bias + weight @ weights[f"{norm}.bias"]
            return _Linear(weight * weights[f"{norm}.weight"], shifted, dtype)

        def scaled(name: str, scale_name: str) -> _Linear:
            scale = weights[f"{scale_name}.lambda1"]
            weight, bias = weights[f"{name}.weight"], weights[f"{name}.bias"]
            return _Linear(weight * scale[:, None], bias * scale, dtype)

        projections = (f"attention.attention.{name}" for name in ("query", "key", "value"))
        self.project = after_norm("norm1", *projections)
        self.merge = scaled("attention.output.dense", "layer_scale1")
        self.widen = after_norm("norm2", "mlp.fc1")
        self.narrow = scaled("mlp.fc2", "layer_scale2")
        self.heads, self.eps = config["num_attention_heads"], config["layer_norm_eps"]

    def __call__(self, tokens: Tensor) -> Tensor:
        # The running sum stays in float32, so that rounding does not build up over the blocks.
        count, length, width = tokens.shape
        projected = self.project(functional.layer_norm(tokens, (width,), eps=self.eps))
        query, key, value = projected.view(count, length, 3, self.heads, -1).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(query, key, value)
        tokens = tokens + self.merge(attended.transpose(1, 2).reshape(count, length, width))
        wide = self.widen(functional.layer_norm(tokens, (width,), eps=self.eps), gelu=True)
        return tokens.add_(self.narrow(wide))


class Dinov2:
    """Takes ``(count, size, size, 3)`` bytes. ``mean`` and ``std`` are on a 0–1 scale."""

    def __init__(
        self,
        weights: Mapping[str, Tensor],
        config: Mapping[str, Any],
        tile_px: int,
        mean: Tensor,
        std: Tensor,
        dtype: torch.dtype,
        depth: int,
    ) -> None:
        self.patch_px = config["patch_size"]
        self.side = tile_px // self.patch_px
        kernel = weights["embeddings.patch_embeddings.projection.weight"].permute(0, 2, 3, 1)
        bias = weights["embeddings.patch_embeddings.projection.bias"]
        self.embed = _Linear(
            (kernel / (255 * std)).flatten(1),
            bias - (kernel * mean / std).sum((1, 2, 3)),
            torch.float32,
        )
        positions = weights["embeddings.position_embeddings"]
        self.first = weights["embeddings.cls_token"] + positions[:, :1]
        self.positions = _resized(positions[0, 1:], self.side)
        self.blocks = [
            _Block(_under(f"encoder.layer.{index}.", weights), config, dtype)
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
    grid = positions.T.reshape(1, -1, trained, trained).cpu()
    grid = functional.interpolate(grid, (side, side), mode="bicubic", align_corners=False)
    return grid.flatten(2)[0].T.contiguous().to(positions.device)
