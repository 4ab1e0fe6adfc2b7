from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from caselight.contours.region import Region
from caselight.imaging.geometry import Box, Grid
from caselight.imaging.loading import load_image
from caselight.imaging.volume import Volume
from caselight.registration.register import register
from caselight.registration.result import Metric, RegistrationSettings, default_box
from caselight.runtime.errors import CancelledError, InputError
from caselight.runtime.progress import Progress
from tests.registration.phantom import (
    BLADDER_MM,
    FAR_MM,
    TUMOUR_MM,
    baseline,
    centred_grid,
    centres_mm,
    distance_mm,
    errors_mm,
    follow_up,
    to_patient_at_rest,
    true_pairs,
)

# TG-132's limit for a rigid phantom test is half a voxel; the phantom's are 2.4 × 2.4 × 3 mm.
HALF_VOXEL_MM = 1.2


def slices(volume, start, stop):
    voxels = volume.voxels[start:stop]
    return Volume(voxels, volume.grid.crop((start, 0, 0), voxels.shape))


def recoloured(volume, hu, values, noise):
    voxels = np.interp(volume.voxels, hu, values)
    voxels += np.random.default_rng(3).normal(0, noise, voxels.shape)
    return Volume(np.abs(voxels).astype(np.float32), volume.grid)


def as_mr(volume):
    return recoloured(volume, [-1000, -300, -100, 45, 100, 400], [0, 50, 900, 350, 500, 60], 15)


def test_a_known_deformation_is_found_from_origins_far_apart(registered):
    assert not registered.failed
    assert registered.metric == Metric.CORRELATION
    assert errors_mm(registered).mean() < 0.35
    assert errors_mm(registered).max() < 2
    assert registered.quality.ncc > 0.99


def test_every_run_gives_the_same_transform(registered):
    assert register(baseline(), follow_up()).fingerprint == registered.fingerprint


def test_rigid_alone_recovers_a_rigid_move():
    motion = {"degrees": (6, -4, 12), "bend_mm": 0}
    result = register(baseline(), follow_up(**motion), RegistrationSettings(rigid_only=True))
    assert not result.failed and result.spline is None
    assert errors_mm(result, **motion).max() < 0.2
    assert result.rigid.angle_degrees == approx(14, abs=0.1)


@pytest.mark.parametrize(
    "change, centre_mm, changed_within_mm",
    [({"tumour_mm": 8}, TUMOUR_MM, 18), ({"bladder_mm": 38}, BLADDER_MM, 38)],
    ids=["shrinking tumour", "filled bladder"],
)
def test_a_real_change_leaves_the_anatomy_around_it_in_place(change, centre_mm, changed_within_mm):
    result = register(baseline(), follow_up(**change))
    assert not result.failed
    around = errors_mm(result, lambda points: distance_mm(points, centre_mm) > changed_within_mm)
    assert around.mean() < 0.5
    assert errors_mm(result).max() < 5
    assert result.quality.min_jacobian > 0.5


def test_scans_that_share_30_percent_of_their_length_are_registered():
    fixed, moving = slices(baseline(), 0, 33), slices(follow_up(), 23, 56)
    result = register(fixed, moving)
    assert not result.failed
    assert result.quality.overlap == approx(0.3, abs=0.06)
    assert errors_mm(result, lambda points: abs(points[:, 2]) < 10).mean() < 0.6


def test_another_patient_is_reported_as_failed():
    for rigid_only in (False, True):
        result = register(baseline(), follow_up(person=1), RegistrationSettings(None, rigid_only))
        assert result.failed
        assert "matches poorly" in result.reason or "overlap" in result.reason


def test_a_cuboid_that_the_moving_scan_misses_is_too_little_overlap():
    settings = RegistrationSettings(Box((-80, -60, -80), (80, 60, -20)))
    assert (
        "overlap too little" in register(baseline(), slices(follow_up(), 26, 56), settings).reason
    )


def test_a_blank_scan_and_an_empty_cuboid_fail_with_a_reason():
    for value in (0, -1000, np.nan):
        blank = Volume(np.full((20, 30, 30), value, np.float32), Grid((20, 30, 30), (3, 3, 3)))
        assert register(baseline(), blank).failed and register(blank, baseline()).failed
    outside = RegistrationSettings(Box((500, 500, 500), (600, 600, 600)))
    assert "none of the patient" in register(baseline(), follow_up(), outside).reason


def test_a_couch_padding_and_a_prone_feet_first_tilted_grid_change_nothing():
    axes = ((0.0, 0.28, -0.96), (0.0, -1.0, 0.0), (1.0, 0.0, 0.0))
    grid = centred_grid((56, 124, 124), (3.2, 2.2, 2.2), tuple(FAR_MM), axes=axes)
    voxels = follow_up(grid).voxels.copy()
    voxels[:, 6:9] = voxels[:, 13:15] = 300
    y, x = np.ogrid[-62:62, -62:62]
    voxels[:, np.hypot(x, y) > 61] = -3024
    result = register(baseline(), Volume(voxels, grid))
    assert not result.failed
    assert errors_mm(result).mean() < 0.4


