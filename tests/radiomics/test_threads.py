import numpy as np

from caselight.contours.region import Region
from caselight.imaging.geometry import Grid
from caselight.imaging.volume import Volume
from caselight.radiomics import extraction
from caselight.radiomics.settings import PRESETS


def test_threads_change_no_value(monkeypatch):
    random = np.random.default_rng(0)
    grid = Grid((12, 14, 16))
    volume = Volume(random.integers(0, 200, grid.shape).astype(np.float32), grid)
    region = Region.from_mask(grid, random.random(grid.shape) < 0.8)
    alone = extraction.extract(volume, region, PRESETS["generic"])
    monkeypatch.setattr(extraction, "_VOXELS_WORTH_THREADS", 0)
    monkeypatch.setenv("CASELIGHT_THREADS", "4")
    together = extraction.extract(volume, region, PRESETS["generic"])
    np.testing.assert_equal(together.values, alone.values)
