"""What to extract and how to prepare the image: presets, and custom settings in a file."""

import json
import math
import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from types import MappingProxyType
from typing import Literal, TypeAlias, get_args

from caselight.radiomics.definitions import (
    DIAGNOSTIC_FAMILIES,
    IBSI_FAMILIES,
    ITK_FAMILIES,
    UNFILTERED_FAMILIES,
    Aggregation,
    Family,
    family_features,
)
from caselight.runtime.errors import InputError

MOST_GREY_LEVELS = 2048
Padding: TypeAlias = Literal["mirror", "nearest", "periodic", "zero"]


class _Checked:
    # A misspelt key in a file must not fall back to a default.
    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012

    def _require_positive(self, *names: str) -> None:
        for name in names:
            value = getattr(self, name)
            if value is not None and not 0 < value < math.inf:
                raise InputError(f"{name} must be above zero, not {value}.")


@dataclass(frozen=True)
class Bins(_Checked):
    """A ``count`` of bins over the region's range, or bins of one ``width`` from ``start``.

    With no start they begin at the re-segmentation range's lower end, or else the region's minimum.
    """

    count: int | None = None
    width: float | None = None
    start: float | None = None

    def __post_init__(self) -> None:
        self._require_positive("count", "width")
        if (self.count is None) == (self.width is None):
            raise InputError("Bins need either a count or a width.")
        if self.start is not None and (self.count or not math.isfinite(self.start)):
            raise InputError("The start of the bins is a finite number, and goes with a width.")
        if (self.count or 0) > MOST_GREY_LEVELS:
            raise InputError(f"{self.count} bins are more than the limit of {MOST_GREY_LEVELS}.")


@dataclass(frozen=True)
class LaplacianOfGaussian(_Checked):
    sigma_mm: float
    cutoff_sigmas: float = 4.0
    by_slice: bool = False
    padding: Padding = "mirror"

    def __post_init__(self) -> None:
        self._require_positive("sigma_mm", "cutoff_sigmas")
        if self.sigma_mm * self.cutoff_sigmas > 200:
            raise InputError("A Laplacian of Gaussian may reach 200 mm at most.")

    @property
    def name(self) -> str:
        return f"log_{self.sigma_mm:g}mm" + ("_2D" if self.by_slice else "")


@dataclass(frozen=True)
class Wavelet(_Checked):
    """An undecimated separable wavelet. ``bands`` holds L or H for x, y and, in 3-D, z."""

    wavelet: str
    bands: str
    level: int = 1
    rotation_invariant: bool = False
    padding: Padding = "mirror"

    def __post_init__(self) -> None:
        import pywt

        if self.wavelet not in pywt.wavelist(kind="discrete"):
            raise InputError(f"'{self.wavelet}' is not a discrete wavelet such as haar or coif1.")
        if len(self.bands) not in (2, 3) or set(self.bands) - set("LH"):
            raise InputError(f"bands is two or three of L and H, such as LLH, not '{self.bands}'.")
        if not 1 <= self.level <= 5:
            raise InputError(f"A wavelet's level runs from 1 to 5, not {self.level}.")

    @property
    def name(self) -> str:
        pooled = "_invariant" if self.rotation_invariant else ""
        return f"{self.wavelet}_{self.bands}{self.level}{pooled}"


Filter: TypeAlias = LaplacianOfGaussian | Wavelet


@dataclass(frozen=True)
class RadiomicsSettings(_Checked):
    """The steps of IBSI's processing scheme, in order. None leaves a step out."""

    name: str = "custom"
    # Moran's I and Geary's C weigh every pair of voxels, which is too slow while contouring.
    families: tuple[Family, ...] = tuple(f for f in IBSI_FAMILIES if f != Family.AUTOCORRELATION)
    aggregations: tuple[Aggregation, ...] = ("3D_avg", "3D_comb")
    spacing_mm: float | None = None
    resample_in_plane_only: bool = False
    interpolation: Literal["linear", "cubic"] = "linear"
    round_intensities: bool = False
    intensity_range: tuple[float | None, float | None] = (None, None)
    outlier_sigmas: float | None = None
    bins: Bins = Bins(count=64)
    ivh_bins: Bins | None = Bins(count=1000)
    """None takes whole-number intensities, such as HU, as they are."""
    log_filters: tuple[LaplacianOfGaussian, ...] = ()
    wavelet_filters: tuple[Wavelet, ...] = ()
    filtered_bins: Bins = Bins(count=32)
    itk_longest_run_mm: float | None = 64.0
    """None takes the diagonal of the region's bounding box."""

    def __post_init__(self) -> None:
        self._require_positive("spacing_mm", "outlier_sigmas", "itk_longest_run_mm")
        low, high = self.intensity_range
        if not all(math.isfinite(end) for end in (low, high) if end is not None):
            raise InputError("An open end of intensity_range is null, not infinite.")
        if low is not None and high is not None and low >= high:
            raise InputError(f"intensity_range must rise, but runs from {low:g} to {high:g}.")
        if not self.families or not self.aggregations:
            raise InputError("families and aggregations each need at least one entry.")
        if self.filters and set(self.families) <= set(UNFILTERED_FAMILIES):
            raise InputError("Filters do not change a shape, so they need another family.")
        if len({each.name for each in self.filters}) < len(self.filters):
            raise InputError("Two filters would give their features the same names.")

    @property
    def filters(self) -> tuple[Filter, ...]:
        return (*self.log_filters, *self.wavelet_filters)

    def with_fixed_bins(self, count: int) -> "RadiomicsSettings":
        """These settings with that many bins, on the image's own voxels."""
        name = f"{self.name}, {count} bins"
        return replace(self, name=name, bins=Bins(count=count), spacing_mm=None)


