"""Registration against itk-elastix, on known deformations of real CTs and on a real pair.

elastix is not a dependency. Install it apart, and name the folder:
    pip install --target /tmp/elastix itk-elastix
    python benchmarks/registration.py /tmp/elastix
"""

import resource
import sys
import tarfile
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from scipy import ndimage
from stopwatch import SHARED, timed

from caselight.imaging.geometry import Grid
from caselight.imaging.itk import itk_geometry, to_itk
from caselight.imaging.loading import load_image
from caselight.imaging.resampling import resample
from caselight.imaging.volume import Volume
from caselight.registration import kernels
from caselight.registration.register import register
from caselight.registration.transforms import Rigid

DATA = SHARED / "data" / "petct"
CHEST = ("acrin-nsclc-petct/study.tar.xz", "CT_CT_IMAGES")
# The optimiser was tuned on none of these deformations, nor on the thigh or the lower pelvis.
SOURCES = {
    "Chest": CHEST,
    "Thigh": ("sts-petct/STS_001.tar.xz", "STS_001/CT/image"),
    "Pelvis and hip": ("sts-petct/STS_007.tar.xz", "STS_007/CT/image"),
    "Lower pelvis": ("sts-petct/STS_044.tar.xz", "STS_044/CT/image"),
}
ELASTIX_COMMON = {
    "Registration": "MultiResolutionRegistration",
    "Metric": "AdvancedNormalizedCorrelation",
    "Interpolator": "LinearInterpolator",
    "ResampleInterpolator": "FinalLinearInterpolator",
    "FixedImagePyramid": "FixedRecursiveImagePyramid",
    "MovingImagePyramid": "MovingRecursiveImagePyramid",
    "ASGDParameterEstimationMethod": "DisplacementDistribution",
    "NumberOfSamplesForExactGradient": "10000",
    "WriteResultImage": "false",
}
# elastix tuned for speed, not its slow defaults.
ELASTIX_STAGES = {
    "rigid": {
        "NumberOfResolutions": "2",
        "ImagePyramidSchedule": "8 8 4 4 4 2",
        "MaximumNumberOfIterations": "100",
        "AutomaticTransformInitialization": "true",
    },
    "bspline": {
        "Transform": "RecursiveBSplineTransform",
        "NumberOfResolutions": "3",
        "ImagePyramidSchedule": "4 4 2 2 2 1 1 1 1",
        "GridSpacingSchedule": "4 2 1",
        "FinalGridSpacingInPhysicalUnits": "32",
        "MaximumNumberOfIterations": "200",
        "NumberOfSpatialSamples": "2048",
    },
}


def unpacked(archive, inner):
    with tempfile.TemporaryDirectory() as folder, tarfile.open(DATA / archive) as packed:
        packed.extractall(folder, filter="data")
        return without_padding(load_image(Path(folder, inner)))


def without_padding(volume):
    """elastix needs this done for it."""
    return replace(volume, voxels=np.maximum(volume.voxels, -1000))


def centred(volume, shape, spacing_mm):
    origin = np.subtract(volume.grid.centre_mm, Grid(shape, spacing_mm).centre_mm)
    return resample(volume, Grid(shape, spacing_mm, tuple(origin)))


