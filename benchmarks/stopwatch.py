"""Wall and CPU time of a call, and the table rows that benchmarks print."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

SHARED = Path(__file__).resolve().parents[2] / "shared"


@dataclass(frozen=True)
class Timing:
    wall_s: float
    cpu_s: float


def timed(call: Callable[[], object], repeats: int = 1) -> Timing:
    """The median over the repeats."""
    walls, cpus = [], []
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), time.process_time()
        call()
        walls.append(time.perf_counter() - wall)
        cpus.append(time.process_time() - cpu)
    return Timing(statistics.median(walls), statistics.median(cpus))


def report(job: str, ours: Timing, peer_name: str, peer: Timing) -> None:
    print(
        f"| {job} | {ours.wall_s:.3g} / {ours.cpu_s:.3g} s "
        f"| {peer_name} {peer.wall_s:.3g} / {peer.cpu_s:.3g} s "
        f"| {peer.wall_s / ours.wall_s:.2f}× / {peer.cpu_s / ours.cpu_s:.2f}× |",
        flush=True,
    )
