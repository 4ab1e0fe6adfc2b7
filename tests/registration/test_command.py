import json

import numpy as np
import pytest
import SimpleITK as sitk

from caselight.imaging.loading import load_image
from caselight.imaging.volume_files import write_volume
from tests.registration.phantom import baseline, distance_mm, follow_up, true_pairs


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scans")
    for name, volume in (
        ("pre", baseline()),
        ("post", follow_up()),
        ("other", follow_up(person=1)),
    ):
        write_volume(volume, folder / f"{name}.nii")
    return folder


def test_it_writes_the_transform_the_warped_image_and_the_quality(caselight, files, tmp_path):
    printed = caselight(
        "register", files / "pre.nii", files / "post.nii", "--out", tmp_path, "--json"
    )
    assert printed.json == json.loads((tmp_path / "quality.json").read_text(encoding="utf-8"))
    assert printed.json["status"] == "ok" and printed.json["ncc"] > 0.99
    assert printed.json["min_jacobian"] > 0 and printed.json["cpu_seconds"] > 0
    transform = sitk.ReadTransform(str(tmp_path / "transform.h5"))
    fixed, moving = true_pairs()
    assert distance_mm(np.array([transform.TransformPoint(p) for p in fixed]), moving).mean() < 0.35
    warped = load_image(tmp_path / "warped.nii.gz")
    assert warped.grid.has_same_voxels(baseline().grid)
    assert np.median(np.abs(warped.voxels - baseline().voxels)) < 12


def test_rigid_in_a_box_whose_corners_come_in_any_order(caselight, files, tmp_path):
    box = ("--box", 80, -60, 50, -80, 60, -50)
    outcome = caselight(
        "register", files / "pre.nii", files / "post.nii", "--out", tmp_path, "--rigid", *box
    )
    assert outcome.status == 0 and "Least Jacobian" in outcome.out
    quality = json.loads((tmp_path / "quality.json").read_text(encoding="utf-8"))
    assert quality["box"] == [-80, -60, -50, 80, 60, 50] and not quality["deformable"]
    assert sitk.ReadTransform(str(tmp_path / "transform.h5")).IsLinear()


def test_a_failure_exits_with_1_and_leaves_no_transform(caselight, files, tmp_path):
    (tmp_path / "transform.h5").write_text("from an earlier run")
    outcome = caselight(
        "register", files / "pre.nii", files / "other.nii", "--out", tmp_path, "--json"
    )
    assert outcome.status == 1 and "failed" in outcome.err
    assert json.loads(outcome.out)["status"] == "failed"
    assert [path.name for path in tmp_path.iterdir()] == ["quality.json"]


def test_bad_input_exits_with_2_and_writes_nothing(caselight, files, tmp_path):
    cut = tmp_path / "cut.nii"
    cut.write_bytes(b"not an image")
    flat = ("--box", 0, 0, 0, 9, 9, 0)
    for moving, options in ((cut, ()), (files / "post.nii", flat)):
        outcome = caselight(
            "register", files / "pre.nii", moving, "--out", tmp_path / "o", *options
        )
        assert outcome.status == 2 and moving.name in outcome.err
        assert not (tmp_path / "o").exists()


def test_a_source_is_never_overwritten(caselight, files, tmp_path):
    source = tmp_path / "warped.nii.gz"
    write_volume(follow_up(), source)
    before = source.read_bytes()
    assert caselight("register", files / "pre.nii", source, "--out", tmp_path).status == 2
    assert source.read_bytes() == before
