"""Builds Caselight as a self-contained folder for this system, for people with no Python.

pip install ".[bundle]"
python installer/bundle.py [--out DIR] [--package]
"""

import argparse
import os
import platform
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from tempfile import TemporaryDirectory

INSTALLER = Path(__file__).resolve().parent
ROOT = INSTALLER.parent
VERSION = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
LOGO = ROOT / "resources/caselight_resources/icons/caselight.svg"
ICON_PX = 512


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", type=Path, default=ROOT / "dist", help="where the bundle goes")
    parser.add_argument("--package", action="store_true", help="also make one file to hand out")
    options = parser.parse_args()
    out = options.out.resolve()
    with TemporaryDirectory(prefix="caselight-bundle-") as scratch:
        work = Path(scratch)
        draw_icon(work / "caselight.png")
        freeze(work, out)
        add_loose_files(work / "caselight.png", out / "caselight")
    print(package(out) if options.package else out / "caselight")


def draw_icon(path: Path) -> None:
    from PySide6.QtCore import QSize
    from PySide6.QtGui import QImageReader

    reader = QImageReader(str(LOGO))
    reader.setScaledSize(QSize(ICON_PX, ICON_PX))
    if not reader.read().save(str(path)):
        sys.exit(f"{LOGO} could not be drawn: {reader.errorString()}")


def freeze(work: Path, out: Path) -> None:
    """From a fresh wheel, because an editable install's entry points can be out of date."""
    site = work / "site"
    install = ["install", "--quiet", "--no-deps", "--no-compile", "--target", str(site), "."]
    subprocess.run([sys.executable, "-m", "pip", *install], cwd=ROOT, check=True)
    search_path = os.pathsep.join(filter(None, (str(site), os.environ.get("PYTHONPATH"))))
    recipe = str(INSTALLER / "caselight.spec")
    places = ["--workpath", str(work), "--distpath", str(out)]
    subprocess.run(
        [sys.executable, "-m", "PyInstaller", "--noconfirm", *places, recipe],
        cwd=work,
        env=os.environ | {"PYTHONPATH": search_path, "QT_API": "pyside6"},
        check=True,
    )


def add_loose_files(icon: Path, folder: Path) -> None:
    files = [ROOT / "LICENSE", ROOT / "NOTICE"]
    if sys.platform == "linux":
        files += [icon, INSTALLER / "linux/caselight.desktop", INSTALLER / "linux/add-to-menu.sh"]
    for file in files:
        shutil.copy(file, folder)


def package(out: Path) -> Path:
    """An archive on Linux, an installer on Windows and a disk image on macOS."""
    name = f"caselight-{VERSION}-{platform.system()}-{platform.machine()}".lower()
    if platform.system() == "Windows":
        values = [f"/DVersion={VERSION}", f"/DBundle={out / 'caselight'}", f"/O{out}", f"/F{name}"]
        subprocess.run(["iscc", *values, INSTALLER / "windows/caselight.iss"], check=True)
        return out / f"{name}.exe"
    if platform.system() == "Darwin":
        image = out / f"{name}.dmg"
        script = INSTALLER / "macos/make-disk-image.sh"
        subprocess.run(["sh", script, out / "Caselight.app", image], check=True)
        return image
    return Path(shutil.make_archive(str(out / name), "gztar", out, "caselight"))


if __name__ == "__main__":
    main()
