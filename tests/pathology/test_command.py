import csv
from pathlib import Path

import h5py
import numpy as np
import pytest
from PIL import Image
from pytest import approx

from caselight.pathology.feature_files import write_features
from caselight.pathology.slide_file import SlideFile
from tests.pathology.made_slides import (
    bag_of,
    glass,
    real_encoder_folder,
    tissue,
    write_slide,
)


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_two_slides_make_one_bag_and_the_files_agree_with_the_output(caselight, tmp_path):
    real_encoder_folder()
    pixels = tissue(344, 516)
    write_slide(tmp_path / "a.tif", pixels)
    Image.fromarray(tissue(344, 516, seed=1)).save(tmp_path / "b.png")
    slides, out = (tmp_path / "a.tif", tmp_path / "b.png"), tmp_path / "out"
    result = caselight("attention", *slides, "--mpp", 1, "--out", out, "--features", "--json").json
    rows = rows_of(out / "tiles.csv")
    assert list(rows[0]) == ["slide", "x", "y", "size", "attention", "evidence"]
    assert (result["tiles"], len(rows), len(result["top"]), len(result["bottom"])) == (
        12,
        12,
        10,
        10,
    )
    assert sum(float(row["attention"]) for row in rows) == approx(1)
    best = max(rows, key=lambda row: float(row["attention"]))
    assert {key: str(value) for key, value in result["top"][0].items()} == best
    place, patch = next((n, p) for n, p in enumerate(result["top"], 1) if p["slide"] == "a.tif")
    picture = Image.open(out / f"patches/top-{place:02}.png")
    assert np.array_equal(picture, pixels[patch["y"] :, patch["x"] :][:172, :172])
    assert (out / "a.tif.attention.png").exists() and (out / "b.png.evidence.png").exists()
    exported = sorted((out / "features").iterdir())
    again = caselight("attention", *exported, "--out", tmp_path / "again", "--json").json
    assert again["score"] == result["score"]
    folder = caselight("attention", tmp_path, "--mpp", 1, "--out", out, "--json").json
    assert folder == result


def test_a_second_run_leaves_no_patch_of_the_first_and_names_a_blank_slide(caselight, tmp_path):
    real_encoder_folder()
    out, blank = tmp_path / "out", write_slide(tmp_path / "blank.tif", glass(400, 400))
    caselight("attention", write_slide(tmp_path / "a.tif", tissue(172, 516)), "--out", out)
    Image.fromarray(tissue(9, 9)).save(out / "patches/top-mine.png")
    second = write_slide(tmp_path / "b.tif", tissue(172, 172, seed=1))
    outcome = caselight("attention", second, blank, "--out", out)
    left = sorted(path.stem for path in (out / "patches").iterdir())
    assert left == ["bottom-01", "top-01", "top-mine"]
    assert "from 1 tile;" in outcome.out
    assert "blank.tif has no usable tissue" in outcome.err and "b.tif" not in outcome.err


def test_a_folder_of_tridents_files_is_scored_though_one_is_empty(caselight, tmp_path):
    (folder := tmp_path / "features").mkdir()
    for name, shape in (("a", (0,)), ("b", (2, 1152)), ("c", (0, 0))):
        with h5py.File(folder / f"{name}.h5", "w") as file:
            file["features"] = np.ones(shape)
            file.create_dataset("coords", data=np.eye(shape[0], 2) * 344).attrs.update(
                patch_size=168, patch_size_level0=344, level0_magnification=20
            )
    scoring = ("attention", folder, "--out", tmp_path / "out", "--json")
    assert "--encoder" in caselight(*scoring).err
    assert caselight(*scoring, "--encoder", "dinov2-small").json["tiles"] == 2


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("absent.svs", "No such file"),
        ("notes.txt", "not an SVS"),
        ("unscaled.png", "--mpp"),
        ("blank.tif", "No H&E-stained tissue"),
        ("empty", "holds no slide"),
    ],
)
def test_bad_input_gets_one_message_and_no_output(caselight, tmp_path, name, cause):
    (tmp_path / "notes.txt").write_text("words")
    (tmp_path / "empty").mkdir()
    Image.fromarray(tissue(300, 300)).save(tmp_path / "unscaled.png")
    write_slide(tmp_path / "blank.tif", glass(400, 400))
    outcome = caselight("attention", tmp_path / name, "--out", tmp_path / "out", "--json")
    assert (outcome.status, outcome.out) == (2, "")
    assert name in outcome.err and cause in outcome.err
    assert not (tmp_path / "out").exists()


def test_a_model_trained_from_a_table_scores_new_features(caselight, tmp_path):
    random = np.random.default_rng(0)
    lines = ["Patient,Slide,Relapse"]
    for index in range(42):
        patient, features = index // 2, random.normal(size=(20, 8))
        features[:5, 0] += 4 * (patient % 2)
        slide = SlideFile("s", Path(f"{index}.svs"), 1000, 1000, 0.56)
        write_features(bag_of(features), slide, tmp_path / f"{index}.h5")
        lines.append(f"P{patient},{index}.h5,{['no', 'yes'][patient % 2] if patient < 20 else ''}")
    table, model = tmp_path / "cohort.csv", tmp_path / "model"
    table.write_text("\n".join(lines))
    training = ("attention", "--train", table, "--outcome", "relapse", "--out", model, "--json")
    result = caselight(*training).json
    assert (result["n"], result["dropped"], len(rows_of(model / "held-out.csv"))) == (20, 2, 20)
    assert result["validation"]["value"] > 0.9

    scoring = ("attention", tmp_path / "41.h5", "--out", tmp_path / "out", "--json")
    assert caselight(*scoring, "--model", model).json["score"] < 0.5
    assert "Apparent" not in caselight(*scoring, "--model", model).err
    seen = caselight("attention", tmp_path / "0.h5", *scoring[2:], "--model", model)
    assert "Apparent" in seen.err
    assert "dinov2-small encoder" in caselight(*scoring).err
    table.write_text("\n".join([*lines, "P0,41.h5,yes"]))
    assert "another outcome" in caselight(*training).err
