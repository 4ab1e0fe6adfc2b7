"""Plain napari, with no window, opening files through the plugin's entry point."""

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from caselight.contours.exchange import write_label_map, write_rtstruct, write_seg
from caselight.contours.region import Region
from caselight.contours.structure import Structure
from caselight.imaging.geometry import Grid, as_vector
from caselight.imaging.loading import find_series, load_series, slice_headers
from caselight.imaging.volume import Volume
from caselight.pathology.slides import probe_slide
from caselight.rendering.napari_layers import map_layer, slide_layer, volume_layer
from caselight.rendering.picture import Picture
from caselight.runtime.errors import InputError
from caselight_plugins.napari_io import reader
from tests.pathology.made_slides import tissue, write_slide
from tests.review.batch_study import write_patient
from tests.ui.studies import HOT_MM, HOT_SUV, POSITIONS, write_study

HOT_WORLD = HOT_MM[::-1]


@pytest.fixture
def opened(monkeypatch):
    from napari.components import ViewerModel
    from npe2 import PluginManager

    PluginManager.instance().discover()
    monkeypatch.setattr(reader, "_opened", {})
    viewer = ViewerModel()
    return lambda path: viewer.open(str(path), plugin="caselight")


def value_at(layer, world):
    return layer.data[tuple(np.rint(layer.world_to_data(world)).astype(int))]


def overlapping_structures(study):
    series = find_series(study / "ct")
    hot = load_series(series).voxels > 500
    regions = [Region.from_mask(series.grid, mask) for mask in (hot, hot | np.roll(hot, 1, 0))]
    return series, [Structure("GTV", regions[0], colour=(255, 0, 0)), Structure("CTV", regions[1])]


@pytest.mark.parametrize("position", POSITIONS)
def test_a_study_opens_in_hu_and_suv_with_the_patient_upright(opened, tmp_path, position):
    ct, pet = opened(write_study(tmp_path, orientation=POSITIONS[position]))
    assert value_at(ct, HOT_WORLD) == 900
    assert value_at(pet, HOT_WORLD) == pytest.approx(HOT_SUV, rel=1e-3)
    assert value_at(pet, np.multiply(HOT_WORLD, (1, 1, -1))) < 1
    assert list(pet.scale) == [4, 4, 4]
    assert pet.metadata["units"] == "SUVbw"


def test_one_pet_shows_with_its_own_contours(opened, tmp_path):
    write_patient(tmp_path, "ID1", ["20240301", "20240601"])
    layers = opened(tmp_path)
    on_show = [layer.name for layer in layers if layer.visible]
    assert len(layers) == 6 and len(on_show) == 3
    assert ["2024-03-01" in name for name in on_show] == [True, True, False]


@given(st.tuples(*[st.floats(-180, 180)] * 3))
def test_a_scan_at_any_angle_lies_where_it_did(degrees):
    axes = tuple(map(as_vector, Rotation.from_euler("xyz", degrees, degrees=True).as_matrix()))
    grid = Grid((14, 16, 18), (3, 2, 2), (10, -20, 30), axes)
    voxels = np.zeros(grid.shape, np.float32)
    voxels[3:8, 8:13, 4:11] = 1
    data, options, _ = volume_layer(Volume(voxels, grid), "scan")
    middle = np.average(np.argwhere(data > -1), 0, data.ravel())
    world = middle * options["scale"] + options["translate"]
    assert world[::-1] == pytest.approx(grid.to_patient((5, 10, 7)), abs=0.5)


@pytest.mark.parametrize("write", [write_rtstruct, write_seg])
def test_contours_beside_their_images_open_as_a_layer_each(opened, tmp_path, write):
    study = write_study(tmp_path, orientation=POSITIONS["feet first prone"])
    series, structures = overlapping_structures(study)
    write(tmp_path / "contours.dcm", structures, series.grid, slice_headers(series))
    gtv, ctv = opened(tmp_path / "contours.dcm")
    assert [(layer.name, layer.data.sum()) for layer in (gtv, ctv)] == [("GTV", 27), ("CTV", 36)]
    assert value_at(gtv, HOT_WORLD) == value_at(ctv, HOT_WORLD) == 1
    assert gtv.get_color(1)[:3] == pytest.approx([1, 0, 0], abs=0.02)


