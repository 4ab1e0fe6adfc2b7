from zipfile import ZipFile

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.spatial.transform import Rotation

from caselight.imaging.geometry import Grid, as_vector
from caselight.imaging.index import index_paths
from caselight.imaging.itk import grid_of, to_itk
from caselight.imaging.loading import find_series, load_image, load_series
from caselight.imaging.pairing import pair_studies
from caselight.imaging.resampling import resample
from caselight.imaging.series import with_units
from caselight.imaging.sources import SourceChangedError
from caselight.imaging.volume import Volume
from caselight.imaging.volume_files import write_volume
from caselight.runtime.errors import InputError
from tests.imaging.scanner import ramp

SUFFIXES = [".nii", ".nii.gz", ".nrrd", ".mha"]
PLAIN = Volume(ramp(), Grid((4, 6, 8), (3, 2, 1), (5, -6, 7)), "HU")
TILTED = Grid((8, 20, 10), (3, 1, 1), (5, -6, 7), ((0, 0.6, 0.8), (0, 1, 0), (1, 0, 0)))


def linear_field(grid):
    return grid.to_patient(np.moveaxis(np.indices(grid.shape), 0, -1)) @ (1, 2, 3)


@given(st.tuples(*[st.floats(-180, 180)] * 3), st.booleans(), st.sampled_from(SUFFIXES))
def test_any_orientation_survives_a_round_trip(tmp_path_factory, angles, is_mirrored, suffix):
    axes = Rotation.from_euler("xyz", angles, degrees=True).as_matrix() * (-1) ** is_mirrored
    grid = Grid((4, 6, 8), (3, 2, 1), (5, -6, 7), tuple(map(as_vector, axes)))
    path = tmp_path_factory.mktemp("trip") / f"image{suffix}"
    write_volume(Volume(ramp(), grid), path)
    volume = load_image(path)
    assert volume.grid.has_same_voxels(grid)
    assert np.array_equal(volume.voxels, ramp())


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_tilted_volume_lands_in_the_right_place_in_itk(tmp_path, suffix):
    write_volume(Volume(linear_field(TILTED).astype("f"), TILTED), tmp_path / f"a{suffix}")
    image = sitk.ReadImage(tmp_path / f"a{suffix}")
    for point in TILTED.to_patient([(0, 2, 3), (4, 10, 5), (7, 17, 8)]):
        assert image.EvaluateAtPhysicalPoint(point) == approx(point @ (1, 2, 3), abs=1e-3)


def test_tilted_labels_stay_labels_in_nifti(tmp_path):
    labels = np.zeros(TILTED.shape, np.uint8)
    labels[2:6, 5:9, 3:6] = 7
    write_volume(Volume(labels, TILTED), tmp_path / "labels.nii")
    volume = load_image(tmp_path / "labels.nii")
    assert (np.unique(volume.voxels).tolist(), (volume.voxels == 7).sum()) == ([0, 7], 48)


def test_a_sheared_sform_is_kept(tmp_path):
    ras = np.diag([-1, -1, 1, 1]) @ TILTED.affine[:, [2, 1, 0, 3]]
    nibabel.Nifti1Image(np.zeros(TILTED.shape[::-1], "f"), ras).to_filename(tmp_path / "a.nii")
    assert load_image(tmp_path / "a.nii").grid.has_same_voxels(TILTED)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_truncated_file_is_named_and_not_read_as_zeros(tmp_path, suffix):
    path = tmp_path / f"image{suffix}"
    write_volume(PLAIN, path)
    path.write_bytes(path.read_bytes()[:-60])
    with pytest.raises(InputError, match=f"image{suffix} is truncated"):
        load_image(path)
    assert [each.path for each in index_paths([tmp_path]).skipped] == [path]


def test_a_time_series_and_a_huge_header_are_refused(tmp_path):
    nibabel.Nifti1Image(np.zeros((2, 2, 2, 3), "f"), np.eye(4)).to_filename(tmp_path / "a.nii")
    with pytest.raises(InputError, match="three-dimensional"):
        load_image(tmp_path / "a.nii")
    header = "NRRD0004\ntype: float\ndimension: 3\nsizes: 9000 9000 9000\nendian: little\n"
    (tmp_path / "a.nrrd").write_text(header + "encoding: raw\n\n")
    with pytest.raises(InputError, match="limit"):
        load_image(tmp_path / "a.nrrd")


@pytest.mark.parametrize("suffix", [".mhd", ".nhdr"])
def test_a_detached_header_brings_its_data_even_from_a_zip(tmp_path, suffix):
    (folder := tmp_path / "files").mkdir()
    sitk.WriteImage(to_itk(PLAIN.voxels, PLAIN.grid), folder / f"a{suffix}")
    with ZipFile(tmp_path / "a.zip", "w") as archive:
        for path in folder.iterdir():
            archive.write(path, f"inner/{path.name}")
    for source in (folder, tmp_path / "a.zip"):
        index = index_paths([source])
        assert (index.others, index.skipped) == ((), ())
        assert np.array_equal(load_series(index.series[0]).voxels, ramp())


def test_stated_units_make_a_pet_ct(tmp_path):
    write_volume(PLAIN, tmp_path / "old" / "ct.nii")
    write_volume(Volume(ramp().astype("f") / 8, PLAIN.grid), tmp_path / "old" / "pet.nrrd")
    ct, pet = index_paths([tmp_path]).series
    assert (pet.units, pair_studies([ct, pet])) == ("unknown", [])
    (study,) = pair_studies([with_units(ct, "HU"), with_units(pet, "SUVbw")])
    assert (study.ct.modality, study.pet.modality) == ("CT", "PT")
    volume = load_series(study.pet)
    assert (volume.units, volume.voxels.max()) == ("SUVbw", 191 / 8)
    assert with_units(pet, "Bq/ml").units == "Bq/ml"


def test_a_rewritten_file_is_noticed(tmp_path):
    write_volume(PLAIN, path := tmp_path / "ct.nii")
    series = find_series(path)
    write_volume(Volume(ramp() + 1, PLAIN.grid), path)
    with pytest.raises(SourceChangedError):
        load_series(series)


def test_resampling_follows_the_transform_and_fills_with_air():
    volume = Volume(linear_field(TILTED).astype("f"), TILTED, "HU")
    inside = Grid((2, 2, 2), origin_mm=TILTED.centre_mm)
    moved = resample(volume, inside, sitk.TranslationTransform(3, (1, 0, 0.5)))
    assert moved.voxels == approx(linear_field(inside) + 2.5, abs=1e-3)
    assert resample(volume, Grid((1, 1, 1), origin_mm=(500, 0, 0))).voxels.item() == -1000
    assert grid_of(to_itk(volume.voxels, TILTED)).has_same_voxels(TILTED)
