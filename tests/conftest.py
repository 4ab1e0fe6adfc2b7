import json
import os
import shutil
import tarfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings

from caselight.cli.app import main

SHARED = Path(__file__).resolve().parents[2] / "shared"

settings.register_profile("quick", max_examples=30, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


def pytest_configure(config):
    if getattr(config.option, "numprocesses", 0):
        # The workers inherit this. Spinning thread pools would only fight over the same cores.
        os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Windows on one display would steal each other's focus, so one worker has them all."""
    for item in items:
        group = "window" if "qapp" in item.fixturenames else item.path.parent.name
        item.add_marker(pytest.mark.xdist_group(group))


@pytest.fixture(scope="session", autouse=True)
def _own_folders(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    os.environ["CASELIGHT_HOME"] = str(home)
    return home


@pytest.fixture(autouse=True)
def _no_models_left(_own_folders):
    """A model that a test installs would otherwise score every later test's cases."""
    yield
    if left := list(_own_folders.glob("data/models/*.json")):
        from caselight.models.discovery import catalogue

        for path in left:
            path.unlink()
        catalogue.cache_clear()


@pytest.fixture(scope="session")
def shared(tmp_path_factory):
    """The path of public reference material beside the checkout. A .tar.xz comes unpacked."""

    @cache
    def find(relative):
        path = SHARED / relative
        if not path.exists():
            pytest.skip(f"../shared/{relative} is absent")
        if not path.name.endswith(".tar.xz"):
            return path
        folder = tmp_path_factory.mktemp(path.parent.name)
        with tarfile.open(path) as archive:
            archive.extractall(folder, filter="data")
        return folder

    return find


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def caselight(capsys):
    """Run the command line in this process."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def qapp():
    from caselight.ui.application import prepare_application
    from tests.display import ensure_display

    ensure_display()
    return prepare_application()


@pytest.fixture
def canvas(request, monkeypatch):
    """Parametrise it indirectly with "napari" or "qt" to choose who draws the pictures."""
    if hasattr(request, "param"):
        monkeypatch.setenv("CASELIGHT_CANVAS", request.param)


@pytest.fixture
def user(qapp, _own_folders, canvas):
    """Someone in front of an empty window, with no recent cases or preferences."""
    from tests.user import User

    for kind in ("documents", "config"):
        shutil.rmtree(_own_folders / kind, ignore_errors=True)
    person = User()
    yield person
    person.leave()


@pytest.fixture(scope="session")
def demo_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("demo")


@pytest.fixture
def demo_copy(demo_folder, tmp_path):
    """The path of a fresh copy of the demo case "anal" or "prostate". Its images are shared."""
    from caselight.cases.file import read_case, write_case
    from caselight.review.demo import demo_case

    def copy(name):
        path = tmp_path / f"{name}.caselight"
        write_case(read_case(demo_case(name, demo_folder)), path)
        return path

    return copy
