import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import openslide
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms
from pytest import approx

from caselight.pathology.slides import find_slides, open_slide, probe_slide
from caselight.runtime.errors import InputError
from tests.pathology.made_slides import glass, tissue, write_slide

PIXELS = tissue(301, 403)
FORMATS = "data/pathology/slide_formats"


def whole(path, **options):
    with open_slide(probe_slide(path)) as slide:
        return slide.read(0, 0, slide.file.width, slide.file.height, **options)


@pytest.fixture(scope="module")
def slide(tmp_path_factory):
    path = write_slide(tmp_path_factory.mktemp("slide") / "a.tiff", PIXELS, compression="zlib")
    with open_slide(probe_slide(path)) as opened:
        yield opened


@given(st.integers(-99, 450), st.integers(-99, 350), st.integers(1, 200), st.integers(1, 200))
def test_any_rectangle_is_the_slide_on_white(slide, x, y, width, height):
    page = np.pad(PIXELS, ((99, 300), (99, 300), (0, 0)), constant_values=255)
    expected = page[y + 99 : y + 99 + height, x + 99 : x + 99 + width]
    assert np.array_equal(slide.read(x, y, width, height), expected)


def test_threads_read_the_same_pixels(slide):
    with ThreadPoolExecutor(4) as pool:
        strips = list(pool.map(lambda y: slide.read(0, y, 403, 7), range(0, 301, 7)))
    assert np.array_equal(np.concatenate(strips), PIXELS)


@pytest.mark.parametrize("downsample", [1.5, 4, 7, 16])
def test_a_mark_in_the_far_corner_stays_in_place_at_any_zoom(tmp_path, downsample):
    pixels = np.full((333, 3001, 3), 255, np.uint8)
    pixels[240:304, 2900:2964] = 0
    with open_slide(probe_slide(write_slide(tmp_path / "a.tif", pixels, 1, (4, 16)))) as slide:
        assert slide.downsamples == (1, 4, 16)
        dark = 255.0 - slide.read(0, 0, 3024, 336, downsample)[..., 0]
    rows, columns = ((index + 0.5) * downsample for index in np.indices(dark.shape))
    centre = np.average(columns, weights=dark), np.average(rows, weights=dark)
    assert centre == approx((2932, 272), abs=0.5)


def test_a_slide_with_no_pyramid_shrinks_without_seams(tmp_path):
    pixels = tissue(200, 2600)
    with open_slide(probe_slide(write_slide(tmp_path / "a.tif", pixels, 1, ()))) as slide:
        thumbnail = slide.thumbnail(1040)
    expected = Image.fromarray(pixels).resize((1040, 80), Image.Resampling.BILINEAR)
    assert np.abs(thumbnail - np.asarray(expected, int)).max() <= 1


@pytest.mark.parametrize(
    "write",
    [
        lambda path: tifffile.imwrite(path, PIXELS, rowsperstrip=17, compression="lzw"),
        lambda path: tifffile.imwrite(path, PIXELS, bigtiff=True, byteorder=">"),
        lambda path: tifffile.imwrite(path, PIXELS.astype(np.uint16) * 257, photometric="rgb"),
        lambda path: tifffile.imwrite(
            path, PIXELS.transpose(2, 0, 1), photometric="rgb", planarconfig=2, tile=(32, 48)
        ),
        lambda path: tifffile.imwrite(
            path, PIXELS.transpose(2, 0, 1), photometric=1, ome=True, metadata={"axes": "CYX"}
        ),
        lambda path: Image.fromarray(PIXELS).convert("RGBA").save(path, "PNG"),
        lambda path: Image.fromarray(PIXELS).convert("RGBA").save(path, "TIFF"),
        lambda path: Image.fromarray(PIXELS).quantize().save(path, "TIFF"),
    ],
    ids=["strips", "big", "16-bit", "planes", "ome-channels", "png", "alpha", "palette"],
)
def test_every_layout_gives_the_same_pixels(tmp_path, write):
    write(tmp_path / "a.tif")
    assert np.array_equal(whole(tmp_path / "a.tif"), PIXELS)


def test_an_ome_pyramid_gives_its_levels_and_scale(tmp_path):
    size = {"PhysicalSizeX": 250, "PhysicalSizeXUnit": "nm"}
    with tifffile.TiffWriter(tmp_path / "a.ome.tif", ome=True) as tiff:
        tiff.write(PIXELS, subifds=1, tile=(64, 64), metadata=size)
        tiff.write(PIXELS[::2, ::2], subfiletype=1, tile=(64, 64))
    with open_slide(probe_slide(tmp_path / "a.ome.tif")) as slide:
        assert (slide.downsamples, slide.file.mpp) == ((1, 2), 0.25)


def test_the_profile_changes_what_is_shown_and_not_what_is_analysed(tmp_path):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"----").replace(b"bXYZ", b"rXYZ").replace(b"----", b"bXYZ")
    path = write_slide(tmp_path / "a.tif", PIXELS, iccprofile=swapped)
    assert np.abs(whole(path).astype(int) - PIXELS[..., ::-1]).max() <= 1
    assert np.array_equal(whole(path, for_display=False), PIXELS)


def test_a_printers_resolution_is_no_scale(tmp_path):
    Image.fromarray(PIXELS).save(tmp_path / "a.png", dpi=(72, 72))
    with pytest.raises(InputError, match=r"a\.png does not state its scale"):
        probe_slide(tmp_path / "a.png").known_mpp()


