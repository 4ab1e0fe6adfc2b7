"""One specimen's bag from the files that a user names: slides, folders of them, or features."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from caselight.pathology.bag import FEATURE_SUFFIXES, Bag, Tiling
from caselight.pathology.encoders import DEFAULT_ENCODER, find_encoder
from caselight.pathology.feature_files import read_features
from caselight.pathology.features import encode_slides
from caselight.pathology.formats.detection import content_id
from caselight.pathology.mil import joined
from caselight.pathology.patch_export import slide_names
from caselight.pathology.slide_file import SlideFile
from caselight.pathology.slides import find_slides, probe_slide
from caselight.runtime.errors import InputError
from caselight.runtime.progress import SILENT, Progress


@dataclass(frozen=True, slots=True)
class SpecimenFiles:
    """Either slides or feature files. ``skipped`` is what else the folders held, with reasons."""

    slides: tuple[SlideFile, ...] = ()
    feature_files: tuple[Path, ...] = ()
    skipped: tuple[tuple[Path, str], ...] = ()
    mpp: float | None = None

    def names(self) -> dict[str, str]:
        """File names by the slide ID that the bag's tiles carry."""
        return slide_names(self.slides) | {content_id(f): f.name for f in self.feature_files}

    def bag(
        self,
        encoder: str,
        tiling: Tiling | None,
        progress: Progress = SILENT,
        tile_size_px: int | None = None,
    ) -> Bag:
        """Slides are encoded so. A feature file keeps its own tiling, and the encoder it names."""
        if self.slides:
            known = find_encoder(encoder or DEFAULT_ENCODER)
            return encode_slides(self.slides, known.id, tiling or known.tiling, progress)
        stated = partial(read_features, encoder=encoder, tile_size_px=tile_size_px, mpp=self.mpp)
        return joined({path: stated(path) for path in self.feature_files})


def specimen_files(paths: Sequence[Path], mpp: float | None = None) -> SpecimenFiles:
    """``mpp`` is the user's word on the scale, and overrules what the files state."""
    paths = [file for path in paths for file in _features_in(path) or [path]]
    features = tuple(dict.fromkeys(filter(_is_features, paths)))
    if features:
        if others := [path for path in paths if path not in features]:
            raise InputError(f"{others[0]} and {features[0]}: give slides or features, not both.")
        return SpecimenFiles(feature_files=features, mpp=mpp)
    slides: list[SlideFile] = []
    skipped: list[tuple[Path, str]] = []
    for path in paths:
        if not path.is_dir():
            slides.append(probe_slide(path))
            continue
        found, passed_over = find_slides(file for file in path.rglob("*") if file.is_file())
        if not found:
            reason = f" {passed_over[0][0].name}: {passed_over[0][1]}" if passed_over else ""
            raise InputError(f"{path} holds no slide.{reason}")
        slides += found
        skipped += passed_over
    stated = {slide.id: slide if mpp is None else replace(slide, mpp=mpp) for slide in slides}
    for slide in stated.values():
        slide.known_mpp()
    return SpecimenFiles(tuple(stated.values()), skipped=tuple(skipped))


def _is_features(path: Path) -> bool:
    return path.suffix.lower() in FEATURE_SUFFIXES


def _features_in(folder: Path) -> list[Path]:
    """The feature files of a folder that holds nothing else."""
    held = sorted(folder.glob("[!.]*"))
    return held if all(map(_is_features, held)) else []
