import subprocess
import sys

import numpy as np
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter
from pytest import approx
from scipy.spatial.transform import Rotation

from caselight.imaging.geometry import Box
from caselight.registration.checks import write_transform
from caselight.registration.lattice import Lattice, cell_jacobians
from caselight.registration.result import Quality, Registration
from caselight.registration.transforms import Rigid

BOX = Box((-40, -30, 900), (50, 40, 960))
seeds = st.integers(0, 10_000)


def random_lattice(seed, size_mm):
    lattice = Lattice.over(BOX, 22.0)
    lattice.controls[:] = np.random.default_rng(seed).normal(0, size_mm, lattice.controls.shape)
    return lattice


def random_registration(seed, size_mm=18):
    """Rough enough to fold until it is finished."""
    lattice = random_lattice(seed, size_mm)
    turn, shift = np.random.default_rng(seed).normal(size=(2, 3))
    return Registration(Rigid.about(BOX.low_mm, turn, 100 * shift), lattice.finished())


def points_in_and_far_around(seed, count=300):
    spread = (
        np.random.default_rng(seed).normal(size=(count, 3)) * np.linspace(5, 200, count)[:, None]
    )
    return np.mean(BOX.corners_mm, 0) + spread


@given(seeds)
def test_a_turn_is_scipys(seed):
    turn, centre, point = np.random.default_rng(seed).normal(size=(3, 3))
    expected = Rotation.from_rotvec(turn).apply(point - centre) + centre + (1, 2, 3)
    assert Rigid.about(centre, turn, (1, 2, 3)).apply(point) == approx(expected)


@given(seeds)
def test_points_go_where_simpleitk_sends_them(seed):
    registration, points = random_registration(seed), points_in_and_far_around(seed, 60)
    transform = registration.transform()
    expected = [transform.TransformPoint(point) for point in points]
    assert np.abs(registration.to_moving(points) - expected).max() < 1e-3


@given(seeds)
def test_the_inverse_holds_and_nothing_folds_inside_or_outside_the_cuboid(seed):
    registration, points = random_registration(seed), points_in_and_far_around(seed, 2000)
    assert registration.jacobian(points).min() > 0
    assert np.abs(registration.to_fixed(registration.to_moving(points)) - points).max() < 0.02


def test_those_lattices_would_fold_if_left_alone():
    least = [cell_jacobians(random_lattice(seed, 18).controls, 22.0)[0].min() for seed in range(20)]
    assert max(least) < 0


def test_the_transform_has_no_step_on_the_way_out_of_the_cuboid():
    line = np.mean(BOX.corners_mm, 0) + np.arange(0, 400, 0.5)[:, None] * (0.6, 0.0, 0.8)
    moved = random_registration(1).to_moving(line)
    assert np.abs(np.diff(moved, 2, axis=0)).max() < 0.02


def test_the_bending_gradient_is_that_of_the_summed_second_differences():
    def energy(c):
        pairs = [(a, b) for a in range(3) for b in range(3)]
        return sum((np.diff(np.diff(c, axis=a), axis=b) ** 2).sum() for a, b in pairs) / 2

    lattice, step = random_lattice(0, 3), random_lattice(1, 1).controls.astype(float)
    slope = (energy(lattice.controls + step) - energy(lattice.controls - step)) / 2
    assert (lattice.bending_gradient() * step).sum() == approx(slope, rel=1e-4)


def test_a_finer_lattice_keeps_the_deformation():
    coarse = random_lattice(2, 3)
    points = np.random.default_rng(0).uniform(BOX.low_mm, BOX.high_mm, (200, 3))
    difference = coarse.refined(10.0).finished().apply(points) - coarse.finished().apply(points)
    assert np.abs(difference).max() < 0.1


def test_any_shape_of_points_is_kept():
    registration = random_registration(0)
    for shape in ((3,), (0, 3), (4, 5, 3)):
        assert registration.to_moving(np.zeros(shape)).shape == shape
        assert registration.to_fixed(np.zeros(shape)).shape == shape
        assert registration.jacobian(np.zeros(shape)).shape == shape[:-1]


def test_json_keeps_a_registration(registered):
    adapter = TypeAdapter(Registration)
    for original in (registered, Registration(reason="The scans overlap too little.")):
        restored = adapter.validate_json(adapter.dump_json(original))
        assert restored == original
        assert restored.fingerprint == original.fingerprint


def test_the_fingerprint_is_of_the_transform_alone(registered):
    bare = Registration(registered.rigid, registered.spline, Quality(cpu_seconds=99))
    assert bare.fingerprint == registered.fingerprint
    assert Registration(registered.rigid).fingerprint != registered.fingerprint


def test_exported_files_hold_the_same_transform(registered, tmp_path):
    point = (20.0, -10.0, 30.0)
    for name in ("transform.h5", "transform.tfm"):
        write_transform(registered, tmp_path / name)
        read = sitk.ReadTransform(str(tmp_path / name))
        assert read.TransformPoint(point) == approx(registered.to_moving(point), abs=1e-3)


def test_a_stored_registration_loads_no_heavy_library():
    code = "import sys, caselight.registration.result; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numba", "scipy", "SimpleITK"} & set(loaded)
