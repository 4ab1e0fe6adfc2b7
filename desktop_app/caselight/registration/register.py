"""Rigid, then cubic B-spline registration of two scans inside a cuboid."""

import time
from dataclasses import replace

import numpy as np

from caselight.imaging.volume import Volume
from caselight.registration import kernels
from caselight.registration.bspline import fit_spline
from caselight.registration.intensities import Kind
from caselight.registration.pyramid import Scan, scans_of
from caselight.registration.result import Metric, Registration, RegistrationSettings, default_box
from caselight.registration.rigid import refine_rigid
from caselight.registration.samples import FEWEST_CELLS, Sampler
from caselight.registration.start import find_start
from caselight.registration.transforms import Rigid
from caselight.registration.verdict import measure, reason_for_failure
from caselight.runtime.errors import InputError
from caselight.runtime.progress import SILENT, Progress

__all__ = ["default_box", "register"]

FEWEST_SLICES = 4
# Level, points and most steps. The last is needed only where no deformation follows.
RIGID_STAGES = ((2, 3000, 15), (1, 5000, 10), (0, 20_000, 15))


def register(
    fixed: Volume,
    moving: Volume,
    settings: RegistrationSettings = RegistrationSettings(),  # noqa: B008
    progress: Progress = SILENT,
) -> Registration:
    """The same result on every run. A poor one comes back marked ``failed``, with its reason."""
    _check_input(fixed, moving, settings)
    progress.update(0, "Preparing the scans")
    kernels.load()
    began = time.thread_time()
    scans = scans_of(fixed, moving, progress)
    for metric in _metrics(*scans, settings.metric):
        result = _align(*scans, metric, settings, progress.part(0.1, 1))
        if not result.failed:
            break
    progress.update(1)
    return replace(result, quality=replace(result.quality, cpu_seconds=time.thread_time() - began))


def _align(
    fixed: Scan, moving: Scan, metric: Metric, settings: RegistrationSettings, progress: Progress
) -> Registration:
    result = Registration(box=settings.box, metric=metric, settings=settings)
    for name, scan in (("fixed", fixed), ("moving", moving)):
        if len(scan.body_points_mm) < FEWEST_CELLS:
            return replace(result, reason=f"The {name} scan shows no body to match.")
    whole = Sampler.of(fixed)
    box = settings.box or whole.box
    if not (cuboid := whole.inside(box)):
        return replace(result, reason="The cuboid holds none of the patient. Move or enlarge it.")

    progress.update(0, "Aligning rigidly")
    centre = np.add(box.low_mm, box.high_mm) / 2
    nudge = Rigid.about(centre, np.radians(settings.nudge_degrees), settings.nudge_mm)
    rigid = find_start(whole, moving, metric, progress).after(nudge.inverse)
    if not (sampler := cuboid.seen_by(moving, rigid)):
        result = replace(result, rigid=rigid)
        return replace(result, reason=reason_for_failure(result, fixed, moving))
    # A PET has too little in common with a CT or an MR to steer a deformation.
    deformable = (fixed.kind == Kind.EMISSION) == (moving.kind == Kind.EMISSION)
    for level, count, steps in RIGID_STAGES[: 3 if settings.rigid_only else 2]:
        progress.check()
        pair = fixed.level(level), moving.level(level)
        rigid = refine_rigid(*pair, sampler.draw(count), rigid, metric, steps)
    result = replace(result, rigid=rigid, box=settings.box or sampler.box)

    def judged(registration: Registration) -> Registration:
        measured = replace(registration, quality=measure(registration, sampler, moving))
        return replace(measured, reason=reason_for_failure(measured, fixed, moving))

    if settings.rigid_only or not deformable:
        result = judged(result)
        if not (result.failed and deformable):
            return result
    progress.update(0.3, "Fitting the deformation")
    spline = fit_spline(sampler, moving, rigid, metric, progress.part(0.3, 0.95))
    deformed = judged(replace(result, spline=spline))
    # Breathing alone can spoil a rigid match. It stands if a deformation from it succeeds.
    return replace(result, reason=deformed.reason) if settings.rigid_only else deformed


def _metrics(fixed: Scan, moving: Scan, asked: Metric) -> list[Metric]:
    """The metrics to try, in order. Two MRs may differ in contrast."""
    if asked != Metric.AUTOMATIC:
        return [asked]
    if fixed.kind != moving.kind:
        return [Metric.MUTUAL_INFORMATION]
    if fixed.kind == Kind.MR:
        return [Metric.CORRELATION, Metric.MUTUAL_INFORMATION]
    return [Metric.CORRELATION]


def _check_input(fixed: Volume, moving: Volume, settings: RegistrationSettings) -> None:
    for name, volume in (("fixed", fixed), ("moving", moving)):
        if min(volume.grid.shape) < FEWEST_SLICES:
            raise InputError(
                f"The {name} scan has {volume.grid.shape} voxels. "
                f"Registration needs at least {FEWEST_SLICES} along each axis."
            )
    if not np.isfinite([settings.nudge_mm, settings.nudge_degrees]).all():
        raise InputError("The nudge must be given in finite numbers.")
    if box := settings.box:
        size = np.subtract(box.high_mm, box.low_mm)
        if not (np.isfinite(size).all() and size.min() > 0):
            raise InputError(f"The cuboid from {box.low_mm} to {box.high_mm} mm has no volume.")
