"""Features of one region of one image."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from importlib import import_module
from itertools import count

import numpy as np

from caselight.contours.region import Region
from caselight.imaging.geometry import Grid
from caselight.imaging.volume import Volume
from caselight.radiomics.definitions import (
    FILTER_SEPARATOR,
    UNFILTERED_FAMILIES,
    Family,
    family_features,
)
from caselight.radiomics.features import Features, Results, UndefinedError, VanishedError
from caselight.radiomics.preparation import Sample, place, prepare
from caselight.radiomics.settings import Filter, RadiomicsSettings, settings_for
from caselight.runtime.arrays import Array
from caselight.runtime.parallel import thread_count
from caselight.runtime.progress import SILENT, Progress

__all__ = ["Features", "extract", "feature_names", "settings_for"]

# Imported on first use, so that a live score of one family loads neither Numba nor SciPy.
# The families not listed here are textures, which share their matrices.
_CALCULATORS = {
    Family.MORPHOLOGY: ("morphology", "morphology"),
    Family.AUTOCORRELATION: ("autocorrelation", "autocorrelation"),
    Family.LOCAL_INTENSITY: ("peaks", "local_intensity"),
    Family.STATISTICS: ("intensity", "statistics"),
    Family.HISTOGRAM: ("intensity", "histogram"),
    Family.IVH: ("intensity", "intensity_volume_histogram"),
    Family.ITK_SHAPE: ("itk_shape", "itk_shape"),
    Family.ITK_INTENSITY: ("intensity", "itk_intensity"),
    Family.IMAGE_DIAGNOSTICS: ("diagnostics", "image_diagnostics"),
    Family.MASK_DIAGNOSTICS: ("diagnostics", "mask_diagnostics"),
}
_SIZE_FREE = set(_CALCULATORS) - {Family.IMAGE_DIAGNOSTICS, Family.MASK_DIAGNOSTICS}
_VOXELS_WORTH_THREADS = 500_000


def extract(
    volume: Volume, region: Region, settings: RadiomicsSettings, progress: Progress = SILENT
) -> Features:
    """The region may lie on any grid of the image's frame of reference."""
    try:
        placed = place(region, volume.grid, settings)
        sample = prepare(volume, region, placed, _margin(placed.grid, settings), settings)
    except VanishedError as error:
        return _without_resampling(volume, region, settings, str(error))
    except UndefinedError as error:
        return Features.of(dict.fromkeys(feature_names(settings), str(error)))
    share = 1 / (1 + len(settings.filters))
    results = _calculate(sample, progress.part(0, share))
    for done, chosen in enumerate(settings.filters, 1):
        found = _calculate(
            _filtered(sample, chosen), progress.part(done * share, (done + 1) * share)
        )
        results |= {chosen.name + FILTER_SEPARATOR + name: value for name, value in found.items()}
    return Features.of(results)


def feature_names(settings: RadiomicsSettings) -> list[str]:
    """The keys of ``Features.values``, in order."""
    return _names(settings, settings.families) + [
        chosen.name + FILTER_SEPARATOR + name
        for chosen in settings.filters
        for name in _names(settings, _filtered_families(settings))
    ]


def _without_resampling(
    volume: Volume, region: Region, settings: RadiomicsSettings, reason: str
) -> Features:
    """Texture and filters mean something else on other voxels, so they get the reason."""
    results: dict[str, float | str] = dict.fromkeys(feature_names(settings), reason)
    if families := tuple(f for f in settings.families if f in _SIZE_FREE):
        plain = replace(
            settings, families=families, spacing_mm=None, log_filters=(), wavelet_filters=()
        )
        found = extract(volume, region, plain)
        results |= {**found.values, **found.reasons}
    return Features.of(results)


def _calculate(sample: Sample, progress: Progress) -> dict[str, float | str]:
    settings = sample.settings
    textures = [family for family in settings.families if family not in _CALCULATORS]
    steps = [textures] if textures else []
    steps += [[family] for family in settings.families if family in _CALCULATORS]
    begun = count()

    def run(families: list[Family]) -> Results:
        progress.update(next(begun) / len(steps))
        try:
            return _run(sample, families)
        except UndefinedError as error:
            return dict.fromkeys(_names(settings, families), str(error))

    found: dict[str, float | str] = dict.fromkeys(_names(settings, settings.families), "")
    if sample.kept.size <= _VOXELS_WORTH_THREADS or thread_count() == 1:
        parts = list(map(run, steps))
    else:
        with ThreadPoolExecutor(thread_count() - 1) as pool:
            rest = pool.map(run, steps[1:])
            # Texture needs the most memory, and this thread has some to reuse.
            parts = [run(steps[0]), *rest]
    for results in parts:
        found |= results
    return found


def _run(sample: Sample, families: list[Family]) -> Results:
    if families[0] in _CALCULATORS:
        return _imported(*_CALCULATORS[families[0]])(sample)
    return _imported("texture", "texture")(sample, families)


@cache
def _imported(module: str, function: str) -> Callable[..., Results]:
    found: Callable[..., Results] = getattr(import_module(f"{__package__}.{module}"), function)
    return found


def _names(settings: RadiomicsSettings, families: Sequence[Family]) -> list[str]:
    return [name for family in families for name in family_features(family, settings.aggregations)]


def _filtered_families(settings: RadiomicsSettings) -> tuple[Family, ...]:
    return tuple(family for family in settings.families if family not in UNFILTERED_FAMILIES)


def _margin(grid: Grid, settings: RadiomicsSettings) -> Array:
    """How many voxels beyond the region's box the features can see."""
    margin = np.zeros(3, int)
    if settings.filters:
        from caselight.radiomics.filters import filter_reach

        margin += np.max(
            [filter_reach(grid.shape, grid.spacing_mm, f) for f in settings.filters], 0
        )
    if Family.LOCAL_INTENSITY in settings.families:
        from caselight.radiomics.peaks import peak_reach

        margin += peak_reach(grid)
    return margin


def _filtered(sample: Sample, chosen: Filter) -> Sample:
    """A response has no calibrated scale, so it takes its own bins, but the image's mask."""
    from caselight.radiomics.filters import respond

    response = respond(sample.surround, sample.region.grid.spacing_mm, chosen)
    settings = replace(
        sample.settings,
        families=_filtered_families(sample.settings),
        bins=sample.settings.filtered_bins,
        ivh_bins=RadiomicsSettings.ivh_bins,
        intensity_range=(None, None),
    )
    kept = sample.kept & np.isfinite(response[sample.box])
    return replace(sample, surround=response, kept=kept, settings=settings)
