"""Follow-up studies made from a real baseline, by a known deformation and a shrunken lesion."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
from pydicom import uid
from scipy.ndimage import map_coordinates

from caselight.imaging.loading import find_series, load_series, slice_headers


@dataclass(frozen=True)
class FollowUp:
    days_later: int
    shift_mm: tuple[float, float, float]
    bulge_mm: tuple[float, float, float]
    lesion_mm: tuple[float, float, float]
    lesion_size: float
    """Of its former diameter."""
    lesion_uptake: float

    def to_baseline(self, points_mm):
        """The truth: where the anatomy at these points of the follow-up lay at baseline."""
        moved = np.asarray(points_mm, np.float32) - np.float32(self.shift_mm)
        squared = ((moved - np.float32(self.lesion_mm)) ** 2).sum(-1, keepdims=True)
        return moved + np.exp(-squared / (2 * 70**2)) * np.float32(self.bulge_mm)

    def shrunk(self, point_mm):
        """Where a point of the lesion lies once it has shrunk, in the baseline's frame."""
        return self.lesion_mm + np.subtract(point_mm, self.lesion_mm) * self.lesion_size

    def write(self, ct_folder, pet_folder, folder):
        study, frame = uid.generate_uid(), uid.generate_uid()
        for source, in_plane_step in ((ct_folder, 2), (pet_folder, 1)):
            series = find_series(source)
            volume, series_uid = load_series(series), uid.generate_uid()
            (folder / series.modality).mkdir(parents=True)
            for z, header in enumerate(slice_headers(series)):
                values = self._slice(volume, z, in_plane_step)
                if series.modality == "PT":
                    # Back from SUV to Bq/ml, by the factor that the data's own notes give.
                    values /= 4.2111e-4
                slope = max(float(values.max()), 1) / 30000 if series.modality == "PT" else 1
                header.StudyInstanceUID, header.FrameOfReferenceUID = study, frame
                header.SeriesInstanceUID, header.SOPInstanceUID = series_uid, uid.generate_uid()
                _set_pixels(header, values, slope, in_plane_step)
                self._move(header)
                header.save_as(folder / series.modality / f"{z}.dcm", enforce_file_format=True)

    def _slice(self, volume, z, step):
        grid = volume.grid
        indices = np.moveaxis(
            np.mgrid[z : z + 1, : grid.shape[1] : step, : grid.shape[2] : step], 0, -1
        )
        points = self.to_baseline(grid.to_patient(indices[0]) + self.shift_mm)
        uptake = 1
        if volume.modality == "PT":
            offsets = points - self.lesion_mm
            near = np.clip((95 - np.linalg.norm(offsets, axis=-1)) / 45, 0, 1)
            points = points + offsets * (near * (1 / self.lesion_size - 1))[..., None]
            uptake = 1 + near * (self.lesion_uptake - 1)
        where = np.moveaxis(grid.to_index(points), -1, 0)
        return uptake * map_coordinates(volume.voxels, where, np.float32, order=1, mode="nearest")

    def _move(self, header):
        position = np.add([float(mm) for mm in header.ImagePositionPatient], self.shift_mm)
        header.ImagePositionPatient = [f"{mm:.4f}" for mm in position]
        for element in header.iterall():
            if element.VR in ("DA", "DT") and element.value and "Birth" not in element.keyword:
                day = date.fromisoformat(element.value[:8]) + timedelta(self.days_later)
                element.value = f"{day:%Y%m%d}{element.value[8:]}"


def _set_pixels(header, values, slope, step):
    header.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    header.RescaleSlope, header.RescaleIntercept = f"{slope:.8g}", 0
    header.PixelSpacing = [f"{float(mm) * step:.6f}" for mm in header.PixelSpacing]
    header.Rows, header.Columns = values.shape
    header.add_new("PixelData", "OW", np.rint(values / slope).astype("<i2").tobytes())