_EVERY_AGGREGATION: tuple[Aggregation, ...] = get_args(Aggregation)
_IBSI_3D = RadiomicsSettings(
    families=IBSI_FAMILIES + DIAGNOSTIC_FAMILIES, round_intensities=True, ivh_bins=None
)
_IBSI_2D = replace(_IBSI_3D, aggregations=_EVERY_AGGREGATION[:4], intensity_range=(-500, 400))
_IBSI_2MM = replace(_IBSI_3D, spacing_mm=2.0, bins=Bins(count=32))
_PRESETS = {
    "ct": RadiomicsSettings(
        spacing_mm=1.0, round_intensities=True, bins=Bins(width=25, start=-1000), ivh_bins=None
    ),
    "pet": RadiomicsSettings(
        spacing_mm=2.0, bins=Bins(width=0.25, start=0), ivh_bins=Bins(width=0.1, start=0)
    ),
    "generic": RadiomicsSettings(),
    "itk": RadiomicsSettings(families=ITK_FAMILIES),
    "ibsi-phantom": replace(
        _IBSI_3D,
        families=IBSI_FAMILIES,
        aggregations=_EVERY_AGGREGATION,
        bins=Bins(width=1, start=1),
    ),
    "ibsi-a": replace(_IBSI_2D, bins=Bins(width=25)),
    "ibsi-b": replace(_IBSI_2D, spacing_mm=2.0, resample_in_plane_only=True, bins=Bins(count=32)),
    "ibsi-c": replace(
        _IBSI_2MM, intensity_range=(-1000, 400), bins=Bins(width=25), ivh_bins=Bins(width=2.5)
    ),
    "ibsi-d": replace(_IBSI_2MM, outlier_sigmas=3),
    "ibsi-e": replace(
        _IBSI_2MM,
        interpolation="cubic",
        intensity_range=(-1000, 400),
        outlier_sigmas=3,
        ivh_bins=Bins(count=1000),
    ),
}
PRESETS: Mapping[str, RadiomicsSettings] = MappingProxyType(
    {name: replace(settings, name=name) for name, settings in _PRESETS.items()}
)


def preset_named(name: str) -> RadiomicsSettings:
    if name.lower() not in PRESETS:
        raise InputError(f"There is no preset '{name}'. Choose from {', '.join(PRESETS)}.")
    return PRESETS[name.lower()]


def preset_for(units: str) -> RadiomicsSettings:
    """Bins of a fixed width need calibrated intensities, so other images get a fixed count."""
    return PRESETS[{"HU": "ct", "SUVbw": "pet"}.get(units, "generic")]


def settings_for(feature: str, preset: str) -> RadiomicsSettings:
    """A preset narrowed to the one family that holds a feature, whose value stays the same."""
    settings = preset_named(preset)
    for family in settings.families:
        if feature in family_features(family, settings.aggregations):
            return replace(settings, families=(family,))
    raise InputError(f"The preset '{preset}' has no feature '{feature}'.")


def read_settings(path: Path) -> RadiomicsSettings:
    """Read JSON or TOML. The key ``preset`` names the settings that the other keys change."""
    from pydantic import TypeAdapter, ValidationError

    try:
        if path.suffix.lower() in (".yaml", ".yml"):
            raise InputError("it is YAML, and settings are TOML or JSON with Caselight's own keys.")
        text = path.read_text(encoding="utf-8-sig")
        stated = tomllib.loads(text) if path.suffix.lower() == ".toml" else json.loads(text)
        if not isinstance(stated, dict):
            raise InputError("it must hold keys with values.")
        if isinstance(families := stated.get("families"), list):
            stated["families"] = [str(family).lower() for family in families]
        if isinstance(ends := stated.get("intensity_range"), list) and len(ends) == 2:
            # TOML has no null.
            opened = zip(ends, (-math.inf, math.inf), strict=True)
            stated["intensity_range"] = [None if end == far else end for end, far in opened]
        base = asdict(preset_named(str(stated.pop("preset", "generic"))))
        merged = json.dumps(base | {"name": path.stem} | stated, default=str)
        return TypeAdapter(RadiomicsSettings).validate_json(merged, strict=True)
    except ValidationError as error:
        cause = "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
    except (OSError, ValueError, InputError) as error:
        cause = getattr(error, "strerror", None) or str(error)
    raise InputError(f"{path} cannot be used as radiomics settings: {cause.rstrip('.')}.")
