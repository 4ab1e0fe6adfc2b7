"""What kind of scan a volume is, and one intensity scale for them all."""

from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from caselight.imaging.volume import Units, Volume
from caselight.runtime.arrays import Array

AIR_HU = -1000
# Scanners fill what lies outside their field of view with values well below air.
PADDING_BELOW_HU = -1400
# Metal is cut down to bone, so that it cannot outweigh the anatomy.
DENSEST_HU = 1200


class Kind(Enum):
    CT = auto()
    EMISSION = auto()
    """PET or SPECT."""
    MR = auto()
    """And whatever else shows anatomy on a scale of its own."""


@dataclass(frozen=True)
class IntensityScale:
    kind: Kind
    usual: float
    """The median of what stands out from the background."""

    @classmethod
    def of(cls, volume: Volume) -> "IntensityScale":
        voxels = volume.filled
        stride = max(1, round((voxels.size / 50_000) ** (1 / 3)))
        some = voxels[:: min(stride, 1 + len(voxels) // 16), ::stride, ::stride]
        some = np.append(some[np.isfinite(some)], 0).astype(float)
        bright = some[some > np.maximum(some, 0).mean() / 2]
        usual = float(np.median(bright)) if bright.size else 1.0
        return cls(_kind(volume, some, usual), usual)

    def apply(self, values: Array) -> Array:
        """Air becomes 0, soft tissue about 1, and padding NaN."""
        if self.kind != Kind.CT:
            # Logarithmic above the usual value, so that a few hot lesions do not decide it all.
            return np.asarray(np.arcsinh(np.clip(values / self.usual, 0, 1e3)))
        scaled: Array = np.clip(values, AIR_HU, DENSEST_HU)
        scaled *= -1 / AIR_HU
        scaled += 1
        scaled[values < PADDING_BELOW_HU] = np.nan
        return scaled


def scales_of(fixed: Volume, moving: Volume) -> tuple[IntensityScale, IntensityScale]:
    """A PET with nothing hot left looks like an MR, so an unlabelled one follows its partner."""
    first, second = IntensityScale.of(fixed), IntensityScale.of(moving)
    if {first.kind, second.kind} == {Kind.EMISSION, Kind.MR} and "MR" not in (
        fixed.modality,
        moving.modality,
    ):
        return replace(first, kind=Kind.EMISSION), replace(second, kind=Kind.EMISSION)
    return first, second


def _kind(volume: Volume, some: Array, usual: float) -> Kind:
    """From the header where it tells, and otherwise from the values."""
    if volume.units == Units.HU:
        return Kind.CT
    if volume.modality in ("PT", "NM") or volume.units in (Units.SUV, Units.BQ_PER_ML):
        return Kind.EMISSION
    if volume.modality == "MR":
        return Kind.MR
    # Air or fat lies well below zero; the ripples of a reconstructed PET do not reach so far.
    if np.mean(some < -min(max(50, usual / 2), 500)) > 0.02 and np.mean(some > 4000) < 0.01:
        return Kind.CT
    return Kind.EMISSION if some.max() > 6 * usual else Kind.MR
