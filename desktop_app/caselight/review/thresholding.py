"""Growing lesions on a case's PET."""

from caselight.contours.region import Region
from caselight.imaging.geometry import Vector
from caselight.imaging.series import Series
from caselight.imaging.volume import Units, Volume
from caselight.review.aligning import usable_grid
from caselight.review.images import volume_task
from caselight.review.results import Task
from caselight.runtime.errors import InputError
from caselight.runtime.progress import Progress
from caselight.uptake.threshold import Threshold, grow_lesion


def lesion_task(pet: Series, seed_mm: Vector, threshold: Threshold) -> Task[Region]:
    if pet.units != Units.SUV:
        raise InputError(f"{pet.label} is not in SUV. {pet.no_suv_reason}")
    grid = usable_grid(pet)
    if (voxel := grid.voxel_at(seed_mm)) is None:
        raise InputError("That point lies outside the PET.")

    def grow(_: Progress, volume: Volume) -> Region:
        return grow_lesion(volume, grid.to_patient(voxel), threshold)

    reads = "lesion", voxel, threshold
    return Task("Growing the lesion", reads, grow, (volume_task(pet),), interactive=True)
