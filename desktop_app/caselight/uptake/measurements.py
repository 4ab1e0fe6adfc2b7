"""What an image holds inside a region, on the image's own grid. An undefined number is NaN."""

from dataclasses import dataclass
from math import nan

import numpy as np

from caselight.contours.diameters import diameters
from caselight.contours.mapping import Occupancy, occupancy
from caselight.contours.region import Region
from caselight.imaging.geometry import Vector, as_vector
from caselight.imaging.volume import Units, Volume
from caselight.runtime.arrays import Array
from caselight.runtime.progress import SILENT, Progress
from caselight.uptake.peak import peak_value
from caselight.uptake.threshold import require_suv

METABOLIC_FRACTION = 0.41
PSMA_THRESHOLD_SUV = 4.0


@dataclass(frozen=True, slots=True)
class Intensity:
    """``volume_ml`` is the part of the region that lies in the image."""

    volume_ml: float
    units: str
    min: float = nan
    mean: float = nan
    median: float = nan
    max: float = nan
    sd: float = nan


@dataclass(frozen=True, slots=True)
class Uptake:
    """PET uptake inside one region. docs/contours.md defines each number."""

    volume_ml: float = 0.0
    suv_max: float = nan
    suv_mean: float = nan
    suv_peak: float = nan
    sul_peak: float = nan
    metabolic_volume_ml: float = 0.0
    total_lesion_glycolysis: float = 0.0
    psma_volume_ml: float = 0.0
    total_psma: float = 0.0
    hottest_mm: Vector | None = None


@dataclass(frozen=True, slots=True)
class Quantity:
    """``needs`` is the units of the image that it is measured on; empty if it is pure geometry."""

    name: str
    label: str
    unit: str
    decimals: int
    needs: str = ""


QUANTITIES = {
    quantity.name: quantity
    for quantity in (
        Quantity("volume_ml", "Volume", "mL", 2),
        Quantity("longest_diameter_mm", "Longest diameter", "mm", 1),
        Quantity("axial_diameter_mm", "Axial diameter", "mm", 1),
        Quantity("short_axis_mm", "Short axis", "mm", 1),
        Quantity("hu_mean", "Mean HU", "HU", 0, Units.HU),
        Quantity("hu_sd", "SD of HU", "HU", 0, Units.HU),
        Quantity("hu_min", "Lowest HU", "HU", 0, Units.HU),
        Quantity("hu_median", "Median HU", "HU", 0, Units.HU),
        Quantity("hu_max", "Highest HU", "HU", 0, Units.HU),
        Quantity("suv_max", "SUVmax", "g/mL", 2, Units.SUV),
        Quantity("suv_mean", "SUVmean", "g/mL", 2, Units.SUV),
        Quantity("suv_peak", "SUVpeak", "g/mL", 2, Units.SUV),
        Quantity("sul_peak", "SULpeak", "g/mL", 2, Units.SUV),
        Quantity("metabolic_volume_ml", "Metabolic volume (41%)", "mL", 2, Units.SUV),
        Quantity("total_lesion_glycolysis", "Total lesion glycolysis", "g", 1, Units.SUV),
        Quantity("psma_volume_ml", "PSMA volume (SUV ≥ 4)", "mL", 2, Units.SUV),
        Quantity("total_psma", "Total PSMA", "g", 1, Units.SUV),
    )
}


def quantities_of(
    region: Region, ct: Volume | None = None, pet: Volume | None = None, progress: Progress = SILENT
) -> dict[str, float]:
    """Those of ``QUANTITIES`` that the images given allow, by name."""
    measured: dict[str, object] = {"": diameters(region)}
    if ct is not None and ct.units == Units.HU:
        progress.update(0.3)
        measured[Units.HU] = intensity_in(region, ct)
    if pet is not None and pet.units == Units.SUV:
        progress.update(0.8)
        measured[Units.SUV] = uptake_in(region, pet)
    return {"volume_ml": region.volume_ml} | {
        name: getattr(measured[quantity.needs], name.removeprefix("hu_"))
        for name, quantity in QUANTITIES.items()
        if quantity.needs in measured and name != "volume_ml"
    }


