"""Folder to volume against a plain pydicom loop, and how indexing grows with the file count."""

import io
import tempfile
import time
from pathlib import Path

import numpy as np
import pydicom
import SimpleITK as sitk
from pydicom.data import get_testdata_file
from pydicom.uid import generate_uid
from stopwatch import report, timed

from caselight.imaging.index import index_paths
from caselight.imaging.loading import load_image
from caselight.runtime.progress import Progress

SLICES_PER_SERIES = 200


def scanner_header(side: int) -> pydicom.Dataset:
    """A real CT header of some 260 elements."""
    header = pydicom.dcmread(get_testdata_file("CT_small.dcm", download=False))
    header.Rows = header.Columns = side
    header.PixelData = bytes(2 * side * side)
    return header


def write_series(folder: Path, slices: int, side: int) -> None:
    folder.mkdir(parents=True)
    random, header = np.random.default_rng(0), scanner_header(side)
    for z, name in enumerate(random.permutation(slices)):
        header.SOPInstanceUID = header.file_meta.MediaStorageSOPInstanceUID = generate_uid()
        header.ImagePositionPatient = [-170.0, -170.0, 2.5 * z]
        header.PixelData = random.integers(0, 2000, (side, side), np.int16).tobytes()
        header.save_as(folder / f"{name:04d}.dcm")


def write_archive(folder: Path, files: int) -> None:
    """Many small series, stamped from one set of bytes because pydicom writes slowly."""
    header, slices = scanner_header(32), []
    header.SeriesInstanceUID = "2.25.99999999"
    for z in range(SLICES_PER_SERIES):
        header.SOPInstanceUID = f"2.25.99999999.{z}"
        header.ImagePositionPatient = [0, 0, 2.5 * z]
        header.save_as(buffer := io.BytesIO())
        slices.append(buffer.getvalue())
    for series in range(files // SLICES_PER_SERIES):
        (folder / str(series)).mkdir(parents=True)
        for z, data in enumerate(slices):
            stamped = data.replace(b"99999999", b"1%07d" % series)
            (folder / str(series) / f"{z}.dcm").write_bytes(stamped)


def pydicom_loop(folder: Path) -> np.ndarray:
    files = sorted(map(pydicom.dcmread, folder.iterdir()), key=lambda f: f.ImagePositionPatient[2])
    voxels = np.empty((len(files), files[0].Rows, files[0].Columns), np.float32)
    for z, file in enumerate(files):
        np.multiply(file.pixel_array, np.float32(file.RescaleSlope), out=voxels[z])
        voxels[z] += np.float32(file.RescaleIntercept)
    return voxels


def simpleitk_series(folder: Path) -> sitk.Image:
    return sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder)))


def compare_loading(folder: Path) -> None:
    write_series(folder, slices=300, side=512)
    assert np.array_equal(load_image(folder).voxels, pydicom_loop(folder))
    print("| Job | Caselight, wall / CPU | Peer, wall / CPU | Speed-up |\n|---|---|---|---|")
    ours = timed(lambda: load_image(folder), repeats=5)
    for name, peer in (("pydicom loop", pydicom_loop), ("SimpleITK", simpleitk_series)):
        report("Folder to volume, 300 × 512² CT", ours, name, timed(lambda p=peer: p(folder), 3))


def measure_indexing(folder: Path, files: int) -> None:
    write_archive(folder, files)
    offers: list[float] = []
    progress = Progress(on_partial=lambda _: offers.append(time.perf_counter()))
    start = time.perf_counter()
    timing = timed(lambda: index_paths([folder], progress))
    print(
        f"| {files:,} | {timing.wall_s:.3g} / {timing.cpu_s:.3g} s "
        f"| {1000 * timing.cpu_s / files:.3f} ms | {offers[0] - start:.2g} s |"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        compare_loading(Path(scratch, "ct"))
        print("\n| Files indexed | Wall / CPU | CPU per file | First series |\n|---|---|---|---|")
        for count in (2_000, 20_000):
            measure_indexing(Path(scratch, str(count)), count)
