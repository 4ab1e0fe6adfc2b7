"""installer/run.py with real venv and pip, on a stand-in project that needs no network."""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).resolve().parents[2]

PYPROJECT = """
[build-system]
requires = []
build-backend = "backend"
backend-path = ["."]
"""

# Builds a wheel whose caselight and pytest print their arguments, unless a file says otherwise.
BACKEND = r"""
import os, pathlib, zipfile

ECHO = "import json, sys; print(json.dumps([__spec__.name, *sys.argv[1:]])); sys.exit(7)"
INFO = "caselight-1.dist-info/"

def build_editable(folder, *_, **__):
    if pathlib.Path("offline").exists():
        raise OSError("no network")
    if pathlib.Path("power-cut").exists():
        os.kill(os.getppid(), 9)
        os._exit(1)
    name = "caselight-1-py3-none-any.whl"
    with zipfile.ZipFile(pathlib.Path(folder, name), "w") as wheel:
        wheel.writestr("caselight.py", ECHO)
        wheel.writestr("pytest.py", ECHO)
        metadata = "Metadata-Version: 2.1\nName: caselight\nVersion: 1\nProvides-Extra: test"
        wheel.writestr(INFO + "METADATA", metadata)
        wheel.writestr(INFO + "WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr(INFO + "RECORD", "")
    return name
"""


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """Installed once. Its name has a space and brackets, as a second download's does."""
    folder = tmp_path_factory.mktemp("checkout") / "caselight [main] (1)"
    (folder / "installer").mkdir(parents=True)
    shutil.copy(ROOT / "installer/run.py", folder / "installer")
    (folder / "installer/constraints.txt").write_text("")
    (folder / "pyproject.toml").write_text(PYPROJECT)
    (folder / "backend.py").write_text(BACKEND)
    first = start(folder, "demo")
    assert json.loads(first.stdout) == ["caselight", "demo"], first.stderr
    assert "Installing Caselight" in first.stderr
    return folder


def start(checkout, *arguments):
    # With no PATH there is no system package manager to be run.
    environment = os.environ | {"PATH": "", "PIP_NO_INDEX": "1"}
    command = [sys.executable, checkout / "installer/run.py", *arguments]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def change_pins(checkout):
    with (checkout / "installer/constraints.txt").open("a") as pins:
        pins.write("# renewed\n")


def test_second_start_skips_the_install_and_hands_back_the_exit_status(checkout):
    done = start(checkout, "scan", "my scans", "--json")
    assert json.loads(done.stdout) == ["caselight", "scan", "my scans", "--json"]
    assert done.returncode == 7
    assert "Installing" not in done.stderr


def test_test_runs_pytest_with_the_further_arguments(checkout):
    assert json.loads(start(checkout, "test", "-k", "a b").stdout) == ["pytest", "-k", "a b"]


def test_a_failed_update_is_tried_again_and_keeps_what_the_user_added(checkout):
    added = checkout / ".venv" / "own-plugin"
    added.touch()
    change_pins(checkout)
    (checkout / "offline").touch()
    failed = start(checkout, "demo")
    (checkout / "offline").unlink()
    assert (failed.returncode, failed.stdout) == (1, "")
    assert "The install failed" in failed.stderr

    again = start(checkout, "demo")
    assert "Installing Caselight" in again.stderr
    assert again.returncode == 7
    assert added.exists()


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
def test_an_install_that_was_cut_short_is_rebuilt(checkout):
    half_written = checkout / ".venv" / "half-a-package"
    half_written.touch()
    change_pins(checkout)
    (checkout / "power-cut").touch()
    assert start(checkout, "demo").returncode == 1
    (checkout / "power-cut").unlink()

    assert start(checkout, "demo").returncode == 7
    assert not half_written.exists()


def test_an_old_python_is_told_which_version_is_needed():
    source = (ROOT / "installer/run.py").read_text()
    as_old = (
        "import ast, sys; source = sys.stdin.read(); ast.parse(source, feature_version=(3, 6));"
        "sys.version_info = (3, 9); exec(source)"
    )
    done = subprocess.run(
        [sys.executable, "-c", as_old], input=source, capture_output=True, text=True
    )
    assert done.returncode == 1
    assert done.stderr.startswith("Caselight needs Python 3.11 or later")


def test_every_dependency_is_pinned_to_a_version_that_it_allows():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    lines = (ROOT / "installer/constraints.txt").read_text().splitlines()
    pins = dict(line.split(";")[0].strip().split("==") for line in lines if line[0] != "#")
    wanted = project["dependencies"] + project["optional-dependencies"]["test"]
    for requirement in map(Requirement, wanted):
        version = pins.get(canonicalize_name(requirement.name))
        assert version and version in requirement.specifier, f"{requirement} is not pinned"
        assert "+" not in version


@pytest.mark.skipif(sys.platform != "linux", reason="system packages are looked for on Linux only")
class TestSystemPackages:
    @pytest.fixture
    def apt_log(self, tmp_path, monkeypatch):
        """The calls of a stand-in apt-get, which is the only program on the PATH."""
        (tmp_path / "apt-get").write_text(f'#!/bin/sh\necho "$@" >> "{tmp_path}/log"\n')
        (tmp_path / "apt-get").chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path))
        return tmp_path / "log"

    @pytest.fixture
    def run(self, apt_log):
        spec = importlib.util.spec_from_file_location("run", ROOT / "installer/run.py")
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        module.LIBRARIES = {"libc.so.6": "libc6", "libabsent.so.1": "libabsent1"}
        return module

    def test_a_user_is_given_one_command(self, run, apt_log, monkeypatch, capfd):
        monkeypatch.setattr(os, "geteuid", lambda: 1000)
        run.provide_system_packages(testing=False)
        out, err = capfd.readouterr()
        assert "lacks: libabsent.so.1." in err
        assert (
            "sudo sh -c 'apt-get update; apt-get install -y --no-install-recommends libabsent1'"
        ) in err
        assert not out and not apt_log.exists()

    def test_root_installs_them_with_what_the_tests_need(self, run, apt_log, monkeypatch, capfd):
        monkeypatch.setattr(os, "geteuid", lambda: 0)
        run.provide_system_packages(testing=True)
        assert apt_log.read_text().splitlines() == [
            "update",
            "install -y --no-install-recommends libabsent1 xvfb xauth xdotool",
        ]

    def test_a_complete_system_hears_nothing(self, run, apt_log, capfd):
        del run.LIBRARIES["libabsent.so.1"]
        run.provide_system_packages(testing=False)
        assert capfd.readouterr() == ("", "") and not apt_log.exists()
