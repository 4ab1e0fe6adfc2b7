"""Fitting the B-spline, coarse to fine, by stochastic gradient descent."""

from dataclasses import dataclass

import numpy as np

from caselight.registration import kernels
from caselight.registration.intensities import Kind
from caselight.registration.lattice import Lattice
from caselight.registration.metrics import slopes_of
from caselight.registration.pyramid import Scan
from caselight.registration.result import Metric
from caselight.registration.samples import Sampler
from caselight.registration.transforms import Rigid, Spline
from caselight.runtime.arrays import Array
from caselight.runtime.progress import Progress


@dataclass(frozen=True)
class Stage:
    """``steps`` of Adam, each on ``batch`` points and moving a control by about ``rate_mm``."""

    spacing_mm: float
    level: int
    steps: int
    batch: int
    rate_mm: float
    stiffness_mm2: float


STAGES = {
    Kind.CT: (
        Stage(96, 2, 30, 1200, 2.5, 100),
        Stage(48, 2, 42, 2000, 1.8, 60),
        Stage(36, 1, 42, 2500, 1.1, 80),
        Stage(22, 0, 120, 6000, 0.5, 300),
    ),
    # Mutual information is a shallower cost than correlation, so the same stiffness weighs more.
    Kind.MR: (
        Stage(96, 2, 45, 3000, 1.5, 100),
        Stage(48, 1, 60, 4000, 0.8, 100),
        Stage(28, 0, 120, 6000, 0.4, 60),
    ),
    # PET shows little anatomy, and a supple spline would shrink a lesion to fit its response.
    Kind.EMISSION: (Stage(128, 2, 60, 3000, 1.0, 1000), Stage(56, 1, 99, 5000, 0.5, 1000)),
}
# Each point is used this often: drawing one costs as much as using it.
PASSES = 3
MAX_CELLS = 16_000
# Batches grow and shrink with the body, within limits.
BATCH_COVERS_MM3 = 20e6


def fit_spline(
    sampler: Sampler, moving: Scan, rigid: Rigid, metric: Metric, progress: Progress
) -> Spline:
    fixed, box = sampler.scan, sampler.box
    stages = STAGES[moving.kind if fixed.kind == Kind.CT else fixed.kind]
    finest_mm = (np.prod(np.subtract(box.high_mm, box.low_mm)) / MAX_CELLS) ** (1 / 3)
    spacings = [max(stage.spacing_mm * fixed.unit_mm, float(finest_mm)) for stage in stages]
    lattice = Lattice.over(box, spacings[0])
    done = np.cumsum([0] + [stage.steps * stage.batch for stage in stages], dtype=float)
    for index, stage in enumerate(stages):
        if index:
            lattice = lattice.refined(spacings[index])
        part = progress.part(done[index] / done[-1], done[index + 1] / done[-1])
        _descend(lattice, stage, sampler, moving, rigid, metric, part)
    return lattice.finished()


def _descend(
    lattice: Lattice,
    stage: Stage,
    sampler: Sampler,
    moving: Scan,
    rigid: Rigid,
    metric: Metric,
    progress: Progress,
) -> None:
    unit_mm = sampler.scan.unit_mm
    batch = int(
        stage.batch * np.clip(sampler.volume_mm3 / (BATCH_COVERS_MM3 * unit_mm**3), 0.75, 3)
    )
    batches = stage.steps // PASSES
    pool = _dealt(sampler.draw(batch * batches, seed=stage.level), batches)
    values = sampler.scan.level(stage.level).sample(pool.reshape(-1, 3))[0].reshape(batches, -1)
    pool = lattice.local(pool)
    to_moving = rigid.after(Rigid.shift(lattice.origin_mm)).matrix
    image, per_mm = moving.level(stage.level), np.float32(1 / lattice.spacing_mm)
    # Bending energy per unit of body volume, against the cost summed over one batch.
    stiffness = stage.stiffness_mm2 * unit_mm**2 * batch / (sampler.volume_mm3 * lattice.spacing_mm)
    controls, bent = lattice.controls.reshape(-1), np.empty_like(pool[0])
    mean, square = np.zeros((2, controls.size), np.float32)
    for step in range(stage.steps):
        if step % 10 == 0:
            progress.update(step / stage.steps)
        points = pool[step % batches]
        kernels.displace(lattice.controls, per_mm, points, bent)
        sampled = image.sample(bent, to_moving)
        slopes, _ = slopes_of(metric, values[step % batches], sampled[0])
        gradient = lattice.bending_gradient()
        gradient *= np.float32(stiffness)
        kernels.spread(gradient, per_mm, points, sampled, slopes)
        rate = stage.rate_mm * unit_mm * min(1.0, 1.5 * (1 - step / stage.steps))
        rate *= np.sqrt(1 - kernels.SQUARE_MEMORY ** (step + 1))
        rate /= 1 - kernels.MEAN_MEMORY ** (step + 1)
        kernels.adam_step(controls, gradient.reshape(-1), mean, square, np.float32(rate))


def _dealt(points: Array, batches: int) -> Array:
    """Deal points out in turn, so that each batch covers the whole cuboid in memory order."""
    return np.ascontiguousarray(points.reshape(-1, batches, 3).swapaxes(0, 1))
