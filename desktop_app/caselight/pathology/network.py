"""Runs an encoder on the best hardware present, in the fastest arithmetic that it has."""

import json
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import cast, get_args

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from caselight.pathology.dinov2 import Dinov2, Precision
from caselight.pathology.encoder_files import CONFIG, WEIGHTS, fetch_encoder
from caselight.pathology.encoders import Encoder, chosen_precision
from caselight.pathology.linear import HAS_ONEDNN, has_bfloat16
from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError
from caselight.runtime.parallel import thread_count
from caselight.runtime.progress import SILENT, Progress


class Network:
    """Turns ``(count, size, size, 3)`` RGB bytes into a row of features each. Thread-safe."""

    def __init__(self, encoder: Encoder, folder: Path, tile_px: int, precision: Precision) -> None:
        self.encoder, self.device = encoder, best_device()
        # Few tiles at a time stay in a core's cache; a GPU needs many to be kept busy.
        self.batch_size = 4 if self.device == "cpu" else 32
        # Apple's GPU fails when two threads drive it, and any GPU would run out of memory.
        self._turn = nullcontext() if self.device == "cpu" else Lock()
        mean, std = torch.tensor([encoder.mean, encoder.std], device=self.device)
        self._tokens: Callable[[Tensor], Tensor]
        if encoder.depth:
            stored = load_file(folder / WEIGHTS)
            weights = {name: weight.to(self.device) for name, weight in stored.items()}
            config = json.loads((folder / CONFIG).read_bytes())
            self._tokens = Dinov2(weights, config, tile_px, mean, std, precision, encoder.depth)
            return
        from caselight.pathology.any_transformer import AnyTransformer

        try:
            self._tokens = AnyTransformer(folder, mean, std, precision == "bfloat16")
            self.features(torch.zeros(1, tile_px, tile_px, 3, dtype=torch.uint8))
        except Exception as error:
            raise InputError(
                f"{encoder.title} cannot encode {tile_px} px pictures: {error}"
            ) from error

    def __call__(self, pixels: Array) -> Array:
        with self._turn:
            return self.features(torch.from_numpy(pixels)).cpu().numpy()

    @torch.inference_mode()
    def features(self, pixels: Tensor) -> Tensor:
        """The rows, still on the device."""
        return pool_tokens(self._tokens(pixels.to(self.device)).float(), self.encoder)


def pool_tokens(tokens: Tensor, encoder: Encoder) -> Tensor:
    if encoder.depth:
        tokens = functional.layer_norm(tokens, tokens.shape[-1:])
    patches = tokens[:, 1:]
    mean = patches.mean(1)
    spread = (patches - mean[:, None]).square().mean(1).sqrt()
    parts = {"class": tokens[:, 0], "mean": mean, "spread": spread}
    return torch.cat([parts[name] for name in encoder.pooling], 1)


def load_network(encoder: Encoder, tile_px: int, progress: Progress = SILENT) -> Network:
    return _last_network(encoder, fetch_encoder(encoder, progress), tile_px, best_precision())


_last_network = lru_cache(maxsize=1)(Network)


def best_device() -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def best_precision() -> Precision:
    """bfloat16 only where the hardware has it: emulated, it is several times slower."""
    device = best_device()
    has_int8 = device == "cpu" and HAS_ONEDNN and "AVX" in torch.backends.cpu.get_cpu_capability()
    if chosen := chosen_precision():
        possible = [name for name in get_args(Precision) if has_int8 or name != "int8"]
        if chosen not in possible:
            raise InputError(f"CASELIGHT_PRECISION must be {' or '.join(possible)} here.")
        return cast(Precision, chosen)
    if device == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False):
        return "bfloat16"
    if device == "cpu" and _cpu_has_bfloat16():
        return "bfloat16"
    return "int8" if has_int8 else "float32"


def _cpu_has_bfloat16() -> bool:
    return bool(
        torch.backends.cpu.get_cpu_capability() == "AVX512"
        and torch.cpu._is_avx512_bf16_supported()
        and has_bfloat16()
    )


@contextmanager
def encoding_threads() -> Iterator[ThreadPoolExecutor]:
    """A thread per core, each reading and encoding tiles alone, so none waits for another."""
    # glibc hands freed memory back once it exceeds twice the largest block freed so far. Without
    # this block, every layer's output would be faulted in afresh, which takes 40 % of the time.
    np.empty(30 << 20, np.uint8)
    before = torch.get_num_threads()
    pool = ThreadPoolExecutor(thread_count(), initializer=_use_one_core)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(before)


def _use_one_core() -> None:
    # Asking first makes torch set this thread up now, rather than overrule it later.
    torch.get_num_threads()
    torch.set_num_threads(1)
