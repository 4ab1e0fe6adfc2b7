"""Runs an encoder on the best hardware present, in the fastest arithmetic that it has."""

import json
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from caselight.pathology.dinov2 import HAS_ONEDNN, Dinov2
from caselight.pathology.encoder_files import CONFIG, WEIGHTS, fetch_encoder
from caselight.pathology.encoders import Encoder
from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError
from caselight.runtime.parallel import thread_count
from caselight.runtime.progress import SILENT, Progress

_PRECISIONS = {"bfloat16": torch.bfloat16, "float32": torch.float32}


class Network:
    """Turns ``(count, size, size, 3)`` RGB bytes into a row of features each. Thread-safe."""

    def __init__(self, encoder: Encoder, folder: Path, tile_px: int, precision: str) -> None:
        self.encoder, self.device = encoder, best_device()
        # Few tiles at a time stay in a core's cache; a GPU needs many to be kept busy.
        self.batch_size = 3 if self.device == "cpu" else 32
        self._dtype = _PRECISIONS[precision]
        self._mean = torch.tensor(encoder.mean, device=self.device)
        self._std = torch.tensor(encoder.std, device=self.device)
        self._tokens: Callable[[Tensor], Tensor]
        if encoder.depth:
            weights = load_file(folder / WEIGHTS, device=self.device)
            config = json.loads((folder / CONFIG).read_bytes())
            self._tokens = Dinov2(
                weights, config, tile_px, self._mean, self._std, self._dtype, encoder.depth
            )
        else:
            self._tokens = self._through_transformers(folder, tile_px)

    def __call__(self, pixels: Array) -> Array:
        with torch.inference_mode():
            tokens = self._tokens(torch.from_numpy(pixels).to(self.device)).float()
            return pool_tokens(tokens, self.encoder).cpu().numpy()

    def _through_transformers(self, folder: Path, tile_px: int) -> Callable[[Tensor], Tensor]:
        from transformers import AutoModel

        def tokens(pixels: Tensor) -> Tensor:
            scaled = ((pixels / 255 - self._mean) / self._std).permute(0, 3, 1, 2)
            with torch.autocast(self.device, self._dtype, enabled=self._dtype != torch.float32):
                hidden: Tensor = model(pixel_values=scaled).last_hidden_state
            # A convolutional network has no class token; its mean over the picture stands in.
            return hidden.mean((2, 3))[:, None] if hidden.ndim == 4 else hidden

        try:
            model = AutoModel.from_pretrained(
                folder,
                trust_remote_code=False,
                use_safetensors=True,
                local_files_only=True,
                dtype=torch.float32,
            )
            model = getattr(model, "vision_model", model).to(self.device).eval()
            with torch.inference_mode():
                tokens(torch.zeros(1, tile_px, tile_px, 3, device=self.device))
        except Exception as error:
            raise InputError(
                f"{self.encoder.title} cannot encode {tile_px} px pictures: {error}"
            ) from error
        return tokens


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


def best_precision() -> str:
    """bfloat16 only where the hardware has it: emulated, it is several times slower."""
    if chosen := os.environ.get("CASELIGHT_PRECISION"):
        if chosen not in _PRECISIONS:
            raise InputError(f"CASELIGHT_PRECISION must be {' or '.join(_PRECISIONS)}.")
        return chosen
    if best_device() == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = best_device() == "cpu" and _cpu_has_bfloat16()
    return "bfloat16" if native else "float32"


def _cpu_has_bfloat16() -> bool:
    return bool(
        torch.backends.cpu.get_cpu_capability() == "AVX512"
        and torch.cpu._is_avx512_bf16_supported()
        and HAS_ONEDNN
        and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    )


@contextmanager
def encoding_threads() -> Iterator[ThreadPoolExecutor]:
    """A thread per core, each reading and encoding tiles alone, so none waits for another."""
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
