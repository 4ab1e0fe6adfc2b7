"""The import rules in pyproject.toml really do reject a bad import."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]


@pytest.fixture(scope="module")
def lint_with(tmp_path_factory):
    """Runs import-linter on a copy of the sources to which one module has been added."""
    copy = tmp_path_factory.mktemp("sources")
    shutil.copy(ROOT / "pyproject.toml", copy)
    for package in ("desktop_app/caselight", "plugins/caselight_plugins"):
        skipped = shutil.ignore_patterns("__pycache__", "*.safetensors")
        shutil.copytree(ROOT / package, copy / Path(package).name, ignore=skipped)
    (copy / "caselight/ui/canvas").mkdir(exist_ok=True)
    (copy / "caselight/ui/canvas/__init__.py").write_text(
        "import PySide6, napari, pyqtgraph, superqt"
    )
    linter = shutil.which("lint-imports", path=Path(sys.executable).parent)

    def lint(module, source):
        (copy / module).write_text(source)
        environment = os.environ | {"PYTHONPATH": str(copy), "PYTHONUTF8": "1", "COLUMNS": "200"}
        done = subprocess.run(
            [linter, "--no-cache"], cwd=copy, env=environment, capture_output=True, encoding="utf-8"
        )
        (copy / module).unlink()
        return done

    return lint


def test_imports_that_keep_the_rules_are_accepted(lint_with):
    done = lint_with("caselight/review/added.py", "import caselight.imaging.geometry")
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize(
    ("module", "imported", "rule"),
    [
        ("caselight/imaging/added.py", "caselight.review", "Imports point down"),
        ("caselight/uptake/added.py", "caselight.radiomics", "Imports point down"),
        ("caselight/review/added.py", "PySide6", "Qt stays in the window"),
        ("caselight/ui/added.py", "napari", "napari stays in the canvas"),
        ("caselight/cli/added.py", "caselight_plugins", "The application never imports a plugin"),
        ("caselight_plugins/added.py", "caselight.cases", "what is below it"),
    ],
)
def test_a_bad_import_breaks_its_rule(lint_with, module, imported, rule):
    done = lint_with(module, f"import {imported}")
    assert done.returncode == 1
    assert f"{rule} BROKEN" in done.stdout
    assert f"added -> {imported}" in done.stdout
