"""The pixels of a case's series."""

import numpy as np

from caselight.imaging.series import Series
from caselight.imaging.volume import Volume
from caselight.rendering.projection import Turntable
from caselight.review.results import Task
from caselight.runtime.arrays import Array
from caselight.runtime.progress import Progress


def volume_task(series: Series) -> Task[Volume]:
    def load(progress: Progress) -> Volume:
        from caselight.imaging.loading import load_series

        return load_series(series, progress)

    return Task(f"Loading {series.label}", ("volume", series, series.root), load)


def measurable_volume_task(series: Series) -> Task[Volume]:
    """With a file's NaN voxels kept, which measurements leave out and pictures show as zero."""
    if series.is_dicom:
        return volume_task(series)

    def load(progress: Progress, shown: Volume) -> Volume:
        from caselight.imaging.loading import load_series

        volume = load_series(series, progress, keep_nan=True)
        return shown if np.isfinite(volume.voxels).all() else volume

    return Task(f"Loading {series.label}", ("measurable",), load, (volume_task(series),))


def turntable_task(series: Series) -> Task[Turntable]:
    return Task(
        "Projecting", ("turntable",), lambda _, volume: Turntable.of(volume), (volume_task(series),)
    )


def projection_task(series: Series, degrees: int) -> Task[Array]:
    def project(_: Progress, turntable: Turntable) -> Array:
        return turntable.project(degrees)

    needs = (turntable_task(series),)
    return Task("Projecting", ("projection", degrees), project, needs, interactive=True)
