import numpy as np
import pytest
from pytest import approx

from caselight.imaging.geometry import Grid
from caselight.imaging.volume import Volume
from caselight.imaging.volume_files import write_volume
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
