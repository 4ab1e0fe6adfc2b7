import numpy as np
import pytest
from pytest import approx

from caselight.imaging.geometry import Grid
from caselight.imaging.loading import load_image
from caselight.imaging.volume import Volume
from caselight.imaging.volume_files import write_volume
from caselight.registration.result import Registration
from caselight.registration.transforms import Rigid
from caselight.registration.warping import volume_to_fixed
from caselight.rendering.fusion import Window
from caselight.rendering.planes import Orientation, plane_through
from caselight.rendering.projection import Turntable
from caselight.rendering.scene import Layer, Scene
from caselight.review.building import Recipe, build_case
from caselight.review.measuring import quantities_task
from caselight.review.results import Immediate


@pytest.mark.parametrize("units", ["HU", "SUVbw"])
def test_voxels_without_a_value_are_not_measured_as_zero(caselight, tmp_path, units):
    grid, image, mask = Grid((12, 12, 12), (2, 2, 2)), tmp_path / "i.nrrd", tmp_path / "m.nrrd"
    voxels, labels = np.full(grid.shape, 40, np.float32), np.zeros(grid.shape, np.uint8)
    voxels[5:7, 5:7, 5:7], labels[2:10, 2:10, 2:10] = np.nan, 1
    write_volume(Volume(voxels, grid), image)
    write_volume(Volume(labels, grid), mask)

    def row(command):
        result = caselight(command, image, "--mask", mask, "--units", units, "--json")
        return result.json["structures"][0]

    case = build_case([image, mask], Recipe(units={image.name: units})).case
    in_case = Immediate().get(quantities_task(case, case.structures[0]))
    assert in_case["hu_mean" if units == "HU" else "suv_mean"] == approx(40)

    measured, features = row("measure"), row("radiomics")["features"]
    assert [measured[key] for key in ("min", "mean", "volume_ml")] == approx([40, 40, 4.096])
    assert [features["stat_min"], features["stat_mean"]] == approx([40, 40])


@pytest.fixture
def holed(tmp_path):
    """A PET of SUV 6 whose middle has no values."""
    voxels = np.full((12, 12, 12), 6, np.float32)
    voxels[4:8, 4:8, 4:8] = np.nan
    write_volume(Volume(voxels, Grid(voxels.shape, (2, 2, 2))), tmp_path / "pet.nii")
    return load_image(tmp_path / "pet.nii", units="SUVbw")


def test_a_warped_image_keeps_its_hole_and_the_values_around_it(holed):
    shifted = Registration(Rigid.about((0, 0, 0), (0, 0, 0), (0.6, 0, 0)))
    warped = volume_to_fixed(holed, shifted, holed.grid).voxels
    assert np.array_equal(np.isnan(warped), np.isnan(holed.voxels))
    assert warped[~np.isnan(warped)] == approx(6)


def test_the_hole_is_drawn_empty_and_reads_as_nothing(holed):
    plane = plane_through(holed.grid, Orientation.AXIAL, (10, 10, 10))
    shades = Scene(holed.grid, pet=Layer(holed, Window.to_fit(holed.voxels))).picture(plane).rgba
    assert (shades[5, 5, 0], shades[3, 5, 0]) == (255, 0)
    assert Turntable.of(holed).project(0).min() == 6
    assert (holed.value_at((10, 10, 10)), holed.value_at((0, 0, 0))) == (None, 6)
