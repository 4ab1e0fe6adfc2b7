import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

LINUX = Path(__file__).resolve().parents[2] / "installer" / "linux"


@pytest.mark.skipif(sys.platform != "linux", reason="desktop entries are Linux's")
def test_the_menu_entry_names_the_bundle_wherever_it_lies(tmp_path):
    bundle = shutil.copytree(LINUX, tmp_path / "My $tools 100%")
    (bundle / "caselight.png").write_bytes(b"icon")
    environment = os.environ | {"XDG_DATA_HOME": str(tmp_path / "data")}
    subprocess.run(["sh", "add-to-menu.sh"], cwd=bundle, env=environment, check=True)
    entry = (tmp_path / "data/applications/caselight.desktop").read_text().splitlines()
    # The Desktop Entry Specification writes a dollar as \\$ and a per cent sign as %%.
    assert [line for line in entry if line.startswith("Exec=")] == [
        rf'Exec="{tmp_path}/My \\$tools 100%%/caselight" %F'
    ]
    assert (tmp_path / "data/icons/hicolor/512x512/apps/caselight.png").exists()
