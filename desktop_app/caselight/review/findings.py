"""What a user's folders and files hold: series, contours and slides, by patient."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from caselight.imaging.index import ImageIndex, Skipped, StructureFile, index_paths
from caselight.imaging.loading import load_series
from caselight.imaging.pairing import by_patient, pair_studies
from caselight.imaging.series import Patient, Series, with_units
from caselight.pathology.slide_file import SlideFile
from caselight.runtime.errors import InputError
from caselight.runtime.progress import SILENT, Progress

MOST_LABELS = 128
REASONS_SHOWN = 2


@dataclass(frozen=True, slots=True)
class Findings:
    series: tuple[Series, ...] = ()
    structure_files: tuple[StructureFile, ...] = ()
    label_maps: tuple[Series, ...] = ()
    slides: tuple[SlideFile, ...] = ()
    skipped: tuple[Skipped, ...] = ()

    @property
    def patients(self) -> list[Patient]:
        """Those with an image that can be opened."""
        return [own[0].patient for own in by_patient(self.series) if pair_studies(own)]

    @property
    def unstated(self) -> list[Series]:
        """Image files that do not say what their numbers are."""
        return [series for series in self.series if not series.modality and not series.problem]

    def stating(self, series: Series, units: str) -> "Findings":
        stated = with_units(series, units)
        stated = replace(stated, modality=stated.modality or "MR")
        return replace(self, series=tuple(stated if s is series else s for s in self.series))

    def of(self, patient: Patient) -> "Findings":
        """One patient's part. Slides name nobody, so they come along to be confirmed."""
        return replace(
            self,
            series=tuple(s for s in self.series if s.patient.is_same_person(patient)),
            structure_files=tuple(
                file for file in self.structure_files if file.patient.is_same_person(patient)
            ),
        )

    @property
    def left_out(self) -> list[str]:
        """A sentence for each series and file that will not be shown, the gravest first."""
        placed = {
            id(series)
            for study in pair_studies(self.series)
            for series in (study.ct, study.pet, *study.others)
        }
        unplaced = [s for s in self.series if s.problem or id(s) not in placed]
        return [
            *(series.problem or _why_unplaced(series) for series in unplaced),
            *(f"{skipped.path.name}: {skipped.reason}" for skipped in self.skipped),
        ]

    def why_empty(self, paths: Sequence[Path]) -> str:
        names = ", ".join(path.name or str(path) for path in paths)
        reasons = self.left_out or ["It is empty."]
        more = [f"And {len(reasons) - REASONS_SHOWN} more."] * (len(reasons) > REASONS_SHOWN)
        return " ".join([f"Nothing in {names} can be opened.", *reasons[:REASONS_SHOWN], *more])


def survey(paths: Sequence[Path], progress: Progress = SILENT) -> Findings:
    """A long survey publishes the series that it has finished reading."""

    def publish(partial: object) -> None:
        if isinstance(partial, ImageIndex):
            progress.publish(Findings(partial.series))

    index = index_paths(paths, replace(progress, on_partial=publish))
    slides: tuple[SlideFile, ...] = ()
    skipped = index.skipped
    if index.others:
        from caselight.pathology.slides import find_slides

        slides, refused = find_slides(index.others, named=paths)
        skipped += tuple(Skipped(path, reason) for path, reason in refused)
    return Findings(index.series, index.structure_files, (), slides, skipped)


def survey_for_case(paths: Sequence[Path], progress: Progress = SILENT) -> Findings:
    """As ``survey``, with label maps told from images. Finding nothing to open is an error."""
    found = survey(paths, progress)
    masks = [series for series in found.series if _is_label_map(series, progress)]
    images = tuple(series for series in found.series if series not in masks)
    found = replace(found, series=images, label_maps=tuple(masks))
    if not (
        found.patients
        or found.unstated
        or found.slides
        or found.structure_files
        or found.label_maps
    ):
        raise InputError(found.why_empty(paths))
    return found


def _why_unplaced(series: Series) -> str:
    if series.modality == "PT" and not series.attenuation_corrected:
        return f"{series.label} is not corrected for attenuation, and has no corrected PET or CT."
    return f"{series.label} belongs to no study that can be opened."


def _is_label_map(series: Series, progress: Progress) -> bool:
    """A NIfTI, NRRD or MetaImage file that holds a few whole numbers, zero among them."""
    if series.is_dicom or series.problem:
        return False
    try:
        voxels = load_series(series, progress).filled
    except InputError:
        return False  # It stays an image, and says what is wrong when it is shown.
    if voxels.min() != 0 or len(np.unique(voxels[len(voxels) // 2])) > MOST_LABELS:
        return False
    labels = np.unique(voxels[voxels > 0])
    return len(labels) <= MOST_LABELS and bool((labels % 1 == 0).all())