def intensity_in(region: Region, volume: Volume) -> Intensity:
    sample = _Sample.of(region, volume)
    if sample is None:
        return Intensity(0.0, volume.units)
    mean, whole = sample.mean, sample.values[sample.is_core]
    return Intensity(
        volume_ml=sample.volume_ml,
        units=volume.units,
        min=min(float(whole.min()), mean),
        mean=mean,
        median=_weighted_median(sample.values, sample.weights),
        max=sample.max,
        sd=float(np.sqrt(np.average((sample.values - mean) ** 2, weights=sample.weights))),
    )


def uptake_in(region: Region, pet: Volume) -> Uptake:
    require_suv(pet)
    sample = _Sample.of(region, pet)
    if sample is None:
        return Uptake()
    core = sample.core()
    hottest = np.argwhere(core.mask)[sample.values[sample.is_core].argmax()] + core.start
    suv_max, suv_peak = sample.max, peak_value(core, pet)
    metabolic_ml, glycolysis = sample.above(METABOLIC_FRACTION * suv_max)
    psma_ml, total_psma = sample.above(PSMA_THRESHOLD_SUV)
    return Uptake(
        volume_ml=sample.volume_ml,
        suv_max=suv_max,
        suv_mean=sample.mean,
        suv_peak=suv_peak,
        sul_peak=suv_peak * (pet.lean_mass_factor or nan),
        # Rounding in the voxels' shares must not make a part exceed the whole.
        metabolic_volume_ml=min(metabolic_ml, region.volume_ml),
        total_lesion_glycolysis=glycolysis,
        psma_volume_ml=min(psma_ml, region.volume_ml),
        total_psma=total_psma,
        hottest_mm=as_vector(pet.grid.to_patient(hottest)),
    )


def uptake_above(region: Region, pet: Volume, suv: float) -> tuple[float, float]:
    """The region's volume at or above an SUV, and that volume times its mean."""
    sample = _Sample.of(region, pet)
    return sample.above(suv) if sample else (0.0, 0.0)


@dataclass(frozen=True, eq=False)
class _Sample:
    """The image's values at the ``touched`` voxels, each weighted by the share that is covered."""

    covered: Occupancy
    touched: Array
    values: Array
    weights: Array

    @classmethod
    def of(cls, region: Region, volume: Volume) -> "_Sample | None":
        covered = occupancy(region, volume.grid)
        values = volume.voxels[covered.window]
        touched = (covered.fractions > 0) & np.isfinite(values)
        if not touched.any():
            return None
        weights = covered.fractions[touched].astype(float)
        return cls(covered, touched, values[touched].astype(float), weights)

    @property
    def volume_ml(self) -> float:
        return self.covered.volume_ml

    @property
    def mean(self) -> float:
        return float(np.average(self.values, weights=self.weights))

    @property
    def max(self) -> float:
        return max(float(self.values[self.is_core].max()), self.mean)

    @property
    def is_core(self) -> Array:
        """Extremes come from well-covered voxels, so a sliver of bladder is no SUVmax."""
        return np.asarray(self.weights >= 0.4999 * self.weights.max())

    def core(self) -> Region:
        mask = np.zeros_like(self.touched)
        mask[self.touched] = self.is_core
        return Region.from_mask(self.covered.grid, mask, self.covered.start)

    def above(self, level: float) -> tuple[float, float]:
        """The volume at or above a level, and that volume times its mean."""
        # In single precision, as the threshold tool compares, so that the two agree.
        volumes_ml = self.weights * (self.values >= np.float32(level)) * self.covered.grid.voxel_ml
        return float(volumes_ml.sum()), float((volumes_ml * self.values).sum())


def _weighted_median(values: Array, weights: Array) -> float:
    if weights.min() == weights.max():
        return float(np.median(values))
    order = values.argsort()
    cumulative = weights[order].cumsum()
    return float(values[order[np.searchsorted(cumulative, cumulative[-1] / 2)]])
