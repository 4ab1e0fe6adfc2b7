"""A transformer's linear layers, in floating point or in 8-bit integers."""

import torch
from torch import Tensor
from torch.nn import functional

HAS_ONEDNN: bool = torch.backends.mkldnn.is_available()  # type: ignore[no-untyped-call]
_USUAL_ROWS = 1024
_STEPS, _ZERO = 127, 128


def has_bfloat16() -> bool:
    """Whether oneDNN takes bfloat16 on this CPU, if only by emulating it."""
    return bool(HAS_ONEDNN and torch.ops.mkldnn._is_mkldnn_bf16_supported())


class Linear:
    def __init__(self, weight: Tensor, bias: Tensor, dtype: torch.dtype = torch.float32) -> None:
        self._weight, self._bias = weight.to(dtype).contiguous(), bias.to(dtype)
        self._packed = weight.is_cpu and (HAS_ONEDNN if dtype == torch.float32 else has_bfloat16())
        if self._packed:
            # oneDNN otherwise rearranges the weights again for every batch.
            self._weight = torch.ops.mkldnn._reorder_linear_weight(self._weight, _USUAL_ROWS)

    def __call__(self, tokens: Tensor) -> Tensor:
        tokens = tokens.to(self._bias.dtype)
        if not self._packed:
            return functional.linear(tokens, self._weight, self._bias)
        product: Tensor = torch.ops.mkldnn._linear_pointwise(
            tokens, self._weight, self._bias, "none", [], ""
        )
        return product


class Int8Linear:
    """Takes ``(tiles, tokens, width)`` on an x86 CPU, class token first. It needs no calibration.

    A tile's class token and its mean patch token are multiplied in float32. Only each patch's
    difference from that mean is rounded, so the errors cancel when the patches are pooled.
    """

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        self._exact = Linear(weight, bias)
        # AVX2 adds each two neighbouring products in 16 bits, and clips what does not fit.
        # Keeping every pair's sum within a byte rules that out. Rounding may add one to it.
        pairs = weight[:, ::2] + weight[:, 1::2]
        largest = torch.maximum(_largest(weight), _largest(pairs))
        self._steps = largest[:, 0] / _STEPS
        self._zeros = torch.zeros(len(weight), dtype=torch.int64)
        rounded = (weight / self._steps[:, None]).round_().to(torch.int8)
        self._weight = torch.ops.onednn.qlinear_prepack(rounded, [_USUAL_ROWS, weight.shape[1]])

    def __call__(self, tokens: Tensor) -> Tensor:
        mean = tokens[:, 1:].mean(1, keepdim=True)
        exact = self._exact(torch.cat([tokens[:, :1], mean], 1))
        differences = tokens - mean
        steps = _largest(differences) / _STEPS
        # Through int16, because torch has no vector code from floats straight to bytes.
        rounded = differences.mul_(steps.reciprocal()).add_(_ZERO + 0.5).short().to(torch.uint8)
        inputs = rounded, 1.0, _ZERO, self._weight, self._steps, self._zeros, None
        product: Tensor = torch.ops.onednn.qlinear_pointwise(
            *inputs, 1.0, 0, torch.float32, "none", [], ""
        )
        torch.addcmul(exact[:, 1:], product, steps, out=product)
        product[:, 0] = exact[:, 0]
        return product


def _largest(rows: Tensor) -> Tensor:
    """Each row's greatest magnitude, kept above zero so that it can divide."""
    return torch.maximum(rows.amax(-1, True), -rows.amin(-1, True)).clamp_(min=1e-20)
