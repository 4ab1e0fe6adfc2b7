"""Any vision model that transformers knows, run by transformers itself."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from torch import Tensor
from transformers import AutoModel
from transformers.utils import logging


class AnyTransformer:
    """Takes ``(count, size, size, 3)`` bytes. ``mean`` and ``std`` are on a 0–1 scale."""

    def __init__(self, folder: Path, mean: Tensor, std: Tensor, in_bfloat16: bool) -> None:
        with _quiet():
            model, report = AutoModel.from_pretrained(
                folder,
                trust_remote_code=False,
                use_safetensors=True,
                local_files_only=True,
                dtype=torch.float32,
                output_loading_info=True,
            )
        # transformers fills what is missing with random numbers. These two parts are never used.
        missing = [k for k in report["missing_keys"] if "pooler" not in k and "mask_token" not in k]
        if missing:
            raise ValueError(f"its weights do not fit its configuration, and lack {min(missing)}")
        model = getattr(model, "vision_model", model).eval()
        if getattr(model.config, "mask_ratio", 0):
            raise ValueError("it hides random parts of each picture; set its mask_ratio to 0")
        for layer in model.modules():
            if in_bfloat16 and isinstance(layer, torch.nn.Linear):
                # Autocast would otherwise convert these again for every batch.
                layer.to(torch.bfloat16)
        self._model, self._mean, self._std = model.to(mean.device), mean, std
        self._in_bfloat16 = in_bfloat16
        self._has_class_token = any(
            name.endswith(("cls_token", "class_embedding")) for name, _ in model.named_parameters()
        )
        resizes = "interpolate_pos_encoding" in inspect.signature(model.forward).parameters
        self._options = {"interpolate_pos_encoding": True} if resizes else {}

    def __call__(self, pixels: Tensor) -> Tensor:
        """The final tokens, class token first. In a model that has none, their mean stands in."""
        scaled = ((pixels / 255 - self._mean) / self._std).permute(0, 3, 1, 2)
        with torch.autocast(scaled.device.type, torch.bfloat16, enabled=self._in_bfloat16):
            tokens: Tensor = self._model(pixel_values=scaled, **self._options).last_hidden_state
        if tokens.ndim == 4:
            tokens = tokens.flatten(2).transpose(1, 2)
        if self._has_class_token:
            return tokens
        return torch.cat([tokens.float().mean(1, keepdim=True), tokens], 1)


@contextmanager
def _quiet() -> Iterator[None]:
    """Loading would print a progress bar, and a table of the weights that go unused."""
    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()
