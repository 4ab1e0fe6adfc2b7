"""What pip installs is complete. installer/try_out.py goes further, and runs the demo from it."""

import os
import subprocess
import sys
import zipfile
from importlib.metadata import Distribution
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    pytest.importorskip("hatchling")
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    return folder / "site"


def files_in(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder) for path in files if "__pycache__" not in path.parts}


def test_the_wheel_holds_every_weight_resource_and_source(installed):
    sources = set().union(
        *(files_in(ROOT / root) for root in ("desktop_app", "plugins", "resources"))
    )
    assert Path("caselight_plugins/morphology/morphology.safetensors") in sources
    assert {path for path in sources if not path.name.startswith(".")} <= files_in(installed)


def test_the_wheel_states_the_licence_of_the_weights(installed):
    about = Distribution.at(next(installed.glob("*.dist-info")))
    assert "CC-BY-NC-SA-4.0" in about.metadata["License-Expression"]
    assert "morphology.safetensors" in about.read_text("licenses/NOTICE")
    assert "Apache License" in about.read_text("licenses/LICENSE")


def test_every_model_loads_from_the_wheel_alone(installed, tmp_path):
    code = """
import sys
from caselight.models.discovery import catalogue
assert not catalogue().failures, catalogue().failures
for name, module in sys.modules.items():
    if name.startswith("caselight"):
        print(module.__file__)
"""
    environment = os.environ | {"PYTHONPATH": str(installed)}
    loaded = subprocess.check_output(
        [sys.executable, "-B", "-c", code], cwd=tmp_path, env=environment, text=True
    )
    assert "morphology" in loaded
    assert all(Path(file).is_relative_to(installed) for file in loaded.splitlines())