def deformed_pair(ct, seed):
    """Smooth bumps of up to 12 mm, a 3° turn, an 8 mm shift, and 15 HU of noise in each scan."""
    random, box = np.random.default_rng(seed), ct.grid.box
    size = np.subtract(box.high_mm, box.low_mm)
    lattice = Grid(tuple(int(n) for n in size[::-1] // 4 + 2), (4.0,) * 3, box.low_mm)
    points = lattice.to_patient(np.moveaxis(np.indices(lattice.shape), 0, -1))
    tissue = ndimage.binary_opening(resample(ct, lattice).voxels > -400, iterations=2)
    body = np.array([ndimage.binary_fill_holes(plane) for plane in tissue])
    bumps = np.zeros_like(points)
    for centre in random.choice(points[body], 24):
        reach = np.exp(-((points - centre) ** 2).sum(-1) / (2 * random.uniform(22, 50) ** 2))
        bumps += reach[..., None] * random.normal(size=3)
    bumps *= 12 / np.linalg.norm(bumps[body], axis=-1).max()
    turn, shift = (v / np.linalg.norm(v) for v in random.normal(size=(2, 3)))
    targets = Rigid.about(ct.grid.centre_mm, np.radians(3) * turn, 8 * shift).apply(points + bumps)
    image = to_itk(ct.voxels, ct.grid)
    warp = field_transform(targets - points, lattice)
    warped = sitk.Resample(image, warp, sitk.sitkBSpline, -1000, sitk.sitkFloat32, True)
    fixed, moving = (
        Volume((voxels + random.normal(0, 15, voxels.shape)).astype(np.float32), ct.grid)
        for voxels in (sitk.GetArrayFromImage(warped), ct.voxels)
    )
    scored = body & box.contains(points) & box.contains(targets)
    return fixed, moving, points[scored][::23], targets[scored][::23]


def field_transform(shifts, grid):
    field = sitk.GetImageFromArray(shifts.astype(float), isVector=True)
    origin, spacing, direction = itk_geometry(grid)
    field.SetOrigin(origin), field.SetSpacing(spacing), field.SetDirection(direction)
    return sitk.DisplacementFieldTransform(field)


def elastix(itk, fixed, moving, points):
    """Its time from images in memory to the transform, and where it sends the points."""
    images = []
    for volume in (fixed, moving):
        image = itk.image_from_array(volume.voxels.astype(np.float32))
        origin, spacing, direction = itk_geometry(volume.grid)
        image.SetOrigin(origin), image.SetSpacing(spacing)
        image.SetDirection(itk.matrix_from_array(np.reshape(direction, (3, 3))))
        images.append(image)
    maps = itk.ParameterObject.New()
    for name, changes in ELASTIX_STAGES.items():
        stated = {key: value.split() for key, value in (ELASTIX_COMMON | changes).items()}
        maps.AddParameterMap(dict(maps.GetDefaultParameterMap(name)) | stated)
    method = itk.ElastixRegistrationMethod.New(*images, parameter_object=maps, log_to_console=False)
    timing = timed(method.Update)
    transform = method.GetCombinationTransform()
    return timing, np.array([transform.TransformPoint(point.tolist()) for point in points])


def compare(name, itk, fixed, moving, points, targets):
    def row(timing, moved):
        errors = np.linalg.norm(moved - targets, axis=1)
        return (
            f"{timing.wall_s:.2f} / {timing.cpu_s:.2f} "
            f"| {errors.mean():.2f} / {np.percentile(errors, 95):.2f}"
        )

    results = []
    ours = timed(lambda: results.append(register(fixed, moving)), 3)
    assert not results[0].failed, results[0].reason
    line = f"| {name} {'×'.join(map(str, fixed.grid.shape[::-1]))} "
    line += f"| {row(ours, results[0].to_moving(points))} | {results[0].quality.min_jacobian:.2f} "
    if itk:
        theirs, moved = elastix(itk, fixed, moving, points)
        line += f"| {row(theirs, moved)} "
        line += f"| {theirs.wall_s / ours.wall_s:.1f}× / {theirs.cpu_s / ours.cpu_s:.1f}× |"
    print(line, flush=True)


def large_pair(chest):
    """From two int16 volumes in memory to three warped planes, as the window draws them."""
    grid = Grid((300, 512, 512), (1.4, *chest.grid.spacing_mm[1:]), chest.grid.origin_mm)
    planes = np.round(np.arange(300) * 1.4 / chest.grid.spacing_mm[0]).astype(int)
    fixed = Volume(chest.voxels[planes], grid)
    moving = Volume(np.roll(fixed.voxels, 9, 2), replace(grid, origin_mm=(80.0, -300.0, 450.0)))

    def click():
        result = register(fixed, moving)
        assert not result.failed, result.reason
        for axis in np.eye(3, dtype=int):
            plane = grid.crop(axis * 150, np.where(axis, 1, grid.shape))
            points = plane.to_patient(np.moveaxis(np.indices(plane.shape), 0, -1))
            indices = np.moveaxis(moving.grid.to_index(result.to_moving(points)), -1, 0)
            ndimage.map_coordinates(moving.voxels, indices, order=1)

    timing = timed(click)
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(
        f"512×512×300, to a warped overlay: {timing.wall_s:.2f} s wall, {timing.cpu_s:.2f} s CPU; "
        f"the process peaked at {peak_gb:.2f} GB.\n"
    )


def main():
    if not DATA.exists():
        return print(f"{DATA} is absent, so there is nothing to time.")
    kernels.load()
    chest = unpacked(*CHEST)
    large_pair(chest)
    sys.path += sys.argv[1:]
    try:
        import itk

        itk.ElastixRegistrationMethod  # noqa: B018
    except (ImportError, AttributeError):
        itk = None
        print("itk-elastix is not installed, so Caselight runs alone.\n")
    print("| Pair | Wall / CPU s | Error, mean / p95 mm | Least Jacobian ", end="")
    print("| elastix wall / CPU s | elastix error | Speed-up |\n" + "|---" * 7 + "|")
    for seed, (name, source) in enumerate(SOURCES.items(), 100):
        ct = (
            centred(chest, (80, 256, 256), (3.27, 1.37, 1.37))
            if source == CHEST
            else unpacked(*source)
        )
        compare(name, itk, *deformed_pair(ct, seed))
    folder = DATA / "lung-ct-pair"
    pair = [without_padding(load_image(folder / f"{n}.mha")) for n in ("baseline", "followup")]
    landmarks = np.loadtxt(folder / "landmarks.csv", delimiter=",", skiprows=1)
    return compare("Real lung pair", itk, *pair, landmarks[:, :3], landmarks[:, 3:])


if __name__ == "__main__":
    main()