def test_contours_kept_elsewhere_open_after_their_images(opened, tmp_path):
    series, structures = overlapping_structures(write_study(tmp_path / "study"))
    path = tmp_path / "plan" / "contours.dcm"
    write_rtstruct(path, structures, series.grid, slice_headers(series))
    with pytest.raises(InputError, match=r"Open the images that contours\.dcm was drawn on first"):
        opened(path)
    opened(tmp_path / "study" / "ct")
    assert [layer.name for layer in opened(path)] == ["GTV", "CTV"]


def test_a_slicer_segmentation_and_a_nifti_image_line_up(opened, tmp_path):
    series, structures = overlapping_structures(write_study(tmp_path / "study"))
    write_label_map(tmp_path / "drawn.seg.nrrd", structures, series.grid)
    files = sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(tmp_path / "study/ct"))
    sitk.WriteImage(sitk.ReadImage(files), tmp_path / "ct.nii.gz")
    (ct,), (gtv, _) = opened(tmp_path / "ct.nii.gz"), opened(tmp_path / "drawn.seg.nrrd")
    assert (value_at(ct, HOT_WORLD), value_at(gtv, HOT_WORLD)) == (900, 1)


def test_only_the_first_of_several_visits_is_shown(opened, tmp_path):
    for day in ("20240301", "20240601"):
        write_study(tmp_path / day, day)
    shown = [layer.name for layer in opened(tmp_path) if layer.visible]
    assert len(shown) == 2
    assert all("2024-03-01" in name for name in shown)


def test_two_patients_are_never_laid_over_each_other(opened, tmp_path):
    write_study(tmp_path / "a", PatientID="A", PatientName="A")
    write_study(tmp_path / "b", "20240601", PatientID="B", PatientName="B")
    with pytest.raises(InputError, match="several patients"):
        opened(tmp_path)


def test_a_slide_opens_as_a_pyramid_in_microns(opened, tmp_path):
    pixels = tissue(1100, 2300)
    (layer,) = opened(write_slide(tmp_path / "core.tiff", pixels, mpp=0.5))
    assert [level.shape for level in layer.data] == [(1100, 2300, 3), (550, 1150, 3), (275, 575, 3)]
    assert list(layer.scale) == [0.5, 0.5]
    for part in (np.s_[1000:1050, 990:2100], np.s_[7, ::9], np.s_[::-5, 3, 1], np.s_[5:5]):
        assert np.array_equal(layer.data[0][part].compute(), pixels[part])
    reduced = pixels.reshape(275, 4, 575, 4, 3).mean((1, 3))
    assert np.abs(np.asarray(layer.data[2]) - reduced).max() <= 1


def test_a_map_lies_on_the_pixels_that_it_describes(tmp_path):
    from napari.layers import Layer

    file = probe_slide(write_slide(tmp_path / "core.tiff", tissue(300, 400), mpp=0.5))
    picture = Picture(np.zeros((2, 3, 4), np.uint8), origin=(100, 40), pixel=(50, 50))
    slide, heat = (
        Layer.create(*slide_layer(file)),
        Layer.create(*map_layer(picture, file, "Map", 1)),
    )
    # Cell [1, 2] covers rows 90 to 139 and columns 200 to 249.
    assert slide.world_to_data(heat.data_to_world((1, 2))) == pytest.approx((114.5, 224.5))


def test_a_file_of_another_kind_is_refused_with_the_reason(opened, tmp_path):
    (tmp_path / "notes.svs").write_text("Not a slide. " * 20)
    with pytest.raises(InputError, match=r"notes\.svs.*not an SVS"):
        opened(tmp_path / "notes.svs")
