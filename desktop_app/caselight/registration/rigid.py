"""Refining a rigid move by Gauss–Newton steps."""

import numpy as np

from caselight.registration.metrics import slopes_of
from caselight.registration.pyramid import Level
from caselight.registration.result import Metric
from caselight.registration.transforms import Rigid
from caselight.runtime.arrays import Array


def refine_rigid(
    fixed: Level, moving: Level, points_mm: Array, rigid: Rigid, metric: Metric, steps: int
) -> Rigid:
    values = fixed.sample(points_mm)[0]
    centre = points_mm.mean(0, dtype=float)
    x, y, z = arms = np.ascontiguousarray((points_mm - centre).T, np.float32)
    # Turns are solved for as the millimetres that they move a typical point.
    radius = float(np.sqrt((arms**2).sum(0).mean())) + 1e-6
    arms /= radius
    voxel_mm = float(np.mean(moving.grid.spacing_mm))
    previous, boost = np.zeros(6), 1.0
    for _ in range(steps):
        sampled, gx, gy, gz = moving.sample(points_mm, rigid.matrix)
        slopes, curvatures = slopes_of(metric, values, sampled)
        rows = np.array([y * gz - z * gy, z * gx - x * gz, x * gy - y * gx, gx, gy, gz])
        hessian = ((rows * curvatures) @ rows.T).astype(float)
        hessian += np.eye(6) * (1e-3 * np.trace(hessian) / 6 + 1e-12)
        step = -np.linalg.solve(hessian, rows @ slopes)
        # Far from the optimum the steps fall short, so lengthen them while they agree.
        boost = min(boost * 1.5, 4.0) if step @ previous > 0 else max(boost / 2, 0.5)
        previous, length = step, float(np.linalg.norm(step)) * boost
        step = step * boost * min(1.0, 1.5 * voxel_mm / (length + 1e-9))
        rigid = rigid.after(Rigid.about(centre, step[:3] / radius, step[3:]))
        if length < 0.004 * voxel_mm:
            break
    return rigid