def test_a_header_with_the_wrong_patient_position_is_turned_over():
    result = register(baseline(), follow_up(degrees=(0, 0, 176)))
    assert not result.failed
    assert errors_mm(result, degrees=(0, 0, 176)).mean() < 0.4


def test_ct_to_mr_chooses_mutual_information():
    result = register(baseline(), as_mr(follow_up()))
    assert not result.failed
    assert result.metric == Metric.MUTUAL_INFORMATION
    assert errors_mm(result).mean() < HALF_VOXEL_MM


def test_a_pet_lesion_that_responds_is_not_squeezed_to_fit():
    def pet(volume):
        return recoloured(
            volume, [-1000, -100, 45, 60, 75, 110, 200], [0, 0.4, 1, 1, 12, 12, 1], 0.1
        )

    fixed, moving = pet(baseline()), pet(follow_up(tumour_mm=9))
    result = register(replace(fixed, modality="PT"), replace(moving, modality="PT"))
    assert not result.failed
    assert errors_mm(result).mean() < 2
    assert result.jacobian(TUMOUR_MM) > 0.7


def test_the_default_cuboid_surrounds_the_gtv_and_the_fit_holds_there():
    grid = baseline().grid
    gtv = Region.from_mask(grid, distance_mm(centres_mm(grid), TUMOUR_MM) < 18)
    box = default_box([gtv, Region.empty(grid)])
    assert box.contains([TUMOUR_MM - 60, TUMOUR_MM + 60]).all()
    assert not box.contains(TUMOUR_MM + 100)
    result = register(baseline(), follow_up(), RegistrationSettings(box))
    assert result.box == box
    assert errors_mm(result, box.contains).mean() < 0.35


def test_what_lies_outside_the_cuboid_is_ignored():
    shifted = follow_up().voxels.copy()
    shifted[:, :, 70:] = np.roll(shifted[:, :, 70:], 4, axis=1)
    box = Box((-110, -80, -80), (10, 80, 80))
    result = register(baseline(), Volume(shifted, follow_up().grid), RegistrationSettings(box))
    assert errors_mm(result, box.contains).mean() < 0.4


def test_a_nudge_chooses_between_places_that_look_alike():
    """The vertebrae repeat every 10π mm, so a cuboid on them alone fits at either level."""
    box, pitch_mm = Box((-10, 52, -40), (10, 72, 40)), 10 * np.pi
    settings = RegistrationSettings(box, rigid_only=True, nudge_mm=(0, 0, pitch_mm - 3))
    result = register(baseline(), baseline(), settings)
    assert result.to_fixed([0, 62, 0]) == approx([0, 62, pitch_mm], abs=2)


def test_progress_rises_to_the_end_and_cancel_stops_the_work():
    seen = []
    register(baseline(), follow_up(), progress=Progress(lambda done, _: seen.append(done)))
    assert seen == sorted(seen) and seen[-1] == 1 and len(seen) > 10
    progress = Progress(lambda done, _: done > 0.5 and progress.cancelled.set())
    with pytest.raises(CancelledError):
        register(baseline(), follow_up(), progress=progress)


def test_unusable_input_is_refused():
    with pytest.raises(InputError, match="at least 4"):
        register(baseline(), slices(follow_up(), 0, 2))
    with pytest.raises(InputError, match="no volume"):
        register(baseline(), follow_up(), RegistrationSettings(Box((0, 0, 0), (9, 0, 9))))


def test_the_jacobian_is_that_of_the_true_deformation(registered):
    fixed, moving = true_pairs()
    steps = [
        (true - fixed) / 0.01
        for true in map(to_patient_at_rest, moving + 0.01 * np.eye(3)[:, None])
    ]
    truth = 1 / np.linalg.det(np.stack(steps, -1))
    assert np.abs(registered.jacobian(fixed) - truth).mean() < 0.02


def test_the_real_lung_pair_is_within_1_8_mm(shared):
    folder = shared("data/petct/lung-ct-pair")
    result = register(load_image(folder / "baseline.mha"), load_image(folder / "followup.mha"))
    landmarks = np.loadtxt(folder / "landmarks.csv", delimiter=",", skiprows=1)
    assert not result.failed
    assert distance_mm(result.to_moving(landmarks[:, :3]), landmarks[:, 3:]).mean() <= 1.8
    assert result.quality.min_jacobian > 0


def test_two_real_emission_scans_bring_their_lesions_together(shared):
    folder = shared("data/petct/lu177-two-timepoints/scans.tar.xz")
    result = register(*(load_image(folder / f"SCAN_00{n}" / "image") for n in (1, 2)))
    first = [(-77.7, -187.4, 1445.8), (-51.5, -263.7, 1418.7)]
    second = [(-75.9, -184.5, 1480.2), (-49.9, -258.4, 1449.5)]
    assert not result.failed
    assert distance_mm(result.to_moving(first), second).max() < 2 * 1.953


def test_the_same_hip_of_two_real_patients_is_reported_as_failed(shared):
    first, second = (
        load_image(shared(f"data/petct/sts-petct/{name}.tar.xz") / name / "CT" / "image")
        for name in ("STS_012", "STS_031")
    )
    assert "matches poorly" in register(first, second).reason