def test_the_id_follows_the_content(tmp_path):
    first = probe_slide(write_slide(tmp_path / "a.tif", PIXELS, software="Caselight synthetic"))
    assert first.synthetic
    assert probe_slide(shutil.copy(first.path, tmp_path / "b.svs")).id == first.id
    assert not probe_slide(write_slide(first.path, PIXELS[::-1])).synthetic
    with pytest.raises(InputError, match="has changed"):
        open_slide(first)


@pytest.mark.parametrize("kept", [0.001, 0.5, 0.9, 0.99])
@pytest.mark.parametrize("name", ["a.tif", "a.png", "a.jpg"])
def test_a_truncated_file_is_noticed(tmp_path, name, kept):
    path = tmp_path / name
    write_slide(path, PIXELS) if name == "a.tif" else Image.fromarray(PIXELS).save(path)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    with pytest.raises(InputError, match=f"{name}.*cut short"):
        probe_slide(path)


def test_a_folder_yields_its_slides_and_explains_the_rest(tmp_path):
    shutil.copy(write_slide(tmp_path / "core.tif", PIXELS), tmp_path / "duplicate.tif")
    write_slide(tmp_path / "labels.tif", PIXELS // 64)
    Image.fromarray(PIXELS[::-1]).save(tmp_path / "field.jpg")
    Image.fromarray(glass(90, 90)).save(tmp_path / "screenshot.png")
    (tmp_path / "notes.txt").write_text("not an image")
    (tmp_path / "lost.mrxs").write_text("no data folder")
    slides, skipped = find_slides(tmp_path.iterdir())
    assert [slide.name for slide in slides] == ["core.tif", "field.jpg"]
    causes = ["copy of core.tif", "label mask", "data folder", "not an SVS", "no stained tissue"]
    assert all(cause in reason for cause, (_, reason) in zip(causes, skipped, strict=True))
    screenshot = [tmp_path / "screenshot.png"]
    assert find_slides(screenshot, named=screenshot)[0]


@pytest.mark.parametrize(
    ("name", "size", "mpp"),
    [
        ("CMU-1-Small-Region.svs", (2220, 2967), 0.499),
        ("tcga-cr-7395-01a-01-ts1.svs", (4443, 3567), None),
        ("test3-DAPI.ndpi", (3968, 4864), approx(0.2282, abs=1e-4)),
        ("boxes.tiff", (300, 250), None),
        ("small.svs", (16, 16), 0.499),
        ("boxes_dicom/boxes_1.dcm", (16, 16), 0.499),
        ("dicom_highdicom/sm_image.dcm", (50, 50), 0.499),
    ],
)
def test_scanners_files_read_as_in_openslide(shared, name, size, mpp):
    file = probe_slide(shared(FORMATS) / name)
    assert ((file.width, file.height), file.mpp) == (size, mpp)
    corner, side = (size[0] // 2, size[1] // 2), min(size[1] // 2, 300)
    expected = openslide.OpenSlide(file.path).read_region(corner, 0, (side, side)).convert("RGB")
    with open_slide(file) as slide:
        assert np.array_equal(slide.read(*corner, side, side, for_display=False), expected)


def test_the_files_that_openslide_refuses(shared):
    planes = shared(FORMATS) / "cells.ome.tif"
    assert np.array_equal(whole(planes), tifffile.imread(planes).transpose(1, 2, 0))
    with pytest.raises(InputError, match="3 channels of int8"):
        probe_slide(shared(FORMATS) / "multi-channel.ome.tif")


def test_slides_are_listed_by_their_numbers(tmp_path):
    names = ["A1.tif", "A2.tif", "A10.tif", "B1.tif"]
    for seed, name in enumerate(names):
        write_slide(tmp_path / name, tissue(64, 64, seed))
    assert [slide.name for slide in find_slides(tmp_path.iterdir())[0]] == names


def test_the_data_files_of_a_mirax_slide_are_not_listed(tmp_path):
    (tmp_path / "a").mkdir()
    for name in ("a.mrxs", "a/Slidedat.ini", "a/Data0000.dat"):
        (tmp_path / name).write_text("damaged")
    slides, skipped = find_slides(path for path in tmp_path.rglob("*") if path.is_file())
    assert (slides, [path.name for path, _ in skipped]) == ((), ["a.mrxs"])


def test_a_dicom_series_is_one_slide(shared):
    slides, skipped = find_slides((shared(FORMATS) / "boxes_dicom").iterdir())
    assert (len(slides), skipped) == (1, ())


@pytest.mark.parametrize(
    "name", ["CMU-1-Small-Region.svs", "test3-DAPI.ndpi", "dicom_highdicom/sm_image.dcm"]
)
def test_a_scanners_truncated_file_is_noticed(shared, tmp_path, name):
    content = (shared(FORMATS) / name).read_bytes()
    path = tmp_path / name.split("/")[-1]
    path.write_bytes(content[: len(content) * 9 // 10])
    with pytest.raises(InputError, match="cut short"):
        probe_slide(path)


def test_the_label_is_there_only_when_asked_for(shared):
    path = shared(FORMATS) / "CMU-1-Small-Region.svs"
    expected = openslide.OpenSlide(path).associated_images["label"].convert("RGB")
    with open_slide(probe_slide(path)) as slide:
        assert slide.associated_names == ("label", "macro")
        assert np.array_equal(slide.associated_image("label"), expected)
