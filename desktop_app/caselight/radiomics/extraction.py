"""Features of one region of one image."""

import math
from importlib import import_module

import numpy as np

from caselight.contours.region import Region
from caselight.imaging.volume import Volume
from caselight.radiomics.definitions import Family, family_features
from caselight.radiomics.features import Features, UndefinedError
from caselight.radiomics.preparation import place, prepare
from caselight.radiomics.settings import RadiomicsSettings, settings_for
from caselight.runtime.progress import SILENT, Progress

__all__ = ["Features", "extract", "settings_for"]

_CALCULATORS = {
    Family.STATISTICS: ("intensity", "statistics"),
    Family.HISTOGRAM: ("intensity", "histogram"),
    Family.IVH: ("intensity", "intensity_volume_histogram"),
    Family.ITK_SHAPE: ("itk_shape", "itk_shape"),
    Family.ITK_INTENSITY: ("intensity", "itk_intensity"),
}


def extract(
    volume: Volume, region: Region, settings: RadiomicsSettings, progress: Progress = SILENT
) -> Features:
    """The region may lie on any grid of the image's frame of reference."""
    results: dict[str, float | str] = {}
    for family in settings.families:
        progress.check()
        names = family_features(family, settings.aggregations)
        try:
            if family not in _CALCULATORS:
                raise UndefinedError("This family is not available yet.")
            sample = prepare(
                volume, place(region, volume.grid, settings), np.zeros(3, int), settings
            )
            module, function = _CALCULATORS[family]
            found = getattr(import_module(f"caselight.radiomics.{module}"), function)(sample)
            results |= {name: found[name] for name in names}
        except UndefinedError as error:
            results |= dict.fromkeys(names, str(error))
    return Features(
        {name: math.nan if isinstance(v, str) else float(v) for name, v in results.items()},
        {name: v for name, v in results.items() if isinstance(v, str)},
    )
