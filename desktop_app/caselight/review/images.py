"""The pixels of a case's series."""

from caselight.imaging.series import Series
from caselight.imaging.volume import Volume
from caselight.rendering.projection import Turntable
from caselight.review.results import Task
from caselight.runtime.arrays import Array
from caselight.runtime.progress import Progress


def volume_task(series: Series) -> Task[Volume]:
    def load(progress: Progress) -> Volume:
        from caselight.imaging.loading import load_series

        volume = load_series(series, progress)
        _ = volume.filled  # Now, so that the first picture does not wait for it.
        return volume

    return Task(f"Loading {series.label}", ("volume", series, series.root), load)


def turntable_task(series: Series) -> Task[Turntable]:
    return Task(
        "Projecting", ("turntable",), lambda _, volume: Turntable.of(volume), (volume_task(series),)
    )


def projection_task(series: Series, degrees: int) -> Task[Array]:
    def project(_: Progress, turntable: Turntable) -> Array:
        return turntable.project(degrees)

    needs = (turntable_task(series),)
    return Task("Projecting", ("projection", degrees), project, needs, interactive=True)
