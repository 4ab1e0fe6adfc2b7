import json
from pathlib import Path

import h5py
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from caselight.pathology.annotation_files import read_regions, write_geojson
from caselight.pathology.bag import Tile, Tiling
from caselight.pathology.feature_files import read_features, write_features
from caselight.pathology.regions import SlideRegion
from caselight.pathology.slide_file import SlideFile
from caselight.runtime.errors import InputError
from tests.pathology.made_slides import bag_of

SLIDE = SlideFile("s", Path("a.svs"), 5000, 5000, 0.56)
points = st.tuples(st.integers(0, 99_999), st.integers(0, 99_999))


def square(start, stop):
    return (start, start), (stop, start), (stop, stop), (start, stop)


def test_a_region_with_a_hole_is_measured_in_millimetres():
    region = SlideRegion("s", "area", (square(0, 4000), square(1000, 3000)))
    assert (region.area_mm2(0.5), region.length_mm(0.5)) == approx((4 - 1, 8 + 4))


@given(
    st.sampled_from(["area", "line", "points"]),
    st.lists(
        st.lists(points, min_size=3, max_size=6, unique=True).map(tuple), min_size=1, max_size=3
    ),
    st.text(max_size=9),
    st.text(max_size=9),
    points,
)
def test_any_region_survives_geojson(tmp_path_factory, kind, paths, name, label, origin):
    region = SlideRegion("s", kind, tuple(paths), name, label, (1, 2, 3))
    path = tmp_path_factory.mktemp("regions") / "a.geojson"
    write_geojson([region], path, origin)
    read = read_regions(path, "s", origin)
    assert len(read) == (not region.shape().is_empty)
    for back in read:
        assert (back.kind, back.name, back.classification) == (kind, name, label)
        assert back.colour == (1, 2, 3)
        if kind == "area":
            # Where two edges coincide, rounding may leave or drop a needle of no area.
            assert (back.shape() ^ region.shape()).area < 0.01
        else:
            assert back.shape() == region.shape()


def test_slivers_that_touch_survive_geojson(tmp_path):
    slivers = (
        ((0, 0), (0, 1), (6065, 33)),
        ((0, 0), (0, 389), (6376, 1)),
        ((0, 389), (1, 0), (6376, 1)),
    )
    region = SlideRegion("s", "area", slivers)
    write_geojson([region], tmp_path / "a.geojson")
    assert read_regions(tmp_path / "a.geojson", "s")[0].shape().area == approx(region.shape().area)


def test_qupaths_files_give_the_shapes_that_shapely_reads(shared):
    files = sorted(shared("data/pathology/annotations").glob("qupath*"))
    assert len(files) == 11
    for path in files:
        stated = json.loads(path.read_text())
        features = stated if isinstance(stated, list) else stated.get("features", [stated])
        for region, feature in zip(read_regions(path, "s"), features, strict=True):
            assert region.shape().equals(shapely.geometry.shape(feature["geometry"]))
            assert region.name == feature["properties"].get("name", "")


def test_asaps_files(shared):
    folder = shared("data/pathology/annotations")
    dot, many, polygon = (
        read_regions(folder / f"asap-{name}.xml", "s")[0] for name in ("dot", "pointset", "polygon")
    )
    assert (dot.paths, dot.colour) == ((((23071.5605, 16831.0098),),), (0xF4, 0xFA, 0x58))
    assert (many.kind, polygon.kind, len(polygon.paths[0])) == ("points", "area", 6)


def test_asap_with_decimal_commas_and_points_out_of_order(tmp_path):
    (tmp_path / "a.xml").write_text(
        '<ASAP_Annotations><Annotation Type="Measurement" PartOfGroup="Tumour">'
        '<Coordinate Order="1" X="3,5" Y="4"/><Coordinate Order="0" X="0,5" Y="0"/>'
        "</Annotation></ASAP_Annotations>"
    )
    (line,) = read_regions(tmp_path / "a.xml", "s")
    assert (line.paths, line.classification) == ((((0.5, 0), (3.5, 4)),), "Tumour")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", '{"type": "Feature"'),
        ("a.json", '{"patients": []}'),
        ("a.json", '{"type": "Point", "coordinates": [NaN, 1]}'),
        ("a.json", '{"type": "Polygon", "coordinates": [1, 2]}'),
        ("a.xml", "<Annotations/>"),
    ],
)
def test_other_files_are_not_annotations(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=f"{name} is not GeoJSON or ASAP XML"):
        read_regions(tmp_path / name, "s")


def test_features_survive_hdf5_in_tridents_layout(tmp_path):
    bag = bag_of(np.random.default_rng(0).normal(size=(12, 5)))
    write_features(bag, SLIDE, tmp_path / "a.h5")
    back = read_features(tmp_path / "a.h5", SLIDE)
    assert (back.tiles, back.encoder, back.tiling) == (bag.tiles, bag.encoder, bag.tiling)
    assert np.array_equal(back.features, bag.features)
    with h5py.File(tmp_path / "a.h5") as file:
        stated = file["coords"].attrs
        ratio = stated["level0_magnification"] / stated["target_magnification"]
        assert stated["patch_size"] * ratio == approx(stated["patch_size_level0"])
    with pytest.raises(InputError, match="another slide"):
        read_features(tmp_path / "a.h5", SlideFile("t", Path("b.svs"), 500, 500, 0.5))


def write_h5(path, features=None, **attributes):
    path.parent.mkdir(exist_ok=True)
    with h5py.File(path, "w") as file:
        file.create_dataset("coords", data=np.int32([[0, 0], [1024, 2048]])).attrs.update(
            attributes
        )
        if features is not None:
            file["features"] = features
    return path


def test_clams_tile_size_comes_from_its_patches_file_or_the_user(tmp_path, monkeypatch):
    path = write_h5(tmp_path / "h5_files/a.h5", np.ones((2, 4)))
    with pytest.raises(InputError, match="does not state its encoder or its tile size"):
        read_features(path, SLIDE)
    assert read_features(path, SLIDE, encoder="uni", tile_size_px=512).tiles[0].size == 512
    patches = write_h5(tmp_path / "patches/a.h5", patch_size=256, downsample=(4.0001, 4.0002))
    bag = read_features(path, SLIDE, encoder="uni")
    assert (bag.tiles[1], bag.tiling) == (Tile("s", 1024, 2048, 1024), Tiling(1024 * 0.56, 256))
    monkeypatch.chdir(path.parent)
    assert read_features(Path("a.h5"), SLIDE, encoder="uni").tiles == bag.tiles
    with pytest.raises(InputError, match="not a microscope's scale"):
        read_features(path, encoder="uni", mpp=353)
    with pytest.raises(InputError, match="no features dataset"):
        read_features(patches)
    with pytest.raises(InputError, match="not a row of each"):
        read_features(write_h5(tmp_path / "pooled.h5", np.ones(4)))
