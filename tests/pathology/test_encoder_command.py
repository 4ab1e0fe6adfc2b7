from pathlib import Path

import pytest

from caselight.pathology.encoder_files import fetch_encoder
from caselight.pathology.encoders import find_encoder
from tests.pathology.made_slides import real_encoder_folder


@pytest.fixture(autouse=True)
def _new_computer(monkeypatch, tmp_path):
    monkeypatch.setenv("CASELIGHT_HOME", str(tmp_path / "home"))


def test_an_exported_encoder_serves_a_computer_with_no_internet(caselight, tmp_path, monkeypatch):
    real_encoder_folder()
    assert caselight("encoder", "--export", tmp_path / "stick").status == 0
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_: None)
    monkeypatch.delattr("caselight.pathology.encoder_files._download")
    assert caselight("encoder", "--json").json["encoders"][0]["path"] is None
    (installed,) = caselight("encoder", tmp_path / "stick", "--json").json["encoders"]
    assert installed["id"] == "dinov2-small"
    assert fetch_encoder(find_encoder("dinov2-small")) == Path(installed["path"])
    assert Path(installed["path"]).is_relative_to(tmp_path / "home")


def test_any_other_folder_is_listed_as_a_new_encoder(caselight, tiny_folder):
    (installed,) = caselight("encoder", tiny_folder, "--json").json["encoders"]
    assert installed["licence"] == "mit"
    assert caselight("encoder", "--json").json["encoders"][-1] == installed


def test_other_weights_cannot_pass_for_the_published_encoder(caselight, tiny_folder):
    refused = caselight("encoder", tiny_folder, "--id", "dinov2-small")
    assert (refused.status, refused.out) == (2, "")
    assert "is not the published dinov2-small" in refused.err


def test_an_export_replaces_nothing(caselight, tiny_folder):
    refused = caselight("encoder", "--export", tiny_folder)
    assert refused.status == 2
    assert "already has a config.json" in refused.err
