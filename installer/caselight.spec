"""The PyInstaller recipe. Run it through bundle.py, which prepares what it reads."""

import sys
from fnmatch import fnmatch
from importlib.metadata import version
from pathlib import Path

from PyInstaller.utils.hooks import (
    collect_data_files,
    collect_dynamic_libs,
    copy_metadata,
    get_package_paths,
)

ICON = str(Path(workpath).parent / "caselight.png")

# These find their modules by name at run time, where PyInstaller cannot follow.
OWN = ("caselight", "caselight_plugins", "caselight_resources")
NAPARI = ("napari", "napari_builtins", "napari_console", "napari_resources", "napari_svg", "npe2")
BY_NAME = (
    *NAPARI,
    *("magicgui", "vispy.app.backends._pyside6", "vispy.gloo.gl", "vispy.glsl"),
    *("arviz_stats", "distributed", "imagecodecs", "openslide_bin", "pydicom.pixels"),
    *(f"transformers.models.{name}" for name in ("auto", "dinov2", "dinov2_with_registers", "vit")),
)
WITH_DATA = (
    *OWN,
    *NAPARI,
    *("dask", "distributed", "highdicom", "kernels", "magicgui", "pint", "superqt", "vispy"),
)
LEFT_OUT = (
    *("readline", "sksurv"),  # GPL
    *("PyQt5", "PyQt6", "PySide2", "tkinter", "debugpy", "hypothesis", "mypy", "pytest"),
)
DROPPED_FILES = (
    # The system's drivers and fonts need the system's own copies of these.
    *("libstdc++.so*", "libgcc_s.so*", "libgbm.so*", "libdrm.so*", "libcudart.so*"),
    *("libX11.so*", "libX11-xcb.so*", "libfontconfig.so*"),
    *("torch/test/*", "torch/bin/test_*", "torch/bin/protoc*"),
    # It would name a folder of the computer that built the bundle.
    "*/direct_url.json",
)


def modules_in(name):
    """From the files, since collect_submodules would import every one of them."""
    top, *inner = name.split(".")
    root, package = map(Path, get_package_paths(top))
    files = package.joinpath(*inner).rglob("*")
    paths = (file.relative_to(root) for file in files if file.suffix in (".py", ".so", ".pyd"))
    dotted = ((*path.parent.parts, path.name.partition(".")[0]) for path in paths)
    wanted = (parts for parts in dotted if not {"tests", "_tests", "benchmarks"} & set(parts))
    return [name, *(".".join(parts).removesuffix(".__init__") for parts in wanted)]


def modules_with_kernels():
    for name in OWN:
        root, package = map(Path, get_package_paths(name))
        for file in package.rglob("*.py"):
            if "@kernel(" in file.read_text("utf-8"):
                yield ".".join(file.relative_to(root).with_suffix("").parts)


def kept(entries):
    return [e for e in entries if not any(fnmatch(e[0], pattern) for pattern in DROPPED_FILES)]


# The metadata holds the entry points through which models arrive, and every library's licence.
data = copy_metadata("caselight", recursive=True)
for package in WITH_DATA:
    data += collect_data_files(package, excludes=["**/tests", "**/_tests"])

analysis = Analysis(
    ["launcher.py"],
    datas=data,
    binaries=collect_dynamic_libs("openslide_bin", search_patterns=["libopenslide*"]),
    hiddenimports=[module for name in (*OWN, *BY_NAME) for module in modules_in(name)],
    excludes=list(LEFT_OUT),
    hooksconfig={"matplotlib": {"backends": ["Agg", "PDF", "SVG"]}},
    # Numba finds a cached kernel by the path of its source, which an archived module lacks.
    module_collection_mode=dict.fromkeys((*OWN, "napari", "vispy.glsl"), "pyz+py")
    | dict.fromkeys(modules_with_kernels(), "py"),
)
archive = PYZ(analysis.pure)


def program(name, console):
    icon = None if sys.platform == "linux" else ICON
    return EXE(
        archive, analysis.scripts, exclude_binaries=True, name=name, console=console, icon=icon
    )


programs = [program("caselight", console=sys.platform != "darwin")]
if sys.platform == "win32":
    programs.append(program("caselightw", console=False))
folder = COLLECT(*programs, kept(analysis.binaries), kept(analysis.datas), name="caselight")
if sys.platform == "darwin":
    BUNDLE(
        folder,
        name="Caselight.app",
        icon=ICON,
        bundle_identifier="org.caselight.Caselight",
        version=version("caselight"),
        info_plist={"NSHighResolutionCapable": True, "LSBackgroundOnly": False},
    )
