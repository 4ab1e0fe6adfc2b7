"""DeepSurv over a sequence encoder and an encoder of genomic scores.

Every activation is smooth, so that Integrated Gradients converges in few steps.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn

from caselight.runtime.arrays import Array
from caselight_plugins.deep_survival.histories import Histories

WIDTH = 16
OFFSET = 0.1
"""Added before the log, so that the baseline of zero PSA has one."""
_SLOPE_MEMORY_YEARS = 1.5


@contextmanager
def one_core() -> Iterator[None]:
    """The network is so small that more threads only wait, and on a busy machine wait long."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def tensors(histories: Histories) -> list[Tensor]:
    return [torch.from_numpy(part) for part in histories.parts]


class Network(nn.Module):
    """The log hazard is a Cox model of the summaries, plus what the encoders add to it.

    With the encoder "none" it is plain DeepSurv: one perceptron on the summaries.
    """

    level: Tensor

    def __init__(self, encoder: str, score_count: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.register_buffer("level", torch.tensor([0.0, 1.0]))
        summary_count = 3 + 2 * score_count
        self.linear = nn.Linear(summary_count, 1, bias=False)
        if encoder == "lstm":
            self.lstm = nn.LSTM(5, WIDTH, batch_first=True)
        elif encoder == "transformer":
            self.embedding = nn.Sequential(nn.Linear(5, WIDTH), nn.Tanh())
            self.attention = nn.TransformerEncoderLayer(
                WIDTH, 2, 2 * WIDTH, 0.0, "gelu", batch_first=True, norm_first=True
            )
        elif encoder != "none":
            raise ValueError(f"there is no encoder {encoder!r}")
        if encoder != "none":
            self.genomic = nn.Sequential(nn.Linear(1 + 2 * score_count, WIDTH // 2), nn.Tanh())
        joined = summary_count if encoder == "none" else WIDTH + WIDTH // 2
        self.hidden, self.out = nn.Linear(joined, WIDTH), nn.Linear(WIDTH, 1, bias=False)
        nn.init.zeros_(self.linear.weight)
        nn.init.zeros_(self.out.weight)

    def forward(self, values: Tensor, scores: Tensor, *known: Tensor) -> Tensor:
        joined = summaries = self.summaries(values, scores, *known)
        if self.encoder != "none":
            years, below_limit, seen, _, landmarks = known
            level = self._level(values)
            change, gap = (part.diff(prepend=part[:, :1]) for part in (level, years))
            steps = torch.stack(
                [level, change, gap, (landmarks[:, None] - years) / 3, below_limit], 2
            )
            steps = steps * seen[..., None]
            if self.encoder == "lstm":
                states = self.lstm(steps)[0]
            else:
                states = self.attention(self.embedding(steps), src_key_padding_mask=seen == 0)
            latest = (states * _is_last(seen)[..., None]).sum(1)
            joined = torch.cat([latest, self.genomic(summaries[:, 2:])], 1)
        log_hazard: Tensor = self.linear(summaries) + self.out(torch.tanh(self.hidden(joined)))
        return log_hazard[:, 0]

    def summaries(self, values: Tensor, scores: Tensor, *known: Tensor) -> Tensor:
        """The last level, its recent slope, the landmark, the scores, and which are absent."""
        years, _, seen, absent, landmarks = known
        level, is_last = self._level(values), _is_last(seen)
        ago = ((years * is_last).sum(1, keepdim=True) - years) * seen
        weights = seen * torch.exp(-ago / _SLOPE_MEMORY_YEARS)
        weights = weights / weights.sum(1, keepdim=True)
        lever = (weights * ago).sum(1, keepdim=True) - ago
        slope = (weights * lever * level).sum(1) / ((weights * lever**2).sum(1) + 0.05)
        own = torch.stack([(level * is_last).sum(1), 2 * slope, landmarks / 3 - 1], 1)
        return torch.cat([own, 4 * scores, absent], 1)

    @one_core()
    def log_hazards(self, histories: Histories) -> Array:
        batches = np.array_split(np.arange(len(histories)), len(histories) // 2048 + 1)
        with torch.no_grad():
            found = [self(*tensors(histories[rows])).numpy() for rows in batches]
        return np.concatenate(found).astype(float)

    def summaries_of(self, histories: Histories) -> Array:
        return self.summaries(*tensors(histories)).numpy().astype(float)

    def _level(self, values: Tensor) -> Tensor:
        return (torch.log(values + OFFSET) - self.level[0]) / self.level[1]


def _is_last(seen: Tensor) -> Tensor:
    return -seen.diff(append=torch.zeros_like(seen[:, :1]))
