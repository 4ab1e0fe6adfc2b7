"""What to ask of a registration, and what comes back. Both are stored in case files."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from caselight.contours.region import Region
from caselight.imaging.geometry import Box, Vector
from caselight.registration.transforms import Rigid, Spline
from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError
from caselight.runtime.fingerprint import fingerprint

if TYPE_CHECKING:
    import SimpleITK as sitk


BOX_MARGIN_MM = 70.0


def default_box(regions: Iterable[Region]) -> Box:
    """The cuboid around the GTVs, with room for the bones that hold the match in place."""
    corners = [region.mask_grid.corners_mm for region in regions if not region.is_empty]
    if not corners:
        raise InputError("There is no contour to place the cuboid around.")
    return Box.around(np.concatenate(corners), BOX_MARGIN_MM)


class Metric(StrEnum):
    AUTOMATIC = "auto"
    CORRELATION = "ncc"
    MUTUAL_INFORMATION = "mi"


@dataclass(frozen=True)
class RegistrationSettings:
    """``box`` is the cuboid to match, in the fixed scan's frame; None is the whole scan.

    The nudge moves the moving scan, as it is seen over the fixed one, away from the start that
    was found automatically: a rotation vector about the cuboid's centre, then a shift.
    """

    box: Box | None = None
    rigid_only: bool = False
    nudge_mm: Vector = (0.0, 0.0, 0.0)
    nudge_degrees: Vector = (0.0, 0.0, 0.0)
    metric: Metric = Metric.AUTOMATIC


@dataclass(frozen=True)
class Quality:
    """Measured inside the cuboid. Every number is finite, so that JSON keeps it."""

    ncc: float = 0.0
    """Correlation of the two scans' intensities."""
    detail_match: float = 0.0
    """Agreement of edges inside the body: 0 by chance, 1 at best. It decides a poor match."""
    overlap: float = 0.0
    """The share of the body that both scans show, of whichever scan shows less."""
    min_jacobian: float = 1.0
    max_jacobian: float = 1.0
    inverse_consistency_mm: float = 0.0
    """The largest miss of a point taken to the moving scan and back."""
    max_deformation_mm: float = 0.0
    """The largest displacement beyond the rigid move."""
    cpu_seconds: float = 0.0


@dataclass(frozen=True, eq=False)
class Registration:
    """Maps a fixed point x to the moving point rigid(spline(x)). The default is the identity.

    ``box`` is the cuboid that was matched, and ``metric`` the one that was used. ``reason`` says
    why it failed, and is otherwise empty.
    """

    rigid: Rigid = field(default_factory=Rigid)
    spline: Spline | None = None
    quality: Quality = Quality()
    reason: str = ""
    box: Box | None = None
    metric: Metric = Metric.CORRELATION
    settings: RegistrationSettings = RegistrationSettings()

    @property
    def failed(self) -> bool:
        return bool(self.reason)

    @cached_property
    def fingerprint(self) -> str:
        """Of the transform alone."""
        return fingerprint(self.rigid, self.spline)

    def to_moving(self, points_mm: ArrayLike) -> Array:
        """Where (..., 3) points of the fixed scan lie in the moving scan."""
        return self.rigid.apply(self.spline.apply(points_mm) if self.spline else points_mm)

    def to_fixed(self, points_mm: ArrayLike) -> Array:
        """The inverse of ``to_moving``, to a thousandth of a millimetre."""
        points = self.rigid.inverse.apply(points_mm)
        return self.spline.invert(points) if self.spline else points

    def jacobian(self, points_mm: ArrayLike) -> Array:
        """Moving volume over fixed volume at points of the fixed scan."""
        return self.spline.jacobian(points_mm) if self.spline else np.ones(np.shape(points_mm)[:-1])

    def transform(self) -> "sitk.Transform":
        """The same map as ``to_moving``."""
        import SimpleITK as sitk

        rigid = sitk.AffineTransform(np.ravel(self.rigid.rotation).tolist(), self.rigid.shift_mm)
        if not self.spline:
            return rigid
        components = np.moveaxis(self.spline.coefficients_mm.astype(float), -1, 0)
        images = [sitk.GetImageFromArray(component) for component in components]
        for image in images:
            image.SetOrigin(self.spline.origin_mm)
            image.SetSpacing([self.spline.spacing_mm] * 3)
        return sitk.CompositeTransform([rigid, sitk.BSplineTransform(images, 3)])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Registration) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    @property
    def _identity(self) -> tuple[object, ...]:
        return self.fingerprint, self.quality, self.reason, self.box, self.metric, self.settings
