"""The window in which a series is first shown."""

from caselight.imaging.series import Series
from caselight.imaging.volume import Units, Volume
from caselight.rendering.fusion import CT_PRESETS, PSMA_SUV_WINDOW, SUV_WINDOW, Window

_STANDARD = {"HU": CT_PRESETS["Soft tissue"], "SUV": SUV_WINDOW, "PSMA SUV": PSMA_SUV_WINDOW}


def scale_of(series: Series) -> str:
    """Series in the same calibrated units share one window, so that time points compare."""
    if series.units == Units.SUV:
        return "PSMA SUV" if series.is_psma else "SUV"
    return "HU" if series.units == Units.HU else f"{series.uid} in {series.units}"


def first_window(series: Series, volume: Volume) -> Window:
    return _STANDARD.get(scale_of(series)) or Window.to_fit(volume.voxels, 99.8)
