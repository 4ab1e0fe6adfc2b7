import json
import os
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


@pytest.fixture(scope="session", autouse=True)
def _own_folders(tmp_path_factory):
    os.environ["CASELIGHT_HOME"] = str(tmp_path_factory.mktemp("home"))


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
