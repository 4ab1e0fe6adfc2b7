"""Sets Caselight up in this checkout's .venv, then runs it.

    python installer/run.py demo       opens the demo
    python installer/run.py test ...   runs the tests; further arguments go to pytest
    python installer/run.py ...        any other arguments go to caselight

Standard library only, in syntax that Python 3.6 reads, so that an old Python can say it is too old.
It writes to standard error alone, which leaves standard output to the command.
"""

import sys

if sys.version_info < (3, 11):  # noqa: UP036
    sys.exit(
        f"Caselight needs Python 3.11 or later, and this is Python {sys.version.split()[0]}. "
        "Install a newer one, then run the same command with it."
    )

import ctypes
import hashlib
import importlib.util
import os
import shlex
import shutil
import signal
import sqlite3
import subprocess
import venv
from contextlib import closing
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
CONSTRAINTS = ROOT / "installer" / "constraints.txt"
STAMP = VENV / "caselight-installed"
UNFINISHED = "unfinished"
# Past this, some pinned library has no wheel and pip needs a compiler.
NEWEST_PYTHON = (3, 13)

# What Qt and OpenGL load on Linux, with the Debian package of each.
LIBRARIES = {
    "libGL.so.1": "libgl1",
    "libEGL.so.1": "libegl1",
    "libGLX_mesa.so.0": "libglx-mesa0 libgl1-mesa-dri",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-image.so.0": "libxcb-image0",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-randr.so.0": "libxcb-randr0",
    "libxcb-render-util.so.0": "libxcb-render-util0",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxcb-xinerama.so.0": "libxcb-xinerama0",
}
TEST_PROGRAMS = {"Xvfb": "xvfb", "xauth": "xauth", "xdotool": "xdotool"}


def main(arguments: list[str]) -> int:
    testing = arguments[:1] == ["test"]
    try:
        provide_system_packages(testing)
        if read_stamp() != fingerprint() or not python_runs():
            install_in_turn()
    except KeyboardInterrupt:
        say("Stopped. Run the same command again to finish the set-up.")
        return 130
    except (OSError, sqlite3.Error, subprocess.CalledProcessError) as error:
        say(f"Caselight could not be set up in {VENV}: {error}")
        return 1
    if testing:
        os.chdir(ROOT)
        return hand_over(["-m", "pytest", *arguments[1:]])
    return hand_over(["-P", "-m", "caselight", *arguments])


def provide_system_packages(testing: bool) -> None:
    """Carries on when something stays missing, since only the window needs it."""
    if sys.platform != "linux":
        return
    missing = [name for name in LIBRARIES if not library_loads(name)]
    missing += [name for name in TEST_PROGRAMS if testing and not shutil.which(name)]
    if not missing:
        return
    say(f"The window needs these, which this system lacks: {', '.join(missing)}.")
    command = system_install_command(missing)
    if not command:
        say("Install them with your system's package manager.")
    elif os.geteuid() != 0:
        say(f"Install them with:\n\n    sudo sh -c {shlex.quote(command)}\n")
    else:
        say(f"Running: {command}")
        quiet = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
        if subprocess.call(command, shell=True, stdout=sys.stderr, env=quiet):
            say("That failed. Commands that open no window will still work.")


def library_loads(name: str) -> bool:
    try:
        ctypes.CDLL(name)
    except OSError:
        return False
    return True


def system_install_command(missing: list[str]) -> str:
    if shutil.which("apt-get"):
        packages = " ".join((LIBRARIES | TEST_PROGRAMS)[name] for name in missing)
        return f"apt-get update; apt-get install -y --no-install-recommends {packages}"
    if shutil.which("dnf"):
        # dnf finds a package by the library or the program that it provides.
        wanted = (f'"{n}()(64bit)"' if n in LIBRARIES else f"/usr/bin/{n}" for n in missing)
        return f"dnf install -y {' '.join(wanted)}"
    return ""


def fingerprint() -> str:
    """The checkout's place counts too, because an editable install points at it."""
    content = (ROOT / "pyproject.toml").read_bytes() + CONSTRAINTS.read_bytes() + bytes(ROOT)
    return hashlib.sha256(content).hexdigest()


def read_stamp() -> str:
    return STAMP.read_text() if STAMP.exists() else ""


def python_runs() -> bool:
    """False when there is no environment, or the Python that made it is gone or too old."""
    check = [str(PYTHON), "-S", "-c", "import tomllib"]
    return PYTHON.exists() and subprocess.run(check, capture_output=True).returncode == 0


def install_in_turn() -> None:
    """A second start waits for the first. SQLite's lock is portable and dies with its process."""
    (ROOT / "build").mkdir(exist_ok=True)
    with closing(sqlite3.connect(ROOT / "build" / "install.lock", timeout=86400)) as lock:
        lock.execute("BEGIN EXCLUSIVE")
        if read_stamp() != fingerprint() or not python_runs():
            install()


def install() -> None:
    # An install that was cut short can leave half a package, which pip would take for a whole one.
    afresh = read_stamp() == UNFINISHED or not python_runs()
    if afresh:
        create_environment()
    say(f"Installing Caselight into {VENV}. The first time takes a few minutes.")
    STAMP.write_text(UNFINISHED)
    # Paths are relative, since pip reads brackets and spaces in a path as its own syntax.
    pip = [str(PYTHON), "-m", "pip", "install", "--disable-pip-version-check"]
    pip += ["--constraint", "installer/constraints.txt", "--editable", ".[test]"]
    status = subprocess.call(pip, cwd=ROOT, stdout=sys.stderr)
    if status > 0 and not afresh:
        # pip gave up by itself, as it does offline: keep whatever the user has added.
        STAMP.unlink()
    if status:
        if sys.version_info[:2] > NEWEST_PYTHON:
            say("Some libraries are not built for this Python yet. Try Python 3.11, 3.12 or 3.13.")
        sys.exit("The install failed; pip's message above says why. The same command tries again.")
    STAMP.write_text(fingerprint())


def create_environment() -> None:
    if not importlib.util.find_spec("ensurepip"):
        sys.exit(
            "This Python cannot make virtual environments. On Debian and Ubuntu, run:\n\n"
            f"    sudo apt-get install -y python3.{sys.version_info.minor}-venv\n"
        )
    VENV.mkdir(exist_ok=True)
    # The stamp outlives the clearing, so that a stop at any moment is noticed at the next start.
    STAMP.write_text(UNFINISHED)
    for entry in set(VENV.iterdir()) - {STAMP}:
        if entry.is_dir() and not entry.is_symlink():
            shutil.rmtree(entry)
        else:
            entry.unlink()
    venv.create(VENV, symlinks=os.name != "nt", with_pip=True)


def hand_over(arguments: list[str]) -> int:
    command = [str(PYTHON), *arguments]
    if os.name != "nt":
        os.execv(PYTHON, command)
    # Windows cannot replace a process, so wait for the child and leave Ctrl+C to it.
    signal.signal(signal.SIGINT, lambda *_: None)
    return subprocess.call(command)


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
